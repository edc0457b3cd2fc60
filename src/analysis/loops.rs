//! A loop's exits, how often it runs and what a round costs, as far as Mesa can tell these.

use super::Component;
use super::induction::{Counter, Induction, NotInduction};
use crate::ir::{AluOp, Branch, Extent, Function, InstrId, Jump, Link, Node, Op};
use crate::ir::{Role, mask};

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub head: InstrId,
    pub inductions: Vec<Induction>,
    /// Each `if` directly in the loop that has a branch ending in `break`, and no other jump.
    pub exits: Vec<Exit>,
    /// What keeps the loop from being analysed at all.
    pub irregularity: Option<Irregularity>,
    /// How many instructions a round has, less those that unrolling makes free.
    pub cost: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Irregularity {
    /// A jump that is not the lone `break` of an `if` directly in the loop.
    Jump(InstrId),
    /// An exit that tests a phi.
    PhiCondition(InstrId),
    ContinuePart,
    /// An excerpt does not show all of it.
    Gap,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Exit {
    pub head: InstrId,
    pub leaves_by: Branch,
    pub count: Result<Count, Hidden>,
}

impl Exit {
    pub fn is_exact(&self) -> bool {
        self.count.is_ok_and(|count| count.bound == Bound::Exact)
    }

    pub fn has_induction(&self) -> bool {
        !matches!(self.count, Err(Hidden::Condition(_) | Hidden::NoInduction(..)))
    }
}

/// After how many rounds an exit is taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Count {
    pub rounds: u64,
    pub bound: Bound,
    pub variable: Induction,
    pub limit: Component,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Bound {
    Exact,
    /// It may be taken sooner.
    AtMost,
    /// From the length of an array that this access indexes with an induction variable.
    Guessed(InstrId),
}

/// What hides an exit's count.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Hidden {
    /// The condition is no comparison.
    Condition(InstrId),
    /// Neither side of this comparison is an induction variable. One may be a phi that nearly is.
    NoInduction(InstrId, Option<(InstrId, NotInduction)>),
    Limit(Induction, InstrId),
    Start(Induction),
    Step(Induction),
    /// All is constant, but the variable wraps, moves away from its limit or is a float product.
    Arithmetic(Induction),
}

/// A comparison that can end the loop.
#[derive(Clone, Copy)]
struct Test {
    comparison: Component,
    leaves_on: bool,
    variable: Induction,
    tested: Component,
    limit_operand: usize,
}

impl Loop {
    pub fn of(function: &Function, extent: Extent) -> Self {
        let phis = function.phis_in(function.block_at(extent.start + 1));
        let inductions = phis.filter_map(|phi| Induction::of(function, extent, phi).ok()).collect();
        let mut this =
            Self { head: extent.head, inductions, exits: Vec::new(), irregularity: None, cost: 0 };
        match this.find_exits(function, extent) {
            Ok(exits) => this.exits = exits,
            Err(irregularity) => this.irregularity = Some(irregularity),
        }
        let body = function.instrs_among(extent.inside());
        this.cost = body.filter(|&id| this.costs_something(function, id)).count() as u64;
        this
    }

    /// The exit that is known to be taken first, if no other is taken before it.
    pub fn limiting(&self) -> Option<(&Exit, Count)> {
        let counted = self.exits.iter().filter_map(|exit| Some((exit, exit.count.ok()?)));
        let known = counted.filter(|(_, count)| !matches!(count.bound, Bound::Guessed(_)));
        known.min_by_key(|(_, count)| count.rounds)
    }

    /// The induction variable that a value is the phi or the update of.
    pub fn induction(&self, value: InstrId) -> Option<Induction> {
        self.inductions
            .iter()
            .find(|variable| [variable.phi, variable.update].contains(&value))
            .copied()
    }

    fn find_exits(&self, function: &Function, extent: Extent) -> Result<Vec<Exit>, Irregularity> {
        if extent.middle != extent.end {
            return Err(Irregularity::ContinuePart);
        } else if function.instrs_among(extent.inside()).any(|id| function[id].is_gap()) {
            return Err(Irregularity::Gap);
        }
        let mut exits = Vec::new();
        for inner in function.constructs_among(extent.inside()) {
            if let Some((jump, _)) = function.jump_in(function.block_at(inner.start - 1)) {
                return Err(Irregularity::Jump(jump));
            }
            let Some(condition) = function[inner.head].operands().next() else { continue };
            let exit = [Branch::Then, Branch::Else].into_iter().find_map(|branch| {
                match function.jump_in(function.block_at(inner.branch(branch).end - 1))? {
                    (id, Jump::Break) => Some((id, branch)),
                    _ => None,
                }
            });
            let own = exit.map(|(id, _)| id);
            if let Some(jump) = jumps_in(function, inner).into_iter().find(|&id| Some(id) != own) {
                return Err(Irregularity::Jump(jump));
            }
            if let Some((_, leaves_by)) = exit {
                if function[condition].is_phi() {
                    return Err(Irregularity::PhiCondition(inner.head));
                }
                let count = self.count(function, extent, condition, leaves_by == Branch::Then);
                exits.push(Exit { head: inner.head, leaves_by, count });
            }
        }
        Ok(exits)
    }

