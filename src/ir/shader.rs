//! A whole shader: header, variables and functions.

use super::names::names;
use super::{
    Function, FunctionId, Instr, Link, Mode, Release, Role, Sampler, Table, VarId, Variable,
    Version,
};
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

#[derive(Clone, Debug)]
pub struct Shader {
    pub stage: Stage,
    pub release: Release,
    pub header: Vec<Field>,
    pub variables: Table<VarId, Variable>,
    pub functions: Table<FunctionId, Function>,
}

/// A header line. A line that is not `key: value` is kept whole as the key.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Field {
    pub key: SmolStr,
    pub value: Option<SmolStr>,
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

    pub(crate) fn version(&self) -> Version {
        match self.release {
            Release::Mesa23 => Version::Mesa23,
            Release::Mesa25 if self.field("min_subgroup_size").is_some() => Version::Mesa26,
            Release::Mesa25 => Version::Mesa25,
        }
    }

    /// The value of a header line.
    pub fn field(&self, key: &str) -> Option<&str> {
        self.header.iter().find(|field| field.key == key)?.value.as_deref()
    }

    /// The value of a header line, as a number.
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
        let count_shown = |function: &Function| {
            function.instrs_and_heads().filter(|&id| !function[id].is_left_out()).count()
        };
        self.bodies().map(|(_, function)| count_shown(function)).sum()
    }

    /// The function that is marked as the entry point. Older dumps mark none, so it is then `main`
    /// or else the first function with a body.
    pub fn entry_point(&self) -> Option<FunctionId> {
        let rank = |f: &Function| (!f.signature.contains("(entrypoint)"), f.name != "main");
        self.bodies().min_by_key(|(_, function)| rank(function)).map(|(id, _)| id)
    }

    /// The sampler uniform whose bindings cover a texture unit, if exactly one does.
    pub(crate) fn sampler_at(&self, unit: u32) -> Option<&Variable> {
        let mut covering = self.variables.values().filter(|variable| {
            // A unit below the first binding wraps to a large index.
            let index = |first_binding| (i64::from(unit) - first_binding) as u64;
            variable.mode == Mode::Uniform
                && variable.ty.sampler().is_some()
                && variable.binding().is_some_and(|first| index(first) < variable.ty.elements())
        });
        match (covering.next(), covering.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    }

    /// The kind of texture that an instruction samples. The text gives it only by way of a
    /// variable's type or a printed dimension, and the dimension wins where the two disagree.
    pub(crate) fn sampler_of(&self, function: &Function, instr: &Instr) -> Option<Sampler> {
        let tex = instr.tex()?;
        let declared = match instr.source(Role::TextureDeref) {
            Some(deref) => function[deref].deref().and_then(|deref| deref.ty.sampler()),
            None if instr.source(Role::TextureHandle).is_some() => None,
            None => tex.texture.and_then(|unit| self.sampler_at(unit)?.ty.sampler()),
        };
        let Some(dim) = tex.dim else { return declared };
        if declared.is_some_and(|sampler| sampler.dim == dim) {
            return declared;
        }
        let width = instr.source(Role::Coord).map_or(0, |coord| function[coord].shape().width());
        let shadow = instr.source(Role::Comparator).is_some();
        Some(Sampler { dim, array: width > dim.coordinates(), shadow })
    }
}
