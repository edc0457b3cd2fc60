//! Intrinsics and their constant indices, which are kept as printed and read through accessors.

use super::names::names;
use super::{Base, IntrinsicOp, Shape, Swizzle};
use bitflags::bitflags;
use smol_str::SmolStr;
use std::fmt;
use std::hash::{Hash, Hasher};

names! {
    /// The key of an intrinsic's index. A piece printed without one, such as `xfb()`, is `Bare`.
    Key {
        Bare = "",
        Base = "base",
        Access = "access",
        WriteMask = "wrmask",
        Component = "component",
        Range = "range",
        RangeBase = "range_base",
        AlignMul = "align_mul",
        AlignOffset = "align_offset",
        DestType = "dest_type",
        SrcType = "src_type",
        Io = "io location",
        SrcAccess = "src_access",
        DstAccess = "dst_access",
        InterpMode = "interp_mode",
        NumComponents = "num_components",
        NumArrayElems = "num_array_elems",
        BitSize = "bit_size",
        Divergent = "divergent",
        LegacyFabs = "legacy_fabs",
        LegacyFneg = "legacy_fneg",
        LegacyFsat = "legacy_fsat",
        ParamIdx = "param_idx",
        StreamId = "stream_id",
        AtomicOp = "atomic_op",
        ReductionOp = "reduction_op",
        ImageDim = "image_dim",
        ImageArray = "image_array",
        Format = "format",
        ExecutionScope = "execution_scope",
        OffsetShift = "offset_shift",
        SignExtend = "sign_extend",
        DescSet = "desc_set",
        Binding = "binding",
        ClusterSize = "cluster_size",
        SwizzleMask = "swizzle_mask",
        Offset0 = "offset0",
        Offset1 = "offset1",
        St64 = "st64",
        MemSemantics = "mem_semantics",
        MemModes = "mem_modes",
        FetchInactive = "fetch_inactive",
        ArgUpperBound = "arg_upper_bound_u32_amd",
    }
}

/// The value of an intrinsic's index.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Attribute {
    Number(i64),
    Text(SmolStr),
}

#[derive(Clone, Debug)]
pub struct Intrinsic {
    pub op: IntrinsicOp,
    pub indices: Vec<(Key, Attribute)>,
    /// The variable named in its trailing comment. It can be stale, so equality ignores it.
    pub label: Option<SmolStr>,
}

impl PartialEq for Intrinsic {
    fn eq(&self, other: &Self) -> bool {
        (self.op, &self.indices) == (other.op, &other.indices)
    }
}

impl Eq for Intrinsic {}

impl Hash for Intrinsic {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.op, &self.indices).hash(state);
    }
}

/// The intrinsics of a register, with the indices that Mesa prints for them.
#[doc(hidden)]
impl Intrinsic {
    /// `length` is 0 for a register that is no array.
    pub fn decl_reg(shape: Shape, length: u32) -> Self {
        let indices = [
            (Key::NumComponents, i64::from(shape.components).into()),
            (Key::NumArrayElems, i64::from(length).into()),
            (Key::BitSize, i64::from(shape.bits).into()),
            (Key::Divergent, 1.into()),
        ];
        Self::new(IntrinsicOp::DeclReg, indices)
    }

    /// `op` is the direct or the indirect load.
    pub fn load_reg(op: IntrinsicOp, base: u32) -> Self {
        let base = i64::from(base).into();
        Self::new(op, [(Key::Base, base), (Key::LegacyFabs, 0.into()), (Key::LegacyFneg, 0.into())])
    }

    /// `mask` has the letters of the components that are written.
    pub fn store_reg(op: IntrinsicOp, base: u32, mask: &str) -> Self {
        let base = i64::from(base).into();
        Self::new(
            op,
            [(Key::Base, base), (Key::WriteMask, mask.into()), (Key::LegacyFsat, 0.into())],
        )
    }
}