    fn count(
        &self,
        function: &Function,
        extent: Extent,
        condition: InstrId,
        leaves_on: bool,
    ) -> Result<Count, Hidden> {
        let (test, mut bound) =
            self.test(function, extent, Component::first(condition), leaves_on)?;
        let Test { comparison, variable, tested, limit_operand, .. } = test;
        let limit = comparison.operand(function, limit_operand);
        let limit_bits = if let Some(bits) = limit.constant(function) {
            bits
        } else if let Some(bits) = clamp(function, test, limit) {
            bound = Bound::AtMost;
            bits
        } else if let Some((access, length)) = self.shortest_array(function, extent) {
            bound = Bound::Guessed(access);
            length.into()
        } else {
            return Err(Hidden::Limit(variable, limit.value));
        };
        let step = variable.step(function, tested.lane);
        let size = function[variable.phi].shape().bits;
        let mut counter = Counter {
            size,
            start: 0,
            update: function[variable.update].alu().ok_or(Hidden::Step(variable))?,
            step: step.constant(function).ok_or(Hidden::Step(variable))?,
            step_size: function[step.value].shape().bits,
            step_operand: variable.step_operand,
            tests_next: tested.value == variable.update,
            comparison: comparison.op(function).ok_or(Hidden::Condition(condition))?,
            limit: limit_bits,
            limit_operand,
            leaves_on: test.leaves_on,
        };
        match (Component { value: variable.start, ..tested }).constant(function) {
            Some(start) => counter.start = start,
            // An unsigned count that rises to a limit takes longest from 0.
            None if rises_without_wrapping(&counter) && bound == Bound::Exact => {
                bound = Bound::AtMost;
            }
            None => return Err(Hidden::Start(variable)),
        }
        let rounds = counter.rounds().ok_or(Hidden::Arithmetic(variable))?;
        Ok(Count { rounds, bound, variable, limit })
    }

    /// Looks through a negation, and through an `or` of reasons to leave, for a comparison.
    fn test(
        &self,
        function: &Function,
        extent: Extent,
        mut condition: Component,
        mut leaves_on: bool,
    ) -> Result<(Test, Bound), Hidden> {
        if condition.op(function) == Some(AluOp::Inot) {
            (condition, leaves_on) = (condition.operand(function, 0), !leaves_on);
        }
        let either = if leaves_on { AluOp::Ior } else { AluOp::Iand };
        if condition.op(function) != Some(either) {
            return Ok((self.comparison(function, extent, condition, leaves_on)?, Bound::Exact));
        }
        let tests = condition
            .operands(function)
            .map(|part| self.comparison(function, extent, part, leaves_on));
        let has_constant_limit = |test: &Test| {
            test.comparison.operand(function, test.limit_operand).constant(function).is_some()
        };
        match tests {
            [Ok(first), _] if has_constant_limit(&first) => Ok((first, Bound::AtMost)),
            [_, Ok(test)] | [Ok(test), _] => Ok((test, Bound::AtMost)),
            [Err(hidden), _] => Err(hidden),
        }
    }

    fn comparison(
        &self,
        function: &Function,
        extent: Extent,
        comparison: Component,
        leaves_on: bool,
    ) -> Result<Test, Hidden> {
        if !comparison.op(function).is_some_and(AluOp::is_comparison) {
            return Err(Hidden::Condition(comparison.value));
        }
        let sides = comparison.operands(function);
        for (index, tested) in sides.into_iter().enumerate() {
            if let Some(variable) = self.induction(tested.value) {
                return Ok(Test {
                    comparison,
                    leaves_on,
                    variable,
                    tested,
                    limit_operand: 1 - index,
                });
            }
        }
        let is_tested = |phi: &InstrId| {
            let carried = |value| value == *phi || function[*phi].operands().any(|v| v == value);
            sides.iter().any(|side| side.constant(function).is_none() && carried(side.value))
        };
        let phi = function.phis_in(function.block_at(extent.start + 1)).find(is_tested);
        let miss = phi.and_then(|phi| Some((phi, Induction::of(function, extent, phi).err()?)));
        Err(Hidden::NoInduction(comparison.value, miss))
    }

