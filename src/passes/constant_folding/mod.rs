//! Constant folding: one sweep that computes whatever has only constant operands.

mod io;
mod reason;

use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, RecordedStep, Rewriter};
use crate::arith::{Computed, Vector, evaluate};
use crate::ir::{
    AluOp, ArrayIndex, Base, Function, InstrId, Intrinsic, IntrinsicOp, Link, Mode, Op, Release,
    Role, Shader, Shape, TexOp, Version, from_float, mask, to_float,
};
use reason::Why;
use smallvec::{SmallVec, smallvec};

pub(super) const PASS: Pass = Pass {
    name: "constant_folding",
    mesa_names: &["nir_opt_constant_folding"],
    summary: "Compute instructions whose operands are all constant",
    options: &[DELETE_OPERANDS, RELEASE],
    changes_meaning: false,
    scope: "folds ALU instructions and a few intrinsics and texture sources",
    replay: Recipe { guesses, ..Recipe::DEFAULT },
    run,
};

const DELETE_OPERANDS: OptionSpec = OptionSpec::flag(
    "delete_operands",
    "Delete the constants that folding leaves unused, as Mesa 26 does",
);
const RELEASE: OptionSpec = OptionSpec::new(
    "release",
    Kind::Choice(&["auto", "25", "26"]),
    "auto",
    "Mesa 26 also folds I/O offsets, zero gradients and ballot(false); auto goes by the dump",
);

/// Also tries `release=25`, since Mesa 25.3 spells its dumps as 26 does.
fn guesses(RecordedStep { defaults, .. }: RecordedStep) -> Vec<Guess> {
    let releases = [defaults.clone(), defaults.with(&RELEASE, 25)];
    let both = |defaults: Invocation| {
        [defaults.clone().into(), defaults.with(&DELETE_OPERANDS, true).into()]
    };
    releases.into_iter().flat_map(both).collect()
}

type Lanes = SmallVec<[u64; 4]>;

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let is_26 = match options.number(&RELEASE) {
        Some(release) => release == 26,
        None => rw.input.version() >= Version::Mesa26,
    };
    rw.sweep(|rw, id| {
        let why = match &rw[id].op {
            Op::Alu(op, _) => fold_alu(rw, id, *op),
            Op::Intrinsic(intrinsic) if is_26 && io::has_offset(intrinsic.op) => {
                io::fold_offset(rw, id)
            }
            Op::Intrinsic(intrinsic) => fold_intrinsic(rw, id, intrinsic.op, is_26),
            Op::Tex(_) => fold_tex(rw, id, is_26),
            Op::Const(_) => Some(Why::IsConstant),
            Op::Phi(_) => Some(Why::Phi),
            _ => None,
        };
        if rw.function.block_of(id).is_none() && options.flag(&DELETE_OPERANDS) {
            delete_operands(rw, id);
        }
        why
    });
    Ok(())
}

fn delete_operands(rw: &mut Rewriter, user: InstrId) {
    let mut operands = Vec::from_iter(rw[user].operands());
    while let Some(id) = operands.pop() {
        if !rw.is_used(id) && rw[id].is_eliminable() && rw.function.block_of(id).is_some() {
            rw.remove(id);
            rw.record(id, Why::Orphaned { user });
            operands.extend(rw[id].operands());
        }
    }
}

fn replace(rw: &mut Rewriter, id: InstrId, lanes: &[u64]) -> Option<InstrId> {
    if !rw.may_rewrite(id) {
        return None;
    }
    rw.go_before(id);
    let size = rw[id].shape().bits;
    let result = rw.constant(size, lanes);
    rw.replace(id, result);
    Some(result)
}

fn not_constant(function: &Function, id: InstrId) -> Option<Why> {
    let is_constant = |value: InstrId| function[value].constant().is_some();
    let operand = function[id].operands().find(|&value| !is_constant(value))?;
    Some(Why::NotConstant { operand, some_are_constant: function[id].operands().any(is_constant) })
}

