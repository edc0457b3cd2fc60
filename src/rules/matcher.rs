//! Lays a rule's left side over an instruction, and notes all that stands in its way.

use super::book::Rule;
use super::pattern::{Form, Mark, Opcode, Pattern, class};
use super::predicate;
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

/// What keeps a rule from an instruction that has its form.
#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Blocker {
    Exact(InstrId),
    /// A condition on a matched instruction, mostly on its uses.
    Uses(InstrId, SmolStr),
    Size(InstrId, u8),
    Value(InstrId, SmolStr),
    /// A condition that nirscope cannot decide.
    Unproved(InstrId, SmolStr),
    /// The shader's float controls, which a dump may not show.
    FloatControls,
    Driver,
}

#[derive(Clone, Default, Debug)]
pub(crate) struct Match {
    pub bindings: Vec<(SmolStr, Src)>,
    /// The instructions that it covers, the root first.
    pub instrs: Vec<InstrId>,
    pub blockers: Vec<Blocker>,
    /// The conditions that are left open, each with what it is asked of.
    pub open: Vec<(InstrId, SmolStr)>,
    /// The first matched instruction that is exact.
    pub exact: Option<InstrId>,
    pub is_inexact: bool,
    /// It may change signed zeros, infinities or NaN.
    pub is_relaxed: bool,
}

impl Match {
    /// Of all orders of commutative operands, the first with the fewest blockers, up to a limit.
    pub fn of(edit: &Edit, rule: &Rule, root: InstrId, max_blockers: usize) -> Option<Self> {
        let mut best: Option<Self> = None;
        for swaps in 0..1u32 << rule.swaps {
            let max_blockers = best.as_ref().map_or(max_blockers, |best| best.blockers.len() - 1);
            let mut matcher = Matcher { edit, swaps, max_blockers, found: Self::default() };
            if matcher
                .lay(&rule.search, whole(&edit.function, root), Base::Uint)
                .and_then(|()| matcher.finish())
                .is_some()
            {
                if matcher.found.blockers.is_empty() {
                    return Some(matcher.found);
                }
                best = Some(matcher.found);
            }
        }
        best
    }

    pub fn bound(&self, name: &str) -> Option<Src> {
        self.bindings.iter().find(|binding| binding.0 == name).map(|binding| binding.1)
    }
}

struct Matcher<'a> {
    edit: &'a Edit,
    /// A bit for each commutative operation that is still to come.
    swaps: u32,
    max_blockers: usize,
    found: Match,
}

impl Matcher<'_> {
    fn require(&mut self, holds: bool, blocker: impl FnOnce() -> Blocker) -> Option<()> {
        if !holds {
            let blocker = blocker();
            // Where one value has the wrong size, those around it have too.
            let is_size = |blocker: &Blocker| matches!(blocker, Blocker::Size(..));
            if !(is_size(&blocker) && self.found.blockers.iter().any(is_size)) {
                self.found.blockers.push(blocker);
            }
        }
        (self.found.blockers.len() <= self.max_blockers).then_some(())
    }

    fn lay(&mut self, pattern: &Pattern, src: Src, base: Base) -> Option<()> {
        let (function, id) = (&self.edit.function, src.value);
        let size = function[id].shape().bits;
        let all_lanes = |is_wanted: &dyn Fn(u64) -> bool| {
            let bits = function[id].constant()?;
            src.swizzle.lanes().all(|lane| is_wanted(bits[lane])).then_some(())
        };
        match &pattern.form {
            Form::Integer(number) => all_lanes(&|bits| bits == *number as u64 & mask(size))?,
            Form::Float(number) => {
                all_lanes(&|bits| size >= 16 && to_float(bits, size) == *number)?
            }
            Form::Variable { name, is_constant, base: wanted } => {
                (!is_constant || function[id].constant().is_some()).then_some(())?;
                match self.found.bound(name) {
                    Some(earlier) => (earlier.value == id
                        && earlier.swizzle.lanes().zip(src.swizzle.lanes()).all(|(a, b)| a == b))
                    .then_some(())?,
                    None => self.found.bindings.push((name.clone(), src)),
                }
                wanted.is_none_or(|wanted| has_type(function, id, wanted, 8)).then_some(())?;
                for test in &pattern.tests {
                    self.test(
                        id,
                        test,
                        predicate::of_value(function, test, src, base),
                        Blocker::Value,
                    )?;
                }
            }
            Form::Apply { opcode, mark, .. } => self.lay_instr(pattern, *opcode, *mark, src)?,
        }
        self.require(pattern.size.is_none_or(|wanted| wanted == size), || {
            Blocker::Size(id, pattern.size.unwrap_or(size))
        })
    }

    fn lay_instr(&mut self, pattern: &Pattern, opcode: Opcode, mark: Mark, src: Src) -> Option<()> {
        let (edit, id) = (self.edit, src.value);
        let (op, flags) = (edit[id].alu()?, edit[id].alu_flags());
        (opcode == Opcode::One(op) || opcode == Opcode::AnySize(class(op))).then_some(())?;
        let info = op.info()?;
        let lanes = pattern
            .swizzle
            .or((info.output.components > 0).then(|| Swizzle::identity(src.swizzle.len())));
        lanes.is_none_or(|lanes| lanes == src.swizzle).then_some(())?;
        self.found.instrs.push(id);
        self.found.is_inexact |= mark == Mark::Inexact;
        if flags.intersects(EXACT) && mark != Mark::IgnoresExact {
            self.found.exact.get_or_insert(id);
        }
        for test in &pattern.tests {
            if let Some((_, preserved)) = RELAXATIONS.iter().find(|relaxation| relaxation.0 == test)
            {
                self.found.is_relaxed = true;
                self.require(!flags.contains(*preserved), || Blocker::Exact(id))?;
            } else if test == "contract" {
                self.found.is_inexact = true;
            } else {
                self.test(id, test, predicate::of_instr(edit, test, id), Blocker::Uses)?;
            }
        }
        if mark == Mark::Inexact && self.found.instrs.len() == 1 {
            self.found.is_relaxed = true;
            self.require(
                RELAXATIONS.iter().all(|relaxation| !flags.contains(relaxation.1)),
                || Blocker::Exact(id),
            )?;
        }
        let mut swap = 0;
        if pattern.commutes() {
            (swap, self.swaps) = (self.swaps as usize & 1, self.swaps >> 1);
        }
        pattern.operands().iter().enumerate().try_for_each(|(index, inner)| {
            let index = if index < 2 { index ^ swap } else { index };
            self.lay(inner, operand(&edit.function, src, index), info.inputs[index].base)
        })
    }

    fn test(
        &mut self,
        id: InstrId,
        test: &SmolStr,
        result: Option<bool>,
        blocker: fn(InstrId, SmolStr) -> Blocker,
    ) -> Option<()> {
        self.found.open.extend(result.is_none().then(|| (id, test.clone())));
        self.require(result != Some(false), || blocker(id, test.clone()))
    }

    fn finish(&mut self) -> Option<()> {
        match self.found.exact.filter(|_| self.found.is_inexact) {
            Some(id) if !self.found.blockers.contains(&Blocker::Exact(id)) => {
                self.require(false, || Blocker::Exact(id))
            }
            _ => Some(()),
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
