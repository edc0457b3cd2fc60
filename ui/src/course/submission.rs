//! Judges the learner's latest shader against the page's input, whichever step is in view.

use super::names::find;
use super::task::{Check, Task, on_outputs, require};
use nirscope_core::bisect::{Assumption, Judgement, Settings, Verdict, judge_pair};
use nirscope_core::diff::Change;
use nirscope_core::interp::Inputs;
use nirscope_core::ir::{Item, Target, validate};
use nirscope_core::passes::Outcome;
use nirscope_core::print::{Line, Side, counted, listed};
use nirscope_core::stepper::{Comparison, StepId, Timeline, Values};
use std::sync::Arc;

/// All that is needed to judge, on any thread.
pub struct Submission {
    pub task: Task,
    pub timeline: Timeline,
    /// The step that the page opened on.
    pub start: StepId,
    pub inputs: Inputs,
}

pub(super) fn is_edited(timeline: &Timeline) -> bool {
    timeline.steps().any(|step| step.ran > 0 && timeline.invocation(step).is_none())
}

/// The last of the steps that have been made from the page's input.
pub(super) fn latest(timeline: &Timeline, start: StepId) -> StepId {
    timeline.steps().rfind(|step| step.recorded == start.recorded).unwrap_or(start)
}

impl Submission {
    pub fn judge(&self) -> Check {
        let (task, timeline) = (&self.task, &self.timeline);
        let (latest, is_edited) = (latest(timeline, self.start), is_edited(timeline));
        let input = timeline.shader(StepId::recorded(self.start.recorded));
        let compared = Arc::new(timeline.compare_with(latest, &input));
        if is_edited {
            require(latest.ran > 0, || "Your edit is of another step than the page's.".into())?;
            self.on_edit(&compared)?;
        } else {
            task.removes.iter().try_for_each(|name| is_removed(timeline, name))?;
            if task.computes_same == Some(true) {
                computes_same(&compared)?;
            }
        }
        self.on_shape(&compared)?;
        match task.outputs_differ {
            Some(wanted) if latest.ran > 0 => {
                on_outputs(&Values::new(compared, &self.inputs)?, wanted)
            }
            _ => Ok(()),
        }
    }

    /// No pass has decided anything about an edit, so the diff says what became of each line.
    fn on_edit(&self, compared: &Comparison) -> Check {
        let task = &self.task;
        // A pass that has run on a broken edit does not mend it.
        let steps = Vec::from_iter(self.timeline.steps().filter(|step| step.ran > 0));
        let last_edit = steps.iter().rposition(|&step| self.timeline.invocation(step).is_none());
        let mut since = steps[last_edit.unwrap_or(0)..].iter();
        let broken = since.find(|&&step| self.timeline.summary(step).has_errors);
        let faults = broken.map(|&step| self.timeline.compare(step.into()).faults);
        match (task.errors, faults.unwrap_or_default().first()) {
            (Some(true), None) => return Err("Your shader has no errors.".into()),
            (Some(true), Some(_)) | (_, None) => {}
            (_, Some(fault)) => return Err(fault.to_string()),
        }
        if task.forbids_other_results() {
            computes_same(compared)?;
        } else if task.finding == Some(true) {
            let verdict = judged(compared)?.verdict;
            require(verdict.finding().is_some(), || "No input shows a difference.".into())?;
        }
        let is_kept = |name: &str| {
            let line = find(compared, &[Side::Before], name).ok().map(|(_, line)| line);
            let mut rows = compared.diff.rows().iter();
            line.is_some() && rows.any(|row| row.before == line && row.change == Change::Same)
        };
        for name in &task.changes {
            require(!is_kept(name), || format!("{name} is as it was."))?;
        }
        for name in &task.keeps {
            require(is_kept(name), || format!("{name} was to stay as it is."))?;
        }
        for name in &task.removes {
            let now = successor(compared, name).and_then(|line| compared.name((Side::After, line)));
            match now {
                Some(now) if now == *name => return Err(format!("{name} is still there.")),
                Some(now) => return Err(format!("{name} is still there, as {now}.")),
                None => {}
            }
        }
        Ok(())
    }

