//! What a back end prints of a shader after its last NIR: its own IR, and assembly.

use super::{Log, LoggedShader, Snapshot, Step};
use smol_str::SmolStr;
use std::sync::Arc;

#[doc(hidden)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Text {
    pub name: Arc<String>,
    /// A text is compared with the last one of its series, such as that of one SIMD width.
    pub series: SmolStr,
    pub place: Snapshot,
}

#[doc(hidden)]
impl Log {
    /// The shader that the last snapshot was of.
    pub fn latest_shader(&self) -> Option<usize> {
        self.current
    }

    pub fn add_text(&mut self, shader: usize, name: &str, series: &str, place: Snapshot) {
        self.size.steps += 1;
        self.size.bytes = self.size.bytes.max(place.bytes.end);
        self.shaders[shader].texts.push(Text {
            name: Arc::new(name.into()),
            series: series.into(),
            place,
        });
    }
}

#[doc(hidden)]
impl LoggedShader {
    /// Its texts, each with its step's number. In a log's index, those steps are not among `steps`.
    pub fn texts(&self) -> impl DoubleEndedIterator<Item = (usize, &Text)> {
        let first = self.nir_steps().len();
        self.texts.iter().enumerate().map(move |(index, text)| (first + index, text))
    }

    pub fn is_text(&self, step: usize) -> bool {
        (self.nir_steps().len()..self.steps.len()).contains(&step)
    }
}

impl LoggedShader {
    /// A copy whose steps go on with the texts.
    pub(super) fn with_text_steps(&self) -> Self {
        let step = |text: &Text| Step::printed(Some(text.name.clone()), text.place.clone());
        let mut shader = self.clone();
        shader.steps.extend(self.texts.iter().map(step));
        shader.text_steps = self.texts.len();
        shader
    }

    pub(super) fn nir_steps(&self) -> &[Step] {
        &self.steps[..self.steps.len().saturating_sub(self.text_steps)]
    }

    pub(super) fn previous_text(&self, step: usize) -> Option<usize> {
        let first = self.nir_steps().len();
        let (this, earlier) = self.texts[..=step - first].split_last()?;
        Some(first + earlier.iter().rposition(|text| text.series == this.series)?)
    }
}
