//! Matches a rule's left side against an instruction, and notes all that keeps the rule from
//! firing.

use super::pattern::{Exactness, Pattern, PatternKind, SearchOp, class, operand_index};
use super::predicate;
use super::rule_set::Rule;
use super::term::{operand, whole};
use crate::ir::{AluFlags, AluOp, Base, Edit, Function, InstrId, Src, Swizzle, mask, to_float};
use smol_str::SmolStr;

/// The flags that rule out an inexact rule.
const EXACT: AluFlags = AluFlags::STRICT
    .union(AluFlags::EXACT)
    .union(AluFlags::NO_CONTRACT)
    .union(AluFlags::NO_REASSOC)
    .union(AluFlags::NO_TRANSFORM);

/// The conditions by which a rule gives up on special values.
const RELAXATIONS: [(&str, AluFlags); 3] =
    [("nsz", AluFlags::SIGNED_ZERO), ("ninf", AluFlags::INFINITY), ("nnan", AluFlags::NAN)];

/// A boolean is recognised through at most this many bitwise operations.
const MAX_TYPE_DEPTH: usize = 8;

/// What keeps a rule from an instruction that has its form.
#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Blocker {
    /// The instruction is exact or preserves special values, and the rule does not.
    Exact(InstrId),
    /// A condition on a matched instruction, mostly on its uses.
    Uses(InstrId, SmolStr),
    /// The rule wants the value to have this bit size.
    Size(InstrId, u8),
    /// A condition on the value of a variable.
    Value(InstrId, SmolStr),
    /// A condition that nirscope cannot decide.
    Unproved(InstrId, SmolStr),
    /// The shader's float controls, which a dump may not show.
    FloatControls,
    /// The rule's condition on the driver's options.
    Driver,
}

#[derive(Clone, Default, Debug)]
pub(crate) struct Match {
    pub bindings: Vec<(SmolStr, Src)>,
    /// The instructions that the left side covers, the root first.
    pub instrs: Vec<InstrId>,
    pub blockers: Vec<Blocker>,
    /// The conditions that nirscope cannot decide, each with the value that it is asked of.
    pub undecided: Vec<(InstrId, SmolStr)>,
    /// The first matched instruction that is exact.
    pub exact: Option<InstrId>,
    /// The rule may not be applied to an exact instruction.
    pub is_inexact: bool,
    /// The rule may change signed zeros, infinities or NaN.
    pub is_relaxed: bool,
}

impl Match {
    /// Matches a rule in each order of its commutative operands, and returns the first match with
    /// the fewest blockers. A match with more than `max_blockers` does not count.
    pub fn of(edit: &Edit, rule: &Rule, root: InstrId, mut max_blockers: usize) -> Option<Self> {
        let mut best = None;
        for swaps in 0..1u32 << rule.commutative_ops {
            let mut matcher = Matcher { edit, swaps, max_blockers, result: Self::default() };
            if !matcher.match_root(&rule.search, root) {
                continue;
            }
            if matcher.result.blockers.is_empty() {
                return Some(matcher.result);
            }
            max_blockers = matcher.result.blockers.len() - 1;
            best = Some(matcher.result);
        }
        best
    }

    pub fn bound(&self, name: &str) -> Option<Src> {
        self.bindings.iter().find(|(variable, _)| variable == name).map(|&(_, src)| src)
    }
}

/// One try at a match. Each method returns whether the match can still succeed.
struct Matcher<'a> {
    edit: &'a Edit,
    /// For each commutative operation that is still to come, a bit that swaps its operands.
    swaps: u32,
    max_blockers: usize,
    result: Match,
}

