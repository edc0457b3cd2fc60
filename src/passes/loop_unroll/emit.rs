//! Writes a loop out round by round, in SSA form.

use super::reason::Copied;
use crate::analysis::loops::Exit;
use crate::ir::{BlockId, Branch, Copier, Edit, Extent, Function, InstrId, Jump, Op};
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

/// An `if` that leaves the loop.
#[derive(Clone, Copy)]
struct ExitTest {
    extent: Extent,
    leaves_by: Branch,
}

impl ExitTest {
    fn leaving(self) -> Range<usize> {
        self.extent.branch(self.leaves_by)
    }

    fn staying(self) -> Range<usize> {
        self.extent.branch(self.leaves_by.other())
    }
}

/// A kept test, whose other branch holds all the code that follows.
struct Fork {
    copy: InstrId,
    test: ExitTest,
    round: u64,
    /// The values at the test, for a leaving branch that is written last.
    values: FxHashMap<InstrId, InstrId>,
    /// The leaving branch, if it has been written.
    leaving: Option<ExitEdge>,
}

/// A way out of the unrolled code.
struct ExitEdge {
    block: BlockId,
    /// The value that the edge gives each of the phis after the loop.
    results: Vec<InstrId>,
}

struct Unroller<'a, 'b> {
    rw: &'a mut Rewriter<'b>,
    copier: Copier,
    extent: Extent,
    /// The phis after the loop.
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

/// Unrolls a loop, and returns what was removed: all of the loop, and the phis after it.
pub(super) fn unroll(
    rw: &mut Rewriter,
    extent: Extent,
    exits: &[Exit],
    schedule: &Schedule,
) -> Vec<InstrId> {
    close_loop(rw, extent);
    let results = Vec::from_iter(rw.function.phis_in(rw.function.block_at(extent.end + 1)));
    let mut tests = Vec::new();
    for inner in rw.function.constructs_among(extent.inside()) {
        if let Some(exit) = exits.iter().find(|exit| exit.head == inner.head) {
            tests.push(ExitTest { extent: inner, leaves_by: exit.leaves_by });
        }
    }
    let mut unroller =
        Unroller { copier: Copier::new(rw), rw, extent, results, forks: Vec::new(), round: 0 };
    let innermost = unroller.rounds(&tests, schedule);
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
fn close_loop(edit: &mut Edit, extent: Extent) {
    let after = edit.function.block_at(extent.end + 1);
    let body = Vec::from_iter(edit.function.instrs_among(extent.inside()));
    let mut closed_users =
        FxHashSet::from_iter(body.iter().copied().chain(edit.function.phis_in(after)));
    let function = &edit.function;
    let ifs =
        function.constructs_among(extent.inside()).filter(|inner| !edit[inner.head].is_loop());
    let list_ends = ifs.flat_map(|inner| [inner.middle - 1, inner.end - 1]).chain([extent.end - 1]);
    let last_blocks = list_ends.map(|position| function.block_at(position));
    let breaks = Vec::from_iter(last_blocks.filter(|&block| ends_in_break(function, block)));
    // A deref cannot go through a phi, so it is rematerialised after the loop. That gives its
    // parent a use there too, which the backward order then reaches.
    for &value in body.iter().rev() {
        let users = Vec::from_iter(
            edit.users(value).into_iter().filter(|user| !closed_users.contains(user)),
        );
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
            closed_users.insert(phi);
            phi
        };
        for user in users {
            edit.update(user, |user| {
                for src in user.srcs.iter_mut().filter(|src| src.value == value) {
                    src.value = outer;
                }
            });
        }
    }
}

fn ends_in_break(function: &Function, block: BlockId) -> bool {
    matches!(function.jump_in(block), Some((_, Jump::Break)))
}

impl Unroller<'_, '_> {
    /// Emits all rounds, and returns the results on the path that passes every kept test.
    fn rounds(&mut self, tests: &[ExitTest], schedule: &Schedule) -> Vec<InstrId> {
        let Extent { start, end, .. } = self.extent;
        let mut from = start - 1;
        while self.round < schedule.rounds || matches!(schedule.ending, Ending::Exit(_)) {
            self.enter(start + 1, from);
            let mut next = start + 1;
            for &test in tests {
                let head = test.extent.head;
                self.copy(next..test.extent.start);
                if schedule.ending == Ending::Exit(head) && self.round == schedule.rounds {
                    return self.leave(test.leaving()).results;
                }
                if schedule.tested.contains(&head) {
                    self.fork(test);
                }
                self.copy(test.staying());
                next = test.extent.end + 1;
                self.enter(next, test.staying().end - 1);
            }
            if ends_in_break(&self.rw.function, self.rw.function.block_at(end - 1)) {
                return self.leave(next..end).results;
            }
            self.copy(next..end);
            from = end - 1;
            self.round += 1;
        }
        if schedule.ending == Ending::Remainder {
            return self.remainder();
        }
        let shapes = Vec::from_iter(self.results.iter().map(|&phi| self.rw[phi].shape()));
        shapes.into_iter().map(|shape| self.rw.undefined(shape)).collect()
    }

