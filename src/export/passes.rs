//! How a test runs one of Mesa's passes. A log gives its name, but none of its settings.
//!
//! `passes.tsv` says whether a pass needs nothing but the shader, reads the driver's compiler
//! options, or takes arguments. For the last two it has a row for each setting that is worth trying
//! against a real Mesa.

use super::cpp::{BLANK, CppWriter, word};
use crate::bisect::Finding;
use crate::passes::replay_with;
use crate::rules::RuleBook;

/// A row of `passes.tsv`.
struct Row {
    needs: Needs,
    /// C++ statements that go before the call.
    setup: Option<&'static str>,
    /// The call's arguments after the shader.
    arguments: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    Options,
    Arguments,
}

fn rows(pass: &str) -> impl Iterator<Item = Row> {
    include_str!("passes.tsv").lines().skip(1).filter_map(move |line| {
        let mut columns = line.split('\t');
        if columns.next()? != pass {
            return None;
        }
        let needs = match columns.next()? {
            "nothing" => Needs::Nothing,
            "options" => Needs::Options,
            _ => Needs::Arguments,
        };
        let optional = |text| if text == "-" { None } else { Some(text) };
        Some(Row { needs, setup: optional(columns.next()?), arguments: optional(columns.next()?) })
    })
}

/// C++ statements that may run a finding's pass as the driver did. Only running them can tell.
pub fn likely_runs(finding: &Finding, pass: &str, book: Option<&RuleBook>) -> Vec<String> {
    let run = |setup: Option<&str>, arguments: Option<&str>| {
        let mut lines = Vec::new();
        if setup.is_some() || arguments.is_some() {
            lines.push("/* The driver's settings are not known, but these show the bug. */".into());
        }
        lines.extend(setup.map(String::from));
        let arguments = arguments.map(|text| format!(", {text}")).unwrap_or_default();
        lines.push(format!("{pass}(b->shader{arguments});"));
        lines.join("\n")
    };
    let mut runs = Vec::from_iter(rows(pass).map(|row| run(row.setup, row.arguments)));
    if book.is_some()
        && !runs.is_empty()
        && let Some(setup) = inferred_options(finding, pass, book)
    {
        runs.push(run(Some(&setup), None));
    }
    runs
}

/// The switches with which a tree's algebraic rules come nearest to the recorded step.
fn inferred_options(finding: &Finding, pass: &str, book: Option<&RuleBook>) -> Option<String> {
    let replay = replay_with(book, pass, &finding.before, Some(&finding.after))?;
    let switches =
        replay.assumed.iter().filter_map(|fact| word(fact.strip_prefix("options->")?).ok());
    let lines = Vec::from_iter(switches.map(|switch| format!("options.{switch} = true;")));
    if lines.is_empty() { None } else { Some(lines.join("\n")) }
}

pub(super) fn needs_nothing(pass: &str) -> bool {
    rows(pass).any(|row| row.needs == Needs::Nothing)
}

/// Whether a log's name for a pass is safe to write as the name of a function.
pub(super) fn is_function(pass: &str) -> bool {
    pass.contains("nir_") && word(pass).is_ok()
}

/// Writes the call of a pass, and marks what it needs beyond the shader.
pub(super) fn write_run(cpp: &mut CppWriter, pass: Option<&str>) {
    let Some(pass) = pass.filter(|pass| is_function(pass)) else {
        cpp.blanks += 1;
        cpp.line(format_args!("#error \"{BLANK}: run the pass on b->shader.\""));
        return;
    };
    match rows(pass).next().map(|row| row.needs) {
        Some(Needs::Nothing) => cpp.line(format_args!("{pass}(b->shader);")),
        Some(Needs::Options) => {
            cpp.fill_in("the members of `options` that the driver sets and the pass reads.");
            cpp.line(format_args!("{pass}(b->shader);"));
        }
        Some(Needs::Arguments) | None => {
            cpp.blanks += 1;
            cpp.line(format_args!("{pass}(b->shader, /* {BLANK}: the driver's arguments */);"));
        }
    }
}
