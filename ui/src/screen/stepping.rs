//! Moves through the timeline, and asks it questions that span many steps.

use super::jobs::Lane;
use super::overlay::{Menu, Overlay};
use super::panes::{Panes, Place};
use super::session::Destination;
use super::{Action, App, menus};
use nirscope_core::print::Line;
use nirscope_core::print::Side::Before;
use nirscope_core::stepper::{Position, Progress, StepId, Timeline};
use std::sync::Arc;

/// Where the cursor goes in the step that is about to be shown.
#[derive(Clone, Copy)]
pub enum Cursor {
    /// It stays on the user's instruction if there is one, and otherwise finds the first change.
    Carried,
    At(Place),
    Free,
}

impl App {
    /// Has the panes catch up with the session's position.
    pub(super) fn show(&mut self, cursor: Cursor) {
        let Some(session) = &self.session else { return };
        let (timeline, position) = (session.timeline.clone(), session.position);
        let base = session.base().map(|(timeline, step)| (timeline.clone(), step));
        let followed = session.panes.as_ref().filter(|_| session.follows_cursor);
        let followed = followed.and_then(|panes| Some((panes.comparison.clone(), panes.place()?)));
        let work = move |_: &_| {
            let comparison = match base {
                Some((other, step)) => timeline.compare_with(position.step, &other.shader(step)),
                None => timeline.compare(position),
            };
            let inside = comparison.run.as_ref().filter(|_| position.rewrites.is_some());
            let rewritten = inside.and_then(|run| run.last_rewrite);
            let has = |(side, line): Place| {
                comparison.diff.rows().iter().any(|row| row.side(side) == Some(line))
            };
            let place = match (cursor, rewritten) {
                (Cursor::At(place), _) if has(place) => Some(place),
                (_, Some((function, instr))) => Some((Before, Line::of_instr(function, instr))),
                (Cursor::Carried, _) => followed.and_then(|(old, at)| comparison.carried(&old, at)),
                (Cursor::Free | Cursor::At(_), _) => None,
            };
            comparison.prepare();
            (comparison, place)
        };
        self.jobs.start(Lane::Scene, "comparing", work, move |app, (comparison, place)| {
            let Some(session) = &mut app.session else { return };
            session.position = comparison.position;
            session.follows_cursor = place.is_some() && position.rewrites.is_none();
            session.panes = Some(Panes::new(Arc::new(comparison), session.panes.take(), place));
            (session.link, session.focus, session.origin) = (0, None, None);
            session.values = None;
            session.seeks = session.seeks.filter(|&wanted| place == Some(wanted));
            app.jobs.cancel(Lane::Origin);
            app.evaluate();
            app.survey();
        });
    }

    /// Works out the change counts of the pass list, unless that is under way or done.
    pub(super) fn survey(&mut self) {
        let Some(session) = &self.session else { return };
        if !self.jobs.is_busy(Lane::Survey) && !session.timeline.is_surveyed() {
            let (timeline, step) = (session.timeline.clone(), session.step());
            let work = move |progress: &_| timeline.survey(step, progress);
            self.jobs.start(Lane::Survey, "counting changes", work, |app, ()| app.survey());
        }
    }

    /// Looks for the variable behind a line, unless that has been done.
    pub(super) fn trace_origin(&mut self, place: Place) {
        let Some(session) = &mut self.session else { return };
        let Some(shown) = session.panes.as_ref().map(|panes| panes.comparison.clone()) else {
            return;
        };
        let is_known = session.origin.as_ref().is_some_and(|(traced, _)| *traced == place);
        if is_known || !shown.is_intrinsic(place) || self.jobs.is_busy(Lane::Scene) {
            return;
        }
        session.origin = Some((place, None));
        let timeline = session.timeline.clone();
        let work = move |_: &_| timeline.origin(&shown, place);
        self.jobs.start(Lane::Origin, "tracing", work, move |app, origin| {
            app.session
                .iter_mut()
                .for_each(|session| session.origin = Some((place, origin.clone())));
        });
    }

    pub(super) fn go(&mut self, position: Position, cursor: Cursor) {
        if let Some(session) = &mut self.session {
            session.position = position;
            self.study.iter_mut().for_each(|study| study.chosen = None);
            self.show(cursor);
        }
    }

    /// Goes somewhere, and leaves a way back.
    pub(super) fn jump(&mut self, to: Destination) {
        if let Some(session) = &mut self.session {
            session.trail.push(session.here());
            self.arrive(to);
        }
    }

    pub(super) fn arrive(&mut self, Destination { step, place }: Destination) {
        let Some(session) = &mut self.session else { return };
        // The place is one in that step's own diff.
        if place.is_some() && session.base().is_some() {
            session.leave_base();
        }
        self.go(step.into(), place.map_or(Cursor::Carried, Cursor::At));
    }

