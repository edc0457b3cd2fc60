//! ALU instructions on scalars that may be undefined or inexact.
//!
//! A float carries a bound on its distance from the value that exact arithmetic would give. Legal
//! rewrites keep that exact value, so two results may differ by the sum of their bounds.

use super::rounding::{Bounded, epsilon, is_ill_conditioned, operation_error, sum_error};
use super::scalar::{Marks, Scalar};
use crate::arith::{Vector, evaluate};
use crate::ir::{
    AluFlags, AluInfo, AluOp, AluOp::*, Base, Shape, from_float, mask, sign_extend, to_float,
};
use smallvec::SmallVec;

const SMALLEST_NORMAL_HALF: f64 = 1.0 / 16384.0;

pub(crate) type Components = SmallVec<[Scalar; 4]>;

/// One source, after its swizzle.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub components: &'a [Scalar],
    pub size: u8,
}

struct Alu<'a> {
    op: AluOp,
    info: &'static AluInfo,
    flags: AluFlags,
    shape: Shape,
    operands: &'a [Operand<'a>],
}

/// Appends an instruction's result to `results`, or nothing if its opcode is not modelled.
pub(crate) fn compute(
    op: AluOp,
    flags: AluFlags,
    shape: Shape,
    operands: &[Operand],
    results: &mut Components,
) {
    let Some(info) = op.info() else { return };
    let alu = Alu { op, info, flags, shape, operands };
    if matches!(info.family, Mov | Vec2) {
        for operand in operands {
            results.extend(operand.components.iter().copied());
        }
    } else if info.family == Bcsel {
        results.extend((0..shape.width()).map(|component| alu.select(component)));
    } else if let Some(halves) = alu.pack_or_unpack_halves() {
        results.extend(halves);
    } else if let Some((bits, undefined)) = alu.evaluate(|_, scalar| scalar.bits) {
        for (component, bits) in bits.into_iter().enumerate() {
            results.push(alu.result(component, bits, undefined >> component & 1 == 1));
        }
    }
}

/// One operation on scalars of one size, as an atomic or a reduction applies it.
pub(crate) fn apply(op: AluOp, scalars: &[Scalar], size: u8) -> Scalar {
    let operands: SmallVec<[_; 3]> =
        scalars.chunks(1).map(|components| Operand { components, size }).collect();
    let mut results = Components::new();
    compute(op, AluFlags::empty(), Shape::new(size, 1), &operands, &mut results);
    results.first().copied().unwrap_or(Scalar::ZERO.as_unstable())
}

