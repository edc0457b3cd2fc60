//! One or two versions of a shader, or of a pipeline of linked stages, ready to run on one world.

use super::action::{Access, Action, Position, Target};
use super::binding::{Binding, reads_uniforms_by_unit};
use super::cuts::Cuts;
use super::drivers::{Scope, neutral_value};
use super::generator::{Generator, Trial};
use super::group::{Group, subgroup_sizes};
use super::inputs::{Inputs, Number};
use super::linking::Upstream;
use super::machine::{Machine, State};
use super::outcome::{End, Outcome};
use super::pairing::{CutPoints, find_cuts};
use super::program::{OperationId, Program};
use super::scalar::Scalar;
use super::trace::Trace;
use super::world::{Area, Object, ObjectInfo, PlaceId, Root, World};
use crate::bisect::Convention;
use crate::ir::{AluOp, Id, Instr, Mode, Role, Slot, Stage, TexOp, Variable};
use crate::print::Side;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The most work that one run may do: about one for each instruction that it runs.
/// A fuzzer gets less, or it would spend its time in endless loops.
pub const MAX_STEPS: u32 = if cfg!(fuzzing) { 1 << 14 } else { 4 << 20 };

/// A later snapshot that does this many times the earlier one's work, and some, does not end.
const ENDLESS_FACTOR: u32 = 40;
const ENDLESS_MARGIN: u32 = 20_000;

/// How many lanes a batch has if its trials are small, and how many scalars its registers may hold.
const BATCH_LANES: usize = 64;
const MAX_SCALARS: usize = 6 << 20;

/// The input that holds the size of a subgroup.
const SUBGROUP_SIZE: &str = "subgroup_size";

/// What is known of a step from outside its two snapshots.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setup {
    pub convention: Option<Convention>,
    /// What the pass changes by design.
    pub scope: Option<Scope>,
    /// A linker may have replaced inputs.
    pub inputs_may_move: bool,
}

pub(crate) struct Harness {
    pub world: World,
    pub cut_points: CutPoints,
    stages: Vec<StagePair>,
    generator: Generator,
    setup: Setup,
    cuts: Cuts,
    is_warm: bool,
}

/// The versions of one stage, the earlier first.
struct StagePair {
    programs: Vec<Arc<Program>>,
    states: Vec<State>,
    binding: Binding,
    group: Group,
}

impl Harness {
    /// Takes the valid versions of each stage, in the order of the pipeline.
    pub fn new(stages: &[&[Arc<Program>]], pinned: &Inputs, setup: Setup) -> Self {
        let subgroup = match (pinned.values.get(SUBGROUP_SIZE).map(Vec::as_slice), setup.convention)
        {
            (Some(&[Some(Number::Int(size @ (8 | 16 | 32 | 64)))]), _) => Some(size as u8),
            (_, Some(Convention::SubgroupSize(size))) => Some(size),
            _ => None,
        };
        let mut generator = Generator::default();
        let pairs = stages.iter().enumerate().map(|(position, versions)| {
            let programs = versions.to_vec();
            programs.iter().for_each(|program| generator.learn(program));
            StagePair {
                states: programs.iter().map(|program| State::new(program)).collect(),
                binding: Binding::new(
                    &programs,
                    setup.convention == Some(Convention::OtherUniformUnit),
                    stages.len() > 1,
                ),
                group: Group::of(&programs, subgroup, position + 1 < stages.len()),
                programs,
            }
        });
        let (stages, world) = (pairs.collect(), World::new(pinned));
        Self {
            world,
            cut_points: CutPoints::default(),
            stages,
            generator,
            setup,
            cuts: Cuts::default(),
            is_warm: false,
        }
    }

    pub fn group(&self) -> Group {
        self.stages[self.stages.len() - 1].group
    }

    pub fn stage(&self) -> Stage {
        self.stages[self.stages.len() - 1].binding.stage
    }

    /// Where the header does not say, it is taken to be the rasterizer and a fragment shader.
    pub fn next_stage(&self) -> Stage {
        let named = self.stages[self.stages.len() - 1]
            .programs
            .iter()
            .rev()
            .find_map(|program| program.shader.field("next_stage"));
        match named.map(|name| name.trim_start_matches("MESA_SHADER_")) {
            Some("TESS_CTRL") => Stage::TessCtrl,
            Some("TESS_EVAL") => Stage::TessEval,
            Some("GEOMETRY") => Stage::Geometry,
            _ => Stage::Fragment,
        }
    }

