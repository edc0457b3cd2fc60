//! A finding as a report for a Mesa issue. All text from the log stands in fences, where Markdown
//! leaves it alone.

use super::{MAY_NOT_TRIGGER, StepLocation, cause, deed, headline};
use crate::files::inputs;
use crate::reduction::Reproducer;
use crate::text;
use nirscope_core::bisect::{Finding, Reduced, Symptom, Unlogged, reduce};
use nirscope_core::diff::{Change, Diff};
use nirscope_core::export::{self, BLANK, Test};
use nirscope_core::log::Circumstance;
use nirscope_core::print::{Line, Side};
use nirscope_core::rules::Book;

/// The most lines of the diff that are shown, and the most with which it is shown whole.
const MAX_DIFF: usize = 60;
const WHOLE_DIFF: usize = 40;

const TO_RUN: &str = "Save this as `src/compiler/nir/tests/regression_tests.cpp`, add it to \
    `nir_tests` in `src/compiler/nir/meson.build`, and run `meson test nir_tests` in a build with \
    `-Dbuild-tests=true`.";

#[derive(Default)]
struct Markdown(Vec<String>);

impl Markdown {
    /// Only for words of our own.
    fn words(&mut self, words: impl Into<String>) {
        self.0.push(words.into());
    }

    fn fenced(&mut self, language: &str, code: &str) {
        let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        self.0.push(format!("{fence}{language}\n{}\n{fence}", text::printable(code.trim_end())));
    }
}

/// Without a reproducer, the pair is reduced here and the test has the whole shader.
pub fn markdown(
    at: &StepLocation,
    finding: &Finding,
    unlogged: Option<&Unlogged>,
    reproducer: Option<&Reproducer>,
    book: Option<&Book>,
) -> String {
    let mut report = Markdown::default();
    report.words(title(at, finding, unlogged));
    let (pair, origin) = if let Some(own) = reproducer {
        (Reduced::from(&own.finding), "The pass does this to the shader of the test below.".into())
    } else if let Some(reduced) = reduce(finding) {
        (reduced, format!("The shader is cut down. {MAY_NOT_TRIGGER}"))
    } else {
        (Reduced::from(finding), "The pass does this to the shader.".into())
    };
    report.words(origin);
    report.fenced("diff", &short_diff(&Diff::between(&pair.before, &pair.after)));
    report.fenced("text", &results(&pair));

    report.words("## Where");
    let mut facts = facts(at, finding, unlogged);
    if let Some(pass) = &at.pass {
        // In a small shader, one rewrite is more easily told from the next.
        let small = reproducer.and_then(|own| own.finding.rule(pass, book));
        facts.extend(small.or_else(|| finding.rule(pass, book)).map(|rule| ("rule", rule)));
    }
    report.fenced("text", &table(facts));
    if at.pipeline.is_some() {
        report.words("The pass is nirscope's own.");
    } else if reproducer.is_none() && unlogged.is_none() {
        report.words(
            "Mesa runs some passes without logging them, so one of those may have run in between.",
        );
    }

    if at.pipeline.is_none() {
        report.words("## Test");
        match reproducer.map_or_else(
            || export::finding(finding, at.pass.as_deref(), None),
            |own| Ok(own.test.clone()),
        ) {
            Ok(test) => add_test(&mut report, &test, reproducer.is_some()),
            Err(refusal) => report.fenced("text", &format!("There is none: {refusal}")),
        }
    }

    let has_input = !matches!(finding.symptom, Symptom::Invalid(_));
    report.words("## How it was found");
    report.words(format!(
        "By nirscope {}, which interprets the NIR of a log without a GPU:",
        env!("CARGO_PKG_VERSION")
    ));
    report.fenced("text", &at.command(has_input));
    if has_input {
        report.words("This is `input.yaml`, for the whole shader.");
        report.fenced("text", &inputs::to_yaml(&finding.inputs));
    }
    report.0.join("\n\n") + "\n"
}

