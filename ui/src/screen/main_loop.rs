//! Connects the app to a real terminal.

use super::jobs::Lane;
use super::terminal::Guard;
use super::{App, Effect};
use anyhow::{Result, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::terminal::{BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::{event, execute, queue};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use std::io::{BufWriter, IsTerminal, stdout};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long a frame waits for its step, so that a quick one does not flash a stale frame first.
const FRAME_PATIENCE: Duration = Duration::from_millis(30);

/// How long the first frame waits for the scan, for the same reason.
const SCAN_PATIENCE: Duration = Duration::from_millis(30);

/// How often progress is drawn.
const BUSY_TICK: Duration = Duration::from_millis(40);

/// How often an idle screen checks that its terminal is still there.
const IDLE_TICK: Duration = Duration::from_millis(250);

/// With no time at all, crossterm would not look for input.
const GLANCE: Duration = Duration::from_micros(200);

impl App {
    /// Gives a small file the time to be read, so that the first frame is the real one.
    pub(super) fn warm_up(&mut self) {
        let start = Instant::now();
        let is_unread = |app: &Self| app.document.as_ref().is_some_and(|open| !open.is_read());
        while is_unread(self) && start.elapsed() < SCAN_PATIENCE {
            sleep(Duration::from_millis(1));
        }
        self.catch_up();
    }

    /// Takes in the jobs that have ended, and waits a little for those that the user waits for.
    pub(super) fn collect(&mut self, patience: Duration) -> bool {
        let (start, mut any) = (Instant::now(), false);
        loop {
            let is_awaited = [Lane::Timeline, Lane::Scene, Lane::Values]
                .map(|lane| self.jobs.is_busy(lane))
                .contains(&true);
            let left = patience.saturating_sub(start.elapsed());
            match self.jobs.wait(if is_awaited { left } else { Duration::ZERO }) {
                Some(outcome) => outcome(self),
                None => return any,
            }
            any = true;
        }
    }
}

pub fn run(mut app: App) -> Result<()> {
    app.config.theme = app.config.theme.resolved();
    app.warm_up();
    app.collect(FRAME_PATIENCE);
    if let Some(Effect::Fail(error)) = app.effects.pop() {
        return Err(error);
    }
    let mut guard = Guard::take(app.config.mouse)?;
    let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, stdout()));
    // Its `drop` panics if the terminal is gone, and the guard shows the cursor anyway.
    let mut terminal = std::mem::ManuallyDrop::new(Terminal::new(backend)?);
    let mut is_stale = true;
    loop {
        is_stale |= app.is_busy();
        app.catch_up();
        is_stale |= app.collect(FRAME_PATIENCE);
        app.effects.extend(guard.was_resumed().then_some(Effect::Reset));
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Quit => return Ok(()),
                Effect::Fail(error) => return Err(error),
                Effect::Copy(text) => {
                    execute!(stdout(), CopyToClipboard::to_clipboard_from(text))?;
                    continue;
                }
                Effect::Suspend => guard.suspend(),
                Effect::Reset => guard.set_mouse(app.config.mouse),
                Effect::Edit(text) => match guard.edit(&text) {
                    Ok(edited) => app.continue_from(&edited),
                    Err(error) => app.complain(format!("{error:#}")),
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
            terminal.draw(|frame| app.draw(frame))?;
            execute!(terminal.backend_mut(), EndSynchronizedUpdate)?;
        }
        let mut patience = if app.is_busy() { BUSY_TICK } else { IDLE_TICK };
        while app.effects.is_empty() && event::poll(patience)? {
            let event = event::read()?;
            // A key that was typed ahead means the step that it would have found.
            if !app.only_steps(&event) {
                app.collect(FRAME_PATIENCE);
            }
            is_stale |= app.handle(event);
            patience = GLANCE;
        }
        ensure!(stdout().is_terminal(), "the terminal was closed");
    }
}