    /// Whether the later version has run, so that it is known what only the earlier one reaches.
    pub fn is_warm(&self) -> bool {
        self.is_warm
    }

    /// The stores and other effects of one version that no trial has reached.
    fn idle(&self, side: Side) -> impl Iterator<Item = &Instr> {
        let StagePair { programs, states, .. } = &self.stages[self.stages.len() - 1];
        let (program, state) = (&programs[side as usize], &states[side as usize]);
        let idle = program
            .operations
            .iter()
            .filter(|(id, operation)| !state.coverage[*id].has_run && program.is_output(operation));
        idle.map(|(_, operation)| program.instr(operation))
    }

    pub fn has_idle_effects(&self) -> bool {
        self.idle(Side::After).next().is_some()
    }

    /// Whether the later version has a kind of effect that the earlier lacks, and that has never run.
    pub fn has_idle_new_effects(&self) -> bool {
        let before = &self.stages[self.stages.len() - 1].programs[0];
        let old = BTreeSet::from_iter(
            before.operations.values().map(|operation| before.instr(operation).opcode()),
        );
        self.idle(Side::After).any(|instr| !old.contains(instr.opcode()))
    }

    /// In words, for the list of what was not compared.
    pub fn idle_effects(&self) -> Option<String> {
        let mut idle = self.idle(Side::After);
        let first = idle.next()?;
        let place = if first.line > 0 { format!(" at line {}", first.line) } else { String::new() };
        let more = match idle.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Some(format!("{}{place}{more}, which no input reached", first.name()))
    }

    /// Whether a version reaches varyings by slot, which only the linked stage gives a meaning.
    pub fn uses_slots(&self, output: bool) -> bool {
        let is_slots = |info: &ObjectInfo| matches!(info.object, Object::Slots { output: own, .. } if own == output);
        self.world.objects.values().any(is_slots)
    }

    pub fn has_unpaired_inputs(&self) -> bool {
        let unpaired =
            self.stages.iter().flat_map(|stage| &stage.states).flat_map(|state| &state.unpaired);
        self.stage() != Stage::Vertex
            && unpaired.into_iter().any(|&object| self.world.objects[object].area == Area::Input)
    }

    /// Whether an earlier stage and the next do not fit together, so that little reaches the outputs.
    pub fn has_missed_varyings(&self) -> bool {
        let misses =
            |state: &State| state.missed_varyings as f64 / state.read_varyings.max(1) as f64;
        self.stages.iter().any(|stage| {
            misses(&stage.states[0]) > misses(&stage.states[1]) + 0.01
                || misses(&stage.states[0]) > 0.5
        })
    }

    /// Whether an output is a variable that the later version still has, and would reach by a deref.
    pub fn is_still_declared(&self, place: PlaceId) -> bool {
        let Object::Typed(Root::Named { name, .. }, _) = &self.world.info(place).object else {
            return false;
        };
        let after = &self.stages[self.stages.len() - 1].programs[1];
        let is_it =
            |v: &Variable| v.mode == Mode::ShaderOut && v.name == *name && v.location().is_some();
        let is_lowered = |action: &Action| {
            matches!(action, Action::Access(Access { target: Target::Slots(_), .. }))
        };
        after.shader.variables.values().any(is_it)
            && !self.stages[self.stages.len() - 1]
                .programs
                .iter()
                .flat_map(|program| program.actions())
                .any(is_lowered)
    }

    fn programs(&self) -> impl Iterator<Item = &Arc<Program>> {
        self.stages.iter().flat_map(|stage| &stage.programs)
    }

    /// How many trials fit into one batch.
    pub fn capacity(&self) -> usize {
        let registers = self.programs().map(|program| program.registers.len()).max().unwrap_or(0);
        let lanes = BATCH_LANES.min(MAX_SCALARS / 8 / (registers + 1));
        (lanes / self.stages.iter().map(|stage| stage.group.size).max().unwrap_or(1)).max(1)
    }

    /// About how many steps the earlier version takes if each of its instructions runs once.
    pub fn size(&self) -> usize {
        self.stages.iter().map(|stage| stage.programs[0].operations.len() * stage.group.size).sum()
    }

    /// How many of all versions' instructions have run, and how many there are.
    pub fn coverage(&self) -> (usize, usize) {
        let all = self
            .stages
            .iter()
            .flat_map(|stage| &stage.states)
            .flat_map(|state| state.coverage.values());
        all.fold((0, 0), |(reached, total), coverage| {
            (reached + usize::from(coverage.has_run), total + 1)
        })
    }