bitflags! {
    /// The access qualifiers that passes act on. The bits match the dumps that print a number.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub(crate) struct Access: u32 {
        const COHERENT = 1;
        const RESTRICT = 1 << 1;
        const VOLATILE = 1 << 2;
        const WRITEONLY = 1 << 3;
        const READONLY = 1 << 4;
        const NON_UNIFORM = 1 << 5;
        const REORDERABLE = 1 << 6;
        const SPECULATABLE = 1 << 12;
    }
}

const ACCESS_WORDS: [(&str, Access); 8] = [
    ("coherent", Access::COHERENT),
    ("volatile", Access::VOLATILE),
    ("restrict", Access::RESTRICT),
    ("readonly", Access::READONLY),
    ("writeonly", Access::WRITEONLY),
    ("reorderable", Access::REORDERABLE),
    ("speculatable", Access::SPECULATABLE),
    ("non-uniform", Access::NON_UNIFORM),
];

impl From<Access> for Attribute {
    fn from(access: Access) -> Self {
        let present = ACCESS_WORDS.iter().filter(|(_, flag)| access.contains(*flag));
        let words: Vec<_> = present.map(|(word, _)| *word).collect();
        Self::Text(if words.is_empty() { "none".into() } else { words.join("|").into() })
    }
}

impl From<i64> for Attribute {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl Intrinsic {
    pub fn new(op: IntrinsicOp, indices: impl IntoIterator<Item = (Key, Attribute)>) -> Self {
        Self { op, indices: indices.into_iter().collect(), label: None }
    }

    pub(crate) fn index(&self, key: Key) -> Option<&Attribute> {
        self.indices.iter().find(|(other, _)| *other == key).map(|(_, value)| value)
    }

    /// Changes the value of an index. Does nothing if the intrinsic lacks the index.
    pub(crate) fn set(&mut self, key: Key, value: Attribute) {
        if let Some((_, old)) = self.indices.iter_mut().find(|(other, _)| *other == key) {
            *old = value;
        }
    }

    pub(crate) fn number(&self, key: Key) -> Option<i64> {
        if let Attribute::Number(number) = self.index(key)? { Some(*number) } else { None }
    }

    pub(crate) fn text(&self, key: Key) -> Option<&str> {
        if let Attribute::Text(text) = self.index(key)? { Some(text) } else { None }
    }

    pub(crate) fn access(&self, key: Key) -> Option<Access> {
        Some(match self.index(key)? {
            Attribute::Number(bits) => Access::from_bits_truncate(*bits as u32),
            Attribute::Text(words) => ACCESS_WORDS
                .iter()
                .filter(|(word, _)| words.split('|').any(|printed| printed == *word))
                .map(|(_, flag)| *flag)
                .collect(),
        })
    }

    /// A bit for each component that a store writes; all of them if it has no mask.
    pub(crate) fn write_mask(&self) -> u16 {
        match self.index(Key::WriteMask) {
            Some(Attribute::Number(mask)) => *mask as u16,
            Some(Attribute::Text(letters)) => letters
                .chars()
                .filter_map(Swizzle::lane_named)
                .fold(0, |mask, lane| mask | 1 << lane),
            None => u16::MAX,
        }
    }

    /// How many components a store's data must have for its write mask: up to the last one written.
    pub(crate) fn written_width(&self) -> usize {
        (u16::BITS - self.write_mask().leading_zeros()) as usize
    }

    /// The type of the data that it loads or stores, if an index gives that.
    pub(crate) fn data_type(&self) -> Option<Base> {
        Base::of_alu_type(self.text(Key::DestType).or_else(|| self.text(Key::SrcType))?)
    }

    /// The words of its I/O semantics: the location, then `slots=1` and the like.
    pub(crate) fn io_words(&self) -> impl Iterator<Item = &str> {
        self.text(Key::Io).into_iter().flat_map(|text| text.split(' '))
    }
}
