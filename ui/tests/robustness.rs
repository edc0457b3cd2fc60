//! Mangled, oversized and vanishing files, through the binary.

use nirscope::Headless;
use nirscope_core::samples::{EXAMPLE_CONFIG, SAMPLES};
use std::fs::{self, File};
use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

/// Commands that all have something to say about the log in `in`.
const COMMANDS: [&str; 13] = [
    "list in --find imul",
    "diff in in",
    "list in",
    "list in --shader 0 --json",
    "show in",
    "check in",
    "run in --step 0 -p cse",
    "why in --all",
    "diff in",
    "eval in",
    "bisect in --verbose",
    "bisect in --json",
    "reduce in",
];

const SHADER: &str = "shader: MESA_SHADER_FRAGMENT
name: NAME
decl_var uniform INTERP_MODE_NONE none int gain (0, 0, 0)
decl_var shader_out INTERP_MODE_NONE none int level (FRAG_RESULT_DATA0.x, 0, 0)
decl_function main (0 params)

impl main {
    block b0:  // preds:
    32    %0 = deref_var &gain (uniform int)
    32    %1 = @load_deref (%0) (access=none)
    32    %2 = iadd %1, %1
    32    %3 = deref_var &level (shader_out int)
               @store_deref (%3, %2) (wrmask=x, access=none)
    block b1:
}

";

/// A log whose one pass turns a sum into a product.
fn log() -> String {
    format!("{SHADER}nir_opt_cse\n{}", SHADER.replace("iadd", "imul"))
}

/// The working, home and temporary folder of the commands that run in it.
struct Folder(TempDir);