fn fold_alu(rw: &mut Rewriter, id: InstrId, op: AluOp) -> Option<Why> {
    if let Some(why) = not_constant(&rw.function, id) {
        return Some(why);
    }
    if op.is_derivative() {
        let flat = vec![0; rw[id].shape().width()];
        return Some(Why::SameEverywhere { result: replace(rw, id, &flat)? });
    }
    let operands = rw[id].srcs.iter().map(|src| {
        let all = rw[src.value].constant().unwrap_or_default();
        (src.swizzle.lanes().map(|lane| all[lane]).collect(), rw[src.value].shape().bits)
    });
    let operands: SmallVec<[(Lanes, u8); 3]> = operands.collect();
    let inputs: Vec<_> =
        operands.iter().map(|(lanes, size)| Vector { lanes, size: *size }).collect();
    let shape = rw[id].shape();
    let Some(mut computed) = evaluate(op, shape, &inputs) else { return Some(Why::NotModelled) };
    if op == AluOp::Fdot4 && shape.bits >= 32 && rw.input.release == Release::Mesa23 {
        computed = dot_by_halves(shape, &inputs)?;
    }
    let mut wrapped = false;
    if rw.input.release == Release::Mesa23
        && let Some(wrapping) = unsaturated(op)
    {
        let lanes = evaluate(wrapping, shape, &inputs)?.lanes;
        wrapped = lanes != computed.lanes;
        computed.lanes = lanes;
    }
    if op.info().is_some_and(|info| info.output.base == Base::Float) {
        let FloatControls { flush, round_to_zero } = FloatControls::of(rw.input, shape.bits);
        if round_to_zero {
            return Some(Why::RoundsToZero);
        }
        if flush {
            for bits in &mut computed.lanes {
                *bits = flush_denormal(*bits, shape.bits);
            }
        }
    }
    let result = replace(rw, id, &computed.lanes)?;
    Some(Why::Folded { result, undefined: computed.undefined != 0, wrapped })
}

/// `fdot4` as Mesa 23.3 folds it: the products are added in pairs, which rounds differently.
fn dot_by_halves(shape: Shape, inputs: &[Vector]) -> Option<Computed> {
    let [low, high] = [0, 2].map(|first| {
        let halves =
            [inputs[0], inputs[1]].map(|input| Vector { lanes: &input.lanes[first..], ..input });
        evaluate(AluOp::Fdot2, shape, &halves)
    });
    let sums = [low?, high?];
    evaluate(
        AluOp::Fadd,
        shape,
        &sums.each_ref().map(|sum| Vector { lanes: &sum.lanes, size: shape.bits }),
    )
}

/// The wrapping form of a signed saturating opcode, which is what Mesa 23.3 folds it as.
fn unsaturated(op: AluOp) -> Option<AluOp> {
    match op {
        AluOp::IaddSat => Some(AluOp::Iadd),
        AluOp::IsubSat => Some(AluOp::Isub),
        _ => None,
    }
}

#[derive(Default)]
struct FloatControls {
    flush: bool,
    round_to_zero: bool,
}

impl FloatControls {
    /// The header's mask has three bits for each mode: for 16, 32 and 64 bits.
    fn of(shader: &Shader, size: u8) -> Self {
        let field = shader.field("float_controls_execution_mode");
        let modes = field.and_then(super::options::number);
        let Some(modes) = modes else { return Self::default() };
        let size_bit = match size {
            16 => 0,
            32 => 1,
            64 => 2,
            _ => return Self::default(),
        };
        // The first bit of each mode.
        let (flush, round) = if shader.release == Release::Mesa25 { (12, 18) } else { (3, 12) };
        let is_set = |first: u32| modes >> (first + size_bit) & 1 != 0;
        Self { flush: is_set(flush), round_to_zero: is_set(round) }
    }
}

fn flush_denormal(bits: u64, size: u8) -> u64 {
    let exponent = from_float(f64::INFINITY, size);
    if bits & exponent == 0 { bits & !mask(size - 1) } else { bits }
}

