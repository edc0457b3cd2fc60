//! The browser's state, and what each gesture does to it.

use super::catalog::{self, CatalogEntry, VerdictCounts};
use super::filter::Filter;
use super::order::TableRow;
use super::preview::Preview;
use super::table::Table;
use super::tasks::{ShaderTask, ShaderVersion, TaskResult};
use crate::builds::ShaderPairing;
use crate::screen::context::{self, JobKind};
use crate::screen::logs::Logs;
use crate::screen::open_at::OpenAt;
use crate::screen::widgets::{Gesture, MouseTarget, Reply};
use crate::settings::Action;
use nirscope_core::print::counted;
use nirscope_core::stepper::StepId;
use ratatui::layout::Rect;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) type UpdateContext = context::UpdateContext<Browser>;

pub struct Browser {
    pub(super) logs: Logs,
    pub(super) entries: Vec<CatalogEntry>,
    /// Which shaders of two logs belong together, once both have been read.
    pub(super) pairing: Option<Arc<ShaderPairing>>,
    pub(super) filter: Filter,
    pub(super) table: Table,
    pub(super) preview: Preview,
    /// The lines above the table.
    pub(super) head: Rect,
    /// The user has asked for every shader to be bisected, and that is not over.
    pub(super) is_bisecting: bool,
    /// The user has stopped the counting and the comparing.
    pub(super) is_paused: bool,
    /// The jobs that are under way.
    pub(super) batches: BTreeMap<JobKind, Batch>,
    /// The user has done something here, so no shader is to open by itself.
    is_touched: bool,
}

/// A job that works through shaders.
pub(super) struct Batch {
    pub label: &'static str,
    /// How many shaders were still to do when the job started.
    pub remaining: usize,
}

impl Browser {
    pub fn new(logs: Logs) -> Self {
        Self {
            table: Table::new(logs.baseline.is_some()),
            logs,
            entries: Vec::new(),
            pairing: None,
            filter: Filter::default(),
            preview: Preview::default(),
            head: Rect::ZERO,
            is_bisecting: false,
            is_paused: false,
            batches: BTreeMap::new(),
            is_touched: false,
        }
    }

    pub fn is_typing(&self) -> bool {
        self.filter.is_typing
    }

    /// Takes in what the scan has found since the last time.
    pub fn catch_up(&mut self, cx: &mut UpdateContext) {
        catalog::refresh(&mut self.entries, &self.logs.file.log());
        if let Some(baseline) = &self.logs.baseline
            && self.logs.is_read()
        {
            self.pairing = Some(Arc::new(ShaderPairing::of(baseline, &self.logs.file)));
            for entry in &mut self.entries {
                entry.vs_baseline = None;
            }
            self.stop(JobKind::Columns, cx);
        }
        self.rearrange();
    }

    /// Comes back from the debugger, which may have bisected its shader.
    pub fn return_from(&mut self, shader: usize) {
        if let Some(entry) = self.entries.get_mut(shader)
            && let Ok(timeline) = self.logs.timeline(shader)
            && entry.verdicts.is_none()
            && timeline.steps().any(|step| timeline.judged(step).is_some())
            && timeline.is_bisected()
        {
            entry.verdicts = Some(VerdictCounts::of(&timeline));
        }
        self.filter.clear();
        self.is_paused = false;
        self.table.shows_internal |=
            self.entries.get(shader).is_some_and(CatalogEntry::is_foldable);
        self.rearrange();
        self.table.select(shader);
    }

