//! Runs the step in view on some inputs, lets the user change them, and puts the results in words.

use super::jobs::Lane;
use super::overlay::{Choice, Draft, Item, Menu, Overlay, Purpose, Subject};
use super::panes::Place;
use super::theme::{BOLD, FAINT};
use super::{Action, App};
use nirscope_core::interp::{Component, Inputs, Number, Output};
use nirscope_core::print::Side::{After, Before};
use nirscope_core::print::listed;
use nirscope_core::stepper::{Comparison, Reading, Turn, Values};
use ratatui::text::Span;

/// A shader that fills a buffer has more outputs than anyone would read.
const MAX_OUTPUTS: usize = 256;

/// A row of the list of inputs.
#[derive(Clone)]
pub enum InputChoice {
    Edit(String),
    Reseed,
    Save,
}

impl App {
    pub(super) fn values(&self) -> Option<&Values> {
        self.session.as_ref()?.values.as_ref().filter(|_| self.view.shows_values)?.as_ref().ok()
    }

    /// What the user or a finding has set.
    fn given_inputs(&self) -> Inputs {
        let set = self.session.as_ref().and_then(|session| session.inputs.as_ref());
        set.or(self.pinned.first()).cloned().unwrap_or_default()
    }

    pub(super) fn toggle_values(&mut self) {
        self.view.shows_values ^= true;
        self.evaluate();
    }

    /// Has the values catch up with the step and the inputs.
    pub(super) fn evaluate(&mut self) {
        let Some(panes) = self.panes().filter(|_| self.view.shows_values) else {
            return self.jobs.cancel(Lane::Values);
        };
        let (shown, inputs) = (panes.comparison.clone(), self.given_inputs());
        let seeks = self.session.as_mut().and_then(|session| session.seeks.take());
        let work = move |_: &_| {
            let mut values = Values::new(shown, &inputs)?;
            seeks.into_iter().for_each(|place| values.seek(place));
            Ok(values)
        };
        self.jobs.start(Lane::Values, "running the shader", work, |app, mut values| {
            let Some(session) = &mut app.session else { return };
            if let (Ok(new), Some(Ok(old))) = (&mut values, &session.values) {
                new.resume(old);
            }
            session.values = Some(values);
            let fresh = app.inputs_menu();
            if let Some(menu) = app.menu(Subject::Inputs) {
                menu.refill(fresh);
            }
        });
    }

    /// Goes through the rounds of the loop around the cursor, or else through the invocations.
    pub(super) fn turn(&mut self, forward: bool) {
        let place = self.panes().and_then(|panes| panes.place());
        let shows_values = self.view.shows_values;
        let values =
            self.session.as_mut().and_then(|session| session.values.as_mut()?.as_mut().ok());
        let Some(values) = values.filter(|_| shows_values) else {
            let key = self.config.keys.label(Action::Values);
            return self.say(format!("Rounds are chosen among values. {key} shows those."));
        };
        let next =
            |Turn { index, count }| if forward { index + 1 } else { index + count - 1 } % count;
        match place.and_then(|place| Some((place, values.round(place)?))) {
            Some((place, round)) => values.choose_round(place, next(round)),
            None if values.invocation().count > 1 => {
                values.choose_invocation(next(values.invocation()))
            }
            None => self.say("Put the cursor in a loop that ran, to choose its round."),
        }
    }

    pub(super) fn open_inputs(&mut self) {
        if !self.view.shows_values {
            self.toggle_values();
        }
        self.overlays.push(Overlay::Menu(self.inputs_menu()));
    }

    /// All that the two sides read.
    fn read_inputs(&self) -> Inputs {
        let mut inputs = Inputs { seed: self.given_inputs().seed, ..Inputs::default() };
        let runs =
            self.values().into_iter().flat_map(|v| [Before, After].map(|side| v.evaluation(side)));
        for (name, lanes) in runs.flat_map(|run| &run.inputs.values) {
            let known = inputs.values.entry(name.clone()).or_default();
            known.resize(known.len().max(lanes.len()), None);
            known.iter_mut().zip(lanes).for_each(|(known, lane)| *known = known.or(*lane));
        }
        inputs
    }

