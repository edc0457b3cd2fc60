//! Decodes the edges of an excerpt: its inputs, its results and its gaps.

use super::action::Action;
use crate::ir::{
    BlockId, Cfg, Function, InstrId, IntrinsicOp, Jump, Link, Mode, Node, Op, Type, Usage, Users,
};
use rustc_hash::FxHashSet;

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

    /// Whether a block ends an iteration that is partly left out, so that nothing says how its loop
    /// goes on.
    pub fn stops_after(&self, block: BlockId, next: Option<&Node>) -> bool {
        matches!(next, Some(Node::End(head)) if self.loops_with_gaps.contains(head))
            && matches!(self.function.jump_in(block), None | Some((_, Jump::Continue)))
    }

    /// The action of an instruction at an edge. Gives nothing for one that does what it would do in
    /// a whole shader.
    pub fn action(&self, id: InstrId) -> Option<Action> {
        let function = self.function;
        let instr = &function[id];
        if instr.is_input() {
            let pointee = self.users[id].iter().find_map(|&user| self.pointee(id, user));
            Some(pointee.map_or(Action::Input, |pointee| Action::Pointer(Box::new(pointee))))
        } else if instr.is_result() {
            Some(Action::Result(self.usage.of_lane(instr.srcs[0].value, 0)))
        } else if instr.is_gap() {
            Some(Action::Nothing)
        } else if function.rounded.contains(&id) && instr.constant().is_some() {
            Some(Action::Rounded)
        } else if self.jumps_in_outside_loop(id) {
            Some(Action::Effect)
        } else {
            None
        }
    }

    /// Whether an instruction is a `break` or a `continue` whose loop lies outside the excerpt.
    fn jumps_in_outside_loop(&self, id: InstrId) -> bool {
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
