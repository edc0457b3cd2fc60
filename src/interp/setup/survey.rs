//! What the declarations and the code of a step's snapshots have in common, found before they run.

use super::layout::{Layout, UniformUnit, is_per_vertex};
use crate::interp::decode::{Action, Program};
use crate::interp::world::{BEFORE, Memory, SystemValue};
use crate::ir::{
    IntrinsicOp, Key, Link, Mode, Shader, Slot, SlotKind, Stage, Type, Variable, without_counter,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) fn count_uniforms(shader: &Shader) -> usize {
    shader.variables.values().filter(|variable| variable.mode == Mode::Uniform).count()
}

pub(super) fn is_varying(variable: &Variable) -> bool {
    matches!(variable.mode, Mode::ShaderIn | Mode::ShaderOut)
}

/// The inputs and outputs whose name stands for one variable of the same form in every snapshot.
pub(super) fn common_varyings(shaders: &[Arc<Shader>]) -> FxHashSet<(Mode, SmolStr)> {
    let forms = |shader: &Arc<Shader>| {
        let mut forms = FxHashMap::default();
        for variable in shader.variables.values().filter(|variable| is_varying(variable)) {
            let numeric = variable.ty.numeric().map(|n| (n.base, n.rows, n.columns));
            let form =
                Some((numeric, variable.ty.lengths.len(), is_per_vertex(shader.stage, variable)));
            let key = (variable.mode, SmolStr::from(without_counter(&variable.name)));
            forms.entry(key).and_modify(|clash| *clash = None).or_insert(form);
        }
        forms
    };
    // A name that several variables of one snapshot have maps to no form.
    let all: Vec<_> = shaders.iter().map(forms).collect();
    let is_common =
        |key: &_, form: &Option<_>| form.is_some() && all.iter().all(|f| f.get(key) == Some(form));
    let common =
        all[0].iter().filter(|(key, form)| is_common(key, form)).map(|(key, _)| key.clone());
    // A block without a name is split into variables such as `.gl_Position`.
    let is_member = |(mode, name): &&(Mode, SmolStr)| {
        name.starts_with('.') && all[0].contains_key(&(*mode, SmolStr::default()))
    };
    let members = all[all.len() - 1].keys().filter(is_member).cloned();
    common
        .chain(members)
        .filter(|(mode, name)| *mode == Mode::ShaderIn || !has_changed_target(shaders, name))
        .collect()
}

/// Whether an output goes to another colour target in the later snapshot. Its location says which,
/// so once assigned that counts for more than its name.
fn has_changed_target(shaders: &[Arc<Shader>], name: &str) -> bool {
    let [before, after] = shaders else { return false };
    let target = |shader: &'_ Shader| {
        let output =
            shader.variables.values().find(|v| v.mode == Mode::ShaderOut && v.name == name)?;
        let location =
            output.location().filter(|location| location.starts_with("FRAG_RESULT_DATA"))?;
        Slot::parse(SlotKind::Result, location)
    };
    let is_assigned = |shader| !clashing_varyings(shader).contains(&(Mode::ShaderOut, name.into()));
    matches!((target(before), target(after)), (Some(a), Some(b)) if a != b)
        && is_assigned(before)
        && is_assigned(after)
}

/// Whether a colour goes to another target, which no instruction shows.
pub(crate) fn retargets_colours(before: &Arc<Shader>, after: &Arc<Shader>) -> bool {
    let shaders = [before.clone(), after.clone()];
    let mut outputs = before.variables.values().filter(|variable| variable.mode == Mode::ShaderOut);
    before.stage == Stage::Fragment
        && outputs.any(|output| has_changed_target(&shaders, &output.name))
}

/// The inputs and outputs whose printed locations overlap.
pub(super) fn clashing_varyings(shader: &Shader) -> Vec<(Mode, SmolStr)> {
    let mut owners = FxHashMap::default();
    let mut clashing = Vec::new();
    for variable in shader.variables.values().filter(|variable| is_varying(variable)) {
        let Some(layout) = Layout::of_varying(shader.stage, variable) else { continue };
        for word in layout.words() {
            if let Some(other) = owners.insert((variable.mode, word), &variable.name) {
                clashing.extend([other, &variable.name].map(|name| (variable.mode, name.clone())));
            }
        }
    }
    clashing
}

/// The variable of each `deref_var`.
fn dereferenced_variables(program: &Program) -> impl Iterator<Item = &Variable> {
    program.operations.values().filter_map(|operation| {
        match program.instr(operation).deref()?.link {
            Link::Var(id) => Some(&program.shader.variables[id]),
            _ => None,
        }
    })
}

