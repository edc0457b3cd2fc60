//! Tries the two sides of a rewrite on ordinary and on edge values.

use super::term::{Application, Lanes, Term, result_type};
use crate::arith::{Vector, evaluate};
use crate::ir::{
    AluFlags, AluOp, Base, Function, InstrId, Src, from_float, mask, sign_extend, to_float,
};
use fastrand::Rng;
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
    Inexact(FailingInput),
    Wrong(FailingInput),
    /// Some opcode is not modelled, or no input gave a defined result.
    Unknown,
}

/// An input on which the two sides differ.
#[derive(Clone, Debug)]
pub(crate) struct FailingInput {
    inputs: FxHashMap<(InstrId, usize), u64>,
    /// The results of the left and the right side.
    pub results: [Lanes; 2],
    pub size: u8,
}

impl FailingInput {
    pub fn input(&self, src: Src) -> Option<Lanes> {
        src.swizzle.lanes().map(|lane| self.inputs.get(&(src.value, lane)).copied()).collect()
    }
}

impl Soundness {
    /// Checks a rewrite. The flag says that it holds only because of how its variables are computed
    /// in `function`.
    pub fn in_context(sides: &[Term; 2], function: &Function) -> (Self, bool) {
        let alone = Self::on_samples(sides, SAMPLES);
        if !matches!(alone, Self::Wrong(_)) {
            return (alone, false);
        }
        for depth in 1..=MAX_CONTEXT {
            let expand = |src: Src, size| match function.arena().get(src.value) {
                Some(_) => Term::of(function, src, &|_, level| level < depth),
                None => Term::Value(src, size),
            };
            let expanded =
                Self::on_samples(&sides.each_ref().map(|side| side.map(&expand)), SAMPLES);
            if matches!(expanded, Self::Exact | Self::Inexact(_)) {
                return (expanded, true);
            }
        }
        (alone, false)
    }

    /// Compares the sides on `samples` inputs of each kind.
    fn on_samples(sides: &[Term; 2], samples: usize) -> Self {
        let base = result_type(sides);
        let nodes = Vec::from_iter(sides.iter().flat_map(|side| side.nodes(base)));
        let has_floats = nodes
            .iter()
            .any(|(node, base)| [*base, node.result_type()].contains(&Some(Base::Float)));
        let tolerated = if has_floats { samples / SAMPLES_PER_TIPPING } else { 0 };
        let mut rng = Rng::with_seed(0);
        let mut has_compared = false;
        let mut clear_failures = Vec::new();
        let mut first_slight_failure = None;
        let kinds = [SampleKind::Round, SampleKind::Ordinary, SampleKind::Edge];
        for kind in kinds.into_iter().flat_map(|kind| std::iter::repeat_n(kind, samples)) {
            let mut evaluator = Evaluator::on_random_input(&nodes, kind, &mut rng);
            let Some((old, size)) = evaluator.compute(&sides[0], true) else { continue };
            let Some((new, _)) = evaluator.compute(&sides[1], false) else { return Self::Unknown };
            has_compared = true;

            let may_be_float = has_floats && size >= 16;
            let is_same = |(&a, &b): (&u64, &u64)| {
                a == b || (may_be_float && to_float(a, size).is_nan() && to_float(b, size).is_nan())
            };
            if old.len() == new.len() && old.iter().zip(&new).all(is_same) {
                continue;
            }
            let is_close = |(a, b): (&u64, &u64)| {
                let is_float = may_be_float && matches!(base, None | Some(Base::Float));
                is_same((a, b))
                    || (is_float && is_within_tolerance(to_float(*a, size), to_float(*b, size)))
            };
            let is_slight =
                has_floats && (evaluator.is_special || old.iter().zip(&new).all(is_close));
            let failure = FailingInput { inputs: evaluator.inputs, results: [old, new], size };
            if is_slight {
                first_slight_failure.get_or_insert(failure);
            } else {
                clear_failures.push(failure);
            }
            if clear_failures.len() > tolerated {
                return Self::Wrong(clear_failures.swap_remove(0));
            }
        }
        match clear_failures.pop().or(first_slight_failure) {
            Some(failure) => Self::Inexact(failure),
            None if has_compared => Self::Exact,
            None => Self::Unknown,
        }
    }
}

fn is_within_tolerance(old: f64, new: f64) -> bool {
    (old - new).abs() <= TOLERANCE * old.abs().max(1.0)
}

/// Whether two sides agree on a few samples. This is a quick check, to choose among guesses.
pub(super) fn agree(sides: &[Term; 2]) -> bool {
    matches!(Soundness::on_samples(sides, SAMPLES / 4), Soundness::Exact | Soundness::Inexact(_))
}

