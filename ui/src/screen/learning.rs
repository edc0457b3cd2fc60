//! Takes the learner through a lesson, with the debugger live beside each page.

use super::jobs::Lane;
use super::overlay::Overlay;
use super::panes::{Panes, Shown};
use super::reasons::{Paragraph, Tone};
use super::session::Session;
use super::stepping::Cursor;
use super::{Action, App, View, menus};
use crate::lessons::{Answer, Bookmark, Lesson, Page, Scene, Situation};
use nirscope_core::samples::LESSONS;
use nirscope_core::stepper::Comparison;

/// A lesson, and how the learner is doing on one of its pages.
pub struct Study {
    pub lesson: Lesson,
    pub index: usize,
    pub is_settled: bool,
    /// The last choice made.
    pub chosen: Option<usize>,
    pub has_saved_report: bool,
    /// What the task lacked when the page opened, and what it lacks now.
    missing: Option<[String; 2]>,
    /// The lines that the page points at have been brought into view.
    is_framed: bool,
}

impl Study {
    pub fn page(&self) -> &Page {
        &self.lesson.pages[self.index].0
    }

    fn scene(&self) -> &Scene {
        &self.lesson.pages[self.index].1
    }

    /// The names of the lines that the page is about, each with its sign for the margin.
    pub fn signs(&self) -> Vec<(&str, String)> {
        let choices = self.page().question.iter().flat_map(|question| &question.choices);
        let numbered =
            choices.zip(1..).map(|(name, number): (_, usize)| (&**name, number.to_string()));
        numbered.chain(self.page().point.iter().map(|name| (&**name, "»".into()))).collect()
    }

    /// What the last answer or attempt deserves.
    pub fn feedback(&self) -> Option<Paragraph> {
        let (tone, label, text) =
            match (self.chosen.map(|n| &self.scene().answers[n]), &self.missing) {
                (Some(Answer { is_right: true, reason }), _) => (Tone::Success, "Right", reason),
                (Some(Answer { reason, .. }), _) => (Tone::Miss, "No", reason),
                (_, Some([first, now])) if first != now && !self.is_settled => {
                    (Tone::Miss, "Not yet", now)
                }
                _ => return None,
            };
        Some(Paragraph { tone, label: Some(label), text: text.clone(), links: Vec::new() })
    }

    /// Scrolls once, so that as many as possible of the lines that the page names are in view.
    pub fn frame(&mut self, panes: &mut Panes) {
        if std::mem::replace(&mut self.is_framed, true) {
            return;
        }
        let signs = self.signs();
        let is_named = |shown: &Comparison, place| {
            shown.name(place).is_some_and(|name| signs.iter().any(|sign| sign.0 == name))
        };
        let named = panes.shown.iter().enumerate().filter(|(_, shown)| {
            matches!(shown, Shown::Row(row, _) if is_named(&panes.comparison, panes.rows()[*row].line()))
        });
        let named = Vec::from_iter(named.map(|(index, _)| index));
        panes.scroll_to(match (named.first(), named.last()) {
            (Some(&first), Some(&last)) => first
                .saturating_sub(panes.shape.height.saturating_sub(last - first + 1).div_ceil(2)),
            _ => panes.cursor.saturating_sub(1),
        });
    }
}

impl App {
    /// Opens a lesson where it was left, or else the list of lessons.
    pub fn learn(&mut self, lesson: Option<Lesson>) {
        let Some(lesson) = lesson else {
            self.overlays = vec![Overlay::Menu(menus::lessons(&self.bookmarks, self.config.theme))];
            return;
        };
        let page = self.bookmarks.get(&lesson.key).map_or(0, |bookmark| bookmark.page);
        let index = if page < lesson.pages.len() { page } else { 0 };
        self.open_page(lesson, index);
    }

    pub(super) fn open_lesson(&mut self, number: usize) {
        match Lesson::built_in(number) {
            Ok(lesson) => self.learn(Some(lesson)),
            Err(error) => self.complain(format!("{error:#}")),
        }
    }

