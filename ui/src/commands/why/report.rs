//! The decisions of one step, in the form that both text and JSON show.

use crate::commands::selection::Selected;
use anyhow::{Context, Result, ensure};
use nirscope_core::diff::Diff;
use nirscope_core::ir::{FunctionId, InstrId, Shader};
use nirscope_core::passes::{Claim, Decision, Outcome, Run, replay_with};
use nirscope_core::print::{Line, Side};
use nirscope_core::rules::{RuleBook, RuleUsage};
use nirscope_core::stepper::Inspection;
use serde::{Serialize, Serializer};

#[derive(Serialize)]
pub struct Report {
    pub pass: String,
    /// For a recorded step whose pass we have: whether ours gives the same result.
    pub agrees: Option<bool>,
    pub assumed: Vec<String>,
    pub verdict: Option<String>,
    /// How many instructions were added, removed, changed and moved, as `diff` puts it.
    #[serde(skip)]
    pub change: String,
    pub decisions: Vec<Explanation>,
    pub candidates: Vec<Candidate>,
    pub rules: Vec<Rule>,
}

/// One of the rewrites of an algebraic step.
#[derive(Serialize)]
pub struct Rule {
    pub search: String,
    pub replace: String,
    pub times: usize,
    /// Where Mesa's source has the rule.
    pub source: Option<String>,
    pub soundness: &'static str,
}

impl From<RuleUsage> for Rule {
    fn from(tally: RuleUsage) -> Self {
        let soundness = tally.soundness();
        let RuleUsage { search, replace, times, source, .. } = tally;
        Self { search, replace, times, source, soundness }
    }
}

/// What the pass decided about one instruction, or what the snapshots show of it.
#[derive(Serialize)]
pub struct Explanation {
    pub function: String,
    pub value: Option<String>,
    /// The instruction's line in the log, unless an earlier pass of the pipeline made it.
    pub line: Option<u32>,
    pub acted: bool,
    #[serde(serialize_with = "outcome_name")]
    pub outcome: Outcome,
    pub reason: &'static str,
    /// The instruction that the reason goes back to.
    pub cause: Option<String>,
    pub text: String,
    /// For a recorded step: `explained`, `observed` or `disagrees`.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "claim_name")]
    pub claim: Option<Claim>,
    /// For a recorded step: what its two snapshots show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
}

/// One of the preamble's candidates.
#[derive(Serialize)]
pub struct Candidate {
    pub value: String,
    pub opcode: &'static str,
    pub worth: f32,
    pub rewrite_cost: f32,
    pub size: u32,
    pub slot: Option<u32>,
}

fn outcome_name<S: Serializer>(outcome: &Outcome, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(match outcome {
        Outcome::Acted => "acted",
        Outcome::Refused => "refused",
        Outcome::Untouched => "untouched",
    })
}

fn claim_name<S: Serializer>(claim: &Option<Claim>, serializer: S) -> Result<S::Ok, S::Error> {
    claim.map(|claim| claim.to_string()).serialize(serializer)
}

impl Report {
    pub fn of_run(run: &Run) -> Self {
        Self {
            pass: run.invocation.to_string(),
            agrees: None,
            assumed: Vec::new(),
            verdict: None,
            change: Diff::of_run(&run.before, &run.after).counts().to_string(),
            decisions: run
                .decisions
                .iter()
                .map(|decision| Explanation::decided(run, decision))
                .collect(),
            candidates: candidates(run),
            rules: Vec::new(),
        }
    }

