//! A loop's exits, how often it runs and what an iteration costs, as far as Mesa can tell these.

use super::Component;
use super::induction::{ConstantOperand, Counter, Induction, NotInduction};
use crate::ir::{AluOp, Branch, Extent, Function, InstrId, Jump, Link, Node, Op, Role};

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub head: InstrId,
    pub inductions: Vec<Induction>,
    /// Each `if` directly in the loop that has a branch ending in `break`, and no other jump.
    pub exits: Vec<Exit>,
    /// What keeps the loop from being analysed at all.
    pub irregularity: Option<Irregularity>,
    /// How many instructions an iteration has, less those that unrolling makes free.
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
    pub count: Result<TripCount, UnknownTripCount>,
}

impl Exit {
    pub fn is_exact(&self) -> bool {
        self.count.is_ok_and(|count| count.bound == Bound::Exact)
    }

    pub fn has_induction(&self) -> bool {
        !matches!(
            self.count,
            Err(UnknownTripCount::Condition(_) | UnknownTripCount::NoInduction(..))
        )
    }
}

/// An exit's trip count: after how many iterations it is taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TripCount {
    pub rounds: u64,
    pub bound: Bound,
    pub variable: Induction,
    pub limit: Component,
}

/// How far a trip count can be trusted.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Bound {
    Exact,
    /// The exit may be taken sooner.
    AtMost,
    /// The limit is the length of an array that this access indexes with an induction variable.
    Guessed(InstrId),
}

/// Why an exit's trip count is unknown.
#[derive(Clone, Copy, Debug)]
pub(crate) enum UnknownTripCount {
    /// The condition is no comparison.
    Condition(InstrId),
    /// Neither side of this comparison is an induction variable. If a side is a phi at the top of
    /// the loop or a source of one, that phi is given, with why it is no induction variable.
    NoInduction(InstrId, Option<(InstrId, NotInduction)>),
    /// The variable is compared with this value, which is not constant.
    Limit(Induction, InstrId),
    /// The variable's start is not constant.
    Start(Induction),
    /// The variable's step is not constant.
    Step(Induction),
    /// All is constant, but the variable wraps, moves away from its limit or is a float product.
    Arithmetic(Induction),
}

/// A comparison that can end the loop.
#[derive(Clone, Copy)]
struct ExitTest {
    comparison: Component,
    /// The loop is left when the comparison gives this.
    leaves_on: bool,
    variable: Induction,
    /// The operand that is the variable's phi or its update.
    tested: Component,
    limit_operand: usize,
}

impl Loop {
    pub fn of(function: &Function, extent: Extent) -> Self {
        let phis = function.phis_in(function.block_at(extent.start + 1));
        let inductions = phis.filter_map(|phi| Induction::of(function, extent, phi).ok()).collect();
        let mut analysis =
            Self { head: extent.head, inductions, exits: Vec::new(), irregularity: None, cost: 0 };
        match analysis.find_exits(function, extent) {
            Ok(exits) => analysis.exits = exits,
            Err(irregularity) => analysis.irregularity = Some(irregularity),
        }
        let body = function.instrs_among(extent.inside());
        analysis.cost = body.filter(|&id| analysis.costs_something(function, id)).count() as u64;
        analysis
    }

    /// The exit with the lowest trip count that is not a guess. An exit whose count is unknown may
    /// still be taken before it.
    pub fn limiting_exit(&self) -> Option<(&Exit, TripCount)> {
        let counted = self.exits.iter().filter_map(|exit| Some((exit, exit.count.ok()?)));
        let known = counted.filter(|(_, count)| !matches!(count.bound, Bound::Guessed(_)));
        known.min_by_key(|(_, count)| count.rounds)
    }

    /// The induction variable that a value is the phi or the update of.
    pub fn induction(&self, value: InstrId) -> Option<Induction> {
        let mut variables = self.inductions.iter().copied();
        variables.find(|variable| value == variable.phi || value == variable.update)
    }

