//! Tries the two sides of a rewrite on ordinary and on edge values.

use super::term::{Application, Lanes, Term, result_type};
use crate::arith::{Vector, evaluate};
use crate::ir::{
    AluFlags, AluOp, Base, Function, InstrId, Src, from_float, mask, sign_extend, to_float,
};
use rustc_hash::FxHashMap;

/// How many inputs are tried of each kind.
const SAMPLES: usize = 96;

/// With floats, rounding can tip a comparison, so one in this many inputs may differ clearly.
const SAMPLES_PER_TIPPING: usize = 24;

/// Results this close, relative to their size or to 1, differ only in rounding.
const TOLERANCE: f64 = 0.02;

/// Before a rewrite is called wrong, its variables are traced back through this many instructions.
const MAX_CONTEXT: usize = 6;

const PLAIN_FLOATS: [f64; 8] = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 0.25];
const EDGE_FLOATS: [f64; 10] =
    [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 3e38, -3e38, 1e-40];

#[derive(Clone, Debug)]
pub(crate) enum Soundness {
    Exact,
    /// The results differ in rounding, or where zeros, infinities or NaN come in.
    Inexact(Example),
    Wrong(Example),
    /// Some opcode is not modelled, or no input gave a defined result.
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct Example {
    inputs: FxHashMap<(InstrId, usize), u64>,
    /// Of the two sides.
    pub results: [Lanes; 2],
    pub size: u8,
}

impl Example {
    pub fn input(&self, src: Src) -> Option<Lanes> {
        src.swizzle.lanes().map(|lane| self.inputs.get(&(src.value, lane)).copied()).collect()
    }
}

impl Soundness {
    pub fn is_wrong(&self) -> bool {
        matches!(self, Self::Wrong(_))
    }

    /// Also gives whether it holds only because of how its variables are computed in `function`.
    pub fn in_context(sides: &[Term; 2], function: &Function) -> (Self, bool) {
        let alone = Self::of(sides);
        if !alone.is_wrong() {
            return (alone, false);
        }
        let traced = |depth: usize| {
            let open = |src: Src, size| match function.arena().get(src.value) {
                Some(_) => Term::of(function, src, &|_, level| level < depth),
                None => Term::Value(src, size),
            };
            Self::of(&sides.each_ref().map(|side| side.map(&open)))
        };
        let holding = (1..=MAX_CONTEXT)
            .map(traced)
            .find(|found| matches!(found, Self::Exact | Self::Inexact(_)));
        holding.map_or((alone, false), |found| (found, true))
    }

    fn of(sides: &[Term; 2]) -> Self {
        Self::on_samples(sides, SAMPLES)
    }

