//! Interpolation and derivatives.
//!
//! A float input is a plane over the pixels. Its value at the first pixel is the input, and that
//! value decides its slopes, so the plane stays the same when a linker moves the input.

use super::Machine;
use crate::interp::decode::{
    Access, AccessTarget, CENTRE, Interpolation, Operation, Register, SamplePosition,
    declared_interpolation,
};
use crate::interp::setup::Convention;
use crate::interp::state::{Address, Lane, Pointer};
use crate::interp::values::{Purpose, Scalar, ValueType, hash, sum_error};
use crate::interp::world::SystemValue;
use crate::ir::{Base, IntrinsicOp, to_float};

/// Where an input is read, in pixels from the first one's centre.
pub(super) type Point = [Scalar; 2];

/// What says how a load interpolates.
pub(super) enum PointSource {
    Nothing,
    Barycentric,
    Variable(Option<SamplePosition>),
    /// The declaration of the variable at its slot, once that has been looked up.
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

    /// Gives nothing for an input that is flat.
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
                    Some(self.get(register, lane).resized(
                        Base::Float,
                        self.program.size(register),
                        32,
                    ))
                };
                Some([coordinate(0)?, coordinate(1)?])
            }
            PointSource::Variable(position) => {
                let pointer = self.get(operation.operands[0][0], lane);
                self.variable_point(pointer, position.map(|position| (position, operation)), lane)
            }
            PointSource::Slot(known) => {
                let (_, word) = address.slot_word();
                if known.is_none_or(|(known, _)| known != word) {
                    // A driver that has no barycentrics interpolates as the declarations say.
                    let declared =
                        self.binding.input_at(word).map_or(Some(CENTRE), declared_interpolation);
                    let is_flat = self.program.has_barycentrics
                        || self.binding.has_barycentrics && self.binding.input_at(word).is_none();
                    *known = Some((word, declared.filter(|_| !is_flat)));
                }
                Some(self.located(known.and_then(|known| known.1)?, None, lane))
            }
        }
    }

    /// An instruction can ask for another position than the variable declares.
    pub(super) fn variable_point(
        &mut self,
        pointer: Scalar,
        asked: Option<(SamplePosition, &Operation)>,
        lane: Lane,
    ) -> Option<Point> {
        let declared = self.state.paths.table[Pointer::of(pointer)?.path].interpolation?;
        let interpolation = Interpolation {
            position: asked.map_or(declared.position, |asked| asked.0),
            ..declared
        };
        Some(self.located(interpolation, asked.map(|asked| asked.1), lane))
    }

    pub(super) fn barycentric(
        &mut self,
        operation: &Operation,
        interpolation: Interpolation,
        active: &[Lane],
    ) {
        let size = self.program.size(operation.results[0]);
        self.give(operation, active, |machine, lane, axis| {
            machine.located(interpolation, Some(operation), lane)[axis % 2].resized(
                Base::Float,
                32,
                size,
            )
        });
    }

    fn located(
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
            let (moved, error, doubts) = match (interpolation.position, source) {
                (SamplePosition::AtOffset, Some(source)) => {
                    let register = source[axis.min(source.len() - 1)];
                    let scalar = self.get(register, lane);
                    let (value, error) = scalar.float(self.program.size(register));
                    (value, error, Scalar::ZERO | scalar.inherited())
                }
                _ if is_single => (0.0, 0.0, Scalar::ZERO),
                (SamplePosition::Centroid, _) => {
                    (offset(self, SystemValue::CentroidOffset), 0.0, Scalar::ZERO)
                }
                (SamplePosition::Sample, _) => {
                    (offset(self, SystemValue::SampleOffset), 0.0, Scalar::ZERO)
                }
                (SamplePosition::AtSample, Some(source)) => {
                    let sample = self.get(source[0], lane);
                    ((sample.bits >> axis & 3) as f64 / 8.0, 0.0, sample)
                }
                _ => (0.0, 0.0, Scalar::ZERO),
            };
            Scalar::rounded(pixel[axis] + linear + moved, 32, error).depending_on(doubts)
        })
    }

    /// One of an input's value at the origin, its slope along y and its slope along x.
    pub(super) fn plane_term(&mut self, lane: Lane, address: Address, term: u64) -> Scalar {
        let address = Address { base: Some(Base::Float), ..address };
        let value = self.load(lane, address, 0, 32, Purpose::Float, None);
        match term {
            0 => value,
            _ => Scalar::rounded(slope(value, usize::from(term == 1)), 32, 0.0) | value.inherited(),
        }
    }

    pub(super) fn derivative(
        &mut self,
        operation: &Operation,
        along_y: bool,
        is_fine: Option<bool>,
        active: &[Lane],
    ) {
        self.give(operation, active, |machine, lane, component| {
            let register = operation.operands[0][component];
            let size = machine.program.size(register);
            let Some(quad) = machine.quad(lane, active) else { return machine.garbage(lane, size) };
            let step = if along_y { 2 } else { 1 };
            let (coarse, fine) = (
                machine.difference(register, quad, step),
                machine.difference(register, lane & !step, step),
            );
            match is_fine {
                Some(true) => fine,
                Some(false) => coarse,
                // The result is as wide as the two differ.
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
        let first = lane & !3;
        let position = active.binary_search(&first).ok().filter(|_| self.group.is_quad)?;
        (active.get(position + 3) == Some(&(first + 3))).then_some(first)
    }

    fn difference(&self, register: Register, from: Lane, step: Lane) -> Scalar {
        let ([a, b], size) =
            ([from, from + step].map(|lane| self.get(register, lane)), self.program.size(register));
        let ((x, x_error), (y, y_error)) = (a.float(size), b.float(size));
        let difference =
            Scalar::rounded(y - x, size, x_error + y_error) | a.inherited() | b.inherited();
        if (y - x).is_finite() { difference } else { difference.as_undefined() }
    }
}

fn slope(value: Scalar, axis: usize) -> f64 {
    (hash((value.bits, axis)) % 8) as f64 / 16.0 - 0.1875
}

/// An input's value at a point.
#[inline]
pub(super) fn interpolated(value: Scalar, kind: ValueType, point: Option<Point>) -> Scalar {
    let Some([x, y]) = point.filter(|_| kind.base == Base::Float && kind.size <= 32) else {
        return value;
    };
    if x.bits == 0 && y.bits == 0 && x.is_exact() && y.is_exact() {
        return value | x.inherited() | y.inherited();
    }
    let wide = value.resized(Base::Float, kind.size, 32);
    let term = |axis, distance: Scalar| ((slope(wide, axis), 0.0), distance.float(32));
    let terms = [(wide.float(32), (1.0, 0.0)), term(0, x), term(1, y)];
    let sum: f64 = terms.iter().map(|(a, b)| a.0 * b.0).sum();
    let moved = Scalar::rounded(sum, kind.size, sum_error(terms, 32))
        | value.inherited()
        | x.inherited()
        | y.inherited();
    if sum.is_finite() { moved } else { moved.as_undefined() }
}
