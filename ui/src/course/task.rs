//! Things to do in the debugger, which count as done when the screen shows their result.

use super::names::find;
use super::question::{decided, spells};
use anyhow::{Result, ensure};
use nirscope_core::bisect::Verdict;
use nirscope_core::interp::Component;
use nirscope_core::passes::Outcome;
use nirscope_core::print::{Line, Side};
use nirscope_core::stepper::lens::Lens;
use nirscope_core::stepper::{Comparison, Reading, Timeline, Values};
use serde::Deserialize;
use std::collections::BTreeMap;

const SIDES: [Side; 2] = [Side::Before, Side::After];

/// All of its conditions must hold at once.
#[derive(Deserialize, Default, PartialEq)]
#[serde(deny_unknown_fields, default)]
pub struct Task {
    pub ask: String,
    pass: Option<String>,
    options: BTreeMap<String, String>,
    changes: Vec<String>,
    keeps: Vec<String>,
    removes: Vec<String>,
    errors: Option<bool>,
    cursor: Option<String>,
    #[serde(deserialize_with = "super::names::lens")]
    lens: Option<Lens>,
    runs: Vec<String>,
    values: BTreeMap<String, String>,
    outputs_differ: Option<bool>,
    finding: Option<bool>,
    report: bool,
}

/// What the learner has on the screen.
pub struct Situation<'a> {
    pub timeline: &'a Timeline,
    pub shown: &'a Comparison,
    pub cursor: Option<(Side, Line)>,
    pub lens: Option<Lens>,
    pub values: Option<&'a Values>,
    pub has_saved_report: bool,
}

/// What is still missing, in words.
type Check = Result<(), String>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl Task {
    pub(super) fn check(&self, shown: &Comparison) -> Result<()> {
        ensure!(!self.ask.is_empty(), "it needs `ask`");
        ensure!(*self != Self { ask: self.ask.clone(), ..Self::default() }, "it needs a condition");
        let names = [&self.changes, &self.keeps, &self.removes, &self.runs].into_iter().flatten();
        names
            .chain(&self.cursor)
            .chain(self.values.keys())
            .try_for_each(|name| find(shown, &SIDES, name).map(drop))
    }

    /// The first condition that does not hold, and why.
    pub fn missing(&self, now: &Situation) -> Option<String> {
        self.on_pass(now).and_then(|()| self.on_view(now)).and_then(|()| self.on_results(now)).err()
    }

    fn on_pass(&self, now: &Situation) -> Check {
        let (shown, step) = (now.shown, now.shown.position.step);
        let (name, invocation) = (now.timeline.summary(step).name, now.timeline.invocation(step));
        if let Some(pass) = &self.pass {
            require(name == pass, || format!("The step in view is {name}, not {pass}."))?;
        }
        for (names, acts) in [(&self.changes, true), (&self.keeps, false)] {
            for name in names {
                let line = find(shown, &[Side::Before], name).ok().map(|(_, line)| line);
                let decision =
                    shown.run.as_ref().zip(line).and_then(|(run, line)| decided(run, line));
                let (acted, reason) =
                    decision.ok_or(format!("No pass looks at {name} in this step."))?;
                require(acted == acts, || reason)?;
            }
        }
        for (key, wanted) in &self.options {
            let value = invocation.and_then(|invocation| invocation.get(key));
            require(value == Some(wanted), || {
                format!("{key} is {}.", value.unwrap_or("no option of this step"))
            })?;
        }
        self.removes
            .iter()
            .try_for_each(|name| survivor(now.timeline, name).map_or(Ok(()), Err))?;
        match (self.errors, shown.faults.first()) {
            (Some(true), None) => Err("This step has no errors.".into()),
            (Some(false), Some(fault)) => Err(fault.to_string()),
            _ => Ok(()),
        }
    }

    fn on_view(&self, now: &Situation) -> Check {
        if let Some(lens) = self.lens {
            require(now.lens == Some(lens), || format!("The {lens} lens is not on."))?;
        }
        let at = now.cursor.and_then(|place| now.shown.name(place));
        require(self.cursor.is_none() || self.cursor == at, || {
            format!("The cursor is on {}.", at.as_deref().unwrap_or("another line"))
        })
    }

    fn on_results(&self, now: &Situation) -> Check {
        let (shown, values) = (now.shown, || now.values.ok_or("No values are shown.".to_owned()));
        let lanes = |name: &str| {
            let place = find(shown, &[Side::After, Side::Before], name)
                .map_err(|error| error.to_string())?;
            match values()?.reading(place) {
                Some(Reading::Ran(lanes)) => Ok(lanes),
                _ => Err(format!("{name} does not run on these inputs.")),
            }
        };
        self.runs.iter().try_for_each(|name| lanes(name).map(drop))?;
        for (name, wanted) in &self.values {
            let lanes = lanes(name)?;
            require(spells(wanted, &lanes), || format!("{name} is {}.", Component::list(&lanes)))?;
        }
        if let Some(wanted) = self.outputs_differ {
            let values = values()?;
            let differ =
                values.evaluation(Side::Before).outputs != values.evaluation(Side::After).outputs;
            let how = if differ { "other outputs than" } else { "the same outputs as" };
            require(differ == wanted, || format!("On these inputs, the step gives {how} before."))?;
        }
        match (self.finding, now.timeline.verdict(shown.position.step).as_deref()) {
            (Some(_), None) => return Err("This step has not been bisected as it is now.".into()),
            (Some(true), Some(Verdict::Same(_) | Verdict::SameCode)) => {
                return Err("Bisecting found no difference in this step.".into());
            }
            (Some(false), Some(Verdict::Differs(finding))) => {
                return Err(format!("Still, {}.", finding.symptom));
            }
            (Some(_), Some(Verdict::Unknown(cause))) => {
                return Err(format!("Bisecting cannot tell: {cause}."));
            }
            _ => {}
        }
        require(!self.report || now.has_saved_report, || "No report has been saved.".into())
    }
}

/// Why a value is still there after the last step: a refusal if a pass made one.
fn survivor(timeline: &Timeline, name: &str) -> Option<String> {
    let last = timeline.shader(timeline.steps().next_back()?);
    let mut instrs =
        last.bodies().flat_map(|(id, body)| body.instrs().map(move |instr| (id, instr)));
    let (function, instr) = instrs.find(|&(id, instr)| last.functions[id][instr].name() == name)?;
    let runs = timeline.steps().filter_map(|step| timeline.run(step));
    let decisions = runs.filter_map(|run| Some((run, run.decision(function, instr)?)));
    let telling = decisions.filter(|(_, decision)| decision.code != "out-of-scope");
    let best = telling.min_by_key(|(_, decision)| decision.outcome != Outcome::Refused);
    let reason = best.map(|(run, decision)| {
        format!(" In {}: {}", run.invocation.pass().name, run.explain(decision))
    });
    Some(format!("{name} is still there after the last step.{}", reason.unwrap_or_default()))
}