    /// Maps the phis of the block at `position` to their sources from the block at `from`.
    fn enter(&mut self, position: usize, from: usize) {
        let function = &self.rw.function;
        let incoming = |phi| {
            Some((phi, self.copier.value(function[phi].phi_source(function.block_at(from))?)))
        };
        let values =
            Vec::from_iter(function.phis_in(function.block_at(position)).filter_map(incoming));
        self.copier.values.extend(values);
    }

    /// Copies nodes, without a jump at their end.
    fn copy(&mut self, nodes: Range<usize>) {
        let jump = self.rw.function.jump_in(self.rw.function.block_at(nodes.end - 1));
        for (original, copy) in self.copier.copy(self.rw, nodes, jump.map(|(id, _)| id)) {
            self.rw.record(copy, Copied { original, round: self.round });
        }
    }

    /// Copies nodes that end in a `break`.
    fn leave(&mut self, nodes: Range<usize>) -> ExitEdge {
        let from = self.rw.function.block_at(nodes.end - 1);
        self.copy(nodes);
        let sources = self.results.iter().map(|&phi| self.rw[phi].phi_source(from).unwrap_or(phi));
        let results = sources.map(|value| self.copier.value(value)).collect();
        ExitEdge { block: self.copier.block, results }
    }

    /// Opens a copy of an exit test, and goes on in the branch that stays in the loop.
    fn fork(&mut self, test: ExitTest) {
        let copy = self.copier.open_if(self.rw, test.extent.head);
        self.rw.record(copy, Copied { original: test.extent.head, round: self.round });
        let mut fork =
            Fork { copy, test, round: self.round, values: FxHashMap::default(), leaving: None };
        if test.leaves_by == Branch::Then {
            fork.leaving = Some(self.leave(test.leaving()));
            self.copier.close(self.rw, copy, Branch::Then);
        } else {
            fork.values = self.copier.values.clone();
        }
        self.forks.push(fork);
    }

    /// Closes the kept tests from the innermost out, with phis for the results that differ.
    fn join_forks(&mut self, mut results: Vec<InstrId>) -> Vec<InstrId> {
        while let Some(fork) = self.forks.pop() {
            let staying_block = self.copier.block;
            let exit = match fork.leaving {
                Some(exit) => exit,
                None => {
                    self.copier.close(self.rw, fork.copy, Branch::Then);
                    self.copier.values = fork.values;
                    self.round = fork.round;
                    self.leave(fork.test.leaving())
                }
            };
            self.copier.close(self.rw, fork.copy, Branch::Else);
            for (result, exit_result) in results.iter_mut().zip(exit.results) {
                if *result == exit_result {
                    continue;
                }
                let leaving = (exit.block, exit_result);
                let staying = (staying_block, *result);
                self.rw.go_to(self.copier.block, None);
                *result = self.rw.phi(match fork.test.leaves_by {
                    Branch::Then => [leaving, staying],
                    Branch::Else => [staying, leaving],
                });
            }
        }
        results
    }

    /// Emits a copy of the whole loop, which starts where the rounds before it stopped.
    fn remainder(&mut self) -> Vec<InstrId> {
        let Extent { start, end, .. } = self.extent;
        let preheader = self.rw.function.block_at(start - 1);
        let header = self.rw.function.block_at(start + 1);
        let latch = self.rw.function.block_at(end - 1);
        let phis = Vec::from_iter(self.rw.function.phis_in(header));
        let carried_by =
            |&phi: &InstrId| self.copier.value(self.rw[phi].phi_source(latch).unwrap_or(phi));
        let carried = Vec::from_iter(phis.iter().map(carried_by));
        let entry = self.copier.block;
        self.copier.map_block(preheader);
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
