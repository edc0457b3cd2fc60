//! Texture instructions.

use super::names::names;
use super::{Function, Instr, InstrId, Mode, Op, Sampler, Shader, Variable};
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

names! {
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
        (if self.dim == Dim::Cube { 2 } else { self.dim.coordinates() }) + usize::from(self.array)
    }
}

impl Instr {
    /// A texture instruction's source with this role.
    pub(crate) fn source(&self, role: Role) -> Option<InstrId> {
        let position = self.tex()?.roles.iter().position(|&found| found == role)?;
        Some(self.srcs.get(position)?.value)
    }

    /// Removes that source. The others keep their order.
    pub(crate) fn take_source(&mut self, role: Role) -> Option<InstrId> {
        let Op::Tex(tex) = &mut self.op else { return None };
        let position = tex.roles.iter().position(|&found| found == role)?;
        tex.roles.remove(position);
        Some(self.srcs.remove(position).value)
    }

    /// Replaces that source, or adds it as the last.
    pub(crate) fn set_source(&mut self, role: Role, value: InstrId) {
        let Op::Tex(tex) = &mut self.op else { return };
        if let Some(position) = tex.roles.iter().position(|&found| found == role) {
            self.srcs[position] = value.into();
        } else {
            tex.roles.push(role);
            self.srcs.push(value.into());
        }
    }
}

impl Shader {
    /// The one sampler uniform whose bindings cover a texture unit.
    pub(crate) fn sampler_at(&self, unit: u32) -> Option<&Variable> {
        let mut covering = self.variables.values().filter(|variable| {
            let within = |first| (i64::from(unit) - first) as u64;
            variable.mode == Mode::Uniform
                && variable.ty.sampler().is_some()
                && variable.binding().is_some_and(|first| within(first) < variable.ty.elements())
        });
        covering.next().filter(|_| covering.next().is_none())
    }

    /// The texture's shape, which the text gives only by way of a type or a printed dimension.
    pub(crate) fn sampler_of(&self, function: &Function, instr: &Instr) -> Option<Sampler> {
        let tex = instr.tex()?;
        let declared = match instr.source(Role::TextureDeref) {
            Some(deref) => function[deref].deref().and_then(|deref| deref.ty.sampler()),
            None if instr.source(Role::TextureHandle).is_some() => None,
            None => tex.texture.and_then(|unit| self.sampler_at(unit)?.ty.sampler()),
        };
        let Some(dim) = tex.dim.filter(|&dim| declared.is_none_or(|found| found.dim != dim)) else {
            return declared;
        };
        let width = instr.source(Role::Coord).map_or(0, |coord| function[coord].shape().width());
        let shadow = instr.source(Role::Comparator).is_some();
        Some(Sampler { dim, array: width > dim.coordinates(), shadow })
    }
}
