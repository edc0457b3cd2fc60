//! The browser's state, and what each gesture does to it.

use super::catalog::{self, Entry, Tally};
use super::errands::{Answer, Assignment, Errand, run_some};
use super::filter::Filter;
use super::order::Row;
use super::preview::Preview;
use super::table::Table;
use crate::builds::Lineup;
use crate::screen::context::{self, Lane};
use crate::screen::logs::Logs;
use crate::screen::visit::Visit;
use crate::screen::widgets::{Gesture, Reply, Target};
use crate::settings::Action;
use nirscope_core::print::counted;
use nirscope_core::stepper::StepId;
use ratatui::layout::Rect;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) type Context = context::Context<Shaders>;

pub struct Shaders {
    pub(super) logs: Logs,
    pub(super) entries: Vec<Entry>,
    /// Present once both of two logs have been read.
    pub(super) lineup: Option<Arc<Lineup>>,
    pub(super) filter: Filter,
    pub(super) table: Table,
    pub(super) preview: Preview,
    /// The lines above the table.
    pub(super) head: Rect,
    /// The user has asked for every shader to be bisected, and that is not over.
    pub(super) is_bisecting: bool,
    /// The user has stopped the counting and the comparing.
    pub(super) is_paused: bool,
    /// What each lane is doing, and how many shaders it has left.
    pub(super) errands: BTreeMap<Lane, (&'static str, usize)>,
    /// The user has done something here, so no shader is to open by itself.
    is_touched: bool,
}

impl Shaders {
    pub fn new(logs: Logs) -> Self {
        Self {
            table: Table::new(logs.baseline.is_some()),
            logs,
            entries: Vec::new(),
            lineup: None,
            filter: Filter::default(),
            preview: Preview::default(),
            head: Rect::ZERO,
            is_bisecting: false,
            is_paused: false,
            errands: BTreeMap::new(),
            is_touched: false,
        }
    }

    pub fn is_typing(&self) -> bool {
        self.filter.is_typing
    }

    /// Takes in what the scan has found since the last time.
    pub fn catch_up(&mut self, cx: &mut Context) {
        catalog::refresh(&mut self.entries, &self.logs.input.log());
        if let Some(baseline) = self.logs.baseline.as_ref().filter(|_| self.logs.is_read()) {
            self.lineup = Some(Arc::new(Lineup::of(baseline, &self.logs.input)));
            self.entries.iter_mut().for_each(|entry| entry.standing = None);
            self.stop(Lane::Census, cx);
        }
        self.rearrange();
    }

    /// Comes back from the debugger, which may have bisected its shader.
    pub fn return_from(&mut self, shader: usize) {
        if let (Some(entry), Ok(timeline)) =
            (self.entries.get_mut(shader), self.logs.timeline(shader))
            && entry.tally.is_none()
            && timeline.steps().any(|step| timeline.judged(step).is_some())
            && timeline.is_bisected()
        {
            entry.tally = Some(Tally::of(&timeline));
        }
        self.filter.clear();
        self.is_paused = false;
        self.table.shows_own |= self.entries.get(shader).is_some_and(Entry::is_foldable);
        self.rearrange();
        self.table.select(shader);
    }

    /// The one shader in which two runs differ, unless there are more or the user is at work here.
    pub fn only_difference(&self) -> Option<usize> {
        let is_compared =
            self.lineup.is_some() && self.entries.iter().all(|entry| entry.standing.is_some());
        let mut differing = (0..self.entries.len()).filter(|&id| self.entries[id].differs());
        if self.is_touched || !is_compared {
            return None;
        }
        differing.next().filter(|_| differing.next().is_none())
    }

    fn rearrange(&mut self) {
        self.table.arrange(&self.entries, &self.filter, self.logs.is_sample());
    }

