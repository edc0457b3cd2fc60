//! Removes control flow that is decided already, unreachable, or of no effect.

use super::replay::work;
use super::{Outcome, Pass, Reason, Recipe, Rewriter, Words};
use crate::ir::{
    Access, Branch, Edit, Extent, Function, InstrId, IntrinsicOp, Jump, Key, Mode, Node, Op,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const PASS: Pass = Pass {
    name: "dead_cf",
    mesa_names: &["nir_opt_dead_cf"],
    summary: "Remove constant ifs, unreachable code, and ifs and loops that do nothing",
    options: &[],
    changes_meaning: false,
    scope: "removes ifs, loops and the code that cannot be reached",
    replay: Recipe { outline: work, ..Recipe::PLAIN },
    run: |rw, _| {
        if rw.function.is_structured() {
            run(rw);
        }
        Ok(())
    },
};

#[derive(Clone, Copy, Debug)]
enum Why {
    Decided {
        condition: InstrId,
        taken: Branch,
    },
    NotTaken {
        head: InstrId,
        taken: Branch,
    },
    PhiDecided {
        head: InstrId,
        value: InstrId,
    },
    /// It comes after a jump, or after an `if` or loop that control never gets past.
    Unreachable {
        after: InstrId,
    },
    Useless {
        head: InstrId,
    },
    Needed(Need),
}

/// What keeps an `if` or loop.
#[derive(Clone, Copy, Debug)]
enum Need {
    Phi(InstrId),
    SideEffect(InstrId),
    Jump(InstrId),
    /// It reads memory that other invocations write, and so may be waiting for them.
    SharedRead(InstrId),
    Escapes {
        value: InstrId,
        user: InstrId,
    },
}

/// An `if` or loop that the walk is inside.
struct Open {
    head: InstrId,
    /// Control gets to its end: off the end of a branch, or by a `break`.
    is_left: bool,
}

fn run(rw: &mut Rewriter) {
    let (mut open, mut falls_through, mut position) = (Vec::<Open>::new(), true, 0);
    while let Some(&node) = rw.function.layout.get(position) {
        match node {
            Node::Block(block) => {
                while simplify_after(rw, position) {}
                let jump = rw.function.jump_in(block).map(|(_, jump)| jump);
                falls_through &= jump.is_none();
                if jump == Some(Jump::Break)
                    && let Some(innermost) = open.iter_mut().rfind(|open| rw[open.head].is_loop())
                {
                    innermost.is_left = true;
                }
            }
            Node::If(head) | Node::Loop(head) => {
                open.push(Open { head, is_left: false });
                falls_through = true;
            }
            Node::Else(_) | Node::Continue(_) | Node::End(_) => {
                let Some(construct) = open.last_mut() else { break };
                let (head, is_loop) = (construct.head, rw[construct.head].is_loop());
                construct.is_left |= falls_through && !is_loop;
                falls_through = true;
                if node == Node::End(head) && open.pop().is_some_and(|open| !open.is_left) {
                    remove_from(rw, position + 1, head);
                    falls_through = is_loop;
                }
            }
        }
        position += 1;
    }
}

/// Removes or opens up what directly follows the block at a position, and gives whether it did.
fn simplify_after(rw: &mut Rewriter, position: usize) -> bool {
    let Some(&(Node::If(head) | Node::Loop(head))) = rw.function.layout.get(position + 1) else {
        return false;
    };
    if let Some((jump, _)) = rw.function.jump_in(rw.function.block_at(position)) {
        if rw.may_rewrite(head) {
            let gone = rw.truncate(position);
            rw.record_all(gone, Why::Unreachable { after: jump });
        }
        return false;
    }
    let extent = rw.function.extent(position + 1);
    let condition = rw[head].operands().next();
    let decided = condition.and_then(|condition| match &rw[condition].op {
        Op::Const(bits) if bits[0] != 0 => Some((condition, Branch::Then)),
        Op::Const(_) | Op::Undef => Some((condition, Branch::Else)),
        _ => None,
    });
    if let Some((condition, taken)) = decided {
        return rw.may_rewrite(head) && {
            take_branch(rw, extent, taken);
            rw.record(head, Why::Decided { condition, taken });
            true
        };
    }
    if let Some(need) = need(rw, extent) {
        rw.record(head, Why::Needed(need));
        return false;
    }
    rw.may_rewrite(head) && {
        let gone = rw.delete_construct(extent.start);
        rw.record_all(gone, Why::Useless { head });
        true
    }
}

fn take_branch(rw: &mut Rewriter, extent: Extent, taken: Branch) {
    let (function, head) = (&rw.function, extent.head);
    let last = function.block_at(extent.branch(taken).end - 1);
    let jump = function.jump_in(last);
    let skipped = FxHashSet::from_iter(function.instrs_among(extent.branch(taken.other())));
    let phis = function.phis_in(function.block_at(extent.end + 1));
    let chosen = FxHashMap::from_iter(phis.map(|phi| (phi, function[phi].phi_source(last))));
    for id in rw.keep_branch(extent.start, taken) {
        let why = match (jump, chosen.get(&id).copied().flatten()) {
            _ if skipped.contains(&id) => Why::NotTaken { head, taken },
            (Some((after, _)), _) => Why::Unreachable { after },
            (None, Some(value)) => Why::PhiDecided { head, value },
            (None, None) => continue,
        };
        rw.record(id, why);
    }
}

/// Empties a list of nodes from the block at a position on.
fn remove_from(rw: &mut Rewriter, position: usize, after: InstrId) {
    let first = rw.function.instrs_among(position..rw.function.list_end(position)).next();
    if first.is_some_and(|first| rw.may_rewrite(first)) {
        let empty = rw.new_block();
        rw.function.layout.insert(position, Node::Block(empty));
        let gone = rw.truncate(position);
        rw.record_all(gone, Why::Unreachable { after });
    }
}

fn need(edit: &Edit, extent: Extent) -> Option<Need> {
    let function = &edit.function;
    if let Some(phi) = function.phis_in(function.block_at(extent.end + 1)).next() {
        return Some(Need::Phi(phi));
    }
    let mut loops = 0;
    for &node in &function.layout[extent.start..extent.end] {
        match node {
            Node::Loop(_) => loops += 1,
            Node::End(head) if function[head].is_loop() => loops -= 1,
            Node::Block(block) => {
                for id in function.instrs_in(block) {
                    match function[id].op {
                        Op::Jump(Jump::Break | Jump::Continue) if loops > 0 => {}
                        Op::Jump(_) => return Some(Need::Jump(id)),
                        _ if !function[id].is_eliminable() => return Some(Need::SideEffect(id)),
                        _ if reads_shared_memory(function, id) => {
                            return Some(Need::SharedRead(id));
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    let inside = FxHashSet::from_iter(function.instrs_among(extent.inside()));
    function.instrs_among(extent.inside()).find_map(|value| {
        let user = edit.users(value).into_iter().find(|user| !inside.contains(user))?;
        Some(Need::Escapes { value, user })
    })
}

fn reads_shared_memory(function: &Function, id: InstrId) -> bool {
    use IntrinsicOp::*;
    let Some(intrinsic) = function[id].intrinsic() else { return false };
    let may_change =
        !intrinsic.access(Key::Access).unwrap_or_default().contains(Access::REORDERABLE);
    match intrinsic.op {
        LoadDeref => {
            let mode = function[function[id].srcs[0].value].deref().map(|deref| deref.mode);
            may_change
                && matches!(mode, Some(Mode::Ssbo | Mode::Shared | Mode::Global | Mode::ShaderOut))
        }
        LoadSsbo | LoadSsboIntel | LoadGlobal => may_change,
        LoadShared | LoadShared2Amd | LoadOutput | LoadPerVertexOutput | LoadPerViewOutput => true,
        _ => false,
    }
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Decided { .. } => (Outcome::Acted, "constant-condition"),
            Self::NotTaken { .. } => (Outcome::Acted, "not-taken"),
            Self::PhiDecided { .. } => (Outcome::Acted, "phi-decided"),
            Self::Unreachable { .. } => (Outcome::Acted, "unreachable"),
            Self::Useless { .. } => (Outcome::Acted, "no-effect"),
            Self::Needed(Need::Phi(_) | Need::Escapes { .. }) => {
                (Outcome::Untouched, "result-used")
            }
            Self::Needed(Need::SideEffect(_)) => (Outcome::Untouched, "side-effect"),
            Self::Needed(Need::Jump(_)) => (Outcome::Untouched, "jump"),
            Self::Needed(Need::SharedRead(_)) => (Outcome::Refused, "shared-read"),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        match *self {
            Self::NotTaken { head, .. }
            | Self::PhiDecided { head, .. }
            | Self::Useless { head } => Some(head),
            Self::Unreachable { after } => Some(after),
            _ => None,
        }
    }

    fn explain(&self, w: &Words) -> String {
        let it = w.title(w.subject);
        match *self {
            Self::Decided { condition, taken } => {
                let value = match (&w.instr(condition).op, taken) {
                    (Op::Undef, _) => "undefined, which counts as false",
                    (_, Branch::Then) => "always true",
                    (_, Branch::Else) => "always false",
                };
                format!(
                    "{it} was replaced by its {}: {} is {value}.",
                    taken.name(),
                    w.name(condition)
                )
            }
            Self::NotTaken { head, taken } => {
                format!("{it} was deleted: {} always takes its {}.", w.title(head), taken.name())
            }
            Self::PhiDecided { head, value } => format!(
                "{it} was replaced by {}: {} always takes the branch that brings that.",
                w.name(value),
                w.title(head)
            ),
            Self::Unreachable { after } => {
                format!("{it} was deleted: control never gets past {} to it.", w.title(after))
            }
            Self::Useless { head } if head == w.subject => format!(
                "{it} was deleted: it has no side effect, and nothing after it reads its values."
            ),
            Self::Useless { head } => {
                format!("{it} was deleted with {}, which has no effect.", w.title(head))
            }
            Self::Needed(need) => {
                let need = match need {
                    Need::Phi(phi) => format!("the phi {} follows it", w.name(phi)),
                    Need::SideEffect(id) => format!("{} in it has a side effect", w.quote(id)),
                    Need::Jump(id) => format!("{} in it leads elsewhere", w.name(id)),
                    Need::SharedRead(id) => format!(
                        "{} in it reads memory that other invocations can write",
                        w.quote(id)
                    ),
                    Need::Escapes { value, user } => {
                        format!("{} after it reads {}", w.name(user), w.name(value))
                    }
                };
                let open = if w.instr(w.subject).is_loop() {
                    ""
                } else {
                    "its condition is no constant, and "
                };
                format!("{it} stays: {open}{need}.")
            }
        }
    }
}
