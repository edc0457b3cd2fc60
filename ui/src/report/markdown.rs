//! A finding as a report for a Mesa issue. All text from the log stands in fences, where Markdown
//! leaves it alone.

use super::{MAY_NOT_TRIGGER, StepLocation, cause, effect, headline};
use crate::files::inputs;
use crate::reduction::Reproducer;
use crate::text;
use nirscope_core::bisect::{Finding, Reduced, Symptom, UnloggedPass, reduce};
use nirscope_core::diff::{Change, Diff, Row};
use nirscope_core::export::{self, BLANK, CppTest};
use nirscope_core::log::Circumstance;
use nirscope_core::print::{Line, Side};
use nirscope_core::rules::RuleBook;

/// The most lines of the diff that are shown, and the most with which it is shown whole.
const MAX_DIFF: usize = 60;
const WHOLE_DIFF: usize = 40;

const TO_RUN: &str = "Save this as `src/compiler/nir/tests/regression_tests.cpp`, add it to \
    `nir_tests` in `src/compiler/nir/meson.build`, and run `meson test nir_tests` in a build with \
    `-Dbuild-tests=true`.";

#[derive(Default)]
struct Markdown(Vec<String>);

impl Markdown {
    /// Adds a paragraph, which must hold no text from the log.
    fn paragraph(&mut self, text: impl Into<String>) {
        self.0.push(text.into());
    }

    fn fenced(&mut self, language: &str, code: &str) {
        let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        self.0.push(format!("{fence}{language}\n{}\n{fence}", text::printable(code.trim_end())));
    }
}

/// Writes the report. Without a reproducer, the pair is reduced here and the test has the whole
/// shader.
pub fn markdown(
    location: &StepLocation,
    finding: &Finding,
    unlogged: Option<&UnloggedPass>,
    reproducer: Option<&Reproducer>,
    book: Option<&RuleBook>,
) -> String {
    let mut report = Markdown::default();
    report.paragraph(title(location, finding, unlogged));
    let (pair, origin) = if let Some(reproducer) = reproducer {
        (
            Reduced::from(&reproducer.finding),
            "The pass does this to the shader of the test below.".into(),
        )
    } else if let Some(reduced) = reduce(finding) {
        (reduced, format!("The shader is cut down. {MAY_NOT_TRIGGER}"))
    } else {
        (Reduced::from(finding), "The pass does this to the shader.".into())
    };
    report.paragraph(origin);
    report.fenced("diff", &short_diff(&Diff::between(&pair.before, &pair.after)));
    report.fenced("text", &results(&pair));

    report.paragraph("## Where");
    let mut facts = facts(location, finding, unlogged);
    if let Some(pass) = &location.pass {
        // In a small shader, one rewrite is more easily told from the next.
        let reduced_rule = reproducer.and_then(|reproducer| reproducer.finding.rule(pass, book));
        if let Some(rule) = reduced_rule.or_else(|| finding.rule(pass, book)) {
            facts.push(("rule", rule));
        }
    }
    report.fenced("text", &table(facts));
    if location.pipeline.is_some() {
        report.paragraph("The pass is nirscope's own.");
    } else if reproducer.is_none() && unlogged.is_none() {
        report.paragraph(
            "Mesa runs some passes without logging them, so one of those may have run in between.",
        );
    }

    if location.pipeline.is_none() {
        report.paragraph("## Test");
        let test = match reproducer {
            Some(reproducer) => Ok(reproducer.test.clone()),
            None => export::finding(finding, location.pass.as_deref(), None),
        };
        match test {
            Ok(test) => add_test(&mut report, &test, reproducer.is_some()),
            Err(refusal) => report.fenced("text", &format!("There is none: {refusal}")),
        }
    }

    let has_input = !matches!(finding.symptom, Symptom::Invalid(_));
    report.paragraph("## How it was found");
    report.paragraph(format!(
        "By nirscope {}, which interprets the NIR of a log without a GPU:",
        env!("CARGO_PKG_VERSION")
    ));
    report.fenced("text", &location.command(has_input));
    if has_input {
        report.paragraph("This is `input.yaml`, for the whole shader.");
        report.fenced("text", &inputs::to_yaml(&finding.inputs));
    }
    report.0.join("\n\n") + "\n"
}

