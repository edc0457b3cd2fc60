//! Small files that each stand for a kind of input. Each folder's `cases.tsv` has a command for
//! each, with its exit code and text that it has to print.

use std::path::Path;
use std::process::Command;

fn failures(folder: &str) -> Vec<String> {
    let cache = tempfile::tempdir().unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder);
    let table = std::fs::read_to_string(folder.join("cases.tsv")).unwrap();
    let mut failures = Vec::new();
    for row in table.lines().skip(1) {
        let [command, code, expected] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("`{row}` does not have three columns");
        };
        let mut nirscope = Command::new(env!("CARGO_BIN_EXE_nirscope"));
        nirscope.args(command.split(' ')).current_dir(&folder).env("XDG_CONFIG_HOME", &folder);
        let output = nirscope.env("XDG_CACHE_HOME", cache.path()).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.code() != code.parse().ok() || !said.contains(expected) {
            failures.push(format!("{row}\n{}:\n{said}", output.status));
        }
    }
    failures
}

#[test]
fn verdicts() {
    let failures = failures("verdicts");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn overview() {
    let failures = failures("overview");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn by_hand() {
    let failures = failures("by-hand");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn pastes() {
    let failures = failures("pastes");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn reasons() {
    let mut failures = failures("reasons");
    // A machine without Python cannot read a tree's rules, and has to be told so.
    if Command::new("python3").arg("--version").output().is_err() {
        failures.retain(|failure| !failure.contains("reading Mesa's rules needs python3"));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
