//! Whatever `bisect --save-input` writes, `--input` reads back as the same input.

use serde_json::{Value, json};
use std::fmt::Write;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const LOG: &str = "in.log";
const SAVED: &str = "saved.yaml";

/// Pieces of names that mean something to YAML, to a terminal or to the file of inputs.
const AWKWARD: [&str; 44] = [
    "a",
    "é",
    "😀",
    "null",
    "true",
    "1e3",
    "~",
    "-",
    "?",
    "<<",
    "$",
    "$seed",
    "$version",
    ":",
    ": ",
    " #",
    "\"",
    "'",
    "\\",
    "\\u0041",
    ",",
    "[",
    "]",
    "{",
    "}",
    "[test]",
    " &a ",
    " *a ",
    "!",
    "|",
    "\0",
    "\u{7}",
    "\t",
    "\r",
    "a\u{1b}[31m",
    "\u{7f}",
    "\u{85}",
    "\u{9b}",
    "\u{2028}",
    "\u{2029}",
    "\u{202e}",
    "\u{feff}",
    "\u{fffe}",
    "\u{ffff}",
];

/// Types of two lanes, each with its bit size and values at its edges.
const TYPES: [(&str, u8, &[&str]); 5] = [
    ("vec2", 32, &["NaN", "bits:0x7fc00001", "inf", "-inf", "-0.0", "1e-45", "0.1"]),
    ("dvec2", 64, &["5e-324", "1.7976931348623157e308", "1e16", "bits:0xfff8000000000001"]),
    ("ivec2", 32, &["-2147483648", "2147483647", "0"]),
    ("i64vec2", 64, &["-9223372036854775808", "9007199254740993"]),
    ("u64vec2", 64, &["18446744073709551615", "9223372036854775808"]),
];

struct Uniform {
    name: String,
    ty: &'static str,
    bits: u8,
    /// The one lane that is read, if not both are.
    only_lane: Option<char>,
}

impl Uniform {
    fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ty: "ivec2", bits: 32, only_lane: None }
    }
}

/// A log whose pass inverts `level`, which is the sum of 1 and the low bits of all uniforms.
fn log_of(uniforms: &[Uniform]) -> String {
    let mut declarations = String::new();
    let mut code = String::from("    32 %0 = load_const (0x00000001)\n");
    let mut sum = 0;
    for (index, Uniform { name, ty, bits, only_lane }) in uniforms.iter().enumerate() {
        let declared = format!("{ty} {name} ({index}, {index}, 0)");
        writeln!(declarations, "decl_var uniform INTERP_MODE_NONE none {declared}").unwrap();
        let (deref, load) = (sum + 1, sum + 2);
        writeln!(code, "    32 %{deref} = deref_var &{name} (uniform {ty})").unwrap();
        writeln!(code, "    {bits}x2 %{load} = @load_deref (%{deref}) (access=none)").unwrap();
        let mut last = load;
        for lane in only_lane.map_or(vec!['x', 'y'], |lane| vec![lane]) {
            let (low_bits, new_sum) = (last + 1, last + 2);
            writeln!(code, "    32 %{low_bits} = u2u32 %{load}.{lane}").unwrap();
            writeln!(code, "    32 %{new_sum} = iadd %{sum}, %{low_bits}").unwrap();
            sum = new_sum;
            last = new_sum;
        }
    }
    miscompiled(&declarations, &code, sum)
}

/// Two snapshots, of which the first stores the value `sum` and the second its complement.
fn miscompiled(declarations: &str, code: &str, sum: usize) -> String {
    let snapshot = |opcode: &str| {
        format!(
            "shader: MESA_SHADER_FRAGMENT
{declarations}decl_var shader_out INTERP_MODE_NONE none int level (FRAG_RESULT_DATA0.x, 0, 0)
decl_function main (0 params)

impl main {{
    block b0:
{code}    32 %9000 = {opcode} %{sum}
    32 %9001 = deref_var &level (shader_out int)
    @store_deref (%9001, %9000) (wrmask=x, access=none)
    block b99:
}}

"
        )
    };
    format!("{}nir_opt_algebraic\n{}", snapshot("mov"), snapshot("inot"))
}

