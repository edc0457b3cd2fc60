//! Connects the main loop to a real terminal.

use super::guard::Guard;
use crate::screen::app::App;
use crate::screen::context::Request;
use crate::screen::main_loop::MainLoop;
use anyhow::{Result, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::terminal::{BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::{event, execute, queue};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use std::io::{BufWriter, IsTerminal, stdout};
use std::time::Duration;

/// How long a frame waits for its step, so that a quick one does not flash a stale frame first.
const FRAME_PATIENCE: Duration = Duration::from_millis(30);

/// How often progress is drawn.
const BUSY_TICK: Duration = Duration::from_millis(40);

/// How often an idle screen checks that its terminal is still there.
const IDLE_TICK: Duration = Duration::from_millis(250);

/// With no time at all, crossterm would not look for input.
const GLANCE: Duration = Duration::from_micros(200);

pub fn run(mut main: MainLoop) -> Result<()> {
    main.warm_up();
    main.collect(FRAME_PATIENCE);
    if let Some(Request::Fail(error)) = main.requests.pop() {
        return Err(error);
    }
    let mut guard = Guard::take(main.has_mouse)?;
    let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, stdout()));
    // Its `drop` panics if the terminal is gone, and the guard shows the cursor anyway.
    let mut terminal = std::mem::ManuallyDrop::new(Terminal::new(backend)?);
    let mut is_stale = true;
    loop {
        is_stale |= main.is_busy();
        main.update(App::catch_up);
        is_stale |= main.collect(FRAME_PATIENCE);
        if guard.was_resumed() {
            main.requests.push(Request::Reset);
        }
        for request in std::mem::take(&mut main.requests) {
            match request {
                Request::Quit => return Ok(()),
                Request::Fail(error) => return Err(error),
                Request::Copy(text) => {
                    execute!(stdout(), CopyToClipboard::to_clipboard_from(text))?;
                    continue;
                }
                Request::Suspend => guard.suspend(),
                Request::Reset => guard.set_mouse(main.has_mouse),
                Request::Edit(text) => match guard.edit(&text) {
                    Ok(edited) => main.update(|app, cx| app.continue_from(&edited, cx)),
                    Err(error) => main.update(|_, cx| cx.complain(format!("{error:#}"))),
                },
                Request::EditFile(path) => match guard.edit_file(&path) {
                    Ok(()) => main.update(App::compile_edited_source),
                    Err(error) => main.update(|_, cx| cx.complain(format!("{error:#}"))),
                },
            }
            guard.enter()?;
            // `clear` would ask the terminal where its cursor is, and wait for the answer.
            let size = terminal.size()?;
            terminal.resize(size.into())?;
            is_stale = true;
        }
        if std::mem::take(&mut is_stale) {
            queue!(terminal.backend_mut(), BeginSynchronizedUpdate)?;
            terminal.draw(|frame| main.render(frame))?;
            execute!(terminal.backend_mut(), EndSynchronizedUpdate)?;
        }
        let mut patience = if main.is_busy() { BUSY_TICK } else { IDLE_TICK };
        while main.requests.is_empty() && event::poll(patience)? {
            let event = event::read()?;
            // A key that was typed ahead means the step that it would have found.
            if !main.only_steps(&event) {
                main.collect(FRAME_PATIENCE);
            }
            is_stale |= main.handle(event);
            patience = GLANCE;
        }
        ensure!(stdout().is_terminal(), "the terminal was closed");
    }
}