    fn open_page(&mut self, lesson: Lesson, index: usize) {
        let (page, scene) = &lesson.pages[index];
        let hides_values = page.question.as_ref().is_some_and(|question| question.hides_values());
        let shows_values = scene.inputs.is_some() && !hides_values;
        self.view = View {
            unfolded: true,
            shows_values,
            lens: page.lens,
            split: self.view.split,
            ..View::default()
        };
        let session = Session {
            inputs: scene.inputs.clone(),
            ..Session::new(scene.shader, scene.timeline.clone(), scene.step, None)
        };
        self.open_staged(
            scene.input.clone(),
            session,
            scene.cursor.map_or(Cursor::Free, Cursor::At),
        );
        if page.bisect {
            self.bisect();
        }
        self.remember(&lesson, |bookmark| bookmark.page = index);
        self.study = Some(Study {
            lesson,
            index,
            is_settled: false,
            chosen: None,
            has_saved_report: false,
            missing: None,
            is_framed: false,
        });
    }

    fn remember(&mut self, lesson: &Lesson, change: impl FnOnce(&mut Bookmark)) {
        if let Err(error) = self.bookmarks.update(&lesson.key, change) {
            self.complain(format!("Your place is not saved: {error:#}"));
        }
    }

    pub(super) fn turn_page(&mut self, forward: bool) {
        let Some(Study { lesson, index, .. }) = self.study.take() else {
            return self.say("No lesson is open. `nirscope learn` lists them.");
        };
        match index.checked_add_signed(if forward { 1 } else { -1 }).unwrap_or(0) {
            next if next < lesson.pages.len() => self.open_page(lesson, next),
            _ => self.finish(&lesson),
        }
    }

    fn finish(&mut self, lesson: &Lesson) {
        self.say(format!("You have finished \"{}\".", lesson.title));
        self.remember(lesson, |bookmark| *bookmark = Bookmark { page: 0, finished: true });
        self.jobs.cancel_all();
        (self.document, self.session, self.view) = (None, None, View::default());
        let next = lesson.number.map_or(0, |number| (number + 1) % LESSONS.len());
        let menu = menus::lessons(&self.bookmarks, self.config.theme).selecting(next);
        self.overlays = vec![Overlay::Menu(menu)];
    }

    pub(super) fn answer(&mut self, action: Action) {
        let choice = Action::ANSWERS.iter().position(|&answer| answer == action);
        let study = self.study.as_mut().filter(|study| choice < Some(study.scene().answers.len()));
        let (Some(study), Some(choice)) = (study, choice) else {
            return self
                .say("This key answers a lesson's question, and there is no such choice here.");
        };
        study.chosen = Some(choice);
        study.is_settled |= study.scene().answers[choice].is_right;
        if study.is_settled && study.scene().inputs.is_some() && !self.view.shows_values {
            self.toggle_values();
        }
    }

    /// Sees whether the screen shows what the page's task asks for.
    pub(super) fn check_task(&mut self) {
        let is_changing = [Lane::Timeline, Lane::Scene, Lane::Values]
            .map(|lane| self.jobs.is_busy(lane))
            .contains(&true);
        let (Some(study), Some(session), Some(panes)) = (&self.study, &self.session, self.panes())
        else {
            return;
        };
        let Some(task) = study.page().task.as_ref().filter(|_| !(study.is_settled || is_changing))
        else {
            return;
        };
        let missing = task.missing(&Situation {
            timeline: &session.timeline,
            shown: &panes.comparison,
            cursor: panes.place(),
            lens: self.view.lens,
            values: self.values(),
            has_saved_report: study.has_saved_report,
        });
        let Some(study) = &mut self.study else { return };
        match missing {
            Some(now) => {
                study.missing.get_or_insert_with(|| [now.clone(), now.clone()])[1] = now.clone()
            }
            // The list that did it would hide what came of it.
            None => (study.is_settled, self.overlays) = (true, Vec::new()),
        }
    }
}
