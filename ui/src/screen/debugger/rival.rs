//! Lines the open log up with an earlier run of the same program.

use crate::files::LogFile;
use nirscope_core::log::runs::{align_steps, diverge, pair_shaders};
use nirscope_core::stepper::Timeline;

/// The same shader in the first of two logs.
pub struct Rival {
    pub timeline: Timeline,
    /// For each recorded step here, the step there that it lines up with.
    pub aligned: Vec<usize>,
    /// The steps that only that run has, each after the step here that it follows.
    pub extra: Vec<(usize, usize)>,
    /// The first step here whose code differs from that run's.
    pub diverged: Option<usize>,
    /// The panes compare the two runs, and not a step with the one before.
    pub is_shown: bool,
}

impl Rival {
    pub fn of(baseline: &LogFile, input: &LogFile, shader: usize) -> Option<Self> {
        let pairs = pair_shaders(&baseline.log().shaders, &input.log().shaders);
        let (there, _) = pairs.into_iter().find(|pair| pair.1 == shader)?;
        let (first, second) = (baseline.recording(there).ok()?, input.recording(shader).ok()?);
        // A step that only this run has is set against the state that the other had by then.
        let mut latest = 0;
        let steps = align_steps(first.shader(), second.shader());
        let aligned = steps.iter().filter_map(|step| {
            latest = step.first.unwrap_or(latest);
            step.second.map(|_| latest)
        });
        let (mut aligned, divergence) = (Vec::from_iter(aligned), diverge(&first, &second));
        divergence.iter().for_each(|at| aligned[at.second] = at.first);
        let mut follows = 0;
        let extra = steps.iter().filter_map(|step| {
            follows = step.second.unwrap_or(follows);
            Some((follows, step.first.filter(|_| step.second.is_none())?))
        });
        let extra = extra.collect();
        let diverged = divergence.map(|at| at.second);
        Some(Self { timeline: Timeline::new(first), aligned, extra, diverged, is_shown: true })
    }
}