    /// The access and the length of the shortest array that an induction variable indexes.
    fn shortest_array(&self, function: &Function, extent: Extent) -> Option<(InstrId, u32)> {
        let accesses = self.indexed_accesses(function, extent).into_iter();
        let loads_and_stores = accesses.filter(|access| function[access.instr].tex().is_none());
        loads_and_stores.map(|access| (access.instr, access.length)).min_by_key(|access| access.1)
    }

    /// The accesses to an array of known length whose index is an induction variable.
    pub fn indexed_accesses(&self, function: &Function, extent: Extent) -> Vec<IndexedAccess> {
        let mut accesses = Vec::new();
        for instr in function.instrs_among(extent.inside()) {
            let sampler = function[instr].source(Role::SamplerDeref);
            for deref in function[instr].accessed_derefs().chain(sampler) {
                let indexed = function.chain(deref).find_map(|link| {
                    let (Link::Array(_), [parent, index]) =
                        (&function[link].deref()?.link, &function[link].srcs[..])
                    else {
                        return None;
                    };
                    self.induction(index.value)?;
                    function[parent.value].deref()?.ty.length()
                });
                if let Some(length @ 1..) = indexed {
                    accesses.push(IndexedAccess { instr, deref, length });
                }
            }
        }
        accesses
    }

    /// Copies are free, and so is a comparison of an induction variable with a constant, and
    /// a choice by one, since they fold once the loop is unrolled.
    fn costs_something(&self, function: &Function, id: InstrId) -> bool {
        let folds = |comparison: Component| {
            comparison.op(function).is_some_and(AluOp::is_comparison) && {
                let [a, b] = comparison.operands(function);
                let is_pair = |a: Component, b: Component| {
                    a.constant(function).is_some() && self.induction(b.value).is_some()
                };
                is_pair(a, b) || is_pair(b, a)
            }
        };
        let mut lanes = (0..function[id].shape().width()).map(|lane| Component { value: id, lane });
        match function[id].op {
            Op::Intrinsic(_) | Op::Tex(_) => true,
            Op::Alu(op, _) if op.is_copy() => false,
            Op::Alu(op, _) if op.family() == AluOp::Bcsel => {
                !lanes.all(|lane| folds(lane.operand(function, 0)))
            }
            Op::Alu(..) => !lanes.all(folds),
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct IndexedAccess {
    pub instr: InstrId,
    pub deref: InstrId,
    pub length: u32,
}

/// The jumps in an `if`, less those of the loops in it.
fn jumps_in(function: &Function, extent: Extent) -> Vec<InstrId> {
    let (mut jumps, mut position) = (Vec::new(), extent.start);
    while position < extent.end {
        match function.layout[position] {
            Node::Loop(_) => position = function.extent(position).end,
            Node::Block(block) => jumps.extend(function.jump_in(block).map(|(id, _)| id)),
            _ => {}
        }
        position += 1;
    }
    jumps
}

/// The constant of a `min` or `max` that keeps a limit from being further away than that.
fn clamp(function: &Function, test: Test, limit: Component) -> Option<u64> {
    use AluOp::*;
    let (is_less, minimum, maximum) = match test.comparison.op(function)? {
        Ilt => (true, Imin, Imax),
        Ige => (false, Imin, Imax),
        Ult => (true, Umin, Umax),
        Uge => (false, Umin, Umax),
        Flt => (true, Fmin, Fmax),
        Fge => (false, Fmin, Fmax),
        _ => return None,
    };
    let leaves_when_left_is_less = is_less == test.leaves_on;
    let leaves_when_limit_is_low = leaves_when_left_is_less == (test.limit_operand == 0);
    let wanted = if leaves_when_limit_is_low { minimum } else { maximum };
    if limit.op(function) != Some(wanted) {
        return None;
    }
    limit.operands(function).into_iter().find_map(|side| side.constant(function))
}

fn rises_without_wrapping(counter: &Counter) -> bool {
    let slack = match (counter.comparison, counter.limit_operand) {
        (AluOp::Uge, 1) => 1,
        (AluOp::Ult, 0) => 0,
        _ => return false,
    };
    counter.leaves_on
        && counter.update == AluOp::Iadd
        && !counter.tests_next
        && counter.step <= (mask(counter.size) - counter.limit).saturating_add(slack)
}
