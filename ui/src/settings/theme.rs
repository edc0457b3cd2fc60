//! Colours. Whatever a colour says, a marker or an attribute says as well.

use nirscope_core::diff::Change;
use nirscope_core::print::Class;
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    #[default]
    Auto,
    /// The terminal's own sixteen colours and no backgrounds, which suits any background.
    Terminal,
    Dark,
    Light,
    Plain,
}

pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const FAINT: Style = Style::new().add_modifier(Modifier::DIM);
pub const REVERSED: Style = Style::new().add_modifier(Modifier::REVERSED);

impl Theme {
    /// Decides `auto` by NO_COLOR, and by COLORFGBG where the terminal sets it.
    pub fn resolved(self) -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        if !variable("NO_COLOR").is_empty() {
            return Self::Plain;
        }
        match (self, variable("COLORFGBG").rsplit(';').next()) {
            (Self::Auto, Some("0")) => Self::Dark,
            (Self::Auto, Some("7" | "15")) => Self::Light,
            (Self::Auto, _) => Self::Terminal,
            (chosen, _) => chosen,
        }
    }

    /// A foreground: a named colour, or its place among the 256 for a dark and a light background.
    fn ink(self, named: Color, dark: u8, light: u8) -> Style {
        match self {
            Self::Auto | Self::Terminal => Style::new().fg(named),
            Self::Dark => Style::new().fg(Color::Indexed(dark)),
            Self::Light => Style::new().fg(Color::Indexed(light)),
            Self::Plain => Style::new(),
        }
    }

    fn tint(self, dark: u8, light: u8) -> Option<Style> {
        match self {
            Self::Dark => Some(Style::new().bg(Color::Indexed(dark))),
            Self::Light => Some(Style::new().bg(Color::Indexed(light))),
            _ => None,
        }
    }

    pub fn accent(self) -> Style {
        self.ink(Color::Cyan, 80, 30)
    }

    pub fn good(self) -> Style {
        self.ink(Color::Green, 114, 28)
    }

    pub fn bad(self) -> Style {
        self.ink(Color::Red, 210, 124)
    }

    pub fn warning(self) -> Style {
        self.ink(Color::Yellow, 221, 130)
    }

    pub fn refusal(self) -> Style {
        self.ink(Color::Magenta, 176, 90)
    }

    pub fn link(self) -> Style {
        self.accent().underlined()
    }

    pub fn key(self) -> Style {
        self.accent().bold()
    }

    /// The row of the cursor, in the code and in lists.
    pub fn selected(self) -> Style {
        self.tint(238, 252).unwrap_or_default().bold()
    }

    pub fn change(self, change: Change) -> Style {
        match change {
            Change::Same => Style::new(),
            Change::Added => self.good(),
            Change::Removed => self.bad(),
            Change::Changed => self.warning(),
            Change::Moved => self.accent(),
        }
    }

    /// The background of a line that changed.
    pub fn row(self, change: Change) -> Style {
        self.tint(235, 255).filter(|_| change != Change::Same).unwrap_or_default()
    }

    /// The part of a changed line that differs.
    pub fn marked(self) -> Style {
        self.warning().bold().underlined()
    }

    pub fn syntax(self, class: Class) -> Style {
        match class {
            Class::Keyword => self.ink(Color::Magenta, 176, 90),
            // Many palettes have a blue that cannot be read on black.
            Class::Opcode => self.ink(Color::Reset, 111, 25).bold(),
            Class::Number | Class::Swizzle => self.ink(Color::Magenta, 182, 96),
            Class::Variable | Class::Block(_) | Class::Flag => self.accent(),
            Class::Shape | Class::Divergence | Class::Inline | Class::Comment => FAINT,
            Class::Key | Class::Role | Class::Mode => FAINT,
            _ => Style::new(),
        }
    }
}
