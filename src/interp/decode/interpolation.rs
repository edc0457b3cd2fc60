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

pub(crate) const DEFAULT_INTERPOLATION: Interpolation =
    Interpolation { position: SamplePosition::Centre, is_perspective: true };

/// How a variable's declaration has it interpolated. Gives nothing if it is not.
pub(crate) fn declared_interpolation(variable: &Variable) -> Option<Interpolation> {
    let Some(declaration) = &variable.declaration else { return Some(DEFAULT_INTERPOLATION) };
    let mode = declaration.interpolation.as_str();
    if mode.ends_with("FLAT") || mode.ends_with("EXPLICIT") || variable.has("per_primitive") {
        return None;
    }
    let position = if variable.has("sample") {
        SamplePosition::Sample
    } else if variable.has("centroid") {
        SamplePosition::Centroid
    } else {
        SamplePosition::Centre
    };
    Some(Interpolation { position, is_perspective: !mode.ends_with("NOPERSPECTIVE") })
}