pub(super) fn common_shared_variables(programs: &[Arc<Program>]) -> FxHashSet<(SmolStr, Type)> {
    let shared = |program: &Arc<Program>| {
        let variables =
            dereferenced_variables(program).filter(|variable| variable.mode == Mode::Shared);
        FxHashSet::from_iter(
            variables.map(|variable| (variable.name.clone(), variable.ty.uncounted())),
        )
    };
    match programs {
        [before, after] => &shared(before) & &shared(after),
        _ => FxHashSet::default(),
    }
}

pub(super) fn new_system_values(programs: &[Arc<Program>]) -> Vec<SystemValue> {
    let [before, after] = programs else { return Vec::new() };
    let read = |program: &Program| {
        BTreeSet::from_iter(program.actions().filter_map(|action| {
            if let Action::System(value) = action { Some(*value) } else { None }
        }))
    };
    read(after).difference(&read(before)).copied().collect()
}

/// The name and the type of each member that any deref has shown, by the name of its struct.
pub(super) type StructMembers = FxHashMap<SmolStr, Vec<(SmolStr, Type)>>;

pub(super) fn struct_members(programs: &[Arc<Program>]) -> StructMembers {
    let mut members = StructMembers::default();
    for program in programs {
        for operation in program.operations.values().filter(|o| matches!(o.action, Action::Deref)) {
            let function = &program.shader.functions[operation.site.function];
            let instr = program.instr(operation);
            if let Some(deref) = instr.deref()
                && let Link::Member(name) = &deref.link
                && let Some(parent) =
                    instr.operands().next().and_then(|parent| function[parent].deref())
            {
                for owner in [parent.ty.name.clone(), parent.ty.uncounted().name] {
                    let listed = members.entry(owner).or_default();
                    if listed.iter().all(|(member, _)| member != name) {
                        listed.push((name.clone(), deref.ty.clone()));
                    }
                }
            }
        }
    }
    members
}

/// Whether no snapshot can know an initializer's floats better than another. Folding reads the
/// initializer of a constant and leaves it in place, so there one can.
pub(super) fn have_same_initializers(shaders: &[Arc<Shader>]) -> bool {
    let initialized = |shader: &Shader| {
        let variables =
            shader.variables.values().filter(|variable| variable.initializer().is_some());
        Vec::from_iter(variables.map(|variable| variable.mode))
    };
    let first = initialized(&shaders[BEFORE]);
    shaders[1..]
        .iter()
        .all(|shader| initialized(shader) == first && !first.contains(&Mode::Constant))
}

/// The layouts of the default block's uniforms, the most trustworthy first. Offsets are assigned
/// just before they are used, and unused uniforms keep stale ones.
pub(super) fn uniform_layouts(programs: &[Arc<Program>], unit: UniformUnit) -> Vec<Layout> {
    let lowered = programs.iter().rev().filter(|program| has_lowered_uniforms(program));
    let declared = lowered
        .flat_map(|program| program.shader.variables.values())
        .filter(|v| v.mode == Mode::Uniform);
    let mut layouts =
        Vec::from_iter(declared.filter_map(|variable| Layout::of_uniform(variable, unit)));
    let used = programs.iter().flat_map(|program| dereferenced_variables(program));
    let used = FxHashSet::from_iter(used.map(|variable| without_counter(&variable.name)));
    layouts.sort_by_key(|layout| !used.contains(without_counter(&layout.variable.name)));
    layouts
}

pub(crate) fn reads_uniforms_by_unit(program: &Program) -> bool {
    program.actions().any(|action| action.memory() == Some(Memory::Uniforms))
}

pub(super) fn has_lowered_uniforms(program: &Program) -> bool {
    program.has_default_ubo || reads_uniforms_by_unit(program)
}

/// Whether the default block's offsets count words. The header counts uniforms in vec4s, so an
/// offset or a range past that count must be in words.
pub(super) fn counts_uniforms_in_words(program: &Program) -> bool {
    if !has_lowered_uniforms(program) {
        return false;
    }
    let total = program.shader.count("uniforms").map_or(u64::MAX, u64::from);
    let uniforms =
        program.shader.variables.values().filter(|variable| variable.mode == Mode::Uniform);
    let ends =
        uniforms.filter_map(|v| Some(Layout::of_uniform(v, UniformUnit::Vec4)?.end().div_ceil(4)));
    let loads =
        program.operations.values().filter_map(|operation| program.instr(operation).intrinsic());
    let loads = loads.filter(|load| load.op == IntrinsicOp::LoadUniform);
    let ranges = loads.filter_map(|load| load.number(Key::Range).map(|range| range as u64));
    ends.chain(ranges).any(|end| end > total)
}
