//! Times every command on made-up shaders of two sizes, and `list` and `check` on a large log.
//!
//! `cargo bench --bench scaling -- nested` runs only the shapes that it names.

use anyhow::{Result, ensure};
use nirscope_core::samples::SAMPLES;
use std::fmt::{Display, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs};

const SIZES: [usize; 2] = [3_000, 30_000];
const SHAPES: [&str; 6] = ["straight", "branchy", "nested", "loops", "variables", "steps"];
const COMMANDS: [&str; 10] = [
    "list --shader 0",
    "show",
    "check",
    "run --step 0 -p default",
    "why --all",
    "why --step 0 -p preamble --all",
    "diff",
    "eval",
    "bisect",
    "reduce",
];
const LARGE_LOG: usize = 200_000_000;

/// Set where this program stands in for nirscope, so that it can tell its own peak memory.
const CHILD: &str = "NIRSCOPE_MEASURED";

fn main() -> Result<ExitCode> {
    if env::var_os(CHILD).is_some() {
        let code = nirscope::main();
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        status.lines().filter(|line| line.starts_with("VmHWM")).for_each(|l| eprintln!("{l}"));
        return Ok(code);
    }
    let named = Vec::from_iter(env::args().skip(1).filter(|word| !word.starts_with('-')));
    let is_wanted = |name: &&str| named.is_empty() || named.iter().any(|word| word == name);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    for shape in SHAPES.into_iter().filter(is_wanted) {
        let files = SIZES.map(|size| folder.join(format!("{shape}-{size}.log")));
        for (file, size) in files.iter().zip(SIZES) {
            fs::write(file, log(shape, size))?;
        }
        for command in COMMANDS {
            let (small, large) = (measure(command, &files[0])?, measure(command, &files[1])?);
            println!("{shape:<10}{command:<32}{small}{large}");
        }
    }
    if is_wanted(&"log") {
        let file = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&file, large_log()?)?;
        for command in ["list", "check"] {
            let what = format!("{command}, {} MB", LARGE_LOG / 1_000_000);
            println!("{:<10}{what:<32}{}", "log", measure(command, file.path())?);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// One step on a large shader, or for `steps` many on a small one, each of which could be a fork.
fn log(shape: &str, size: usize) -> String {
    let (steps, size) = if shape == "steps" { (size / 10, 10) } else { (1, size) };
    let [before, after] = [false, true].map(|is_after| Maker::shader(shape, size, is_after));
    let snapshots = [&before[..], &after].into_iter().cycle().take((steps + 1).next_multiple_of(2));
    Vec::from_iter(snapshots).join("nir_opt_cse\n")
}

/// The time and, where the system tells it, the peak memory.
fn measure(command: &str, file: &Path) -> Result<String> {
    let mut child = Command::new(env::current_exe()?);
    child.args(command.split(' ')).arg(file).env(CHILD, "1").stdout(Stdio::null());
    let start = Instant::now();
    let output = child.output()?;
    let (seconds, remarks) = (start.elapsed().as_secs_f64(), String::from_utf8(output.stderr)?);
    ensure!(matches!(output.status.code(), Some(0 | 1)), "`{command}` failed: {remarks}");
    let peak = remarks.split_whitespace().nth_back(1).and_then(|kb| kb.parse::<u64>().ok());
    Ok(format!("{seconds:>8.2} s{:>5} MB", peak.map_or("?".into(), |kb| (kb >> 10).to_string())))
}

/// The sample logs over and over. Each copy has its own names, or `check` would parse only one.
fn large_log() -> Result<String> {
    let mut samples = String::new();
    for sample in SAMPLES.iter().filter(|sample| str::from_utf8(sample.bytes).is_err()) {
        samples += &std::io::read_to_string(niffler::get_reader(Box::new(sample.bytes))?.0)?;
    }
    let copies = 0..LARGE_LOG.div_ceil(samples.len());
    Ok(copies.map(|copy| samples.replace("\nname: ", &format!("\nname: {copy}-"))).collect())
}

/// Writes a shader before or after a CSE pass that also gets one instruction wrong.
#[derive(Default)]
struct Maker {
    declarations: String,
    code: String,
    values: usize,
    block: usize,
    is_after: bool,
    /// The pass goes wrong at the first chance after this many values.
    fault: Option<usize>,
}

impl Maker {
    fn shader(shape: &str, size: usize, is_after: bool) -> String {
        let mut maker = Self { is_after, fault: is_after.then_some(size / 2), ..Self::default() };
        let input = maker.uniform();
        let (mut value, mut open) = (input, Vec::new());
        while maker.values + open.len() < size {
            match shape {
                "branchy" => {
                    maker.open_if(input);
                    let inner = maker.mix(value, input);
                    value = maker.close_if(inner, value);
                }
                "nested" => {
                    maker.open_if(input);
                    open.push(value);
                    value = maker.mix(value, input);
                }
                "loops" => {
                    maker.next_block("loop {");
                    open.push(value);
                    value = maker.mix(value, input);
                }
                "variables" => {
                    let own = maker.uniform();
                    value = maker.mix(value, own);
                }
                _ => value = maker.mix(value, input),
            }
        }
        for outer in open.into_iter().rev() {
            match shape {
                "loops" => maker.next_block("break\n}"),
                _ => value = maker.close_if(value, outer),
            }
        }
        let output = maker.define(32, "deref_var &result (shader_out uint)");
        let Self { declarations, code, block, .. } = maker;
        format!(
            "shader: MESA_SHADER_FRAGMENT\nname: {shape}\n{declarations}\
            decl_var shader_out INTERP_MODE_NONE none uint result (FRAG_RESULT_DATA0.x, 0, 0)\n\
            decl_function main (0 params)\n\nimpl main {{\nblock b0:\n{code}\
            @store_deref (%{output}, %{value}) (wrmask=x, access=none)\nblock b{}:\n}}\n\n",
            block + 1
        )
    }

    fn define(&mut self, bits: u8, text: impl Display) -> usize {
        let _ = writeln!(self.code, "{bits} %{} = {text}", self.values);
        self.values += 1;
        self.values - 1
    }

    fn next_block(&mut self, line: &str) {
        self.block += 1;
        let _ = writeln!(self.code, "{line}\nblock b{}:", self.block);
    }

    fn uniform(&mut self) -> usize {
        let at = self.values;
        let declaration = "decl_var uniform INTERP_MODE_NONE none uint";
        let _ = writeln!(self.declarations, "{declaration} u{at} ({at}, {at}, 0)");
        let deref = self.define(32, format!("deref_var &u{at} (uniform uint)"));
        self.define(32, format!("@load_deref (%{deref}) (access=none)"))
    }

    fn constant(&mut self) -> usize {
        self.define(32, format!("load_const ({:#010x})", self.values))
    }

    /// No bit of the value is lost, so a fault anywhere reaches the output.
    fn mix(&mut self, value: usize, input: usize) -> usize {
        let constant = self.constant();
        let sum = format!("iadd %{input}, %{constant}");
        let first = self.define(32, &sum);
        let second = if self.is_after { first } else { self.define(32, &sum) };
        self.values += usize::from(self.is_after);
        let mixed = self.define(32, format!("ixor %{value}, %{first}"));
        let op = self.fault.take_if(|at| *at < mixed).map_or("iadd", |_| "isub");
        self.define(32, format!("{op} %{mixed}, %{second}"))
    }

    fn open_if(&mut self, input: usize) {
        let constant = self.constant();
        let condition = self.define(1, format!("ine %{input}, %{constant}"));
        self.next_block(&format!("if %{condition} {{"));
    }

    fn close_if(&mut self, then: usize, otherwise: usize) -> usize {
        let last = self.block;
        self.next_block("} else {");
        self.next_block("}");
        self.define(32, format!("phi b{last}: %{then}, b{}: %{otherwise}", last + 1))
    }
}
