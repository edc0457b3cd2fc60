//! Which values are the same for a whole draw, by the rules that decide what may move.

use super::cost::Code;
use super::movable::{Anchor, Tie, ties_unless};
use crate::ir::{Cfg, FunctionId, InstrId, Mode, Shader, Table};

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
    let classify = |(id, tie): (InstrId, &Option<Tie>)| {
        let (root, anchor) = match *tie {
            None => return Uniformity::Uniform,
            Some(Tie::Own(anchor)) => (id, anchor),
            Some(Tie::Inherited { root, anchor, .. }) => (root, anchor),
        };
        match anchor {
            Anchor::Varies | Anchor::Variable(Mode::ShaderIn) => Uniformity::Varies(root),
            _ => Uniformity::Unsure(root),
        }
    };
    let mut table: Table<_, _> = ties.iter().map(classify).collect();
    // A tie names only the first cause, and stops at a loop's phis. Any varying source decides.
    let mut pending: Vec<_> = function.instrs().collect();
    while let Some(value) = pending.pop() {
        let Uniformity::Varies(root) = table[value] else { continue };
        for &user in &code.users[value] {
            if !matches!(table[user], Uniformity::Varies(_)) {
                table[user] = Uniformity::Varies(root);
                pending.push(user);
            }
        }
    }
    table
}
