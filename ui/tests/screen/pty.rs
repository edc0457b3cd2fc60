//! The real binary on a real terminal.

use crate::{file, name, sample, sample_text};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use vt100::MouseProtocolMode;

const NIRSCOPE: &str = env!("CARGO_BIN_EXE_nirscope");

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Terminal {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// The program's home and temporary folder.
    home: TempDir,
    /// The line discipline before the program started.
    settings: String,
}

impl Terminal {
    /// Runs a shell command in which `$0` is nirscope.
    fn run(script: &str, arguments: &[&str]) -> Self {
        let (rows, cols, home) = (40, 100, tempfile::tempdir().unwrap());
        let pty =
            native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new("sh");
        command.args(["-c", script, NIRSCOPE].iter().chain(arguments));
        ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "TMPDIR"]
            .iter()
            .for_each(|key| command.env(key, home.path()));
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let [rows, cols] = [rows, cols].map(|size| NonZeroU16::new(size).unwrap());
        Self {
            settings: format!("{:?}", pty.master.get_termios()),
            child: pty.slave.spawn_command(command).unwrap(),
            keyboard: pty.master.take_writer().unwrap(),
            parser: vt100::Parser::new(rows, cols, 0),
            master: pty.master,
            output,
            home,
        }
    }

    fn debugging() -> Self {
        let mut terminal = Self::run(r#"exec "$0" "$1" -p cse"#, &[&sample("cse.nir")]);
        terminal.shows("step 0");
        terminal
    }

    fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn until(&mut self, wanted: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !wanted(self.parser.screen()) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(bytes) => self.parser.process(&bytes),
                Err(_) => panic!("the screen stayed at\n{}", self.parser.screen().contents()),
            }
        }
        self
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        self.until(|screen| screen.contents().contains(text))
    }

    /// Waits for the end, and returns whether it was a success.
    #[track_caller]
    fn is_restored(&mut self) -> bool {
        self.until(|screen| !screen.alternate_screen() && !screen.hide_cursor());
        let status = self.child.wait().unwrap();
        assert_eq!(self.parser.screen().mouse_protocol_mode(), MouseProtocolMode::None);
        assert_eq!(format!("{:?}", self.master.get_termios()), self.settings);
        assert_eq!(std::fs::read_dir(&self.home).unwrap().count(), 0);
        status.success()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}

#[test]
fn keys_and_hover_work_and_quitting_restores_the_terminal() {
    let mut terminal = Terminal::debugging();
    terminal.send("\x1b[C").shows("%5 was merged into %4");
    let screen = terminal.parser.screen();
    assert_eq!(screen.mouse_protocol_mode(), MouseProtocolMode::AnyMotion);
    let row = screen.rows(0, 100).position(|row| row.contains("%12 = fsqrt")).unwrap();
    terminal.send(&format!("\x1b[<35;90;{}M", row + 1)).shows("%12 stays");
    assert!(terminal.send("q").is_restored());
}

