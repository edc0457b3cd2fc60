//! The numbered slots through which a stage reads inputs and writes outputs.

use super::{Intrinsic, IntrinsicOp, Mode, Shader, Stage};
use std::fmt;

/// Vertex inputs, fragment outputs and everything between the stages are numbered separately.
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

/// Consecutive slots that share a name. If there are several, they are numbered from 0.
#[derive(Clone, Copy)]
struct SlotRange {
    stem: &'static str,
    first: u32,
    count: u32,
}

const fn slots(stem: &'static str, first: u32, count: u32) -> SlotRange {
    SlotRange { stem, first, count }
}

const ATTRIBUTES: &[SlotRange] = &[
    slots("POS", 0, 1),
    slots("NORMAL", 1, 1),
    slots("COLOR", 2, 2),
    slots("FOG", 4, 1),
    slots("COLOR_INDEX", 5, 1),
    slots("TEX", 6, 8),
    slots("POINT_SIZE", 14, 1),
    slots("GENERIC", 15, 16),
    slots("EDGEFLAG", 31, 1),
];

const VARYINGS: &[SlotRange] = &[
    slots("POS", 0, 1),
    slots("COL", 1, 2),
    slots("FOGC", 3, 1),
    slots("TEX", 4, 8),
    slots("PSIZ", 12, 1),
    slots("BFC", 13, 2),
    slots("EDGE", 15, 1),
    slots("CLIP_VERTEX", 16, 1),
    slots("CLIP_DIST", 17, 2),
    slots("CULL_DIST", 19, 2),
    slots("PRIMITIVE_ID", 21, 1),
    slots("LAYER", 22, 1),
    slots("VIEWPORT", 23, 1),
    slots("FACE", 24, 1),
    slots("PNTC", 25, 1),
    slots("TESS_LEVEL_OUTER", 26, 1),
    slots("TESS_LEVEL_INNER", 27, 1),
    slots("BOUNDING_BOX", 28, 2),
    slots("VIEW_INDEX", 30, 1),
    slots("VIEWPORT_MASK", 31, 1),
    slots("VAR", 32, 32),
    slots("PATCH", 64, 32),
    // Mesa prints these by name, and numbers them as slots that their stages do not have.
    slots("PRIMITIVE_SHADING_RATE", 128, 1),
    slots("PRIMITIVE_COUNT", 129, 1),
    slots("PRIMITIVE_INDICES", 130, 1),
    slots("TASK_COUNT", 131, 1),
    slots("CULL_PRIMITIVE", 132, 1),
];

/// The first of the slots that are named like `VAR0_16BIT`.
const NARROW_VARYINGS: u32 = 96;

const RESULTS: &[SlotRange] = &[
    slots("DEPTH", 0, 1),
    slots("STENCIL", 1, 1),
    slots("COLOR", 2, 1),
    slots("SAMPLE_MASK", 3, 1),
    slots("DATA", 4, 8),
    slots("DUAL_SRC_BLEND", 12, 1),
];

impl SlotKind {
    pub fn of(stage: Stage, output: bool) -> Self {
        match (stage, output) {
            (Stage::Vertex, false) => Self::Attribute,
            (Stage::Fragment, true) => Self::Result,
            _ => Self::Varying,
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Attribute => "VERT_ATTRIB_",
            Self::Varying => "VARYING_SLOT_",
            Self::Result => "FRAG_RESULT_",
        }
    }

    fn ranges(self) -> &'static [SlotRange] {
        match self {
            Self::Attribute => ATTRIBUTES,
            Self::Varying => VARYINGS,
            Self::Result => RESULTS,
        }
    }
}

impl Slot {
    pub const POSITION: Self = Self { kind: SlotKind::Varying, number: 0 };
    pub const COLOUR: Self = Self { kind: SlotKind::Varying, number: 1 };
    pub const TEXTURE_COORDINATE: Self = Self { kind: SlotKind::Varying, number: 4 };

