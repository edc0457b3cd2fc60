//! The numbered slots through which a stage reads inputs and writes outputs.

use super::{Intrinsic, IntrinsicOp, Mode, Shader, Stage};
use std::fmt;

/// Vertex inputs, fragment outputs and everything between the stages are numbered apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) enum SlotKind {
    Attribute,
    Varying,
    Result,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub kind: SlotKind,
    pub number: u32,
}

/// A name, the first slot with that name, and how many there are; several are numbered from 0.
type Run = (&'static str, u32, u32);

const ATTRIBUTES: &[Run] = &[
    ("POS", 0, 1),
    ("NORMAL", 1, 1),
    ("COLOR", 2, 2),
    ("FOG", 4, 1),
    ("COLOR_INDEX", 5, 1),
    ("TEX", 6, 8),
    ("POINT_SIZE", 14, 1),
    ("GENERIC", 15, 16),
    ("EDGEFLAG", 31, 1),
];

const VARYINGS: &[Run] = &[
    ("POS", 0, 1),
    ("COL", 1, 2),
    ("FOGC", 3, 1),
    ("TEX", 4, 8),
    ("PSIZ", 12, 1),
    ("BFC", 13, 2),
    ("EDGE", 15, 1),
    ("CLIP_VERTEX", 16, 1),
    ("CLIP_DIST", 17, 2),
    ("CULL_DIST", 19, 2),
    ("PRIMITIVE_ID", 21, 1),
    ("LAYER", 22, 1),
    ("VIEWPORT", 23, 1),
    ("FACE", 24, 1),
    ("PNTC", 25, 1),
    ("TESS_LEVEL_OUTER", 26, 1),
    ("TESS_LEVEL_INNER", 27, 1),
    ("BOUNDING_BOX", 28, 2),
    ("VIEW_INDEX", 30, 1),
    ("VIEWPORT_MASK", 31, 1),
    ("VAR", 32, 32),
    ("PATCH", 64, 32),
    // Mesa prints these by name, and numbers them as slots that their stages do not have.
    ("PRIMITIVE_SHADING_RATE", 128, 1),
    ("PRIMITIVE_COUNT", 129, 1),
    ("PRIMITIVE_INDICES", 130, 1),
    ("TASK_COUNT", 131, 1),
    ("CULL_PRIMITIVE", 132, 1),
];

/// The first of the slots that are named like `VAR0_16BIT`.
const NARROW_VARYINGS: u32 = 96;

const RESULTS: &[Run] = &[
    ("DEPTH", 0, 1),
    ("STENCIL", 1, 1),
    ("COLOR", 2, 1),
    ("SAMPLE_MASK", 3, 1),
    ("DATA", 4, 8),
    ("DUAL_SRC_BLEND", 12, 1),
];

impl SlotKind {
    pub fn of(stage: Stage, output: bool) -> Self {
        match (stage, output) {
            (Stage::Vertex, false) => Self::Attribute,
            (Stage::Fragment, true) => Self::Result,
            _ => Self::Varying,
        }
    }

    fn names(self) -> (&'static str, &'static [Run]) {
        match self {
            Self::Attribute => ("VERT_ATTRIB_", ATTRIBUTES),
            Self::Varying => ("VARYING_SLOT_", VARYINGS),
            Self::Result => ("FRAG_RESULT_", RESULTS),
        }
    }
}

impl Slot {
    pub const POSITION: Self = Self { kind: SlotKind::Varying, number: 0 };
    pub const COLOUR: Self = Self { kind: SlotKind::Varying, number: 1 };
    pub const TEXTURE_COORDINATE: Self = Self { kind: SlotKind::Varying, number: 4 };

    /// Its name without the prefix and the number, such as `CLIP_DIST`.
    pub fn stem(self) -> &'static str {
        self.run().map_or("", |run| run.0)
    }

    fn run(self) -> Option<Run> {
        let mut runs = self.kind.names().1.iter().copied();
        runs.find(|&(_, first, count)| (first..first + count).contains(&self.number))
    }

    /// Reads a name or a bare number, and ignores components after a dot.
    pub fn parse(kind: SlotKind, location: &str) -> Option<Self> {
        let location = location.split('.').next()?;
        if let Ok(number) = location.parse::<u16>() {
            return Some(Self { kind, number: number.into() });
        }
        let (kind, name) = [SlotKind::Attribute, SlotKind::Varying, SlotKind::Result]
            .into_iter()
            .find_map(|kind| Some((kind, location.strip_prefix(kind.names().0)?)))?;
        if let Some(index) = name.strip_prefix("VAR").and_then(|name| name.strip_suffix("_16BIT")) {
            return Some(Self {
                kind,
                number: NARROW_VARYINGS + u32::from(index.parse::<u8>().ok()?),
            });
        }
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let &(_, first, _) = kind.names().1.iter().find(|run| run.0 == stem)?;
        let index: u16 = name[stem.len()..].parse().unwrap_or(0);
        Some(Self { kind, number: first + u32::from(index) })
    }
}