impl Matcher<'_> {
    fn add_blocker(&mut self, blocker: Blocker) -> bool {
        // Where one value has the wrong size, those around it have too, so that counts only once.
        let is_size = |blocker: &Blocker| matches!(blocker, Blocker::Size(..));
        if !(is_size(&blocker) && self.result.blockers.iter().any(is_size)) {
            self.result.blockers.push(blocker);
        }
        self.result.blockers.len() <= self.max_blockers
    }

    fn match_root(&mut self, search: &Pattern, root: InstrId) -> bool {
        if !self.match_value(search, whole(&self.edit.function, root), Base::Uint) {
            return false;
        }
        if self.result.is_inexact
            && let Some(id) = self.result.exact
            && !self.result.blockers.contains(&Blocker::Exact(id))
        {
            return self.add_blocker(Blocker::Exact(id));
        }
        true
    }

    /// Matches a pattern against a source, which its user reads as the type `base`.
    fn match_value(&mut self, pattern: &Pattern, src: Src, base: Base) -> bool {
        let function = &self.edit.function;
        let instr = &function[src.value];
        let size = instr.shape().bits;
        let is_constant_with = |is_wanted: &dyn Fn(u64) -> bool| {
            instr
                .constant()
                .is_some_and(|bits| src.swizzle.lanes().all(|lane| is_wanted(bits[lane])))
        };
        let matches = match &pattern.kind {
            PatternKind::Integer(number) => {
                is_constant_with(&|bits| bits == *number as u64 & mask(size))
            }
            PatternKind::Float(number) => {
                is_constant_with(&|bits| size >= 16 && to_float(bits, size) == *number)
            }
            PatternKind::Variable { name, is_constant, base: wanted } => {
                (!is_constant || instr.constant().is_some())
                    && self.bind(name, src)
                    && wanted
                        .is_none_or(|wanted| has_type(function, src.value, wanted, MAX_TYPE_DEPTH))
                    && pattern.predicates.iter().all(|name| {
                        let holds = predicate::of_value(function, name, src, base);
                        self.note_predicate(src.value, name, holds, Blocker::Value)
                    })
            }
            PatternKind::Expression { opcode, mark, .. } => {
                self.match_expression(pattern, *opcode, *mark, src)
            }
        };
        if matches
            && let Some(wanted) = pattern.size
            && wanted != size
        {
            return self.add_blocker(Blocker::Size(src.value, wanted));
        }
        matches
    }

    /// Binds a variable to a source, or checks that it is bound to that source already.
    fn bind(&mut self, name: &SmolStr, src: Src) -> bool {
        if let Some(earlier) = self.result.bound(name) {
            return earlier.value == src.value
                && earlier.swizzle.lanes().zip(src.swizzle.lanes()).all(|(a, b)| a == b);
        }
        self.result.bindings.push((name.clone(), src));
        true
    }

    fn match_expression(
        &mut self,
        pattern: &Pattern,
        opcode: SearchOp,
        mark: Exactness,
        src: Src,
    ) -> bool {
        let edit = self.edit;
        let Some(op) = edit[src.value].alu() else { return false };
        if opcode != SearchOp::Single(op) && opcode != SearchOp::AnySize(class(op)) {
            return false;
        }
        let Some(info) = op.info() else { return false };
        let swizzle_fits = match pattern.swizzle {
            Some(wanted) => src.swizzle == wanted,
            None => {
                info.output.components == 0 || src.swizzle == Swizzle::identity(src.swizzle.len())
            }
        };
        if !swizzle_fits {
            return false;
        }
        self.result.instrs.push(src.value);
        if !self.check_flags_and_uses(pattern, mark, src.value) {
            return false;
        }
        let mut is_swapped = false;
        if pattern.commutes() {
            is_swapped = self.swaps & 1 == 1;
            self.swaps >>= 1;
        }
        pattern.operands().iter().enumerate().all(|(index, inner)| {
            let index = operand_index(index, is_swapped);
            self.match_value(inner, operand(&edit.function, src, index), info.inputs[index].base)
        })
    }

    /// Checks an expression's mark and predicates against the instruction that was matched last.
    fn check_flags_and_uses(&mut self, pattern: &Pattern, mark: Exactness, id: InstrId) -> bool {
        let flags = self.edit[id].alu_flags();
        self.result.is_inexact |= mark == Exactness::Inexact;
        if flags.intersects(EXACT) && mark != Exactness::IgnoresExact {
            self.result.exact.get_or_insert(id);
        }
        for name in &pattern.predicates {
            let relaxation = RELAXATIONS.iter().find(|(relaxation, _)| relaxation == name);
            let can_succeed = if let Some(&(_, preserved)) = relaxation {
                self.result.is_relaxed = true;
                !flags.contains(preserved) || self.add_blocker(Blocker::Exact(id))
            } else if name == "contract" {
                self.result.is_inexact = true;
                true
            } else {
                self.note_predicate(
                    id,
                    name,
                    predicate::of_instr(self.edit, name, id),
                    Blocker::Uses,
                )
            };
            if !can_succeed {
                return false;
            }
        }
        let is_root = self.result.instrs.len() == 1;
        if is_root && mark == Exactness::Inexact {
            self.result.is_relaxed = true;
            if RELAXATIONS.iter().any(|&(_, preserved)| flags.contains(preserved)) {
                return self.add_blocker(Blocker::Exact(id));
            }
        }
        true
    }

    /// Notes whether a predicate holds for a value. `None` means that nirscope cannot decide it.
    fn note_predicate(
        &mut self,
        id: InstrId,
        name: &SmolStr,
        holds: Option<bool>,
        blocker: fn(InstrId, SmolStr) -> Blocker,
    ) -> bool {
        match holds {
            Some(true) => true,
            Some(false) => self.add_blocker(blocker(id, name.clone())),
            None => {
                self.result.undecided.push((id, name.clone()));
                true
            }
        }
    }
}

/// Whether what computes a value says that it has a type.
fn has_type(function: &Function, value: InstrId, wanted: Base, depth: usize) -> bool {
    use AluOp::*;
    match function[value].alu() {
        Some(Iand | Ior | Ixor | Inot) if wanted == Base::Bool => {
            depth > 0
                && function[value]
                    .operands()
                    .all(|value| has_type(function, value, wanted, depth - 1))
        }
        Some(op) => op.info().is_some_and(|info| {
            info.output.base == wanted || (info.output.base, wanted) == (Base::Int, Base::Uint)
        }),
        None => {
            wanted == Base::Bool
                && matches!(function[value].opcode(), "load_front_face" | "load_helper_invocation")
        }
    }
}
