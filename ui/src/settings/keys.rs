//! The one table of actions, from which come the key bindings, the help, the footer and the config.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

macro_rules! actions {
    ($($group:literal { $($action:ident [$($key:literal),*] $help:literal,)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Action {
            $($($action,)*)*
        }

        impl Action {
            pub fn all() -> impl Iterator<Item = Self> {
                [$($(Self::$action,)*)*].into_iter()
            }

            /// The action's heading in the debugger's help.
            pub fn group(self) -> &'static str {
                match self {
                    $($(Self::$action => $group,)*)*
                }
            }

            pub fn help(self) -> &'static str {
                match self {
                    $($(Self::$action => $help,)*)*
                }
            }

            fn default_keys(self) -> &'static [&'static str] {
                match self {
                    $($(Self::$action => &[$($key),*],)*)*
                }
            }
        }
    };
}

actions! {
    "Steps" {
        NextStep ["right"] "next step",
        PreviousStep ["left"] "previous step",
        FirstStep ["<"] "first step",
        LastStep [">"] "last step",
        GoToStep [":"] "go to a step by name",
        AllSteps ["a"] "list steps with no change",
        Mark ["m"] "diff other steps against this",
        Shaders ["s"] "choose a shader",
        OtherRun ["c"] "two logs: runs or steps",
    }
    "Code" {
        Down ["down", "j"] "next line",
        Up ["up", "k"] "previous line",
        PageDown ["pagedown", "space"] "next page",
        PageUp ["pageup"] "previous page",
        Top ["g", "home"] "first line",
        Bottom ["G", "end"] "last line",
        ScrollRight ["L", "shift-right"] "scroll right",
        ScrollLeft ["H", "shift-left"] "scroll left",
        NextChange ["n"] "next change",
        PreviousChange ["N"] "previous change",
        NextRefusal ["r"] "next refusal",
        PreviousRefusal ["R"] "previous refusal",
        Search ["/"] "search this step, or a list",
        NextMatch ["."] "next match",
        PreviousMatch [","] "previous match",
    }
    "Why" {
        Follow ["enter"] "follow a link, or open a fold",
        NextLink ["tab"] "choose the next link",
        Back ["backspace"] "go back",
        WholeReason ["W"] "read a long reason whole",
        Explain ["E"] "explain each part of the line",
        History ["h"] "history of this value",
        Find ["f"] "find text across all steps",
        Lens ["l"] "flow, loop and liveness lenses",
        Candidates ["C"] "the preamble's candidates",
        Problems ["!"] "errors in this step",
        RawText ["t"] "the snapshot as it was logged",
    }
    "Results" {
        Bisect ["b"] "find the step that miscompiles",
        Report ["B"] "save a report of the finding",
        Export ["X"] "save it as a test for Mesa",
        Values ["v"] "show or hide values",
        Inputs ["i"] "edit or save the inputs",
        NextRound ["}"] "next loop round or invocation",
        PreviousRound ["{"] "previous round or invocation",
    }
    "What if" {
        RunPass ["p"] "run a pass here",
        Options ["o"] "edit this pass's options",
        Disable ["d"] "switch this pass off or on",
        Remove ["x"] "remove this pass",
        MoveEarlier ["K"] "run this pass earlier",
        MoveLater ["J"] "run this pass later",
        NextRewrite ["]"] "next rewrite in a pass",
        PreviousRewrite ["["] "previous rewrite in a pass",
        Edit ["e"] "edit the shader in $EDITOR",
        EditNir ["ctrl-e"] "edit the NIR, not the source",
        Undo ["u"] "undo",
        Redo ["U"] "redo",
        CommandLine ["="] "the equivalent command",
    }
    "Lessons" {
        NextPage ["+"] "next page of the lesson",
        PreviousPage ["-"] "previous page of the lesson",
        FirstChoice ["1"] "answer with the first choice",
        SecondChoice ["2"] "answer with the second choice",
        ThirdChoice ["3"] "answer with the third choice",
        FourthChoice ["4"] "answer with the fourth choice",
        Hint ["T"] "a hint for the exercise",
    }
    "Shaders" {
        Sort ["O"] "sort by the next column",
        ReverseSort ["I"] "invert the order",
    }
    "View" {
        Fold ["z"] "fold or unfold unchanged code",
        Layout ["|"] "side by side, or unified",
        PassList ["P"] "hide or show the pass list",
        Source ["S"] "hide or show the source",
        Picture ["V"] "graphs, trees, table of values",
        OtherPane ["F"] "move in the picture, or code",
        Mouse ["M"] "mouse off or on",
        Redraw ["ctrl-l"] "redraw",
    }
    "Program" {
        Save ["w"] "save the shader",
        Copy ["y"] "copy the shader",
        Help ["?", "f1"] "list the keys",
        Cancel ["esc"] "close, cancel or clear",
        Suspend ["ctrl-z"] "suspend",
        Quit ["q", "ctrl-c"] "quit",
    }
}