    /// Runs the earlier version, with a limit on each trial's steps.
    pub fn run_before(
        &mut self,
        trials: &[Trial],
        limit: u32,
        trace: Option<&mut Trace>,
    ) -> Vec<Outcome> {
        self.cuts.erase();
        let outcomes =
            trials.iter().map(|_| Outcome { limit: limit.min(MAX_STEPS), ..Outcome::default() });
        self.run(Side::Before, trials, outcomes.collect(), trace)
    }

    /// Runs the later version where that can show something, for as long as is reasonable.
    pub fn run_after(
        &mut self,
        trials: &[Trial],
        before: &[Outcome],
        trace: Option<&mut Trace>,
    ) -> Vec<Outcome> {
        let margin = ENDLESS_MARGIN.saturating_mul(if trials.len() == 1 { 5 } else { 1 });
        let outcomes = before.iter().map(|before| Outcome {
            end: if before.is_binding() { End::Finished } else { End::Dropped },
            limit: before
                .steps
                .saturating_mul(ENDLESS_FACTOR)
                .saturating_add(margin)
                .min(MAX_STEPS),
            must_not_race: !before.has_raced,
            ..Outcome::default()
        });
        self.is_warm |= before.iter().any(Outcome::is_binding);
        self.run(Side::After, trials, outcomes.collect(), trace)
    }

    /// Runs one version to its end, whatever the other does.
    pub fn run_alone(&mut self, side: Side, trial: &Trial, trace: &mut Trace) -> Outcome {
        let outcome = Outcome { limit: MAX_STEPS, ..Outcome::default() };
        self.run(side, std::slice::from_ref(trial), vec![outcome], Some(trace)).remove(0)
    }

    fn run(
        &mut self,
        side: Side,
        trials: &[Trial],
        mut outcomes: Vec<Outcome>,
        mut trace: Option<&mut Trace>,
    ) -> Vec<Outcome> {
        let mut upstream = None;
        for position in 0..self.stages.len() {
            let next = self.stages.get(position + 1).map(|stage| stage.binding.stage);
            let StagePair { programs, states, binding, group } = &mut self.stages[position];
            let program = &programs[side as usize];
            if program.registers.len().saturating_mul(group.size * trials.len()) > MAX_SCALARS {
                outcomes.iter_mut().for_each(|outcome| outcome.end = End::OutOfMemory);
                break;
            }
            let machine = Machine {
                program,
                side,
                binding,
                group: *group,
                setup: &self.setup,
                generator: &self.generator,
                world: &mut self.world,
                state: &mut states[side as usize],
                cuts: &mut self.cuts,
                trials,
                outcomes: &mut outcomes,
                upstream: upstream.as_ref(),
                trace: trace.as_deref_mut(),
                is_warm: self.is_warm,
                lanes: Vec::new(),
                calls: Vec::new(),
                operation: OperationId::new(0),
                time: 0,
            };
            machine.run();
            upstream =
                next.map(|next| Upstream::take(&mut outcomes, &self.world, binding.stage, next));
        }
        outcomes
    }

    /// Whether a later run that was stopped had had time enough to end.
    pub fn is_endless(before: &Outcome, after: &Outcome) -> bool {
        after.end == End::OutOfSteps && after.steps / ENDLESS_FACTOR >= before.steps
    }

    /// Looks for cut points with what the runs so far have shown. Tells whether it found others.
    pub fn cut(&mut self) -> bool {
        let [StagePair { programs, states, .. }] = &self.stages[..] else { return false };
        let (cuts, points) = find_cuts([&programs[0], &programs[1]], [&states[0], &states[1]]);
        let has_changed = cuts.hooks != self.cuts.hooks;
        (self.cuts, self.cut_points) = (cuts, points);
        has_changed
    }

    /// How many operations have reached something that the other version does not.
    pub fn unpaired_operations(&self) -> usize {
        let all = self
            .stages
            .iter()
            .flat_map(|stage| &stage.states)
            .flat_map(|state| state.coverage.values());
        all.filter(|coverage| coverage.is_unpaired || coverage.is_reshaped).count()
    }

    /// Something that only one version reads, preferably the later, and whether that is so.
    pub fn unpaired(&self) -> Option<(bool, String)> {
        [Side::After, Side::Before].into_iter().find_map(|side| {
            let states = || self.stages.iter().filter_map(|stage| stage.states.get(side as usize));
            let is_still =
                |object: &_| !self.world.objects[*object].is_known[side.other() as usize];
            let object = states().flat_map(|state| &state.unpaired).copied().find(is_still)?;
            Some((side == Side::After, self.world.object_name(object)))
        })
    }