    /// The one shader in which two runs differ, unless there are more or the user is at work here.
    pub fn only_difference(&self) -> Option<usize> {
        let is_compared =
            self.pairing.is_some() && self.entries.iter().all(|entry| entry.vs_baseline.is_some());
        if self.is_touched || !is_compared {
            return None;
        }
        let mut differing = (0..self.entries.len()).filter(|&id| self.entries[id].differs());
        match (differing.next(), differing.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    }

    fn rearrange(&mut self) {
        self.table.arrange(&self.entries, &self.filter, self.logs.is_sample());
    }

    /// Handles a gesture. `can_close` says whether there is a debugger to go back to.
    pub fn update(
        &mut self,
        gesture: &Gesture,
        can_close: bool,
        cx: &mut UpdateContext,
    ) -> Reply<(TableRow, OpenAt)> {
        self.is_touched = true;
        match *gesture {
            Gesture::Type(ref event) if self.filter.is_typing => {
                self.filter.edit(event);
                self.table.release_cursor();
                self.is_paused = false;
                self.stop(JobKind::Search, cx);
            }
            Gesture::Act(Action::Search) => self.filter.is_typing = true,
            Gesture::Act(Action::Follow) => return self.open(None),
            Gesture::Click(MouseTarget::Link(link)) => return self.open(Some(link)),
            Gesture::Click(MouseTarget::Item(index)) => {
                let was_chosen = self.table.click(index);
                if was_chosen {
                    return self.open(None);
                }
            }
            Gesture::Click(MouseTarget::Column(index)) => self.table.sort_by_heading(index),
            Gesture::Act(Action::NextLink) => self.preview.choose_next_link(),
            Gesture::Act(action @ (Action::NextMatch | Action::PreviousMatch)) => {
                if self.filter.recall() {
                    let is_next = action == Action::NextMatch;
                    self.table.update(if is_next { Action::Down } else { Action::Up });
                } else {
                    self.filter.is_typing = true;
                }
            }
            Gesture::Act(Action::Bisect) => {
                self.is_bisecting = true;
                self.is_paused = false;
            }
            Gesture::Act(Action::OtherRun) => self.is_paused = false,
            Gesture::Act(Action::Shaders) if can_close => return Reply::Close,
            Gesture::Act(Action::Cancel) => return self.cancel(can_close, cx),
            Gesture::Act(action) => self.table.update(action),
            Gesture::Wheel { is_down, .. } => self.table.wheel(is_down),
            Gesture::Type(_) | Gesture::Click(_) => {}
        }
        self.rearrange();
        Reply::Stay
    }

    /// Opens the cursor's row, at a link of the preview or else at the chosen one.
    fn open(&mut self, link: Option<usize>) -> Reply<(TableRow, OpenAt)> {
        // Keys that were typed ahead may have moved the cursor since the last frame.
        self.update_preview();
        self.filter.is_typing = false;
        match self.table.row() {
            Some(TableRow::Internal) => {
                self.table.update(Action::Fold);
                self.rearrange();
                Reply::Stay
            }
            Some(row) => Reply::Chosen((row, self.preview.open_at(link))),
            None => Reply::Stay,
        }
    }

    /// Handles Esc, which ends one thing at a time: a job, the search, the scan or the browser.
    fn cancel(&mut self, can_close: bool, cx: &mut UpdateContext) -> Reply<(TableRow, OpenAt)> {
        let is_comparing =
            self.pairing.is_some() && self.entries.iter().any(|entry| entry.vs_baseline.is_none());
        if cx.is_busy(JobKind::Timeline) {
            cx.cancel(JobKind::Timeline);
        } else if self.filter.is_typing || !self.filter.is_empty() {
            self.filter.clear();
            self.stop(JobKind::Search, cx);
            self.rearrange();
        } else if self.is_bisecting {
            self.is_bisecting = false;
            self.stop(JobKind::BisectAll, cx);
            cx.say(format!("Bisecting was stopped. {} carries on.", cx.key(Action::Bisect)));
        } else if can_close && (self.is_paused || !is_comparing) {
            return Reply::Close;
        } else if self.logs.is_reading_files() {
            for file in self.logs.files() {
                file.stop();
            }
        } else if cx.is_busy(JobKind::Columns) || cx.is_busy(JobKind::Preview) {
            self.is_paused = true;
            self.stop(JobKind::Columns, cx);
            cx.cancel(JobKind::Preview);
            cx.say(format!("Stopped. {} carries on.", cx.key(Action::OtherRun)));
        }
        Reply::Stay
    }

    pub(super) fn update_preview(&mut self) {
        self.preview.follow(self.table.row(), &self.entries, &self.filter, &self.logs);
    }

    /// Starts the next job of each kind that has none. Only bisecting goes on while the browser is
    /// hidden.
    pub fn start_jobs(&mut self, is_shown: bool, cx: &mut UpdateContext) {
        for kind in [JobKind::Search, JobKind::BisectAll, JobKind::Columns] {
            if !is_shown && kind != JobKind::BisectAll {
                self.stop(kind, cx);
                continue;
            }
            if cx.is_busy(kind) {
                continue;
            }
            // A job that has ended without removing its batch has panicked, and would again.
            if self.batches.remove(&kind).is_some() {
                self.is_paused = true;
                self.is_bisecting = false;
            }
            if !self.is_paused {
                self.start(kind, cx);
            }
        }
        if self.is_bisecting && !cx.is_busy(JobKind::BisectAll) && self.logs.is_read() {
            self.is_bisecting = false;
            cx.say(self.finish_bisecting());
        }
    }

    /// Has the chosen shader's sizes worked out, for its chart.
    pub(super) fn survey_preview(&mut self, cx: &mut UpdateContext) {
        if let Some(timeline) = self.preview.take_unsurveyed()
            && !self.is_paused
        {
            let work = move |progress: &_| timeline.survey(StepId::recorded(0), progress);
            cx.start(JobKind::Preview, "counting changes", work, |_, (), _| {});
        }
    }

    fn stop(&mut self, kind: JobKind, cx: &mut UpdateContext) {
        self.batches.remove(&kind);
        cx.cancel(kind);
    }

    fn start(&mut self, kind: JobKind, cx: &mut UpdateContext) {
        let Some((task, shaders)) = self.next_task(kind, cx) else { return };
        let label = task.label();
        let logs = self.logs.clone();
        self.batches.insert(kind, Batch { label, remaining: shaders.len() });
        let work = move |progress: &_| task.run_batch(&logs, shaders, progress);
        cx.start(kind, label, work, move |browser, results, _| {
            browser.batches.remove(&kind);
            for (shader, result) in results {
                browser.accept(shader, result);
            }
            browser.rearrange();
        });
    }

    /// The next task for a kind of job, and the shaders that still need it.
    fn next_task(
        &self,
        kind: JobKind,
        cx: &UpdateContext,
    ) -> Option<(ShaderTask, Vec<ShaderVersion>)> {
        let mut tasks = Vec::new();
        match kind {
            JobKind::Search if !self.filter.is_empty() => {
                tasks.push(ShaderTask::Search(self.filter.query()));
            }
            JobKind::BisectAll if self.is_bisecting => {
                tasks.push(ShaderTask::Bisect(cx.config.bisecting(self.logs.pinned.clone())));
            }
            JobKind::Columns => {
                tasks.push(ShaderTask::Stats);
                if let Some(pairing) = &self.pairing {
                    tasks.push(ShaderTask::Compare(pairing.clone()));
                }
                tasks.push(ShaderTask::Variants);
            }
            _ => {}
        }
        for task in tasks {
            let shaders = self.shaders_needing(&task);
            if !shaders.is_empty() {
                return Some((task, shaders));
            }
        }
        None
    }

    /// The shaders that lack a task's result, the application's ahead of the driver's own.
    fn shaders_needing(&self, task: &ShaderTask) -> Vec<ShaderVersion> {
        let mut shaders = Vec::new();
        for (id, entry) in self.entries.iter().enumerate() {
            let is_needed = match task {
                ShaderTask::Stats => entry.stats.is_none(),
                ShaderTask::Variants => entry.variants.is_none(),
                ShaderTask::Compare(_) => entry.vs_baseline.is_none(),
                ShaderTask::Search(_) => self.filter.has_to_read(id, entry),
                ShaderTask::Bisect(_) => entry.verdicts.is_none(),
            };
            if is_needed {
                shaders.push(ShaderVersion { id, end: entry.end });
            }
        }
        shaders.sort_by_key(|shader| self.entries[shader.id].is_foldable());
        shaders
    }

    /// Stores a result, unless its shader has grown since the task was started.
    fn accept(&mut self, ShaderVersion { id, end }: ShaderVersion, result: TaskResult) {
        let Some(entry) = self.entries.get_mut(id).filter(|entry| entry.end == end) else {
            return;
        };
        match result {
            TaskResult::Stats(stats) => entry.stats = stats,
            TaskResult::Variants(variants) => entry.variants = Some(variants),
            TaskResult::Compared(status) => entry.vs_baseline = Some(status),
            TaskResult::Hit(hit) => self.filter.set_hit(id, entry, hit),
            TaskResult::Verdicts(verdicts) => entry.verdicts = Some(verdicts),
        }
    }

    /// Selects the first shader with a finding, and returns the totals of bisecting in words.
    fn finish_bisecting(&mut self) -> String {
        let mut total = VerdictCounts::default();
        let mut findings = 0;
        for verdicts in self.entries.iter().filter_map(|entry| entry.verdicts.as_ref()) {
            total.same += verdicts.same;
            total.unknown += verdicts.unknown;
            total.suspects += verdicts.suspects;
            findings += verdicts.findings.len();
        }
        let rest = total.summary_without_findings();
        let shaders = counted(self.entries.len(), "shader");
        let Some(first) = self.entries.iter().position(CatalogEntry::has_finding) else {
            return format!("No finding in {shaders}: {rest}.");
        };
        self.table.select(first);
        format!(
            "{} in {shaders}, the first in shader {first}: {rest}.",
            counted(findings, "finding")
        )
    }
}
