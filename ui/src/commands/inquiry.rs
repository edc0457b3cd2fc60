//! What `bisect` and `reduce` share: which steps to compare, and their verdicts.

use super::Selection;
use crate::config::Config;
use crate::input::Input;
use crate::inputs;
use crate::report::Whereabouts;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use nirscope_core::bisect::{Finding, Settings, Verdict, check_run, check_step};
use nirscope_core::passes::Run;
use rayon::prelude::*;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Inquiry {
    #[command(flatten)]
    selection: Selection,
    /// Run these passes on the snapshot and compare their steps, instead of the log's
    #[arg(short, long)]
    pipeline: Option<String>,
    /// Pin inputs: a YAML file, or a piglit .shader_test for its `uniform` lines
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Which finding to act on, counted from 1
    #[arg(long, value_name = "N", default_value_t = 1)]
    finding: usize,
}

pub struct Judged {
    pub at: Whereabouts,
    pub verdict: Verdict,
}

impl Inquiry {
    /// The verdicts in the order of the log, or of the pipeline.
    pub fn judge(&self, config: &Config) -> Result<Vec<Judged>> {
        let pinned = self.input.as_deref().map(inputs::read).transpose()?.unwrap_or_default();
        let settings = Settings { pinned, by_design: config.bisect.by_design.clone() };
        let style = ProgressStyle::with_template("comparing steps {wide_bar} {pos}/{len}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let judged = match &self.pipeline {
            Some(pipeline) => self.runs(config, pipeline, &settings, &bar),
            None => self.steps(&settings, &bar),
        };
        bar.finish_and_clear();
        judged
    }

    fn steps(&self, settings: &Settings, bar: &ProgressBar) -> Result<Vec<Judged>> {
        let Selection { file, shader, step } = &self.selection;
        let input = Input::read(file)?;
        if shader.is_some() || step.is_some() {
            self.selection.within(input.clone())?;
        }
        let recordings = input.recordings();
        let chosen =
            recordings.iter().enumerate().filter(|(id, _)| shader.is_none_or(|only| only == *id));
        let steps = chosen.flat_map(|(id, recording)| {
            recording.shader().snapshots().map(move |(step, _)| (id, step))
        });
        let steps: Vec<_> = steps.filter(|(_, own)| step.is_none_or(|only| only == *own)).collect();
        bar.set_length(steps.len() as u64);
        let judge = |(id, step): (usize, usize)| {
            let verdict = check_step(&recordings[id], step, settings);
            bar.inc(1);
            Some(Judged {
                verdict: verdict?,
                at: Whereabouts::of_step(input.name(), id, &recordings[id], step),
            })
        };
        let mut judged: Vec<_> = steps.into_par_iter().with_max_len(16).filter_map(judge).collect();
        judged.sort_by_key(|judged| judged.at.line);
        Ok(judged)
    }

    fn runs(
        &self,
        config: &Config,
        pipeline: &str,
        settings: &Settings,
        bar: &ProgressBar,
    ) -> Result<Vec<Judged>> {
        let pipeline = super::run::announced(config.pipeline(Some(pipeline))?);
        let selected = self.selection.open()?;
        let (runs, failure) = pipeline.run(&selected.shader());
        // Invalid output is a finding. Any other failure leaves nothing to compare.
        if let Some(failure) =
            failure.filter(|_| runs.last().is_none_or(|run| run.invalid.is_empty()))
        {
            return Err(failure.into());
        }
        let id = self.selection.shader.unwrap_or(0);
        let start =
            Whereabouts::of_step(selected.input.name(), id, &selected.recording, selected.step);
        bar.set_length(runs.len() as u64);
        let judge = |(index, run): (usize, &Run)| {
            let verdict = check_run(run, settings);
            bar.inc(1);
            Judged { at: start.of_run(&pipeline.to_string(), index, run), verdict }
        };
        Ok(runs.par_iter().enumerate().map(judge).collect())
    }

    /// The finding that `--finding` means.
    pub fn chosen<'a>(&self, judged: &'a [Judged]) -> Result<(&'a Whereabouts, &'a Finding)> {
        let count = findings(judged).count();
        let chosen = findings(judged).nth(self.finding.wrapping_sub(1));
        chosen.with_context(|| match count {
            0 => "no step was found to change the results".into(),
            _ => format!("there is no finding {}: there are {count}", self.finding),
        })
    }
}

pub fn findings(judged: &[Judged]) -> impl Iterator<Item = (&Whereabouts, &Finding)> {
    judged.iter().filter_map(|judged| Some((&judged.at, judged.verdict.finding()?)))
}
