//! ALU opcodes and intrinsics, generated from the files in `tables/`.

use super::names::names;
use super::{Base, Version};

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

/// The type of an ALU input or output. A zero takes the instruction's own bit size or width.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub base: Base,
    pub bits: u8,
    pub components: u8,
}

#[derive(Debug)]
pub struct AluInfo {
    pub output: Operand,
    pub inputs: &'static [Operand],
    /// The first two inputs may swap.
    pub commutative: bool,
    /// The opcode that stands for all widths of this one: `flt` for `flt32`, `vec2` for `vec4`.
    pub family: AluOp,
}

impl AluOp {
    pub fn family(self) -> Self {
        self.info().map_or(self, |info| info.family)
    }

    pub(crate) fn is_vec(self) -> bool {
        self.family() == Self::Vec2
    }

    /// Only rearranges components.
    pub(crate) fn is_copy(self) -> bool {
        self == Self::Mov || self.is_vec()
    }

    /// Compares two scalars.
    pub(crate) fn is_comparison(self) -> bool {
        use AluOp::*;
        let is_float = matches!(
            self.family(),
            Flt | Fge | Feq | Fneu | Fltu | Fgeu | Fequ | Fneo | Funord | Ford
        );
        is_float || matches!(self.family(), Ilt | Ult | Ige | Uge | Ieq | Ine | Bitz | Bitnz)
    }

    /// Derivatives were ALU opcodes before Mesa 24.3.
    pub(crate) fn is_derivative(self) -> bool {
        use AluOp::*;
        matches!(self, Fddx | Fddy | FddxFine | FddyFine | FddxCoarse | FddyCoarse)
    }

    /// The opcode that gathers `width` scalars.
    pub(crate) fn vec(width: usize) -> Self {
        if width == 1 { Self::Mov } else { Self::named(&format!("vec{width}")) }
    }
}

#[derive(Debug)]
pub struct IntrinsicInfo {
    /// Component counts of the sources, once per form that Mesa has had: 0 is the instruction's own
    /// width and -1 is any.
    pub signatures: &'static [&'static [i8]],
    /// The result's component count, 0 for the instruction's own width.
    pub result: Option<u8>,
    pub eliminable: bool,
    pub(crate) reorderable: When,
    /// Neither the opcode nor a source gives the result's bit size.
    pub(crate) takes_bit_size: bool,
}

impl IntrinsicInfo {
    /// Whether neither the opcode nor one of so many sources gives the result's width.
    pub(crate) fn takes_width(&self, sources: usize) -> bool {
        let mut signatures = self.signatures.iter().filter(|own| own.len() == sources);
        self.result == Some(0) && !signatures.any(|own| own.contains(&0))
    }
}

/// The Mesa releases in which a property holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum When {
    Always,
    Never,
    Before25,
    From25,
    From26,
}

impl When {
    pub(crate) fn holds(self, version: Version) -> bool {
        match self {
            Self::Always => true,
            Self::Never => false,
            Self::Before25 => version == Version::Mesa23,
            Self::From25 => version >= Version::Mesa25,
            Self::From26 => version >= Version::Mesa26,
        }
    }
}

impl IntrinsicOp {
    /// The end of its name, if it belongs to one driver.
    pub(crate) fn vendor(self) -> Option<&'static str> {
        const VENDORS: [&str; 11] =
            ["amd", "agx", "ir3", "pan", "v3d", "nv", "intel", "r600", "pco", "lvp", "poly"];
        self.name().rsplit('_').next().filter(|suffix| VENDORS.contains(suffix))
    }

    pub(crate) fn is_vendor(self) -> bool {
        self.vendor().is_some()
    }

    /// Ends the invocation or makes it a helper, perhaps on a condition.
    pub(crate) fn is_discard(self) -> bool {
        use IntrinsicOp::*;
        matches!(self, Terminate | TerminateIf | Demote | DemoteIf)
    }

    pub(crate) fn is_derivative(self) -> bool {
        use IntrinsicOp::*;
        matches!(self, Ddx | Ddy | DdxFine | DdyFine | DdxCoarse | DdyCoarse)
    }
}
