//! Where a variable's components lie once accesses to it have been lowered.

use crate::interp::world::VECTOR_STRIDE;
use crate::ir::{Mode, Numeric, Slot, SlotKind, Stage, Variable};

const MAX_VECTORS: u64 = 1 << 24;

/// No stage has more words in its slots.
const MAX_SLOT_WORDS: usize = 512;

/// A variable of scalars, vectors or matrices, laid out in 32-bit words.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub variable: Variable,
    pub numeric: Numeric,
    /// The lengths of its arrays, without that over vertices, and then its columns.
    lengths: Vec<u32>,
    pub per_vertex: bool,
    /// The word at which it starts.
    pub first: u64,
    /// How many words lie between the start of one vector and that of the next.
    stride: u64,
}

/// Where in a variable a word lies.
pub(crate) struct ComponentPosition {
    pub vector: u64,
    pub component: u64,
    /// The bit of the component at which the word starts: 32 for the upper half of a 64-bit one,
    /// and otherwise 0.
    pub shift: u8,
}

impl ComponentPosition {
    /// The index of the component's place in the variable's object.
    pub fn index(&self) -> u64 {
        self.vector * VECTOR_STRIDE + self.component
    }
}

/// What the offset of a default uniform counts. It is the driver's choice, and is not printed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum UniformUnit {
    Word,
    Vec4,
}

impl UniformUnit {
    pub fn words(self) -> u64 {
        match self {
            Self::Word => 1,
            Self::Vec4 => 4,
        }
    }
}

pub(super) fn is_per_vertex(stage: Stage, variable: &Variable) -> bool {
    let arrayed = match stage {
        Stage::TessCtrl => true,
        Stage::TessEval | Stage::Geometry => variable.mode == Mode::ShaderIn,
        Stage::Mesh => variable.mode == Mode::ShaderOut,
        _ => variable.has("per_vertex"),
    };
    arrayed && !variable.has("patch") && !variable.ty.lengths.is_empty()
}

impl Layout {
    fn new(variable: &Variable, per_vertex: bool, first: u64, packed: bool) -> Option<Self> {
        let numeric = variable.ty.numeric()?;
        let lengths = &variable.ty.lengths;
        let mut lengths = if per_vertex { lengths[1..].to_vec() } else { lengths.to_vec() };
        if numeric.columns > 1 {
            lengths.push(numeric.columns.into());
        }
        let words = u64::from(numeric.rows) * if numeric.bits == 64 { 2 } else { 1 };
        let stride = if packed { words } else { words.next_multiple_of(4) };
        let layout =
            Self { variable: variable.clone(), numeric, lengths, per_vertex, first, stride };
        (1..MAX_VECTORS).contains(&layout.vectors()).then_some(layout)
    }

    /// The layout of an input or an output. Words are counted from slot 0.
    pub fn of_varying(stage: Stage, variable: &Variable) -> Option<Self> {
        let kind = SlotKind::of(stage, variable.mode == Mode::ShaderOut);
        let location = variable.location()?;
        let slot = Slot::parse(kind, location)?;
        let letter = location.split_once('.').and_then(|(_, letters)| letters.chars().next());
        let component = letter.and_then(|letter| "xyzw".find(letter)).unwrap_or(0);
        let first = u64::from(slot.number) * 4 + component as u64;
        let layout =
            Self::new(variable, is_per_vertex(stage, variable), first, variable.is_compact())?;
        // A wide vertex input takes one location or two, depending on the driver.
        if kind == SlotKind::Attribute && layout.stride > 4 { None } else { Some(layout) }
    }

    pub fn of_uniform(variable: &Variable, unit: UniformUnit) -> Option<Self> {
        let has_location =
            variable.location().is_some_and(|location| location.parse::<u16>().is_ok());
        if !has_location {
            return None;
        }
        let first = u64::try_from(variable.driver_location()?).ok()?.checked_mul(unit.words())?;
        let layout = Self::new(variable, false, first, unit == UniformUnit::Word)?;
        if layout.numeric.bits == 16 { None } else { Some(layout) }
    }

    fn vectors(&self) -> u64 {
        self.lengths.iter().fold(1, |product, &length| product.saturating_mul(length.into()))
    }

    fn words_per_component(&self) -> u64 {
        if self.numeric.bits == 64 { 2 } else { 1 }
    }

    /// The word after the variable's last.
    pub fn end(&self) -> u64 {
        let last = u64::from(self.numeric.rows) * self.words_per_component();
        self.first.saturating_add((self.vectors() - 1) * self.stride + last)
    }

    /// The vertex and the first word of a component. Vectors are counted over all vertices.
    pub fn word(&self, vector: u64, component: u64) -> (Option<u32>, u64) {
        let vertex = self.per_vertex.then_some((vector / self.vectors()) as u32);
        let start = self.first + vector % self.vectors() * self.stride;
        (vertex, start + component * self.words_per_component())
    }

    pub fn covers(&self, word: u64) -> bool {
        let vector_words = u64::from(self.numeric.rows) * self.words_per_component();
        (self.first..self.end()).contains(&word) && (word - self.first) % self.stride < vector_words
    }

    /// The words that it covers, as far as any stage has slots.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        (self.first..self.end()).take(MAX_SLOT_WORDS).filter(|&word| self.covers(word))
    }

    /// Which vector a word that it covers is in, counted over all vertices, and where in that.
    pub fn component(&self, vertex: Option<u32>, word: u64) -> ComponentPosition {
        let vector = (word - self.first) / self.stride;
        let within = (word - self.first) % self.stride;
        let earlier = match vertex {
            Some(vertex) if self.per_vertex => u64::from(vertex) * self.vectors(),
            _ => 0,
        };
        ComponentPosition {
            vector: earlier + vector,
            component: within / self.words_per_component(),
            shift: (within % self.words_per_component() * 32) as u8,
        }
    }
}
