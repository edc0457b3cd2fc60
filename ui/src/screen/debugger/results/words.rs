//! Puts what a step computed into words.

use crate::screen::debugger::session::DiffLine;
use nirscope_core::interp::{Component, Output};
use nirscope_core::print::Side::{After, Before};
use nirscope_core::print::listed;
use nirscope_core::stepper::{Comparison, Reading, Values};

/// A shader that fills a buffer has more outputs than anyone would read.
const MAX_OUTPUTS: usize = 256;

/// An output of the shader, in words.
pub struct OutputText {
    pub text: String,
    /// The two sides wrote different values.
    pub differs: bool,
}

/// A value as text. If that is wider than `width`, its fractions are rounded and it is marked `≈`.
pub fn abridged(lanes: &[Component], width: usize) -> String {
    let whole = Component::list(lanes);
    if whole.len() <= width || lanes.iter().all(|lane| rounded(lane) == lane.to_string()) {
        return whole;
    }
    format!("≈({})", Vec::from_iter(lanes.iter().map(rounded)).join(" "))
}

/// A component with its fraction rounded, if that makes it shorter.
fn rounded(component: &Component) -> String {
    let text = component.to_string();
    let value = match text.parse::<f64>() {
        Ok(value) if text.contains('.') && value != 0.0 => value,
        _ => return text,
    };
    let short = if value.abs() < 0.01 {
        format!("{value:.0e}")
    } else {
        format!("{:?}", (value * 100.0).round() / 100.0)
    };
    if short.len() < text.len() { short } else { text }
}

/// Whether two values have the same bits. All undefined components count as equal.
fn has_same_bits(a: &[Component], b: &[Component]) -> bool {
    let bits = |lane: &Component| lane.is_defined.then_some(lane.bits);
    a.iter().map(bits).eq(b.iter().map(bits))
}

/// What a line's counterpart on the other side computed, if that differs from the line's value.
pub fn counterpart_lanes(
    values: &Values,
    shown: &Comparison,
    (side, line): DiffLine,
) -> Option<Vec<Component>> {
    let counterpart = (side.other(), shown.diff.counterpart(side, line)?);
    match (values.reading((side, line))?, values.reading(counterpart)?) {
        (Reading::Ran(lanes), Reading::Ran(other)) if !has_same_bits(&lanes, &other) => Some(other),
        _ => None,
    }
}

/// A value in decimal and, unless it is a boolean, in hexadecimal.
fn with_hex(lanes: &[Component]) -> String {
    let plain = Component::list(lanes);
    if lanes.iter().all(|lane| lane.size == 1) {
        return plain;
    }
    let hex = |lane: &Component| {
        let width = usize::from(lane.size / 4 + 2);
        if lane.is_defined { format!("{:#0width$x}", lane.bits) } else { "undefined".into() }
    };
    format!("{plain} = {}", Vec::from_iter(lanes.iter().map(hex)).join(" "))
}

/// What a line computed, with its bits.
pub fn about_line(
    values: &Values,
    shown: &Comparison,
    place @ (side, _): DiffLine,
) -> Option<String> {
    let mut name = shown.name(place)?;
    if name == "if" {
        name = "The condition".into();
    }
    let text = match (values.reading(place)?, counterpart_lanes(values, shown, place)) {
        (Reading::Ran(lanes), _) if lanes.is_empty() => return None,
        (Reading::Ran(lanes), Some(other)) => {
            let (before, after) = if side == Before { (lanes, other) } else { (other, lanes) };
            format!("{name} was {}, and is now {}", with_hex(&before), with_hex(&after))
        }
        (Reading::Ran(lanes), None) => format!("{name}: {}", with_hex(&lanes)),
        (Reading::NotRun, _) if values.round(place).is_some() => {
            format!("{name} did not run in this round")
        }
        (Reading::NotRun, _) => format!("{name} did not run on these inputs"),
        (Reading::Unknown, _) => format!("The run is too long to keep what {name} computed"),
    };
    Some(text + ".")
}