impl Folder {
    fn with(input: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.put("in", input);
        folder
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn get(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    /// A shell runs `setup` first.
    fn command(&self, setup: &str, args: &str) -> Command {
        let mut command = Command::new("sh");
        let script = format!("{setup}\nexec \"$0\" \"$@\"");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_nirscope")]).args(args.split(' '));
        command.envs(["HOME", "XDG_CONFIG_HOME", "TMPDIR"].map(|key| (key, self.0.path())));
        command.current_dir(&self.0);
        command
    }

    fn run(&self, args: &str) -> (i32, String) {
        said(self.command("", args).output().unwrap())
    }

    #[track_caller]
    fn refuses(&self, args: &str, cause: &str) {
        let (code, text) = self.run(args);
        assert!(code == 2 && text.contains(cause), "{args}: {code}: {text}");
    }
}

/// The exit code, and stdout followed by stderr.
fn said(Output { status, stdout, stderr }: Output) -> (i32, String) {
    (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn variants(text: &str) -> [(&'static str, Vec<u8>); 10] {
    let lines = |edit: fn(&str) -> String| text.lines().map(edit).collect::<String>().into_bytes();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        ("CRLF", lines(|line| format!("{line}\r\n"))),
        ("BOM", format!("\u{feff}{text}").into()),
        ("UTF-16LE", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("colour", lines(|line| format!("\x1b[1;31m{line}\x1b[0m\n"))),
        ("NULs", format!("{text}\0\0\0\0").into()),
        ("NULs for the newline", format!("{}\0\0\0\0", text.trim_end()).into()),
        ("no indentation", lines(|line| format!("{}\n", line.trim_start()))),
        ("more indentation", lines(|line| format!("    {line}\n"))),
        ("no-break spaces", text.replace(' ', "\u{a0}").into()),
    ]
}

#[test]
fn a_mangled_log_gives_the_same_results() {
    let results = |folder: Folder| COMMANDS.map(|command| folder.run(command));
    let plain = results(Folder::with(log()));
    assert_eq!(plain.each_ref().map(|result| result.0), [0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0]);
    for (name, bytes) in variants(&log()).into_iter().chain([("gzip", gzip(log().as_bytes()))]) {
        assert_eq!(results(Folder::with(bytes)), plain, "{name}");
    }
}

#[test]
fn mangled_inputs_and_settings_give_the_same_results() {
    let config = EXAMPLE_CONFIG
        .replace("# preamble:", "cse:")
        .replace("#   storage_size: 256", "  limit: 0")
        .replace("cleanup: repeat(copy_prop,constant_folding,cse,dce)", "cleanup: cse");
    let cases = [
        ("$seed: 1\ngain: 7\n", "eval in -i file", "49"),
        ("[test]\n  uniform int gain 7\n  draw rect -1 -1 2 2\n", "eval in -i file", "49"),
        (&config, "why in -p cleanup --config file", "cse(limit=0)"),
    ];
    let folder = Folder::with(log());
    for (text, command, result) in cases {
        for (name, bytes) in variants(text) {
            folder.put("file", bytes);
            let (code, text) = folder.run(command);
            assert!(code == 0 && text.contains(result), "{name}: {text}");
        }
    }
    folder.put("file", "light:\ncolour: [1, 0, 0]\n");
    folder.refuses("eval in -i file", "`light` has no value");
}

#[test]
fn piglit_uniforms_may_be_written_as_in_c() {
    let folder = Folder::with(log());
    for (literal, value) in [("7u", "7"), ("-0x10", "-16"), ("0X1Ful", "31"), ("-3l", "-3")] {
        folder.put("file", format!("[test]\nuniform int gain {literal}\n"));
        let (code, text) = folder.run("eval in -i file");
        assert!(code == 0 && text.contains(&format!("gain: {value}\n")), "{literal}: {text}");
    }
    folder.put("file", "[test]\nuniform int gain u\n");
    folder.refuses("eval in -i file", "line 2: `u` is not a number");
}

#[test]
fn a_fault_at_the_top_of_the_settings_has_its_line() {
    let folder = Folder::with(log());
    let cases = [
        ("them: dark\n", "`mesa` at line 1"),
        ("```yaml\ntheme: dark\n```\n", "next token at line 1"),
        ("mouse: true\ntheme: dark\ntheme: light\n", "key \"theme\" at line 3"),
    ];
    for (text, cause) in cases {
        folder.put("file.yaml", text);
        folder.refuses("run in -p cse --config file.yaml", cause);
    }
}

#[test]
fn costly_yaml_is_refused() {
    let folder = Folder::with(log());
    let cases = [
        ("a: &a [1, 1]\nb: [*a,*a]\n".into(), "write out `*a` at line 2"),
        ("[".repeat(100_000), "brackets nest over 128 deep"),
        ("a: 1\n".repeat(500_000), "the limit of 2 MiB"),
    ];
    for (text, cause) in cases {
        folder.put("file.yaml", text);
        folder.refuses("eval in -i file.yaml", cause);
        folder.refuses("run in -p cse --config file.yaml", cause);
    }
}

#[test]
fn what_is_no_log_is_refused() {
    let folder = Folder::with("");
    folder.refuses("list in", "holds no NIR");
    folder.refuses("list .", "holds no NIR");
    folder.refuses("list /dev/zero", "the line is longer than the limit");
    folder.put("in", "a_\n".repeat(4_000_001));
    folder.refuses("list in", "the limit of 4,000,000 steps");
    folder.put("in", String::from_iter((0..250_001).map(|number| format!("pass_{number}\n"))));
    folder.refuses("list in", "the limit of 250,000 shaders and distinct passes");
}

#[test]
fn a_compression_bomb_is_refused() {
    let megabyte = format!("{}\n", " ".repeat(1023)).repeat(1024);
    let folder = Folder::with(gzip(megabyte.as_bytes()).repeat(300));
    folder.refuses("list in", "256 MiB have passed without a whole snapshot");
    assert_eq!(folder.count(), 1);
}

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let folder = Folder::with(log());
    let others = ["show in --raw", "passes", "man", "completions bash", "--help"];
    for args in COMMANDS.into_iter().chain(others) {
        let (_, writer) = io::pipe().unwrap();
        let (code, text) = said(folder.command("", args).stdout(writer).output().unwrap());
        assert!(code < 2 && !text.contains("pipe"), "{args}: {code}: {text}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn results_that_cannot_be_written_are_a_failure() {
    let folder = Folder::with(log());
    for args in COMMANDS.into_iter().chain(["show in --raw"]) {
        let full = Stdio::from(File::create("/dev/full").unwrap());
        let (code, text) = said(folder.command("", args).stdout(full).output().unwrap());
        assert!(code == 2 && text.contains("No space left"), "{args}: {code}: {text}");
    }
}

#[test]
fn a_full_disk_spoils_no_file_and_leaves_none() {
    let folder = Folder::with(log());
    folder.put("in.gz", gzip(log().as_bytes()));
    folder.put("report", "old");
    let cases =
        [("bisect in -f --report report", "cannot write report"), ("list in.gz", "its copy in")];
    for (args, cause) in cases {
        let (code, text) =
            said(folder.command("trap '' XFSZ; ulimit -f 0", args).output().unwrap());
        assert!(code == 2 && text.contains(cause), "{args}: {code}: {text}");
    }
    assert_eq!((folder.get("report").as_str(), folder.count()), ("old", 3));
}

#[test]
fn no_name_can_steer_the_terminal() {
    let hostile = "\x1b]0;x\x07\x1b[2J\u{9b}2J\x08\u{202e}";
    let is_harmless = |text: &str| !text.contains(['\x1b', '\x07', '\x08', '\u{9b}', '\u{202e}']);
    let file = format!("in{hostile}");
    for word in ["NAME", "gain", "level", "imul", "nir_opt_cse", "FRAGMENT"] {
        let folder = Folder::with("");
        folder.put(&file, log().replace(word, &format!("{word}{hostile}")));
        let others = ["bisect in --report report", "list in in", "list in-absent"];
        for args in COMMANDS.into_iter().chain(others) {
            let (code, text) = folder.run(&args.replace(" in", &format!(" {file}")));
            assert!(code != 101 && is_harmless(&text), "{args}: {text:?}");
        }
        assert!(word != "NAME" || is_harmless(&folder.get("report")));
    }
}

#[test]
fn a_log_that_changes_while_it_is_open_is_not_misread() {
    let sample = SAMPLES.iter().find(|sample| sample.name.starts_with("escape_loop")).unwrap();
    let text = io::read_to_string(niffler::get_reader(Box::new(sample.bytes)).unwrap().0).unwrap();
    for new in [text[..1000].to_owned(), format!("another run\n{text}")] {
        let folder = Folder::with(&text);
        let path = folder.0.path().join("in");
        let mut screen =
            Headless::start(&[path.to_str().unwrap(), "--shader", "1"], "", 160, 40).unwrap();
        screen.settle().unwrap();
        folder.put("in", new);
        screen.press("t").unwrap();
        screen.settle().unwrap();
        assert!(screen.find("the file has changed since it was opened").is_some());
    }
}
