//! Where a texture instruction samples, and at which level its gradients or its quad put it.

use super::Machine;
use super::lookup::Lookup;
use crate::interp::decode::has_implicit_level;
use crate::interp::setup::Convention;
use crate::interp::state::Lane;
use crate::interp::values::{Bounded, Scalar};
use crate::ir::{Dim, Role};

/// Where in which texture one lane samples.
pub(super) struct Footprint {
    /// The coordinates, divided by the projector or by a cube's major axis.
    pub coordinates: [Bounded; 3],
    /// What one unit of each coordinate is, in texels.
    pub scale: [f64; 3],
    /// The level before it is clamped.
    pub raw_level: Bounded,
    pub level: Bounded,
}

impl Machine<'_> {
    /// The coordinates as given, or else divided by the projector or by a cube's major axis.
    fn coordinates(&self, lookup: &Lookup, is_divided: bool, lane: Lane) -> [Bounded; 3] {
        let axes = lookup.sampler.dim.coordinates();
        let given = [0, 1, 2].map(|axis| {
            if axis < axes {
                self.source_or_zero(lookup, Role::Coord, axis, lane)
            } else {
                Bounded::ZERO
            }
        });
        if !is_divided {
            return given;
        }
        let divisor = if lookup.sampler.dim == Dim::Cube {
            let error = given.iter().map(|x| x.error).fold(0.0, f64::max);
            Some(Bounded::new(given[major_axis(given)].value.abs(), error))
        } else {
            self.source(lookup, Role::Projector, 0, lane)
        };
        given.map(|coordinate| divided(coordinate, divisor))
    }

    pub(super) fn footprint(
        &self,
        lookup: &Lookup,
        extent: [u64; 3],
        taint: &mut Scalar,
        lane: Lane,
        active: &[Lane],
    ) -> Footprint {
        let dim = lookup.sampler.dim;
        let counts_texels = !lookup.tex.op.uses_sampler()
            || dim == Dim::Rect && lookup.convention != Some(Convention::NormalisedRectangles);
        let scale = extent.map(|length| if counts_texels { 1.0 } else { length as f64 });
        let coordinates = self.coordinates(lookup, true, lane);
        let rate = self.texel_rate(lookup, scale, taint, lane, active);
        let [lod, bias, min_lod] = [Role::Lod, Role::Bias, Role::MinLod]
            .map(|role| self.source_or_zero(lookup, role, 0, lane));
        // The level at the low end of its range, in the middle or at the high end, for -1, 0 or 1.
        let level = |sign: f64| {
            let logarithm = match rate {
                Some(rate) => (rate.value + sign * rate.error).max(0.0).log2() + sign * 1e-5,
                None => 0.0,
            };
            logarithm + lod.value + bias.value + sign * (lod.error + bias.error)
        };
        let is_exact = rate.is_none() && lod.error + bias.error == 0.0;
        let [low, middle, high] =
            if is_exact { [level(0.0); 3] } else { [level(-1.0), level(0.0), level(1.0)] };
        let clamped = |level: f64| level.max(min_lod.value).clamp(0.0, 16.0);
        let error = if (low + high).is_nan() && middle.is_finite() {
            f64::INFINITY
        } else {
            clamped(high) - clamped(low) + min_lod.error
        };
        Footprint {
            coordinates,
            scale,
            raw_level: Bounded::new(middle, high - low),
            level: Bounded::new(clamped(middle), error),
        }
    }

    /// How many texels the position moves from one pixel to the next, by the instruction's
    /// gradients or by its quad. Gives nothing if the level does not depend on that.
    fn texel_rate(
        &self,
        lookup: &Lookup,
        scale: [f64; 3],
        taint: &mut Scalar,
        lane: Lane,
        active: &[Lane],
    ) -> Option<Bounded> {
        let is_cube = lookup.sampler.dim == Dim::Cube;
        let rate = |gradients: [[Bounded; 3]; 2], direction: [Bounded; 3]| {
            let [x, y] = gradients.map(|gradient| {
                length(if is_cube { on_face(gradient, direction) } else { gradient }, scale)
            });
            Bounded::new(x.value.max(y.value), x.error.max(y.error))
        };
        if !lookup.get(Role::Ddx).is_empty() {
            let gradients = [Role::Ddx, Role::Ddy]
                .map(|role| [0, 1, 2].map(|axis| self.source_or_zero(lookup, role, axis, lane)));
            return Some(rate(gradients, self.coordinates(lookup, false, lane)));
        }
        if !has_implicit_level(lookup.tex) || !self.group.is_quad {
            return None;
        }
        let Some(quad) = self.quad(lane, active) else {
            *taint = taint.as_undefined();
            return Some(Bounded::exact(7.0));
        };
        for other in quad..quad + 3 {
            for &register in lookup.get(Role::Coord) {
                *taint = *taint | self.get(register, other).inherited();
            }
        }
        let rate_in_quad = |is_divided| {
            let [origin, right, below] =
                [0, 1, 2].map(|step| self.coordinates(lookup, is_divided, quad + step));
            let difference = |to: Bounded, from: Bounded| {
                Bounded::new(to.value - from.value, to.error + from.error)
            };
            let gradients = [right, below]
                .map(|other| [0, 1, 2].map(|axis| difference(other[axis], origin[axis])));
            rate(gradients, self.coordinates(lookup, is_divided, lane))
        };
        let mut rate = rate_in_quad(true);
        if is_cube {
            // A GPU may take a cube's differences before it divides by the major axis, or after.
            rate.error += (rate.value - rate_in_quad(false).value).abs() / 64.0;
        }
        Some(rate)
    }
}

pub(super) fn divided(x: Bounded, divisor: Option<Bounded>) -> Bounded {
    let Some(divisor) = divisor else { return x };
    if divisor.value.abs() <= 2.0 * divisor.error {
        return Bounded::new(0.0, f64::INFINITY);
    }
    let quotient = x.value / divisor.value;
    let inherited = 2.0 * (x.error + quotient.abs() * divisor.error) / divisor.value.abs();
    Bounded::new(quotient, inherited + quotient.abs() * 1e-6)
}

/// Of axes that are as long as each other, the later one wins.
fn major_axis(direction: [Bounded; 3]) -> usize {
    (0..3)
        .max_by(|&a, &b| direction[a].value.abs().total_cmp(&direction[b].value.abs()))
        .unwrap_or(2)
}

/// How fast a direction moves over its face of a cube, which is two units wide.
fn on_face(gradient: [Bounded; 3], direction: [Bounded; 3]) -> [Bounded; 3] {
    let axis = major_axis(direction);
    let major = direction[axis];
    let along = gradient[axis];
    let face_width = Bounded::new(2.0 * major.value, 2.0 * major.error);
    [0, 1, 2].map(|other| {
        let ratio = divided(direction[other], Some(major));
        let is_near_edge = other != axis
            && direction[other].error + major.error > 0.0
            && 1.0 - ratio.value.abs() <= ratio.error;
        let error = if is_near_edge {
            f64::INFINITY
        } else {
            gradient[other].error + along.error + ratio.error * along.value.abs()
        };
        let value = gradient[other].value - ratio.value * along.value;
        divided(Bounded::new(value, error), Some(face_width))
    })
}

fn length(vector: [Bounded; 3], scale: [f64; 3]) -> Bounded {
    let of = |part: fn(Bounded) -> f64| {
        (0..3).map(|axis| (part(vector[axis]) * scale[axis]).powi(2)).sum::<f64>().sqrt()
    };
    Bounded::new(of(|x| x.value), of(|x| x.error))
}