    pub(super) fn step(&mut self, action: Action) {
        let Some(session) = &self.session else { return };
        let (current, all) = (session.step(), self.view.lists_all_steps);
        let mut listed = session.timeline.steps().filter(|&step| all || session.is_listed(step));
        let (next, end) = match action {
            // The first step out of a pass is to its whole result.
            _ if session.position.rewrites.is_some() => (Some(current), ""),
            Action::NextStep => (listed.find(|&step| step > current), "last"),
            Action::PreviousStep => (listed.rfind(|&step| step < current), "first"),
            Action::FirstStep => (listed.next(), "first"),
            _ => (listed.next_back(), "last"),
        };
        drop(listed);
        match next {
            Some(next) => self.go(next.into(), Cursor::Carried),
            None => {
                let key = self.config.keys.label(Action::RunPass);
                self.say(format!("This is the {end} step. {key} runs a pass here."));
            }
        }
    }

    pub(super) fn step_inside(&mut self, forward: bool) {
        let Some(session) = &self.session else { return };
        let shown = session.panes.as_ref().map(|panes| &panes.comparison);
        let Some(shown) = shown.filter(|shown| shown.position.step == session.step()) else {
            return;
        };
        let rewrites = match (session.position.rewrites, forward) {
            _ if shown.run.is_none() => {
                return self.say("Only a pass that nirscope has can be stepped through.");
            }
            _ if shown.rewrites == 0 => return self.say("This pass made no rewrites."),
            (None, true) => Some(1),
            (None, false) => Some(shown.rewrites - 1),
            (Some(made), true) => Some(made + 1).filter(|&next| next <= shown.rewrites),
            (Some(made), false) => Some(made.saturating_sub(1)),
        };
        self.go(Position { rewrites, ..session.position }, Cursor::Free);
    }

    pub(super) fn mark(&mut self) {
        let Some(session) = &mut self.session else { return };
        let step = session.step();
        session.mark = session.mark.xor(Some(step));
        if session.mark.is_some() {
            let (title, key) = (session.title(step), self.config.keys.label(Action::Mark));
            self.say(format!("Other steps are now compared with {title}, until you press {key}."));
        }
        self.go(step.into(), Cursor::Carried);
    }

    pub(super) fn switch_runs(&mut self) {
        let Some(rival) = self.session.as_mut().and_then(|session| session.rival.as_mut()) else {
            return self.say("To compare two runs, open both: nirscope GOOD.log BAD.log");
        };
        rival.is_shown = !rival.is_shown;
        self.show(Cursor::Carried);
    }

    pub(super) fn history(&mut self) {
        let Some(session) = &self.session else { return };
        let (Some(panes), Some(place)) = (&session.panes, session.here().place) else {
            return self.say("Put the cursor on a line first.");
        };
        let (comparison, theme) = (panes.comparison.clone(), self.config.theme);
        self.ask("tracing", move |timeline, progress| {
            let (step, events) =
                (comparison.position.step, timeline.history(&comparison, place, progress));
            let events = events
                .ok_or("This line is not in the step's result, so it has no history here.")?;
            let title =
                format!("History of {}", comparison.name(place).unwrap_or("this line".into()));
            Ok(menus::events(title, timeline, &events, step, theme))
        });
    }

    pub(super) fn find(&mut self, text: String) {
        let Some(step) = self.session.as_ref().map(|session| session.step()) else { return };
        let theme = self.config.theme;
        self.view.search.clone_from(&text);
        self.ask("searching", move |timeline, progress| {
            let events = timeline.sightings(&text, progress);
            let title = format!("Where `{text}` appears and disappears");
            let menu = menus::events(title, timeline, &events, step, theme);
            (!events.is_empty()).then_some(menu).ok_or("No step of this shader has that text.")
        });
    }

    /// Works on a question in the background, and opens the answer.
    fn ask(
        &mut self,
        label: &'static str,
        answer: impl FnOnce(&Timeline, &Progress) -> Result<Menu, &'static str> + Send + 'static,
    ) {
        let Some(session) = &self.session else { return };
        let timeline = session.timeline.clone();
        let work = move |progress: &_| answer(&timeline, progress);
        self.jobs.start(Lane::Question, label, work, |app, answer| match answer {
            Ok(menu) => app.overlays.push(Overlay::Menu(menu)),
            Err(why) => app.say(why),
        });
    }

    /// Swaps in another revision of the timeline, in which steps run here mean other things.
    pub(super) fn replace_timeline(&mut self, mut timeline: Timeline, step: StepId) {
        let Some(session) = &mut self.session else { return };
        timeline.grow(session.timeline.recording().clone());
        session.mark = session.mark.filter(|mark| mark.ran == 0);
        session.trail.retain(|from| from.step.ran == 0);
        session.finding = session.finding.filter(|step| step.ran == 0);
        session.timeline = timeline;
        self.jobs.cancel(Lane::Bisect);
        self.jobs.cancel(Lane::Question);
        self.overlays.retain(|o| matches!(o, Overlay::Menu(menu) if menu.outlives_revision()));
        self.go(step.into(), Cursor::Carried);
        self.refill_options();
    }
}
