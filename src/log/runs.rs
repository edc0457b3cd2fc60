//! Two runs of one program: which shaders and steps correspond, and where the code parts.

use super::{LoggedShader, Recording};
use crate::diff::align::{by_key, common};
use crate::diff::fingerprint;

/// A step of either run, or of both.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct AlignedStep {
    pub first: Option<usize>,
    pub second: Option<usize>,
}

/// The first place at which two runs have different code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Divergence {
    /// The position among the aligned steps.
    pub position: usize,
    /// The steps after which the code differs. One of them may have printed nothing.
    pub first: usize,
    pub second: usize,
}

/// How one shader fared in two runs.
#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Contrast {
    /// How many instructions each run ends with.
    pub sizes: [usize; 2],
    pub parting: Option<Parting>,
}

#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Parting {
    pub at: Divergence,
    /// The pass that made the difference, which may be one that only the first run has.
    pub pass: Option<String>,
    /// Even the first snapshots differ, so no pass that is logged here is to blame.
    pub is_at_start: bool,
    /// The runs end with the same code all the same.
    pub is_healed: bool,
}

/// Instruction counts over many shaders, in the first run and in the second.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Totals {
    pub all: [usize; 2],
    /// Of the shaders whose size changed.
    pub affected: [usize; 2],
    pub helped: usize,
    pub hurt: usize,
}

impl Totals {
    pub fn add(&mut self, sizes @ [before, after]: [usize; 2]) {
        for (run, size) in sizes.into_iter().enumerate() {
            self.all[run] += size;
            self.affected[run] += if before == after { 0 } else { size };
        }
        self.helped += usize::from(after < before);
        self.hurt += usize::from(after > before);
    }
}

/// Pairs two logs' shaders, in the second log's order. An edited shader has another hash, and a
/// program's number can shift, so less and less is required to be equal.
pub fn pair_shaders(first: &[LoggedShader], second: &[LoggedShader]) -> Vec<(usize, usize)> {
    // In two folders, each log goes with the one of its name, compressed or not.
    let are_folders =
        [first, second].iter().all(|shaders| shaders.iter().any(|shader| shader.file().is_some()));
    let file = |shader: &LoggedShader| {
        let file = if are_folders { shader.file()? } else { return None };
        let bare = [".zst", ".gz", ".xz"].iter().find_map(|ending| file.strip_suffix(ending));
        Some(bare.unwrap_or(file).to_owned())
    };
    let mut is_first_taken = vec![false; first.len()];
    let mut is_second_taken = vec![false; second.len()];
    let mut pairs = Vec::new();
    for (by_hash, by_name) in [(true, true), (true, false), (false, true), (false, false)] {
        let key = |shader: &LoggedShader| {
            let hash = if by_hash { shader.hash() } else { None };
            let name = if by_name { shader.name.clone() } else { None };
            (file(shader), shader.stage, hash, name)
        };
        let free = |shaders: &[LoggedShader], is_taken: &[bool]| {
            let ids = (0..shaders.len()).filter(|&id| !is_taken[id]);
            Vec::from_iter(ids.map(|id| (key(&shaders[id]), id)))
        };
        for (a, b) in by_key(free(first, &is_first_taken), free(second, &is_second_taken)) {
            is_first_taken[a] = true;
            is_second_taken[b] = true;
            pairs.push((a, b));
        }
    }
    pairs.sort_by_key(|&(_, second)| second);
    pairs
}

/// Lines up two shaders' steps by their passes' names.
pub fn align_steps(first: &LoggedShader, second: &LoggedShader) -> Vec<AlignedStep> {
    let [a, b] = [first, second].map(|s| Vec::from_iter(s.steps.iter().map(|step| step.pass())));
    // Loops repeat names, so the part before the first difference is taken as it stands.
    let same = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let rest = common(&a[same..], &b[same..]).into_iter().map(|(a, b)| (a + same, b + same));
    let mut aligned = Vec::new();
    let mut next_a = 0;
    let mut next_b = 0;
    for (i, j) in (0..same).zip(0..).chain(rest).chain([(a.len(), b.len())]) {
        aligned.extend((next_a..i).map(|i| AlignedStep { first: Some(i), second: None }));
        aligned.extend((next_b..j).map(|j| AlignedStep { first: None, second: Some(j) }));
        if i < a.len() {
            aligned.push(AlignedStep { first: Some(i), second: Some(j) });
        }
        next_a = i + 1;
        next_b = j + 1;
    }
    aligned
}

/// The first step after which the two runs have different code. A pass that makes progress in
/// only one of them is such a step, unless the other has caught up by its next snapshot.
pub fn diverge(first: &Recording, second: &Recording) -> Option<Divergence> {
    let printed = |recording: &Recording, step: &usize| recording.steps()[*step].snapshot.is_some();
    // The steps of each run's latest snapshot.
    let mut first_state = None;
    let mut second_state = None;
    let mut parted = None;
    for (position, step) in align_steps(first.shader(), second.shader()).into_iter().enumerate() {
        let first_printed = step.first.filter(|step| printed(first, step));
        let second_printed = step.second.filter(|step| printed(second, step));
        if first_printed.is_none() && second_printed.is_none() {
            continue;
        }
        first_state = first_printed.or(first_state);
        second_state = second_printed.or(second_state);
        let (Some(a), Some(b)) = (first_state, second_state) else { continue };
        // A run that prints no back end's code has not diverged by that.
        if first.shader().is_text(a) != second.shader().is_text(b) {
            continue;
        }
        let here = Divergence {
            position,
            first: step.first.unwrap_or(a),
            second: step.second.unwrap_or(b),
        };
        if have_same_code((first, a), (second, b)) {
            parted = None;
        } else if second_printed.is_some() {
            return parted.or(Some(here));
        } else if here.second + 1 < second.steps().len() {
            // A run that was cut short has not diverged.
            parted = parted.or(Some(here));
        }
    }
    parted
}

fn have_same_code((first, a): (&Recording, usize), (second, b): (&Recording, usize)) -> bool {
    first.text(a).is_some_and(|text| Some(text) == second.text(b))
        || fingerprint(&first.load(a).shader) == fingerprint(&second.load(b).shader)
}

#[doc(hidden)]
pub fn contrast(first: &Recording, second: &Recording) -> Contrast {
    let parting = diverge(first, second).map(|at| {
        let is_in_second =
            align_steps(first.shader(), second.shader())[at.position].second.is_some();
        let step = if is_in_second { &second.steps()[at.second] } else { &first.steps()[at.first] };
        let last_text = |recording: &Recording| Some(recording.shader().texts().next_back()?.0);
        // The runs end with their back ends' code if both have some, and otherwise with their last NIR.
        let (a, b) = last_text(first).zip(last_text(second)).unwrap_or((usize::MAX, usize::MAX));
        let is_healed = have_same_code((first, a), (second, b));
        let is_at_start = !have_same_code((first, 0), (second, 0));
        Parting { at, pass: step.pass().map(String::from), is_at_start, is_healed }
    });
    Contrast { sizes: [first.final_size(), second.final_size()], parting }
}
