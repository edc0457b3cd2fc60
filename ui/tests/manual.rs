//! Runs the commands that the manual shows, and compares what they print.
//!
//! In a `console` block, a line that starts with `$ ` is a command and the lines below it are its
//! output, in which `...` stands for any lines. A page's commands share one temporary folder.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;

fn matches(expected: &[&str], found: &[&str]) -> bool {
    match (expected, found) {
        (["...", rest @ ..], _) => {
            (0..=found.len()).any(|skipped| matches(rest, &found[skipped..]))
        }
        ([a, expected @ ..], [b, found @ ..]) => {
            a.trim_end() == b.trim_end() && matches(expected, found)
        }
        _ => expected.is_empty() && found.is_empty(),
    }
}

fn output(command: &str, folder: &Path) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_nirscope")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell
        .env_clear()
        .args(["-c", &format!("exec 2>&1; {command}")])
        .current_dir(folder)
        .env("PATH", path);
    let output = shell.envs([("HOME", folder), ("XDG_CONFIG_HOME", folder)]).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_command_prints_what_the_manual_says() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<PathBuf> = pages.chain([root.join("README.md")]).collect();
    let (mut ran, mut wrong) = (0, Vec::new());
    for page in pages {
        let (text, folder) =
            (std::fs::read_to_string(&page).unwrap(), tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(root.join("samples"), folder.path().join("samples")).unwrap();
        let blocks =
            text.split("```console").skip(1).map(|block| block.split("\n```").next().unwrap());
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let lines: Vec<_> = example.lines().collect();
            let found = output(lines[0], folder.path());
            if !matches(&lines[1..], &Vec::from_iter(found.lines())) {
                wrong.push(format!("{}: $ {}\n{found}", page.display(), lines[0]));
            }
            ran += 1;
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(ran > 20, "only {ran} commands were found");
}
