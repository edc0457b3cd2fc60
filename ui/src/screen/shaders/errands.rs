//! The browser's background work. It goes through the shaders in short jobs, so that results show
//! as they come and Esc loses little.

use super::catalog::{Census, Standing, Tally, Variant};
use crate::builds::Lineup;
use crate::screen::logs::Logs;
use crate::search::{Hit, first_hit};
use nirscope_core::bisect::Settings;
use nirscope_core::print::Query;
use nirscope_core::stepper::Progress;
use rayon::prelude::*;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A job takes on no further shader after this long.
const SLICE: Duration = Duration::from_millis(250);

/// Something to find out about one shader.
#[derive(Clone)]
pub enum Errand {
    Census,
    Variants,
    Compare(Arc<Lineup>),
    Search(Query),
    Bisect(Arc<Settings>),
}

pub enum Answer {
    Census(Option<Census>),
    Variants(Vec<Variant>),
    Standing(Standing),
    Hit(Option<Hit>),
    Tally(Tally),
}

/// An errand for a shader, as it was when its last snapshot ended at `end`.
pub struct Assignment<T> {
    pub shader: usize,
    pub end: u64,
    pub task: T,
}

impl Errand {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Census => "counting instructions",
            Self::Variants => "looking for variants",
            Self::Compare(_) => "comparing the runs",
            Self::Search(_) => "searching",
            Self::Bisect(_) => "bisecting",
        }
    }

    fn run(&self, logs: &Logs, shader: usize, progress: &Progress) -> Answer {
        let input = &logs.input;
        match self {
            Self::Census => Answer::Census(Census::of(logs, shader)),
            Self::Variants => Answer::Variants(
                input.recording(shader).map(|r| Variant::all_of(&r, progress)).unwrap_or_default(),
            ),
            Self::Compare(lineup) => {
                let contrast = logs
                    .baseline
                    .as_ref()
                    .and_then(|baseline| lineup.contrast(baseline, input, shader));
                Answer::Standing(contrast.map_or(Standing::New, Standing::Compared))
            }
            Self::Search(query) => {
                let logged = input.log().shaders.get(shader).cloned();
                Answer::Hit(logged.and_then(|logged| first_hit(input, &logged, query)))
            }
            Self::Bisect(settings) => {
                let Ok(timeline) = logs.timeline(shader) else {
                    return Answer::Tally(Tally::default());
                };
                timeline.bisect(settings, progress);
                Answer::Tally(Tally::of(&timeline))
            }
        }
    }
}

/// Runs as many of the errands as fit into a slice of time, from the first on.
pub fn run_some(
    logs: &Logs,
    errands: Vec<Assignment<Errand>>,
    progress: &Progress,
) -> Vec<Assignment<Answer>> {
    // Bisecting one shader takes all cores already, and variants are not worth holding up a search.
    let is_serial =
        matches!(errands[..], [Assignment { task: Errand::Bisect(_) | Errand::Variants, .. }, ..]);
    let start = Instant::now();
    let timely =
        errands.into_iter().take_while(|_| start.elapsed() < SLICE && !progress.is_cancelled());
    let run = |Assignment { shader, end, task }: Assignment<Errand>| Assignment {
        shader,
        end,
        task: task.run(logs, shader, progress),
    };
    if is_serial { timely.map(run).collect() } else { timely.par_bridge().map(run).collect() }
}
