//! A piece of the Why pane's text.

use crate::screen::debugger::session::DiffLine;
use nirscope_core::print::Sentence;
use nirscope_core::stepper::Comparison;

#[derive(Clone)]
pub struct Paragraph {
    pub tone: Tone,
    /// Says where the claim comes from.
    pub label: Option<&'static str>,
    pub text: String,
    /// The lines that the text names, each with its name.
    pub links: Vec<(String, DiffLine)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Refusal,
    Error,
    /// A learner's right answer or attempt.
    Success,
    /// A learner's wrong answer or attempt.
    Miss,
    /// Background, which comes last.
    Aside,
}

impl Paragraph {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, label: None, text: text.into(), links: Vec::new() }
    }

    pub fn linked(tone: Tone, sentence: Sentence, comparison: &Comparison) -> Self {
        let name = |place| Some((comparison.name(place)?, place));
        let links = sentence.mentions.into_iter().filter_map(name).collect();
        Self { links, ..Self::new(tone, sentence.text) }
    }

    pub fn labelled(self, label: &'static str) -> Self {
        Self { label: Some(label), ..self }
    }
}