    /// `can_close` says whether there is a debugger to go back to.
    pub fn update(
        &mut self,
        gesture: &Gesture,
        can_close: bool,
        cx: &mut Context,
    ) -> Reply<(Row, Visit)> {
        self.is_touched = true;
        match *gesture {
            Gesture::Type(ref event) if self.filter.is_typing => {
                self.filter.edit(event);
                self.table.release_cursor();
                self.is_paused = false;
                self.stop(Lane::Search, cx);
            }
            Gesture::Act(Action::Search) => self.filter.is_typing = true,
            Gesture::Act(Action::Follow) => return self.open(None),
            Gesture::Click(Target::Link(link)) => return self.open(Some(link)),
            Gesture::Click(Target::Item(index)) if self.table.click(index) => {
                return self.open(None);
            }
            Gesture::Click(Target::Column(index)) => self.table.sort_by_heading(index),
            Gesture::Act(Action::NextLink) => self.preview.choose_next_link(),
            Gesture::Act(action @ (Action::NextMatch | Action::PreviousMatch)) => {
                if self.filter.recall() {
                    self.table.update(if action == Action::NextMatch {
                        Action::Down
                    } else {
                        Action::Up
                    });
                } else {
                    self.filter.is_typing = true;
                }
            }
            Gesture::Act(Action::Bisect) => (self.is_bisecting, self.is_paused) = (true, false),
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
    fn open(&mut self, link: Option<usize>) -> Reply<(Row, Visit)> {
        // Keys that were typed ahead may have moved the cursor since the last frame.
        self.aim_preview();
        self.filter.is_typing = false;
        match self.table.row() {
            Some(Row::Own) => {
                self.table.update(Action::Fold);
                self.rearrange();
                Reply::Stay
            }
            Some(row) => Reply::Chosen((row, self.preview.visit(link))),
            None => Reply::Stay,
        }
    }

    /// Ends the most recent kind of thing that is in the way.
    fn cancel(&mut self, can_close: bool, cx: &mut Context) -> Reply<(Row, Visit)> {
        let is_comparing =
            self.lineup.is_some() && self.entries.iter().any(|entry| entry.standing.is_none());
        if cx.is_busy(Lane::Timeline) {
            cx.cancel(Lane::Timeline);
        } else if self.filter.is_typing || !self.filter.is_empty() {
            self.filter.clear();
            self.stop(Lane::Search, cx);
            self.rearrange();
        } else if std::mem::take(&mut self.is_bisecting) {
            self.stop(Lane::Sweep, cx);
            cx.say(format!("Bisecting was stopped. {} carries on.", cx.key(Action::Bisect)));
        } else if can_close && (self.is_paused || !is_comparing) {
            return Reply::Close;
        } else if self.logs.is_reading_files() {
            self.logs.inputs().for_each(|input| input.stop());
        } else if cx.is_busy(Lane::Census) || cx.is_busy(Lane::Preview) {
            self.is_paused = true;
            self.stop(Lane::Census, cx);
            cx.cancel(Lane::Preview);
            cx.say(format!("Stopped. {} carries on.", cx.key(Action::OtherRun)));
        }
        Reply::Stay
    }

    pub(super) fn aim_preview(&mut self) {
        self.preview.aim(self.table.row(), &self.entries, &self.filter, &self.logs);
    }

    /// Starts the next job in each lane that has none. Only bisecting goes on out of sight.
    pub fn carry_on(&mut self, is_shown: bool, cx: &mut Context) {
        for lane in [Lane::Search, Lane::Sweep, Lane::Census] {
            if !is_shown && lane != Lane::Sweep {
                self.stop(lane, cx);
                continue;
            } else if cx.is_busy(lane) {
                continue;
            }
            // The job has failed, and would fail again.
            if self.errands.remove(&lane).is_some() {
                (self.is_paused, self.is_bisecting) = (true, false);
            }
            if !self.is_paused {
                self.start(lane, cx);
            }
        }
        if self.is_bisecting && !cx.is_busy(Lane::Sweep) && self.logs.is_read() {
            self.is_bisecting = false;
            cx.say(self.conclusion());
        }
    }

    /// Has the chosen shader's sizes worked out, for its chart.
    pub(super) fn survey_preview(&mut self, cx: &mut Context) {
        if let Some(timeline) = self.preview.take_unsurveyed().filter(|_| !self.is_paused) {
            let work = move |progress: &_| timeline.survey(StepId::recorded(0), progress);
            cx.start(Lane::Preview, "counting changes", work, |_, (), _| {});
        }
    }

    fn stop(&mut self, lane: Lane, cx: &mut Context) {
        self.errands.remove(&lane);
        cx.cancel(lane);
    }

    fn start(&mut self, lane: Lane, cx: &mut Context) {
        let assignments = self.assignments(lane, cx);
        let Some(first) = assignments.first() else { return };
        let (label, logs) = (first.task.label(), self.logs.clone());
        self.errands.insert(lane, (label, assignments.len()));
        let work = move |progress: &_| run_some(&logs, assignments, progress);
        cx.start(lane, label, work, move |shaders, answers, _| {
            shaders.errands.remove(&lane);
            answers.into_iter().for_each(|answer| shaders.accept(answer));
            shaders.rearrange();
        });
    }

    /// What a lane has left to do, with the application's shaders ahead of the driver's.
    fn assignments(&self, lane: Lane, cx: &Context) -> Vec<Assignment<Errand>> {
        let assign = |errand: &dyn Fn(usize, &Entry) -> Option<Errand>| {
            let open = self.entries.iter().enumerate().filter_map(|(shader, entry)| {
                Some(Assignment { shader, end: entry.end, task: errand(shader, entry)? })
            });
            let mut open = Vec::from_iter(open);
            open.sort_by_key(|assignment| self.entries[assignment.shader].is_foldable());
            Some(open).filter(|open| !open.is_empty())
        };
        let assignments = match lane {
            Lane::Search if !self.filter.is_empty() => assign(&|id, entry| {
                self.filter.has_to_read(id, entry).then(|| Errand::Search(self.filter.query()))
            }),
            Lane::Sweep if self.is_bisecting => {
                let settings = Arc::new(cx.config.bisecting(self.logs.pinned.clone()));
                assign(&|_, entry| entry.tally.is_none().then(|| Errand::Bisect(settings.clone())))
            }
            Lane::Census => assign(&|_, entry| entry.census.is_none().then_some(Errand::Census))
                .or_else(|| {
                    assign(&|_, entry| {
                        self.lineup
                            .clone()
                            .filter(|_| entry.standing.is_none())
                            .map(Errand::Compare)
                    })
                })
                .or_else(|| {
                    assign(&|_, entry| entry.variants.is_none().then_some(Errand::Variants))
                }),
            _ => None,
        };
        assignments.unwrap_or_default()
    }

    fn accept(&mut self, Assignment { shader, end, task }: Assignment<Answer>) {
        let Some(entry) = self.entries.get_mut(shader).filter(|entry| entry.end == end) else {
            return;
        };
        match task {
            Answer::Census(census) => entry.census = census,
            Answer::Variants(variants) => entry.variants = Some(variants),
            Answer::Standing(standing) => entry.standing = Some(standing),
            Answer::Hit(hit) => self.filter.note(shader, entry, hit),
            Answer::Tally(tally) => entry.tally = Some(tally),
        }
    }

    /// What bisecting every shader has come to.
    fn conclusion(&mut self) -> String {
        let sum = |count: fn(&Tally) -> usize| {
            self.entries.iter().filter_map(|e| e.tally.as_ref()).map(count).sum::<usize>()
        };
        let rest = Tally {
            same: sum(|t| t.same),
            unknown: sum(|t| t.unknown),
            suspects: sum(|t| t.suspects),
            findings: Vec::new(),
        }
        .undisputed();
        let (shaders, findings) =
            (counted(self.entries.len(), "shader"), sum(|t| t.findings.len()));
        let Some(first) = self.entries.iter().position(Entry::has_finding) else {
            return format!("No finding in {shaders}: {rest}.");
        };
        self.table.select(first);
        format!(
            "{} in {shaders}, the first in shader {first}: {rest}.",
            counted(findings, "finding")
        )
    }
}