#[derive(Clone, Copy, PartialEq)]
enum SampleKind {
    /// A small, round number.
    Round,
    Ordinary,
    /// A value at some edge, such as a zero, an infinity or the largest integer.
    Edge,
}

fn sample(rng: &mut Rng, kind: SampleKind, base: Option<Base>, size: u8) -> u64 {
    let bits = if base == Some(Base::Float) && size >= 16 {
        let value = match kind {
            SampleKind::Round => PLAIN_FLOATS[rng.usize(..PLAIN_FLOATS.len())],
            SampleKind::Ordinary => rng.f64() * 16.0 - 8.0,
            SampleKind::Edge => EDGE_FLOATS[rng.usize(..EDGE_FLOATS.len())],
        };
        from_float(value, size)
    } else {
        match kind {
            SampleKind::Round => rng.u64(..5),
            SampleKind::Ordinary => rng.u64(..) >> (64 - rng.u8(1..=size)),
            SampleKind::Edge => {
                let sign = 1 << (size - 1);
                let edges = [0, 1, u64::MAX, sign, sign - 1, size.into(), rng.u64(..)];
                edges[rng.usize(..edges.len())]
            }
        }
    };
    bits & mask(size)
}

/// Computes terms on one input.
struct Evaluator {
    inputs: FxHashMap<(InstrId, usize), u64>,
    /// An infinity, a NaN or an extreme value has come up.
    is_special: bool,
}

impl Evaluator {
    /// Draws a sample for each lane of a value that the nodes read.
    fn on_random_input(nodes: &[(&Term, Option<Base>)], kind: SampleKind, rng: &mut Rng) -> Self {
        let mut inputs = FxHashMap::default();
        for &(node, base) in nodes {
            let Term::Value(src, size) = *node else { continue };
            for lane in src.swizzle.lanes() {
                inputs.entry((src.value, lane)).or_insert_with(|| sample(rng, kind, base, size));
            }
        }
        Self { inputs, is_special: kind == SampleKind::Edge }
    }

    /// Returns a term's lanes and their bit size, or `None` if it cannot be computed. With
    /// `is_strict`, an undefined result is `None` too.
    fn compute(&mut self, term: &Term, is_strict: bool) -> Option<(Lanes, u8)> {
        let application = match term {
            Term::Value(src, size) => {
                let lanes = src.swizzle.lanes().map(|lane| self.inputs[&(src.value, lane)]);
                return Some((lanes.collect(), *size));
            }
            Term::Constant(lanes, size) => return Some((lanes.clone(), *size)),
            Term::Apply(application) => application,
        };
        let operands: Vec<_> = application
            .operands
            .iter()
            .map(|operand| self.compute(operand, is_strict))
            .collect::<Option<_>>()?;
        let inputs =
            Vec::from_iter(operands.iter().map(|(lanes, size)| Vector { lanes, size: *size }));
        let computed = evaluate(application.op, application.shape, &inputs)?;
        if is_strict && (computed.undefined != 0 || breaks_no_wrap(application, &inputs)) {
            return None;
        }
        if application.op.info()?.output.base == Base::Float {
            self.is_special |= computed
                .lanes
                .iter()
                .any(|&bits| !to_float(bits, application.shape.bits).is_finite());
        }
        let lanes = application.picked.lanes().map(|lane| computed.lanes.get(lane).copied());
        Some((lanes.collect::<Option<_>>()?, application.shape.bits))
    }
}

/// Whether an instruction that is marked `nuw` or `nsw` would overflow. An `amul` promises that
/// too.
fn breaks_no_wrap(application: &Application, inputs: &[Vector]) -> bool {
    let [a, b] = inputs else { return false };
    let size = application.shape.bits;
    let overflows = |read: &dyn Fn(u64) -> i128| {
        a.lanes.iter().zip(b.lanes).any(|(&x, &y)| {
            let exact = match application.op {
                AluOp::Iadd => read(x) + read(y),
                AluOp::Isub => read(x) - read(y),
                AluOp::Imul | AluOp::Amul => read(x).saturating_mul(read(y)),
                AluOp::Ishl => read(x) << (y % u64::from(size)),
                _ => return false,
            };
            exact != read(exact as u64 & mask(size))
        })
    };
    let is_nuw =
        application.op == AluOp::Amul || application.flags.contains(AluFlags::NO_UNSIGNED_WRAP);
    let is_nsw = application.flags.contains(AluFlags::NO_SIGNED_WRAP);
    (is_nuw && overflows(&i128::from))
        || (is_nsw && overflows(&|bits| sign_extend(bits, size).into()))
}
