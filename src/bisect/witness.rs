//! Two snapshots traced on an input on which they differ.

use super::counterexample::Counterexample;
use super::{Finding, Symptom};
use crate::interp::{Harness, Inputs, MAX_STEPS, Scalar, Setup, Trace, TrialInputs, decode};
use crate::ir::{Shader, Stage};
use std::sync::Arc;

pub(crate) struct Witness {
    pub symptom: Symptom,
    /// The inputs that the two runs read.
    pub inputs: Inputs,
    pub traces: [Trace; 2],
    /// The invocation that wrote the wrong output or does not end.
    pub invocation: usize,
    /// The wrong output, before and after.
    pub outputs: [Option<Scalar>; 2],
    /// How many steps the earlier snapshot's run took.
    pub steps: u32,
}

impl Witness {
    /// Traces two valid shaders, and returns `None` unless their results differ beyond doubt.
    pub(super) fn of(
        pair: [&Arc<Shader>; 2],
        inputs: &Inputs,
        limit: u32,
        mut traces: [Trace; 2],
    ) -> Option<Self> {
        let setup = Setup { inputs_may_move: pair[0].stage != Stage::Vertex, ..Setup::default() };
        let mut harness = Harness::new(&[&pair.map(decode)], inputs, setup);
        let trial = TrialInputs { seed: inputs.seed, ..TrialInputs::default() };
        let example = Counterexample::warm_up_and_check(&mut harness, trial, limit, &mut traces)?;
        let invocation = match (example.difference.values, traces[1].steps.last()) {
            (None, Some(still_running)) => still_running.invocation,
            _ => example.writer().into(),
        };
        Some(Self {
            symptom: example.difference.symptom(&harness),
            inputs: example.inputs(&harness),
            traces,
            invocation,
            outputs: example.outputs(),
            steps: example.outcomes[0].steps,
        })
    }

    /// Traces only the invocation that goes wrong, so that a large workgroup leaves room for it.
    pub fn of_finding(finding: &Finding) -> Option<Self> {
        let trace = |traces| {
            Self::of([&finding.before, &finding.after], &finding.inputs, MAX_STEPS, traces)
        };
        let invocation = trace(Default::default())?.invocation as u16;
        let witness = trace([Trace::of_invocation(invocation), Trace::of_invocation(invocation)])?;
        if witness.traces[0].is_cut_short() { None } else { Some(witness) }
    }
}