fn fold_intrinsic(rw: &mut Rewriter, id: InstrId, op: IntrinsicOp, is_26: bool) -> Option<Why> {
    use IntrinsicOp::*;
    let first = rw[id].operands().next()?;
    if op == LoadDeref {
        return fold_constant_load(rw, id, first);
    }
    let shape = rw[id].shape();
    let unconditional = match op {
        DiscardIf => Some(Discard),
        DemoteIf => Some(Demote),
        TerminateIf => Some(Terminate),
        _ => None,
    };
    let passes_through = matches!(
        op,
        VoteAny
            | VoteAll
            | ReadInvocation
            | ReadFirstInvocation
            | AsUniform
            | Shuffle
            | ShuffleXor
            | ShuffleUp
            | ShuffleDown
            | QuadBroadcast
            | QuadSwapHorizontal
            | QuadSwapVertical
            | QuadSwapDiagonal
            | QuadSwizzleAmd
            | MaskedSwizzleAmd
    ) && shape == rw[first].shape();
    let computes = op.is_derivative()
        || matches!(op, VoteFeq | VoteIeq | InverseBallot)
        || (is_26 && matches!(op, Ballot | BallotRelaxed));
    if unconditional.is_none() && !passes_through && !computes && op != LoadConstant {
        return None;
    }
    let Some(lanes) = rw[first].constant().map(Lanes::from_slice) else {
        return Some(Why::NotConstant { operand: first, some_are_constant: false });
    };
    if let Some(op) = unconditional {
        let holds = lanes[0] != 0;
        if !rw.may_rewrite(id) {
            return None;
        }
        if holds {
            rw.update(id, |instr| {
                instr.op = Op::Intrinsic(Intrinsic::new(op, []));
                instr.srcs.clear();
            });
        } else {
            rw.remove(id);
        }
        return Some(Why::Condition { holds });
    }
    if passes_through {
        if !rw.may_rewrite(id) {
            return None;
        }
        rw.replace(id, first);
        return Some(Why::SameEverywhere { result: first });
    }
    let all = |bits| lanes.iter().all(|&lane| lane == bits);
    let gradient = |&bits: &u64| {
        from_float(if to_float(bits, shape.bits).is_finite() { 0.0 } else { f64::NAN }, shape.bits)
    };
    let result: Lanes = match op {
        LoadConstant => return Some(Why::HiddenData),
        Ballot | BallotRelaxed if all(0) => smallvec![0; shape.width()],
        Ballot | BallotRelaxed => return None,
        InverseBallot if all(0) => smallvec![0],
        InverseBallot if !all(mask(rw[first].shape().bits)) => return None,
        InverseBallot | VoteFeq | VoteIeq => smallvec![u64::MAX],
        _ => lanes.iter().map(gradient).collect(),
    };
    if result.len() != shape.width() {
        return None;
    }
    Some(Why::SameEverywhere { result: replace(rw, id, &result)? })
}

/// Folds a load from an initialised `constant` variable.
fn fold_constant_load(rw: &mut Rewriter, id: InstrId, deref: InstrId) -> Option<Why> {
    if rw[deref].deref()?.mode != Mode::Constant {
        return None;
    }
    let variable = &rw.input.variables[rw.function.variable_of(deref)?];
    let initializer = variable.initializer()?;
    let width = rw[id].shape().width();
    // Without structs, the initializer is a flat list, and each link is one digit of an offset.
    let mut offset = 0usize;
    let mut stride = width;
    for link in rw.function.chain(deref) {
        match (&rw[link].deref()?.link, rw.function.array_index(&rw[link])) {
            (Link::Var(_) | Link::Member(_), _) => {}
            (Link::Array(_), Some(ArrayIndex::Literal(index))) => {
                let length = rw[rw[link].srcs[0].value].deref()?.ty.length()? as usize;
                let index = usize::try_from(index).ok().filter(|&index| index < length)?;
                offset = offset.checked_add(index.checked_mul(stride)?)?;
                stride = stride.checked_mul(length)?;
            }
            (Link::Array(_), Some(ArrayIndex::Value)) => {
                return Some(Why::NotConstant {
                    operand: rw[link].srcs[1].value,
                    some_are_constant: false,
                });
            }
            _ => return None,
        }
    }
    let lanes = if initializer == "null" {
        Some(smallvec![0; width])
    } else if variable.ty.numeric().is_some_and(|numeric| numeric.bits < 64) {
        let words = initializer.split(['{', '}', ',', ' ']).filter(|word| !word.is_empty());
        words.skip(offset).take(width).map(initializer_bits).collect::<Option<Lanes>>()
    } else {
        None
    };
    match lanes {
        Some(lanes) if lanes.len() == width => {
            Some(Why::Initializer { result: replace(rw, id, &lanes)? })
        }
        _ => Some(Why::HiddenData),
    }
}

