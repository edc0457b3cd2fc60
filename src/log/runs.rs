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
    /// The steps whose snapshots differ.
    pub first: usize,
    pub second: usize,
}

/// Pairs two logs' shaders, in the second log's order. An edited shader has another hash, and a
/// program's number can shift, so less and less is required to be equal.
pub fn pair_shaders(first: &[LoggedShader], second: &[LoggedShader]) -> Vec<(usize, usize)> {
    let mut taken = [vec![false; first.len()], vec![false; second.len()]];
    let mut pairs = Vec::new();
    for (by_hash, by_name) in [(true, true), (true, false), (false, true), (false, false)] {
        let [a, b] = [(first, &taken[0]), (second, &taken[1])].map(|(shaders, taken)| {
            let free = shaders.iter().zip(0..).filter(|(_, id)| !taken[*id]);
            let key = |s: &'_ LoggedShader| {
                (s.stage, s.hash().filter(|_| by_hash), s.name.clone().filter(|_| by_name))
            };
            Vec::from_iter(free.map(|(shader, id): (_, usize)| (key(shader), id)))
        });
        for (a, b) in by_key(a, b) {
            (taken[0][a], taken[1][b]) = (true, true);
            pairs.push((a, b));
        }
    }
    pairs.sort_by_key(|pair| pair.1);
    pairs
}

/// Lines up two shaders' steps by their passes' names.
pub fn align_steps(first: &LoggedShader, second: &LoggedShader) -> Vec<AlignedStep> {
    let [a, b] = [first, second].map(|s| Vec::from_iter(s.steps.iter().map(|step| step.pass())));
    // Loops repeat names, so the part before the first difference is taken as it stands.
    let same = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let rest = common(&a[same..], &b[same..]).into_iter().map(|(a, b)| (a + same, b + same));
    let (mut aligned, mut start) = (Vec::new(), (0, 0));
    for (i, j) in (0..same).zip(0..).chain(rest).chain([(a.len(), b.len())]) {
        aligned.extend((start.0..i).map(|i| AlignedStep { first: Some(i), second: None }));
        aligned.extend((start.1..j).map(|j| AlignedStep { first: None, second: Some(j) }));
        aligned.extend((i < a.len()).then_some(AlignedStep { first: Some(i), second: Some(j) }));
        start = (i + 1, j + 1);
    }
    aligned
}

/// The second run's earliest snapshot whose code is not what the first run had at that point. If
/// the second run prints nothing after they part, it is its last snapshot.
pub fn diverge(first: &Recording, second: &Recording) -> Option<Divergence> {
    let code = |recording: &Recording, step| fingerprint(&recording.load(step).shader);
    let printed = |recording: &Recording, step: &usize| recording.steps()[*step].snapshot.is_some();
    let (mut states, mut parted) = ((None, None), None);
    for (position, step) in align_steps(first.shader(), second.shader()).into_iter().enumerate() {
        let news =
            (step.first.filter(|s| printed(first, s)), step.second.filter(|s| printed(second, s)));
        states = (news.0.or(states.0), news.1.or(states.1));
        let ((Some(a), Some(b)), true) = (states, news != (None, None)) else { continue };
        let divergence = Divergence { position, first: a, second: b };
        match code(first, a) == code(second, b) {
            true => parted = None,
            false if news.1.is_some() => return Some(divergence),
            // A run that was cut short has not diverged.
            false if b + 1 < second.steps().len() => parted = parted.or(Some(divergence)),
            false => {}
        }
    }
    parted
}