fn title(at: &StepLocation, finding: &Finding, unlogged: Option<&Unlogged>) -> String {
    let is_word =
        |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_:()".contains(c));
    let pass = at.pass.as_deref().filter(is_word).map(|pass| format!("`{pass}`"));
    let stage = Some(at.stage.name()).filter(is_word).unwrap_or("unknown");
    let pass = match (pass, unlogged) {
        (Some(pass), Some(_)) => format!("{pass}, or an unlogged pass before it,"),
        (pass, _) => pass.unwrap_or("A pass".into()),
    };
    format!("# {pass} {} of a {stage} shader", deed(finding))
}

/// The code alone, and of long code only what is near a change.
fn short_diff(diff: &Diff) -> String {
    let is_code = |line| matches!(line, Line::Code(..));
    let length = diff.rows().iter().filter(|row| is_code(row.line().1)).count();
    let context = if length <= WHOLE_DIFF { WHOLE_DIFF } else { 3 };
    let mut lines = Vec::new();
    for stretch in
        diff.stretches(context, |row| row.change != Change::Same && is_code(row.line().1))
    {
        let rows = diff.rows()[stretch.rows].iter().filter(|row| is_code(row.line().1));
        if stretch.folded {
            lines.push("  ...".into());
            continue;
        }
        for row in rows {
            let markers =
                if row.change == Change::Same { [None, Some(' ')] } else { [Some('-'), Some('+')] };
            for (side, marker) in [Side::Before, Side::After].into_iter().zip(markers) {
                if let Some((line, marker)) = row.side(side).zip(marker) {
                    let printer = diff.printer(side);
                    let indent = "  ".repeat(printer.depth(line).saturating_sub(1));
                    lines.push(format!("{marker} {indent}{}", printer.line(line).trim()));
                }
            }
        }
    }
    if lines.len() > MAX_DIFF {
        let more = lines.split_off(MAX_DIFF).len();
        lines.push(format!("  ... and {more} more lines"));
    }
    lines.join("\n")
}

/// Rows whose values stand under each other.
fn table(rows: Vec<(&str, String)>) -> String {
    let row = |(label, value): (&str, String)| {
        format!("{label:<10}{}\n", value.replace('\n', "\n          "))
    };
    rows.into_iter().map(row).collect()
}

fn results(pair: &Reduced) -> String {
    let input = inputs::lines(&pair.inputs).join("\n");
    let mut rows = Vec::from_iter((!input.is_empty()).then_some(("input", input)));
    match &pair.symptom {
        Symptom::Output { name, expected, actual } => rows.extend([
            ("expected", format!("{name} = {expected}")),
            ("actual", format!("{name} = {actual}")),
        ]),
        other => rows.push(("result", other.to_string())),
    }
    table(rows)
}

fn facts(
    at: &StepLocation,
    finding: &Finding,
    unlogged: Option<&Unlogged>,
) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    for kind in Circumstance::ALL {
        rows.extend(at.circumstances.get(kind).map(|value| (kind.key(), value.into())));
    }
    rows.push(("pass", format!("{}\nat {}", headline(at, finding), at.place(finding.rewrite))));
    rows.extend(unlogged.map(|unlogged| ("note", unlogged.to_string())));
    rows.extend(cause(finding).map(|cause| ("cause", cause)));
    rows.extend(finding.source_line().map(|line| match line.is_inherited {
        true => ("source", format!("{line}, probably")),
        false => ("source", line.to_string()),
    }));
    rows
}

fn add_test(report: &mut Markdown, test: &Test, is_reduced: bool) {
    let mut words = vec![TO_RUN.to_string()];
    if !is_reduced {
        words.push("It builds the whole shader, and has not been run.".into());
    }
    if test.blanks > 0 {
        words.push(format!("`{BLANK}` marks what the log does not say."));
    }
    report.words(words.join(" "));
    report.words("<details><summary>regression_tests.cpp</summary>");
    report.fenced("cpp", &test.text);
    report.words("</details>");
}
