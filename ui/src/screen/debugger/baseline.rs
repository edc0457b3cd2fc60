//! Lines the open log up with an earlier run of the same program.

use crate::screen::logs::Logs;
use nirscope_core::log::runs::{align_steps, diverge, pair_shaders};
use nirscope_core::stepper::Timeline;

/// The same shader in the first of two logs.
pub struct BaselineRun {
    pub timeline: Timeline,
    /// For each recorded step of the open log, the baseline's step that it lines up with.
    pub aligned: Vec<usize>,
    /// The steps that only the baseline has, in order.
    pub extra: Vec<ExtraStep>,
    /// The first step of the open log whose code differs from the baseline's.
    pub diverged: Option<usize>,
    /// The panes compare the two runs, and not a step with the one before.
    pub is_shown: bool,
}

pub struct ExtraStep {
    /// The step of the open log that this step is listed after.
    pub follows: usize,
    /// This step's number in the baseline.
    pub step: usize,
}

impl BaselineRun {
    /// The counterpart of a shader, if there are two logs and the first has one.
    pub fn of(logs: &Logs, shader: usize) -> Option<Self> {
        let baseline = logs.baseline.as_ref()?;
        let pairs = pair_shaders(&baseline.log().shaders, &logs.file.log().shaders);
        let (partner, _) = pairs.into_iter().find(|&(_, second)| second == shader)?;
        let first = baseline.recording(partner).ok()?;
        let second = logs.file.recording(shader).ok()?;

        let mut aligned = Vec::new();
        let mut extra = Vec::new();
        let (mut latest_first, mut latest_second) = (0, 0);
        for pair in align_steps(first.shader(), second.shader()) {
            latest_first = pair.first.unwrap_or(latest_first);
            if let Some(step) = pair.second {
                // A step that the baseline lacks is compared with the baseline's code by then.
                aligned.push(latest_first);
                latest_second = step;
            } else if let Some(step) = pair.first {
                extra.push(ExtraStep { follows: latest_second, step });
            }
        }
        let divergence = diverge(&first, &second);
        if let Some(divergence) = divergence {
            aligned[divergence.second] = divergence.first;
        }
        let diverged = divergence.map(|divergence| divergence.second);
        Some(Self { timeline: Timeline::new(first), aligned, extra, diverged, is_shown: true })
    }
}
