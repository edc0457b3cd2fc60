//! What each menu lists.

use super::draw::step_state;
use super::opening::Document;
use super::overlay::{Choice, Item, Menu, Subject};
use super::session::{Destination, Session, title};
use super::theme::{BOLD, FAINT, Theme};
use crate::config::Config;
use crate::lessons::{Bookmark, Bookmarks, Listing, listings};
use nirscope_core::log::LoggedShader;
use nirscope_core::passes::{Candidate, Invocation, OptionSpec, PASSES};
use nirscope_core::print::{Line, Side, counted};
use nirscope_core::samples::{LESSONS, SAMPLES};
use nirscope_core::stepper::{Comparison, Event, Happening, StepId, Timeline};
use ratatui::style::Style;
use ratatui::text::Span;

const WELCOME: &str = "A pass debugger for NIR, the shader IR of Mesa's GPU drivers. Start with a \
    lesson or open a sample. For a dump or a log of your own, run `nirscope FILE`.";

const COURSE: &str = "From reading NIR to finding a miscompile, inside the real debugger. You need \
    to know some C, and nothing about compilers. Your place is remembered.";

fn column(text: &str, width: usize, style: Style) -> Span<'static> {
    Span::styled(format!("{text:width$}  "), style)
}

fn widest<'a>(texts: impl Iterator<Item = &'a str>) -> usize {
    texts.map(|text| text.chars().count()).max().unwrap_or(0).min(40)
}

fn lesson_items(bookmarks: &Bookmarks, theme: Theme) -> Vec<Item> {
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
pub fn lessons(bookmarks: &Bookmarks, theme: Theme) -> Menu {
    let is_open = |(name, _): &(&str, _)| bookmarks.get(name).is_none_or(|mark| !mark.finished);
    let menu = Menu::new(Subject::Other, "Lessons", lesson_items(bookmarks, theme));
    menu.introduced(COURSE).selecting(LESSONS.iter().position(is_open).unwrap_or(0))
}

pub fn home(bookmarks: &Bookmarks, theme: Theme) -> Menu {
    let width = widest(SAMPLES.iter().map(|sample| sample.name));
    let samples = SAMPLES.iter().map(|sample| {
        Item::new([column(sample.name, width, BOLD), sample.summary.into()], Choice::Sample(sample))
    });
    let items = lesson_items(bookmarks, theme).into_iter().chain(samples);
    Menu::new(Subject::Other, "nirscope", items.collect()).introduced(WELCOME)
}

pub fn shaders(document: &Document, theme: Theme) -> Menu {
    let item = |(id, shader): (usize, &LoggedShader)| {
        let line = shader.snapshots().next().map_or(0, |(_, snapshot)| snapshot.line);
        let failed = shader.snapshots().next_back().is_some_and(|(_, s)| s.failed_validation);
        let spans = [
            Span::styled(format!("{id:>3}  "), FAINT),
            column(shader.stage.name(), 9, theme.accent()),
            column(shader.name.as_deref().unwrap_or("(no name)"), 20, BOLD),
            format!("{:>10}  ", counted(shader.steps.len(), "step")).into(),
            Span::styled(format!("line {line}"), FAINT),
            Span::styled(if failed { "  failed validation" } else { "" }, theme.bad()),
        ];
        Item::new(spans, Choice::Shader(id))
    };
    let mut items: Vec<_> = document.input.log().shaders.iter().enumerate().map(item).collect();
    let title = format!("{} in {}", counted(items.len(), "shader"), document.input.name());
    let waiting = items.is_empty().then(|| "No NIR has been read yet.".into());
    if document.is_sample {
        items.push(Item::new(["     the lessons and the other samples".into()], Choice::Home));
    }
    let intro = Vec::from_iter(document.notices().into_iter().chain(waiting)).join("\n");
    Menu::new(Subject::Shaders, title, items).introduced(intro)
}

pub fn steps(session: &Session, theme: Theme) -> Menu {
    let item = |step| {
        let state = step_state(&session.timeline.summary(step), theme);
        let spans = [column(&session.title(step), 44, Style::new())].into_iter().chain(state);
        Item::new(spans, Choice::Go(step.into()))
    };
    let current = session.timeline.steps().take_while(|&step| step < session.step()).count();
    let items = session.timeline.steps().map(item).collect();
    Menu::new(Subject::Other, "Go to a step", items).selecting(current).typing()
}

/// `trials` has the rewrites that each pass would make here, as far as that is known.
pub fn passes(config: &Config, trials: &[Option<usize>]) -> Menu {
    let names = PASSES.iter().map(|pass| pass.name);
    let width = widest(names.chain(config.pipelines.keys().map(String::as_str)));
    let passes = PASSES.iter().enumerate().map(|(index, pass)| {
        let trial = match trials.get(index) {
            None => Span::raw(""),
            Some(None) => Span::styled("cannot run here", config.theme.bad()),
            Some(Some(0)) => Span::styled("would change nothing", FAINT),
            Some(&Some(n)) => {
                Span::styled(format!("would make {}", counted(n, "rewrite")), config.theme.good())
            }
        };
        let warning = if pass.changes_meaning { "  changes the results" } else { "" };
        let spans =
            [column(pass.name, width, BOLD), trial, Span::styled(warning, config.theme.warning())];
        Item::new(spans, Choice::Run(pass.name.into())).detailed(pass.summary).found_by(pass.name)
    });
    let pipelines = config.pipelines.iter().map(|(name, text)| {
        let spans = [column(name, width, BOLD), Span::styled("a pipeline from the config", FAINT)];
        Item::new(spans, Choice::Run(name.clone())).detailed(text).found_by(name)
    });
    Menu::new(Subject::Passes, "Run a pass after this step", passes.chain(pipelines).collect())
        .introduced("Choose one, or type a pipeline such as repeat(copy_prop,cse,dce).")
        .typing()
}

/// A pass with its options written out, or a named pipeline with its passes, ready for editing.
pub fn spelled_out(config: &Config, name: &str) -> String {
    let Ok(mut pipeline) = config.pipeline(Some(name)) else { return name.into() };
    if let [invocation] = &mut pipeline.invocations_mut()[..] {
        for spec in invocation.pass().options.iter().filter(|spec| !spec.is_fault) {
            let value = invocation.get(spec.key).unwrap_or(spec.default).to_owned();
            let _ = invocation.set(spec.key, &value);
        }
    }
    pipeline.to_string()
}

pub fn options(invocation: &Invocation, theme: Theme) -> Menu {
    let pass = invocation.pass();
    let width = widest(pass.all_options().map(|spec| spec.key));
    let item = |spec: &'static OptionSpec| {
        let value = invocation.get(spec.key).unwrap_or(spec.default);
        let style = if value == spec.default { Style::new() } else { theme.marked() };
        let fault = match (spec.is_fault, value == spec.default) {
            (false, _) => Span::raw(""),
            (true, true) => Span::styled("  a change brings back a bug", FAINT),
            (true, false) => Span::styled("  fault: the bug is back", theme.bad()),
        };
        let spans = [column(spec.key, width, BOLD), Span::styled(value.to_owned(), style), fault];
        let detail = format!("{}. Takes {}.", spec.help.trim_end_matches('.'), spec.values());
        Item::new(spans, Choice::Option(spec.key)).detailed(detail)
    };
    let title = format!("Options of {}", pass.name);
    Menu::new(Subject::Options, title, pass.all_options().map(item).collect())
}

