//! The browser's background work. It goes through the shaders in short jobs, so that results show
//! as they come and Esc loses little.

use super::catalog::{BaselineStatus, ShaderStats, Variant, VerdictCounts};
use crate::builds::ShaderPairing;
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

/// Something to find out about each shader.
pub enum ShaderTask {
    Stats,
    Variants,
    Compare(Arc<ShaderPairing>),
    Search(Query),
    Bisect(Settings),
}

pub enum TaskResult {
    Stats(Option<ShaderStats>),
    Variants(Vec<Variant>),
    Compared(BaselineStatus),
    Hit(Option<Hit>),
    Verdicts(VerdictCounts),
}

/// A shader of a log that may be growing, as it was when its last snapshot ended at `end`.
#[derive(Clone, Copy)]
pub struct ShaderVersion {
    pub id: usize,
    pub end: u64,
}

impl ShaderTask {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Stats => "counting instructions",
            Self::Variants => "looking for variants",
            Self::Compare(_) => "comparing the runs",
            Self::Search(_) => "searching",
            Self::Bisect(_) => "bisecting",
        }
    }

    /// Runs the task on as many of the shaders as fit into a slice of time, from the first on.
    pub fn run_batch(
        &self,
        logs: &Logs,
        shaders: Vec<ShaderVersion>,
        progress: &Progress,
    ) -> Vec<(ShaderVersion, TaskResult)> {
        // Bisecting one shader takes all cores already, and variants are not worth holding up a search.
        let is_serial = matches!(self, Self::Bisect(_) | Self::Variants);
        let start = Instant::now();
        let shaders =
            shaders.into_iter().take_while(|_| start.elapsed() < SLICE && !progress.is_cancelled());
        let run = |shader: ShaderVersion| (shader, self.run(logs, shader.id, progress));
        if is_serial { shaders.map(run).collect() } else { shaders.par_bridge().map(run).collect() }
    }

    fn run(&self, logs: &Logs, shader: usize, progress: &Progress) -> TaskResult {
        let file = &logs.file;
        match self {
            Self::Stats => TaskResult::Stats(ShaderStats::of(logs, shader)),
            Self::Variants => match file.recording(shader) {
                Ok(recording) => TaskResult::Variants(Variant::all_of(&recording, progress)),
                Err(_) => TaskResult::Variants(Vec::new()),
            },
            Self::Compare(pairing) => {
                let baseline = logs.baseline.as_ref();
                let contrast =
                    baseline.and_then(|baseline| pairing.contrast(baseline, file, shader));
                TaskResult::Compared(contrast.map_or(BaselineStatus::New, BaselineStatus::Compared))
            }
            Self::Search(query) => {
                let logged = file.log().shaders.get(shader).cloned();
                TaskResult::Hit(logged.and_then(|logged| first_hit(file, &logged, query)))
            }
            Self::Bisect(settings) => {
                let Ok(timeline) = logs.timeline(shader) else {
                    return TaskResult::Verdicts(VerdictCounts::default());
                };
                timeline.bisect(settings, progress);
                TaskResult::Verdicts(VerdictCounts::of(&timeline))
            }
        }
    }
}
