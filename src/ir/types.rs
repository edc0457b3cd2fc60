//! The types of variables and derefs. Values themselves have only a shape.

use super::names::names;
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::fmt;

/// How bits are read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub enum Base {
    Float,
    Int,
    Uint,
    Bool,
}

impl Base {
    /// Reads the start of an ALU type such as `float32`.
    pub(crate) fn of_alu_type(name: &str) -> Option<Self> {
        match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "float" => Some(Self::Float),
            "int" => Some(Self::Int),
            "uint" => Some(Self::Uint),
            "bool" => Some(Self::Bool),
            _ => None,
        }
    }
}

/// A value's bit size and component count, printed `32x4`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Shape {
    pub bits: u8,
    pub components: u8,
}

impl Shape {
    pub const fn new(bits: u8, components: u8) -> Self {
        Self { bits, components }
    }

    pub(crate) fn width(self) -> usize {
        self.components.into()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.components {
            1 => write!(f, "{}", self.bits),
            width => write!(f, "{}x{width}", self.bits),
        }
    }
}

/// A GLSL type as the text shows it: a name, and array lengths from the outermost (0 if unsized).
///
/// Mesa adds a counter to types that print alike. That of an array is kept in its name.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Type {
    pub name: SmolStr,
    pub lengths: SmallVec<[u32; 2]>,
}

/// A scalar, vector or matrix.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Numeric {
    pub base: Base,
    pub bits: u8,
    pub rows: u8,
    pub columns: u8,
}

names! {
    /// A texture's dimensionality.
    Dim {
        One = "1D",
        Two = "2D",
        Three = "3D",
        Cube = "Cube",
        Rect = "Rect",
        Buffer = "Buf",
        External = "External",
        Multisample = "2D-MSAA",
        Subpass = "Subpass",
        SubpassMultisample = "Subpass-MSAA",
    }
}

/// What a sampler or image type says about its texture.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Sampler {
    pub dim: Dim,
    pub array: bool,
    pub shadow: bool,
}

impl Dim {
    /// How many coordinates address a texel, without an array's layer.
    pub(crate) fn coordinates(self) -> usize {
        match self {
            Self::One | Self::Buffer => 1,
            Self::Three | Self::Cube => 3,
            _ => 2,
        }
    }
}

impl Sampler {
    /// How many components a size query returns.
    pub(crate) fn size_components(self) -> usize {
        let axes = if self.dim == Dim::Cube { 2 } else { self.dim.coordinates() };
        if self.array { axes + 1 } else { axes }
    }
}

/// One of GLSL's scalar types.
struct ScalarType {
    name: &'static str,
    /// The prefix of the names of its vectors and matrices.
    prefix: &'static str,
    base: Base,
    bits: u8,
}

const fn scalar(name: &'static str, prefix: &'static str, base: Base, bits: u8) -> ScalarType {
    ScalarType { name, prefix, base, bits }
}

const BOOL: ScalarType = scalar("bool", "b", Base::Bool, 1);

const SCALARS: [ScalarType; 12] = [
    scalar("float", "", Base::Float, 32),
    scalar("int", "i", Base::Int, 32),
    scalar("uint", "u", Base::Uint, 32),
    BOOL,
    scalar("double", "d", Base::Float, 64),
    scalar("float16_t", "f16", Base::Float, 16),
    scalar("int64_t", "i64", Base::Int, 64),
    scalar("uint64_t", "u64", Base::Uint, 64),
    scalar("int16_t", "i16", Base::Int, 16),
    scalar("uint16_t", "u16", Base::Uint, 16),
    scalar("int8_t", "i8", Base::Int, 8),
    scalar("uint8_t", "u8", Base::Uint, 8),
];

