//! Runs the edges of an excerpt: the values that come into it, and those that leave it.

use super::action::Action;
use super::machine::Machine;
use super::program::{Operation, Purpose};
use super::registers::Lane;
use super::scalar::{Marks, Scalar};
use super::world::{Area, Kind, Location, Object, Root};
use crate::ir::{
    Base, BlockId, Cfg, Divergence, Function, InstrId, IntrinsicOp, Jump, Link, Mode, Node, Op,
    Type, Usage, Users, to_float,
};
use rustc_hash::FxHashSet;

/// Mesa prints six decimals, and from a million up seven digits.
const ROUNDING: f64 = 5e-7;

/// What is known of an excerpt as a whole, which the actions at its edges depend on.
pub(super) struct Edges<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    users: Users,
    usage: Usage,
    loops_with_gaps: FxHashSet<InstrId>,
}

impl<'a> Edges<'a> {
    pub fn of(function: &'a Function, cfg: &'a Cfg) -> Self {
        let gaps = function.instrs().filter(|&id| function[id].is_gap());
        let scopes = gaps.filter_map(|gap| Some(cfg.scopes[function.block_of(gap)?]?.head));
        let loops_with_gaps = scopes.filter(|&head| function[head].is_loop()).collect();
        Self { function, cfg, users: function.users(), usage: Usage::of(function), loops_with_gaps }
    }

    /// Whether a block ends a round that is partly left out. Nothing says how its loop goes on.
    pub fn stops_after(&self, block: BlockId, next: Option<&Node>) -> bool {
        matches!(next, Some(Node::End(head)) if self.loops_with_gaps.contains(head))
            && matches!(self.function.jump_in(block), None | Some((_, Jump::Continue)))
    }

    /// Gives nothing for an instruction that does what it would do in a whole shader.
    pub fn action(&self, id: InstrId) -> Option<Action> {
        let (function, instr) = (self.function, &self.function[id]);
        if instr.is_input() {
            let pointee = self.users[id].iter().find_map(|&user| self.pointee(id, user));
            Some(pointee.map_or(Action::Input, |pointee| Action::Pointer(Box::new(pointee))))
        } else if instr.is_result() {
            Some(Action::Result(self.usage.of_lane(instr.srcs[0].value, 0)))
        } else if instr.is_gap() {
            Some(Action::Nothing)
        } else if function.rounded.contains(&id) && instr.constant().is_some() {
            Some(Action::Rounded)
        } else if self.is_about_outside_loop(id) {
            Some(Action::Effect)
        } else {
            None
        }
    }

    /// Whether it is a `break` or a `continue` whose loop lies outside the excerpt.
    fn is_about_outside_loop(&self, id: InstrId) -> bool {
        let leaves = |block: BlockId| self.cfg.successors[block][..] == [self.function.exit];
        matches!(self.function[id].op, Op::Jump(Jump::Break | Jump::Continue))
            && self.function.block_of(id).is_some_and(leaves)
    }

    /// What a value points to, if one of its users takes it as a deref.
    fn pointee(&self, value: InstrId, user: InstrId) -> Option<(Mode, Type)> {
        let instr = &self.function[user];
        if instr.intrinsic_op() == Some(IntrinsicOp::CopyDeref) {
            let other = instr.operands().find_map(|end| self.function[end].deref())?;
            return Some((Mode::Global, other.ty.uncounted()));
        } else if instr.operands().next() != Some(value) {
            return None;
        }
        if let Some(deref) = instr.deref() {
            let mut ty = deref.ty.uncounted();
            match deref.link {
                Link::Array(_) => ty.lengths.insert(0, 0),
                Link::Member(_) => ty = Type::named("struct"),
                Link::PtrAsArray(_) => {}
                Link::Var(_) | Link::Cast { .. } => return None,
            }
            return Some((if deref.mode == Mode::System { Mode::Uniform } else { deref.mode }, ty));
        }
        let data = match instr.intrinsic_op()? {
            IntrinsicOp::StoreDeref => instr.operands().nth(1)?,
            IntrinsicOp::LoadDeref | IntrinsicOp::DerefAtomic | IntrinsicOp::DerefAtomicSwap => {
                user
            }
            _ => return None,
        };
        let ty = Type::of_shape(self.function[data].shape(), self.usage.of_lane(data, 0));
        Some((Mode::Global, ty))
    }
}

/// Memory that goes by the name of the value through which an excerpt reaches it.
pub(super) fn root(name: &str, mode: Mode) -> Root {
    Root::Named { stage: None, mode, name: name.into(), twin: 0 }
}

impl Machine<'_> {
    /// Each invocation has its own, unless the text marks the value as convergent.
    pub(super) fn input(&mut self, operation: &Operation, active: &[Lane]) {
        let Some(def) = self.program.instr(operation).def else { return };
        let object = Object::Input { number: def.number, size: def.shape.bits };
        let object = self.world.object(object, Area::Uniform);
        self.world.objects[object].is_vector |= def.shape.components > 1;
        self.give(operation, active, |machine, lane, component| {
            let invocation = match def.divergence {
                Some(Divergence::Convergent) => 0,
                _ => machine.invocation(lane).number,
            };
            let purpose = machine.program.registers[operation.results[component]].purpose;
            let location = Location { object, index: component as u64, invocation };
            let place = machine.world.place(location, Kind::guessed(purpose, def.shape.bits));
            machine.read(lane, place, 0xf)
        });
    }

    pub(super) fn result(&mut self, operation: &Operation, base: Option<Base>, active: &[Lane]) {
        let (name, value) = (self.program.instr(operation).result_name(), &operation.operands[0]);
        let object = self.world.object(Object::Result(name), Area::Event);
        self.world.objects[object].is_vector |= value.len() > 1;
        for (component, &register) in (0..).zip(value) {
            let purpose = Purpose::of(base).max(Purpose::Unsigned);
            let kind = Kind::guessed(purpose, self.program.size(register));
            for &lane in active {
                let scalar = self.get(register, lane);
                if !scalar.has(Marks::POINTER) {
                    self.note(lane, None, Location::new(object, component), kind, scalar);
                }
            }
        }
    }

    pub(super) fn rounded_constant(&mut self, operation: &Operation, active: &[Lane]) {
        let instr = self.program.instr(operation);
        let Some(lanes) = instr.constant() else { return };
        self.give(operation, active, |_, _, component| {
            let magnitude = to_float(lanes[component], instr.shape().bits).abs();
            Scalar::new(lanes[component]).with_error(ROUNDING * magnitude.max(1.0))
        });
    }
}