fn title(location: &StepLocation, finding: &Finding, unlogged: Option<&UnloggedPass>) -> String {
    let is_safe =
        |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_:()".contains(c));
    let stage = if is_safe(location.stage.name()) { location.stage.name() } else { "unknown" };
    let pass = match location.pass.as_deref().filter(|pass| is_safe(pass)) {
        Some(pass) if unlogged.is_some() => format!("`{pass}`, or an unlogged pass before it,"),
        Some(pass) => format!("`{pass}`"),
        None => "A pass".into(),
    };
    format!("# {pass} {} of a {stage} shader", effect(finding))
}

/// A unified diff of the code without declarations. Of long code it has only what is near a change.
fn short_diff(diff: &Diff) -> String {
    let is_code = |row: &Row| matches!(row.line(), (_, Line::Code(..)));
    let length = diff.rows().iter().filter(|row| is_code(row)).count();
    let context = if length <= WHOLE_DIFF { WHOLE_DIFF } else { 3 };
    let mut lines = Vec::new();
    for stretch in diff.stretches(context, |row| row.change != Change::Same && is_code(row)) {
        if stretch.folded {
            lines.push("  ...".into());
            continue;
        }
        for row in diff.rows()[stretch.rows].iter().filter(|row| is_code(row)) {
            let sides: &[_] = match row.change {
                Change::Same => &[(Side::After, ' ')],
                _ => &[(Side::Before, '-'), (Side::After, '+')],
            };
            for &(side, marker) in sides {
                let Some(line) = row.side(side) else { continue };
                let printer = diff.printer(side);
                let indent = "  ".repeat(printer.depth(line).saturating_sub(1));
                lines.push(format!("{marker} {indent}{}", printer.line(line).trim()));
            }
        }
    }
    if lines.len() > MAX_DIFF {
        let more = lines.split_off(MAX_DIFF).len();
        lines.push(format!("  ... and {more} more lines"));
    }
    lines.join("\n")
}

/// Lays out labelled rows, with their values aligned.
fn table(rows: Vec<(&str, String)>) -> String {
    let row = |(label, value): (&str, String)| {
        format!("{label:<10}{}\n", value.replace('\n', "\n          "))
    };
    rows.into_iter().map(row).collect()
}

fn results(pair: &Reduced) -> String {
    let input = inputs::lines(&pair.inputs).join("\n");
    let mut rows = Vec::new();
    if !input.is_empty() {
        rows.push(("input", input));
    }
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
    location: &StepLocation,
    finding: &Finding,
    unlogged: Option<&UnloggedPass>,
) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    for circumstance in Circumstance::ALL {
        if let Some(value) = location.circumstances.get(circumstance) {
            rows.push((circumstance.key(), value.into()));
        }
    }
    rows.push((
        "pass",
        format!("{}\nat {}", headline(location, finding), location.position(finding.rewrite)),
    ));
    if let Some(unlogged) = unlogged {
        rows.push(("note", unlogged.to_string()));
    }
    if let Some(cause) = cause(finding) {
        rows.push(("cause", cause));
    }
    if let Some(line) = finding.source_line() {
        let doubt = if line.is_inherited { ", probably" } else { "" };
        rows.push(("source", format!("{line}{doubt}")));
    }
    rows
}

fn add_test(report: &mut Markdown, test: &CppTest, is_reduced: bool) {
    let mut sentences = vec![TO_RUN.to_string()];
    if !is_reduced {
        sentences.push("It builds the whole shader, and has not been run.".into());
    }
    if test.blanks > 0 {
        sentences.push(format!("`{BLANK}` marks what the log does not say."));
    }
    report.paragraph(sentences.join(" "));
    report.paragraph("<details><summary>regression_tests.cpp</summary>");
    report.fenced("cpp", &test.text);
    report.paragraph("</details>");
}
