//! ALU instructions on scalars that may be undefined or inexact.
//!
//! A float carries a bound on its distance from the value that exact arithmetic would give. Legal
//! rewrites keep that exact value, so two results may differ by the sum of their bounds.

use super::rounding::{Bounded, epsilon, is_erratic, own_error, sum_error};
use super::scalar::{Marks, Scalar};
use crate::arith::{Vector, evaluate};
use crate::ir::{
    AluFlags, AluInfo, AluOp, AluOp::*, Base, Shape, from_float, mask, sign_extend, to_float,
};
use smallvec::SmallVec;

pub(crate) type Components = SmallVec<[Scalar; 4]>;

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
pub(crate) fn compute(
    (op, flags): (AluOp, AluFlags),
    shape: Shape,
    operands: &[Operand],
    results: &mut Components,
) -> Option<()> {
    let alu = Alu { op, info: op.info()?, flags, shape, operands };
    match alu.info.family {
        Mov | Vec2 => {
            operands.iter().for_each(|operand| results.extend(operand.lanes.iter().copied()))
        }
        Bcsel => results.extend((0..shape.width()).map(|lane| alu.select(lane))),
        _ if let Some(halves) = alu.halves() => results.extend(halves),
        _ => {
            let (bits, undefined) = alu.evaluate(|_, scalar| scalar.bits)?;
            let lanes = bits.into_iter().enumerate();
            results
                .extend(lanes.map(|(lane, bits)| alu.lane(lane, bits, undefined >> lane & 1 == 1)));
        }
    }
    Some(())
}

