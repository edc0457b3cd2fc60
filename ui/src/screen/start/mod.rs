//! The start screen: the lessons and the samples.

use super::widgets::{Group, Item, Menu, action_groups, column, widest};
use crate::course::{Bookmark, Bookmarks, Listing, listings};
use crate::settings::{Action, BOLD, Config, FAINT, Theme};
use nirscope_core::print::counted;
use nirscope_core::samples::{LESSONS, SAMPLES, Sample};
use ratatui::text::Span;

#[derive(Clone, Copy)]
pub enum Choice {
    Lesson(usize),
    Sample(&'static Sample),
}

pub type Start = Menu<Choice>;

const WELCOME: &str = "A pass debugger for NIR, the shader IR of Mesa's GPU drivers. Start with a \
    lesson or open a sample. For a dump or a log of your own, run `nirscope FILE`.";

const COURSE: &str = "From reading NIR to finding a miscompile, inside the real debugger. You need \
    to know some C, and nothing about compilers. Your place is remembered.";

fn lesson_items(bookmarks: &Bookmarks, theme: Theme) -> Vec<Item<Choice>> {
    let listings = Vec::from_iter(listings());
    let width = widest(listings.iter().map(|listing| &*listing.title));
    let item = |(number, listing): (usize, &Listing)| {
        let state = match bookmarks.get(listing.name) {
            Some(Bookmark { page: page @ 1.., .. }) => Span::styled(
                format!("at page {} of {}", page.saturating_add(1), listing.pages),
                theme.warning(),
            ),
            Some(Bookmark { finished: true, .. }) => Span::styled("✓ finished", theme.good()),
            _ => Span::styled(counted(listing.pages, "page"), FAINT),
        };
        let spans = [
            format!("lesson {:<3}", number + 1).into(),
            column(&listing.title, width, BOLD),
            state,
        ];
        Item::new(spans, Choice::Lesson(number)).detailed(&listing.summary)
    };
    listings.iter().enumerate().map(item).collect()
}

/// The first lesson that is not finished is selected.
pub fn lessons(bookmarks: &Bookmarks, theme: Theme) -> Start {
    let is_open = |(name, _): &(&str, _)| bookmarks.get(name).is_none_or(|mark| !mark.finished);
    let menu = Menu::new("Lessons", lesson_items(bookmarks, theme));
    menu.introduced(COURSE).selecting(LESSONS.iter().position(is_open).unwrap_or(0))
}

pub fn home(bookmarks: &Bookmarks, theme: Theme) -> Start {
    let width = widest(SAMPLES.iter().map(|sample| sample.name));
    let samples = SAMPLES.iter().map(|sample| {
        Item::new([column(sample.name, width, BOLD), sample.summary.into()], Choice::Sample(sample))
    });
    let items = lesson_items(bookmarks, theme).into_iter().chain(samples);
    Menu::new("nirscope", items.collect()).introduced(WELCOME)
}

/// The keys of this screen.
pub fn help(config: &Config) -> Vec<Group> {
    action_groups(config, |action| match action {
        _ if action.moves_through_lines() => Some(("List", action.help())),
        Action::Follow => Some(("List", "open it")),
        Action::Search => Some(("List", "filter the list")),
        _ => action.is_global().then(|| ("Program", action.help())),
    })
}
