//! What a pass is likely to have looked at when it changed an instruction: the operands, the
//! branches and loops around them, and the other accesses to the memory that they use.

use super::Finding;
use crate::analysis::address::{AccessLayout, MemoryKind};
use crate::diff::Diff;
use crate::interp::Site;
use crate::ir::{Cfg, Function, InstrId, IntrinsicOp, Mode, Node, Op, VarId};
use crate::print::Side;
use rustc_hash::{FxHashMap, FxHashSet};

/// Through how many operations the dependences are followed. Few of Mesa's patterns are deeper.
const MAX_DEPTH: u32 = 4;

/// The instructions of the earlier snapshot that the faulty change depends on.
pub(super) fn fault_dependences(finding: &Finding, diff: &Diff) -> FxHashSet<Site> {
    let mut sites = FxHashSet::default();
    let blamed = blamed_sites(finding, diff);
    for (function, body) in finding.before.bodies() {
        let roots = blamed.iter().filter(|site| site.function == function).map(|site| site.instr);
        sites.extend(dependences(body, roots.collect()).map(|instr| Site { function, instr }));
    }
    sites
}

/// The instructions of the earlier snapshot that the culprit names, or that those it names came
/// from.
pub(super) fn blamed_sites(finding: &Finding, diff: &Diff) -> Vec<Site> {
    let Some(culprit) = &finding.culprit else { return Vec::new() };
    let mut lines = Vec::new();
    for &(side, line) in culprit.sentence.mentions.iter().chain([&(culprit.side, culprit.line)]) {
        match side {
            Side::Before => lines.push(line),
            Side::After => {
                lines.extend(diff.counterpart(side, line));
                lines.extend(diff.replaced(line));
            }
        }
    }
    lines.into_iter().filter_map(Site::of).collect()
}

/// What an intrinsic reads or writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    Variable(VarId),
    Register(InstrId),
    /// All that a pointer of this mode can reach.
    Mode(Mode),
    Lowered(MemoryKind),
}

fn storage(function: &Function, id: InstrId) -> Vec<Storage> {
    let Some(op) = function[id].intrinsic_op() else { return Vec::new() };
    let of_operand = |value| match (function.variable_of(value), function[value].deref()) {
        (Some(variable), _) => Some(Storage::Variable(variable)),
        (None, Some(deref)) => Some(Storage::Mode(deref.mode)),
        _ if function[value].intrinsic_op() == Some(IntrinsicOp::DeclReg) => {
            Some(Storage::Register(value))
        }
        _ => None,
    };
    let mut storage = Vec::from_iter(function[id].operands().filter_map(of_operand));
    storage.extend(AccessLayout::of(op).map(|layout| Storage::Lowered(layout.memory)));
    storage
}

fn dependences(function: &Function, roots: Vec<InstrId>) -> impl Iterator<Item = InstrId> + use<> {
    let cfg = Cfg::of(function);
    let mut writers = FxHashMap::<_, Vec<_>>::default();
    let mut fences = Vec::new();
    for id in function.instrs().filter(|&id| !function[id].is_eliminable()) {
        for storage in storage(function, id) {
            writers.entry(storage).or_default().push(id);
        }
        if ["barrier", "emit_vertex"].iter().any(|word| function[id].opcode().contains(word)) {
            fences.push(id);
        }
    }
    // For each instruction reached, the most depth that was left there.
    let mut depths = FxHashMap::default();
    let mut followed = FxHashSet::default();
    let mut pending = Vec::from_iter(roots.into_iter().map(|id| (id, MAX_DEPTH)));
    while let Some((id, depth)) = pending.pop() {
        if depths.get(&id).is_some_and(|&visited| visited >= depth) {
            continue;
        }
        depths.insert(id, depth);
        pending.extend(
            control_dependences(function, &cfg, id).into_iter().map(|other| (other, depth)),
        );
        let instr = &function[id];
        // Derefs, branches and copies do not count towards the depth.
        let is_free = instr.deref().is_some()
            || instr.is_head()
            || instr.alu().is_some_and(|op| op.is_copy());
        if depth == 0 && !is_free {
            continue;
        }
        let next = if is_free { depth } else { depth - 1 };
        pending.extend(instr.operands().map(|value| (value, next)));
        for storage in storage(function, id) {
            if let Some(others) = writers.get(&storage)
                && followed.insert((storage, next))
            {
                pending.extend(others.iter().chain(&fences).map(|&other| (other, next)));
            }
        }
    }
    depths.into_keys()
}

/// The `if` or loop around an instruction, the one that a phi comes out of, and a loop's exits.
fn control_dependences(function: &Function, cfg: &Cfg, id: InstrId) -> Vec<InstrId> {
    let Some(block) = function.block_of(id) else { return Vec::new() };
    let mut controls = Vec::from_iter(cfg.scopes[block].map(|scope| scope.head));
    if function[id].is_phi() {
        if let Some([previous, _]) =
            function.layout.windows(2).find(|pair| pair[1] == Node::Block(block))
        {
            controls.extend(previous.head());
        }
    } else if function[id].is_loop()
        && let Some(extent) = function.extent_of(id)
    {
        let inside = function.instrs_among(extent.inside());
        controls.extend(inside.filter(|&id| matches!(function[id].op, Op::Jump(_))));
    }
    controls
}
