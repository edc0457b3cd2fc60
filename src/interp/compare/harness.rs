//! One or two versions of a shader, or of a pipeline of linked stages, ready to run on one world.

use super::cuts::CutPoints;
use super::pairing::find_cuts;
use crate::interp::decode::{OperationId, Program};
use crate::interp::machine::Machine;
use crate::interp::setup::{Binding, Convention, Generator, Group, Setup, TrialInputs};
use crate::interp::state::{Cuts, End, Outcome, SnapshotState, Trace, Upstream};
use crate::interp::values::Scalar;
use crate::interp::world::{
    AFTER, BEFORE, Inputs, Number, Object, PlaceId, Root, SystemValue, World,
};
use crate::ir::{Id, Slot, Stage};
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
pub(crate) const SUBGROUP_SIZE: &str = "subgroup_size";

pub(crate) struct Harness {
    pub world: World,
    pub cut_points: CutPoints,
    pub(super) stages: Vec<StagePair>,
    generator: Generator,
    setup: Setup,
    cuts: Cuts,
    is_warm: bool,
}

/// The versions of one stage, the earlier first.
pub(super) struct StagePair {
    pub programs: Vec<Arc<Program>>,
    pub states: Vec<SnapshotState>,
    pub binding: Binding,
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
            for program in &programs {
                generator.learn(program);
            }
            StagePair {
                states: programs.iter().map(|program| SnapshotState::new(program)).collect(),
                binding: Binding::new(&programs, setup.convention, stages.len() > 1),
                group: Group::of(&programs, subgroup, position + 1 < stages.len()),
                programs,
            }
        });
        let stages = pairs.collect();
        Self {
            world: World::new(pinned),
            cut_points: CutPoints::default(),
            stages,
            generator,
            setup,
            cuts: Cuts::default(),
            is_warm: false,
        }
    }

    /// The stage whose outputs are compared.
    pub(super) fn last(&self) -> &StagePair {
        &self.stages[self.stages.len() - 1]
    }

    pub fn group(&self) -> Group {
        self.last().group
    }

    pub fn stage(&self) -> Stage {
        self.last().binding.stage
    }

    /// The stage that reads the outputs. Where the header does not say, it is taken to be the
    /// rasterizer and a fragment shader.
    pub fn next_stage(&self) -> Stage {
        let named = self
            .last()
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

    fn programs(&self) -> impl Iterator<Item = &Arc<Program>> {
        self.stages.iter().flat_map(|stage| &stage.programs)
    }

    /// How many trials fit into one batch.
    pub fn capacity(&self) -> usize {
        let registers = self.programs().map(|program| program.registers.len()).max().unwrap_or(0);
        let lanes = BATCH_LANES.min(MAX_SCALARS / 8 / (registers + 1));
        let lanes_per_trial = self.stages.iter().map(|stage| stage.group.size).max().unwrap_or(1);
        (lanes / lanes_per_trial).max(1)
    }

    /// About how many steps the earlier version takes if each of its instructions runs once.
    pub fn size(&self) -> usize {
        self.stages
            .iter()
            .map(|stage| stage.programs[BEFORE].operations.len() * stage.group.size)
            .sum()
    }

    /// Runs the earlier version, with a limit on each trial's steps.
    pub fn run_before(
        &mut self,
        trials: &[TrialInputs],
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
        trials: &[TrialInputs],
        before: &[Outcome],
        trace: Option<&mut Trace>,
    ) -> Vec<Outcome> {
        let margin = ENDLESS_MARGIN.saturating_mul(if trials.len() == 1 { 5 } else { 1 });
        let outcomes = before.iter().map(|before| Outcome {
            end: if before.is_conclusive() { End::Finished } else { End::Dropped },
            limit: before
                .steps
                .saturating_mul(ENDLESS_FACTOR)
                .saturating_add(margin)
                .min(MAX_STEPS),
            must_not_race: !before.has_raced,
            ..Outcome::default()
        });
        self.is_warm |= before.iter().any(Outcome::is_conclusive);
        self.run(Side::After, trials, outcomes.collect(), trace)
    }

    /// Runs one version to its end, whatever the other does.
    pub fn run_alone(&mut self, side: Side, trial: &TrialInputs, trace: &mut Trace) -> Outcome {
        let outcome = Outcome { limit: MAX_STEPS, ..Outcome::default() };
        self.run(side, std::slice::from_ref(trial), vec![outcome], Some(trace)).remove(0)
    }

    fn run(
        &mut self,
        side: Side,
        trials: &[TrialInputs],
        mut outcomes: Vec<Outcome>,
        mut trace: Option<&mut Trace>,
    ) -> Vec<Outcome> {
        let mut upstream = None;
        for position in 0..self.stages.len() {
            let next = self.stages.get(position + 1).map(|stage| stage.binding.stage);
            let StagePair { programs, states, binding, group } = &mut self.stages[position];
            let program = &programs[side as usize];
            if program.registers.len().saturating_mul(group.size * trials.len()) > MAX_SCALARS {
                for outcome in &mut outcomes {
                    outcome.end = End::OutOfMemory;
                }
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
                invocations: Vec::new(),
                stack: Vec::new(),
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
        let (cuts, points) =
            find_cuts([&programs[BEFORE], &programs[AFTER]], [&states[BEFORE], &states[AFTER]]);
        let has_changed = cuts.hooks != self.cuts.hooks;
        self.cuts = cuts;
        self.cut_points = points;
        has_changed
    }

    /// The value that a trial gives an input.
    pub fn input(&self, place: PlaceId, trial: &TrialInputs) -> Scalar {
        self.generator.value(&self.world, place, trial)
    }

    /// The bits that the shader sees of an input. They differ from the input's own only for the
    /// local invocation index, which has to be brought into the workgroup.
    /// invocation index, which has to be brought into the workgroup.
    fn used_input(&self, place: PlaceId, trial: &TrialInputs) -> u64 {
        let bits = self.input(place, trial).bits;
        if let Object::System(stage, SystemValue::LocalInvocationIndex) =
            self.world.info(place).object
            && let Some(pair) = self.stages.iter().find(|pair| pair.binding.stage == stage)
        {
            return pair.group.first_index(bits);
        }
        bits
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
    pub fn inputs(&self, trial: &TrialInputs, outcomes: &[&Outcome]) -> Inputs {
        let mut inputs = Inputs { seed: trial.seed, ..Inputs::default() };
        let read: BTreeSet<_> =
            outcomes.iter().flat_map(|outcome| &outcome.reads).copied().collect();
        for id in read {
            let place = &self.world.places[id];
            if place.given.is_none() || place.is_pinned {
                let number = Number::of(self.used_input(id, trial), place.kind);
                for name in self.world.names(id) {
                    inputs.set(&name, number);
                }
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
}
