//! Which invocations have to run together because they can see each other.

use crate::interp::decode::{Access, AccessTarget, Action, Program, has_implicit_level};
use crate::interp::state::Lane;
use crate::interp::world::Memory;
use crate::ir::{Mode, Stage};
use std::sync::Arc;

/// The largest workgroup that runs whole.
const MAX_INVOCATIONS: u64 = 1024;

/// The sizes of subgroup that GPUs have, the commonest first.
pub(super) const SUBGROUP_SIZES: [u8; 4] = [32, 64, 16, 8];

/// The invocations of one trial.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub size: usize,
    pub subgroup: u32,
    /// What `gl_SubgroupSize` is, which can be more than a subgroup has.
    pub stated_subgroup: u32,
    /// The workgroup's size, or the vertices of a patch.
    pub extent: [u32; 3],
    /// The trial holds the whole workgroup, and not just some of it.
    pub is_whole: bool,
    pub is_quad: bool,
    /// All pixels but the first run only so that it can choose a texture's level, and leave nothing.
    pub has_helpers: bool,
    pub has_collectives: bool,
    pub shares_outputs: bool,
    /// Outputs count only when a vertex is emitted. A driver may lower that to plain stores.
    pub emits: bool,
    /// A GPU drops the vertices past the header's count, which early snapshots give as 0.
    pub most_vertices: u32,
}

impl Group {
    /// A stage that `feeds` another runs enough invocations to make a primitive.
    pub fn of(programs: &[Arc<Program>], subgroup: Option<u8>, feeds: bool) -> Self {
        let stage = programs[0].shader.stage;
        let any = |holds: fn(&Action) -> bool| {
            programs.iter().flat_map(|program| program.actions()).any(holds)
        };
        let samples = |program: &Arc<Program>| {
            let needed = program.operations.values().filter(|operation| operation.is_needed);
            needed.filter_map(|operation| program.instr(operation).tex()).any(has_implicit_level)
        };
        let has_derivatives = any(|action| matches!(action, Action::Derivative { .. }));
        let is_quad = has_derivatives || stage == Stage::Fragment && programs.iter().any(samples);
        let has_collectives =
            any(|action| matches!(action, Action::Collective(c) if c.sees_others()));
        let shares_memory = any(|action| match action {
            Action::Access(Access { target: AccessTarget::Offset { row, .. }, .. }) => {
                row.memory == Memory::Shared
            }
            other => matches!(other, Action::Barrier),
        }) || programs
            .iter()
            .flat_map(|p| p.shader.variables.values())
            .any(|v| v.mode == Mode::Shared);
        let subgroup =
            u32::from(subgroup.unwrap_or_else(|| subgroup_sizes(programs).next().unwrap_or(32)));
        let shares_outputs = matches!(stage, Stage::TessCtrl | Stage::Mesh);
        let has_workgroup =
            shares_outputs || matches!(stage, Stage::Compute | Stage::Kernel | Stage::Task);
        let declared = programs
            .iter()
            .rev()
            .find_map(|program| declared_extent(program))
            .filter(|_| has_workgroup);
        let extent = declared.unwrap_or([if has_workgroup { 2 } else { subgroup }, 1, 1]);
        let volume = extent.iter().map(|&length| u64::from(length)).product::<u64>();
        let is_whole = shares_outputs || has_workgroup && shares_memory;
        let size = match () {
            () if is_whole => volume.min(MAX_INVOCATIONS) as usize,
            // A driver has merged the stage into a workgroup, of which a few invocations will do.
            () if shares_memory && stage != Stage::Fragment => 4,
            () if has_collectives => volume.min(subgroup.into()) as usize,
            () if is_quad || feeds && stage != Stage::Geometry => 4,
            () => 1,
        };
        let counts = |key| {
            programs.iter().filter_map(move |p| p.shader.count(key)).filter(|&count| count > 0)
        };
        Self {
            size,
            subgroup,
            stated_subgroup: counts("api_subgroup_size").max().unwrap_or(subgroup),
            extent,
            is_whole,
            is_quad: is_quad && size.is_multiple_of(4),
            has_helpers: is_quad && !has_derivatives && !has_collectives,
            has_collectives,
            shares_outputs,
            emits: any(|action| matches!(action, Action::EmitVertex))
                || programs[0].stage() == Stage::Geometry && !any(is_lowered_output),
            most_vertices: counts("vertices_out").max().unwrap_or(u32::MAX),
        }
    }

    pub fn volume(&self) -> u64 {
        self.extent.iter().map(|&length| u64::from(length)).product()
    }

    /// An invocation's pixel, relative to the first one's. Quads lie in a row.
    pub fn pixel(&self, invocation: Lane) -> [f64; 2] {
        [invocation % 2 + invocation / 4 * 2, invocation / 2 % 2].map(f64::from)
    }
}

/// The sizes that the headers and the ballots allow.
pub(crate) fn subgroup_sizes(programs: &[Arc<Program>]) -> impl Iterator<Item = u8> + use<> {
    let counts =
        |key| programs.iter().filter_map(move |p| p.shader.count(key)).filter(|&count| count > 0);
    let least = counts("min_subgroup_size").max().unwrap_or(1);
    let most = counts("max_subgroup_size").chain(counts("api_subgroup_size")).min().unwrap_or(128);
    SUBGROUP_SIZES.into_iter().filter(move |&size| (least..=most.max(8)).contains(&size.into()))
}

/// Early snapshots can give a size of 0.
fn declared_extent(program: &Program) -> Option<[u32; 3]> {
    let keys = ["workgroup_size", "workgroup-size", "local-size"];
    let keys =
        if program.shader.stage == Stage::TessCtrl { &["tcs_vertices_out"][..] } else { &keys };
    let text = keys.iter().find_map(|key| program.shader.field(key))?;
    let mut numbers = text.split([',', ' ']).filter_map(|number| number.parse::<u16>().ok());
    Some([(); 3].map(|()| numbers.next().map_or(1, u32::from))).filter(|size| !size.contains(&0))
}

fn is_lowered_output(action: &Action) -> bool {
    matches!(action, Action::Access(Access { target: AccessTarget::Slots(slots), .. }) if slots.output)
}
