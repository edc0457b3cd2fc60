//! Two builds of Mesa on the same shaders: which shaders are compared, and their sizes in words.

use crate::files::LogFile;
use crate::text;
use nirscope_core::log::runs::{Contrast, Parting, Totals, contrast, pair_shaders};
use nirscope_core::print::counted;

/// How many of the shaders that only one run has are named.
const MAX_UNPAIRED: usize = 8;

/// How the shaders of a second log line up with those of a first.
pub struct ShaderPairing {
    /// For each shader of the second log, its number in the first.
    pub in_first: Vec<Option<usize>>,
    /// The shaders that only the first log has.
    pub only_in_first: Vec<usize>,
    /// For each shader of the second log, the one that it is a variant of.
    parents: Vec<Option<usize>>,
    /// For each shader of the second log, whether its compile goes on under a variant's name.
    is_continued: Vec<bool>,
}

impl ShaderPairing {
    pub fn of(first: &LogFile, second: &LogFile) -> Self {
        let (first, second) = (first.log(), second.log());
        let mut in_first = vec![None; second.shaders.len()];
        let mut is_paired = vec![false; first.shaders.len()];
        for (first_id, second_id) in pair_shaders(&first.shaders, &second.shaders) {
            in_first[second_id] = Some(first_id);
            is_paired[first_id] = true;
        }
        let mut is_continued = vec![false; second.shaders.len()];
        let parents = Vec::from_iter(second.groups().into_iter().map(|group| group.parent));
        for &parent in parents.iter().flatten() {
            is_continued[parent] = true;
        }
        let only_in_first = (0..first.shaders.len()).filter(|&shader| !is_paired[shader]).collect();
        Self { in_first, only_in_first, parents, is_continued }
    }

    /// The shaders that only the second log has.
    pub fn only_in_second(&self) -> Vec<usize> {
        (0..self.in_first.len()).filter(|&shader| self.in_first[shader].is_none()).collect()
    }

    pub fn remark_unpaired(&self, first: &LogFile, second: &LogFile) {
        remark_unpaired(first, &self.only_in_first);
        remark_unpaired(second, &self.only_in_second());
    }

    /// Compares a shader of the second log with its partner, if it has one.
    pub fn contrast(&self, first: &LogFile, second: &LogFile, shader: usize) -> Option<Contrast> {
        let partner = (*self.in_first.get(shader)?)?;
        let mut result = contrast(&first.recording(partner).ok()?, &second.recording(shader).ok()?);
        // A variant that starts out different inherits the difference from its parent.
        if let Some(parting) = &mut result.parting
            && parting.is_at_start
            && let Some(parent) = self.parents[shader]
            && let Some(Contrast { parting: Some(inherited), .. }) =
                self.contrast(first, second, parent)
        {
            parting.pass = inherited.pass;
            parting.is_at_start = inherited.is_at_start;
        }
        Some(result)
    }

    /// Adds up final sizes. A shader that goes on as a variant has none of its own.
    pub fn totals<'a>(&self, contrasts: impl Iterator<Item = (usize, &'a Contrast)>) -> Totals {
        let mut totals = Totals::default();
        for (_, contrast) in contrasts.filter(|&(shader, _)| !self.is_continued[shader]) {
            totals.add(contrast.sizes);
        }
        totals
    }
}

fn remark_unpaired(file: &LogFile, shaders: &[usize]) {
    if shaders.is_empty() {
        return;
    }
    let mut numbers = Vec::from_iter(shaders.iter().take(MAX_UNPAIRED).map(usize::to_string));
    if shaders.len() > MAX_UNPAIRED {
        numbers.push("…".into());
    }
    let count = counted(shaders.len(), "shader");
    text::remark(format_args!("only in {}: {count} ({})", file.name(), numbers.join(", ")));
}

/// Names the pass at which two runs first differ.
pub fn parting_pass(parting: &Parting) -> &str {
    if parting.is_at_start {
        return "the first snapshot";
    }
    parting.pass.as_deref().unwrap_or("an unnamed pass")
}

/// Spells a change of size, such as `+31 (+4.97%)`.
pub fn change([before, after]: [usize; 2]) -> String {
    if before == after {
        return "0".into();
    }
    let sign = if after < before { '−' } else { '+' };
    let difference = after.abs_diff(before);
    if before == 0 {
        return format!("{sign}{difference}");
    }
    format!("{sign}{difference} ({sign}{:.2}%)", 100.0 * difference as f64 / before as f64)
}

/// Spells two sizes and their change, such as `624 → 655, +31 (+4.97%)`.
pub fn size_change(sizes @ [before, after]: [usize; 2]) -> String {
    if before == after {
        format!("{before} in both")
    } else {
        format!("{before} → {after}, {}", change(sizes))
    }
}
