//! The start screen: the lessons and the samples.

use super::widgets::{Item, KeyGroup, Menu, action_groups, column, widest};
use crate::course::{Bookmark, Bookmarks, LessonSummary, TRACKS, Track};
use crate::settings::{Action, BOLD, Config, FAINT, Theme};
use nirscope_core::print::counted;
use nirscope_core::samples::{SAMPLES, Sample};
use ratatui::text::Span;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub enum Choice {
    /// A lesson, by its name.
    Lesson(&'static str),
    /// The list of lessons, with this one selected.
    List(&'static str),
    Sample(&'static Sample),
}

pub type Start = Menu<Choice>;

const WELCOME: &str = "A pass debugger for NIR, the shader IR of Mesa's GPU drivers. Start with a \
    lesson or open a sample. For a dump or a log of your own, run `nirscope FILE`.";

const COURSE: &str = "Two tracks, inside the real debugger. Your place and results are remembered.";

const TITLE_WIDTH: usize = 38;

/// Each lesson's bookmark, by the lesson's name.
type CourseProgress = BTreeMap<String, Bookmark>;

fn is_finished(progress: &CourseProgress, name: &str) -> bool {
    progress.get(name).is_some_and(|bookmark| bookmark.finished)
}

/// A track's row, which leads to the first of its lessons that is not finished.
fn heading(
    track: &Track,
    progress: &CourseProgress,
    choice: fn(&'static str) -> Choice,
    theme: Theme,
) -> Item<Choice> {
    let next = track.lessons.iter().find(|name| !is_finished(progress, name));
    let title = Span::styled(format!("Track {}: {}", track.letter, track.title), theme.key());
    let count = Span::styled(format!("  {}", counted(track.lessons.len(), "lesson")), FAINT);
    Item::new([title, count], choice(next.unwrap_or(&track.lessons[0]))).detailed(track.summary)
}

fn lesson(lesson: LessonSummary, progress: &CourseProgress, theme: Theme) -> Item<Choice> {
    let state = match progress.get(lesson.name) {
        Some(bookmark) if bookmark.finished => Span::styled("✓ finished", theme.good()),
        Some(bookmark) if bookmark.page > 0 || bookmark.solved() > 0 => {
            let mut text =
                format!("at page {} of {}", bookmark.page.saturating_add(1), lesson.pages);
            if !bookmark.exercises.is_empty() {
                text += &format!(", {}/{} solved", bookmark.solved(), bookmark.exercises.len());
            }
            Span::styled(text, theme.warning())
        }
        _ => Span::styled(counted(lesson.pages, "page"), FAINT),
    };
    let spans =
        [format!("  {:<4}", lesson.label).into(), column(&lesson.title, TITLE_WIDTH, BOLD), state];
    Item::new(spans, Choice::Lesson(lesson.name)).detailed(lesson.summary)
}

fn course_items(progress: &CourseProgress, theme: Theme) -> Vec<Item<Choice>> {
    let mut items = Vec::new();
    for track in &TRACKS {
        items.push(heading(track, progress, Choice::Lesson, theme));
        items.extend(track.summaries().map(|summary| lesson(summary, progress, theme)));
    }
    items
}

/// Selects a lesson by its name, or else the first that is not finished.
pub fn lessons(bookmarks: &Bookmarks, wanted: Option<&str>, theme: Theme) -> Start {
    let progress = bookmarks.all().unwrap_or_default();
    let is_wanted = |name: &str| match wanted {
        Some(wanted) => name == wanted,
        None => !is_finished(&progress, name),
    };
    // Each track has a heading, which names no lesson, above its lessons.
    let mut rows =
        TRACKS.iter().flat_map(|track| [None].into_iter().chain(track.lessons.iter().map(Some)));
    let selected = rows.position(|name| name.is_some_and(|name| is_wanted(name))).unwrap_or(0);
    Menu::new("Lessons", course_items(&progress, theme)).introduced(COURSE).selecting(selected)
}

pub fn home(bookmarks: &Bookmarks, theme: Theme) -> Start {
    let width = widest(SAMPLES.iter().map(|sample| sample.name));
    let progress = bookmarks.all().unwrap_or_default();
    let mut items =
        Vec::from_iter(TRACKS.iter().map(|track| heading(track, &progress, Choice::List, theme)));
    for sample in SAMPLES {
        let spans = [column(sample.name, width, BOLD), sample.summary.into()];
        items.push(Item::new(spans, Choice::Sample(sample)));
    }
    Menu::new("nirscope", items).introduced(WELCOME)
}

/// The keys of this screen.
pub fn help(config: &Config) -> Vec<KeyGroup> {
    action_groups(config, |action| match action {
        Action::Follow => Some(("List", "open it")),
        Action::Search => Some(("List", "filter the list")),
        _ if action.moves_through_lines() => Some(("List", action.help())),
        _ if action.is_global() => Some(("Program", action.help())),
        _ => None,
    })
}