/// One operation on scalars of one size, as an atomic or a reduction applies it.
pub(crate) fn apply(op: AluOp, scalars: &[Scalar], size: u8) -> Scalar {
    let operands: SmallVec<[_; 3]> =
        scalars.chunks(1).map(|lanes| Operand { lanes, size }).collect();
    let mut results = Components::new();
    compute((op, AluFlags::empty()), Shape::new(size, 1), &operands, &mut results);
    results.first().copied().unwrap_or(Scalar::ZERO.as_unstable())
}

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

    /// Packing and unpacking 16-bit floats keeps their errors, where other work on bits loses them.
    fn halves(&self) -> Option<Components> {
        let lanes = 0..self.shape.width();
        let at = |operand: usize, lane: usize| self.operands[operand].lanes[lane];
        let pair = |low, high| Scalar::ZERO.with_part(32, 0, 16, low).with_part(32, 16, 16, high);
        // The rounding mode is the GPU's choice.
        let narrowed = |operand, lane| {
            let (value, error) = at(operand, lane).float(self.operands[operand].size);
            let half = Scalar::rounded(value, 16, error) | at(operand, lane).inherited();
            let rounded = to_float(half.bits, 16);
            match rounded == value {
                _ if !rounded.is_finite() => half.as_unstable(),
                true => half,
                false => half.with_error(error + (value.abs() * epsilon(16)).max(1.0 / 16384.0)),
            }
        };
        let half = |lane, shift| at(0, lane).part(32, shift, 16).with_origin(None);
        let widened = |lane, shift| {
            let half = half(lane, shift);
            let wide = half.resized(Base::Float, 16, 32).with_error(float(half, 16).1);
            if to_float(wide.bits, 32).is_finite() { wide } else { wide.as_undefined() }
        };
        let each = |lane: &dyn Fn(usize) -> Scalar| Some(lanes.clone().map(lane).collect());
        match self.info.family {
            Pack322x16 => each(&|_| pair(at(0, 0), at(0, 1)).with_origin(None)),
            Pack322x16Split => each(&|lane| pair(at(0, lane), at(1, lane)).with_origin(None)),
            PackHalf2x16 => each(&|_| pair(narrowed(0, 0), narrowed(0, 1))),
            PackHalf2x16Split | PackHalf2x16RtzSplit => {
                each(&|lane| pair(narrowed(0, lane), narrowed(1, lane)))
            }
            _ if !self.operands[0].lanes.iter().any(|scalar| scalar.has(Marks::HALVES)) => None,
            Unpack322x16 => each(&|lane| half(0, lane as u8 * 16)),
            Unpack322x16SplitX => each(&|lane| half(lane, 0)),
            Unpack322x16SplitY => each(&|lane| half(lane, 16)),
            UnpackHalf2x16 => each(&|lane| widened(0, lane as u8 * 16)),
            UnpackHalf2x16SplitX => each(&|lane| widened(lane, 0)),
            UnpackHalf2x16SplitY => each(&|lane| widened(lane, 16)),
            _ => None,
        }
    }

    fn select(&self, lane: usize) -> Scalar {
        let [condition, a, b] = [0, 1, 2].map(|index| self.operands[index].lanes[lane]);
        let chosen = if condition.bits != 0 { a } else { b };
        let is_boolean = [0, mask(self.operands[0].size)].contains(&condition.bits);
        if a.bits == b.bits && a.is_exact() && b.is_exact() && a.is_defined() && b.is_defined() {
            return chosen | a.inherited() | b.inherited();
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
        float(lanes[lane], size)
    }

    fn lane(&self, lane: usize, bits: u64, out_of_domain: bool) -> Scalar {
        let mut result = Scalar::new(bits);
        let (mut has_floats, mut is_finite) = (self.info.output.base == Base::Float, true);
        let mut is_defined = !out_of_domain && !self.wraps(lane);
        for (index, input) in self.info.inputs.iter().enumerate() {
            let size = self.operands[index].size;
            for &scalar in self.feeding(index, lane) {
                if self.is_absorbing(scalar, size) {
                    return Scalar::new(bits) | scalar.inherited();
                }
                match input.base {
                    Base::Float => {
                        (has_floats, is_defined) = (true, is_defined && scalar.is_defined());
                        is_finite &= to_float(scalar.bits, size).is_finite();
                        result = result | scalar.inherited();
                        if scalar.float(size).1.is_infinite() {
                            result = result.as_unstable();
                        }
                    }
                    _ if self.hangs_on_sign_of_zero(index, scalar, (lane, bits)) => {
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
            let is_arithmetic =
                value.is_some() && self.info.inputs[0].base == Base::Float && self.op != Fabs;
            result.marks.set(Marks::FLOAT, is_arithmetic);
            result = result.with_error(error);
        }
        let first = self.feeding(0, lane)[0];
        if matches!(self.op, Fneg | Ineg) {
            result = result.with_origin(first.origin()) | (!first.marks & Marks::NEGATED);
        }
        // A `mediump` integer may be kept at either size.
        if self.op == I2imp && sign_extend(bits, 16) != sign_extend(first.bits, 32) {
            result = result.as_unstable();
        }
        if is_defined { result } else { result.as_undefined() }
    }

    /// Whether an operand is a float's zero, whose sign is the GPU's choice, and that sign matters.
    fn hangs_on_sign_of_zero(&self, operand: usize, scalar: Scalar, result: (usize, u64)) -> bool {
        let size = self.operands[operand].size;
        if !scalar.has(Marks::FLOAT) || size < 16 || scalar.bits & mask(size - 1) != 0 {
            return false;
        }
        let flipped = self.evaluate(|index, other| {
            other.bits ^ u64::from(index == operand && other == scalar) << (size - 1)
        });
        flipped.is_none_or(|(lanes, _)| lanes[result.0] != result.1)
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
        // An address multiply promises that its operands are small and not negative.
        let is_wide = |operand: &Operand| operand.lanes[lane].bits >> 23 != 0;
        self.op == Amul && self.operands.iter().any(is_wide)
            || self.flags.contains(AluFlags::NO_SIGNED_WRAP) && overflows(true)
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
        let (x, size) = (|index| self.float(index, lane), self.shape.bits);
        let width = self.operands[0].lanes.len();
        let products = |width| (0..width).map(|lane| (self.float(0, lane), self.float(1, lane)));
        let pair = || [x(0), x(self.operands.len().min(2) - 1)];
        match self.info.family {
            Fneg | Fabs => x(0).1,
            Fadd | Fsub => sum_error([(x(0), ONE), (x(1), ONE)], size),
            Fmul | Fmulz => sum_error([(x(0), x(1))], size),
            Ffma | FfmaWeak | Ffmaz | Fmad => sum_error([(x(0), x(1)), (x(2), ONE)], size),
            Flrp => sum_error([(x(0), ONE), (x(0), x(2)), (x(1), x(2))], size),
            Fdot2 => sum_error(products(width), size),
            Fdph => sum_error(products(3).chain([(self.float(1, 3), ONE)]), size),
            Fsum2 => sum_error((0..width).map(|lane| (self.float(0, lane), ONE)), size),
            Seq | Sne if !self.is_apart(lane) => f64::INFINITY,
            CubeAmd => self.cube_error(lane),
            _ if self.info.inputs[0].components != 0 => {
                let is_exact = self.operands.iter().flat_map(|o| o.lanes).all(|s| s.is_exact());
                let unit = if value == 0.0 { 0.0 } else { value.abs().max(1.0 / 256.0) };
                if is_exact { 3.0 * unit * epsilon(size) } else { self.spread(lane, value) }
            }
            family if is_erratic(family, pair(), size) => f64::INFINITY,
            family => {
                self.spread(lane, value) + own_error(family, pair().map(|x| x.0), value, size)
            }
        }
    }

    /// Near an edge of the cube, rounding decides the face and with it every result.
    fn cube_error(&self, lane: usize) -> f64 {
        let mut axes = [0, 1, 2].map(|axis| self.float(0, axis));
        axes.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        let error = axes.iter().map(|axis| axis.1).fold(0.0, f64::max);
        if error > 0.0 && axes[0].0.abs() - axes[1].0.abs() <= 2.0 * error {
            return f64::INFINITY;
        }
        [error, error, 2.0 * error, 0.0][lane]
    }

    /// How far the operands' errors can move a result.
    fn spread(&self, lane: usize, value: f64) -> f64 {
        let distance = |bits| (to_float(bits, self.shape.bits) - value).abs();
        // `max` would drop a NaN, which here means that the range leaves the domain.
        let larger = |[a, b]: [f64; 2]| if a > b || a.is_nan() { a } else { b };
        self.extremes(lane).map(|ends| larger(ends.map(distance))).sum()
    }
}

/// A float's value and error, given that a GPU may flush a denormal to zero.
fn float(scalar: Scalar, size: u8) -> Bounded {
    let (value, error) = scalar.float(size);
    let smallest_normal = match size {
        16 => 1.0 / 16384.0,
        64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    };
    let is_denormal = value != 0.0 && value.abs() < smallest_normal;
    (value, error + if is_denormal { value.abs().max(1e-44) } else { 0.0 })
}
