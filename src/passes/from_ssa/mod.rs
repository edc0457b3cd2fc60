//! Leaves SSA: each phi becomes a register, which its sources share wherever they can.
//!
//! Two values can share a register unless one is set while the other is live. Any other source is
//! copied at the end of its block. That block has one successor, so no other path runs the copy.

mod reason;
mod webs;

use super::{Invocation, OptionSpec, Pass, Recipe, Rewriter, TooLarge};
use crate::analysis::liveness::Liveness;
use crate::ir::{
    AluFlags, AluOp, BlockId, Cfg, Edit, InstrId, Intrinsic, IntrinsicOp, Op, Shape, Src, Swizzle,
};
use reason::Why;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use webs::Webs;

const CHECK_INTERFERENCE: OptionSpec =
    OptionSpec::fix("check_interference", "Keep values apart that are live at the same time");
const PARALLEL_COPIES: OptionSpec =
    OptionSpec::fix("parallel_copies", "Let a block's copies all read before any of them writes");

pub(super) const PASS: Pass = Pass {
    name: "from_ssa",
    mesa_names: &[],
    summary: "Turn phis into registers and copies",
    options: &[CHECK_INTERFERENCE, PARALLEL_COPIES],
    changes_meaning: false,
    scope: "looks at phis and their sources",
    replay: Recipe::DEFAULT,
    run,
};

/// The `@decl_reg` of each value that has gone into a register.
type RegisterOfValue = FxHashMap<InstrId, InstrId>;

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let phis = Vec::from_iter(function.instrs().filter(|&id| function[id].is_phi()));
    if phis.is_empty() {
        return Ok(());
    }
    let cfg = Cfg::of(function);
    let mut edges = phis.iter().flat_map(|&phi| function[phi].phi_sources());
    if edges.any(|(block, _)| cfg.successors[block].len() > 1) {
        return Err("has no place for a copy, since a phi's predecessor has two successors".into());
    }
    let liveness = Liveness::of(function, &cfg, &function.users());
    let liveness = liveness.ok_or("cannot work out liveness in a function this large")?;
    let webs = Arc::new(Webs::of(function, &phis, &liveness, options.flag(&CHECK_INTERFERENCE)));

    let registers = declare_registers(rw, &phis, &webs);
    let members = Vec::from_iter(function.instrs().filter(|id| registers.contains_key(id)));
    for &value in &members {
        read_from_register(rw, value, registers[&value]);
    }
    for &value in members.iter().filter(|&&value| !function[value].is_phi()) {
        rw.go_after(value);
        store(rw, value, registers[&value]);
    }
    for block in function.blocks_in_order() {
        if let [successor] = cfg.successors[block][..] {
            copy_on_edge(rw, block, successor, &registers, options.flag(&PARALLEL_COPIES));
        }
    }
    for &value in &members {
        let register = registers[&value];
        if function[value].is_phi() {
            rw.remove(value);
            rw.record(value, Why::Phi { register, webs: webs.clone() });
        } else {
            rw.record(value, Why::Shares { register, phi: webs.first_phi(value) });
        }
    }
    for &phi in phis.iter().filter(|phi| registers.contains_key(phi)) {
        for (block, source) in function[phi].phi_sources() {
            if let Some(failure) = webs.failure(phi, source) {
                rw.record(source, Why::Apart { phi, block, failure });
            }
        }
    }
    Ok(())
}

/// Declares a register for each web. Each register counts as one rewrite.
fn declare_registers(rw: &mut Rewriter, phis: &[InstrId], webs: &Webs) -> RegisterOfValue {
    let mut registers = RegisterOfValue::default();
    let entry = rw.function.block_at(0);
    let first = rw.function.instrs_in(entry).next();
    rw.go_to(entry, first);
    // The loads, stores and copies of the registers so far, which are emitted later.
    let mut planned_size = 0;
    for &phi in phis {
        if registers.contains_key(&phi) {
            continue;
        }
        let size = web_size(rw, webs, phi);
        if !rw.has_room_for(planned_size + size) {
            rw.record(phi, TooLarge);
            continue;
        }
        if !rw.may_rewrite(phi) {
            continue;
        }
        planned_size += size;
        let declaration = Op::Intrinsic(Intrinsic::decl_reg(rw[phi].shape(), 0));
        let register = rw.emit(declaration, &[], Some(Shape::new(32, 1)));
        rw.record(register, Why::Register { members: webs.members(phi).to_vec() });
        registers.extend(webs.members(phi).iter().map(|&member| (member, register)));
    }
    registers
}