/// A log that adds up a whole array.
fn log_of_array(name: &str, length: usize) -> String {
    let declaration =
        format!("decl_var uniform INTERP_MODE_NONE none int[{length}] {name} (0, 0, 0)\n");
    let code = format!(
        "    32 %0 = load_const (0x00000000)
    32 %1 = load_const (0x00000001)
    32 %2 = load_const ({length:#010x})
    loop {{
        block b1:
        32 %3 = phi b0: %0, b4: %9
        32 %4 = phi b0: %0, b4: %10
        1 %5 = ige %3, %2
        if %5 {{
            block b2:
            break
        }} else {{
            block b3:
        }}
        block b4:
        32 %6 = deref_var &{name} (uniform int[{length}])
        32 %7 = deref_array &(*%6)[%3] (uniform int)
        32 %8 = @load_deref (%7) (access=none)
        32 %9 = iadd %3, %1
        32 %10 = iadd %4, %8
    }}
    block b5:
"
    );
    miscompiled(&declaration, &code, 4)
}

struct Folder(TempDir);

struct Ended {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(log: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.put(LOG, log);
        folder
    }

    fn put(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn get(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, command: &str, args: &[&str]) -> Ended {
        let mut nirscope = Command::new(env!("CARGO_BIN_EXE_nirscope"));
        nirscope.args([command, LOG]).args(args).current_dir(&self.0);
        let output = nirscope.env("XDG_CONFIG_HOME", self.0.path()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ended { code: output.status.code(), stdout, stderr }
    }

    /// The inputs and outputs of `eval`, which has to read every input in the file.
    fn eval(&self, file: &str) -> Value {
        let Ended { code, stdout, stderr } = self.run("eval", &["--json", "--input", file]);
        assert_eq!((code, stderr.as_str()), (Some(0), ""));
        serde_json::from_str(&stdout).unwrap()
    }

    /// Saves the finding's input, checks that it reads back, and returns the file's text.
    fn round_trip(&self, args: &[&str]) -> String {
        let ended = self.run("bisect", &[&["--json", "--save-input", SAVED], args].concat());
        assert_eq!(ended.code, Some(1), "{}{}", ended.stdout, ended.stderr);
        let finding = &serde_json::from_str::<Value>(&ended.stdout).unwrap()["findings"][0];
        let read = self.eval(SAVED);
        assert_eq!(read["seed"], finding["seed"]);
        for (name, lanes) in finding["input"].as_object().unwrap() {
            for (index, lane) in lanes.as_array().unwrap().iter().enumerate() {
                // A lane that is not set comes from the seed.
                assert!(lane.is_null() || *lane == read["input"][name][index], "{name:?}");
            }
        }
        assert_eq!(read["outputs"]["level"][0].to_string(), finding["output"]["after"]);

        let saved = self.get(SAVED);
        let is_unsafe = |c: char| c.is_control() && c != '\n' || c == '\u{202e}';
        assert!(!saved.contains(is_unsafe), "{saved:?}");
        saved
    }
}

fn saved_with_names(names: impl IntoIterator<Item = impl Into<String>>) -> String {
    let uniforms = Vec::from_iter(names.into_iter().map(Uniform::named));
    Folder::with(&log_of(&uniforms)).round_trip(&[])
}

#[test]
fn control_characters_and_line_breaks_are_escaped() {
    let codes = [0x7, 0x7f, 0x85, 0x9b, 0x2028, 0x2029, 0x202e, 0xfffe, 0xffff];
    let saved = saved_with_names(codes.map(|code| format!("a{}b", char::from_u32(code).unwrap())));
    for code in codes {
        assert!(saved.contains(&format!("\n\"a\\u{code:04x}b\": ")), "{saved}");
    }
}

#[test]
fn names_may_be_yaml_words_or_syntax() {
    saved_with_names(["null", "true", "1e3", "~", "-x", "a: b", "a #b", "a\"b", "[test]", "."]);
    saved_with_names(["a", "a#1", "x &a y", "x *a y"]);
}

#[test]
fn a_variable_is_not_taken_for_the_seed_or_the_version() {
    let saved = saved_with_names(["$seed", "$$seed", "$version", "$other"]);
    for key in ["$$seed", "$$$seed", "$$version", "$other"] {
        assert!(saved.contains(&format!("\n\"{key}\": ")), "{saved}");
    }
}

#[test]
fn brackets_in_names_do_not_count_as_nesting() {
    saved_with_names([format!("a{}{}", "[".repeat(200), "]".repeat(200)), "b{".repeat(200)]);
    saved_with_names((0..130).map(|index| format!("a{index}[")));
    saved_with_names((0..130).map(|index| format!("a{index}[ #]")));
}

#[test]
fn names_may_be_longer_than_an_implicit_key() {
    saved_with_names([999, 1000, 1001, 1025, 5000].map(|length| "a".repeat(length)));
    saved_with_names([format!("a{}", "é".repeat(600)), format!("a{}b", "\u{7}".repeat(200))]);
}

#[test]
fn a_saved_input_may_be_larger_than_other_yaml() {
    let folder = Folder::with(&log_of_array(&"a".repeat(1100), 2000));
    let saved = folder.round_trip(&[]);
    assert!(saved.len() > 2 << 20);

    folder.put("edited.yaml", &format!("{saved}wrong: [1,\n  one]\n"));
    let stderr = folder.run("eval", &["--input", "edited.yaml"]).stderr;
    let line = saved.lines().count() + 1;
    assert!(stderr.contains(&format!("counting line {line} as line 1")), "{stderr}");
    assert!(stderr.contains("`one` is not a number") && stderr.contains("line 2"), "{stderr}");
}

#[test]
fn a_saved_input_may_be_larger_than_other_files() {
    let saved = Folder::with(&log_of_array(&"a".repeat(60_000), 300)).round_trip(&[]);
    assert!(saved.len() > 16 << 20);
}

#[test]
fn an_input_that_would_not_open_is_not_saved() {
    let name = format!("a{}b", "\u{7}".repeat(400_000));
    let folder = Folder::with(&log_of(&[Uniform::named(name)]));
    let Ended { code, stderr, .. } = folder.run("bisect", &["--save-input", SAVED]);
    assert!(code == Some(2) && stderr.contains("would not open"), "{stderr}");
    assert!(!folder.0.path().join(SAVED).exists());
}

#[test]
fn files_of_the_first_release_open() {
    let folder = Folder::with(&log_of(&["tint", "$x", "a&b", "c[", "d.e"].map(Uniform::named)));
    folder.put(
        "old.yaml",
        "$version: 1\n$seed: 7\n\"$x\": [1, 2]\n\"a&b\": [3, 4]\nc[: [5, 6]\n\
        d:\n  e: [7, 8]\ntint: [bits:0x10, -1]\n",
    );
    let read = folder.eval("old.yaml");
    assert_eq!(read["seed"], 7);
    let expected =
        json!({"$x": [1, 2], "a&b": [3, 4], "c[": [5, 6], "d.e": [7, 8], "tint": [16, -1]});
    assert_eq!(read["input"], expected);
}

#[test]
fn random_names_and_values_read_back() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut uniforms = Vec::new();
        let mut pinned = format!("$seed: {}\n", random.u64(..));
        let mut expected_lines = Vec::new();
        for index in 0..8 {
            let (ty, bits, values) = random.choice(TYPES).unwrap();
            let only_lane = random.choice([None, Some('y')]).unwrap();
            let name = if index < 3 {
                // A plain name can be pinned without the quoting that is under test.
                let [x, y] = [(); 2].map(|()| random.choice(values).unwrap());
                let x = if only_lane.is_some() { "~" } else { x };
                let line = format!("pinned{index}: [{x}, {y}]\n");
                pinned += &line;
                expected_lines.push(line);
                format!("pinned{index}")
            } else {
                let pieces = (0..random.usize(1..6)).map(|_| random.choice(AWKWARD).unwrap());
                format!("{}x{index}", String::from_iter(pieces).trim_start())
            };
            uniforms.push(Uniform { name, ty, bits, only_lane });
        }
        let folder = Folder::with(&log_of(&uniforms));
        folder.put("pinned.yaml", &pinned);
        println!("seed {seed}");
        let saved = folder.round_trip(&["--input", "pinned.yaml"]);
        for line in expected_lines {
            assert!(saved.contains(&line), "{line}is not in\n{saved}");
        }
    }
}
