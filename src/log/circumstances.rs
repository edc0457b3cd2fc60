//! What a recording says of how it was made, in notes at its start.

use super::StepNote;

#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Circumstance {
    Version,
    Driver,
    Command,
}

#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Circumstances([Knowledge; 3]);

#[derive(Clone, Debug, Default)]
enum Knowledge {
    #[default]
    Unsaid,
    Said(String),
    /// Several recordings have been put together, and they disagree.
    Mixed,
}

impl Circumstance {
    pub const ALL: [Self; 3] = [Self::Version, Self::Driver, Self::Command];

    pub fn key(self) -> &'static str {
        match self {
            Self::Version => "version",
            Self::Driver => "driver",
            Self::Command => "command",
        }
    }

    /// A line such as `# nirscope: driver: softpipe`.
    pub fn note(self, value: &str) -> String {
        format!("{}{}: {}\n", StepNote::MARK, self.key(), value.replace(char::is_control, " "))
    }
}

impl Circumstances {
    /// Reads what follows a note's mark, and ignores a note of another kind.
    pub fn learn(&mut self, note: &str) {
        let Some((key, value)) = note.split_once(": ") else { return };
        let Some(kind) = Circumstance::ALL.into_iter().find(|kind| kind.key() == key) else {
            return;
        };
        let known = &mut self.0[kind as usize];
        *known = match known {
            Knowledge::Unsaid => Knowledge::Said(value.into()),
            Knowledge::Said(earlier) if earlier == value => return,
            _ => Knowledge::Mixed,
        };
    }

    pub fn get(&self, kind: Circumstance) -> Option<&str> {
        if let Knowledge::Said(value) = &self.0[kind as usize] { Some(value) } else { None }
    }
}
