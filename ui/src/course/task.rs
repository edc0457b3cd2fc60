//! Things to do in the debugger, and those of their conditions that the screen shows.
//! `submission.rs` has the conditions on the learner's latest shader, which take longer.

use super::names::{find, find_on};
use super::question::{are_alike, decided};
use super::scene::Scene;
use super::submission::{is_edited, latest_step};
use anyhow::{Result, ensure};
use nirscope_core::bisect::Verdict;
use nirscope_core::interp::Component;
use nirscope_core::print::{Line, Side};
use nirscope_core::stepper::lens::Lens;
use nirscope_core::stepper::{Comparison, Reading, State, Timeline, Values};
use serde::Deserialize;
use std::collections::BTreeMap;

const SIDES: [Side; 2] = [Side::Before, Side::After];

/// Something to do in the debugger. All of its conditions must hold at once.
#[derive(Clone, Deserialize, Default, PartialEq)]
#[serde(deny_unknown_fields, default)]
pub struct Task {
    pub ask: String,
    pub(super) by: Option<Means>,
    pub(super) pass: Option<String>,
    pub(super) options: BTreeMap<String, String>,
    pub(super) changes: Vec<String>,
    pub(super) keeps: Vec<String>,
    pub(super) removes: Vec<String>,
    pub(super) errors: Option<bool>,
    cursor: Option<String>,
    #[serde(deserialize_with = "super::names::lens")]
    lens: Option<Lens>,
    runs: Vec<String>,
    values: BTreeMap<String, String>,
    pub(super) outputs_differ: Option<bool>,
    pub(super) finding: Option<bool>,
    report: bool,
    pub(super) computes_same: Option<bool>,
    pub(super) in_block: BTreeMap<String, String>,
    pub(super) at_most: Option<usize>,
    pub(super) registers_at_most: Option<u32>,
    pub(super) without: Vec<String>,
}

/// What the learner may change.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Means {
    Inputs,
    Passes,
    Hand,
}

/// What the learner has on the screen.
pub struct Situation<'a> {
    pub timeline: &'a Timeline,
    pub shown: &'a Comparison,
    /// The line that the learner has given as an answer.
    pub picked: Option<(Side, Line)>,
    pub lens: Option<Lens>,
    pub values: Option<&'a Values>,
    /// Bisecting has chosen the inputs, and the learner has not changed them since.
    pub has_found_inputs: bool,
    pub has_saved_report: bool,
}

/// The result of checking a condition. The error tells the learner what is still missing.
pub type Check = Result<(), String>;

