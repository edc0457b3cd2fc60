//! How a fragment shader's input is interpolated.

use crate::ir::{IntrinsicOp, Variable};

/// Where and how a fragment's input is interpolated.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Interpolation {
    pub position: SamplePosition,
    pub is_perspective: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum SamplePosition {
    Centre,
    Centroid,
    Sample,
    /// The last source says which sample, or how far from the centre.
    AtSample,
    AtOffset,
}

impl SamplePosition {
    pub fn of(op: IntrinsicOp) -> Option<Self> {
        use IntrinsicOp::*;
        Some(match op {
            LoadBarycentricPixel => Self::Centre,
            LoadBarycentricCentroid | InterpDerefAtCentroid => Self::Centroid,
            LoadBarycentricSample => Self::Sample,
            LoadBarycentricAtSample | InterpDerefAtSample => Self::AtSample,
            LoadBarycentricAtOffset | InterpDerefAtOffset => Self::AtOffset,
            _ => return None,
        })
    }
}

pub(crate) const CENTRE: Interpolation =
    Interpolation { position: SamplePosition::Centre, is_perspective: true };

pub(crate) fn declared_interpolation(variable: &Variable) -> Option<Interpolation> {
    let Some(declaration) = &variable.declaration else { return Some(CENTRE) };
    let mode = declaration.interpolation.as_str();
    if mode.ends_with("FLAT") || mode.ends_with("EXPLICIT") || variable.has("per_primitive") {
        return None;
    }
    let position = match (variable.has("sample"), variable.has("centroid")) {
        (true, _) => SamplePosition::Sample,
        (_, true) => SamplePosition::Centroid,
        _ => SamplePosition::Centre,
    };
    Some(Interpolation { position, is_perspective: !mode.ends_with("NOPERSPECTIVE") })
}
