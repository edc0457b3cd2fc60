//! Tight loops for the commonest ALU opcodes on ordinary operands.
//!
//! A kernel declines a lane with unusual operands, which the general arithmetic then computes. A
//! test checks that the two agree.

use crate::interp::decode::Register;
use crate::interp::state::{Lane, Registers};
use crate::interp::values::{
    Bounded, Marks, Scalar, epsilon, is_ill_conditioned, operation_error, sum_error,
};
use crate::ir::{AluFlags, AluOp, AluOp::*, mask, sign_extend};

/// One component of an instruction that works component by component.
pub(super) struct Kernel<'a> {
    pub registers: &'a mut Registers,
    pub lanes: &'a [Lane],
    /// An opcode with fewer operands has its last repeated.
    pub operands: [Register; 3],
    pub result: Register,
    /// The bit size of the first operand.
    pub operand_size: u8,
    pub result_size: u8,
    /// The lanes that are left to the general arithmetic.
    pub declined: &'a mut Vec<Lane>,
}

const ONE: Bounded = Bounded::ONE;

impl Kernel<'_> {
    pub fn run(mut self, op: AluOp, flags: AluFlags) {
        let Self { operand_size: size, result_size, .. } = self;
        let signed = move |bits| sign_extend(bits, size);
        let shift = move |bits: u64| bits as u32 & u32::from(size - 1);
        let truth = move |truth: bool| Some(if truth { u64::MAX } else { 0 });
        // Numbers this small wrap neither as signed nor as unsigned ones.
        let may_wrap = !flags.intersects(AluFlags::WRAP) && op != Amul;
        let unwrapped = move |a: u64, b: u64, result: u64| {
            let is_small = size >= 32 && (a | b) >> 23 == 0 && result >> 31 == 0;
            if may_wrap || is_small { Some(result) } else { None }
        };
        match op.family() {
            Bcsel => self.each(|[condition, a, b]| {
                let is_plain = condition.is_exact()
                    && condition.inherited().is_empty()
                    && (condition.bits == 0 || condition.bits == mask(size));
                is_plain.then_some(if condition.bits != 0 { a } else { b })
            }),
            Iadd => self.integer(|a, b, _| unwrapped(a, b, a.wrapping_add(b))),
            Isub => self.integer(|a, b, _| unwrapped(a, b, a.wrapping_sub(b))),
            Imul | Amul => self.integer(|a, b, _| unwrapped(a, b, a.wrapping_mul(b))),
            Ishl if size >= 8 => self.integer(|a, b, _| unwrapped(a, b, a << shift(b))),
            Ushr if size >= 8 => self.integer(|a, b, _| Some(a >> shift(b))),
            Ishr if size >= 8 => self.integer(|a, b, _| Some((signed(a) >> shift(b)) as u64)),
            Iadd3 => self.integer(|a, b, c| Some(a.wrapping_add(b).wrapping_add(c))),
            Iand => self.absorbing(|a, b| a & b),
            Ior => self.absorbing(|a, b| a | b),
            Ixor => self.integer(|a, b, _| Some(a ^ b)),
            Inot => self.integer(|a, _, _| Some(!a)),
            Ineg => self.negation(|a| a.wrapping_neg() & mask(size), Marks::empty()),
            Ieq => self.integer(|a, b, _| truth(a == b)),
            Ine => self.integer(|a, b, _| truth(a != b)),
            Ilt => self.integer(|a, b, _| truth(signed(a) < signed(b))),
            Ige => self.integer(|a, b, _| truth(signed(a) >= signed(b))),
            Ult => self.integer(|a, b, _| truth(a < b)),
            Uge => self.integer(|a, b, _| truth(a >= b)),
            Umin => self.integer(|a, b, _| Some(a.min(b))),
            Umax => self.integer(|a, b, _| Some(a.max(b))),
            Udiv => self.integer(|a, b, _| a.checked_div(b)),
            Umod => self.integer(|a, b, _| a.checked_rem(b)),
            UmulHigh if size == 32 => self.integer(|a, b, _| Some((a * b) >> 32)),
            Imul32x16 => self.integer(|a, b, _| Some((signed(a) * sign_extend(b, 16)) as u64)),
            Umul32x16 => self.integer(|a, b, _| Some(a * (b & 0xffff))),
            Pack642x32Split => self.integer(|a, b, _| Some(a | b << 32)),
            Unpack642x32SplitX => self.integer(|a, _, _| Some(a)),
            Unpack642x32SplitY => self.integer(|a, _, _| Some(a >> 32)),
            U2u32 if result_size >= 32 => self.integer(|a, _, _| Some(a)),
            _ if matches!(op, B2i32 | B2f32) => {
                let one = if op == B2f32 { 1f32.to_bits().into() } else { 1 };
                self.integer(|a, _, _| (a == 0 || a == mask(size)).then_some(one * (a & 1)))
            }
            _ if size != 32 => self.declined.extend(self.lanes),
            Flt => self.comparison(|a, b| a < b),
            Fge => self.comparison(|a, b| a >= b),
            Feq => self.comparison(|a, b| a == b),
            Fneu => self.comparison(|a, b| a != b),
            _ if result_size != 32 => self.declined.extend(self.lanes),
            Fneg => self.negation(|a| a ^ 1 << 31, Marks::FLOAT),
            Fabs => self.each(|[a, ..]| {
                ordinary(a)?;
                Some(Scalar { bits: a.bits & mask(31), marks: a.inherited(), ..a })
            }),
            Fadd => self.float(|a, b, _| sum(a.value + b.value, [(a, ONE), (b, ONE)])),
            Fsub => self.float(|a, b, _| sum(a.value - b.value, [(a, ONE), (b, ONE)])),
            Fmul => self.float(|a, b, _| sum(a.value * b.value, [(a, b)])),
            Ffma => self.float(|a, b, c| sum(a.value * b.value + c.value, [(a, b), (c, ONE)])),
            Fmin => self.float(|a, b, _| extreme(a, b, f64::min)),
            Fmax => self.float(|a, b, _| extreme(a, b, f64::max)),
            Fsat => self.monotonic(Fsat, |x| x.clamp(0.0, 1.0)),
            Frcp => self.monotonic(Frcp, |x| 1.0 / x),
            Fsqrt => self.monotonic(Fsqrt, f64::sqrt),
            Frsq => self.monotonic(Frsq, |x| 1.0 / f64::from(x.sqrt() as f32)),
            Fexp2 => self.monotonic(Fexp2, f64::exp2),
            Flog2 => self.monotonic(Flog2, f64::log2),
            Ffloor => self.monotonic(Ffloor, f64::floor),
            _ => self.declined.extend(self.lanes),
        }
    }

    #[inline]
    fn each(&mut self, compute: impl Fn([Scalar; 3]) -> Option<Scalar>) {
        let [a, b, c] = self.operands;
        for &lane in self.lanes {
            let registers = &*self.registers;
            match compute([registers[(a, lane)], registers[(b, lane)], registers[(c, lane)]]) {
                Some(result) => self.registers[(self.result, lane)] = result,
                None => self.declined.push(lane),
            }
        }
    }

    #[inline]
    fn integer(&mut self, compute: impl Fn(u64, u64, u64) -> Option<u64>) {
        let kept = mask(self.result_size);
        self.each(|[a, b, c]| {
            let marks = a.marks | b.marks | c.marks;
            if marks.contains(Marks::FLOAT) {
                return None;
            }
            let error = if a.error + b.error + c.error == 0.0 { 0.0 } else { f32::INFINITY };
            let bits = compute(a.bits, b.bits, c.bits)? & kept;
            Some(Scalar { bits, error, marks: marks & Marks::INHERITED })
        });
    }

    /// Runs `iand` or `ior`, of which one operand can settle the result whatever the taint of the
    /// other.
    #[inline]
    fn absorbing(&mut self, compute: impl Fn(u64, u64) -> u64) {
        self.each(|[a, b, _]| {
            let is_plain = !(a.marks | b.marks).intersects(Marks::INHERITED | Marks::FLOAT);
            (is_plain && a.error + b.error == 0.0).then(|| Scalar::new(compute(a.bits, b.bits)))
        });
    }

    /// Keeps the operand's origin, since a search follows an input through its negation.
    #[inline]
    fn negation(&mut self, negate: impl Fn(u64) -> u64, kind: Marks) {
        self.each(|[a, ..]| {
            let is_plain = if kind == Marks::FLOAT {
                ordinary(a).is_some()
            } else {
                a.is_exact() && !a.marks.intersects(Marks::FLOAT | Marks::HALVES)
            };
            let marks = (a.marks ^ Marks::NEGATED) | kind;
            is_plain.then(|| Scalar { bits: negate(a.bits), marks, ..a })
        });
    }

    #[inline]
    fn comparison(&mut self, holds: impl Fn(f64, f64) -> bool) {
        let size = self.result_size;
        self.each(|[a, b, _]| {
            let (x, y) = (ordinary(a)?, ordinary(b)?);
            let result =
                Scalar::truth(holds(x.value, y.value), size) | a.inherited() | b.inherited();
            let error = x.error + y.error;
            let is_decided = error == 0.0 || (x.value - y.value).abs() > error;
            Some(if is_decided { result } else { result.as_unstable() })
        });
    }

    #[inline]
    fn float(&mut self, compute: impl Fn(Bounded, Bounded, Bounded) -> Bounded) {
        self.each(|[a, b, c]| {
            let result = compute(ordinary(a)?, ordinary(b)?, ordinary(c)?);
            let marks = (a.marks | b.marks | c.marks) & Marks::INHERITED | Marks::FLOAT;
            let value = result.value as f32;
            // `min` turns a NaN into infinity.
            let error = (result.error as f32).min(f32::INFINITY);
            let is_stable = a.error + b.error + c.error < f32::INFINITY;
            let error = if is_stable { error } else { f32::INFINITY };
            value.is_finite().then_some(Scalar { bits: value.to_bits().into(), error, marks })
        });
    }

    /// Runs a function of one operand that is furthest off at the ends of the operand's range.
    #[inline]
    fn monotonic(&mut self, family: AluOp, function: impl Fn(f64) -> f64) {
        self.float(|operand, _, _| {
            let x = operand.value;
            let value = f64::from(function(x) as f32);
            let added_error = operation_error(family, [x, x], value, 32);
            if operand.error == 0.0 {
                return Bounded::new(value, added_error);
            }
            let reach = operand.error.max(x.abs() * epsilon(32));
            let [low, high] = [x - reach, x + reach].map(|end| (function(end) - value).abs());
            let is_unbounded =
                is_ill_conditioned(family, [operand; 2], 32) || (low + high).is_nan();
            Bounded::new(
                value,
                if is_unbounded { f64::INFINITY } else { low.max(high) + added_error },
            )
        });
    }
}

