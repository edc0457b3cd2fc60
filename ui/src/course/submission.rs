//! Judges the learner's latest shader against the page's own, whichever step is in view.

use super::names::{find, find_on};
use super::task::{Check, Task, check_outputs, require};
use nirscope_core::bisect::{Assumption, Judgement, Settings, Verdict, judge_valid_pair};
use nirscope_core::diff::Change;
use nirscope_core::interp::Inputs;
use nirscope_core::ir::{Item, Target, validate};
use nirscope_core::passes::Outcome;
use nirscope_core::print::{Line, Side, counted, listed};
use nirscope_core::stepper::{Comparison, StepId, Timeline, Values};
use std::sync::Arc;

/// The learner's work on a task, in a form that can be judged on any thread.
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

/// The last of the steps that have been made from the page's shader.
pub(super) fn latest_step(timeline: &Timeline, start: StepId) -> StepId {
    timeline.steps().rfind(|step| step.recorded == start.recorded).unwrap_or(start)
}

impl Submission {
    pub fn judge(&self) -> Check {
        let Self { task, timeline, .. } = self;
        let latest = latest_step(timeline, self.start);
        let original = timeline.shader(StepId::recorded(self.start.recorded));
        let compared = Arc::new(timeline.compare_with(latest, &original));
        if is_edited(timeline) {
            require(latest.ran > 0, || "Your edit is of another step than the page's.".into())?;
            self.check_edit(&compared)?;
        } else {
            for name in &task.removes {
                check_removed(timeline, name)?;
            }
            if task.computes_same == Some(true) {
                check_same_results(&compared)?;
            }
        }
        self.check_shape(&compared)?;
        if let Some(wanted) = task.outputs_differ
            && latest.ran > 0
        {
            check_outputs(&Values::new(compared, &self.inputs)?, wanted)?;
        }
        Ok(())
    }

    /// Checks an edit. No pass has decided anything about it, so the diff says what became of each
    /// line.
    fn check_edit(&self, compared: &Comparison) -> Check {
        let task = &self.task;
        // A pass that has run on a broken edit does not mend it.
        let steps = Vec::from_iter(self.timeline.steps().filter(|step| step.ran > 0));
        let last_edit = steps.iter().rposition(|&step| self.timeline.invocation(step).is_none());
        let mut since = steps[last_edit.unwrap_or(0)..].iter();
        let broken = since.find(|&&step| self.timeline.summary(step).has_errors);
        let faults = broken.map(|&step| self.timeline.compare(step.into()).faults);
        let faults = faults.unwrap_or_default();
        if task.errors == Some(true) {
            require(!faults.is_empty(), || "Your shader has no errors.".into())?;
        } else if let Some(fault) = faults.first() {
            return Err(fault.to_string());
        }
        if task.forbids_other_results() {
            check_same_results(compared)?;
        } else if task.finding == Some(true) {
            let verdict = judge_results(compared)?.verdict;
            require(verdict.finding().is_some(), || "No input shows a difference.".into())?;
        }
        let is_kept = |name: &str| {
            let Ok(line) = find_on(compared, Side::Before, name) else { return false };
            let mut rows = compared.diff.rows().iter();
            rows.any(|row| row.before == Some(line) && row.change == Change::Same)
        };
        for name in &task.changes {
            require(!is_kept(name), || format!("{name} is as it was."))?;
        }
        for name in &task.keeps {
            require(is_kept(name), || format!("{name} was to stay as it is."))?;
        }
        for name in &task.removes {
            let new_name =
                successor(compared, name).and_then(|line| compared.name((Side::After, line)));
            match new_name {
                Some(new_name) if new_name == *name => {
                    return Err(format!("{name} is still there."));
                }
                Some(new_name) => return Err(format!("{name} is still there, as {new_name}.")),
                None => {}
            }
        }
        Ok(())
    }

    /// Checks which instructions the latest shader has, how many, and in which blocks.
    fn check_shape(&self, compared: &Comparison) -> Check {
        let task = &self.task;
        let shader = compared.shader(Side::After);
        for (value, block) in &task.in_block {
            let located = successor(compared, value).and_then(Line::instr);
            let (id, instr) = located.ok_or(format!("{value} is gone."))?;
            let actual_block = shader.functions[id]
                .block_of(instr)
                .map(|block| Line::Code(id, Item::Block(block)));
            require(actual_block == successor(compared, block), || {
                let name = actual_block.and_then(|line| compared.name((Side::After, line)));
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
        if let Some(limit) = task.at_most {
            let count: usize = shader.bodies().map(|(_, body)| body.instrs().count()).sum();
            require(count <= limit, || {
                format!("The shader has {}, and may have {limit}.", counted(count, "instruction"))
            })?;
        }
        if let Some(limit) = task.registers_at_most {
            let peak = compared.peak_pressure(Side::After);
            let (line, count) = peak.ok_or("The shader's registers cannot be counted.")?;
            let name = compared.name((Side::After, line)).unwrap_or_default();
            require(count <= limit, || {
                format!("After {name}, {count} registers are in use, and {limit} may be.")
            })?;
        }
        Ok(())
    }
}

/// What has become of a line of the original. A name alone would not tell, since an edit can change
/// it.
fn successor(compared: &Comparison, name: &str) -> Option<Line> {
    let (side, line) = find(compared, &[Side::Before, Side::After], name).ok()?;
    if side == Side::After { Some(line) } else { compared.diff.counterpart(side, line) }
}

fn judge_results(compared: &Comparison) -> Result<Judgement, String> {
    let [before, after] = [Side::Before, Side::After].map(|side| compared.shader(side));
    match [before, after].into_iter().flat_map(|shader| validate(shader, Target::Any)).next() {
        Some(fault) => Err(format!("The shader cannot run: {}.", fault.message)),
        None => Ok(judge_valid_pair(before, after, &Settings::default())),
    }
}

/// Checks that the results are the same. Only a clear verdict will do, on every output.
fn check_same_results(compared: &Comparison) -> Check {
    let judgement = judge_results(compared)?;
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
        Verdict::Same(_) | Verdict::SameCode => {
            if let Some(output) = judgement.uncompared.first() {
                unsure(format!("{output} was not compared"))
            } else if let Some(guess) = judgement.assumed.iter().find(is_guess) {
                unsure(format!("it would have to assume that {guess}"))
            } else {
                Ok(())
            }
        }
    }
}

/// Checks that a value is gone after the last step. If it is not, the error gives a pass's reason,
/// preferably a refusal.
fn check_removed(timeline: &Timeline, name: &str) -> Check {
    let Some(last) = timeline.steps().next_back().map(|step| timeline.shader(step)) else {
        return Ok(());
    };
    let mut instrs =
        last.bodies().flat_map(|(id, body)| body.instrs().map(move |instr| (id, instr)));
    let Some((function, instr)) =
        instrs.find(|&(id, instr)| last.functions[id][instr].name() == name)
    else {
        return Ok(());
    };
    let runs = timeline.steps().filter_map(|step| timeline.run(step));
    let decisions = runs.filter_map(|run| Some((run, run.decision(function, instr)?)));
    let in_scope = decisions.filter(|(_, decision)| decision.code != "out-of-scope");
    let best = in_scope.min_by_key(|(_, decision)| decision.outcome != Outcome::Refused);
    let reason = best.map(|(run, decision)| {
        format!(" In {}: {}", run.invocation.pass().name, run.explain(decision))
    });
    Err(format!("{name} is still there after the last step.{}", reason.unwrap_or_default()))
}
