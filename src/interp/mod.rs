//! An interpreter for NIR at every level that a log passes through.
//!
//! It runs one snapshot, or two on the same inputs. `docs/bisect.md` says what it models.

mod action;
mod alu;
mod derefs;
mod evaluation;
mod footprint;
mod initializer;
mod inputs;
mod interface;
mod intrinsics;
mod layout;
mod machine;
mod memory;
mod outcome;
mod paths;
mod place;
mod program;
mod scalar;
mod texture;

pub use evaluation::{Component, Evaluation, Execution, Moment, Output, evaluate};
pub use inputs::{Inputs, Number};
pub use outcome::Site;

pub(crate) use evaluation::{Trace, Traced};
pub(crate) use footprint::{Footprint, Form, Touch};
pub(crate) use inputs::Trial;
pub(crate) use machine::{Executed, Observer};
pub(crate) use outcome::{End, Outcome, Sink};
pub(crate) use place::{Area, Kind, Place, PlaceId};
pub(crate) use scalar::{Marks, Scalar};

use crate::ir::{Mode, Shader, Stage};
use crate::print::Side;
use action::{Action, Memory, Offset, Target};
use initializer::Initializer;
use inputs::Generator;
use interface::Interface;
use layout::Unit;
use machine::Machine;
use memory::Spot;
use paths::{PathId, Paths, Root};
use program::Program;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use texture::{Binding, Resource};

/// The most work that one run may do: about one for each instruction that it runs.
/// A fuzzer gets less, or it would spend its time in endless loops.
pub const MAX_STEPS: u32 = if cfg!(fuzzing) { 1 << 14 } else { 4 << 20 };

/// The largest workgroup that runs.
const MAX_INVOCATIONS: u64 = 1024;

/// What the text leaves open, and a comparison has to guess.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Assumptions {
    /// Uniform offsets count in the unit that the declarations do not suggest.
    pub other_unit: bool,
    /// Samplers clamp their coordinates.
    pub clamps: bool,
}

/// One or two valid snapshots, ready to run on the same inputs.
pub(crate) struct Bench {
    programs: Vec<Program>,
    spellings: Vec<Spellings>,
    interface: Interface,
    generator: Generator,
    group: Group,
    assumptions: Assumptions,
}

/// What one snapshot's derefs and bindings have been found to mean, kept from run to run.
#[derive(Default)]
struct Spellings {
    paths: Paths,
    spots: FxHashMap<(PathId, u8), Spot>,
    initializers: FxHashMap<Root, Option<Initializer>>,
    resources: FxHashMap<Binding, Resource>,
}

/// The invocations that run together: one, unless they can see each other.
#[derive(Clone, Copy)]
struct Group {
    /// The workgroup's size, or the vertices of a patch.
    extent: [u32; 3],
    is_whole: bool,
    has_derivatives: bool,
    shares_outputs: bool,
    discards: bool,
    emits: bool,
    /// A GPU drops the vertices past the header's count, which early snapshots give as 0.
    most_vertices: u32,
}

impl Bench {
    pub fn new(shaders: &[&Arc<Shader>], pinned: &Inputs, assumptions: Assumptions) -> Self {
        let programs: Vec<_> = shaders.iter().map(|shader| Program::new(shader)).collect();
        let in_words = programs.iter().any(Program::counts_uniforms_in_words);
        let unit = if in_words != assumptions.other_unit { Unit::Word } else { Unit::Vec4 };
        Self {
            spellings: programs.iter().map(|_| Spellings::default()).collect(),
            interface: Interface::new(&programs, unit),
            generator: Generator::new(&programs, pinned),
            group: Group::of(&programs),
            programs,
            assumptions,
        }
    }

    pub fn shader(&self, side: Side) -> &Arc<Shader> {
        &self.programs[side as usize].shader
    }

    pub fn place(&self, id: PlaceId) -> &Place {
        &self.interface.places[id]
    }

    /// Whether a search may choose this input's value.
    pub fn is_free(&self, id: PlaceId) -> bool {
        self.generator.is_free(self.place(id))
    }

    /// The value that a seed gives an input.
    pub fn draw(&self, id: PlaceId, seed: u64) -> u64 {
        self.generator.draw(self.place(id), seed)
    }

