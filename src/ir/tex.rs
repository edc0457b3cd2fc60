//! Texture instructions.

use super::Dim;
use super::names::names;
use bitflags::bitflags;
use smallvec::SmallVec;
use smol_str::SmolStr;

names! {
    TexOp {
        Tex = "tex",
        Txb = "txb",
        Txl = "txl",
        Txd = "txd",
        Txf = "txf",
        TxfMs = "txf_ms",
        TxfMsFb = "txf_ms_fb",
        Txs = "txs",
        Lod = "lod",
        Tg4 = "tg4",
        QueryLevels = "query_levels",
        TextureSamples = "texture_samples",
        SamplesIdentical = "samples_identical",
        Prefetch = "tex (pre-dispatchable)",
    }
}

names! {
    /// What a texture instruction uses a source for.
    Role {
        Coord = "coord",
        Projector = "projector",
        Comparator = "comparator",
        Offset = "offset",
        Bias = "bias",
        Lod = "lod",
        MinLod = "min_lod",
        MsIndex = "ms_index",
        Ddx = "ddx",
        Ddy = "ddy",
        TextureDeref = "texture_deref",
        SamplerDeref = "sampler_deref",
        TextureDerefIntrinsic = "texture_deref_intrinsic",
        SamplerDerefIntrinsic = "sampler_deref_intrinsic",
        TextureOffset = "texture_offset",
        SamplerOffset = "sampler_offset",
        TextureHandle = "texture_handle",
        SamplerHandle = "sampler_handle",
        Backend1 = "backend1",
        Backend2 = "backend2",
    }
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct TexFlags: u8 {
        const TEXTURE_NON_UNIFORM = 1;
        const SAMPLER_NON_UNIFORM = 1 << 1;
        const SPARSE = 1 << 2;
    }
}

impl TexFlags {
    pub const WORDS: [(&str, Self); 3] = [
        ("texture non-uniform", Self::TEXTURE_NON_UNIFORM),
        ("sampler non-uniform", Self::SAMPLER_NON_UNIFORM),
        ("sparse", Self::SPARSE),
    ];
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Tex {
    pub op: TexOp,
    /// Such as `float32`; empty in dumps older than Mesa 20.2.
    pub result_type: SmolStr,
    /// One for each source.
    pub roles: SmallVec<[Role; 4]>,
    pub texture: Option<u32>,
    pub sampler: Option<u32>,
    pub gather_component: Option<u32>,
    pub gather_offsets: Option<[[i8; 2]; 4]>,
    pub flags: TexFlags,
    /// Printed from Mesa 26.0.
    pub dim: Option<Dim>,
    /// Trailing words that nothing here acts on.
    pub extras: Vec<SmolStr>,
}

impl Tex {
    pub fn new(op: TexOp, result_type: &str) -> Self {
        Self {
            op,
            result_type: result_type.into(),
            roles: SmallVec::new(),
            texture: None,
            sampler: None,
            gather_component: None,
            gather_offsets: None,
            flags: TexFlags::empty(),
            dim: None,
            extras: Vec::new(),
        }
    }
}

impl TexOp {
    pub(crate) fn uses_sampler(self) -> bool {
        use TexOp::*;
        !matches!(
            self,
            Txf | TxfMs | TxfMsFb | Txs | QueryLevels | TextureSamples | SamplesIdentical
        )
    }
}