    /// Explains a recorded step. Only the value that is asked about is traced back to its variable,
    /// since that reads the log.
    pub fn of_step(
        selected: &Selected,
        asked: Option<&str>,
        book: Option<&RuleBook>,
    ) -> Result<Self> {
        let &Selected { ref recording, step, .. } = selected;
        let earlier = recording.predecessor(step).with_context(|| {
            format!(
                "no snapshot comes before step {step}: run a pass with -p, or choose a later --step"
            )
        })?;
        let logged = &recording.steps()[step];
        ensure!(!logged.skipped, "NIR_SKIP kept step {step} from running");
        let before = recording.load(earlier).shader;
        let after = if logged.snapshot.is_some() { Some(selected.shader()) } else { None };
        let diff = Diff::between(&before, after.as_ref().unwrap_or(&before));
        let replay = recording
            .replayed_as(step)
            .and_then(|name| replay_with(book, name, &before, after.as_ref()));
        let agreeing = replay.as_ref().filter(|replay| replay.agrees);
        let inspection = match logged.pass() {
            Some(name) if agreeing.is_none() => Inspection::of(name, &diff),
            _ => None,
        };
        let tallies = match &inspection {
            Some(inspection) => inspection.tallies(&diff),
            None => agreeing.map_or(Vec::new(), |replay| replay.run.tallies()),
        };
        let mut decisions = Vec::new();
        for (function, id) in before.lines().into_iter().filter_map(Line::instr) {
            let mut explanation = Explanation::observed(&diff, inspection.as_ref(), function, id);
            if let Some(replay) = &replay
                && let Some(decision) = replay.run.decision(function, id)
            {
                let ours = Explanation::decided(&replay.run, decision);
                explanation = explanation.with_ours(ours, replay.claim(decision, &diff));
            }
            if asked.is_some()
                && explanation.value.as_deref() == asked
                && let Some(origin) = recording.origin(earlier, function, id)
            {
                explanation.text += &format!(
                    " It was an access to {} until step {}.",
                    origin.variable, origin.lowered_at
                );
            }
            decisions.push(explanation);
        }
        let verdict = if let Some(replay) = &replay {
            replay.verdict()
        } else if inspection.is_none() {
            "nirscope cannot run this pass here, so it says only what the snapshots show.".into()
        } else if tallies.is_empty() {
            "The reasons are read off the snapshots.".into()
        } else {
            "The rules are read off the snapshots. With --mesa, they are Mesa's own.".into()
        };
        Ok(Self {
            pass: logged.pass().unwrap_or("(no pass named)").into(),
            agrees: replay.as_ref().map(|replay| replay.agrees),
            assumed: replay.as_ref().map_or(Vec::new(), |replay| replay.assumed.clone()),
            verdict: Some(verdict),
            change: diff.counts().to_string(),
            decisions,
            candidates: agreeing.map_or(Vec::new(), |replay| candidates(&replay.run)),
            rules: tallies.into_iter().map(Rule::from).collect(),
        })
    }
}

fn candidates(run: &Run) -> Vec<Candidate> {
    let candidates = run.candidates.iter().map(|candidate| {
        let instr = &run.before.functions[candidate.function][candidate.instr];
        Candidate {
            value: instr.name(),
            opcode: instr.opcode(),
            worth: candidate.worth,
            rewrite_cost: candidate.rewrite_cost,
            size: candidate.size,
            slot: candidate.slot,
        }
    });
    candidates.collect()
}

impl Explanation {
    fn new(
        shader: &Shader,
        (function, id): (FunctionId, InstrId),
        outcome: Outcome,
        reason: &'static str,
        text: String,
    ) -> Self {
        let function = &shader.functions[function];
        Self {
            function: function.name.to_string(),
            value: function[id].def.map(|_| function[id].name()),
            line: Some(function[id].line).filter(|&line| line > 0),
            acted: outcome == Outcome::Acted,
            outcome,
            reason,
            cause: None,
            text,
            claim: None,
            observed: None,
        }
    }

    fn decided(run: &Run, decision: &Decision) -> Self {
        let &Decision { function, instr, outcome, code, .. } = decision;
        let cause = decision.cause.map(|cause| &run.before.functions[function][cause]);
        let cause = cause.map(|cause| match cause.def {
            Some(_) => format!("{} = {}", cause.name(), cause.opcode()),
            None if cause.line > 0 => format!("{} at line {}", cause.name(), cause.line),
            None => cause.name(),
        });
        Self {
            cause,
            ..Self::new(&run.before, (function, instr), outcome, code, run.explain(decision).text)
        }
    }

    fn observed(
        diff: &Diff,
        inspection: Option<&Inspection>,
        function: FunctionId,
        id: InstrId,
    ) -> Self {
        let line = Line::of_instr(function, id);
        let (outcome, reason) = if diff.replacement(line).is_some() {
            (Outcome::Acted, "replaced")
        } else if diff.counterpart(Side::Before, line).is_none() {
            (Outcome::Acted, "removed")
        } else if diff.is_changed(Side::Before, line) {
            (Outcome::Acted, "changed")
        } else if diff.has_moved(line) {
            (Outcome::Acted, "moved")
        } else {
            (Outcome::Untouched, "unchanged")
        };
        let text = diff.account(Side::Before, line).text;
        let observed = Some(text.clone());
        let inspected =
            inspection.and_then(|inspection| inspection.explain(diff, Side::Before, line));
        let (reason, text) = match inspected {
            Some((code, sentence)) => (code, sentence.text),
            None => (reason, text),
        };
        Self {
            claim: Some(Claim::Observed),
            observed,
            ..Self::new(diff.shader(Side::Before), (function, id), outcome, reason, text)
        }
    }

    /// Joins what was observed to our own pass's decision, which leads only if it explains the
    /// step.
    fn with_ours(self, ours: Self, claim: Claim) -> Self {
        let joined = |link| format!("{} {link}: {}", self.text, ours.text);
        let explanation = match claim {
            Claim::Explained => Self { observed: self.observed, ..ours },
            Claim::Observed => Self { text: joined("Our pass says"), ..self },
            Claim::Disagrees => Self { text: joined("Our pass disagrees"), ..self },
        };
        Self { claim: Some(claim), ..explanation }
    }
}