    fn find_exits(&self, function: &Function, extent: Extent) -> Result<Vec<Exit>, Irregularity> {
        if extent.middle != extent.end {
            return Err(Irregularity::ContinuePart);
        }
        if function.instrs_among(extent.inside()).any(|id| function[id].is_gap()) {
            return Err(Irregularity::Gap);
        }
        let mut exits = Vec::new();
        for inner in function.constructs_among(extent.inside()) {
            if let Some((jump, _)) = function.jump_in(function.block_at(inner.start - 1)) {
                return Err(Irregularity::Jump(jump));
            }
            // A nested loop has no condition, and is no exit.
            let Some(condition) = function[inner.head].operands().next() else { continue };
            let exit = final_break(function, inner);
            let exit_break = exit.map(|(id, _)| id);
            let mut jumps = jumps_in(function, inner).into_iter();
            if let Some(jump) = jumps.find(|&id| Some(id) != exit_break) {
                return Err(Irregularity::Jump(jump));
            }
            if let Some((_, leaves_by)) = exit {
                if function[condition].is_phi() {
                    return Err(Irregularity::PhiCondition(inner.head));
                }
                let count = self.trip_count(function, extent, condition, leaves_by == Branch::Then);
                exits.push(Exit { head: inner.head, leaves_by, count });
            }
        }
        Ok(exits)
    }

    fn trip_count(
        &self,
        function: &Function,
        extent: Extent,
        condition: InstrId,
        leaves_on: bool,
    ) -> Result<TripCount, UnknownTripCount> {
        let (test, mut bound) =
            self.find_exit_test(function, extent, Component::first(condition), leaves_on)?;
        let ExitTest { comparison, variable, tested, limit_operand, .. } = test;
        let limit = comparison.operand(function, limit_operand);
        let limit_bits = if let Some(bits) = limit.constant(function) {
            bits
        } else if let Some(bits) = clamped_limit(function, test, limit) {
            bound = Bound::AtMost;
            bits
        } else if let Some(access) = self.shortest_array(function, extent) {
            bound = Bound::Guessed(access.instr);
            access.length.into()
        } else {
            return Err(UnknownTripCount::Limit(variable, limit.value));
        };
        let step = variable.step(function, tested.lane);
        let size = function[variable.phi].shape().bits;
        let mut counter = Counter {
            size,
            start: 0,
            update: function[variable.update].alu().ok_or(UnknownTripCount::Step(variable))?,
            step: ConstantOperand {
                bits: step.constant(function).ok_or(UnknownTripCount::Step(variable))?,
                size: function[step.value].shape().bits,
                position: variable.step_operand,
            },
            tests_next: tested.value == variable.update,
            comparison: comparison.op(function).ok_or(UnknownTripCount::Condition(condition))?,
            limit: ConstantOperand { bits: limit_bits, size, position: limit_operand },
            leaves_on: test.leaves_on,
        };
        let start = Component { value: variable.start, lane: tested.lane };
        match start.constant(function) {
            Some(bits) => counter.start = bits,
            // An unsigned count that rises to a limit takes longest from 0.
            None if counter.rises_without_wrapping() && bound == Bound::Exact => {
                bound = Bound::AtMost;
            }
            None => return Err(UnknownTripCount::Start(variable)),
        }
        let rounds = counter.trip_count().ok_or(UnknownTripCount::Arithmetic(variable))?;
        Ok(TripCount { rounds, bound, variable, limit })
    }

    /// Looks through a negation, and through an `or` of reasons to leave, for a comparison.
    fn find_exit_test(
        &self,
        function: &Function,
        extent: Extent,
        mut condition: Component,
        mut leaves_on: bool,
    ) -> Result<(ExitTest, Bound), UnknownTripCount> {
        if condition.op(function) == Some(AluOp::Inot) {
            condition = condition.operand(function, 0);
            leaves_on = !leaves_on;
        }
        let either = if leaves_on { AluOp::Ior } else { AluOp::Iand };
        if condition.op(function) != Some(either) {
            return Ok((
                self.match_comparison(function, extent, condition, leaves_on)?,
                Bound::Exact,
            ));
        }
        let tests = condition
            .operands(function)
            .map(|part| self.match_comparison(function, extent, part, leaves_on));
        let has_constant_limit = |test: &ExitTest| {
            test.comparison.operand(function, test.limit_operand).constant(function).is_some()
        };
        match tests {
            [Ok(first), _] if has_constant_limit(&first) => Ok((first, Bound::AtMost)),
            [_, Ok(test)] | [Ok(test), _] => Ok((test, Bound::AtMost)),
            [Err(hidden), _] => Err(hidden),
        }
    }