impl Alu<'_> {
    /// Computes the result's bits from those that `bits` gives for each operand's scalars. Also
    /// returns a mask of the components that are undefined.
    fn evaluate(&self, bits: impl Fn(usize, Scalar) -> u64) -> Option<(SmallVec<[u64; 4]>, u16)> {
        let mut flat = SmallVec::<[u64; 16]>::new();
        for (index, operand) in self.operands.iter().enumerate() {
            flat.extend(operand.components.iter().map(|&scalar| bits(index, scalar)));
        }
        let mut vectors = SmallVec::<[_; 4]>::new();
        let mut start = 0;
        for operand in self.operands {
            let end = start + operand.components.len();
            vectors.push(Vector { lanes: &flat[start..end], size: operand.size });
            start = end;
        }
        evaluate(self.op, self.shape, &vectors).map(|computed| (computed.lanes, computed.undefined))
    }

    /// Packing and unpacking 16-bit floats keeps their errors, where other work on bits loses them.
    fn pack_or_unpack_halves(&self) -> Option<Components> {
        let components = 0..self.shape.width();
        let source =
            |operand: usize, component: usize| self.operands[operand].components[component];
        let pair = |low, high| Scalar::ZERO.with_part(32, 0, 16, low).with_part(32, 16, 16, high);
        // The rounding mode is the GPU's choice.
        let narrowed = |operand, component| {
            let Bounded { value, error } =
                source(operand, component).float(self.operands[operand].size);
            let half = Scalar::rounded(value, 16, error) | source(operand, component).inherited();
            let rounded = to_float(half.bits, 16);
            if !rounded.is_finite() {
                half.as_unstable()
            } else if rounded == value {
                half
            } else {
                half.with_error(error + (value.abs() * epsilon(16)).max(SMALLEST_NORMAL_HALF))
            }
        };
        let half = |component, shift| source(0, component).part(32, shift, 16).with_origin(None);
        let widened = |component, shift| {
            let half = half(component, shift);
            let wide =
                half.resized(Base::Float, 16, 32).with_error(flushable_float(half, 16).error);
            if to_float(wide.bits, 32).is_finite() { wide } else { wide.as_undefined() }
        };
        let each =
            |component: &dyn Fn(usize) -> Scalar| Some(components.clone().map(component).collect());
        match self.info.family {
            Pack322x16 => each(&|_| pair(source(0, 0), source(0, 1)).with_origin(None)),
            Pack322x16Split => each(&|component| {
                pair(source(0, component), source(1, component)).with_origin(None)
            }),
            PackHalf2x16 => each(&|_| pair(narrowed(0, 0), narrowed(0, 1))),
            PackHalf2x16Split | PackHalf2x16RtzSplit => {
                each(&|component| pair(narrowed(0, component), narrowed(1, component)))
            }
            _ if !self.operands[0].components.iter().any(|scalar| scalar.has(Marks::HALVES)) => {
                None
            }
            Unpack322x16 => each(&|component| half(0, component as u8 * 16)),
            Unpack322x16SplitX => each(&|component| half(component, 0)),
            Unpack322x16SplitY => each(&|component| half(component, 16)),
            UnpackHalf2x16 => each(&|component| widened(0, component as u8 * 16)),
            UnpackHalf2x16SplitX => each(&|component| widened(component, 0)),
            UnpackHalf2x16SplitY => each(&|component| widened(component, 16)),
            _ => None,
        }
    }

    fn select(&self, component: usize) -> Scalar {
        let [condition, a, b] = [0, 1, 2].map(|index| self.operands[index].components[component]);
        let chosen = if condition.bits != 0 { a } else { b };
        let is_boolean = [0, mask(self.operands[0].size)].contains(&condition.bits);
        if a.bits == b.bits && a.is_exact() && b.is_exact() && a.is_defined() && b.is_defined() {
            return chosen | a.inherited() | b.inherited();
        }
        chosen.depending_on(if is_boolean { condition } else { condition.as_undefined() })
    }

    /// The scalars of one operand that go into a component of the result.
    fn feeding(&self, operand: usize, component: usize) -> &[Scalar] {
        let components = self.operands[operand].components;
        if self.info.inputs[operand].components == 0 {
            &components[component..=component]
        } else {
            components
        }
    }

    fn float(&self, operand: usize, component: usize) -> Bounded {
        let Operand { components, size } = self.operands[operand];
        flushable_float(components[component], size)
    }

    /// Gives the bits of one component of the result their marks and their error.
    fn result(&self, component: usize, bits: u64, out_of_domain: bool) -> Scalar {
        let mut result = Scalar::new(bits);
        let gives_float = self.info.output.base == Base::Float;
        let mut has_floats = gives_float;
        let mut has_finite_operands = true;
        let mut is_defined = !out_of_domain && !self.wraps(component);
        for (index, input) in self.info.inputs.iter().enumerate() {
            let size = self.operands[index].size;
            for &scalar in self.feeding(index, component) {
                if self.is_absorbing(scalar, size) {
                    return Scalar::new(bits) | scalar.inherited();
                }
                if input.base == Base::Float {
                    has_floats = true;
                    is_defined &= scalar.is_defined();
                    has_finite_operands &= to_float(scalar.bits, size).is_finite();
                    result = result | scalar.inherited();
                    if scalar.float(size).error.is_infinite() {
                        result = result.as_unstable();
                    }
                } else if self.depends_on_sign_of_zero(index, scalar, component, bits) {
                    result = result.depending_on(scalar).as_unstable();
                } else if input.base == Base::Bool && ![0, mask(size)].contains(&scalar.bits) {
                    is_defined = false;
                } else {
                    result = result.depending_on(scalar);
                }
            }
        }
        if has_floats {
            let value = if gives_float { to_float(bits, self.shape.bits) } else { 0.0 };
            let overflows = has_finite_operands && !value.is_finite();
            let is_ordinary = has_finite_operands && !overflows;
            is_defined &=
                is_ordinary && !self.is_undefined_power(component) || self.keeps_specials();
            let error = if result.is_unstable() || overflows && self.shape.bits == 16 {
                f64::INFINITY
            } else if !is_ordinary {
                0.0
            } else if gives_float {
                self.float_error(component, value)
            } else if self.is_independent_of_rounding(component, bits) {
                0.0
            } else {
                f64::INFINITY
            };
            let is_arithmetic =
                gives_float && self.info.inputs[0].base == Base::Float && self.op != Fabs;
            result.marks.set(Marks::FLOAT, is_arithmetic);
            result = result.with_error(error);
        }
        let first = self.feeding(0, component)[0];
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
    fn depends_on_sign_of_zero(
        &self,
        operand: usize,
        scalar: Scalar,
        component: usize,
        bits: u64,
    ) -> bool {
        let size = self.operands[operand].size;
        if !scalar.has(Marks::FLOAT) || size < 16 || scalar.bits & mask(size - 1) != 0 {
            return false;
        }
        let flipped = self.evaluate(|index, other| {
            if index == operand && other == scalar {
                other.bits ^ 1 << (size - 1)
            } else {
                other.bits
            }
        });
        flipped.is_none_or(|(components, _)| components[component] != bits)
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

    /// Whether the result overflows although a flag promises that it will not.
    fn wraps(&self, component: usize) -> bool {
        let overflows = |signed: bool| {
            let size = self.shape.bits;
            let read =
                |bits| if signed { i128::from(sign_extend(bits, size)) } else { bits.into() };
            let operand = |index: usize| read(self.operands[index].components[component].bits);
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
        let is_wide = |operand: &Operand| operand.components[component].bits >> 23 != 0;
        self.op == Amul && self.operands.iter().any(is_wide)
            || self.flags.contains(AluFlags::NO_SIGNED_WRAP) && overflows(true)
            || self.flags.contains(AluFlags::NO_UNSIGNED_WRAP) && overflows(false)
    }

    fn is_undefined_power(&self, component: usize) -> bool {
        let operand = |index| self.float(index, component).value;
        self.op == Fpow && (operand(0) < 0.0 || operand(0) == 0.0 && operand(1) <= 0.0)
    }

    /// Whether passes must keep what the instruction does with infinity and NaN. The flag `!`
    /// demands that only of comparisons.
    fn keeps_specials(&self) -> bool {
        let preserved = self.flags.contains(AluFlags::INFINITY | AluFlags::NAN);
        match self.info.family {
            Flt | Fge | Feq | Fneu => preserved || self.flags.contains(AluFlags::STRICT),
            Fadd | Fsub | Fmul | Fneg | Fabs => preserved,
            _ => false,
        }
    }

    /// Whether a result that is no float is the same for every way of rounding the operands.
    fn is_independent_of_rounding(&self, component: usize, bits: u64) -> bool {
        match (self.operands, self.info.inputs[0].components) {
            ([_, _], width) if self.info.output.base == Base::Bool => {
                let mut components =
                    if width == 0 { component..component + 1 } else { 0..width.into() };
                components.all(|component| self.has_certain_order(component))
            }
            _ => self.extremes(component).flatten().all(|other| other == bits),
        }
    }

    /// Whether two operands are too far apart, or too exact, for rounding to change their order.
    fn has_certain_order(&self, component: usize) -> bool {
        let [a, b] = [0, 1].map(|operand| self.float(operand, component));
        let error = a.error + b.error;
        error == 0.0 || (a.value - b.value).abs() > error
    }

    /// The results with each inexact operand in turn at both ends of its range.
    fn extremes(&self, component: usize) -> impl Iterator<Item = [u64; 2]> {
        let is_inexact =
            move |&index: &usize| self.feeding(index, component).iter().any(|s| !s.is_exact());
        (0..self.operands.len()).filter(is_inexact).map(move |moved| {
            [-1.0, 1.0].map(|sign| {
                let size = self.operands[moved].size;
                let nudged = self.evaluate(|index, scalar| {
                    if index != moved || scalar.is_exact() {
                        return scalar.bits;
                    }
                    let value = to_float(scalar.bits, size);
                    let reach = f64::from(scalar.error).max(value.abs() * epsilon(size));
                    from_float(value + sign * reach, size)
                });
                nudged.map_or(0, |(components, _)| components[component])
            })
        })
    }

    fn float_error(&self, component: usize, value: f64) -> f64 {
        const ONE: Bounded = Bounded::ONE;
        let size = self.shape.bits;
        let x = |operand| self.float(operand, component);
        let width = self.operands[0].components.len();
        let products = |width| {
            (0..width).map(|component| (self.float(0, component), self.float(1, component)))
        };
        let pair = || [x(0), x(self.operands.len().min(2) - 1)];
        match self.info.family {
            Fneg | Fabs => x(0).error,
            Fadd | Fsub => sum_error([(x(0), ONE), (x(1), ONE)], size),
            Fmul | Fmulz => sum_error([(x(0), x(1))], size),
            Ffma | FfmaWeak | Ffmaz | Fmad => sum_error([(x(0), x(1)), (x(2), ONE)], size),
            Flrp => sum_error([(x(0), ONE), (x(0), x(2)), (x(1), x(2))], size),
            Fdot2 => sum_error(products(width), size),
            Fdph => sum_error(products(3).chain([(self.float(1, 3), ONE)]), size),
            Fsum2 => sum_error((0..width).map(|component| (self.float(0, component), ONE)), size),
            Seq | Sne if !self.has_certain_order(component) => f64::INFINITY,
            CubeAmd => self.cube_error(component),
            _ if self.info.inputs[0].components != 0 => {
                let is_exact =
                    self.operands.iter().flat_map(|o| o.components).all(|s| s.is_exact());
                let unit = if value == 0.0 { 0.0 } else { value.abs().max(1.0 / 256.0) };
                if is_exact { 3.0 * unit * epsilon(size) } else { self.spread(component, value) }
            }
            family if is_ill_conditioned(family, pair(), size) => f64::INFINITY,
            family => {
                self.spread(component, value)
                    + operation_error(family, pair().map(|x| x.value), value, size)
            }
        }
    }

    /// The error of `cube_amd`. Near an edge of the cube, rounding decides the face and with it
    /// every result.
    fn cube_error(&self, component: usize) -> f64 {
        let mut axes = [0, 1, 2].map(|axis| self.float(0, axis));
        axes.sort_by(|a, b| b.value.abs().total_cmp(&a.value.abs()));
        let error = axes.iter().map(|axis| axis.error).fold(0.0, f64::max);
        if error > 0.0 && axes[0].value.abs() - axes[1].value.abs() <= 2.0 * error {
            return f64::INFINITY;
        }
        [error, error, 2.0 * error, 0.0][component]
    }

    /// How far the operands' errors can move a result.
    fn spread(&self, component: usize, value: f64) -> f64 {
        let distance = |bits| (to_float(bits, self.shape.bits) - value).abs();
        // `max` would drop a NaN, which here means that the range leaves the domain.
        let larger = |[a, b]: [f64; 2]| if a > b || a.is_nan() { a } else { b };
        self.extremes(component).map(|ends| larger(ends.map(distance))).sum()
    }
}

/// A float's value and error, given that a GPU may flush a denormal to zero.
fn flushable_float(scalar: Scalar, size: u8) -> Bounded {
    let Bounded { value, error } = scalar.float(size);
    let smallest_normal = match size {
        16 => SMALLEST_NORMAL_HALF,
        64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    };
    let is_denormal = value != 0.0 && value.abs() < smallest_normal;
    Bounded::new(value, error + if is_denormal { value.abs().max(1e-44) } else { 0.0 })
}

/// Whether an opcode computes each component of its result from that component of its operands.
pub(crate) fn is_componentwise(op: AluOp) -> bool {
    op.info().is_some_and(|info| info.inputs[0].components == 0)
}
