//! Writes a loop out round by round, in SSA form.

use super::reason::Copied;
use crate::analysis::loops::Exit;
use crate::ir::{BlockId, Branch, Copier, Edit, Extent, InstrId, Jump, Op};
use crate::passes::Rewriter;
use crate::passes::growth::instr_size;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// How the copies of a loop end.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Ending {
    /// After the whole rounds, one more runs up to this exit, which is known to be taken.
    Exit(InstrId),
    /// The tests that were kept have left the loop by then, or its body ends in `break`.
    Covered,
    /// A copy of the loop does whatever is left.
    Remainder,
}

#[derive(Clone, Debug)]
pub(super) struct Schedule {
    pub rounds: u64,
    /// The exits whose tests stay. The others are known not to be taken in these rounds.
    pub tested: Vec<InstrId>,
    pub ending: Ending,
}

/// A kept test, whose other branch holds all the code that follows.
struct Fork {
    copy: InstrId,
    exit: (Extent, Branch),
    round: u64,
    /// The values at the test, for a leaving branch that is written last.
    values: FxHashMap<InstrId, InstrId>,
    leaving: Option<Departure>,
}

/// A way out of the loop: a block, and what it gives each of the phis after the loop.
type Departure = (BlockId, Vec<InstrId>);

struct Unroller<'a, 'b> {
    rw: &'a mut Rewriter<'b>,
    copier: Copier,
    extent: Extent,
    results: Vec<InstrId>,
    forks: Vec<Fork>,
    round: u64,
}

/// Estimates how much code [`unroll`] makes: a copy of the body for each round, and after each kept
/// test a phi of two sources for every result of the loop.
pub(super) fn unrolled_size(edit: &Edit, extent: Extent, schedule: &Schedule) -> u64 {
    let function = &edit.function;
    let body = FxHashSet::from_iter(function.instrs_among(extent.inside()));
    let body_size: u64 = body.iter().map(|&id| instr_size(&function[id])).sum();
    let is_used_outside = |&&id: &&InstrId| edit.users(id).iter().any(|user| !body.contains(user));
    let exit_phis = function.phis_in(function.block_at(extent.end + 1)).count();
    let results = exit_phis + body.iter().filter(is_used_outside).count();
    let round_size = body_size + (2 * results * schedule.tested.len()) as u64;
    let copies = match schedule.ending {
        Ending::Covered => schedule.rounds,
        Ending::Exit(_) | Ending::Remainder => schedule.rounds.saturating_add(1),
    };
    copies.saturating_mul(round_size)
}

/// Gives the instructions that went: all of the loop, and the phis after it.
pub(super) fn unroll(
    rw: &mut Rewriter,
    extent: Extent,
    exits: &[Exit],
    schedule: &Schedule,
) -> Vec<InstrId> {
    close(rw, extent);
    let results = Vec::from_iter(rw.function.phis_in(rw.function.block_at(extent.end + 1)));
    let leaves_by =
        |inner: Extent| Some((inner, exits.iter().find(|exit| exit.head == inner.head)?.leaves_by));
    let exits = Vec::from_iter(rw.function.constructs_among(extent.inside()).filter_map(leaves_by));
    let mut unroller =
        Unroller { copier: Copier::new(rw), rw, extent, results, forks: Vec::new(), round: 0 };
    let innermost = unroller.rounds(&exits, schedule);
    let values = unroller.join_forks(innermost);
    let Unroller { copier, mut results, .. } = unroller;
    for (&phi, value) in results.iter().zip(values) {
        rw.replace(phi, value);
    }
    results.extend(rw.delete(extent.start..extent.end + 1));
    copier.splice(rw, extent.start);
    results
}

/// Makes every use after the loop of a value in it go through a phi (loop-closed SSA).
fn close(edit: &mut Edit, extent: Extent) {
    let after = edit.function.block_at(extent.end + 1);
    let body = Vec::from_iter(edit.function.instrs_among(extent.inside()));
    let mut is_settled =
        FxHashSet::from_iter(body.iter().copied().chain(edit.function.phis_in(after)));
    let is_break = |&at: &usize| {
        edit.function.jump_in(edit.function.block_at(at)).is_some_and(|jump| jump.1 == Jump::Break)
    };
    let ifs =
        edit.function.constructs_among(extent.inside()).filter(|inner| !edit[inner.head].is_loop());
    let ends = ifs.flat_map(|inner| [inner.middle - 1, inner.end - 1]).chain([extent.end - 1]);
    let breaks = Vec::from_iter(ends.filter(is_break).map(|at| edit.function.block_at(at)));
    // A deref cannot go through a phi, so it is made again. Going backwards reaches its parent next.
    for &value in body.iter().rev() {
        let users =
            Vec::from_iter(edit.users(value).into_iter().filter(|user| !is_settled.contains(user)));
        if users.is_empty() {
            continue;
        }
        let instr = edit[value].clone();
        let outer = if let Op::Deref(_) = instr.op {
            edit.go_to(after, edit.function.after_phis(after));
            edit.emit(instr.op.clone(), &instr.srcs, Some(instr.shape()))
        } else {
            let phi = edit.empty_phi(after, instr.shape());
            edit.set_phi_sources(phi, &Vec::from_iter(breaks.iter().map(|&block| (block, value))));
            is_settled.insert(phi);
            phi
        };
        for user in users {
            edit.update(user, |user| {
                user.srcs
                    .iter_mut()
                    .filter(|src| src.value == value)
                    .for_each(|src| src.value = outer)
            });
        }
    }
}