/// A history, or the findings of a search. The event that holds at `current` is selected.
pub fn events(
    heading: String,
    timeline: &Timeline,
    events: &[Event],
    current: StepId,
    theme: Theme,
) -> Menu {
    let titles: Vec<_> = events.iter().map(|event| title(timeline, event.step)).collect();
    let width = widest(titles.iter().map(String::as_str));
    let item = |(event, title): (&Event, &String)| {
        let marker = match event.happening {
            Happening::Given => Span::raw("  "),
            Happening::Changed(how) => {
                Span::styled(format!("{} ", how.marker()), theme.change(how))
            }
        };
        let text: String = event.text.chars().take(100).collect();
        let destination = Destination { step: event.step, place: Some(event.place) };
        Item::new([column(title, width, BOLD), marker, text.into()], Choice::Go(destination))
            .detailed(&event.account)
    };
    let selected = events.iter().rposition(|event| event.step <= current).unwrap_or(0);
    let items = events.iter().zip(&titles).map(item).collect();
    Menu::new(Subject::Other, heading, items).selecting(selected)
}

pub fn candidates(comparison: &Comparison, theme: Theme) -> Option<Menu> {
    let run = comparison.run.as_ref().filter(|run| !run.candidates.is_empty())?;
    let item = |&Candidate { function, instr, worth, rewrite_cost, size, slot, .. }: &Candidate| {
        let slot = match slot {
            Some(slot) => Span::styled(format!("{slot:>6}  "), theme.good()),
            None => Span::styled(" stays  ", theme.refusal()),
        };
        let code = comparison.diff.printer(Side::Before).quote(function, instr);
        let code: String = code.chars().take(70).collect();
        let numbers = format!("{worth:>7.1}{rewrite_cost:>9.1}{size:>6}");
        let reason = run.decision(function, instr).map(|decision| run.explain(decision).text);
        let place = (Side::Before, Line::of_instr(function, instr));
        Item::new([numbers.into(), slot, code.into()], Choice::Point(place))
            .detailed(reason.unwrap_or_default())
    };
    let items = run.candidates.iter().map(item).collect();
    let mut menu = Menu::new(Subject::Other, "Candidates for the preamble", items);
    menu.heading = "    worth  rewrite  size  slot  value";
    Some(menu)
}