/// A 32-bit float that is zero or normal, and its error.
#[inline]
fn ordinary(scalar: Scalar) -> Option<Bounded> {
    let value = f32::from_bits(scalar.bits as u32);
    let is_ordinary = (value.is_normal() || value == 0.0) && !scalar.has(Marks::HALVES);
    is_ordinary.then_some(Bounded::new(value.into(), scalar.error.into()))
}

/// A value with the error of the sum of products that it is.
#[inline]
fn sum<const N: usize>(value: f64, products: [(Bounded, Bounded); N]) -> Bounded {
    Bounded::new(value, sum_error(products, 32))
}

#[inline]
fn extreme(a: Bounded, b: Bounded, choose: impl Fn(f64, f64) -> f64) -> Bounded {
    let value = choose(a.value, b.value);
    let low = choose(a.value - a.error, b.value - b.error);
    let high = choose(a.value + a.error, b.value + b.error);
    Bounded::new(value, (value - low).max(high - value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interp::values::{Components, Operand, compute};
    use crate::ir::{Base, Id, Shape, from_float, to_float};

    #[test]
    fn kernels_agree_with_the_general_arithmetic() {
        let names = include_str!("../../ir/tables/alu.tsv").lines().skip(1);
        let mut rng = fastrand::Rng::with_seed(1);
        let mut compared = 0;
        for op in names.filter_map(|row| AluOp::known(row.split('\t').next()?)) {
            let info = op.info().unwrap();
            if info.inputs.len() > 3 || info.inputs[0].components != 0 || op.is_copy() {
                continue;
            }
            for _ in 0..200 {
                let free = [16, 32, 32, 64][rng.usize(..4)];
                let size = |bits| if bits == 0 { free } else { bits };
                let scalars = Vec::from_iter(info.inputs.iter().map(|input| {
                    let size = size(input.bits);
                    match input.base {
                        Base::Float if size >= 16 => {
                            let value =
                                f64::from(rng.i32(-40..40)) / [1.0, 8.0, 7.0][rng.usize(..3)];
                            Scalar::new(from_float(value, size))
                                .with_error([0.0, 1e-3][rng.usize(..2)])
                        }
                        Base::Bool => Scalar::truth(rng.bool(), size),
                        _ => Scalar::new((rng.i64(..) >> rng.u8(..64)) as u64 & mask(size)),
                    }
                }));
                let flags = [AluFlags::empty(), AluFlags::WRAP][rng.usize(..2)];
                let mut registers = Registers::new(4, 1);
                for (index, &scalar) in scalars.iter().enumerate() {
                    registers[(Register::new(index), 0)] = scalar;
                }
                let result = Register::new(3);
                let mut declined = Vec::new();
                let operands = [0, 1, 2].map(|index| Register::new(index.min(scalars.len() - 1)));
                let result_size = size(info.output.bits);
                Kernel {
                    registers: &mut registers,
                    lanes: &[0],
                    operands,
                    result,
                    operand_size: size(info.inputs[0].bits),
                    result_size,
                    declined: &mut declined,
                }
                .run(op, flags);
                if !declined.is_empty() {
                    continue;
                }
                let operands = scalars.chunks(1).zip(info.inputs);
                let operands = operands
                    .map(|(components, input)| Operand { components, size: size(input.bits) });
                let mut general = Components::new();
                compute(
                    op,
                    flags,
                    Shape::new(result_size, 1),
                    &Vec::from_iter(operands),
                    &mut general,
                );
                let (quick, general) = (registers[(result, 0)], general[0]);
                let context = format!("{op} of {scalars:?} gives {quick:?}, not {general:?}");
                let are_zeros = info.output.base == Base::Float
                    && [quick, general].iter().all(|zero| to_float(zero.bits, result_size) == 0.0);
                assert!(quick.bits == general.bits || are_zeros, "{context}");
                assert_eq!(quick.inherited(), general.inherited(), "{context}");
                let is_within = |a: f32, b: f32| a <= 2.1 * b + 1e-6;
                assert!(is_within(quick.error, general.error), "{context}");
                assert!(is_within(general.error, quick.error), "{context}");
                compared += 1;
            }
        }
        assert!(compared > 5000, "only {compared} results were compared");
    }
}
