//! Connects the main loop to a real terminal.

use super::guard::Guard;
use crate::screen::app::App;
use crate::screen::context::TerminalRequest;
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
const FRAME_TIMEOUT: Duration = Duration::from_millis(30);

/// How often progress is drawn.
const BUSY_TICK: Duration = Duration::from_millis(40);

/// How often an idle screen checks that its terminal is still there.
const IDLE_TICK: Duration = Duration::from_millis(250);

/// The timeout for events that are already waiting. With zero, crossterm would not look for any.
const PENDING_TIMEOUT: Duration = Duration::from_micros(200);

pub fn run(mut main: MainLoop) -> Result<()> {
    main.warm_up();
    main.collect(FRAME_TIMEOUT);
    if let Some(TerminalRequest::Fail(error)) = main.requests.pop() {
        return Err(error);
    }
    let mut guard = Guard::take(main.has_mouse)?;
    let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, stdout()));
    // `Terminal::drop` panics if the terminal is gone, and the guard shows the cursor anyway.
    let mut terminal = std::mem::ManuallyDrop::new(Terminal::new(backend)?);
    let mut is_stale = true;
    loop {
        is_stale |= main.is_busy();
        main.update(App::catch_up);
        is_stale |= main.collect(FRAME_TIMEOUT);
        if guard.was_resumed() {
            main.requests.push(TerminalRequest::Reset);
        }
        for request in std::mem::take(&mut main.requests) {
            match request {
                TerminalRequest::Quit => return Ok(()),
                TerminalRequest::Fail(error) => return Err(error),
                TerminalRequest::Copy(text) => {
                    execute!(stdout(), CopyToClipboard::to_clipboard_from(text))?;
                    continue;
                }
                TerminalRequest::Suspend => guard.suspend(),
                TerminalRequest::Reset => guard.set_mouse(main.has_mouse),
                TerminalRequest::Edit(text) => match guard.edit(&text) {
                    Ok(edited) => main.update(|app, cx| app.continue_from(&edited, cx)),
                    Err(error) => main.update(|_, cx| cx.complain(format!("{error:#}"))),
                },
                TerminalRequest::EditFile(path) => match guard.edit_file(&path) {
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
        let mut timeout = if main.is_busy() { BUSY_TICK } else { IDLE_TICK };
        while main.requests.is_empty() && event::poll(timeout)? {
            let event = event::read()?;
            // A key that was typed ahead must act on the step that the keys before it lead to.
            if !main.can_handle_early(&event) {
                main.collect(FRAME_TIMEOUT);
            }
            is_stale |= main.handle(event);
            timeout = PENDING_TIMEOUT;
        }
        ensure!(stdout().is_terminal(), "the terminal was closed");
    }
}
