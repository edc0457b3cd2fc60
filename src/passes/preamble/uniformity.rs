//! Which values are the same for a whole draw, by the rules that decide what may move. A loop's
//! phi may not move, but is uniform if it has the same value for everyone in each round.

use super::cost::AnalysedFunction;
use super::movable::{MoveBlocker, RootCause, blockers_with};
use crate::ir::{Cfg, Function, FunctionId, InstrId, Jump, Mode, Node, Op, Shader, Table};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Uniformity {
    Uniform,
    /// The result depends on this value, which differs between invocations.
    Varies(InstrId),
    /// The result depends on this value, which the rules do not know to be uniform.
    Unsure(InstrId),
}

pub(crate) fn uniformity(shader: &Shader, id: FunctionId) -> Table<InstrId, Uniformity> {
    let function = &shader.functions[id];
    let code =
        AnalysedFunction { shader, function, users: function.users(), cfg: Cfg::of(function) };
    // A load that must not run early still gives everyone the same value.
    let blockers = blockers_with(&code, None, |_| true);
    let has_gotos = function
        .instrs()
        .any(|id| matches!(function[id].op, Op::Jump(Jump::Goto(_) | Jump::GotoIf(..))));
    // Everything starts out uniform, so that a cycle with no other cause stays so.
    let mut table = function.arena().side(Uniformity::Uniform);
    for id in function.instrs() {
        table[id] = match blockers[id] {
            Some(MoveBlocker::Direct(RootCause::LoopPhi | RootCause::JumpPhi)) if !has_gotos => {
                continue;
            }
            Some(MoveBlocker::Direct(RootCause::Varies | RootCause::Variable(Mode::ShaderIn))) => {
                Uniformity::Varies(id)
            }
            Some(MoveBlocker::Direct(_)) => Uniformity::Unsure(id),
            _ => continue,
        };
    }
    let control_dependents = control_dependents(function);
    let mut pending = Vec::from_iter(function.instrs());
    while let Some(value) = pending.pop() {
        for &user in code.users[value].iter().chain(&control_dependents[value]) {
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

/// What depends on each `if` and loop by control flow: its phis, and for an `if` around a `break`
/// or `continue`, the loop that the jump belongs to.
fn control_dependents(function: &Function) -> Table<InstrId, Vec<InstrId>> {
    let mut control_dependents = function.arena().side(Vec::new());
    let mut open: Vec<InstrId> = Vec::new();
    // The construct whose paths join in the next block.
    let mut merging = None;
    for node in &function.layout {
        match *node {
            Node::If(head) => open.push(head),
            Node::Loop(head) => {
                open.push(head);
                merging = Some(head);
            }
            Node::Continue(head) => merging = Some(head),
            Node::End(head) => {
                open.pop();
                merging = Some(head);
            }
            Node::Else(_) => {}
            Node::Block(block) => {
                if let Some(head) = merging.take() {
                    control_dependents[head]
                        .extend(function.instrs_in(block).filter(|&id| function[id].is_phi()));
                }
                let is_loop = |&head: &InstrId| matches!(function[head].op, Op::Loop(..));
                if let Some((_, Jump::Break | Jump::Continue)) = function.jump_in(block)
                    && let Some(depth) = open.iter().rposition(is_loop)
                {
                    for &head in &open[depth + 1..] {
                        control_dependents[head].push(open[depth]);
                    }
                }
            }
        }
    }
    control_dependents
}
