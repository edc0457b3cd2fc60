//! Which invocations have to run together because they can see each other.

use crate::interp::decode::{AccessTarget, Action, Program, has_implicit_level};
use crate::interp::world::{BEFORE, Memory};
use crate::ir::{Mode, Stage};
use std::sync::Arc;

/// The largest workgroup that runs whole.
const MAX_INVOCATIONS: u64 = 1024;

/// The sizes of subgroup that GPUs have, the commonest first.
pub(super) const SUBGROUP_SIZES: [u8; 4] = [32, 64, 16, 8];

/// The invocations of one trial.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    /// How many invocations a trial has.
    pub size: usize,
    /// How many invocations a subgroup has.
    pub subgroup: u32,
    /// What `gl_SubgroupSize` is, which can be more than a subgroup has.
    pub api_subgroup_size: u32,
    /// The workgroup's size, or the vertices of a patch.
    pub extent: [u32; 3],
    /// The trial holds the whole workgroup, and not just some of it.
    pub is_whole: bool,
    pub is_quad: bool,
    /// All pixels but the first run only so that it can choose a texture's level, and leave
    /// nothing.
    pub has_helpers: bool,
    pub has_collectives: bool,
    pub shares_outputs: bool,
    /// Outputs count only when a vertex is emitted. A driver may lower that to plain stores.
    pub emits: bool,
    /// A GPU drops the vertices past the header's count, which early snapshots give as 0.
    pub max_vertices: u32,
}

impl Group {
    /// Chooses the invocations that the snapshots of a stage need. A stage that `feeds_next_stage`
    /// runs enough of them to make a primitive.
    pub fn of(programs: &[Arc<Program>], subgroup: Option<u8>, feeds_next_stage: bool) -> Self {
        let stage = programs[BEFORE].shader.stage;
        let any = |holds: fn(&Action) -> bool| {
            programs.iter().flat_map(|program| program.actions()).any(holds)
        };
        let needs_implicit_level = |program: &Arc<Program>| {
            let needed = program.operations.values().filter(|operation| operation.is_needed);
            needed.filter_map(|operation| program.instr(operation).tex()).any(has_implicit_level)
        };
        let has_derivatives = any(|action| matches!(action, Action::Derivative { .. }));
        let is_quad = has_derivatives
            || stage == Stage::Fragment && programs.iter().any(needs_implicit_level);
        let has_collectives =
            any(|action| matches!(action, Action::Collective(c) if c.sees_others()));
        let mut variables = programs.iter().flat_map(|program| program.shader.variables.values());
        let shares_memory = any(|action| matches!(action, Action::Barrier))
            || any(|action| action.memory() == Some(Memory::Shared))
            || variables.any(|variable| variable.mode == Mode::Shared);
        let subgroup =
            u32::from(subgroup.unwrap_or_else(|| subgroup_sizes(programs).next().unwrap_or(32)));
        let shares_outputs = matches!(stage, Stage::TessCtrl | Stage::Mesh);
        let has_workgroup =
            shares_outputs || matches!(stage, Stage::Compute | Stage::Kernel | Stage::Task);
        let extent = if has_workgroup {
            programs.iter().rev().find_map(|program| declared_extent(program)).unwrap_or([2, 1, 1])
        } else {
            [subgroup, 1, 1]
        };
        let volume = extent.iter().map(|&length| u64::from(length)).product::<u64>();
        let is_whole = shares_outputs || has_workgroup && shares_memory;
        let size = if is_whole {
            volume.min(MAX_INVOCATIONS) as usize
        } else if shares_memory && stage != Stage::Fragment {
            // A driver has merged the stage into a workgroup, of which a few invocations will do.
            4
        } else if has_collectives {
            volume.min(subgroup.into()) as usize
        } else if is_quad || feeds_next_stage && stage != Stage::Geometry {
            4
        } else {
            1
        };
        Self {
            size,
            subgroup,
            api_subgroup_size: header_counts(programs, "api_subgroup_size")
                .max()
                .unwrap_or(subgroup),
            extent,
            is_whole,
            is_quad: is_quad && size.is_multiple_of(4),
            has_helpers: is_quad && !has_derivatives && !has_collectives,
            has_collectives,
            shares_outputs,
            emits: any(|action| matches!(action, Action::EmitVertex))
                || stage == Stage::Geometry && !any(is_lowered_output),
            max_vertices: header_counts(programs, "vertices_out").max().unwrap_or(u32::MAX),
        }
    }

    pub fn volume(&self) -> u64 {
        self.extent.iter().map(|&length| u64::from(length)).product()
    }

    pub fn trials_per_workgroup(&self) -> u64 {
        self.volume() / self.size as u64
    }

    /// The local invocation index at which a trial starts, for any value of the input that chooses
    /// it: a multiple of the trial's size, within the workgroup.
    pub fn first_index(&self, input: u64) -> u64 {
        let size = self.size as u64;
        input / size % self.trials_per_workgroup() * size
    }

    /// An invocation's pixel, relative to the first one's. Quads lie in a row.
    pub fn pixel(&self, invocation: u16) -> [f64; 2] {
        [invocation % 2 + invocation / 4 * 2, invocation / 2 % 2].map(f64::from)
    }
}

/// The sizes that the headers and the ballots allow.
pub(crate) fn subgroup_sizes(programs: &[Arc<Program>]) -> impl Iterator<Item = u8> + use<> {
    let counts = |key| header_counts(programs, key);
    let least = counts("min_subgroup_size").max().unwrap_or(1);
    let most = counts("max_subgroup_size").chain(counts("api_subgroup_size")).min().unwrap_or(128);
    SUBGROUP_SIZES.into_iter().filter(move |&size| (least..=most.max(8)).contains(&size.into()))
}

/// A count from each header that gives it. Early snapshots give 0 for what is not yet known.
fn header_counts(programs: &[Arc<Program>], key: &'static str) -> impl Iterator<Item = u32> {
    programs.iter().filter_map(move |program| program.shader.count(key)).filter(|&count| count > 0)
}

/// The size of a workgroup or a patch, unless the header gives none or, as early ones can, 0.
fn declared_extent(program: &Program) -> Option<[u32; 3]> {
    let keys: &[&str] = match program.shader.stage {
        Stage::TessCtrl => &["tcs_vertices_out"],
        _ => &["workgroup_size", "workgroup-size", "local-size"],
    };
    let text = keys.iter().find_map(|key| program.shader.field(key))?;
    let mut numbers = text.split([',', ' ']).filter_map(|number| number.parse::<u16>().ok());
    let extent = std::array::from_fn(|_| numbers.next().map_or(1, u32::from));
    if extent.contains(&0) { None } else { Some(extent) }
}

fn is_lowered_output(action: &Action) -> bool {
    matches!(action.access_target(), Some(AccessTarget::Slots(slots)) if slots.output)
}
