//! Removes control flow that is decided already, unreachable, or of no effect.

use super::replay::hash_work;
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
    replay: Recipe { outline: hash_work, ..Recipe::DEFAULT },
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
    /// The code comes after a jump, or after an `if` or loop that control never gets past.
    Unreachable {
        after: InstrId,
    },
    Useless {
        head: InstrId,
    },
    Kept(KeepReason),
}

/// What keeps an `if` or loop.
#[derive(Clone, Copy, Debug)]
enum KeepReason {
    Phi(InstrId),
    SideEffect(InstrId),
    Jump(InstrId),
    /// This load reads memory that other invocations write, so the code may be waiting for them.
    SharedRead(InstrId),
    Escapes {
        value: InstrId,
        user: InstrId,
    },
}

/// An `if` or loop that the walk is inside.
struct OpenConstruct {
    head: InstrId,
    /// Whether control gets past it: off the end of a branch, or by a `break`.
    is_exited: bool,
}

fn run(rw: &mut Rewriter) {
    let mut open: Vec<OpenConstruct> = Vec::new();
    let mut falls_through = true;
    let mut position = 0;
    while let Some(&node) = rw.function.layout.get(position) {
        match node {
            Node::Block(block) => {
                while simplify_after(rw, position) {}
                let jump = rw.function.jump_in(block).map(|(_, jump)| jump);
                falls_through &= jump.is_none();
                if jump == Some(Jump::Break)
                    && let Some(innermost) = open.iter_mut().rfind(|open| rw[open.head].is_loop())
                {
                    innermost.is_exited = true;
                }
            }
            Node::If(head) | Node::Loop(head) => {
                open.push(OpenConstruct { head, is_exited: false });
                falls_through = true;
            }
            Node::Else(_) | Node::Continue(_) | Node::End(_) => {
                let Some(construct) = open.last_mut() else { break };
                let head = construct.head;
                let is_loop = rw[head].is_loop();
                construct.is_exited |= falls_through && !is_loop;
                falls_through = true;
                if node == Node::End(head) {
                    if !construct.is_exited {
                        remove_from(rw, position + 1, head);
                        falls_through = is_loop;
                    }
                    open.pop();
                }
            }
        }
        position += 1;
    }
}

/// Simplifies the `if` or loop that directly follows the block at a position. Returns whether that
/// may have brought another one next to the block.
fn simplify_after(rw: &mut Rewriter, position: usize) -> bool {
    let Some(&(Node::If(head) | Node::Loop(head))) = rw.function.layout.get(position + 1) else {
        return false;
    };
    if let Some((jump, _)) = rw.function.jump_in(rw.function.block_at(position)) {
        if rw.may_rewrite(head) {
            let removed = rw.truncate(position);
            rw.record_all(removed, Why::Unreachable { after: jump });
        }
        return false;
    }
    let extent = rw.function.extent(position + 1);
    if let Some((condition, taken)) = decided_branch(&rw.function, head) {
        if !rw.may_rewrite(head) {
            return false;
        }
        take_branch(rw, extent, taken);
        rw.record(head, Why::Decided { condition, taken });
        return true;
    }
    if let Some(reason) = keep_reason(rw, extent) {
        rw.record(head, Why::Kept(reason));
        return false;
    }
    if !rw.may_rewrite(head) {
        return false;
    }
    let removed = rw.delete_construct(extent.start);
    rw.record_all(removed, Why::Useless { head });
    true
}

/// The condition of an `if` and the branch that it always takes, if it is constant or undefined.
fn decided_branch(function: &Function, head: InstrId) -> Option<(InstrId, Branch)> {
    let condition = function[head].operands().next()?;
    match &function[condition].op {
        Op::Const(bits) if bits[0] != 0 => Some((condition, Branch::Then)),
        Op::Const(_) | Op::Undef => Some((condition, Branch::Else)),
        _ => None,
    }
}

fn take_branch(rw: &mut Rewriter, extent: Extent, taken: Branch) {
    let function = &rw.function;
    let head = extent.head;
    let last = function.block_at(extent.branch(taken).end - 1);
    let jump = function.jump_in(last);
    let skipped = FxHashSet::from_iter(function.instrs_among(extent.branch(taken.other())));
    let phis = function.phis_in(function.block_at(extent.end + 1));
    let chosen = FxHashMap::from_iter(phis.map(|phi| (phi, function[phi].phi_source(last))));
    for id in rw.keep_branch(extent.start, taken) {
        let why = if skipped.contains(&id) {
            Why::NotTaken { head, taken }
        } else if let Some((after, _)) = jump {
            Why::Unreachable { after }
        } else if let Some(&Some(value)) = chosen.get(&id) {
            Why::PhiDecided { head, value }
        } else {
            continue;
        };
        rw.record(id, why);
    }
}