pub(super) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl Task {
    /// Checks that the task is well formed, and that the shader has the lines that it names.
    pub(super) fn check(&self, shown: &Comparison) -> Result<()> {
        ensure!(!self.ask.is_empty(), "it needs `ask`");
        let empty = Self { ask: self.ask.clone(), by: self.by, ..Self::default() };
        ensure!(*self != empty, "it needs a condition");
        let names = [&self.changes, &self.keeps, &self.removes, &self.runs].into_iter().flatten();
        let placed = self.in_block.iter().flat_map(|(value, block)| [value, block]);
        for name in names.chain(&self.cursor).chain(self.values.keys()).chain(placed) {
            find(shown, &SIDES, name)?;
        }
        Ok(())
    }

    /// Whether the learner answers it by picking a line.
    pub fn needs_pick(&self) -> bool {
        self.cursor.is_some()
    }

    pub fn is_by_hand(&self) -> bool {
        self.by == Some(Means::Hand)
    }

    pub fn depends_on_inputs(&self) -> bool {
        self.outputs_differ.is_some() || !self.runs.is_empty() || !self.values.is_empty()
    }

    /// Whether a shader that the learner has edited must still compute what the page's does.
    pub(super) fn forbids_other_results(&self) -> bool {
        let wants_a_change = [self.outputs_differ, self.finding, self.errors].contains(&Some(true))
            || !self.runs.is_empty()
            || !self.values.is_empty();
        self.computes_same.unwrap_or(!wants_a_change)
    }

    /// The first condition that does not hold, and why. `judged` is what `Submission::judge` said.
    pub fn missing(&self, scene: &Scene, situation: &Situation, judged: &Check) -> Check {
        self.check_means(scene, situation)?;
        if is_edited(situation.timeline) {
            judged.clone()?;
            let is_in_view =
                situation.shown.position.step == latest_step(situation.timeline, scene.step);
            let needs_view =
                self.pass.is_some() || !self.runs.is_empty() || !self.values.is_empty();
            require(is_in_view || !needs_view, || "Go to your latest step.".into())?;
            self.check_pass(situation)?;
        } else {
            self.check_pass(situation)?;
            self.check_decisions(situation)?;
            judged.clone()?;
            self.check_verdict(situation)?;
        }
        self.check_view(situation)?;
        self.check_values(scene, situation)
    }

    fn check_means(&self, scene: &Scene, situation: &Situation) -> Check {
        let passes = |timeline: &Timeline| {
            let ran =
                timeline.steps().filter(|&step| timeline.summary(step).state != State::Skipped);
            Vec::from_iter(ran.filter_map(|step| timeline.invocation(step).cloned()))
        };
        let has_other_passes = passes(situation.timeline) != passes(&scene.timeline);
        let (is_broken, means) = match self.by {
            None => return Ok(()),
            Some(Means::Inputs) => {
                (is_edited(situation.timeline) || has_other_passes, "the inputs")
            }
            Some(Means::Passes) => (is_edited(situation.timeline), "passes, with no edit"),
            Some(Means::Hand) => (has_other_passes, "an edit of your own, with no pass"),
        };
        require(!is_broken, || format!("This task is to be done with {means}. Undo your change."))?;
        if self.by == Some(Means::Inputs) {
            require(!situation.has_found_inputs, || {
                "Those inputs are bisect's. Give your own.".into()
            })?;
            require(situation.shown.position == scene.step.into(), || {
                "Go back to the step that the page opened on.".into()
            })?;
        }
        Ok(())
    }

    fn check_pass(&self, situation: &Situation) -> Check {
        let step = situation.shown.position.step;
        let summary = situation.timeline.summary(step);
        let invocation = situation.timeline.invocation(step);
        if let Some(pass) = &self.pass {
            let name = summary.name;
            require(name == pass, || format!("The step in view is {name}, not {pass}."))?;
            require(summary.state != State::Skipped, || format!("{name} is switched off."))?;
        }
        for (key, wanted) in &self.options {
            let value = invocation.and_then(|invocation| invocation.get(key));
            require(value == Some(wanted), || {
                format!("{key} is {}.", value.unwrap_or("no option of this step"))
            })?;
        }
        Ok(())
    }

    /// Checks what the pass in view did.
    fn check_decisions(&self, situation: &Situation) -> Check {
        let shown = situation.shown;
        for (names, acts) in [(&self.changes, true), (&self.keeps, false)] {
            for name in names {
                let decision = match (&shown.run, find_on(shown, Side::Before, name)) {
                    (Some(run), Ok(line)) => decided(run, line),
                    _ => None,
                };
                let (acted, reason) =
                    decision.ok_or(format!("No pass looks at {name} in this step."))?;
                require(acted == acts, || reason)?;
            }
        }
        let mut ran = situation.timeline.steps().filter(|step| step.ran > 0);
        match (self.errors, shown.faults.first()) {
            (Some(true), None) => Err("This step has no errors.".into()),
            (Some(false), Some(fault)) => Err(fault.to_string()),
            (Some(false), None) if ran.any(|step| situation.timeline.summary(step).has_errors) => {
                Err("Another step has errors.".into())
            }
            _ => Ok(()),
        }
    }

    fn check_verdict(&self, situation: &Situation) -> Check {
        let step = situation.shown.position.step;
        match (self.finding, situation.timeline.verdict(step).as_deref()) {
            (Some(_), None) => Err("This step has not been bisected as it is now.".into()),
            (Some(true), Some(Verdict::Same(_) | Verdict::SameCode)) => {
                Err("Bisecting found no difference in this step.".into())
            }
            (Some(false), Some(Verdict::Differs(finding))) => {
                Err(format!("Still, {}.", finding.symptom))
            }
            (Some(_), Some(Verdict::Unknown(cause))) => {
                Err(format!("Bisecting cannot tell: {cause}."))
            }
            (Some(false), _) if situation.timeline.culprits().any(|culprit| culprit.ran > 0) => {
                Err("Another step changes the results.".into())
            }
            _ => Ok(()),
        }
    }

    fn check_view(&self, situation: &Situation) -> Check {
        if let Some(lens) = self.lens {
            require(situation.lens == Some(lens), || format!("The {lens} lens is not on."))?;
        }
        if let Some(wanted) = &self.cursor {
            let picked = situation.picked.ok_or("No line has been picked.")?;
            let name = situation.shown.name(picked);
            require(name.as_ref() == Some(wanted), || match name {
                Some(name) => format!("It is not {name}."),
                None => "That line is no instruction, and no block's first.".into(),
            })?;
        }
        require(!self.report || situation.has_saved_report, || "No report has been saved.".into())
    }

    fn check_values(&self, scene: &Scene, situation: &Situation) -> Check {
        let shown = situation.shown;
        let values = || situation.values.ok_or("No values are shown.".to_owned());
        let lanes = |name: &str| {
            let place = find(shown, &[Side::After, Side::Before], name)
                .map_err(|error| error.to_string())?;
            match values()?.reading(place) {
                Some(Reading::Ran(lanes)) => Ok(Component::list(&lanes)),
                _ => Err(format!("{name} does not run on these inputs.")),
            }
        };
        for name in &self.runs {
            lanes(name)?;
        }
        for (name, wanted) in &self.values {
            let lanes = lanes(name)?;
            require(are_alike(wanted, &lanes), || format!("{name} is {lanes}."))?;
        }
        // With nothing run here, there is no latest shader to judge but the step in view.
        if let Some(wanted) = self.outputs_differ
            && latest_step(situation.timeline, scene.step).ran == 0
        {
            check_outputs(values()?, wanted)?;
        }
        Ok(())
    }
}

pub(super) fn check_outputs(values: &Values, should_differ: bool) -> Check {
    let differ = values.evaluation(Side::Before).outputs != values.evaluation(Side::After).outputs;
    let how = if differ { "differ" } else { "are the same" };
    require(differ == should_differ, || {
        format!("On these inputs, the outputs before and after {how}.")
    })
}