    fn inputs_menu(&self) -> Menu {
        let (read, given) = (self.read_inputs(), self.given_inputs());
        let width = read.values.keys().map(String::len).max().unwrap_or(0).min(40);
        let inputs = read.values.iter().map(|(name, lanes)| {
            let origin = if given.values.contains_key(name) { "" } else { "  from the seed" };
            let name_column = Span::styled(format!("{name:width$}  "), BOLD);
            let spans = [name_column, spelled(lanes).into(), Span::styled(origin, FAINT)];
            Item::new(spans, Choice::Input(InputChoice::Edit(name.clone())))
        });
        let commands = [
            (format!("draw the others from a new seed (now {})", read.seed), InputChoice::Reseed),
            ("save these inputs".into(), InputChoice::Save),
        ];
        let commands =
            commands.map(|(text, choice)| Item::new([text.into()], Choice::Input(choice)));
        Menu::new(Subject::Inputs, "Inputs", inputs.chain(commands).collect())
    }

    pub(super) fn choose_input(&mut self, choice: InputChoice) {
        match choice {
            InputChoice::Edit(name) => {
                let now = self.read_inputs().values.get(&name).map(|lanes| spelled(lanes));
                let label = format!("{name} (now {}):", now.unwrap_or_default());
                self.overlays.push(Overlay::prompt(label, "", Purpose::Input(name)));
            }
            InputChoice::Reseed => {
                self.change_inputs(|inputs| inputs.seed = inputs.seed.wrapping_add(1))
            }
            InputChoice::Save => {
                let text = crate::inputs::to_yaml(&self.read_inputs());
                let purpose = Purpose::Save(Draft { text, is_report: false });
                self.overlays.push(Overlay::prompt("Save the inputs as:", "inputs.yaml", purpose));
            }
        }
    }

    /// Takes numbers with spaces or commas between. `_`, or no text at all, is left to the seed.
    pub(super) fn set_input(&mut self, name: String, text: &str) {
        let words = text.split([' ', ',', '(', ')', '[', ']']).filter(|word| !word.is_empty());
        let lanes = words.map(|word| (word != "_").then(|| word.parse::<Number>()).transpose());
        match lanes.collect::<Result<Vec<_>, _>>() {
            Ok(lanes) if lanes.is_empty() => {
                self.change_inputs(|inputs| drop(inputs.values.remove(&name)))
            }
            Ok(lanes) => self.change_inputs(|inputs| drop(inputs.values.insert(name, lanes))),
            Err(error) => self.complain(error),
        }
    }

    fn change_inputs(&mut self, change: impl FnOnce(&mut Inputs)) {
        let mut inputs = self.given_inputs();
        change(&mut inputs);
        self.session.iter_mut().for_each(|session| session.inputs = Some(inputs.clone()));
        self.evaluate();
    }
}

fn spelled(lanes: &[Option<Number>]) -> String {
    let words = lanes.iter().map(|lane| lane.map_or("_".into(), |number| number.to_string()));
    Vec::from_iter(words).join(", ")
}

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

/// The outputs where the border may not hold them all, and the given inputs that nothing read.
pub fn footnotes(values: &Values) -> impl Iterator<Item = String> {
    let outputs = Vec::from_iter(outputs(values).into_iter().map(|(text, _)| text));
    let [before, after] = [Before, After].map(|side| &values.evaluation(side).unread);
    let unread = listed(before.iter().filter(|name| after.contains(name)).cloned());
    let outputs = (outputs.len() > 1).then(|| format!("Outputs: {}.", outputs.join("; ")));
    outputs
        .into_iter()
        .chain((!unread.is_empty()).then(|| format!("Given, but not read here: {unread}.")))
}

/// Each output, and whether it differs between the sides. Those that do come first, lane by lane.
pub fn outputs(values: &Values) -> Vec<(String, bool)> {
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