    pub fn input(&self, id: PlaceId, trial: &Trial) -> Scalar {
        self.generator.value(&self.interface.places, id, trial)
    }

    /// The other readings of the text under which these snapshots could compute something else.
    pub fn alternatives(&self) -> Vec<Assumptions> {
        let any = |holds: fn(&Program) -> bool| self.programs.iter().any(holds);
        let saturations = |program: &Program| {
            let clamps = ["fsat", "fmin", "fmax"];
            program.instrs().filter(|(.., instr)| clamps.contains(&instr.opcode())).count()
        };
        let samples = any(|program| program.instrs().any(|(.., instr)| instr.tex().is_some()));
        let clamps = samples
            && self.programs.first().map(saturations) < self.programs.last().map(saturations);
        let other_unit = any(Program::reads_uniforms_by_unit);
        let alternatives =
            [Assumptions { other_unit, clamps: false }, Assumptions { other_unit: false, clamps }];
        alternatives.into_iter().filter(|&other| other != Assumptions::default()).collect()
    }

    pub fn run(
        &mut self,
        side: Side,
        trial: &Trial,
        limit: u32,
        observer: &mut dyn Observer,
    ) -> Outcome {
        let machine = Machine {
            programs: &self.programs,
            program: &self.programs[side as usize],
            interface: &mut self.interface,
            spellings: &mut self.spellings[side as usize],
            generator: &self.generator,
            trial,
            group: self.group,
            is_reference: side == Side::Before,
            clamps: self.assumptions.clamps,
            limit: limit.min(MAX_STEPS),
            observer,
            cells: FxHashMap::default(),
            outcome: Outcome::default(),
            quad: None,
            frames_made: 0,
            held: 0,
        };
        machine.run()
    }
}

impl Group {
    fn of(programs: &[Program]) -> Self {
        let stage = programs[0].shader.stage;
        let any =
            |holds: fn(&Action) -> bool| programs.iter().flat_map(Program::actions).any(holds);
        // Early snapshots can give a size of 0.
        let declared = |program: &Program| {
            let keys = ["workgroup_size", "workgroup-size", "local-size", "tcs_vertices_out"];
            let text = keys.iter().find_map(|key| program.shader.field(key))?;
            let mut numbers =
                text.split([',', ' ']).filter_map(|number| number.parse::<u16>().ok());
            Some([(); 3].map(|()| numbers.next().map_or(1, u32::from)))
                .filter(|size| !size.contains(&0))
        };
        let shares_memory = any(|action| {
            matches!(
                action,
                Action::Barrier
                    | Action::Access(Target::Offset(Offset { memory: Memory::Shared, .. }), _)
            )
        }) || programs
            .iter()
            .flat_map(Program::variables)
            .any(|variable| variable.mode == Mode::Shared);
        let shares_outputs = matches!(stage, Stage::TessCtrl | Stage::Mesh);
        let counts = programs.iter().filter_map(|program| program.shader.count("vertices_out"));
        let has_workgroup = matches!(stage, Stage::Compute | Stage::Kernel | Stage::Task);
        Self {
            extent: programs.iter().rev().find_map(declared).unwrap_or([2, 1, 1]),
            is_whole: shares_outputs || has_workgroup && shares_memory,
            has_derivatives: stage == Stage::Fragment
                && any(|action| matches!(action, Action::Derivative)),
            shares_outputs,
            most_vertices: counts.filter(|&count| count > 0).max().unwrap_or(u32::MAX),
            discards: any(|action| matches!(action, Action::Discard { .. })),
            emits: any(|action| matches!(action, Action::EmitVertex)),
        }
    }

    fn volume(self) -> u64 {
        self.extent.iter().map(|&length| u64::from(length)).product()
    }

    fn size(self) -> usize {
        match self {
            Self { is_whole: true, .. } => self.volume().min(MAX_INVOCATIONS) as usize,
            Self { has_derivatives: true, .. } => 4,
            _ => 1,
        }
    }

    fn is_quad(self) -> bool {
        self.has_derivatives
    }

    /// An invocation's place in its quad.
    fn pixel(self, invocation: usize) -> [f64; 2] {
        [invocation % 2, invocation / 2]
            .map(|index| if self.is_quad() { index as f64 } else { 0.0 })
    }
}
