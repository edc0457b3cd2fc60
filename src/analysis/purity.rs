//! Whether an intrinsic gives the same result wherever it runs.

use crate::ir::{Access, Function, InstrId, IntrinsicOp, Key, Mode, Op, Release, Shader};

/// What ties an intrinsic to its place.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Obstacle {
    SideEffect,
    Volatile,
    WritableMode(Mode),
    /// A load that counts as pure only with `access=reorderable`.
    NotMarked {
        readonly: bool,
    },
    /// It reads something that can change, such as which invocations are active.
    State,
}

impl Obstacle {
    /// Goes on from the instruction's name.
    pub fn clause(self) -> String {
        match self {
            Self::SideEffect => "has a side effect".into(),
            Self::Volatile => "is volatile".into(),
            Self::WritableMode(mode) => format!("reads {mode} memory, which a store can change"),
            Self::NotMarked { .. } => "is not marked reorderable, so a store may change it".into(),
            Self::State => "gives a result that depends on when and where it runs".into(),
        }
    }
}

/// Nothing for an instruction that may be reordered. One that is in no table may not.
pub(crate) fn obstacle(shader: &Shader, function: &Function, id: InstrId) -> Option<Obstacle> {
    use IntrinsicOp::*;
    let instr = &function[id];
    let Op::Intrinsic(intrinsic) = &instr.op else {
        return (!instr.is_eliminable()).then_some(Obstacle::SideEffect);
    };
    let (op, is_recent) = (intrinsic.op, shader.release == Release::Mesa25);
    let access = intrinsic.access(Key::Access).unwrap_or_default();
    let is_pure = |op: IntrinsicOp| {
        op.info().is_none_or(|info| info.eliminable && info.reorderable.holds(shader.version()))
    };
    let obeys_access =
        matches!(op, LoadDeref | LoadSsbo | ImageLoad | ImageDerefLoad | BindlessImageLoad);
    if instr.def.is_none() || !instr.is_eliminable() {
        Some(Obstacle::SideEffect)
    } else if access.contains(Access::VOLATILE) {
        Some(Obstacle::Volatile)
    } else if access.contains(Access::REORDERABLE) && (obeys_access || is_recent) {
        None
    } else if op == LoadDeref {
        let deref = instr.operands().next()?;
        let system_value = || {
            let location = shader.variables[function.variable_of(deref)?].location()?;
            let name = location.strip_prefix("SYSTEM_VALUE_")?.to_ascii_lowercase();
            IntrinsicOp::known(&format!("load_{name}"))
        };
        match function[deref].deref().map(|deref| deref.mode) {
            Some(Mode::System) if is_recent && !system_value().is_none_or(is_pure) => {
                Some(Obstacle::State)
            }
            Some(Mode::ShaderIn | Mode::Uniform | Mode::System | Mode::Constant | Mode::Ubo) => {
                None
            }
            Some(mode) => Some(Obstacle::WritableMode(mode)),
            None => Some(Obstacle::State),
        }
    } else if obeys_access {
        Some(Obstacle::NotMarked { readonly: access.contains(Access::READONLY) })
    } else {
        (!is_pure(op)).then_some(Obstacle::State)
    }
}

/// Whether an intrinsic may run where the shader would have skipped it.
pub(crate) fn is_speculatable(shader: &Shader, function: &Function, id: InstrId) -> bool {
    let access = function[id].intrinsic().and_then(|intrinsic| intrinsic.access(Key::Access));
    obstacle(shader, function, id).is_none()
        && access.is_none_or(|access| access.contains(Access::SPECULATABLE))
}
