//! Which values are the same for a whole draw, by the rules that decide what may move. A loop's
//! phi may not move, but is uniform if it has the same value for everyone in each round.

use super::cost::Code;
use super::movable::{Anchor, Tie, ties_unless};
use crate::ir::{Cfg, Function, FunctionId, InstrId, Jump, Mode, Node, Op, Shader, Table};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Uniformity {
    Uniform,
    /// It depends on this value, which each invocation has its own of.
    Varies(InstrId),
    /// It depends on this value, which the rules do not vouch for.
    Unsure(InstrId),
}

pub(crate) fn uniformity(shader: &Shader, id: FunctionId) -> Table<InstrId, Uniformity> {
    let function = &shader.functions[id];
    let code = Code { shader, function, users: function.users(), cfg: Cfg::of(function) };
    // A load that must not run early still gives everyone the same value.
    let ties = ties_unless(&code, None, |_| true);
    let has_gotos = function
        .instrs()
        .any(|id| matches!(function[id].op, Op::Jump(Jump::Goto(_) | Jump::GotoIf(..))));
    // Everything starts out uniform, so that a cycle with no other cause stays so.
    let mut table = function.arena().side(Uniformity::Uniform);
    for id in function.instrs() {
        table[id] = match ties[id] {
            Some(Tie::Own(Anchor::LoopPhi | Anchor::JumpPhi)) if !has_gotos => continue,
            Some(Tie::Own(Anchor::Varies | Anchor::Variable(Mode::ShaderIn))) => {
                Uniformity::Varies(id)
            }
            Some(Tie::Own(_)) => Uniformity::Unsure(id),
            _ => continue,
        };
    }
    let (steered, mut pending) = (steered(function), Vec::from_iter(function.instrs()));
    while let Some(value) = pending.pop() {
        for &user in code.users[value].iter().chain(&steered[value]) {
            if let (Uniformity::Varies(_), Uniformity::Uniform | Uniformity::Unsure(_))
            | (Uniformity::Unsure(_), Uniformity::Uniform) = (table[value], table[user])
            {
                table[user] = table[value];
                pending.push(user);
            }
        }
    }
    table
}

/// What each `if` and loop decides: its phis, and for an `if` around a jump, the loop that it leaves.
fn steered(function: &Function) -> Table<InstrId, Vec<InstrId>> {
    let mut steered = function.arena().side(Vec::new());
    let (mut open, mut merging) = (Vec::<InstrId>::new(), None);
    for node in &function.layout {
        match *node {
            Node::If(head) => open.push(head),
            Node::Loop(head) => {
                open.push(head);
                merging = Some(head);
            }
            Node::Continue(head) => merging = Some(head),
            Node::End(head) => (_, merging) = (open.pop(), Some(head)),
            Node::Else(_) => {}
            Node::Block(block) => {
                if let Some(head) = merging.take() {
                    steered[head]
                        .extend(function.instrs_in(block).filter(|&id| function[id].is_phi()));
                }
                let is_loop = |&head: &InstrId| matches!(function[head].op, Op::Loop(..));
                if let Some((_, Jump::Break | Jump::Continue)) = function.jump_in(block)
                    && let Some(depth) = open.iter().rposition(is_loop)
                {
                    open[depth + 1..].iter().for_each(|&head| steered[head].push(open[depth]));
                }
            }
        }
    }
    steered
}
