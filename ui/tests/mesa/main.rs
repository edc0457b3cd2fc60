//! What starts another program: `record`, `reduce`, a trace, and a compile by the installed Mesa.
#![cfg(unix)]

mod record;
mod reduce;
mod sources;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod trace;

use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// The working and home folder of the shell commands that run in it.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    /// The exit code, and both outputs.
    fn run(&self, script: &str) -> (i32, String) {
        let binaries = Path::new(env!("CARGO_BIN_EXE_nirscope")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {script}")]).current_dir(&self.0).env_clear();
        shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        let output = shell.env("HOME", self.0.path()).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8_lossy(&output.stdout).into())
    }

    /// Gives all that was printed.
    #[track_caller]
    fn says(&self, script: &str, code: i32, wanted: &str) -> String {
        let (found, text) = self.run(script);
        assert!(found == code && text.contains(wanted), "{script}: exit code {found}: {text}");
        text
    }
}