/// The bits of one word of an initializer, if the dump shows them exactly.
fn initializer_bits(word: &str) -> Option<u64> {
    match word {
        "true" => Some(1),
        "false" => Some(0),
        _ => u64::from_str_radix(word.strip_prefix("0x")?, 16).ok(),
    }
}

fn fold_tex(rw: &mut Rewriter, id: InstrId, is_26: bool) -> Option<Why> {
    let function = &rw.function;
    let instr = &rw[id];
    let mut tex = instr.tex()?.clone();
    let integer = |role| function.integer(instr.source(role)?);
    let mut removed = Vec::new();
    for (role, unit) in
        [(Role::TextureOffset, &mut tex.texture), (Role::SamplerOffset, &mut tex.sampler)]
    {
        if let Some(offset) = integer(role) {
            *unit = unit.map(|unit| unit.wrapping_add(offset as u32));
            removed.push(role);
        }
    }
    let bias = instr.source(Role::Bias).map(|bias| &function[bias]);
    let bias = bias.and_then(|bias| Some(to_float(bias.constant()?[0], bias.shape().bits)));
    if tex.op == TexOp::Txb && bias == Some(0.0) {
        tex.op = TexOp::Tex;
        removed.push(Role::Bias);
    }
    let is_zero_gradient = |role| {
        let Some(gradient) = instr.source(role).map(|gradient| &function[gradient]) else {
            return false;
        };
        gradient.constant().is_some_and(|lanes| {
            lanes.iter().all(|&bits| to_float(bits, gradient.shape().bits) == 0.0)
        })
    };
    if is_26
        && tex.op == TexOp::Txd
        && is_zero_gradient(Role::Ddx)
        && is_zero_gradient(Role::Ddy)
        && instr.source(Role::MinLod).is_none()
    {
        tex.op = TexOp::Txl;
        removed.extend([Role::Ddx, Role::Ddy]);
    }
    if instr.source(Role::Offset).is_some_and(|offset| is_zero(function, offset)) {
        removed.push(Role::Offset);
    }
    if removed.is_empty() || !rw.may_rewrite(id) {
        return None;
    }
    rw.go_before(id);
    let level = if removed.contains(&Role::Ddx) { Some(rw.constant(32, &[0])) } else { None };
    rw.update(id, |instr| {
        instr.op = Op::Tex(Box::new(tex));
        if let Some(level) = level {
            instr.set_source(Role::Lod, level);
        }
        for &role in &removed {
            instr.take_source(role);
        }
    });
    Some(Why::Tex { removed })
}

/// Whether every lane is a constant 0, looking through copies.
fn is_zero(function: &Function, value: InstrId) -> bool {
    let origin = |&(value, lane): &(InstrId, usize)| {
        let copy = &function[value];
        match copy.alu()? {
            AluOp::Mov => Some((copy.srcs[0].value, copy.srcs[0].swizzle.lane(lane))),
            op if op.is_vec() => copy.srcs.get(lane).map(|src| (src.value, src.swizzle.lane(0))),
            _ => None,
        }
    };
    (0..function[value].shape().width()).all(|lane| {
        // Unreachable code can make copies into a cycle.
        let copies =
            std::iter::successors(Some((value, lane)), origin).take(function.arena().len());
        copies.last().is_some_and(|(value, lane)| {
            function[value].constant().is_some_and(|bits| bits[lane] == 0)
        })
    })
}