impl Unroller<'_, '_> {
    /// Gives the results on the path that passes every kept test.
    fn rounds(&mut self, exits: &[(Extent, Branch)], schedule: &Schedule) -> Vec<InstrId> {
        let Extent { start, end, .. } = self.extent;
        let mut from = start - 1;
        while self.round < schedule.rounds || matches!(schedule.ending, Ending::Exit(_)) {
            self.enter(start + 1, from);
            let mut next = start + 1;
            for &(test, leaves_by) in exits {
                self.copy(next..test.start);
                if schedule.ending == Ending::Exit(test.head) && self.round == schedule.rounds {
                    return self.leave(test.branch(leaves_by)).1;
                } else if schedule.tested.contains(&test.head) {
                    self.fork((test, leaves_by));
                }
                let staying = test.branch(leaves_by.other());
                self.copy(staying.clone());
                next = test.end + 1;
                self.enter(next, staying.end - 1);
            }
            let last = self.rw.function.block_at(end - 1);
            if self.rw.function.jump_in(last).is_some_and(|jump| jump.1 == Jump::Break) {
                return self.leave(next..end).1;
            }
            self.copy(next..end);
            (from, self.round) = (end - 1, self.round + 1);
        }
        if schedule.ending == Ending::Remainder {
            return self.remainder();
        }
        let shapes = Vec::from_iter(self.results.iter().map(|&phi| self.rw[phi].shape()));
        shapes.into_iter().map(|shape| self.rw.undefined(shape)).collect()
    }

    /// Lets the phis of the block at one position stand for what comes from the block at another.
    fn enter(&mut self, position: usize, from: usize) {
        let function = &self.rw.function;
        let incoming = |phi| {
            Some((phi, self.copier.value(function[phi].phi_source(function.block_at(from))?)))
        };
        let values =
            Vec::from_iter(function.phis_in(function.block_at(position)).filter_map(incoming));
        self.copier.values.extend(values);
    }

    /// Copies nodes, less a jump at their end.
    fn copy(&mut self, nodes: Range<usize>) {
        let jump = self.rw.function.jump_in(self.rw.function.block_at(nodes.end - 1));
        for (original, copy) in self.copier.copy(self.rw, nodes, jump.map(|jump| jump.0)) {
            self.rw.record(copy, Copied { original, round: self.round });
        }
    }

    fn leave(&mut self, nodes: Range<usize>) -> Departure {
        let from = self.rw.function.block_at(nodes.end - 1);
        self.copy(nodes);
        let results = self.results.iter().map(|&phi| self.rw[phi].phi_source(from).unwrap_or(phi));
        (self.copier.block, results.map(|value| self.copier.value(value)).collect())
    }

    fn fork(&mut self, exit @ (test, leaves_by): (Extent, Branch)) {
        let copy = self.copier.open_if(self.rw, test.head);
        self.rw.record(copy, Copied { original: test.head, round: self.round });
        let mut fork =
            Fork { copy, exit, round: self.round, values: FxHashMap::default(), leaving: None };
        if leaves_by == Branch::Then {
            fork.leaving = Some(self.leave(test.branch(leaves_by)));
            self.copier.close(self.rw, copy, Branch::Then);
        } else {
            fork.values = self.copier.values.clone();
        }
        self.forks.push(fork);
    }

    fn join_forks(&mut self, mut results: Vec<InstrId>) -> Vec<InstrId> {
        while let Some(Fork { copy, exit: (test, leaves_by), round, values, leaving }) =
            self.forks.pop()
        {
            let staying = self.copier.block;
            let (leaving, left) = leaving.unwrap_or_else(|| {
                self.copier.close(self.rw, copy, Branch::Then);
                (self.copier.values, self.round) = (values, round);
                self.leave(test.branch(leaves_by))
            });
            self.copier.close(self.rw, copy, Branch::Else);
            for (result, left) in results.iter_mut().zip(left) {
                if *result != left {
                    let mut sources = [(leaving, left), (staying, *result)];
                    sources.rotate_left((leaves_by == Branch::Else).into());
                    self.rw.go_to(self.copier.block, None);
                    *result = self.rw.phi(sources);
                }
            }
        }
        results
    }

    /// A copy of the whole loop, which starts where the rounds before it stopped.
    fn remainder(&mut self) -> Vec<InstrId> {
        let Extent { start, end, .. } = self.extent;
        let [preheader, header, last] =
            [start - 1, start + 1, end - 1].map(|at| self.rw.function.block_at(at));
        let phis = Vec::from_iter(self.rw.function.phis_in(header));
        let carried =
            phis.iter().map(|&phi| self.copier.value(self.rw[phi].phi_source(last).unwrap_or(phi)));
        let (carried, entry) = (Vec::from_iter(carried), self.copier.block);
        self.copier.stand_in_for(preheader);
        self.copier.copy(self.rw, start..end + 1, None);
        for (phi, carried) in phis.into_iter().zip(carried) {
            let copy = self.copier.value(phi);
            let sources = self.rw[copy]
                .phi_sources()
                .map(|(from, value)| (from, if from == entry { carried } else { value }));
            let sources = Vec::from_iter(sources);
            self.rw.set_phi_sources(copy, &sources);
        }
        let mut results = Vec::new();
        for &phi in &self.results {
            let copy = self.rw.edit.empty_phi(self.copier.block, self.rw.edit[phi].shape());
            self.copier.copy_phi_sources(self.rw, phi, copy);
            results.push(copy);
        }
        results
    }
}
