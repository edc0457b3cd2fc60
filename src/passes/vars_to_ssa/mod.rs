//! Turns local variables into SSA values, with phis where paths join.

mod cells;
mod reason;
mod values;

use super::lower_var_copies::{self, CopyOutcome};
use super::replay::census;
use super::{Invocation, Pass, Recipe, Rewriter, TooLarge};
use crate::ir::{
    AluFlags, AluOp, ArrayIndex, Edit, Function, InstrId, IntrinsicOp, Op, Shader, Shape, Src,
    Swizzle,
};
use cells::{Cell, Holds, Target};
use reason::Why;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use values::{Graph, Values};

pub(super) const PASS: Pass = Pass {
    name: "vars_to_ssa",
    mesa_names: &["nir_lower_vars_to_ssa"],
    summary: "Turn local variables into SSA values and phis",
    options: &[],
    changes_meaning: false,
    scope: "replaces the loads and stores of function_temp variables",
    replay: Recipe { outline, ..Recipe::PLAIN },
    run,
};

/// The accesses that are left, and where the phis are.
fn outline(shader: &Shader) -> Vec<u64> {
    census(shader, |function, id| {
        let counts = function[id].is_phi() || function[id].accessed_derefs().next().is_some();
        counts.then(|| (function[id].opcode(), function[id].shape()))
    })
}

fn run(rw: &mut Rewriter, _: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let holds = Holds::of(function);
    let targets = |id: InstrId| {
        function[id].accessed_derefs().filter_map(|deref| Target::of(function, deref))
    };
    let (mut free, mut accesses) = (Vec::new(), FxHashMap::<Cell, Vec<InstrId>>::default());
    for id in function.instrs() {
        for Target { cell, deref, is_out_of_bounds } in targets(id) {
            match holds.on(&cell) {
                _ if is_out_of_bounds => drop_access(rw, id),
                Some(hold) => rw.record(id, Why::Held { deref, hold }),
                None if !cell.is_direct() => rw.record(id, Why::OnlyCopied),
                None if accesses.insert(cell.clone(), Vec::new()).is_none() => free.push(cell),
                None => {}
            }
        }
    }
    let mut in_large_copies = FxHashSet::default();
    for id in function.instrs() {
        let is_copy = function[id].intrinsic_op() == Some(IntrinsicOp::CopyDeref);
        if !is_copy || !targets(id).any(|target| free.iter().any(|cell| target.cell.covers(cell))) {
            continue;
        }
        let outcome = lower_var_copies::lower(rw, id)?;
        if outcome == CopyOutcome::Lowered {
            continue;
        }
        // What a whole copy reads or writes has to be in memory.
        let copied = Vec::from_iter(targets(id).map(|target| target.cell.variable));
        let in_memory = Vec::from_iter(free.extract_if(.., |cell| copied.contains(&cell.variable)));
        if outcome == CopyOutcome::TooLarge {
            rw.record(id, TooLarge);
            in_large_copies.extend(in_memory);
        }
    }
    for id in rw.function.instrs() {
        let target =
            rw[id].accessed_derefs().next().and_then(|deref| Target::of(&rw.function, deref));
        if let Some(list) = target.and_then(|target| accesses.get_mut(&target.cell)) {
            list.push(id);
        }
    }
    for cell in &in_large_copies {
        rw.record_all(accesses[cell].iter().copied(), TooLarge);
    }
    let graph = Graph::of(function);
    for cell in free {
        promote(rw, &graph, &accesses[&cell]);
    }
    Ok(())
}

fn drop_access(rw: &mut Rewriter, id: InstrId) {
    if rw[id].intrinsic_op() != Some(IntrinsicOp::CopyDeref) && rw.may_rewrite(id) {
        rw.remove_all(&[id]);
        rw.record(id, Why::OutOfBounds);
    }
}

/// Replaces all loads and stores of one cell, as one rewrite.
fn promote(rw: &mut Rewriter, graph: &Graph, accesses: &[InstrId]) -> Option<()> {
    let first = *accesses.first()?;
    let target = Target::of(&rw.function, rw[first].srcs[0].value)?;
    let moved = rw[first].operands().nth(1).unwrap_or(first);
    let shape = target.shape(&rw.function).unwrap_or(rw[moved].shape());
    let stores = accesses.iter().filter(|&&id| rw[id].def.is_none());
    let writers = Vec::from_iter(stores.filter_map(|&id| rw.function.block_of(id)));
    let mut values = Values::new(graph, shape, writers.clone());
    let access_size: u64 = accesses.iter().map(|&id| access_size(&rw.function, id, shape)).sum();
    if !rw.has_room_for(access_size + values.max_phi_sources()) {
        rw.record_all(accesses.iter().copied(), TooLarge);
        return None;
    }
    rw.may_rewrite(first).then_some(())?;
    let mut derefs = Vec::new();
    for &id in accesses {
        let (block, leaf) = (rw.function.block_of(id)?, rw[id].srcs[0].value);
        let deref = Target::of(&rw.function, leaf)?.deref;
        let component = (deref != leaf).then_some(leaf);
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
        rw.record(
            phi.id,
            Why::Phi { deref: target.deref, phi, is_written: writers.contains(&phi.origin) },
        );
    }
    derefs.into_iter().for_each(|deref| rw.record(deref, Why::Promoted(phis.clone())));
    Some(())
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
    let first = lane(edit, 0);
    (1..shape.width()).fold(first, |otherwise, index| {
        let operands = [is_index(edit, link, &[index as u64]), lane(edit, index), otherwise];
        edit.alu(AluOp::Bcsel, &operands)
    })
}

/// What a cell holds after a store. `old` is asked for only if some of it stays.
fn write(
    edit: &mut Edit,
    store: InstrId,
    component: Option<InstrId>,
    shape: Shape,
    old: impl FnOnce(&mut Edit) -> InstrId,
) -> InstrId {
    let (value, mask) =
        (edit[store].srcs[1].value, edit[store].intrinsic().map_or(0, |store| store.write_mask()));
    let written = match component.map(|link| (link, edit.function.array_index(&edit[link]))) {
        None => {
            Vec::from_iter((0..shape.width()).map(|lane| (mask >> lane & 1 == 1).then_some(lane)))
        }
        Some((_, Some(ArrayIndex::Literal(index)))) => {
            (0..shape.width()).map(|lane| (lane as i64 == index).then_some(0)).collect()
        }
        Some((link, _)) => {
            let lanes = Vec::from_iter(0..shape.components.into());
            let operands = [is_index(edit, link, &lanes), value, old(edit)];
            return edit.alu(AluOp::Bcsel, &operands);
        }
    };
    if written.iter().all(Option::is_some) {
        return value;
    }
    let old = old(edit);
    let lanes = written
        .into_iter()
        .enumerate()
        .map(|(lane, from)| from.map_or((old, lane), |from| (value, from)));
    edit.vector(&Vec::from_iter(lanes))
}

/// Compares a link's computed index with some numbers.
fn is_index(edit: &mut Edit, link: InstrId, numbers: &[u64]) -> InstrId {
    let index = edit[link].operands().next_back().unwrap_or(link);
    let numbers = edit.constant(edit[index].shape().bits, numbers);
    edit.alu(AluOp::Ieq, &[index, numbers])
}
