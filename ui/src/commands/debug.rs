//! The debugger, which is what runs without a subcommand.

use crate::Status;
use crate::course::Bookmarks;
use crate::screen::{self, App, Arguments, MainLoop, UpdateContext};
use crate::settings::Config;
use anyhow::{Result, ensure};
use std::io::{IsTerminal, stdin, stdout};

pub fn run(arguments: Arguments, config: Config) -> Result<Status> {
    show(arguments, config, |_, _| ())
}

/// Runs the screen. `prepare` can set the app up before the first frame.
pub fn show(
    arguments: Arguments,
    mut config: Config,
    prepare: impl FnOnce(&mut App, &mut UpdateContext<App>),
) -> Result<Status> {
    ensure!(
        stdout().is_terminal(),
        "the debugger needs a terminal. For text, use `nirscope list`, `show`, `diff`, `run` or `why`"
    );
    let reads_stdin = arguments.files.iter().any(|path| path.as_os_str() == "-");
    ensure!(
        !reads_stdin || !stdin().is_terminal(),
        "`-` needs a pipe, as in `app 2>&1 | nirscope -`"
    );
    config.theme = config.theme.resolved();
    let app = App::new(arguments, Bookmarks::in_data_folder(), &config)?;
    let mut main = MainLoop::new(app, config);
    main.update(prepare);
    screen::run(main)?;
    Ok(Status::Done)
}