    /// Its name without the prefix and the number, such as `CLIP_DIST`.
    pub fn stem(self) -> &'static str {
        self.range().map_or("", |range| range.stem)
    }

    fn range(self) -> Option<SlotRange> {
        let mut ranges = self.kind.ranges().iter().copied();
        ranges.find(|range| (range.first..range.first + range.count).contains(&self.number))
    }

    /// Reads a name or a bare number, and ignores components after a dot. `kind` is used only for a
    /// number, since a name has its own.
    pub fn parse(kind: SlotKind, location: &str) -> Option<Self> {
        let location = location.split('.').next()?;
        if let Ok(number) = location.parse::<u16>() {
            return Some(Self { kind, number: number.into() });
        }
        let (kind, name) = [SlotKind::Attribute, SlotKind::Varying, SlotKind::Result]
            .into_iter()
            .find_map(|kind| Some((kind, location.strip_prefix(kind.prefix())?)))?;
        if let Some(index) = name.strip_prefix("VAR").and_then(|name| name.strip_suffix("_16BIT")) {
            let index: u8 = index.parse().ok()?;
            return Some(Self { kind, number: NARROW_VARYINGS + u32::from(index) });
        }
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let range = kind.ranges().iter().find(|range| range.stem == stem)?;
        let index: u16 = name[stem.len()..].parse().unwrap_or(0);
        Some(Self { kind, number: range.first + u32::from(index) })
    }
}

impl Intrinsic {
    /// The slot in its I/O semantics. `kind` is as for [`Slot::parse`].
    pub(crate) fn slot(&self, kind: SlotKind) -> Option<Slot> {
        Slot::parse(kind, self.io_words().next()?)
    }
}

/// Where the edge flag was among the vertex inputs up to Mesa 21.2. Those after it were one higher.
const OLD_EDGE_FLAG: u32 = 6;

impl Shader {
    /// The slot that a load or a store names, by today's numbers.
    pub(crate) fn slot_of(&self, intrinsic: &Intrinsic, output: bool) -> Option<Slot> {
        let slot = intrinsic.slot(SlotKind::of(self.stage, output))?;
        if slot.kind != SlotKind::Attribute {
            return Some(slot);
        }
        match numbered_attribute(intrinsic) {
            Some(OLD_EDGE_FLAG) if self.has_old_attributes() => {
                Slot::parse(slot.kind, "VERT_ATTRIB_EDGEFLAG")
            }
            Some(number) if number > OLD_EDGE_FLAG && self.has_old_attributes() => {
                Some(Slot { number: number - 1, ..slot })
            }
            _ => Some(slot),
        }
    }

    /// Whether vertex inputs are numbered as up to Mesa 21.2. Mesa 22 is told by its source hash.
    /// Mesa 21.3 prints like 21.2, so it is told only by a load whose number fits a declaration in
    /// today's numbering, and none in the old.
    fn has_old_attributes(&self) -> bool {
        if self.field("source_sha1").is_some() {
            return false;
        }
        let inputs = self.variables.values().filter(|variable| variable.mode == Mode::ShaderIn);
        let slots = inputs.filter_map(|input| Slot::parse(SlotKind::Attribute, input.location()?));
        let declared = Vec::from_iter(slots.map(|slot| slot.number));
        let mut numbers = self.instrs().filter_map(|instr| numbered_attribute(instr.intrinsic()?));
        let fits_only_today = |number: u32| {
            number > OLD_EDGE_FLAG
                && declared.contains(&number)
                && !declared.contains(&(number - 1))
        };
        !numbers.any(fits_only_today)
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
        let prefix = self.kind.prefix();
        match self.range() {
            Some(SlotRange { stem, count: 1, .. }) => write!(f, "{prefix}{stem}"),
            Some(SlotRange { stem, first, .. }) => {
                write!(f, "{prefix}{stem}{}", self.number - first)
            }
            None => write!(f, "{prefix}{}", self.number),
        }
    }
}
