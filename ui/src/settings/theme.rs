//! Colours. Nothing is told by colour alone: a marker or an attribute says the same.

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

    /// A named colour, or its index among the 256 for a dark and for a light background.
    fn foreground(self, named: Color, dark: u8, light: u8) -> Style {
        match self {
            Self::Auto | Self::Terminal => Style::new().fg(named),
            Self::Dark => Style::new().fg(Color::Indexed(dark)),
            Self::Light => Style::new().fg(Color::Indexed(light)),
            Self::Plain => Style::new(),
        }
    }

    /// A colour by its index among the 256, in the themes that have backgrounds.
    fn background(self, dark: u8, light: u8) -> Style {
        match self {
            Self::Dark => Style::new().bg(Color::Indexed(dark)),
            Self::Light => Style::new().bg(Color::Indexed(light)),
            Self::Auto | Self::Terminal | Self::Plain => Style::new(),
        }
    }

    pub fn accent(self) -> Style {
        self.foreground(Color::Cyan, 80, 30)
    }

    pub fn good(self) -> Style {
        self.foreground(Color::Green, 114, 28)
    }

    pub fn bad(self) -> Style {
        self.foreground(Color::Red, 210, 124)
    }

    pub fn warning(self) -> Style {
        self.foreground(Color::Yellow, 221, 130)
    }

    pub fn refusal(self) -> Style {
        self.foreground(Color::Magenta, 176, 90)
    }

    pub fn link(self) -> Style {
        self.accent().underlined()
    }

    pub fn key(self) -> Style {
        self.accent().bold()
    }

    /// The row of the cursor, in the code and in lists.
    pub fn selected(self) -> Style {
        self.background(238, 252).bold()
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
        if change == Change::Same { Style::new() } else { self.background(235, 255) }
    }

    /// The part of a changed line that differs.
    pub fn marked(self) -> Style {
        self.warning().bold().underlined()
    }

    pub fn syntax(self, class: Class) -> Style {
        match class {
            Class::Keyword => self.foreground(Color::Magenta, 176, 90),
            // Many palettes have a blue that cannot be read on black.
            Class::Opcode => self.foreground(Color::Reset, 111, 25).bold(),
            Class::Number | Class::Swizzle => self.foreground(Color::Magenta, 182, 96),
            Class::Variable | Class::Block(_) | Class::Flag => self.accent(),
            Class::Shape | Class::Divergence | Class::Inline | Class::Comment => FAINT,
            Class::Key | Class::Role | Class::Mode => FAINT,
            _ => Style::new(),
        }
    }
}