/// An upper bound on the code for a phi's web: a load for each use of a member, a store for each
/// member, and a `mov` and a store for each source that cannot share the register.
fn web_size(edit: &Edit, webs: &Webs, phi: InstrId) -> u64 {
    let mut size = 0;
    for &member in webs.members(phi) {
        let is_copied = |&source: &InstrId| webs.failure(member, source).is_some();
        let copies = edit[member].operands().filter(is_copied).count();
        size += edit.use_count(member) + 1 + 2 * copies;
    }
    size as u64
}

/// Has each reader of a value, other than a phi, load it from its register at the last moment.
fn read_from_register(rw: &mut Rewriter, value: InstrId, register: InstrId) {
    for user in rw.users(value) {
        if rw[user].is_phi() {
            continue;
        }
        match rw.function.block_of(user) {
            Some(block) if rw[user].is_head() => rw.go_to_end(block),
            _ => rw.go_before(user),
        }
        let loaded = load(rw, value, register);
        rw.update(user, |instr| {
            for src in instr.srcs.iter_mut().filter(|src| src.value == value) {
                src.value = loaded;
            }
        });
    }
}

/// Does at the end of a block what the phis of its successor did.
fn copy_on_edge(
    rw: &mut Rewriter,
    block: BlockId,
    successor: BlockId,
    registers: &RegisterOfValue,
    is_parallel: bool,
) {
    let function = rw.original();
    let mut stores = Vec::new();
    rw.go_to_end(block);
    for phi in function.phis_in(successor) {
        let Some(source) = function[phi].phi_source(block) else { continue };
        let from = registers.get(&source).copied();
        let to = registers.get(&phi).copied();
        if from == to || function[source].op == Op::Undef {
            continue;
        }
        let mut value = match from {
            Some(register) => load(rw, source, register),
            None => source,
        };
        let Some(register) = to else {
            // A limit has left this phi as it is, but not its source.
            let sources = rw[phi].phi_sources();
            let sources =
                sources.map(|(pred, old)| (pred, if pred == block { value } else { old }));
            let sources = Vec::from_iter(sources);
            rw.set_phi_sources(phi, &sources);
            continue;
        };
        if function[source].constant().is_none() {
            let shape = rw[value].shape();
            let whole = Src { value, swizzle: Swizzle::identity(shape.width()) };
            value = rw.emit(Op::Alu(AluOp::Mov, AluFlags::empty()), &[whole], Some(shape));
            rw.record(value, Why::Copy { source, phi });
        }
        if is_parallel {
            stores.push((value, register));
        } else {
            store(rw, value, register);
        }
    }
    for (value, register) in stores {
        store(rw, value, register);
    }
}

fn load(rw: &mut Rewriter, value: InstrId, register: InstrId) -> InstrId {
    let load = Intrinsic::load_reg(IntrinsicOp::LoadReg, 0);
    let shape = rw[value].shape();
    let loaded = rw.emit(Op::Intrinsic(load), &[register.into()], Some(shape));
    rw.record(loaded, Why::Load { value, register });
    loaded
}

fn store(rw: &mut Rewriter, value: InstrId, register: InstrId) {
    let width = rw[value].shape().width();
    let mask = Swizzle::identity(width).letters(width);
    let store = Intrinsic::store_reg(IntrinsicOp::StoreReg, 0, &mask);
    let stored = rw.emit(Op::Intrinsic(store), &[value.into(), register.into()], None);
    rw.record(stored, Why::Store { value, register });
}
