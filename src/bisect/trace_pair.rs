//! The traces of two runs on one input, read side by side with the help of the diff.

use super::agreement::{Agreement, agreement};
use crate::diff::Diff;
use crate::interp::{Marks, Site, Trace, TraceStep, TracedComponent};
use crate::ir::{AluOp, Base, Instr};
use crate::print::Side::{self, After, Before};
use std::collections::BTreeSet;

pub(super) struct TracePair<'a> {
    pub diff: &'a Diff,
    pub traces: [Trace; 2],
    /// The invocation whose output is wrong.
    pub invocation: usize,
}

/// Where the two runs first take different paths.
#[derive(Clone, Copy)]
pub(super) struct PathSplit {
    /// The first step of each run that the other does not match, unless that run has ended.
    pub steps: [Option<usize>; 2],
    /// The step of each run that follows the last one that they share.
    pub since: [usize; 2],
}

/// A step at which a run branches, jumps or has an effect, by an instruction that both snapshots
/// have.
struct PathEvent {
    step: usize,
    /// The instruction, in the later snapshot.
    site: Site,
    /// The condition, for an `if` or a loop.
    condition: Option<bool>,
}

impl TracePair<'_> {
    pub fn step(&self, side: Side, index: usize) -> Option<&TraceStep> {
        self.traces[side as usize].steps.get(index)
    }

    pub fn instr(&self, side: Side, site: Site) -> &Instr {
        &self.diff.shader(side).functions[site.function][site.instr]
    }

    pub fn counterpart(&self, side: Side, site: Site) -> Option<Site> {
        Site::of(self.diff.counterpart(side, site.line())?)
    }

    /// The steps at which an instruction ran in one invocation.
    pub fn runs(&self, side: Side, site: Site, invocation: usize) -> &[usize] {
        self.traces[side as usize].runs(site, invocation)
    }

    /// The first operand of an instruction, such as the condition of an `if`.
    pub fn first_operand(&self, side: Side, site: Site) -> Option<Site> {
        Some(Site { instr: self.instr(side, site).operands().next()?, ..site })
    }

    /// The later run's step that stands for a step of the earlier run, and whether the two agree in
    /// one component. Returns `None` if there is no such step, or no plain value to compare.
    pub fn matching_step(&self, (index, lane): TracedComponent) -> Option<(usize, Agreement)> {
        let old = self.step(Before, index)?;
        let counterpart = self.counterpart(Before, old.site);
        let new_site = match counterpart {
            Some(site) => site,
            None => Site::of(self.diff.replacement(old.site.line())?)?,
        };
        // Take the same iteration, or else the only one of a replacement.
        let iteration = self.runs(Before, old.site, old.invocation).binary_search(&index).ok()?;
        let new_index = match self.runs(After, new_site, old.invocation) {
            &[only] if counterpart.is_none() => only,
            runs => *runs.get(iteration)?,
        };
        let expected = *old.results.get(lane)?;
        let actual = *self.step(After, new_index)?.results.get(lane)?;
        let instr = self.instr(Before, old.site);
        if instr.def.is_none()
            || instr.shape() != self.instr(After, new_site).shape()
            || expected.marks.contains(Marks::POINTER)
        {
            return None;
        }
        let usage = self.diff.printer(Before).usage(old.site.function);
        let is_float = usage.of_lane(old.site.instr, lane) == Some(Base::Float);
        Some((new_index, agreement(expected, actual, instr.shape().bits, is_float)))
    }

    /// The backward slice of some results: all that they were computed from, in the order of the
    /// run. It stops short of the results for which `is_end` holds.
    pub fn slice(
        &self,
        side: Side,
        roots: impl IntoIterator<Item = TracedComponent>,
        is_end: impl Fn(TracedComponent) -> bool,
    ) -> BTreeSet<TracedComponent> {
        let mut slice = BTreeSet::new();
        let mut pending = Vec::from_iter(roots);
        while let Some(origin @ (index, lane)) = pending.pop() {
            if let Some(step) = self.step(side, index)
                && !is_end(origin)
                && slice.insert(origin)
            {
                pending.extend(step.sources_of(lane));
            }
        }
        slice
    }

    /// Compares the runs by their branches, jumps and effects, as far as both snapshots have them.
    pub fn path_split(&self) -> Option<PathSplit> {
        let [mut before, mut after] = [Before, After].map(|side| {
            let steps = 0..self.traces[side as usize].steps.len();
            steps.filter_map(move |step| self.path_event(side, step))
        });
        let mut since = [0; 2];
        loop {
            match [before.next(), after.next()] {
                [None, None] => return None,
                [Some(old), Some(new)] if self.is_same_event(&old, &new) => {
                    since = [old.step + 1, new.step + 1]
                }
                events => {
                    let steps = events.map(|event| event.map(|event| event.step));
                    return Some(PathSplit { steps, since });
                }
            }
        }
    }

    fn path_event(&self, side: Side, index: usize) -> Option<PathEvent> {
        let step = self.step(side, index)?;
        if step.invocation != self.invocation {
            return None;
        }
        let instr = self.instr(side, step.site);
        if instr.def.is_some() {
            return None;
        }
        let other = self.counterpart(side, step.site)?;
        let (old, new) = if side == Before { (step.site, other) } else { (other, step.site) };
        // An effect that the pass has moved may run at another point of the same path.
        if !instr.is_head() && self.diff.has_moved(old.line()) {
            return None;
        }
        let condition = instr.is_head().then(|| step.results[0].bits != 0);
        Some(PathEvent { step: index, site: new, condition })
    }

    fn is_same_event(&self, old: &PathEvent, new: &PathEvent) -> bool {
        if old.site != new.site {
            return false;
        }
        if self.is_inverted_if(self.traces[0].steps[old.step].site) {
            old.condition != new.condition
        } else {
            old.condition == new.condition
        }
    }

    /// Whether an `if` of the earlier snapshot has lost an `inot` and swapped its branches.
    fn is_inverted_if(&self, old: Site) -> bool {
        if self.instr(Before, old).is_head()
            && let Some(condition) = self.first_operand(Before, old)
            && self.instr(Before, condition).alu() == Some(AluOp::Inot)
            && let Some(negated) = self.first_operand(Before, condition)
            && let Some(new) = self.counterpart(Before, old)
        {
            return self.counterpart(Before, negated) == self.first_operand(After, new);
        }
        false
    }
}