impl Type {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), lengths: SmallVec::new() }
    }

    /// A type from its whole text, such as `vec4[3][]`. The counter of `vec4[3]#1` joins the name.
    #[doc(hidden)]
    pub fn parse(text: &str) -> Self {
        let Some(bracket) = text.bytes().position(|byte| byte == b'[') else {
            return Self::named(text);
        };
        let (name, rest) = text.split_at(bracket);
        let (brackets, counter) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
        let length = |piece: &str| match piece.strip_prefix('[')? {
            "" => Some(0),
            digits => digits.parse().ok(),
        };
        match brackets.split_terminator(']').map(length).collect() {
            Some(lengths) if counter.is_empty() => Self { name: name.into(), lengths },
            Some(lengths) => Self { name: smol_str::format_smolstr!("{name}{counter}"), lengths },
            None => Self::named(text),
        }
    }

    /// The type without the counter in its name, for comparing snapshots, between which counters shift.
    pub(crate) fn uncounted(&self) -> Self {
        Self { name: without_counter(&self.name).into(), lengths: self.lengths.clone() }
    }

    #[doc(hidden)]
    pub fn is_numeric(&self) -> bool {
        self.numeric().is_some()
    }

    /// The type inside all arrays, if it is a scalar, vector or matrix.
    pub(crate) fn numeric(&self) -> Option<Numeric> {
        let name = without_explicit_layout(without_counter(&self.name));
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == 'x');
        let size = &name[stem.len()..];
        let (prefix, rows, columns) = if let Some(prefix) = stem.strip_suffix("vec") {
            (prefix, size, "1")
        } else if let Some(prefix) = stem.strip_suffix("mat") {
            let (columns, rows) = size.split_once('x').unwrap_or((size, size));
            (prefix, rows, columns)
        } else {
            let &ScalarType { base, bits, .. } =
                SCALARS.iter().find(|scalar| scalar.name == name)?;
            return Some(Numeric { base, bits, rows: 1, columns: 1 });
        };
        let &ScalarType { base, bits, .. } =
            SCALARS.iter().find(|scalar| scalar.prefix == prefix)?;
        let count = |digits: &str| digits.parse().ok().filter(|count| (1..=16).contains(count));
        Some(Numeric { base, bits, rows: count(rows)?, columns: count(columns)? })
    }

    /// The scalar or vector that holds a value, as unsigned numbers unless its base is known.
    pub(crate) fn of_shape(shape: Shape, base: Option<Base>) -> Self {
        let with_base =
            |base| SCALARS.iter().find(|scalar| scalar.base == base && scalar.bits == shape.bits);
        let ScalarType { name, prefix, .. } =
            base.and_then(with_base).or(with_base(Base::Uint)).unwrap_or(&BOOL);
        match shape.components {
            1 => Self::named(name),
            components => Self::named(&format!("{prefix}vec{components}")),
        }
    }

    /// The shape of a value of this type, if it is a scalar or a vector.
    pub(crate) fn shape(&self) -> Option<Shape> {
        let numeric = self.numeric()?;
        if numeric.columns != 1 || !self.lengths.is_empty() {
            return None;
        }
        Some(Shape::new(numeric.bits, numeric.rows))
    }

    /// The type inside all arrays, if it is a sampler, texture or image.
    pub(crate) fn sampler(&self) -> Option<Sampler> {
        let name = without_counter(&self.name);
        let (_, rest) = ["sampler", "texture", "image"]
            .iter()
            .find_map(|kind| name.split_once(kind).filter(|(prefix, _)| prefix.len() <= 3))?;
        let shadow = rest.ends_with("Shadow");
        let rest = rest.trim_end_matches("Shadow");
        let dim = match rest.trim_end_matches("Array") {
            "2DRect" => Dim::Rect,
            "2DMS" => Dim::Multisample,
            "Buffer" => Dim::Buffer,
            "ExternalOES" => Dim::External,
            other => Dim::known(other)?,
        };
        Some(Sampler { dim, array: rest.ends_with("Array"), shadow })
    }

    /// What an array link selects: an array's element, a matrix's column or a vector's component.
    #[doc(hidden)]
    pub fn element(&self) -> Self {
        match (self.lengths.split_first(), self.numeric()) {
            (Some((_, inner)), _) => Self { name: self.name.clone(), lengths: inner.into() },
            (None, Some(Numeric { base, bits, rows, columns })) => {
                Self::of_shape(Shape::new(bits, if columns > 1 { rows } else { 1 }), Some(base))
            }
            (None, None) => self.clone(),
        }
    }

    /// How many elements an array link can select: of an array, a matrix or a vector.
    pub(crate) fn length(&self) -> Option<u32> {
        if let Some(&length) = self.lengths.first() {
            return Some(length);
        }
        let Numeric { rows, columns, .. } = self.numeric()?;
        Some(u32::from(if columns > 1 { columns } else { rows }))
    }

    /// How many innermost elements its arrays hold.
    pub(crate) fn elements(&self) -> u64 {
        self.lengths.iter().fold(1, |product, &length| product.saturating_mul(length.into()))
    }
}

/// Drops the stride and alignment from a name such as `mat3x4x16a0BRM`.
fn without_explicit_layout(name: &str) -> &str {
    if !name.ends_with('B') && !name.ends_with("BRM") {
        return name;
    }
    name.rsplit_once('x').map_or(name, |(plain, _)| plain)
}

/// Drops the `#N` that tells clashing names apart, since N shifts between dumps.
pub(crate) fn without_counter(name: &str) -> &str {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    if stem.len() == name.len() {
        return name;
    }
    stem.strip_suffix(['#', '@']).unwrap_or(name)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let stem = without_counter(&self.name);
        f.write_str(stem)?;
        for length in &self.lengths {
            match length {
                0 => f.write_str("[]")?,
                _ => write!(f, "[{length}]")?,
            }
        }
        f.write_str(&self.name[stem.len()..])
    }
}
