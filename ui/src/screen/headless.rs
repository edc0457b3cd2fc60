//! The debugger without a terminal: keys in, screen out. For tests, benchmarks and pictures.

use super::app::App;
use super::context::TerminalRequest;
use super::document::Arguments;
use super::main_loop::MainLoop;
use crate::course::{Bookmarks, Lesson};
use crate::settings::{Config, Key};
use anyhow::{Error, Result};
use clap::{Args, Command, FromArgMatches};
use crossterm::event::{Event, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use std::path::Path;
use std::time::Duration;

/// Longer than any job, so that what is drawn never depends on the machine's speed.
const FOREVER: Duration = Duration::from_secs(3600);

pub struct Headless {
    main: MainLoop,
    terminal: Terminal<TestBackend>,
    /// Stands in for `$EDITOR`.
    pub editor: fn(&str) -> String,
    pub clipboard: Option<String>,
    pub has_quit: bool,
}

impl Headless {
    /// Draws the first frame for the debugger's arguments and a config's text. As on a terminal,
    /// a large file is still being read by then.
    pub fn start(arguments: &[&str], config: &str, width: u16, height: u16) -> Result<Self> {
        let command = Arguments::augment_args(Command::new("nirscope").no_binary_name(true));
        let arguments = Arguments::from_arg_matches(&command.try_get_matches_from(arguments)?)?;
        let config = Config::parse(config)?;
        let app = App::new(arguments, Bookmarks::default(), &config)?;
        Self::of(MainLoop::new(app, config), width, height)
    }

    /// Draws the first frame of `nirscope learn`, with the progress kept in the given file.
    pub fn learn(lesson: Option<&str>, progress: &Path, width: u16, height: u16) -> Result<Self> {
        let lesson = lesson.map(Lesson::named).transpose()?;
        let config = Config::default();
        let app = App::new(Arguments::default(), Bookmarks(Some(progress.into())), &config)?;
        let mut main = MainLoop::new(app, config);
        main.update(|app, cx| app.learn(lesson, cx));
        Self::of(main, width, height)
    }

    fn of(main: MainLoop, width: u16, height: u16) -> Result<Self> {
        let mut headless = Self {
            main,
            terminal: Terminal::new(TestBackend::new(width, height))?,
            editor: str::to_owned,
            clipboard: None,
            has_quit: false,
        };
        headless.main.warm_up();
        headless.frame()?;
        Ok(headless)
    }

    /// Waits for the scan and for every job, and draws.
    pub fn settle(&mut self) -> Result<&mut Self> {
        while self.main.is_busy() {
            while self.main.is_busy() {
                self.main.collect_one(Duration::from_millis(1));
                self.main.update(App::catch_up);
            }
            // Fitting a frame can start a job for the line that comes under the pointer.
            self.frame()?;
        }
        Ok(self)
    }

    /// Draws as soon as the step in view is ready, while other jobs go on.
    fn frame(&mut self) -> Result<&mut Self> {
        self.main.collect(FOREVER);
        while let Some(request) = self.main.requests.pop() {
            match request {
                TerminalRequest::Quit => self.has_quit = true,
                TerminalRequest::Fail(error) => return Err(error),
                TerminalRequest::Copy(text) => self.clipboard = Some(text),
                TerminalRequest::Edit(text) => {
                    let edited = (self.editor)(&text);
                    self.main.update(|app, cx| app.continue_from(&edited, cx));
                }
                TerminalRequest::EditFile(_)
                | TerminalRequest::Suspend
                | TerminalRequest::Reset => {}
            }
            self.main.collect(FOREVER);
        }
        self.terminal.draw(|frame| self.main.render(frame))?;
        Ok(self)
    }

    /// Handles one event and draws the next frame, without waiting for work in the background.
    pub fn send(&mut self, event: Event) -> Result<&mut Self> {
        if let Event::Resize(width, height) = event {
            self.terminal.backend_mut().resize(width, height);
        }
        self.main.handle(event);
        self.frame()
    }

    /// Like `send`, for a key given by its name in the config.
    pub fn press(&mut self, key: &str) -> Result<&mut Self> {
        let key: Key = key.parse().map_err(Error::msg)?;
        self.send(Event::Key(key.into()))
    }

    /// Presses keys faster than any job can end, and then draws.
    #[doc(hidden)]
    pub fn send_all(&mut self, keys: &[&str]) -> Result<&mut Self> {
        for key in keys {
            self.main.handle(Event::Key(key.parse::<Key>().map_err(Error::msg)?.into()));
        }
        self.frame()
    }

    /// Types keys such as `pcse<enter><right>`, and settles after each.
    pub fn keys(&mut self, mut keys: &str) -> Result<&mut Self> {
        while let Some(first) = keys.chars().next() {
            let named = keys.strip_prefix('<').and_then(|rest| rest.split_once('>'));
            let (key, rest) = named.unwrap_or(keys.split_at(first.len_utf8()));
            self.press(key)?.settle()?;
            keys = rest;
        }
        Ok(self)
    }

    pub fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) -> Result<&mut Self> {
        let modifiers = KeyModifiers::NONE;
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers }))?.settle()
    }

    /// Whether Enter would write a file.
    pub fn is_about_to_save(&self) -> bool {
        self.main.app.is_saving()
    }

    pub fn buffer(&self) -> &Buffer {
        self.terminal.backend().buffer()
    }

    pub fn text(&self) -> String {
        let rows = self.buffer().content.chunks(self.buffer().area.width.max(1).into());
        let rows = rows.map(|row| String::from_iter(row.iter().map(|cell| cell.symbol())));
        rows.map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// The column and row at which a text first shows.
    pub fn find(&self, wanted: &str) -> Option<(u16, u16)> {
        let column = |line: &str| Some(line[..line.find(wanted)?].chars().count() as u16);
        self.text().lines().zip(0..).find_map(|(line, row)| Some((column(line)?, row)))
    }
}
