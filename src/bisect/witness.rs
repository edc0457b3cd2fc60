//! Two snapshots traced on an input on which they differ.

use super::replay::Replay;
use super::{Finding, Symptom};
use crate::interp::{Harness, Inputs, MAX_STEPS, Scalar, Setup, Trace, Trial, decode};
use crate::ir::{Shader, Stage};
use std::sync::Arc;

pub(crate) struct Witness {
    pub symptom: Symptom,
    /// Those that the two runs read.
    pub inputs: Inputs,
    pub traces: [Trace; 2],
    /// The invocation that wrote the wrong output or does not end, and that output before and after.
    pub invocation: usize,
    pub outputs: [Option<Scalar>; 2],
    /// What the earlier snapshot's run cost.
    pub work: u32,
}

impl Witness {
    /// Gives nothing unless two valid shaders differ beyond doubt.
    pub(super) fn of(
        pair: [&Arc<Shader>; 2],
        inputs: &Inputs,
        limit: u32,
        mut traces: [Trace; 2],
    ) -> Option<Self> {
        let setup = Setup { inputs_may_move: pair[0].stage != Stage::Vertex, ..Setup::default() };
        let mut harness = Harness::new(&[&pair.map(decode)], inputs, setup);
        let trial = Trial { seed: inputs.seed, ..Trial::default() };
        let replay = Replay::first(&mut harness, trial, limit, &mut traces)?;
        let invocation = match (replay.difference.wrong, traces[1].steps.last()) {
            (None, Some(still_running)) => still_running.invocation,
            _ => replay.writer().into(),
        };
        Some(Self {
            symptom: replay.difference.symptom(&harness),
            inputs: replay.inputs(&harness),
            traces,
            invocation,
            outputs: replay.outputs(),
            work: replay.outcomes[0].steps,
        })
    }

    /// Traces only the invocation that goes wrong, so that a large workgroup leaves room for it.
    pub fn of_finding(finding: &Finding) -> Option<Self> {
        let trace = |traces| {
            Self::of([&finding.before, &finding.after], &finding.inputs, MAX_STEPS, traces)
        };
        let invocation = trace(Default::default())?.invocation as u16;
        let witness = trace([(); 2].map(|()| Trace::of_invocation(invocation)))?;
        Some(witness).filter(|witness| !witness.traces[0].is_cut_short())
    }
}
