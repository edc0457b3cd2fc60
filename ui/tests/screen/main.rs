//! The debugger: keys in, screen out.

mod browser;
mod code;
mod config;
mod course;
mod first_release;
mod glossary;
mod lessons;
mod logs;
mod pastes;
mod pictures;
#[cfg(unix)]
mod pty;
mod random;
mod results;
mod steps;
mod what_if;

use nirscope::Headless;
use std::path::Path;
use tempfile::NamedTempFile;

const LOG: &str = "escape_loop.asahi.log.zst";

fn sample(name: &str) -> String {
    format!("{}/../samples/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn sample_text(name: &str) -> String {
    std::fs::read_to_string(sample(name)).unwrap()
}

fn file(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}

fn name(path: &impl AsRef<Path>) -> &str {
    path.as_ref().to_str().unwrap()
}

/// A debugger whose checks show the screen when they fail.
struct Screen(Headless);

impl Screen {
    fn open(arguments: &[&str], config: &str, (width, height): (u16, u16)) -> Self {
        let mut headless = Headless::start(arguments, config, width, height).unwrap();
        headless.settle().unwrap();
        Self(headless)
    }

    fn wide(arguments: &[&str]) -> Self {
        Self::open(arguments, "", (180, 50))
    }

    /// A sample with the first pass of a pipeline in view.
    fn running(shader: &str, pipeline: &str) -> Self {
        let mut screen = Self::wide(&[&sample(shader), "-p", pipeline]);
        screen.keys("<right>");
        screen
    }

    fn keys(&mut self, keys: &str) -> &mut Self {
        self.0.keys(keys).unwrap();
        self
    }

    #[track_caller]
    fn shows(&mut self, wanted: &str) -> &mut Self {
        assert!(self.0.text().contains(wanted), "no `{wanted}` in\n{}", self.0.text());
        self
    }

    #[track_caller]
    fn lacks(&mut self, unwanted: &str) -> &mut Self {
        assert!(!self.0.text().contains(unwanted), "`{unwanted}` in\n{}", self.0.text());
        self
    }

    #[track_caller]
    fn at(&mut self, text: &str) -> (u16, u16) {
        self.shows(text).0.find(text).unwrap()
    }

    #[track_caller]
    fn cursor_is_on(&mut self, code: &str) -> &mut Self {
        let text = self.0.text();
        let mut panes = text.lines().flat_map(|line| line.split(['│', '┃']));
        assert!(panes.any(|cells| cells.starts_with('▶') && cells.contains(code)), "{text}");
        self
    }
}
