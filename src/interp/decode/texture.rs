//! Properties of texture instructions that can be read off their text.

use crate::ir::{Role, Tex, TexOp};

pub(crate) fn has_implicit_level(tex: &Tex) -> bool {
    matches!(tex.op, TexOp::Tex | TexOp::Txb | TexOp::Lod | TexOp::Prefetch)
}

/// What a driver does with sources or opcodes of its own is not known.
pub(crate) fn is_foreign(tex: &Tex) -> bool {
    let is_foreign = |role: &Role| matches!(role, Role::Backend1 | Role::Backend2 | Role::Other(_));
    tex.roles.iter().any(is_foreign) || matches!(tex.op, TexOp::Other(_))
}

pub(crate) fn is_resource(role: Role) -> bool {
    use Role::*;
    matches!(role, TextureDeref | TextureDerefIntrinsic | TextureHandle | TextureOffset)
        || matches!(role, SamplerDeref | SamplerDerefIntrinsic | SamplerHandle | SamplerOffset)
}
