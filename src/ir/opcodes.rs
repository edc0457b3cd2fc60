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

impl Operand {
    /// The bit size that the opcode fixes, or else `bits`.
    pub(crate) fn bits_or(self, bits: u8) -> u8 {
        if self.bits == 0 { bits } else { self.bits }
    }

    /// The number of components that the opcode fixes, or else `components`.
    pub(crate) fn components_or(self, components: u8) -> u8 {
        if self.components == 0 { components } else { self.components }
    }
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

    /// Whether it only rearranges components.
    pub(crate) fn is_copy(self) -> bool {
        self == Self::Mov || self.is_vec()
    }

    /// Whether it compares two scalars.
    pub(crate) fn is_comparison(self) -> bool {
        use AluOp::*;
        let is_float = matches!(
            self.family(),
            Flt | Fge | Feq | Fneu | Fltu | Fgeu | Fequ | Fneo | Funord | Ford
        );
        is_float || matches!(self.family(), Ilt | Ult | Ige | Uge | Ieq | Ine | Bitz | Bitnz)
    }

    /// Whether it is a derivative. Those were ALU opcodes before Mesa 24.3.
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
    /// Whether the result's width is free: neither the opcode nor a source gives it. `sources` is
    /// the instruction's number of sources, which selects the signature.
    pub(crate) fn takes_width(&self, sources: usize) -> bool {
        let mut signatures = self.signatures.iter().filter(|widths| widths.len() == sources);
        self.result == Some(0) && !signatures.any(|widths| widths.contains(&0))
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
    /// The suffix of its name, such as `amd`, if it belongs to one driver.
    pub(crate) fn vendor(self) -> Option<&'static str> {
        const VENDORS: [&str; 11] =
            ["amd", "agx", "ir3", "pan", "v3d", "nv", "intel", "r600", "pco", "lvp", "poly"];
        self.name().rsplit('_').next().filter(|suffix| VENDORS.contains(suffix))
    }

    pub(crate) fn is_vendor(self) -> bool {
        self.vendor().is_some()
    }

    /// Whether it ends the invocation or makes it a helper, perhaps on a condition.
    pub(crate) fn is_discard(self) -> bool {
        use IntrinsicOp::*;
        matches!(self, Terminate | TerminateIf | Demote | DemoteIf)
    }

    pub(crate) fn is_derivative(self) -> bool {
        use IntrinsicOp::*;
        matches!(self, Ddx | Ddy | DdxFine | DdyFine | DdxCoarse | DdyCoarse)
    }
}
