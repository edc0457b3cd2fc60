//! Puts what a step computed into words.

use crate::screen::debugger::session::Place;
use nirscope_core::interp::{Component, Output};
use nirscope_core::print::Side::{After, Before};
use nirscope_core::print::listed;
use nirscope_core::stepper::{Comparison, Reading, Values};

/// A shader that fills a buffer has more outputs than anyone would read.
const MAX_OUTPUTS: usize = 256;

/// Some lanes in full, or else marked with `≈` and their fractions rounded, to come near a width.
pub fn abridged(lanes: &[Component], width: usize) -> String {
    let whole = Component::list(lanes);
    let rounded = |lane: &Component| match lane.to_string() {
        text if text.contains('.')
            && let Ok(value) = text.parse::<f64>() =>
        {
            let short = if value.abs() < 0.01 {
                format!("{value:.0e}")
            } else {
                format!("{:?}", (value * 100.0).round() / 100.0)
            };
            if short.len() < text.len() && value != 0.0 { short } else { text }
        }
        text => text,
    };
    let short = format!("≈({})", Vec::from_iter(lanes.iter().map(rounded)).join(" "));
    let is_shorter = lanes.iter().any(|lane| rounded(lane) != lane.to_string());
    if whole.len() > width && is_shorter { short } else { whole }
}

fn bits(lanes: &[Component]) -> impl Iterator<Item = Option<u64>> {
    lanes.iter().map(|lane| lane.is_defined.then_some(lane.bits))
}

/// What a line's counterpart computed, if that is something else.
pub fn rival_lanes(
    values: &Values,
    shown: &Comparison,
    (side, line): Place,
) -> Option<Vec<Component>> {
    let there = (side.other(), shown.diff.counterpart(side, line)?);
    match (values.reading((side, line))?, values.reading(there)?) {
        (Reading::Ran(own), Reading::Ran(other)) if !bits(&own).eq(bits(&other)) => Some(other),
        _ => None,
    }
}

/// What a line computed, with its bits.
pub fn about_line(values: &Values, shown: &Comparison, place: Place) -> Option<String> {
    let with_hex = |lanes: &[Component]| {
        let hex = |lane: &Component| match lane.is_defined {
            true => format!("{:#0width$x}", lane.bits, width = usize::from(lane.size / 4 + 2)),
            false => "undefined".into(),
        };
        let (plain, hex) =
            (Component::list(lanes), Vec::from_iter(lanes.iter().map(hex)).join(" "));
        if lanes.iter().all(|lane| lane.size == 1) { plain } else { format!("{plain} = {hex}") }
    };
    let name =
        shown.name(place).map(|name| if name == "if" { "The condition".into() } else { name })?;
    let text = match (values.reading(place)?, rival_lanes(values, shown, place)) {
        (Reading::Ran(lanes), _) if lanes.is_empty() => return None,
        (Reading::Ran(own), Some(other)) => {
            let (before, after) = if place.0 == Before { (own, other) } else { (other, own) };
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
        caveats
            .extend(run.stopped.as_ref().map(|cause| format!("The run stopped early: {cause}.")));
        caveats.extend(run.undefined.map(|site| {
            let name = shown.shader(side).functions[site.function][site.instr].name();
            format!("On these inputs the run is undefined, from {name} on.")
        }));
    }
    caveats.dedup();
    caveats
}

pub fn has_difference(values: &Values) -> bool {
    outputs(values).first().is_some_and(|(_, differs)| *differs)
}

/// The first output, and as many more as fit on the border of a pane.
pub fn border_outputs(values: &Values, width: u16) -> Vec<(String, bool)> {
    /// For the corners, the round and the invocation, and the hint that there is more to read.
    const RESERVED: usize = 40;
    let (mut outputs, mut used) = (outputs(values), RESERVED);
    let fitting = outputs.iter().take_while(|(text, _)| {
        used += text.chars().count() + 2;
        used <= width.into()
    });
    outputs.truncate(fitting.count().max(1));
    outputs
}

/// The outputs that the border does not hold, and the given inputs that nothing read.
pub fn footnotes(values: &Values, width: u16) -> impl Iterator<Item = String> {
    let others = outputs(values).into_iter().skip(border_outputs(values, width).len());
    let outputs = Vec::from_iter(others.map(|(text, _)| text));
    let [before, after] = [Before, After].map(|side| &values.evaluation(side).unread);
    let unread = listed(before.iter().filter(|name| after.contains(name)).cloned());
    let more = values.evaluation(After).outputs.len().saturating_sub(MAX_OUTPUTS);
    let rest = if more > 0 {
        format!("; and {more} more, which `nirscope eval` prints")
    } else {
        String::new()
    };
    let outputs =
        (!outputs.is_empty()).then(|| format!("More outputs: {}{rest}.", outputs.join("; ")));
    outputs
        .into_iter()
        .chain((!unread.is_empty()).then(|| format!("Given, but not read here: {unread}.")))
}

/// Each output, and whether it differs between the sides. Those that do come first, lane by lane.
fn outputs(values: &Values) -> Vec<(String, bool)> {
    let [before, after] = [Before, After].map(|side| &values.evaluation(side).outputs);
    let lanes = |outputs: &'_ [Output], name: &str| {
        outputs.iter().find(|output| output.name == name).map(|output| output.lanes.clone())
    };
    let lost = before.iter().filter(|output| lanes(after, &output.name).is_none());
    let mut outputs = Vec::new();
    for Output { name, .. } in after.iter().chain(lost).take(MAX_OUTPUTS) {
        let spelled =
            |lanes: Option<Vec<_>>| lanes.map_or("not written".into(), |l| Component::list(&l));
        match (lanes(before, name), lanes(after, name)) {
            (Some(old), Some(new)) if bits(&old).eq(bits(&new)) => {
                outputs.push((format!("{name} = {}", Component::list(&new)), false));
            }
            (Some(old), Some(new)) if old.len() == new.len() && (2..=4).contains(&new.len()) => {
                let pairs = old.chunks(1).zip(new.chunks(1)).zip("xyzw".chars());
                for ((old, new), lane) in pairs.filter(|((old, new), _)| !bits(old).eq(bits(new))) {
                    outputs.push((format!("{name}.{lane} = {} → {}", old[0], new[0]), true));
                }
            }
            (old, new) => {
                outputs.push((format!("{name} = {} → {}", spelled(old), spelled(new)), true))
            }
        }
    }
    outputs.sort_by_key(|(_, differs)| !differs);
    outputs
}