    fn on_samples(sides: &[Term; 2], samples: usize) -> Self {
        let base = result_type(sides);
        let nodes = Vec::from_iter(sides.iter().flat_map(|side| side.nodes(base)));
        let has_floats = nodes
            .iter()
            .any(|(node, base)| [*base, node.result_type()].contains(&Some(Base::Float)));
        let mut rng = fastrand::Rng::with_seed(0);
        let (mut tried, mut clear, mut slight) = (0, Vec::new(), None);
        for round in 0..3 * samples {
            let mut trial =
                Trial { inputs: FxHashMap::default(), is_special: round >= 2 * samples };
            for &(node, base) in &nodes {
                if let Term::Value(src, size) = *node {
                    for lane in src.swizzle.lanes() {
                        trial
                            .inputs
                            .entry((src.value, lane))
                            .or_insert_with(|| sample(&mut rng, round / samples, base, size));
                    }
                }
            }
            let Some((old, size)) = trial.compute(&sides[0], true) else { continue };
            let Some((new, _)) = trial.compute(&sides[1], false) else { return Self::Unknown };
            tried += 1;
            let floats = |(&a, &b): (&u64, &u64)| {
                (has_floats && size >= 16).then(|| (to_float(a, size), to_float(b, size)))
            };
            let is_same = |pair: (&u64, &u64)| {
                pair.0 == pair.1 || floats(pair).is_some_and(|(a, b)| a.is_nan() && b.is_nan())
            };
            let is_close = |pair| {
                let is_near = |(a, b): (f64, f64)| (a - b).abs() <= TOLERANCE * a.abs().max(1.0);
                is_same(pair)
                    || matches!(base, None | Some(Base::Float)) && floats(pair).is_some_and(is_near)
            };
            if old.len() == new.len() && old.iter().zip(&new).all(is_same) {
                continue;
            }
            let is_slight = has_floats && (trial.is_special || old.iter().zip(&new).all(is_close));
            let example = Example { inputs: trial.inputs, results: [old, new], size };
            match is_slight {
                true => slight = slight.or(Some(example)),
                false => clear.push(example),
            }
            if clear.len() > if has_floats { samples / SAMPLES_PER_TIPPING } else { 0 } {
                return Self::Wrong(clear.swap_remove(0));
            }
        }
        match clear.pop().or(slight) {
            Some(example) => Self::Inexact(example),
            None if tried == 0 => Self::Unknown,
            None => Self::Exact,
        }
    }
}

/// A quick check, to choose among guesses.
pub(super) fn agree(sides: &[Term; 2]) -> bool {
    matches!(Soundness::on_samples(sides, SAMPLES / 4), Soundness::Exact | Soundness::Inexact(_))
}

/// The first kind is small and round, the second anything ordinary, and the third at some edge.
fn sample(rng: &mut fastrand::Rng, kind: usize, base: Option<Base>, size: u8) -> u64 {
    let top = 1 << (size - 1);
    let bits = match (base == Some(Base::Float) && size >= 16, kind) {
        (true, 0) => from_float(PLAIN_FLOATS[rng.usize(..PLAIN_FLOATS.len())], size),
        (true, 1) => from_float(rng.f64() * 16.0 - 8.0, size),
        (true, _) => from_float(EDGE_FLOATS[rng.usize(..EDGE_FLOATS.len())], size),
        (false, 0) => rng.u64(..5),
        (false, 1) => rng.u64(..) >> (64 - rng.u8(1..=size)),
        (false, _) => [0, 1, u64::MAX, top, top - 1, size.into(), rng.u64(..)][rng.usize(..7)],
    };
    bits & mask(size)
}

struct Trial {
    inputs: FxHashMap<(InstrId, usize), u64>,
    /// An infinity, a NaN or an extreme value has come up.
    is_special: bool,
}

impl Trial {
    /// With `is_strict`, gives nothing where the result is undefined.
    fn compute(&mut self, term: &Term, is_strict: bool) -> Option<(Lanes, u8)> {
        let own = match term {
            Term::Value(src, size) => {
                return Some((
                    src.swizzle.lanes().map(|lane| self.inputs[&(src.value, lane)]).collect(),
                    *size,
                ));
            }
            Term::Constant(lanes, size) => return Some((lanes.clone(), *size)),
            Term::Apply(own) => own,
        };
        let operands: Vec<_> = own
            .operands
            .iter()
            .map(|operand| self.compute(operand, is_strict))
            .collect::<Option<_>>()?;
        let inputs =
            Vec::from_iter(operands.iter().map(|(lanes, size)| Vector { lanes, size: *size }));
        let computed = evaluate(own.op, own.shape, &inputs)?;
        if is_strict && (computed.undefined != 0 || wraps_against_promise(own, &inputs)) {
            return None;
        }
        if own.op.info()?.output.base == Base::Float {
            self.is_special |=
                computed.lanes.iter().any(|&bits| !to_float(bits, own.shape.bits).is_finite());
        }
        let lanes = own.picked.lanes().map(|lane| computed.lanes.get(lane).copied());
        Some((lanes.collect::<Option<_>>()?, own.shape.bits))
    }
}

/// Whether an instruction that is marked `nuw` or `nsw` would overflow. An `amul` promises that too.
fn wraps_against_promise(own: &Application, inputs: &[Vector]) -> bool {
    let [a, b] = inputs else { return false };
    let size = own.shape.bits;
    let overflows = |read: &dyn Fn(u64) -> i128| {
        a.lanes.iter().zip(b.lanes).any(|(&x, &y)| {
            let exact = match own.op {
                AluOp::Iadd => read(x) + read(y),
                AluOp::Isub => read(x) - read(y),
                AluOp::Imul | AluOp::Amul => read(x).saturating_mul(read(y)),
                AluOp::Ishl => read(x) << (y % u64::from(size)),
                _ => return false,
            };
            exact != read(exact as u64 & mask(size))
        })
    };
    (own.op == AluOp::Amul || own.flags.contains(AluFlags::NO_UNSIGNED_WRAP))
        && overflows(&i128::from)
        || own.flags.contains(AluFlags::NO_SIGNED_WRAP)
            && overflows(&|bits| sign_extend(bits, size).into())
}