    /// The value that a trial gives an input.
    pub fn input(&self, place: PlaceId, trial: &Trial) -> Scalar {
        self.generator.value(&self.world, place, trial)
    }

    /// The slot of an output, if it has one.
    pub fn slot(&self, place: PlaceId) -> Option<(Stage, Slot)> {
        match &self.world.info(place).object {
            Object::Varying { stage, slot, .. } => Some((*stage, *slot)),
            Object::Typed(Root::Named { stage: Some(stage), name, .. }, _) => {
                let pair = self.stages.iter().find(|pair| pair.binding.stage == *stage)?;
                Some((*stage, pair.binding.slot_of_output(name)?))
            }
            _ => None,
        }
    }

    /// What some runs of one trial read, by name.
    pub fn inputs(&self, trial: &Trial, outcomes: &[&Outcome]) -> Inputs {
        let mut inputs = Inputs { seed: trial.seed, ..Inputs::default() };
        let read: BTreeSet<_> =
            outcomes.iter().flat_map(|outcome| &outcome.reads).copied().collect();
        for id in read {
            let place = &self.world.places[id];
            if place.given.is_none() || place.is_pinned {
                let number = Number::of(self.input(id, trial).bits, place.kind);
                self.world.names(id).for_each(|name| inputs.set(&name, number));
            }
        }
        if self.group().has_collectives {
            inputs.values.insert(
                SUBGROUP_SIZE.into(),
                vec![Some(Number::Int(self.group().subgroup.into()))],
            );
        }
        inputs
    }

    /// The driver's switches that the step brings in, and that were taken to be off.
    pub fn switches(&self) -> impl Iterator<Item = &'static str> {
        let new = self.stages.iter().flat_map(|stage| &stage.binding.new_system_values);
        new.map(|value| value.name()).filter(|name| neutral_value(name).is_some())
    }

    /// The opcodes that ran as unknown functions and effects.
    pub fn unknown_operations(&self) -> BTreeSet<&'static str> {
        let opcodes = self.world.objects.values().filter_map(|info| match &info.object {
            Object::Function(signature, operands) if !operands.is_empty() => Some(signature.opcode),
            _ => None,
        });
        opcodes.collect()
    }

    /// The conventions under which the versions could compute something else than they do without.
    pub fn conventions(&self) -> Vec<Convention> {
        let (programs, mut conventions) = (&self.stages[0].programs, Vec::new());
        let count = |side: usize, holds: &dyn Fn(&Action) -> bool| {
            programs[side].actions().filter(|action| holds(action)).count()
        };
        let grows = |holds: &dyn Fn(&Action) -> bool| count(1, holds) > count(0, holds);
        let textures = || {
            programs[0]
                .operations
                .values()
                .filter_map(|operation| programs[0].instr(operation).tex())
        };
        if programs.iter().any(|program| reads_uniforms_by_unit(program)) {
            conventions.push(Convention::OtherUniformUnit);
        }
        if textures().any(|tex| tex.op == TexOp::Txs) {
            conventions.push(Convention::CubeFacesAsLayers);
        }
        if textures().any(|tex| tex.op == TexOp::Tg4) {
            conventions.push(Convention::BroadcomGatherOrder);
        }
        if textures().any(|tex| tex.roles.contains(&Role::Coord)) {
            if grows(&|action| {
                matches!(action, Action::Alu(AluOp::Fsat | AluOp::Fmin | AluOp::Fmax, _))
            }) {
                conventions.push(Convention::ClampingSampler);
            }
            if grows(&|action| matches!(action, Action::Alu(AluOp::Fmul, _))) {
                conventions.push(Convention::NormalisedRectangles);
            }
        }
        let is_off_centre = |action: &Action| matches!(action, Action::Barycentric(i) if i.position != Position::Centre);
        if count(0, &is_off_centre) != count(1, &is_off_centre) {
            conventions.push(Convention::SingleSample);
        }
        let uses_subgroups = |action: &Action| {
            matches!(action, Action::Collective(_))
                || matches!(action, Action::System(value) if value.name().contains("subgroup"))
        };
        if count(0, &uses_subgroups) + count(1, &uses_subgroups) > 0 {
            conventions.extend(subgroup_sizes(programs).skip(1).map(Convention::SubgroupSize));
        }
        conventions
    }
}
