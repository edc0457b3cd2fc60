//! The names by which a lesson points at lines and lenses.

use anyhow::{Result, bail};
use nirscope_core::print::{Line, Side};
use nirscope_core::stepper::Comparison;
use nirscope_core::stepper::lens::Lens;
use serde::Deserialize;

/// The line that a name such as `%7`, `b2` or `@store_deref` stands for, on the first side that has it.
pub fn find(shown: &Comparison, sides: &[Side], name: &str) -> Result<(Side, Line)> {
    for &side in sides {
        for line in shown.diff.rows().iter().filter_map(|row| row.side(side)) {
            if shown.name((side, line)).as_deref() == Some(name) {
                return Ok((side, line));
            }
        }
    }
    bail!("the shader has no `{name}` here")
}

/// The line that a name stands for on one side.
pub fn find_on(shown: &Comparison, side: Side, name: &str) -> Result<Line> {
    let (_, line) = find(shown, &[side], name)?;
    Ok(line)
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
