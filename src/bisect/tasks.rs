//! Judges many steps at once. Commands and screens all bisect through this.

use super::schedule::schedule;
use super::two_logs::judge_two_logs;
use super::{Judgement, Settings, UnloggedPass, judge_run, judge_step, judge_valid_pair};
use crate::ir::Shader;
use crate::log::Recording;
use crate::passes::Run;
use std::ops::ControlFlow;
use std::sync::Arc;

/// One step to judge.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum JudgeTask<'a> {
    /// A recorded step, by its number.
    Logged(&'a Recording, usize),
    Run(&'a Run),
    /// A shader before and after an edit. Both have to be valid.
    Edit(&'a Arc<Shader>, &'a Arc<Shader>),
    /// One step from each of two recordings, which no pass connects.
    TwoLogs([(&'a Recording, usize); 2]),
    /// A step that has nothing to compare, with the reason.
    Broken(&'static str),
}

/// What bisecting has to say about one step.
#[doc(hidden)]
#[derive(Debug)]
pub struct Judged {
    pub judgement: Judgement,
    pub unlogged: Option<UnloggedPass>,
}

/// Judges the tasks on all cores, and delivers each with its position, in order, until `deliver`
/// breaks or `is_cancelled` holds. A shader's first snapshot has no verdict.
#[doc(hidden)]
pub fn judge_all(
    tasks: &[JudgeTask],
    settings: &Settings,
    is_cancelled: impl Fn() -> bool + Sync,
    mut deliver: impl FnMut(usize, Option<Judged>) -> ControlFlow<()>,
) {
    let positions = Vec::from_iter(0..tasks.len());
    let judge = |&position: &usize| tasks[position].judge(settings);
    schedule(&positions, judge, is_cancelled, |&position, judged| deliver(position, judged));
}

impl JudgeTask<'_> {
    fn judge(self, settings: &Settings) -> Option<Judged> {
        let judgement = match self {
            Self::Logged(recording, step) => {
                let judgement = judge_step(recording, step, settings)?;
                let unlogged = UnloggedPass::behind(recording, step, &judgement);
                return Some(Judged { judgement, unlogged });
            }
            Self::Run(run) => judge_run(run, settings),
            Self::Edit(before, after) => judge_valid_pair(before, after, settings),
            Self::TwoLogs(sides) => judge_two_logs(sides, settings),
            Self::Broken(reason) => Judgement::broken(reason),
        };
        Some(Judged { judgement, unlogged: None })
    }
}
