//! Properties of texture instructions that can be read off their text.

use crate::ir::{Role, Tex, TexOp};

pub(crate) fn has_implicit_level(tex: &Tex) -> bool {
    matches!(tex.op, TexOp::Tex | TexOp::Txb | TexOp::Lod | TexOp::Prefetch)
}

/// Whether an instruction has a source or an opcode of a driver's own, whose meaning is not known.
pub(crate) fn is_driver_specific(tex: &Tex) -> bool {
    let is_backend = |role: &Role| matches!(role, Role::Backend1 | Role::Backend2 | Role::Other(_));
    tex.roles.iter().any(is_backend) || matches!(tex.op, TexOp::Other(_))
}

pub(crate) fn is_resource(role: Role) -> bool {
    use Role::*;
    matches!(role, TextureDeref | TextureDerefIntrinsic | TextureHandle | TextureOffset)
        || matches!(role, SamplerDeref | SamplerDerefIntrinsic | SamplerHandle | SamplerOffset)
}
