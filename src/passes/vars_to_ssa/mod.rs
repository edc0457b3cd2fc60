//! Turns local variables into SSA values, with phis where paths join.

mod cells;
mod reason;
mod values;

use super::lower_var_copies::{self, CopyOutcome};
use super::replay::hash_blocks;
use super::{Invocation, Pass, Recipe, Rewriter, TooLarge};
use crate::ir::{
    AluFlags, AluOp, ArrayIndex, Edit, Function, InstrId, IntrinsicOp, Op, Shader, Shape, Src,
    Swizzle,
};
use cells::{Cell, CellRef, PromotionBlockers};
use reason::Why;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use values::{FlowGraph, SsaBuilder};

pub(super) const PASS: Pass = Pass {
    name: "vars_to_ssa",
    mesa_names: &["nir_lower_vars_to_ssa"],
    summary: "Turn local variables into SSA values and phis",
    options: &[],
    changes_meaning: false,
    scope: "replaces the loads and stores of function_temp variables",
    replay: Recipe { outline, ..Recipe::DEFAULT },
    run,
};

/// The accesses that are left, and where the phis are.
fn outline(shader: &Shader) -> Vec<u64> {
    hash_blocks(shader, |function, id| {
        let instr = &function[id];
        let counts = instr.is_phi() || instr.accessed_derefs().next().is_some();
        if counts { Some((instr.opcode(), instr.shape())) } else { None }
    })
}

fn run(rw: &mut Rewriter, _: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let blockers = PromotionBlockers::of(function);
    let targets = |id: InstrId| {
        function[id].accessed_derefs().filter_map(|deref| CellRef::of(function, deref))
    };
    // The cells that can become values, in the order of their first access.
    let mut promotable = Vec::new();
    let mut accesses = FxHashMap::<Cell, Vec<InstrId>>::default();
    for id in function.instrs() {
        for CellRef { cell, deref, is_out_of_bounds } in targets(id) {
            if is_out_of_bounds {
                remove_out_of_bounds(rw, id);
            } else if let Some(blocker) = blockers.on(&cell) {
                rw.record(id, Why::Blocked { deref, blocker });
            } else if !cell.is_direct() {
                rw.record(id, Why::OnlyCopied);
            } else if !accesses.contains_key(&cell) {
                accesses.insert(cell.clone(), Vec::new());
                promotable.push(cell);
            }
        }
    }
    let mut in_large_copies = FxHashSet::default();
    for id in function.instrs() {
        let is_copy = function[id].intrinsic_op() == Some(IntrinsicOp::CopyDeref);
        if !is_copy
            || !targets(id).any(|target| promotable.iter().any(|cell| target.cell.covers(cell)))
        {
            continue;
        }
        let outcome = lower_var_copies::lower(rw, id)?;
        if outcome == CopyOutcome::Lowered {
            continue;
        }
        // What a whole copy reads or writes has to be in memory.
        let copied = Vec::from_iter(targets(id).map(|target| target.cell.variable));
        let in_memory =
            Vec::from_iter(promotable.extract_if(.., |cell| copied.contains(&cell.variable)));
        if outcome == CopyOutcome::TooLarge {
            rw.record(id, TooLarge);
            in_large_copies.extend(in_memory);
        }
    }
    for id in rw.function.instrs() {
        if let Some(deref) = rw[id].accessed_derefs().next()
            && let Some(target) = CellRef::of(&rw.function, deref)
            && let Some(list) = accesses.get_mut(&target.cell)
        {
            list.push(id);
        }
    }
    for cell in &in_large_copies {
        rw.record_all(accesses[cell].iter().copied(), TooLarge);
    }
    let graph = FlowGraph::of(function);
    for cell in promotable {
        promote(rw, &graph, &accesses[&cell]);
    }
    Ok(())
}

fn remove_out_of_bounds(rw: &mut Rewriter, id: InstrId) {
    if rw[id].intrinsic_op() != Some(IntrinsicOp::CopyDeref) && rw.may_rewrite(id) {
        rw.remove_all(&[id]);
        rw.record(id, Why::OutOfBounds);
    }
}

