//! ALU instructions on scalars that may be undefined or inexact.
//!
//! A float carries a bound on its distance from the value that exact arithmetic would give. Legal
//! rewrites keep that exact value, so two results may differ by the sum of their bounds.

use super::scalar::{Marks, Scalar};
use crate::arith::{Vector, evaluate};
use crate::ir::{
    AluFlags, AluInfo, AluOp, AluOp::*, Base, Shape, from_float, mask, sign_extend, to_float,
};
use smallvec::SmallVec;

pub(super) type Lanes = SmallVec<[Scalar; 4]>;

/// One source, after its swizzle.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub lanes: &'a [Scalar],
    pub size: u8,
}

struct Alu<'a> {
    op: AluOp,
    info: &'static AluInfo,
    flags: AluFlags,
    shape: Shape,
    operands: &'a [Operand<'a>],
}

/// Gives nothing for an opcode that is not modelled.
pub(super) fn compute(
    (op, flags): (AluOp, AluFlags),
    shape: Shape,
    operands: &[Operand],
    results: &mut Lanes,
) -> Option<()> {
    let alu = Alu { op, info: op.info()?, flags, shape, operands };
    match alu.info.family {
        Mov | Vec2 => {
            operands.iter().for_each(|operand| results.extend(operand.lanes.iter().copied()))
        }
        Bcsel => results.extend((0..shape.width()).map(|lane| alu.select(lane))),
        _ => {
            let (bits, undefined) = alu.evaluate(|_, scalar| scalar.bits)?;
            let lanes = bits.into_iter().enumerate();
            results
                .extend(lanes.map(|(lane, bits)| alu.lane(lane, bits, undefined >> lane & 1 == 1)));
        }
    }
    Some(())
}

/// The distance between two neighbouring floats near 1.
fn epsilon(size: u8) -> f64 {
    match size {
        16 => 1.0 / 1024.0,
        64 => f64::EPSILON,
        _ => f32::EPSILON.into(),
    }
}

/// Whether a term of a sum of this magnitude has bits to spare, so that no order of adding rounds.
fn is_short(term: f64, magnitude: f64, size: u8) -> bool {
    let power_of_two = f64::from_bits(magnitude.abs().to_bits() & 0x7ff << 52);
    let spare = if size == 16 { 4.0 } else { 16.0 };
    term == 0.0 || (term / (power_of_two * epsilon(size) * spare)).fract() == 0.0
}

/// A float and its error.
type Bounded = (f64, f64);