    /// What the latest shader has, how much of it, and where.
    fn on_shape(&self, compared: &Comparison) -> Check {
        let (task, shader) = (&self.task, compared.shader(Side::After));
        for (value, block) in &task.in_block {
            let found = successor(compared, value).and_then(Line::instr);
            let (id, instr) = found.ok_or(format!("{value} is gone."))?;
            let home =
                shader.functions[id].block_of(instr).map(|own| Line::Code(id, Item::Block(own)));
            require(home == successor(compared, block), || {
                let name = home.and_then(|line| compared.name((Side::After, line)));
                format!("{value} is in {}.", name.unwrap_or_default())
            })?;
        }
        for opcode in task.without.iter().map(|opcode| opcode.trim_start_matches('@')) {
            let mut instrs =
                shader.bodies().flat_map(|(_, body)| body.instrs_and_heads().map(|id| &body[id]));
            if let Some(instr) = instrs.find(|instr| instr.opcode() == opcode) {
                let which = if instr.def.is_some() {
                    format!("{opcode} {}", instr.name())
                } else {
                    opcode.into()
                };
                return Err(format!("The {which} is still there."));
            }
        }
        if let Some(most) = task.at_most {
            let count: usize = shader.bodies().map(|(_, body)| body.instrs().count()).sum();
            require(count <= most, || {
                format!("The shader has {}, and may have {most}.", counted(count, "instruction"))
            })?;
        }
        if let Some(most) = task.registers_at_most {
            let peak = compared.peak_pressure(Side::After);
            let (line, count) = peak.ok_or("The shader's registers cannot be counted.")?;
            let name = compared.name((Side::After, line)).unwrap_or_default();
            require(count <= most, || {
                format!("After {name}, {count} registers are in use, and {most} may be.")
            })?;
        }
        Ok(())
    }
}

/// What has become of a line of the input. A name alone would not tell, since an edit can change it.
fn successor(compared: &Comparison, name: &str) -> Option<Line> {
    let (side, line) = find(compared, &[Side::Before, Side::After], name).ok()?;
    if side == Side::After { Some(line) } else { compared.diff.counterpart(side, line) }
}

fn judged(compared: &Comparison) -> Result<Judgement, String> {
    let [before, after] = [Side::Before, Side::After].map(|side| compared.shader(side));
    match [before, after].into_iter().flat_map(|shader| validate(shader, Target::Any)).next() {
        Some(fault) => Err(format!("The shader cannot run: {}.", fault.message)),
        None => Ok(judge_pair(before, after, &Settings::default())),
    }
}

/// Only a clear verdict will do, on every output.
fn computes_same(compared: &Comparison) -> Check {
    let judgement = judged(compared)?;
    let unsure =
        |why: String| Err(format!("nirscope cannot tell that the results are the same: {why}."));
    let is_guess = |assumed: &&Assumption| {
        matches!(assumed, Assumption::CutPoint { .. } | Assumption::MovedOutput { .. })
    };
    match judgement.verdict {
        Verdict::Differs(finding) => {
            let given = listed(crate::files::inputs::lines(&finding.inputs));
            let lead = if given.is_empty() { String::new() } else { format!(" with {given},") };
            Err(format!("The results have changed:{lead} {}.", finding.symptom))
        }
        Verdict::Unknown(cause) => unsure(cause),
        _ if let Some(output) = judgement.uncompared.first() => {
            unsure(format!("{output} was not compared"))
        }
        _ if let Some(guess) = judgement.assumed.iter().find(is_guess) => {
            unsure(format!("it would have to assume that {guess}"))
        }
        Verdict::Same(_) | Verdict::SameCode => Ok(()),
    }
}

/// Says why a value is still there after the last step: with a refusal, if a pass made one.
fn is_removed(timeline: &Timeline, name: &str) -> Check {
    let Some(last) = timeline.steps().next_back().map(|step| timeline.shader(step)) else {
        return Ok(());
    };
    let mut instrs =
        last.bodies().flat_map(|(id, body)| body.instrs().map(move |instr| (id, instr)));
    let Some((function, instr)) = instrs.find(|&(id, own)| last.functions[id][own].name() == name)
    else {
        return Ok(());
    };
    let runs = timeline.steps().filter_map(|step| timeline.run(step));
    let decisions = runs.filter_map(|run| Some((run, run.decision(function, instr)?)));
    let telling = decisions.filter(|(_, decision)| decision.code != "out-of-scope");
    let best = telling.min_by_key(|(_, decision)| decision.outcome != Outcome::Refused);
    let reason = best.map(|(run, decision)| {
        format!(" In {}: {}", run.invocation.pass().name, run.explain(decision))
    });
    Err(format!("{name} is still there after the last step.{}", reason.unwrap_or_default()))
}