/// Why the values may not be the whole truth.
pub fn caveats(values: &Values, shown: &Comparison) -> Vec<String> {
    let mut caveats = Vec::new();
    for side in [Before, After] {
        let run = values.evaluation(side);
        if let Some(cause) = &run.stopped {
            caveats.push(format!("The run stopped early: {cause}."));
        }
        if let Some(site) = run.undefined {
            let name = shown.shader(side).functions[site.function][site.instr].name();
            caveats.push(format!("On these inputs the run is undefined, from {name} on."));
        }
    }
    caveats.dedup();
    caveats
}

pub fn has_difference(values: &Values) -> bool {
    outputs(values).iter().any(|output| output.differs)
}

/// The first output, and as many more as fit on the border of a pane.
pub fn border_outputs(values: &Values, width: u16) -> Vec<OutputText> {
    /// The room for the corners, the round, the invocation, and the hint that there is more to read.
    const RESERVED: usize = 40;
    let mut fitting = Vec::new();
    let mut used = RESERVED;
    for output in outputs(values) {
        used += output.text.chars().count() + 2;
        if used > width.into() && !fitting.is_empty() {
            break;
        }
        fitting.push(output);
    }
    fitting
}

/// The outputs that the border does not hold, and the given inputs that nothing read.
pub fn footnotes(values: &Values, width: u16) -> Vec<String> {
    let mut footnotes = Vec::new();
    let others = outputs(values).into_iter().skip(border_outputs(values, width).len());
    let others = Vec::from_iter(others.map(|output| output.text));
    if !others.is_empty() {
        let mut list = others.join("; ");
        let omitted = values.evaluation(After).outputs.len().saturating_sub(MAX_OUTPUTS);
        if omitted > 0 {
            list += &format!("; and {omitted} more, which `nirscope eval` prints");
        }
        footnotes.push(format!("More outputs: {list}."));
    }
    let [before, after] = [Before, After].map(|side| &values.evaluation(side).unread);
    let unread = listed(before.iter().filter(|name| after.contains(name)).cloned());
    if !unread.is_empty() {
        footnotes.push(format!("Given, but not read here: {unread}."));
    }
    footnotes
}

/// Each output in words. Those that differ between the sides come first, and of a short vector only
/// the components that differ are given.
fn outputs(values: &Values) -> Vec<OutputText> {
    let [before, after] = [Before, After].map(|side| &values.evaluation(side).outputs);
    let lanes = |outputs: &'_ [Output], name: &str| {
        outputs.iter().find(|output| output.name == name).map(|output| output.lanes.clone())
    };
    let lost = before.iter().filter(|output| lanes(after, &output.name).is_none());
    let mut outputs = Vec::new();
    for Output { name, .. } in after.iter().chain(lost).take(MAX_OUTPUTS) {
        let spelled = |lanes: Option<Vec<_>>| match lanes {
            Some(lanes) => Component::list(&lanes),
            None => "not written".into(),
        };
        match (lanes(before, name), lanes(after, name)) {
            (Some(old), Some(new)) if has_same_bits(&old, &new) => {
                let text = format!("{name} = {}", Component::list(&new));
                outputs.push(OutputText { text, differs: false });
            }
            (Some(old), Some(new)) if old.len() == new.len() && (2..=4).contains(&new.len()) => {
                for ((&old, &new), letter) in old.iter().zip(&new).zip("xyzw".chars()) {
                    if !has_same_bits(&[old], &[new]) {
                        let text = format!("{name}.{letter} = {old} → {new}");
                        outputs.push(OutputText { text, differs: true });
                    }
                }
            }
            (old, new) => {
                let text = format!("{name} = {} → {}", spelled(old), spelled(new));
                outputs.push(OutputText { text, differs: true });
            }
        }
    }
    outputs.sort_by_key(|output| !output.differs);
    outputs
}
