//! An intrinsic's indices, from the printer's spelling to that of `nir_builder`.

use super::cpp::{CppWriter, FixturePart, Refused, enumerator, list, word};
use super::{tex, variables};
use crate::ir::{Attribute, Dim, Intrinsic, IntrinsicOp, Key};

/// Each word of the I/O semantics with its member, in the order of the struct.
const IO_FLAGS: [(&str, &str); 12] = [
    ("dualsrc", "dual_source_blend_index"),
    ("fbfetch", "fb_fetch_output"),
    ("coherent", "fb_fetch_output_coherent"),
    ("gs_streams", "gs_streams"),
    ("mediump", "medium_precision"),
    ("perview", "per_view"),
    ("high_16bits", "high_16bits"),
    ("high_dvec2", "high_dvec2"),
    ("no_varying", "no_varying"),
    ("no_sysval_output", "no_sysval_output"),
    ("explicit_strict", "interp_explicit_strict"),
    ("no_validate", "no_validate"),
];

/// An index as a member of the builder's struct of indices, and a C++ expression for it.
pub(super) struct IndexSetting {
    pub member: String,
    pub value: String,
}

impl IndexSetting {
    pub fn is_zero(&self) -> bool {
        self.value == "0"
    }
}

pub(super) fn spell(cpp: &mut CppWriter, intrinsic: &Intrinsic) -> Refused<Vec<IndexSetting>> {
    let mut indices = Vec::new();
    for (key, attribute) in &intrinsic.indices {
        let text = attribute.to_string();
        let member = match key.name() {
            "wrmask" => "write_mask",
            "io location" => "io_semantics",
            "mem_semantics" => "memory_semantics",
            "mem_modes" => "memory_modes",
            "resource_intel" => "resource_access_intel",
            "cmat_signed" => "cmat_signed_mask",
            "class" => "preamble_class",
            "" if text.starts_with("xfb(") => "io_xfb",
            "" if text.starts_with("xfb2(") => "io_xfb2",
            "" => return Err(format!("the index `{text}` cannot be exported")),
            name => word(name)?,
        };
        let value = match (key, attribute) {
            (Key::WriteMask, _) => mask(intrinsic.write_mask().into()),
            (Key::SwizzleMask, _) => swizzle_mask(intrinsic.op, &text)?,
            (Key::Io, _) => io_semantics(intrinsic)?,
            (_, Attribute::Number(number)) => numeric(member, *number),
            (_, Attribute::Text(text)) => named(cpp, member, text)?,
        };
        indices.push(IndexSetting { member: member.into(), value });
    }
    Ok(indices)
}

fn mask(bits: u32) -> String {
    if bits == 0 { "0".into() } else { format!("{bits:#x}") }
}

fn numeric(member: &str, number: i64) -> String {
    if number == 0 {
        return "0".into();
    }
    match member {
        "access" | "src_access" | "dst_access" => format!("(gl_access_qualifier){number}"),
        _ if member.contains("base_type") => format!("(glsl_base_type){number}"),
        // Mesa prints every index as signed, but only the base is.
        _ if number < 0 && member != "base" => format!("{:#x}", number as u32),
        _ => number.to_string(),
    }
}

fn named(cpp: &mut CppWriter, member: &str, text: &str) -> Refused<String> {
    let prefixed = |prefix: &str, text: &str| Ok(format!("{prefix}{}", word(text)?));
    match (member, text) {
        ("access" | "src_access" | "dst_access", "none") | ("memory_semantics", "NONE") => {
            Ok("0".into())
        }
        ("access" | "src_access" | "dst_access", _) => {
            flags("gl_access_qualifier", text, access_flag)
        }
        ("memory_semantics", _) => flags("nir_memory_semantics", text, memory_semantics),
        ("resource_access_intel", _) => flags("nir_resource_data_intel", text, |flag| {
            prefixed("nir_resource_intel_", &flag.replace('-', "_"))
        }),
        ("cmat_signed_mask", _) => flags("nir_cmat_signed", text, |flag| {
            Ok(format!("NIR_CMAT_{}_SIGNED", word(flag)?.to_ascii_uppercase()))
        }),
        ("memory_modes", _) => variables::mode(text),
        ("memory_scope" | "execution_scope", _) => prefixed("SCOPE_", text),
        ("src_type" | "dest_type", _) => alu_type(text),
        ("reduction_op" | "alu_op", _) => prefixed("nir_op_", text),
        ("atomic_op", "ordered_add") => Ok("nir_atomic_op_ordered_add_gfx12_amd".into()),
        ("atomic_op" | "rounding_mode" | "ray_query_value" | "preamble_class", _) => {
            prefixed(&format!("nir_{member}_"), text)
        }
        ("interp_mode", _) => Ok(enumerator(text, &["INTERP_MODE_"])?.into()),
        ("image_dim", _) => Ok(tex::dimension(Dim::named(text))?.into()),
        ("format", _) => format(text),
        ("desc_type", _) => {
            cpp.need(FixturePart::Vulkan);
            prefixed("VK_DESCRIPTOR_TYPE_", descriptor_type(text)?)
        }
        ("io_xfb" | "io_xfb2", _) => transform_feedback(text),
        (_, "true") => Ok("true".into()),
        (_, "false") => Ok("0".into()),
        _ => Err(format!("the index {member}={text} cannot be exported")),
    }
}

