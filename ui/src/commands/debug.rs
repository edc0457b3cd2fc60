//! The debugger, which is what runs without a subcommand.

use crate::Status;
use crate::config::Config;
use crate::lessons::Bookmarks;
use crate::screen::{self, App, Request};
use anyhow::{Result, ensure};
use std::io::{IsTerminal, stdin, stdout};

pub fn run(request: Request, config: Config) -> Result<Status> {
    show(request, config, |_| ())
}

/// Runs the screen, once `prepare` has had the app.
pub fn show(request: Request, config: Config, prepare: impl FnOnce(&mut App)) -> Result<Status> {
    ensure!(
        stdout().is_terminal(),
        "the debugger needs a terminal. For text, use `nirscope list`, `show`, `diff`, `run` or `why`"
    );
    let reads_stdin = request.files.iter().any(|path| path.as_os_str() == "-");
    ensure!(
        !reads_stdin || !stdin().is_terminal(),
        "`-` needs a pipe, as in `app 2>&1 | nirscope -`"
    );
    let mut app = App::new(config, request, Bookmarks::in_data_folder())?;
    prepare(&mut app);
    screen::run(app)?;
    Ok(Status::Done)
}