impl Action {
    pub const ANSWERS: [Self; 4] =
        [Self::FirstChoice, Self::SecondChoice, Self::ThirdChoice, Self::FourthChoice];

    /// Which of a question's choices the action stands for, counted from 0.
    pub fn choice(self) -> Option<usize> {
        Self::ANSWERS.iter().position(|&answer| answer == self)
    }

    pub fn moves_through_lines(self) -> bool {
        matches!(
            self,
            Self::Down | Self::Up | Self::PageDown | Self::PageUp | Self::Top | Self::Bottom
        )
    }

    /// Whether the action means the same on every screen.
    pub fn is_global(self) -> bool {
        matches!(
            self,
            Self::Mouse | Self::Redraw | Self::Help | Self::Cancel | Self::Suspend | Self::Quit
        )
    }
}

/// A key with its modifiers. A character carries its own shift.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl From<KeyEvent> for Key {
    fn from(KeyEvent { code, modifiers, .. }: KeyEvent) -> Self {
        match code {
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::SHIFT) => Self {
                code: KeyCode::Char(c.to_ascii_uppercase()),
                modifiers: modifiers - KeyModifiers::SHIFT,
            },
            _ => Self { code, modifiers },
        }
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> Self {
        Self::new(key.code, key.modifiers)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // crokey would read a capital as the small letter.
        if let Ok(character) = text.parse() {
            return Ok(Self { code: KeyCode::Char(character), modifiers: KeyModifiers::NONE });
        }
        let single = crokey::parse(text).ok().filter(|keys| keys.codes.len() == 1);
        let keys = single.ok_or(format!("`{text}` is not a key such as x, enter or ctrl-x"))?;
        Ok(KeyEvent::new(*keys.codes.first(), keys.modifiers).into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefixes =
            [(KeyModifiers::CONTROL, "^"), (KeyModifiers::ALT, "Alt-"), (KeyModifiers::SHIFT, "⇧")];
        for (modifier, prefix) in prefixes {
            if self.modifiers.contains(modifier) {
                f.write_str(prefix)?;
            }
        }
        f.write_str(match self.code {
            KeyCode::Left => "←",
            KeyCode::Right => "→",
            KeyCode::Up => "↑",
            KeyCode::Down => "↓",
            KeyCode::Enter => "⏎",
            KeyCode::Backspace => "⌫",
            KeyCode::PageUp => "PgUp",
            KeyCode::PageDown => "PgDn",
            other => return write!(f, "{other}"),
        })
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Keymap(BTreeMap<Action, Vec<Key>>);

impl Default for Keymap {
    fn default() -> Self {
        let keys = |action: Action| action.default_keys().iter().flat_map(|key| key.parse());
        Self(Action::all().map(|action| (action, keys(action).collect())).collect())
    }
}

impl Keymap {
    /// Gives an action these keys alone, and takes them from any other.
    pub fn bind(&mut self, action: Action, keys: Vec<Key>) {
        for bound in self.0.values_mut() {
            bound.retain(|key| !keys.contains(key));
        }
        self.0.insert(action, keys);
    }

    pub fn action(&self, key: Key) -> Option<Action> {
        self.0.iter().find(|(_, keys)| keys.contains(&key)).map(|(action, _)| *action)
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        &self.0[&action]
    }

    /// The key to name in a hint.
    pub fn label(&self, action: Action) -> String {
        self.keys(action).first().map_or("(no key)".into(), Key::to_string)
    }

    /// The key to name in a lesson, such as `[p]`.
    pub fn bracketed(&self, action: Action) -> String {
        format!("[{}]", self.label(action))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_docs_list_every_action_with_its_keys() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/keys-and-config.md");
        let docs = std::fs::read_to_string(path).unwrap().replace("\\|", "|");
        let rows = docs.lines().skip_while(|line| !line.starts_with("| Keys |")).skip(2);
        let rows = Vec::from_iter(rows.take_while(|line| !line.is_empty()));
        assert_eq!(rows.len(), Action::all().count());
        for (row, action) in rows.into_iter().zip(Action::all()) {
            let cells = Vec::from_iter(row[2..row.len() - 2].split(" | "));
            let keys = Vec::from_iter(cells[0].split(' ').map(|key| key.trim_matches('`')));
            assert_eq!(keys, action.default_keys(), "{row}");
            assert_eq!(serde_yaml::from_str(cells[1].trim_matches('`')).ok(), Some(action));
            assert!(cells[2].eq_ignore_ascii_case(action.help()), "{row}");
        }
    }
}