    /// Matches a comparison of an induction variable with some limit.
    fn match_comparison(
        &self,
        function: &Function,
        extent: Extent,
        comparison: Component,
        leaves_on: bool,
    ) -> Result<ExitTest, UnknownTripCount> {
        if !comparison.op(function).is_some_and(AluOp::is_comparison) {
            return Err(UnknownTripCount::Condition(comparison.value));
        }
        let sides = comparison.operands(function);
        for (index, tested) in sides.into_iter().enumerate() {
            if let Some(variable) = self.induction(tested.value) {
                return Ok(ExitTest {
                    comparison,
                    leaves_on,
                    variable,
                    tested,
                    limit_operand: 1 - index,
                });
            }
        }
        let is_compared = |&phi: &InstrId| {
            let is_phi_or_source =
                |value| value == phi || function[phi].operands().any(|source| source == value);
            sides
                .iter()
                .any(|side| side.constant(function).is_none() && is_phi_or_source(side.value))
        };
        let header = function.block_at(extent.start + 1);
        if let Some(phi) = function.phis_in(header).find(is_compared)
            && let Err(reason) = Induction::of(function, extent, phi)
        {
            return Err(UnknownTripCount::NoInduction(comparison.value, Some((phi, reason))));
        }
        Err(UnknownTripCount::NoInduction(comparison.value, None))
    }

    /// The load, store or copy of the shortest array that an induction variable indexes.
    fn shortest_array(&self, function: &Function, extent: Extent) -> Option<IndexedAccess> {
        let accesses = self.indexed_accesses(function, extent).into_iter();
        let loads_and_stores = accesses.filter(|access| function[access.instr].tex().is_none());
        loads_and_stores.min_by_key(|access| access.length)
    }

    /// The accesses to an array of known length whose index is an induction variable.
    pub fn indexed_accesses(&self, function: &Function, extent: Extent) -> Vec<IndexedAccess> {
        let mut accesses = Vec::new();
        for instr in function.instrs_among(extent.inside()) {
            let sampler = function[instr].source(Role::SamplerDeref);
            for deref in function[instr].accessed_derefs().chain(sampler) {
                let length =
                    function.chain(deref).find_map(|link| self.indexed_length(function, link));
                if let Some(length @ 1..) = length {
                    accesses.push(IndexedAccess { instr, deref, length });
                }
            }
        }
        accesses
    }

    /// The length of the array that one link of a deref chain indexes, if its index is an induction
    /// variable.
    fn indexed_length(&self, function: &Function, link: InstrId) -> Option<u32> {
        if let Link::Array(_) = function[link].deref()?.link
            && let [parent, index] = function[link].srcs[..]
            && self.induction(index.value).is_some()
        {
            return function[parent.value].deref()?.ty.length();
        }
        None
    }

    /// Whether a value compares an induction variable with a constant.
    fn folds_when_unrolled(&self, function: &Function, value: Component) -> bool {
        if !value.op(function).is_some_and(AluOp::is_comparison) {
            return false;
        }
        let [a, b] = value.operands(function);
        let is_constant = |side: Component| side.constant(function).is_some();
        let is_variable = |side: Component| self.induction(side.value).is_some();
        (is_constant(a) && is_variable(b)) || (is_constant(b) && is_variable(a))
    }

    /// Whether an instruction counts towards the loop's cost. Copies are free. So is a comparison
    /// that folds once the loop is unrolled, and a select on such a comparison.
    fn costs_something(&self, function: &Function, id: InstrId) -> bool {
        let folds = |value| self.folds_when_unrolled(function, value);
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

/// The `break` that a branch of an `if` ends in, and that branch. The then-branch is tried first.
fn final_break(function: &Function, extent: Extent) -> Option<(InstrId, Branch)> {
    for branch in [Branch::Then, Branch::Else] {
        let last_block = function.block_at(extent.branch(branch).end - 1);
        if let Some((id, Jump::Break)) = function.jump_in(last_block) {
            return Some((id, branch));
        }
    }
    None
}

/// The jumps in an `if`, less those of the loops in it.
fn jumps_in(function: &Function, extent: Extent) -> Vec<InstrId> {
    let mut jumps = Vec::new();
    let mut position = extent.start;
    while position < extent.end {
        match function.layout[position] {
            Node::Loop(_) => position = function.extent(position).end,
            Node::Block(block) if let Some((jump, _)) = function.jump_in(block) => jumps.push(jump),
            _ => {}
        }
        position += 1;
    }
    jumps
}

/// The constant operand of a limit that is a `min` or a `max`, if that bounds the trip count.
fn clamped_limit(function: &Function, test: ExitTest, limit: Component) -> Option<u64> {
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
