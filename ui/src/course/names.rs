//! The names by which a lesson points at lines and lenses.

use anyhow::{Result, anyhow};
use nirscope_core::print::{Line, Side};
use nirscope_core::stepper::Comparison;
use nirscope_core::stepper::lens::Lens;
use serde::Deserialize;

/// The line that a name such as `%7`, `b2` or `@store_deref` stands for, on the first side that has it.
pub fn find(shown: &Comparison, sides: &[Side], name: &str) -> Result<(Side, Line)> {
    let lines = |&side: &Side| {
        shown.diff.rows().iter().filter_map(move |row| Some((side, row.side(side)?)))
    };
    let found =
        sides.iter().flat_map(lines).find(|&place| shown.name(place).as_deref() == Some(name));
    found.ok_or_else(|| anyhow!("the shader has no `{name}` here"))
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum LensName {
    ControlFlow,
    DataFlow,
    Uniformity,
    Invariance,
    Liveness,
}

impl From<LensName> for Lens {
    fn from(name: LensName) -> Self {
        match name {
            LensName::ControlFlow => Self::ControlFlow,
            LensName::DataFlow => Self::DataFlow,
            LensName::Uniformity => Self::Uniformity,
            LensName::Invariance => Self::Invariance,
            LensName::Liveness => Self::Liveness,
        }
    }
}

pub fn lens<'de, D: serde::Deserializer<'de>>(name: D) -> Result<Option<Lens>, D::Error> {
    LensName::deserialize(name).map(|name| Some(name.into()))
}
