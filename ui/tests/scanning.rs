//! Small logs in; what `bisect` prints, when it stops and how it exits out.

use serde_json::{Value, json};
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use tempfile::TempDir;

const SHADER: &str = include_str!("data/copy.nir");

/// Passes, each with what it turns the shader's `mov %1` into.
type Step = (&'static str, &'static str);
const IDLE: Step = ("nir_idle", "mov %1");
const SOUND: Step = ("nir_sound", "fmax %1, %1");
const WRONG: Step = ("nir_wrong", "fneg %1");
const CLAMP: Step = ("nir_lower_clamp_color_outputs", "fsat %1");
const UNREADABLE: Step = ("nir_garbled", "mov ??");

struct Log(TempDir);

impl Log {
    /// Each step has a shader of its own.
    fn of(steps: &[Step]) -> Self {
        let pair = |(number, (pass, code)): (usize, &Step)| {
            let shader = SHADER.replace("copy", &format!("copy{number}"));
            format!("glsl_to_nir\n{shader}{pass}\n{}", shader.replace("mov %1", code))
        };
        let folder = tempfile::tempdir().unwrap();
        let text: String = steps.iter().enumerate().map(pair).collect();
        std::fs::write(folder.path().join("log"), text).unwrap();
        Self(folder)
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nirscope"));
        command.args(args.split(' ')).current_dir(&self.0).env("XDG_CONFIG_HOME", self.0.path());
        command
    }

    fn run(&self, args: &str) -> (i32, String) {
        let output = self.command(args).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    }

    fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{args} --json")).1).unwrap()
    }
}

#[test]
fn the_exit_code_says_what_was_compared() {
    let cases: [(&[Step], _); 7] = [
        (&[IDLE], [0, 0]),
        (&[SOUND], [0, 0]),
        (&[IDLE, UNREADABLE], [125, 125]),
        (&[SOUND, UNREADABLE], [0, 0]),
        (&[IDLE, CLAMP], [125, 125]),
        (&[SOUND, CLAMP], [0, 125]),
        (&[CLAMP, WRONG], [1, 1]),
    ];
    for (steps, expected) in cases {
        let log = Log::of(steps);
        let codes = ["bisect log", "bisect log --strict"].map(|args| log.run(args).0);
        assert_eq!(codes, expected, "{steps:?}");
    }
}

#[test]
fn suspects_follow_the_findings() {
    let log = Log::of(&[[CLAMP; 7].as_slice(), &[WRONG]].concat());
    let (_, text) = log.run("bisect log");
    assert!(text.starts_with("nir_wrong changes the results of shader 7"), "{text}");
    assert_eq!(text.matches("Suspect: nir_lower_clamp_color_outputs in shader").count(), 5);
    assert!(text.contains("2 more suspects") && text.contains("including 7 suspects"), "{text}");
    assert!(text.contains("7 nir_lower_clamp_color_outputs changes meaning by design"), "{text}");
    assert_eq!(log.run("bisect log --verbose").1.matches("Suspect:").count(), 7);
    let json = log.json("bisect log");
    assert_eq!(json["suspects"].as_array().unwrap().len(), 7);
    assert_eq!(json["suspects"][0]["text"], json["steps"][0]["suspect"]);
    assert!(json["suspects"][0]["why"].as_str().unwrap().contains("by design"));
}

#[test]
fn a_scan_stops_at_the_finding_that_it_needs() {
    let log = Log::of(&[SOUND, WRONG, SOUND, WRONG, SOUND]);
    let extent = |args| {
        let json = log.json(args);
        (json["steps"].as_array().unwrap().len(), json["complete"] == true)
    };
    assert_eq!(extent("bisect log"), (5, true));
    assert_eq!(extent("bisect log --first"), (2, false));
    assert_eq!(extent("bisect log --finding 2 --save-input input"), (4, false));
    assert!(log.run("bisect log --report report").1.contains("Stopped at the finding"));
    assert_eq!(log.run("bisect log --finding 3 --report other").0, 2);
}

#[test]
fn a_reports_command_finds_a_change_between_two_versions_again() {
    let wrong = SHADER.replace("mov %1", "fneg %1");
    let another = format!("{SHADER}nir_idle\n{SHADER}").replace("copy", "another");
    for (text, asked, again) in [
        (format!("{SHADER}{}", wrong.replace("copy", "after")), "log", "log --step 1"),
        (format!("{SHADER}{wrong}{another}"), "log", "log --shader 0 --step 1"),
        (format!("{wrong}nir_mend\n{SHADER}"), "dump log --step 0", "dump log --shader 0 --step 0"),
    ] {
        let log = Log::of(&[]);
        std::fs::write(log.0.path().join("log"), text).unwrap();
        std::fs::write(log.0.path().join("dump"), SHADER).unwrap();
        assert_eq!(log.run(&format!("bisect {asked} --report report")).0, 1);
        let report = std::fs::read_to_string(log.0.path().join("report")).unwrap();
        assert!(report.contains(&format!("nirscope bisect {again} --input")), "{report}");
        assert_eq!(log.run(&format!("bisect {again}")).0, 1);
    }
}

#[test]
fn work_that_the_named_pass_cannot_have_done_is_pointed_out() {
    let log = Log::of(&[("nir_opt_dce", "fneg %1"), ("nir_opt_algebraic", "fneg %1")]);
    let json = log.json("bisect log");
    assert_eq!(json["findings"][0]["unlogged"]["added"], json!({"fneg": 1}));
    assert_eq!(json["findings"][1]["unlogged"], Value::Null);
    let evidence = "1 instruction that nir_opt_dce never adds (fneg)";
    assert!(log.run("bisect log --report report").1.contains(evidence));
    assert!(std::fs::read_to_string(log.0.path().join("report")).unwrap().contains(evidence));
    let constant = Log::of(&[("nir_opt_dce", "load_const (0x00000000)")]).json("bisect log");
    assert_eq!(constant["findings"][0].get("unlogged"), Some(&Value::Null));
}

#[test]
fn a_closed_pipe_leaves_the_exit_code_as_it_is() {
    let found = Log::of(&[vec![SOUND; 200], vec![WRONG, UNREADABLE]].concat());
    let undecided = Log::of(&[CLAMP]);
    let cases = [
        (&found, "bisect log --verbose", 1),
        (&found, "bisect log --json", 1),
        (&found, "check log", 1),
        (&found, "check log absent", 2),
        (&found, "diff log --shader 200", 1),
        (&undecided, "bisect log", 125),
    ];
    for (log, args, expected) in cases {
        let (_, writer) = io::pipe().unwrap();
        let output = log.command(args).stdout(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(expected), "{args}");
    }
}

#[cfg(unix)]
#[test]
fn an_interrupted_scan_keeps_what_it_found() {
    use rustix::process::{Pid, Signal, kill_process};
    for (first, expected) in [(WRONG, 1), (SOUND, 130)] {
        let log = Log::of(&[vec![first], vec![IDLE; 20_000]].concat());
        // The scan cannot end before the signal, because its lines would overfill the pipe.
        let mut command = log.command("bisect log --verbose");
        let mut child =
            command.env("RAYON_NUM_THREADS", "2").stdout(Stdio::piped()).spawn().unwrap();
        let mut out = BufReader::new(child.stdout.take().unwrap());
        out.read_line(&mut String::new()).unwrap();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let text = io::read_to_string(out).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(expected));
        assert!(text.contains("left the code as it was") && text.contains("Interrupted"));
    }
}