impl Alu<'_> {
    fn evaluate(&self, bits: impl Fn(usize, Scalar) -> u64) -> Option<(SmallVec<[u64; 4]>, u16)> {
        let (mut flat, mut vectors) = (SmallVec::<[u64; 16]>::new(), SmallVec::<[_; 4]>::new());
        for (index, operand) in self.operands.iter().enumerate() {
            flat.extend(operand.lanes.iter().map(|&scalar| bits(index, scalar)));
        }
        self.operands.iter().fold(&flat[..], |rest, operand| {
            let (lanes, rest) = rest.split_at(operand.lanes.len());
            vectors.push(Vector { lanes, size: operand.size });
            rest
        });
        evaluate(self.op, self.shape, &vectors).map(|computed| (computed.lanes, computed.undefined))
    }

    fn select(&self, lane: usize) -> Scalar {
        let [condition, a, b] = [0, 1, 2].map(|index| self.operands[index].lanes[lane]);
        let chosen = if condition.bits != 0 { a } else { b };
        let is_boolean = [0, mask(self.operands[0].size)].contains(&condition.bits);
        if a.bits == b.bits && a.is_exact() && b.is_exact() && a.is_defined() && b.is_defined() {
            return chosen;
        }
        chosen.depending_on(if is_boolean { condition } else { condition.as_undefined() })
    }

    /// The scalars of one operand that go into a lane of the result.
    fn feeding(&self, operand: usize, lane: usize) -> &[Scalar] {
        let lanes = self.operands[operand].lanes;
        if self.info.inputs[operand].components == 0 { &lanes[lane..=lane] } else { lanes }
    }

    fn float(&self, operand: usize, lane: usize) -> Bounded {
        let Operand { lanes, size } = self.operands[operand];
        let value = to_float(lanes[lane].bits, size);
        // A GPU may flush a denormal to zero.
        let is_denormal = value.abs() < to_float((1.0 / epsilon(size)) as u64, size);
        let flushed =
            if is_denormal { value.abs().max(1e-44) * f64::from(value != 0.0) } else { 0.0 };
        (value, f64::from(lanes[lane].error) + flushed)
    }

    fn lane(&self, lane: usize, bits: u64, out_of_domain: bool) -> Scalar {
        let mut result = Scalar::new(bits);
        let (mut has_floats, mut is_finite) = (self.info.output.base == Base::Float, true);
        let mut is_defined = !out_of_domain && !self.wraps(lane);
        for (index, input) in self.info.inputs.iter().enumerate() {
            let size = self.operands[index].size;
            for &scalar in self.feeding(index, lane) {
                if self.is_absorbing(scalar, size) {
                    return result;
                }
                match input.base {
                    Base::Float => {
                        (has_floats, is_defined) = (true, is_defined && scalar.is_defined());
                        is_finite &= to_float(scalar.bits, size).is_finite();
                        result.error =
                            if scalar.is_unstable() { f32::INFINITY } else { result.error };
                    }
                    _ if scalar.marks.contains(Marks::FLOAT)
                        && scalar.bits & mask(size - 1) == 0 =>
                    {
                        result = result.depending_on(scalar).as_unstable();
                    }
                    Base::Bool if ![0, mask(size)].contains(&scalar.bits) => is_defined = false,
                    _ => result = result.depending_on(scalar),
                }
            }
        }
        if has_floats {
            let value =
                (self.info.output.base == Base::Float).then(|| to_float(bits, self.shape.bits));
            let overflows = is_finite && value.is_some_and(|value| !value.is_finite());
            is_defined &=
                is_finite && !overflows && !self.is_bad_power(lane) || self.keeps_specials();
            let error = match value {
                _ if result.is_unstable() || overflows && self.shape.bits == 16 => f64::INFINITY,
                _ if !is_finite || overflows => 0.0,
                Some(value) => self.float_error(lane, value),
                None if self.is_decided(lane, bits) => 0.0,
                None => f64::INFINITY,
            };
            let is_arithmetic = value.is_some() && self.info.inputs[0].base == Base::Float;
            result.marks.set(Marks::FLOAT, is_arithmetic);
            result = result.with_error(error);
        }
        let first = self.feeding(0, lane)[0];
        if matches!(self.op, Fneg | Ineg) {
            result.input = first.input;
            result.marks |= !first.marks & Marks::NEGATED;
        }
        // A `mediump` integer may be kept at either size.
        if self.op == I2imp && sign_extend(bits, 16) != sign_extend(first.bits, 32) {
            result = result.as_unstable();
        }
        if is_defined { result } else { result.as_undefined() }
    }

    /// Whether one operand settles the result, whatever the other is.
    fn is_absorbing(&self, scalar: Scalar, size: u8) -> bool {
        let absorbing = match self.op {
            Iand => 0,
            Ior => mask(size),
            _ => return false,
        };
        scalar.bits == absorbing && scalar.is_defined() && scalar.is_exact()
    }

    /// Whether it overflows although a flag promises that it will not.
    fn wraps(&self, lane: usize) -> bool {
        let overflows = |signed: bool| {
            let size = self.shape.bits;
            let read =
                |bits| if signed { i128::from(sign_extend(bits, size)) } else { bits.into() };
            let operand = |index: usize| read(self.operands[index].lanes[lane].bits);
            let exact = match self.op {
                Iadd => operand(0) + operand(1),
                Isub => operand(0) - operand(1),
                Imul => operand(0).saturating_mul(operand(1)),
                Ishl => operand(0).saturating_mul(1 << (operand(1) & i128::from(size - 1))),
                _ => return false,
            };
            read(exact as u64 & mask(size)) != exact
        };
        self.flags.contains(AluFlags::NO_SIGNED_WRAP) && overflows(true)
            || self.flags.contains(AluFlags::NO_UNSIGNED_WRAP) && overflows(false)
    }

    fn is_bad_power(&self, lane: usize) -> bool {
        let operand = |index| self.float(index, lane).0;
        self.op == Fpow && (operand(0) < 0.0 || operand(0) == 0.0 && operand(1) <= 0.0)
    }

    /// Whether passes must keep what it does with infinity and NaN. `!` covers only comparisons.
    fn keeps_specials(&self) -> bool {
        let preserved = self.flags.contains(AluFlags::INFINITY | AluFlags::NAN);
        match self.info.family {
            Flt | Fge | Feq | Fneu => preserved || self.flags.contains(AluFlags::STRICT),
            Fadd | Fsub | Fmul | Fneg | Fabs => preserved,
            _ => false,
        }
    }

    /// Whether a result that is no float is the same for every way of rounding the operands.
    fn is_decided(&self, lane: usize, bits: u64) -> bool {
        match (self.operands, self.info.inputs[0].components) {
            ([_, _], width) if self.info.output.base == Base::Bool => {
                let mut lanes = if width == 0 { lane..lane + 1 } else { 0..width.into() };
                lanes.all(|lane| self.is_apart(lane))
            }
            _ if self.op.name().starts_with("pack_half") => (0..self.operands.len()).all(|index| {
                // The rounding mode is the GPU's choice.
                let value = |scalar: &Scalar| to_float(scalar.bits, 32);
                let fits =
                    |s: &Scalar| s.is_exact() && to_float(from_float(value(s), 16), 16) == value(s);
                self.feeding(index, lane).iter().all(fits)
            }),
            _ => self.extremes(lane).flatten().all(|other| other == bits),
        }
    }

    /// Whether two operands are too far apart, or too exact, for rounding to change their order.
    fn is_apart(&self, lane: usize) -> bool {
        let ((a, error_a), (b, error_b)) = (self.float(0, lane), self.float(1, lane));
        error_a + error_b == 0.0 || (a - b).abs() > error_a + error_b
    }

    /// The results with each inexact operand in turn at both ends of its range.
    fn extremes(&self, lane: usize) -> impl Iterator<Item = [u64; 2]> {
        let is_inexact =
            move |&index: &usize| self.feeding(index, lane).iter().any(|s| !s.is_exact());
        (0..self.operands.len()).filter(is_inexact).map(move |moved| {
            [-1.0, 1.0].map(|sign| {
                let size = self.operands[moved].size;
                let nudged = self.evaluate(|index, scalar| match to_float(scalar.bits, size) {
                    _ if index != moved || scalar.is_exact() => scalar.bits,
                    x => from_float(
                        x + sign * f64::from(scalar.error).max(x.abs() * epsilon(size)),
                        size,
                    ),
                });
                nudged.map_or(0, |(lanes, _)| lanes[lane])
            })
        })
    }

    fn float_error(&self, lane: usize, value: f64) -> f64 {
        const ONE: Bounded = (1.0, 0.0);
        let x = |index| self.float(index, lane);
        let width = self.operands[0].lanes.len();
        let products = |width| (0..width).map(|lane| (self.float(0, lane), self.float(1, lane)));
        match self.info.family {
            Fneg | Fabs => x(0).1,
            Fadd | Fsub => self.sum_error([(x(0), ONE), (x(1), ONE)]),
            Fmul | Fmulz => self.sum_error([(x(0), x(1))]),
            Ffma | FfmaWeak | Ffmaz | Fmad => self.sum_error([(x(0), x(1)), (x(2), ONE)]),
            Flrp => self.sum_error([(x(0), ONE), (x(0), x(2)), (x(1), x(2))]),
            _ if self.op.name().starts_with("fdot") && self.operands.len() == 2 => {
                self.sum_error(products(width))
            }
            _ if self.op.name().starts_with("fdph") => {
                self.sum_error(products(3).chain([(self.float(1, 3), ONE)]))
            }
            _ if self.op.name().starts_with("fsum") => {
                self.sum_error((0..width).map(|lane| (self.float(0, lane), ONE)))
            }
            Seq | Sne if !self.is_apart(lane) => f64::INFINITY,
            _ if self.is_erratic(lane) => f64::INFINITY,
            _ => {
                let distance = |bits| (to_float(bits, self.shape.bits) - value).abs();
                // `max` would drop a NaN, which here means that the range leaves the domain.
                let larger = |[a, b]: [f64; 2]| if a > b || a.is_nan() { a } else { b };
                let moved: f64 = self.extremes(lane).map(|ends| larger(ends.map(distance))).sum();
                moved + self.rounding(lane, value)
            }
        }
    }

    /// The error of a sum of products.
    fn sum_error(&self, products: impl IntoIterator<Item = (Bounded, Bounded)>) -> f64 {
        let size = self.shape.bits;
        let products: SmallVec<[_; 4]> = products.into_iter().collect();
        let (mut inherited, mut magnitude) = (0.0, 0.0);
        for &((a, error_a), (b, error_b)) in &products {
            inherited += a.abs() * error_b + b.abs() * error_a + error_a * error_b;
            magnitude += (a * b).abs();
        }
        let is_exact = inherited == 0.0
            && products.iter().all(|&((a, _), (b, _))| {
                is_short(a * b, magnitude, size)
                    && (a * b == 0.0 || is_short(a, a, size) && is_short(b, b, size))
            });
        inherited + if is_exact { 0.0 } else { magnitude * epsilon(size) * products.len() as f64 }
    }

    /// Whether the operands' range may hide a pole or a whole period, which its ends do not show.
    fn is_erratic(&self, lane: usize) -> bool {
        let x = |index| self.float(index, lane);
        let spans_zero = |(value, error): Bounded| error > 0.0 && error * 2.0 >= value.abs();
        match self.info.family {
            Frcp | Frsq | Flog2 | Fpow | FrexpSig => spans_zero(x(0)),
            Fdiv => spans_zero(x(1)),
            Ffract | Fsin | Fcos | FsinAgx | FsinAmd | FcosAmd => x(0).1 > 0.25,
            // The quotient is rounded before it is cut to a whole number.
            Fmod | Frem => {
                let (quotient, error) = (x(0).0 / x(1).0, (x(0).1 + x(1).1) / x(1).0.abs());
                let margin = (quotient.abs() + 1.0) * (error + 4.0 * epsilon(self.shape.bits));
                let is_exact = error == 0.0 && (quotient == 0.0 || is_power_of_two(x(1).0));
                !is_exact && (quotient - quotient.round()).abs() <= margin
            }
            _ => false,
        }
    }

    /// What the operation itself may add. The limits are near those that Vulkan sets.
    fn rounding(&self, lane: usize, value: f64) -> f64 {
        let size = self.shape.bits;
        let unit = value.abs() * epsilon(size);
        let x = |index| self.float(index, lane).0;
        match self.info.family {
            Fmin | Fmax | Fsat | FsatSigned | FclampPos | Fsign | Fcsel | FcselGt | FcselGe => 0.0,
            Ffloor | Fceil | Ftrunc | FroundEven | Slt | Sge | Seq | Sne | B2f32 | FrexpSig => 0.0,
            Ldexp | UnpackHalf2x16 | UnpackHalf2x16SplitX | UnpackHalf2x16SplitY => 0.0,
            F2f32 if value == x(0) => 0.0,
            F2f32 => unit.max((value - x(0)).abs()),
            I2f32 | U2f32 if value.abs() * epsilon(size) < 1.0 => 0.0,
            Ffract if is_short(x(0), 1.0, size) => 0.0,
            Ffract => epsilon(size),
            Frcp if is_power_of_two(value) && is_power_of_two(x(0)) => 0.0,
            Fdiv if is_power_of_two(x(1)) => 0.0,
            Fmod | Frem
                if is_power_of_two(x(1)) && is_short(x(0), x(0).abs() + x(1).abs(), size) =>
            {
                0.0
            }
            Fmod | Frem => 4.0 * (x(0).abs() + x(1).abs()) * epsilon(size),
            Fsin | Fcos | FsinAgx | FsinAmd | FcosAmd => epsilon(size).max(1.0 / 4096.0),
            Flog2 => 4.0 * (unit + epsilon(size)),
            Fexp2 => (3.0 + 2.0 * x(0).abs()) * unit,
            Fpow => (8.0 + 4.0 * x(1).abs() * (1.0 + x(0).max(1e-30).log2().abs())) * unit,
            _ => 3.0 * unit,
        }
    }
}

fn is_power_of_two(value: f64) -> bool {
    value.is_normal() && value.to_bits() << 12 == 0
}
