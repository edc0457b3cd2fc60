//! Runs the step in view on some inputs, and lets the user change them.

use crate::screen::debugger::choice::Choice;
use crate::screen::debugger::session::DiffLine;
use crate::screen::widgets::{Item, Menu};
use crate::settings::{BOLD, FAINT};
use nirscope_core::interp::{Inputs, Number};
use nirscope_core::print::Side::{After, Before};
use nirscope_core::stepper::{Comparison, Turn, Values};
use ratatui::text::Span;
use std::sync::Arc;

#[derive(Default)]
pub struct Results {
    /// What `--input`, the user or a finding has set.
    pub inputs: Inputs,
    /// The inputs are those of a finding, and the user has not changed them.
    pub are_inputs_found: bool,
    /// What the two shaders compute, or why they cannot run. Absent until that is known.
    pub outcome: Option<Result<Values, String>>,
    /// A line whose first wrong round the next values are to show.
    pub culprit: Option<DiffLine>,
    /// A counter that goes up whenever the values change.
    pub version: usize,
}

impl Results {
    pub fn values(&self) -> Option<&Values> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    /// Returns the background work that runs a step. Its result goes to `accept`.
    pub fn run(
        &mut self,
        shown: Arc<Comparison>,
    ) -> impl FnOnce() -> Result<Values, String> + use<> {
        let inputs = self.inputs.clone();
        let culprit = self.culprit.take();
        move || {
            let mut values = Values::new(shown, &inputs)?;
            if let Some(place) = culprit {
                values.seek(place);
            }
            Ok(values)
        }
    }

    pub fn accept(&mut self, mut outcome: Result<Values, String>) {
        if let (Ok(new), Some(old)) = (&mut outcome, self.values()) {
            new.resume(old);
        }
        self.outcome = Some(outcome);
        self.version += 1;
    }

    /// Goes through the rounds of the loop around a line, or else through the invocations.
    /// Returns whether there are any.
    pub fn change_round(&mut self, place: Option<DiffLine>, forward: bool) -> bool {
        let Some(Ok(values)) = &mut self.outcome else { return false };
        let next = |Turn { index, count }| {
            if forward { (index + 1) % count } else { (index + count - 1) % count }
        };
        if let Some(place) = place
            && let Some(round) = values.round(place)
        {
            values.choose_round(place, next(round));
        } else if values.invocation().count > 1 {
            values.choose_invocation(next(values.invocation()));
        } else {
            return false;
        }
        self.version += 1;
        true
    }

    /// The inputs that either side has read, with their values.
    pub fn read_inputs(&self) -> Inputs {
        let mut inputs = Inputs { seed: self.inputs.seed, ..Inputs::default() };
        let Some(values) = self.values() else { return inputs };
        for side in [Before, After] {
            for (name, lanes) in &values.evaluation(side).inputs.values {
                let merged = inputs.values.entry(name.clone()).or_default();
                merged.resize(merged.len().max(lanes.len()), None);
                for (merged, lane) in merged.iter_mut().zip(lanes) {
                    *merged = merged.or(*lane);
                }
            }
        }
        inputs
    }

    pub fn menu(&self) -> Menu<Choice> {
        let read = self.read_inputs();
        let width = read.values.keys().map(String::len).max().unwrap_or(0).min(40);
        let inputs = read.values.iter().map(|(name, lanes)| {
            let origin = if self.inputs.values.contains_key(name) { "" } else { "  from the seed" };
            let name_column = Span::styled(format!("{name:width$}  "), BOLD);
            let spans = [name_column, spelled(lanes).into(), Span::styled(origin, FAINT)];
            Item::new(spans, Choice::EditInput(name.clone()))
        });
        let reseed = format!("draw the others from a new seed (now {})", read.seed);
        let commands = [
            Item::new([reseed.into()], Choice::Reseed),
            Item::new(["save these inputs".into()], Choice::SaveInputs),
        ];
        Menu::new("Inputs", inputs.chain(commands).collect()).live()
    }

    /// Sets an input to numbers with spaces or commas between them. A component that is `_` is left
    /// to the seed, and so is the whole input if the text is empty.
    pub fn set(&mut self, name: String, text: &str) -> Result<(), String> {
        let words = text.split([' ', ',', '(', ')', '[', ']']).filter(|word| !word.is_empty());
        let mut lanes = Vec::new();
        for word in words {
            lanes.push(if word == "_" { None } else { Some(word.parse::<Number>()?) });
        }
        self.are_inputs_found = false;
        if lanes.is_empty() {
            self.inputs.values.remove(&name);
        } else {
            self.inputs.values.insert(name, lanes);
        }
        Ok(())
    }
}

pub fn spelled(lanes: &[Option<Number>]) -> String {
    let words = lanes.iter().map(|lane| lane.map_or("_".into(), |number| number.to_string()));
    Vec::from_iter(words).join(", ")
}
