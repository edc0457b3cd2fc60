//! Interpolation and derivatives.
//!
//! A float input is a plane over the pixels. Its value at the first pixel is the input, and that
//! value decides its slopes, so the plane stays the same when a linker moves the input.

use super::Machine;
use crate::interp::decode::{
    Access, AccessTarget, DEFAULT_INTERPOLATION, Interpolation, Operation, Register,
    SamplePosition, declared_interpolation,
};
use crate::interp::setup::Convention;
use crate::interp::state::{Address, Lane, Pointer};
use crate::interp::values::{Bounded, Purpose, Scalar, ValueType, hash, sum_error};
use crate::interp::world::SystemValue;
use crate::ir::{Base, IntrinsicOp, to_float};

/// Where an input is read, in pixels from the first one's centre.
pub(super) type Point = [Scalar; 2];

/// What says how a load interpolates.
pub(super) enum PointSource {
    Nothing,
    Barycentric,
    Variable(Option<SamplePosition>),
    /// The declaration of the variable at its slot. The last word that was looked up is kept, with
    /// its interpolation.
    Slot(Option<(u64, Option<Interpolation>)>),
}

impl Machine<'_> {
    pub(super) fn point_source(&self, operation: &Operation, access: &Access) -> PointSource {
        let op = self.program.instr(operation).intrinsic_op();
        match (&access.target, op) {
            (AccessTarget::Deref, _) => PointSource::Variable(op.and_then(SamplePosition::of)),
            (_, Some(IntrinsicOp::LoadInterpolatedInput)) => PointSource::Barycentric,
            (_, Some(IntrinsicOp::LoadInput)) => PointSource::Slot(None),
            _ => PointSource::Nothing,
        }
    }

    /// Where a lane's load reads its input. Gives nothing for an input that is flat.
    pub(super) fn point(
        &mut self,
        operation: &Operation,
        source: &mut PointSource,
        address: Address,
        lane: Lane,
    ) -> Option<Point> {
        match source {
            PointSource::Nothing => None,
            PointSource::Barycentric => {
                let coordinate = |axis: usize| {
                    let register = *operation.operands[0].get(axis)?;
                    let size = self.program.size(register);
                    Some(self.get(register, lane).resized(Base::Float, size, 32))
                };
                Some([coordinate(0)?, coordinate(1)?])
            }
            PointSource::Variable(position) => {
                let pointer = self.get(operation.operands[0][0], lane);
                self.variable_point(pointer, position.map(|position| (position, operation)), lane)
            }
            PointSource::Slot(last) => {
                let (_, word) = address.slot_word();
                let interpolation = match *last {
                    Some((last_word, interpolation)) if last_word == word => interpolation,
                    _ => self.interpolation_of_load_input(word),
                };
                *last = Some((word, interpolation));
                Some(self.interpolation_point(interpolation?, None, lane))
            }
        }
    }

    /// A driver that has no barycentrics interpolates a `load_input` as the declarations say.
    fn interpolation_of_load_input(&self, word: u64) -> Option<Interpolation> {
        if self.program.has_barycentrics {
            return None;
        }
        match self.binding.input_at(word) {
            Some(variable) => declared_interpolation(variable),
            None if self.binding.has_barycentrics => None,
            None => Some(DEFAULT_INTERPOLATION),
        }
    }

    /// Where a lane reads an input variable. An instruction can ask for another position than the
    /// variable declares.
    pub(super) fn variable_point(
        &mut self,
        pointer: Scalar,
        asked: Option<(SamplePosition, &Operation)>,
        lane: Lane,
    ) -> Option<Point> {
        let declared = self.state.paths.table[Pointer::of(pointer)?.path].interpolation?;
        Some(match asked {
            Some((position, operation)) => self.interpolation_point(
                Interpolation { position, ..declared },
                Some(operation),
                lane,
            ),
            None => self.interpolation_point(declared, None, lane),
        })
    }

    pub(super) fn barycentric(
        &mut self,
        operation: &Operation,
        interpolation: Interpolation,
        active: &[Lane],
    ) {
        let size = self.program.size(operation.results[0]);
        self.set_results(operation, active, |machine, lane, axis| {
            let point = machine.interpolation_point(interpolation, Some(operation), lane);
            point[axis % 2].resized(Base::Float, 32, size)
        });
    }

    fn interpolation_point(
        &mut self,
        interpolation: Interpolation,
        operation: Option<&Operation>,
        lane: Lane,
    ) -> Point {
        let pixel = self.group.pixel(self.invocation(lane).number);
        let source = operation.and_then(|operation| operation.operands.last());
        let is_single = self.setup.convention == Some(Convention::SingleSample);
        [0, 1].map(|axis| {
            let offset = |machine: &mut Self, value| {
                to_float(machine.system_input(lane, value, axis, 32, Purpose::Float).bits, 32)
            };
            let linear = if interpolation.is_perspective {
                0.0
            } else {
                offset(self, SystemValue::LinearOffset)
            };
            let mut taint = Scalar::ZERO;
            let moved = match (interpolation.position, source) {
                (SamplePosition::AtOffset, Some(source)) => {
                    let register = source[axis.min(source.len() - 1)];
                    let scalar = self.get(register, lane);
                    taint = taint | scalar.inherited();
                    scalar.float(self.program.size(register))
                }
                _ if is_single => Bounded::ZERO,
                (SamplePosition::Centroid, _) => {
                    Bounded::exact(offset(self, SystemValue::CentroidOffset))
                }
                (SamplePosition::Sample, _) => {
                    Bounded::exact(offset(self, SystemValue::SampleOffset))
                }
                (SamplePosition::AtSample, Some(source)) => {
                    let sample = self.get(source[0], lane);
                    taint = sample;
                    Bounded::exact((sample.bits >> axis & 3) as f64 / 8.0)
                }
                _ => Bounded::ZERO,
            };
            Scalar::rounded(pixel[axis] + linear + moved.value, 32, moved.error).depending_on(taint)
        })
    }

    /// A term of an input's plane: first its value at the origin, then its slope along y, then that
    /// along x.
    pub(super) fn plane_term(&mut self, lane: Lane, address: Address, term: u64) -> Scalar {
        let address = Address { base: Some(Base::Float), ..address };
        let value = self.load(lane, address, 0, 32, Purpose::Float, None);
        let axis = match term {
            0 => return value,
            1 => 1,
            _ => 0,
        };
        Scalar::rounded(slope(value, axis), 32, 0.0) | value.inherited()
    }

    pub(super) fn derivative(
        &mut self,
        operation: &Operation,
        along_y: bool,
        is_fine: Option<bool>,
        active: &[Lane],
    ) {
        self.set_results(operation, active, |machine, lane, component| {
            let register = operation.operands[0][component];
            let size = machine.program.size(register);
            let Some(quad) = machine.quad(lane, active) else {
                return machine.undefined_value(lane, size);
            };
            let step = if along_y { 2 } else { 1 };
            let coarse = machine.difference(register, quad, step);
            let fine = machine.difference(register, lane & !step, step);
            match is_fine {
                Some(true) => fine,
                Some(false) => coarse,
                // The GPU may give either, so the error spans both.
                None => {
                    let spread = (to_float(fine.bits, size) - to_float(coarse.bits, size)).abs();
                    coarse.with_error(spread + f64::from(fine.error + coarse.error))
                        | fine.inherited()
                }
            }
        });
    }

    /// The first lane of a lane's quad, if all four are active.
    pub(super) fn quad(&self, lane: Lane, active: &[Lane]) -> Option<Lane> {
        if !self.group.is_quad {
            return None;
        }
        let first = lane & !3;
        let position = active.binary_search(&first).ok()?;
        (active.get(position + 3) == Some(&(first + 3))).then_some(first)
    }

    fn difference(&self, register: Register, from: Lane, step: Lane) -> Scalar {
        let size = self.program.size(register);
        let [a, b] = [from, from + step].map(|lane| self.get(register, lane));
        let [x, y] = [a, b].map(|scalar| scalar.float(size));
        let value = y.value - x.value;
        let difference =
            Scalar::rounded(value, size, x.error + y.error) | a.inherited() | b.inherited();
        if value.is_finite() { difference } else { difference.as_undefined() }
    }
}

/// The slope of an input's plane along an axis, which the input's value decides.
fn slope(value: Scalar, axis: usize) -> f64 {
    (hash((value.bits, axis)) % 8) as f64 / 16.0 - 0.1875
}

/// An input's value at a point.
#[inline]
pub(super) fn interpolated(value: Scalar, kind: ValueType, point: Option<Point>) -> Scalar {
    let Some([x, y]) = point else { return value };
    if kind.base != Base::Float || kind.size > 32 {
        return value;
    }
    if x.bits == 0 && y.bits == 0 && x.is_exact() && y.is_exact() {
        return value | x.inherited() | y.inherited();
    }
    let wide = value.resized(Base::Float, kind.size, 32);
    let term = |axis, distance: Scalar| (Bounded::exact(slope(wide, axis)), distance.float(32));
    let terms = [(wide.float(32), Bounded::ONE), term(0, x), term(1, y)];
    let sum: f64 = terms.iter().map(|(a, b)| a.value * b.value).sum();
    let moved = Scalar::rounded(sum, kind.size, sum_error(terms, 32))
        | value.inherited()
        | x.inherited()
        | y.inherited();
    if sum.is_finite() { moved } else { moved.as_undefined() }
}
