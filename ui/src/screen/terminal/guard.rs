//! Takes the terminal over, and gives it back on every way out.

use anyhow::{Context, Result, ensure};
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use std::io::{self, Write, stdout};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{env, fs, panic, thread};

/// The terminal is in raw mode, on the alternate screen.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// The process was stopped from outside, and a shell has had the terminal since.
static RESUMED: AtomicBool = AtomicBool::new(false);

/// The file that an editor has open, which a signal must not leave behind.
static DRAFT: Mutex<Option<PathBuf>> = Mutex::new(None);

/// Holds the terminal, and restores it when dropped.
pub struct Guard {
    mouse: bool,
}

impl Guard {
    pub fn take(mouse: bool) -> Result<Self> {
        restore_on_panic();
        #[cfg(unix)]
        restore_on_signals()?;
        let guard = Self { mouse };
        guard.enter().context("cannot read the keyboard: there is no controlling terminal")?;
        Ok(guard)
    }

    pub fn enter(&self) -> io::Result<()> {
        restore();
        terminal::enable_raw_mode()?;
        TAKEN.store(true, SeqCst);
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        if self.mouse {
            execute!(stdout(), EnableMouseCapture)?;
        }
        Ok(())
    }

    pub fn set_mouse(&mut self, mouse: bool) {
        self.mouse = mouse;
    }

    pub fn was_resumed(&self) -> bool {
        RESUMED.swap(false, SeqCst)
    }

    /// Stops the whole job, as Ctrl-Z would outside raw mode. Call `enter` afterwards.
    pub fn suspend(&self) {
        restore();
        #[cfg(unix)]
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
    }

    /// Lets the user edit a text. Call `enter` afterwards.
    pub fn edit(&self, text: &str) -> Result<String> {
        let mut draft = tempfile::Builder::new().prefix("nirscope-").suffix(".nir").tempfile()?;
        draft.write_all(text.as_bytes())?;
        let draft = draft.into_temp_path();
        if let Ok(mut path) = DRAFT.lock() {
            *path = Some(draft.to_path_buf());
        }
        self.edit_file(&draft)?;
        Ok(crate::text::decode(&fs::read(&draft)?))
    }

    /// Lets the user edit a file in place. Call `enter` afterwards.
    pub fn edit_file(&self, path: &Path) -> Result<()> {
        let mut editors = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| env::var(name).ok());
        let editor = editors.find(|editor| !editor.trim().is_empty()).unwrap_or("vi".into());
        restore();
        let status = editor_command(&editor).arg(std::path::absolute(path)?).status();
        let status = status.with_context(|| format!("cannot start {editor}"))?;
        ensure!(status.success(), "{editor} ended with {status}, so nothing was changed");
        Ok(())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        restore();
    }
}

/// The command that starts an editor. On Unix it goes through the shell, since `$EDITOR` may hold
/// arguments and quotes, as in `code --wait`.
fn editor_command(editor: &str) -> Command {
    let mut command = Command::new(if cfg!(unix) { "sh" } else { editor });
    if cfg!(unix) {
        command.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh");
    }
    // Standard input may be the log.
    if let Ok(keyboard) = fs::File::options().read(true).write(true).open("/dev/tty") {
        command.stdin(keyboard);
    }
    command
}

fn restore() {
    if TAKEN.swap(false, SeqCst) {
        let _ = execute!(
            stdout(),
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

/// Restores the terminal before a panic of this thread is reported. A panic on another thread only
/// fails one job, which says so on the screen.
fn restore_on_panic() {
    let screen_thread = thread::current().id();
    let default_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if thread::current().id() == screen_thread {
            restore();
        }
        if !TAKEN.load(SeqCst) {
            default_hook(info);
        }
    }));
}

#[cfg(unix)]
fn restore_on_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let mut signals =
        signal_hook::iterator::Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGCONT])?;
    thread::spawn(move || {
        for signal in &mut signals {
            match signal {
                SIGCONT => RESUMED.store(true, SeqCst),
                // An editor has the terminal, and the key was meant for it.
                SIGINT | SIGQUIT if !TAKEN.load(SeqCst) => {}
                _ => {
                    let _no_more_frames = stdout().lock();
                    restore();
                    if let Ok(draft) = DRAFT.lock()
                        && let Some(path) = &*draft
                    {
                        let _ = fs::remove_file(path);
                    }
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            }
        }
    });
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use portable_pty::{CommandBuilder, PtySize, native_pty_system};
    use std::io::Read;

    /// Runs itself again on a terminal of its own, and panics there.
    #[test]
    fn a_panic_restores_the_terminal_before_it_is_reported() {
        const INSIDE: &str = "NIRSCOPE_TEST_PANICS";
        if env::var_os(INSIDE).is_some() {
            // Without the guard's `drop`, only the hook can do it.
            std::mem::forget(Guard::take(true).unwrap());
            panic!("on purpose");
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let settings = format!("{:?}", pty.master.get_termios());
        let mut command = CommandBuilder::new(env::current_exe().unwrap());
        command.args(["a_panic_restores_the_terminal", "--nocapture"]);
        command.env(INSIDE, "1");
        command.env("RUST_BACKTRACE", "0");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut output = Vec::new();
        let _ = pty.master.try_clone_reader().unwrap().read_to_end(&mut output);
        assert!(!child.wait().unwrap().success());
        assert!(String::from_utf8_lossy(&output).contains("\x1b[?1049h"));
        let [rows, cols] = [60, 100].map(|size| std::num::NonZeroU16::new(size).unwrap());
        let mut parser = vt100::Parser::new(rows, cols, 0);
        parser.process(&output);
        let screen = parser.screen();
        assert!(!screen.alternate_screen() && screen.contents().contains("on purpose"));
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(format!("{:?}", pty.master.get_termios()), settings);
    }
}
