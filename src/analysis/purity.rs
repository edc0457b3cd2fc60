//! Whether an intrinsic gives the same result wherever it runs.

use crate::ir::{Access, Deref, Function, InstrId, IntrinsicOp, Key, Mode, Op, Release, Shader};

/// Why an instruction may not be reordered.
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
    /// The rest of a sentence that starts with the instruction's name.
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

/// Why an instruction may not be reordered, or `None` if it may. An unknown opcode may not.
pub(crate) fn obstacle(shader: &Shader, function: &Function, id: InstrId) -> Option<Obstacle> {
    use IntrinsicOp::*;
    let instr = &function[id];
    if !instr.is_eliminable() {
        return Some(Obstacle::SideEffect);
    }
    let Op::Intrinsic(intrinsic) = &instr.op else { return None };
    let op = intrinsic.op;
    let access = intrinsic.access(Key::Access).unwrap_or_default();
    // Before Mesa 25, `reorderable` counts only on these loads.
    let obeys_access =
        matches!(op, LoadDeref | LoadSsbo | ImageLoad | ImageDerefLoad | BindlessImageLoad);
    let is_marked_reorderable =
        access.contains(Access::REORDERABLE) && (obeys_access || shader.release == Release::Mesa25);
    if instr.def.is_none() {
        Some(Obstacle::SideEffect)
    } else if access.contains(Access::VOLATILE) {
        Some(Obstacle::Volatile)
    } else if is_marked_reorderable {
        None
    } else if op == LoadDeref {
        load_deref_obstacle(shader, function, instr.operands().next()?)
    } else if obeys_access {
        Some(Obstacle::NotMarked { readonly: access.contains(Access::READONLY) })
    } else if is_pure(shader, op) {
        None
    } else {
        Some(Obstacle::State)
    }
}

fn is_pure(shader: &Shader, op: IntrinsicOp) -> bool {
    op.info().is_none_or(|info| info.eliminable && info.reorderable.holds(shader.version()))
}

/// The obstacle for a `load_deref` of `deref` whose access qualifiers decide nothing.
fn load_deref_obstacle(shader: &Shader, function: &Function, deref: InstrId) -> Option<Obstacle> {
    let Some(&Deref { mode, .. }) = function[deref].deref() else { return Some(Obstacle::State) };
    if mode == Mode::System
        && shader.release == Release::Mesa25
        && let Some(load) = system_value_load(shader, function, deref)
        && !is_pure(shader, load)
    {
        return Some(Obstacle::State);
    }
    match mode {
        Mode::ShaderIn | Mode::Uniform | Mode::System | Mode::Constant | Mode::Ubo => None,
        _ => Some(Obstacle::WritableMode(mode)),
    }
}

/// The intrinsic that loads the system value which a deref points to.
fn system_value_load(shader: &Shader, function: &Function, deref: InstrId) -> Option<IntrinsicOp> {
    let location = shader.variables[function.variable_of(deref)?].location()?;
    let name = location.strip_prefix("SYSTEM_VALUE_")?.to_ascii_lowercase();
    IntrinsicOp::known(&format!("load_{name}"))
}

/// Whether an intrinsic may run where the shader would have skipped it.
pub(crate) fn is_speculatable(shader: &Shader, function: &Function, id: InstrId) -> bool {
    let access = function[id].intrinsic().and_then(|intrinsic| intrinsic.access(Key::Access));
    obstacle(shader, function, id).is_none()
        && access.is_none_or(|access| access.contains(Access::SPECULATABLE))
}
