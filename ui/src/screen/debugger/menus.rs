//! What each menu lists.

use super::choice::Choice;
use super::session::{JumpTarget, Session, title};
use crate::screen::marks::step_state;
use crate::screen::widgets::{Item, Menu, column, widest};
use crate::settings::{BOLD, Config, FAINT, Theme};
use nirscope_core::passes::{Candidate, Invocation, OptionSpec, PASSES};
use nirscope_core::print::{Line, Side, counted};
use nirscope_core::stepper::{Comparison, Event, Happening, StepId, Timeline};
use ratatui::style::Style;
use ratatui::text::Span;

pub fn steps(session: &Session, theme: Theme) -> Menu<Choice> {
    let item = |step| {
        let state = step_state(&session.timeline.summary(step), theme);
        let spans = [column(&session.title(step), 44, Style::new())].into_iter().chain(state);
        Item::new(spans, Choice::Go(step.into()))
    };
    let current = session.timeline.steps().take_while(|&step| step < session.step()).count();
    let items = session.timeline.steps().map(item).collect();
    Menu::new("Go to a step", items).selecting(current).typing()
}

/// The picker of passes. `trials` has the number of rewrites that each pass would make here, or
/// `None` for a pass that cannot run. It is empty until the passes have been tried.
pub fn passes(config: &Config, trials: &[Option<usize>]) -> Menu<Choice> {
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
        Item::new(spans, Choice::Run(pass.name.into()))
            .detailed(pass.summary)
            .found_by(pass.name)
            .completed_as(spelled_out(config, pass.name))
    });
    let pipelines = config.pipelines.iter().map(|(name, text)| {
        let spans = [column(name, width, BOLD), Span::styled("a pipeline from the config", FAINT)];
        Item::new(spans, Choice::Run(name.clone()))
            .detailed(text)
            .found_by(name)
            .completed_as(spelled_out(config, name))
    });
    Menu::new("Run a pass after this step", passes.chain(pipelines).collect())
        .introduced("Choose one, or type a pipeline such as repeat(copy_prop,cse,dce).")
        .running(Choice::Run)
}

/// A pass with its options written out, or a named pipeline with its passes, ready for editing.
fn spelled_out(config: &Config, name: &str) -> String {
    let Ok(mut pipeline) = config.pipeline(Some(name)) else { return name.into() };
    if let [invocation] = &mut pipeline.invocations_mut()[..] {
        for spec in invocation.pass().options.iter().filter(|spec| !spec.is_fault) {
            let value = invocation.get(spec.key).unwrap_or(spec.default).to_owned();
            let _ = invocation.set(spec.key, &value);
        }
    }
    pipeline.to_string()
}

pub fn options(invocation: &Invocation, theme: Theme) -> Menu<Choice> {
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
        Item::new(spans, Choice::ChangeOption(spec.key)).detailed(detail)
    };
    let title = format!("Options of {}", pass.name);
    Menu::new(title, pass.all_options().map(item).collect()).live()
}

/// A history, or the findings of a search. The event that holds at `current` is selected.
pub fn events(
    heading: String,
    timeline: &Timeline,
    events: &[Event],
    current: StepId,
    theme: Theme,
) -> Menu<Choice> {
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
        let destination = JumpTarget { step: event.step, place: Some(event.place) };
        Item::new([column(title, width, BOLD), marker, text.into()], Choice::Go(destination))
            .detailed(&event.account)
    };
    let selected = events.iter().rposition(|event| event.step <= current).unwrap_or(0);
    let items = events.iter().zip(&titles).map(item).collect();
    Menu::new(heading, items).selecting(selected)
}

pub fn candidates(comparison: &Comparison, theme: Theme) -> Option<Menu<Choice>> {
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
    Some(
        Menu::new("Candidates for the preamble", items)
            .headed("    worth  rewrite  size  slot  value"),
    )
}