/// Empties a list of nodes from the block at a position on.
fn remove_from(rw: &mut Rewriter, position: usize, after: InstrId) {
    let first = rw.function.instrs_among(position..rw.function.list_end(position)).next();
    if let Some(first) = first
        && rw.may_rewrite(first)
    {
        let empty = rw.new_block();
        rw.function.layout.insert(position, Node::Block(empty));
        let removed = rw.truncate(position);
        rw.record_all(removed, Why::Unreachable { after });
    }
}

fn keep_reason(edit: &Edit, extent: Extent) -> Option<KeepReason> {
    let function = &edit.function;
    if let Some(phi) = function.phis_in(function.block_at(extent.end + 1)).next() {
        return Some(KeepReason::Phi(phi));
    }
    let mut loops = 0;
    for &node in &function.layout[extent.start..extent.end] {
        match node {
            Node::Loop(_) => loops += 1,
            Node::End(head) if function[head].is_loop() => loops -= 1,
            Node::Block(block) => {
                for id in function.instrs_in(block) {
                    if let Op::Jump(jump) = &function[id].op {
                        let stays_inside =
                            loops > 0 && matches!(jump, Jump::Break | Jump::Continue);
                        if !stays_inside {
                            return Some(KeepReason::Jump(id));
                        }
                    } else if !function[id].is_eliminable() {
                        return Some(KeepReason::SideEffect(id));
                    } else if reads_shared_memory(function, id) {
                        return Some(KeepReason::SharedRead(id));
                    }
                }
            }
            _ => {}
        }
    }
    let inside = FxHashSet::from_iter(function.instrs_among(extent.inside()));
    function.instrs_among(extent.inside()).find_map(|value| {
        let user = edit.users(value).into_iter().find(|user| !inside.contains(user))?;
        Some(KeepReason::Escapes { value, user })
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
            Self::Kept(KeepReason::Phi(_) | KeepReason::Escapes { .. }) => {
                (Outcome::Untouched, "result-used")
            }
            Self::Kept(KeepReason::SideEffect(_)) => (Outcome::Untouched, "side-effect"),
            Self::Kept(KeepReason::Jump(_)) => (Outcome::Untouched, "jump"),
            Self::Kept(KeepReason::SharedRead(_)) => (Outcome::Refused, "shared-read"),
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
        let subject = w.title(w.subject);
        match *self {
            Self::Decided { condition, taken } => {
                let value = match (&w.instr(condition).op, taken) {
                    (Op::Undef, _) => "undefined, which counts as false",
                    (_, Branch::Then) => "always true",
                    (_, Branch::Else) => "always false",
                };
                format!(
                    "{subject} was replaced by its {}: {} is {value}.",
                    taken.name(),
                    w.name(condition)
                )
            }
            Self::NotTaken { head, taken } => {
                format!(
                    "{subject} was deleted: {} always takes its {}.",
                    w.title(head),
                    taken.name()
                )
            }
            Self::PhiDecided { head, value } => format!(
                "{subject} was replaced by {}: {} always takes the branch that brings that.",
                w.name(value),
                w.title(head)
            ),
            Self::Unreachable { after } => {
                format!("{subject} was deleted: control never gets past {} to it.", w.title(after))
            }
            Self::Useless { head } if head == w.subject => format!(
                "{subject} was deleted: it has no side effect, and nothing after it reads its \
                 values."
            ),
            Self::Useless { head } => {
                format!("{subject} was deleted with {}, which has no effect.", w.title(head))
            }
            Self::Kept(reason) => {
                let reason = match reason {
                    KeepReason::Phi(phi) => format!("the phi {} follows it", w.name(phi)),
                    KeepReason::SideEffect(id) => {
                        format!("{} in it has a side effect", w.quote(id))
                    }
                    KeepReason::Jump(id) => format!("{} in it leads elsewhere", w.name(id)),
                    KeepReason::SharedRead(id) => format!(
                        "{} in it reads memory that other invocations can write",
                        w.quote(id)
                    ),
                    KeepReason::Escapes { value, user } => {
                        format!("{} after it reads {}", w.name(user), w.name(value))
                    }
                };
                let condition_clause = if w.instr(w.subject).is_loop() {
                    ""
                } else {
                    "its condition is no constant, and "
                };
                format!("{subject} stays: {condition_clause}{reason}.")
            }
        }
    }
}
