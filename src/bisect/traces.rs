//! The traces of two runs on one input, read side by side with the help of the diff.

use super::agreement::{Agreement, agreement};
use crate::diff::Diff;
use crate::interp::{Marks, Origin, Site, Step, Trace};
use crate::ir::{AluOp, Base, Instr};
use crate::print::Side;
use std::collections::BTreeSet;

pub(super) struct Traces<'a> {
    pub diff: &'a Diff,
    pub traces: [Trace; 2],
    /// The invocation whose output is wrong.
    pub invocation: usize,
}

/// The steps at which the two runs first do different things, where each has one.
#[derive(Clone, Copy)]
pub(super) struct Parting {
    pub steps: [Option<usize>; 2],
    /// The step after the last thing that they both did.
    pub since: [usize; 2],
}

impl Traces<'_> {
    pub fn step(&self, side: Side, index: usize) -> Option<&Step> {
        self.traces[side as usize].steps.get(index)
    }

    pub fn instr(&self, side: Side, site: Site) -> &Instr {
        &self.diff.shader(side).functions[site.function][site.instr]
    }

    pub fn counterpart(&self, side: Side, of: Site) -> Option<Site> {
        Site::of(self.diff.counterpart(side, of.line())?)
    }

    /// The steps at which an instruction ran in one invocation.
    pub fn runs(&self, side: Side, site: Site, invocation: usize) -> &[usize] {
        self.traces[side as usize].runs(site, invocation)
    }

    /// The later run's step that stands for one of the earlier run, and whether a lane agrees.
    pub fn image(&self, (index, lane): Origin) -> Option<(usize, Agreement)> {
        let old = self.step(Side::Before, index)?;
        let counterpart = self.counterpart(Side::Before, old.site);
        let new = counterpart.or_else(|| Site::of(self.diff.replacement(old.site.line())?))?;
        let (a, b) = (self.instr(Side::Before, old.site), self.instr(Side::After, new));
        let (own, theirs) = (
            self.runs(Side::Before, old.site, old.invocation),
            self.runs(Side::After, new, old.invocation),
        );
        // The same time round, or else the only time.
        let only = theirs.first().filter(|_| theirs.len() == 1 && counterpart.is_none());
        let other = *theirs.get(own.binary_search(&index).ok()?).or(only)?;
        let (expected, actual) =
            (*old.results.get(lane)?, *self.step(Side::After, other)?.results.get(lane)?);
        let base =
            self.diff.printer(Side::Before).usage(old.site.function).of_lane(old.site.instr, lane);
        let is_data =
            a.def.is_some() && a.shape() == b.shape() && !expected.marks.contains(Marks::POINTER);
        is_data.then(|| {
            (other, agreement(expected, actual, a.shape().bits, base == Some(Base::Float)))
        })
    }

    /// Everything that some results were computed from, in the order of the run, short of what
    /// `is_end`.
    pub fn slice(
        &self,
        side: Side,
        roots: impl Iterator<Item = Origin>,
        is_end: impl Fn(Origin) -> bool,
    ) -> BTreeSet<Origin> {
        let (mut slice, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(origin) = pending.pop() {
            if let Some(step) = self.step(side, origin.0)
                && !is_end(origin)
                && slice.insert(origin)
            {
                pending.extend(step.sources_of(origin.1));
            }
        }
        slice
    }

    /// Compares the runs by their branches, jumps and effects, as far as both snapshots have them.
    pub fn parting(&self) -> Option<Parting> {
        let [before, after] = [Side::Before, Side::After].map(|side| {
            let steps = self.traces[side as usize].steps.iter().enumerate();
            let steps = steps.filter(|(_, step)| step.invocation == self.invocation);
            steps.filter_map(move |(index, step)| {
                let instr = self.instr(side, step.site);
                let other = self.counterpart(side, step.site).filter(|_| instr.def.is_none())?;
                let is_in_place = instr.is_head()
                    || !self.diff.has_moved(if side == Side::Before {
                        step.site.line()
                    } else {
                        other.line()
                    });
                let way = instr.is_head().then(|| step.results[0].bits != 0);
                is_in_place
                    .then_some((index, (if side == Side::Before { other } else { step.site }, way)))
            })
        });
        let (mut before, mut after, mut since) = (before.fuse(), after.fuse(), [0; 2]);
        loop {
            match (before.next(), after.next()) {
                (None, None) => return None,
                (Some(a), Some(b))
                    if a.1.0 == b.1.0 && (a.1.1 == b.1.1) != self.is_inverted(a.0) =>
                {
                    since = [a.0 + 1, b.0 + 1]
                }
                (a, b) => return Some(Parting { steps: [a, b].map(|step| Some(step?.0)), since }),
            }
        }
    }

    /// Whether an `if` has lost an `inot` and swapped its branches.
    fn is_inverted(&self, index: usize) -> bool {
        let inverted = || {
            let old = self.step(Side::Before, index)?.site;
            let source = |side, at: Site| {
                Some(Site { instr: self.instr(side, at).operands().next()?, ..at })
            };
            let condition = source(Side::Before, old).filter(|&c| {
                self.instr(Side::Before, old).is_head()
                    && self.instr(Side::Before, c).alu() == Some(AluOp::Inot)
            })?;
            let new = source(Side::After, self.counterpart(Side::Before, old)?);
            Some(self.counterpart(Side::Before, source(Side::Before, condition)?) == new)
        };
        inverted().unwrap_or(false)
    }
}
