//! Variables, and what their declarations say.

use super::names::names;
use super::{FunctionId, Type};
use smol_str::SmolStr;

names! {
    /// Where a variable lives. A deref that may point to several has them as one `Other`.
    Mode {
        ShaderIn = "shader_in",
        ShaderOut = "shader_out",
        Uniform = "uniform",
        Ubo = "ubo",
        Ssbo = "ssbo",
        Shared = "shared",
        Global = "global",
        System = "system",
        Image = "image",
        Constant = "constant",
        PushConst = "push_const",
        TaskPayload = "task_payload",
        ShaderTemp = "shader_temp",
        FunctionTemp = "function_temp",
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Variable {
    pub name: SmolStr,
    pub mode: Mode,
    pub ty: Type,
    /// The function that declares it, for a local.
    pub owner: Option<FunctionId>,
    /// Absent if only a deref names it: Mesa leaves some inputs and outputs out of its list.
    pub declaration: Option<Declaration>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Declaration {
    /// The words before the mode: `centroid`, `patch` and so on.
    pub flags: SmolStr,
    pub interpolation: SmolStr,
    /// Access, image format and precision.
    pub qualifiers: SmolStr,
    /// A slot such as `VARYING_SLOT_VAR0.xy`, a system value, a number, or `~0` for none yet.
    pub location: Option<SmolStr>,
    /// The driver location and the binding.
    pub assigned: Option<(i64, i64)>,
    pub compact: bool,
    pub initializer: Option<SmolStr>,
}

impl Variable {
    pub(crate) fn location(&self) -> Option<&str> {
        self.declaration.as_ref()?.location.as_deref()
    }

    pub(crate) fn driver_location(&self) -> Option<i64> {
        let (driver_location, _) = self.declaration.as_ref()?.assigned?;
        Some(driver_location)
    }

    pub(crate) fn binding(&self) -> Option<i64> {
        let (_, binding) = self.declaration.as_ref()?.assigned?;
        Some(binding)
    }

    pub(crate) fn initializer(&self) -> Option<&str> {
        self.declaration.as_ref()?.initializer.as_deref()
    }

    pub(crate) fn is_compact(&self) -> bool {
        self.declaration.as_ref().is_some_and(|declaration| declaration.compact)
    }

    /// Whether a flag or qualifier such as `patch` or `mediump` is present.
    pub(crate) fn has(&self, word: &str) -> bool {
        let Some(Declaration { flags, qualifiers, .. }) = &self.declaration else { return false };
        flags.split(' ').chain(qualifiers.split(' ')).any(|present| present == word)
    }
}
