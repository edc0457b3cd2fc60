//! What the targets share: reading an input, and edits that keep NIR readable, since
//! few edits of bytes get past the parser and the validator.

use fastrand::Rng;
use nirscope_core::ir::Shader;
use nirscope_core::log::{Log, Parsed, Recording, Snapshot, Source};
use nirscope_parser::{Scanner, parse_at};
use std::sync::{Arc, LazyLock};

const NUMBERS: &str = "0 1 2 3 4 5 8 15 16 17 31 32 33 63 64 65 127 255 256 65535 65536 \
    1073741824 2147483647 2147483648 4294967295 9223372036854775807 18446744073709551615 -1 \
    0x00000000 0x7fffffff 0x80000000 0xffffffff 0x7f800000 0x7fc00000 0xffffffffffffffff";

const SHAPES: &str = "1 8 16 32 64 1x2 8x4 8x16 16x2 16x8 32x2 32x3 32x4 32x5 32x16 64x2 64x4";

const TYPES: &str = "bool float double int uint int64_t uint8_t float16_t vec2 vec4 dvec4 ivec3 \
    mat4 dmat3x4 float[] vec4[0] vec4[4294967295] mat4[65536][65536] sampler2D samplerCubeArray \
    sampler2DArrayShadow image2D atomic_uint";

const MODES: &str = "shader_in shader_out uniform ubo ssbo shared global system image \
    function_temp shader_temp push_const constant";

/// Words of which one can stand for another.
static FAMILIES: LazyLock<Vec<Vec<&str>>> = LazyLock::new(|| {
    let tables = [
        include_str!("../../src/ir/tables/alu.tsv"),
        include_str!("../../src/ir/tables/intrinsics.tsv"),
    ];
    let opcodes =
        tables.map(|table| table.lines().flat_map(|row| row.split('\t').next()).collect());
    let others = [SHAPES, TYPES, MODES, NUMBERS].map(|words| words.split(' ').collect());
    opcodes.into_iter().chain(others).collect()
});

/// The shader in a text, if that is valid.
pub fn valid(text: &str) -> Option<Arc<Shader>> {
    let parsed = nirscope_parser::parse(text);
    let is_valid = parsed.errors().next().is_none();
    is_valid.then_some(parsed.shader)
}

/// Indexes a log in pieces of one size.
pub fn index(bytes: &[u8], piece_size: usize) -> Log {
    let mut scanner = Scanner::default();
    let mut log = Log::default();
    for piece in bytes.chunks(piece_size) {
        scanner.feed(piece, &mut log);
    }
    scanner.finish(&mut log);
    log
}

struct Bytes(Vec<u8>);

impl Source for Bytes {
    fn load(&self, snapshot: &Snapshot) -> Parsed {
        parse_at(&self.0[snapshot.bytes.start as usize..snapshot.bytes.end as usize], snapshot.line)
    }
}

pub fn recordings(log: &Log, bytes: &[u8]) -> Vec<Recording> {
    let source = Arc::new(Bytes(bytes.into()));
    log.shaders.iter().map(|shader| Recording::new(shader.clone(), source.clone())).collect()
}

/// The text with one line or word changed.
pub fn edited(text: &str, rng: &mut Rng) -> Option<String> {
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    let (at, other) = (rng.choice(0..lines.len())?, rng.choice(0..lines.len())?);
    match rng.u8(..12) {
        0 => drop(lines.remove(at)),
        1 => lines.insert(at, lines[other]),
        _ => return reworded(text, rng),
    }
    Some(lines.concat())
}

fn reworded(text: &str, rng: &mut Rng) -> Option<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_%".contains(c));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let word = *rng.choice(&words)?;
    let families = FAMILIES.iter().filter(|family| family.contains(&word));
    let new = match rng.choice(Vec::from_iter(families)) {
        Some(family) => *rng.choice(family)?,
        None if word.starts_with(char::is_numeric) => *rng.choice(FAMILIES.last()?)?,
        None => rng.choice(Vec::from_iter(words.iter().filter(|w| w[..1] == word[..1])))?,
    };
    // A size or a type is only valid if it changes everywhere.
    let start = word.as_ptr().addr() - text.as_ptr().addr();
    Some(match rng.u8(..6) {
        0 => text.replace(word, new),
        _ => [&text[..start], new, &text[start + word.len()..]].concat(),
    })
}

/// For `fuzz_mutator!`: mostly [`edited`], and now and then libFuzzer's own.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let text = edited(&String::from_utf8_lossy(&data[..size]), &mut rng);
    match text.filter(|text| text.len() <= max_size && rng.u8(..4) > 0) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}
