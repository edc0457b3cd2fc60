//! What a pass is likely to have looked at when it changed an instruction: the operands, the
//! branches and loops around them, and the other accesses to the memory that they use.

use super::Finding;
use crate::analysis::address::{Layout, Memory};
use crate::diff::Diff;
use crate::interp::Site;
use crate::ir::{Cfg, Function, InstrId, IntrinsicOp, Mode, Node, Op, VarId};
use crate::print::Side;
use rustc_hash::{FxHashMap, FxHashSet};

/// Through how many operations the dependences are followed. Few of Mesa's patterns are deeper.
const DEPTH: u32 = 4;

/// The instructions of the earlier snapshot that the faulty change depends on.
pub(super) fn context(finding: &Finding, diff: &Diff) -> FxHashSet<Site> {
    let mut sites = FxHashSet::default();
    let changed = changed(finding, diff);
    for (function, body) in finding.before.bodies() {
        let roots = changed.iter().filter(|site| site.function == function).map(|site| site.instr);
        let found = dependences(body, roots.collect());
        sites.extend(found.map(|instr| Site { function, instr }));
    }
    sites
}

/// What the first wrong value stands for in the earlier snapshot.
pub(super) fn changed(finding: &Finding, diff: &Diff) -> Vec<Site> {
    let mut lines = Vec::new();
    if let Some(culprit) = &finding.culprit {
        for &(side, line) in culprit.sentence.mentions.iter().chain([&(culprit.side, culprit.line)])
        {
            match side {
                Side::Before => lines.push(line),
                Side::After => lines
                    .extend(diff.counterpart(side, line).into_iter().chain(diff.replaced(line))),
            }
        }
    }
    lines.into_iter().filter_map(Site::of).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    Variable(VarId),
    Register(InstrId),
    /// All that a pointer of this mode can reach.
    Mode(Mode),
    Lowered(Memory),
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
    storage.extend(Layout::of(op).map(|layout| Storage::Lowered(layout.memory)));
    storage
}

fn dependences(function: &Function, roots: Vec<InstrId>) -> impl Iterator<Item = InstrId> + use<> {
    let cfg = Cfg::of(function);
    let (mut writers, mut fences) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for id in function.instrs().filter(|&id| !function[id].is_eliminable()) {
        for storage in storage(function, id) {
            writers.entry(storage).or_default().push(id);
        }
        if ["barrier", "emit_vertex"].iter().any(|word| function[id].opcode().contains(word)) {
            fences.push(id);
        }
    }
    let (mut depths, mut followed) = (FxHashMap::default(), FxHashSet::default());
    let mut pending = Vec::from_iter(roots.into_iter().map(|id| (id, DEPTH)));
    while let Some((id, depth)) = pending.pop() {
        if depths.get(&id).is_some_and(|&known| known >= depth) {
            continue;
        }
        depths.insert(id, depth);
        pending.extend(control(function, &cfg, id).into_iter().map(|other| (other, depth)));
        let instr = &function[id];
        let is_free = instr.deref().is_some()
            || instr.is_head()
            || instr.alu().is_some_and(|op| op.is_copy());
        let Some(next) = depth.checked_sub(u32::from(!is_free)) else { continue };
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
fn control(function: &Function, cfg: &Cfg, id: InstrId) -> Vec<InstrId> {
    let Some(block) = function.block_of(id) else { return Vec::new() };
    let mut found = Vec::from_iter(cfg.scopes[block].map(|scope| scope.head));
    if function[id].is_phi() {
        let mut pairs = function.layout.windows(2);
        found.extend(
            pairs.find(|pair| pair[1] == Node::Block(block)).and_then(|pair| pair[0].head()),
        );
    } else if function[id].is_loop()
        && let Some(extent) = function.extent_of(id)
    {
        let inside = function.instrs_among(extent.inside());
        found.extend(inside.filter(|&own| matches!(function[own].op, Op::Jump(_))));
    }
    found
}