/// Spells flags that are joined by `|`. The union of two enumerators is an integer in C++, and so
/// needs a cast.
fn flags(ty: &str, text: &str, flag: impl Fn(&str) -> Refused<String>) -> Refused<String> {
    let flags = text.split('|').map(flag).collect::<Refused<Vec<_>>>()?;
    Ok(match &flags[..] {
        [only] => only.clone(),
        _ => format!("({ty})({})", flags.join(" | ")),
    })
}

pub(super) fn access_flag(text: &str) -> Refused<String> {
    let name = match text {
        "readonly" => "non_writeable".into(),
        "writeonly" => "non_readable".into(),
        "reorderable" => "can_reorder".into(),
        "speculatable" => "can_speculate".into(),
        _ => text.replace('-', "_"),
    };
    Ok(format!("ACCESS_{}", word(&name)?.to_ascii_uppercase()))
}

fn memory_semantics(text: &str) -> Refused<String> {
    Ok(match text {
        "NONE" => "0".into(),
        "ACQ" => "NIR_MEMORY_ACQUIRE".into(),
        "REL" => "NIR_MEMORY_RELEASE".into(),
        _ => format!("NIR_MEMORY_MAKE_{}", word(text)?),
    })
}

pub(super) fn format(text: &str) -> Refused<String> {
    Ok(format!("PIPE_FORMAT_{}", word(text)?.to_ascii_uppercase()))
}

pub(super) fn alu_type(text: &str) -> Refused<String> {
    Ok(match text.strip_prefix("invalid") {
        Some("") => "0".into(),
        Some(size) => format!("(nir_alu_type){}", size.parse::<u8>().map_err(|_| "a bad type")?),
        None => format!("nir_type_{}", word(text)?),
    })
}

fn descriptor_type(text: &str) -> Refused<&'static str> {
    Ok(match text {
        "sampler" => "SAMPLER",
        "texture+sampler" => "COMBINED_IMAGE_SAMPLER",
        "texture" => "SAMPLED_IMAGE",
        "image" => "STORAGE_IMAGE",
        "texture-buffer" => "UNIFORM_TEXEL_BUFFER",
        "image-buffer" => "STORAGE_TEXEL_BUFFER",
        "UBO" => "UNIFORM_BUFFER",
        "SSBO" => "STORAGE_BUFFER",
        "input-att" => "INPUT_ATTACHMENT",
        "inline-UBO" => "INLINE_UNIFORM_BLOCK",
        "accel-struct" => "ACCELERATION_STRUCTURE_KHR",
        _ => return Err(format!("the dump does not say what the descriptor type `{text}` is")),
    })
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// Packs fields of `bits` bits each into a word, with the first in the lowest bits.
fn packed(fields: impl DoubleEndedIterator<Item = u32>, bits: u32) -> u32 {
    fields.rev().fold(0, |word, field| word << bits | field)
}

fn swizzle_mask(op: IntrinsicOp, text: &str) -> Refused<String> {
    Ok(mask(match op {
        IntrinsicOp::QuadSwizzleAmd => packed(text.chars().filter_map(|c| c.to_digit(4)), 2),
        IntrinsicOp::MaskedSwizzleAmd => packed(numbers(text).into_iter(), 5),
        _ => text.parse::<i32>().map_err(|_| format!("`{text}` is no swizzle mask"))? as u32,
    }))
}

fn io_semantics(intrinsic: &Intrinsic) -> Refused<String> {
    let text = intrinsic.text(Key::Io).unwrap_or_default();
    let (text, streams) = match text.split_once(" gs_streams(") {
        Some((start, rest)) => {
            let (streams, end) = rest.split_once(')').unwrap_or((rest, ""));
            (format!("{start}{end}"), packed(numbers(streams).into_iter(), 2))
        }
        None => (text.into(), 0),
    };
    let words = Vec::from_iter(text.split(' '));
    let mut members = vec![format!(".location = {}", variables::location(words[0])?)];
    for setting in &words[1..] {
        match setting.strip_prefix("slots=").map(str::parse::<u8>) {
            Some(Ok(1)) => {}
            Some(Ok(slots @ 2..)) => members.push(format!(".num_slots = {slots}")),
            None if IO_FLAGS.iter().any(|(flag, _)| flag == setting) => {}
            _ => return Err(format!("the I/O semantics `{setting}` cannot be exported")),
        }
    }
    for (flag, member) in IO_FLAGS {
        if flag == "gs_streams" && streams != 0 {
            members.push(format!(".{member} = {streams:#x}"));
        } else if words.contains(&flag) {
            members.push(format!(".{member} = 1"));
        }
    }
    Ok(format!("{{{}}}", list(members)))
}

/// Spells an index such as `xfb(components=0..1 buffer=0 offset=8)`. One index holds the outputs
/// that start at two neighbouring components.
fn transform_feedback(text: &str) -> Refused<String> {
    let inside = text.split_once('(').map_or("", |(_, inside)| inside.trim_end_matches(')'));
    if inside.is_empty() {
        return Ok("0".into());
    }
    let mut outputs = [String::from("{}"), String::from("{}")];
    for output in inside.split(',') {
        let (first, last, buffer, offset) = match numbers(output)[..] {
            [only, buffer, offset] => (only, only, buffer, offset),
            [first, last, buffer, offset] if first <= last => (first, last, buffer, offset),
            _ => return Err(format!("the index `{text}` cannot be read")),
        };
        outputs[first as usize % 2] = format!(
            "{{.num_components = {}, .buffer = {buffer}, .offset = {}}}",
            u64::from(last - first) + 1,
            offset / 4
        );
    }
    Ok(format!("{{{{{}}}}}", list(outputs)))
}