/// Replaces all loads and stores of one cell, as one rewrite.
fn promote(rw: &mut Rewriter, graph: &FlowGraph, accesses: &[InstrId]) {
    let Some(&first) = accesses.first() else { return };
    let Some(target) = CellRef::of(&rw.function, rw[first].srcs[0].value) else { return };
    let stored_or_loaded = rw[first].operands().nth(1).unwrap_or(first);
    let shape = target.shape(&rw.function).unwrap_or(rw[stored_or_loaded].shape());
    let stores = accesses.iter().filter(|&&id| rw[id].def.is_none());
    let writers = Vec::from_iter(stores.filter_map(|&id| rw.function.block_of(id)));
    let mut values = SsaBuilder::new(graph, shape, writers.clone());
    let access_size: u64 = accesses.iter().map(|&id| access_size(&rw.function, id, shape)).sum();
    if !rw.has_room_for(access_size + values.max_phi_sources()) {
        rw.record_all(accesses.iter().copied(), TooLarge);
        return;
    }
    if !rw.may_rewrite(first) {
        return;
    }
    let mut derefs = Vec::new();
    for &id in accesses {
        let leaf = rw[id].srcs[0].value;
        let Some(block) = rw.function.block_of(id) else { return };
        let Some(CellRef { deref, .. }) = CellRef::of(&rw.function, leaf) else { return };
        let component = if deref == leaf { None } else { Some(leaf) };
        rw.go_before(id);
        if rw[id].def.is_some() {
            let value = values.read(rw, block);
            let loaded = read(rw, value, component);
            rw.replace(id, loaded);
            rw.record(id, Why::Load { deref, value });
            rw.record(loaded, Why::Loaded { deref, load: id });
        } else {
            let value = write(rw, id, component, shape, |edit| values.read(edit, block));
            values.write(block, value);
            rw.remove(id);
            rw.record(id, Why::Store { deref, value });
        }
        derefs.push(deref);
    }
    let phis = Arc::<[_]>::from(values.finish(rw));
    for &phi in phis.iter() {
        let is_written = writers.contains(&phi.origin);
        rw.record(phi.id, Why::Phi { deref: target.deref, phi, is_written });
    }
    rw.record_all(derefs, Why::Promoted(phis));
}

/// An upper bound on the code that replaces a load or store. Selecting a component by a computed
/// index takes up to four instructions for each lane.
fn access_size(function: &Function, access: InstrId, shape: Shape) -> u64 {
    let leaf = function[access].srcs[0].value;
    let is_computed = function.array_index(&function[leaf]) == Some(ArrayIndex::Value);
    if is_computed { 4 * shape.width() as u64 } else { 2 }
}

/// A `mov` of the value, or of the component that a deref picks.
fn read(edit: &mut Edit, value: InstrId, component: Option<InstrId>) -> InstrId {
    let shape = edit[value].shape();
    let Some(link) = component else {
        let all = Src { value, swizzle: Swizzle::identity(shape.width()) };
        return edit.emit(Op::Alu(AluOp::Mov, AluFlags::empty()), &[all], Some(shape));
    };
    let lane = |edit: &mut Edit, lane| edit.vector(&[(value, lane)]);
    if let Some(ArrayIndex::Literal(index)) = edit.function.array_index(&edit[link]) {
        return lane(edit, (index as usize).min(shape.width() - 1));
    }
    let mut selected = lane(edit, 0);
    for index in 1..shape.width() {
        let operands = [is_index(edit, link, &[index as u64]), lane(edit, index), selected];
        selected = edit.alu(AluOp::Bcsel, &operands);
    }
    selected
}

/// Emits what a cell holds after a store. `old` gives the value before, and is called only if the
/// store leaves some lanes alone.
fn write(
    edit: &mut Edit,
    store: InstrId,
    component: Option<InstrId>,
    shape: Shape,
    old: impl FnOnce(&mut Edit) -> InstrId,
) -> InstrId {
    let value = edit[store].srcs[1].value;
    // For each lane of the cell, the lane of `value` that the store puts there.
    let mut written = vec![None; shape.width()];
    if let Some(link) = component {
        let Some(ArrayIndex::Literal(index)) = edit.function.array_index(&edit[link]) else {
            let lanes = Vec::from_iter(0..shape.components.into());
            let operands = [is_index(edit, link, &lanes), value, old(edit)];
            return edit.alu(AluOp::Bcsel, &operands);
        };
        if (0..shape.width() as i64).contains(&index) {
            written[index as usize] = Some(0);
        }
    } else {
        let mask = edit[store].intrinsic().map_or(0, |store| store.write_mask());
        for lane in (0..shape.width()).filter(|lane| mask >> lane & 1 == 1) {
            written[lane] = Some(lane);
        }
    }
    if written.iter().all(Option::is_some) {
        return value;
    }
    let old = old(edit);
    let lanes = written.into_iter().enumerate().map(|(lane, from)| match from {
        Some(from) => (value, from),
        None => (old, lane),
    });
    edit.vector(&Vec::from_iter(lanes))
}

/// Compares a link's computed index with some numbers.
fn is_index(edit: &mut Edit, link: InstrId, numbers: &[u64]) -> InstrId {
    let index = edit[link].operands().next_back().unwrap_or(link);
    let numbers = edit.constant(edit[index].shape().bits, numbers);
    edit.alu(AluOp::Ieq, &[index, numbers])
}
