//! Where a texture instruction samples, and at which level its gradients or its quad put it.

use super::Machine;
use super::lookup::{Lookup, ZERO};
use crate::interp::decode::has_implicit_level;
use crate::interp::setup::Convention;
use crate::interp::state::Lane;
use crate::interp::values::{Bounded, Scalar};
use crate::ir::{Dim, Role};

/// Where in which texture one lane samples.
pub(super) struct Footprint {
    /// Divided by the projector or by a cube's major axis.
    pub coordinates: [Bounded; 3],
    /// What one unit of each coordinate is, in texels.
    pub scale: [f64; 3],
    /// The level before and after it is clamped.
    pub raw_level: Bounded,
    pub level: Bounded,
}

impl Machine<'_> {
    /// The coordinates as given, or else divided by the projector or by a cube's major axis.
    fn coordinates(&self, lookup: &Lookup, is_divided: bool, lane: Lane) -> [Bounded; 3] {
        let axes = lookup.sampler.dim.coordinates();
        let given = [0, 1, 2].map(|axis| {
            self.source(lookup, Role::Coord, axis, lane).filter(|_| axis < axes).unwrap_or(ZERO)
        });
        let divisor = match lookup.sampler.dim {
            _ if !is_divided => None,
            Dim::Cube => Some((
                given[major_axis(given)].0.abs(),
                given.iter().map(|x| x.1).fold(0.0, f64::max),
            )),
            _ => self.source(lookup, Role::Projector, 0, lane),
        };
        given.map(|coordinate| divided(coordinate, divisor))
    }

    pub(super) fn footprint(
        &self,
        lookup: &Lookup,
        extent: [u64; 3],
        doubts: &mut Scalar,
        lane: Lane,
        active: &[Lane],
    ) -> Footprint {
        let dim = lookup.sampler.dim;
        let counts_texels = !lookup.tex.op.uses_sampler()
            || dim == Dim::Rect && lookup.convention != Some(Convention::NormalisedRectangles);
        let scale = extent.map(|length| if counts_texels { 1.0 } else { length as f64 });
        let coordinates = self.coordinates(lookup, true, lane);
        let rate = |gradients: [[Bounded; 3]; 2], at: [Bounded; 3]| {
            let lengths = gradients.map(|gradient| {
                length(if dim == Dim::Cube { on_face(gradient, at) } else { gradient }, scale)
            });
            (lengths[0].0.max(lengths[1].0), lengths[0].1.max(lengths[1].1))
        };
        let rate = if !lookup.get(Role::Ddx).is_empty() {
            let gradients = [Role::Ddx, Role::Ddy].map(|role| {
                [0, 1, 2].map(|axis| self.source(lookup, role, axis, lane).unwrap_or(ZERO))
            });
            Some(rate(gradients, self.coordinates(lookup, false, lane)))
        } else if !has_implicit_level(lookup.tex) || !self.group.is_quad {
            None
        } else if let Some(quad) = self.quad(lane, active) {
            for (other, &register) in (quad..quad + 3)
                .flat_map(|other| lookup.get(Role::Coord).iter().map(move |r| (other, r)))
            {
                *doubts = *doubts | self.get(register, other).inherited();
            }
            let of_quad = |is_divided| {
                let [origin, right, below] =
                    [0, 1, 2].map(|step| self.coordinates(lookup, is_divided, quad + step));
                let gradients = [right, below].map(|other| {
                    [0, 1, 2].map(|axis| {
                        (other[axis].0 - origin[axis].0, other[axis].1 + origin[axis].1)
                    })
                });
                rate(gradients, self.coordinates(lookup, is_divided, lane))
            };
            // A GPU may take a cube's differences before it divides by the major axis, or after.
            let rate = of_quad(true);
            Some(if dim == Dim::Cube {
                (rate.0, rate.1 + (rate.0 - of_quad(false).0).abs() / 64.0)
            } else {
                rate
            })
        } else {
            *doubts = doubts.as_undefined();
            Some((7.0, 0.0))
        };
        let [lod, bias, least] = [Role::Lod, Role::Bias, Role::MinLod]
            .map(|role| self.source(lookup, role, 0, lane).unwrap_or(ZERO));
        let raw = |sign: f64| {
            let logarithm = rate
                .map_or(0.0, |(rate, error)| (rate + sign * error).max(0.0).log2() + sign * 1e-5);
            logarithm + lod.0 + bias.0 + sign * (lod.1 + bias.1)
        };
        let [low, middle, high] = if rate.is_none() && lod.1 + bias.1 == 0.0 {
            [raw(0.0); 3]
        } else {
            [raw(-1.0), raw(0.0), raw(1.0)]
        };
        let clamped = |level: f64| level.max(least.0).clamp(0.0, 16.0);
        let error = if (low + high).is_nan() && middle.is_finite() {
            f64::INFINITY
        } else {
            clamped(high) - clamped(low) + least.1
        };
        Footprint {
            coordinates,
            scale,
            raw_level: (middle, high - low),
            level: (clamped(middle), error),
        }
    }
}

pub(super) fn divided(x: Bounded, divisor: Option<Bounded>) -> Bounded {
    match divisor {
        None => x,
        Some(by) if by.0.abs() <= 2.0 * by.1 => (0.0, f64::INFINITY),
        Some(by) => {
            let quotient = x.0 / by.0;
            (quotient, 2.0 * (x.1 + quotient.abs() * by.1) / by.0.abs() + quotient.abs() * 1e-6)
        }
    }
}

/// Of axes that are as long as each other, the later one wins.
fn major_axis(direction: [Bounded; 3]) -> usize {
    (0..3).max_by(|&a, &b| direction[a].0.abs().total_cmp(&direction[b].0.abs())).unwrap_or(2)
}

/// How fast a direction moves over its face of a cube, which is two units wide.
fn on_face(gradient: [Bounded; 3], direction: [Bounded; 3]) -> [Bounded; 3] {
    let axis = major_axis(direction);
    let (major, along) = (direction[axis], gradient[axis]);
    [0, 1, 2].map(|other| {
        let (ratio, error) = divided(direction[other], Some(major));
        let is_near_edge =
            other != axis && direction[other].1 + major.1 > 0.0 && 1.0 - ratio.abs() <= error;
        let error = if is_near_edge {
            f64::INFINITY
        } else {
            gradient[other].1 + along.1 + error * along.0.abs()
        };
        divided((gradient[other].0 - ratio * along.0, error), Some((2.0 * major.0, 2.0 * major.1)))
    })
}

fn length(vector: [Bounded; 3], scale: [f64; 3]) -> Bounded {
    let of = |part: fn(Bounded) -> f64| {
        (0..3).map(|axis| (part(vector[axis]) * scale[axis]).powi(2)).sum::<f64>().sqrt()
    };
    (of(|x| x.0), of(|x| x.1))
}