/// Where the edge flag was among the vertex inputs up to Mesa 21.2. Those after it were one higher.
const OLD_EDGE_FLAG: u32 = 6;

impl Shader {
    /// The slot that a load or a store names, by today's numbers.
    pub(crate) fn slot_of(&self, intrinsic: &Intrinsic, output: bool) -> Option<Slot> {
        let slot = intrinsic.slot(SlotKind::of(self.stage, output))?;
        match numbered_attribute(intrinsic).filter(|_| slot.kind == SlotKind::Attribute) {
            Some(OLD_EDGE_FLAG) if self.has_old_attributes() => {
                Slot::parse(slot.kind, "VERT_ATTRIB_EDGEFLAG")
            }
            Some(number) if number > OLD_EDGE_FLAG && self.has_old_attributes() => {
                Some(Slot { number: number - 1, ..slot })
            }
            _ => Some(slot),
        }
    }

    /// Mesa 22 prints a source hash. Mesa 21.3 prints like 21.2, so only its declarations tell.
    fn has_old_attributes(&self) -> bool {
        if self.field("source_sha1").is_some() {
            return false;
        }
        let inputs = self.variables.values().filter(|variable| variable.mode == Mode::ShaderIn);
        let slots = inputs.filter_map(|input| Slot::parse(SlotKind::Attribute, input.location()?));
        let declared = Vec::from_iter(slots.map(|slot| slot.number));
        let mut numbers = self.instrs().filter_map(|instr| numbered_attribute(instr.intrinsic()?));
        !numbers.any(|n| n > OLD_EDGE_FLAG && declared.contains(&n) && !declared.contains(&(n - 1)))
    }

    /// Its stage, or for a text without a header the one that its inputs and outputs point to.
    pub(crate) fn likely_stage(&self) -> Stage {
        if self.stage != Stage::Unknown {
            return self.stage;
        }
        let mut kinds = self
            .instrs()
            .filter_map(|instr| Some(instr.intrinsic()?.slot(SlotKind::Varying)?.kind));
        match kinds.find(|&kind| kind != SlotKind::Varying) {
            Some(SlotKind::Attribute) => Stage::Vertex,
            Some(_) => Stage::Fragment,
            None => Stage::Unknown,
        }
    }
}

/// The location of a `load_input`, if that is printed as a number.
fn numbered_attribute(intrinsic: &Intrinsic) -> Option<u32> {
    if intrinsic.op != IntrinsicOp::LoadInput {
        return None;
    }
    intrinsic.io_words().next()?.parse().ok()
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (prefix, _) = self.kind.names();
        match self.run() {
            Some((name, _, 1)) => write!(f, "{prefix}{name}"),
            Some((name, first, _)) => write!(f, "{prefix}{name}{}", self.number - first),
            None => write!(f, "{prefix}{}", self.number),
        }
    }
}