#[test]
fn a_lesson_keeps_its_place_in_the_data_folder() {
    let mut terminal =
        Terminal::run(r#""$0" learn 2 && echo again && read line && exec "$0" learn 2"#, &[]);
    terminal.shows("page 1/").send("+").shows("page 2/").send("q").shows("again");
    terminal.send("\n").shows("page 2/");
}

#[test]
fn ctrl_c_and_signals_restore_it_too() {
    assert!(Terminal::debugging().send("p").shows("Run a pass").send("\x03").is_restored());
    for signal in ["TERM", "HUP", "INT"] {
        let mut terminal = Terminal::debugging();
        let kill = format!("kill -{signal} {}", terminal.child.process_id().unwrap());
        Command::new("sh").args(["-c", &kill]).status().unwrap();
        assert!(!terminal.is_restored());
    }
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_fg() {
    let script = r#"set -m; "$0" "$1" -p cse; echo stopped; read line; fg"#;
    let mut terminal = Terminal::run(script, &[&sample("cse.nir")]);
    terminal.shows("step 0").send("\x1a").shows("stopped").until(|s| !s.alternate_screen());
    assert!(
        terminal.send("\n").shows("step 0").send("\x1b[C").shows("step 1").send("q").is_restored()
    );
}

#[test]
fn an_editor_gets_the_terminal_and_leaves_no_file() {
    let editor = file(r#"read op; text=$(sed "s/fsqrt/$op/" "$1"); echo "$text" > "$1""#);
    let script = r#"VISUAL="sh $2" exec "$0" "$1" -p cse"#;
    let mut terminal = Terminal::run(script, &[&sample("cse.nir"), name(&editor)]);
    terminal.shows("step 0").send("e").until(|screen| !screen.alternate_screen());
    assert!(terminal.send("frsq\n").shows("%11 = frsq").send("q").is_restored());
}

#[test]
fn an_edited_source_is_compiled_again() {
    let doctor = Command::new(NIRSCOPE).args(["doctor", "--driver", "llvmpipe"]).output().unwrap();
    if !doctor.status.success() {
        return eprintln!("skipped: Mesa's llvmpipe does not start here");
    }
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("a.frag");
    std::fs::write(&source, "varying float x;\nvoid main() { gl_FragColor = vec4(exp2(x)); }\n")
        .unwrap();
    let editor = file(r#"read edit; text=$(sed "$edit" "$1"); echo "$text" > "$1""#);
    let script = r#"VISUAL="sh $2" exec "$0" "$1" --driver llvmpipe"#;
    let mut terminal = Terminal::run(script, &[name(&source), name(&editor)]);
    terminal.shows("a.frag on llvmpipe").send("e").until(|screen| !screen.alternate_screen());
    terminal.send("s/exp2/fract/\n").shows("Compiled again").shows("ffract").shows("fexp2");
    terminal.send("e").until(|screen| !screen.alternate_screen());
    terminal.send("s/fract/fraction/\n").shows("a.frag:2:");
}

#[test]
fn steps_appear_as_a_pipe_delivers_them() {
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("log");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let mut terminal = Terminal::run(r#"exec "$0" - < "$1""#, &[name(&fifo)]);
    let mut log = std::fs::File::options().write(true).open(&fifo).unwrap();
    let shader = sample_text("cse.nir");
    terminal.shows("No NIR has been read yet");
    write!(log, "glsl_to_nir\n{shader}\nnir_one\n").unwrap();
    terminal.shows("1 shader in stdin").send("\r").shows("step 0");
    write!(log, "{}\nnir_two\n", shader.replace("fsqrt", "frsq")).unwrap();
    assert!(terminal.shows("1 one").send("\x1b[C").shows("frsq").send("q").is_restored());
}

#[test]
fn off_a_terminal_it_names_the_subcommands() {
    let home = tempfile::tempdir().unwrap();
    let output = Command::new(NIRSCOPE).env("XDG_CONFIG_HOME", home.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("nirscope list"));
}

#[test]
fn a_save_that_runs_out_of_room_spoils_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("0-input.nir");
    std::fs::write(&path, "precious").unwrap();
    let script = r#"cd "$2"; trap "" XFSZ; ulimit -f 1; exec "$0" "$1" -p cse"#;
    let mut terminal = Terminal::run(script, &[&sample("cse.nir"), name(&folder)]);
    terminal.shows("step 0").send("w\r").shows("Overwrite it?").send("y").shows("Cannot save");
    assert!(terminal.send("q").is_restored());
    assert_eq!(std::fs::read_to_string(path).unwrap(), "precious");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn the_command_line_names_a_file_so_that_it_is_not_read_as_a_flag() {
    let script = r#"cd "$HOME" && cp "$1" ./-dash.log && exec "$0" -p cse -- -dash.log"#;
    let mut terminal = Terminal::run(script, &[&sample("cse.nir")]);
    terminal.shows("step 0").send("\x1b[C").shows("step 1 cse");
    terminal.send("=").shows("nirscope run ./-dash.log -p cse");
}
