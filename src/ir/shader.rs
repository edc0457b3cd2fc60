//! A whole shader: header, variables and functions.

use super::names::names;
use super::{Function, FunctionId, Instr, Link, Table, Type, VarId};
use rustc_hash::FxHashSet;
use smol_str::{SmolStr, ToSmolStr};

names! {
    /// A pipeline stage, by Mesa's name in lower case.
    Stage {
        Vertex = "vertex",
        TessCtrl = "tess_ctrl",
        TessEval = "tess_eval",
        Geometry = "geometry",
        Fragment = "fragment",
        Compute = "compute",
        Task = "task",
        Mesh = "mesh",
        Kernel = "kernel",
        Unknown = "unknown",
    }
}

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

/// Which of the two generations of Mesa's passes a dump's spelling points to.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Release {
    #[default]
    Mesa23,
    Mesa25,
}

#[derive(Clone, Debug)]
pub struct Shader {
    pub stage: Stage,
    pub release: Release,
    pub header: Vec<Field>,
    pub variables: Table<VarId, Variable>,
    pub functions: Table<FunctionId, Function>,
}

/// A header line. One that is not `key: value` is all key.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Field {
    pub key: SmolStr,
    pub value: Option<SmolStr>,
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

impl Shader {
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            release: Release::default(),
            header: Vec::new(),
            variables: Table::default(),
            functions: Table::default(),
        }
    }

    pub fn field(&self, key: &str) -> Option<&str> {
        self.header.iter().find(|field| field.key == key)?.value.as_deref()
    }

    pub(crate) fn count(&self, key: &str) -> Option<u32> {
        self.field(key)?.parse().ok()
    }

    /// Adds one to a count in the header, and returns the old count.
    pub(crate) fn increment(&mut self, key: &str) -> u32 {
        let old = self.count(key).unwrap_or(0);
        let value = Some(old.saturating_add(1).to_smolstr());
        match self.header.iter_mut().find(|field| field.key == key) {
            Some(field) => field.value = value,
            None => self.header.push(Field { key: key.into(), value }),
        }
        old
    }

    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.functions.iter().find(|(_, function)| function.name == name).map(|(id, _)| id)
    }

    /// The functions that have a body.
    pub fn bodies(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.functions.iter().filter(|(_, function)| !function.layout.is_empty())
    }

    /// The instructions of all functions.
    pub(crate) fn instrs(&self) -> impl Iterator<Item = &Instr> {
        self.bodies().flat_map(|(_, body)| body.instrs().map(|id| &body[id]))
    }

    /// The variables that a deref names.
    pub(crate) fn named_variables(&self) -> FxHashSet<VarId> {
        let variable = |instr: &Instr| match instr.deref()?.link {
            Link::Var(id) => Some(id),
            _ => None,
        };
        self.instrs().filter_map(variable).collect()
    }

    /// How many instructions, ifs and loops it has.
    pub fn size(&self) -> usize {
        let shown = |function: &Function| {
            function.instrs_and_heads().filter(|&id| !function[id].is_left_out()).count()
        };
        self.bodies().map(|(_, function)| shown(function)).sum()
    }

    /// Older dumps do not mark the entry point, so it is then `main` or else the first body.
    pub fn entry_point(&self) -> Option<FunctionId> {
        let rank = |f: &Function| (!f.signature.contains("(entrypoint)"), f.name != "main");
        self.bodies().min_by_key(|(_, function)| rank(function)).map(|(id, _)| id)
    }
}

impl Variable {
    pub(crate) fn location(&self) -> Option<&str> {
        self.declaration.as_ref()?.location.as_deref()
    }

    pub(crate) fn driver_location(&self) -> Option<i64> {
        Some(self.declaration.as_ref()?.assigned?.0)
    }

    pub(crate) fn binding(&self) -> Option<i64> {
        Some(self.declaration.as_ref()?.assigned?.1)
    }

    pub(crate) fn initializer(&self) -> Option<&str> {
        self.declaration.as_ref()?.initializer.as_deref()
    }

    pub(crate) fn is_compact(&self) -> bool {
        self.declaration.as_ref().is_some_and(|declaration| declaration.compact)
    }

    /// Whether a flag or qualifier such as `patch` or `mediump` is present.
    pub(crate) fn has(&self, word: &str) -> bool {
        let mut words = self.declaration.iter().flat_map(|d| [&d.flags, &d.qualifiers]);
        words.any(|words| words.split(' ').any(|found| found == word))
    }
}
