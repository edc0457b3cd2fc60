//! The decisions of one step, in the form that both text and JSON show.

use crate::commands::selection::Selected;
use anyhow::{Context, Result, ensure};
use nirscope_core::diff::Diff;
use nirscope_core::ir::{FunctionId, InstrId, Shader};
use nirscope_core::passes::{Claim, Decision, Outcome, Run, replay_with};
use nirscope_core::print::{Line, Side};
use nirscope_core::rules::{Book, Tally};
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
    #[serde(rename = "decisions")]
    pub entries: Vec<Entry>,
    pub candidates: Vec<Weighed>,
    pub rules: Vec<Rule>,
}

/// One of the rewrites of an algebraic step.
#[derive(Serialize)]
pub struct Rule {
    pub search: String,
    pub replace: String,
    pub times: usize,
    /// Where Mesa's source has it.
    pub source: Option<String>,
    pub soundness: &'static str,
}

impl From<Tally> for Rule {
    fn from(tally: Tally) -> Self {
        let soundness = tally.soundness();
        let Tally { search, replace, times, source, .. } = tally;
        Self { search, replace, times, source, soundness }
    }
}

#[derive(Serialize)]
pub struct Entry {
    pub function: String,
    pub value: Option<String>,
    /// In the input, unless an earlier pass of the pipeline made it.
    pub line: Option<u32>,
    pub acted: bool,
    #[serde(serialize_with = "outcome_name")]
    pub outcome: Outcome,
    pub reason: &'static str,
    /// The instruction that the reason goes back to.
    pub cause: Option<String>,
    pub text: String,
    /// For a recorded step: `explained`, `observed` or `disagrees`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// For a recorded step: what its two snapshots show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
}

/// One of the preamble's candidates.
#[derive(Serialize)]
pub struct Weighed {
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

impl Report {
    pub fn of_run(run: &Run) -> Self {
        Self {
            pass: run.invocation.to_string(),
            agrees: None,
            assumed: Vec::new(),
            verdict: None,
            change: Diff::of_run(&run.before, &run.after).counts().to_string(),
            entries: run.decisions.iter().map(|decision| Entry::decided(run, decision)).collect(),
            candidates: candidates(run),
            rules: Vec::new(),
        }
    }

    /// Only the value that is asked about is traced back to its variable, since that reads the log.
    pub fn of_step(selected: &Selected, asked: Option<&str>, book: Option<&Book>) -> Result<Self> {
        let (recording, step) = (&selected.recording, selected.step);
        let earlier = recording.predecessor(step).with_context(|| {
            format!(
                "no snapshot comes before step {step}: run a pass with -p, or choose a later --step"
            )
        })?;
        let own = &recording.steps()[step];
        ensure!(!own.skipped, "NIR_SKIP kept step {step} from running");
        let before = recording.load(earlier).shader;
        let after = own.snapshot.as_ref().map(|_| selected.shader());
        let diff = Diff::between(&before, after.as_ref().unwrap_or(&before));
        let replay = recording
            .replayed_as(step)
            .and_then(|name| replay_with(book, name, &before, after.as_ref()));
        let agreeing = replay.as_ref().filter(|replay| replay.agrees);
        let inspection =
            own.pass().filter(|_| agreeing.is_none()).and_then(|name| Inspection::of(name, &diff));
        let tallies = match &inspection {
            Some(inspection) => inspection.tallies(&diff),
            None => agreeing.map_or(Vec::new(), |replay| replay.run.tallies()),
        };
        let entry = |(function, id)| {
            let observed = Entry::observed(&diff, inspection.as_ref(), function, id);
            let ours = replay
                .as_ref()
                .and_then(|replay| Some((replay, replay.run.decision(function, id)?)));
            let Some((replay, decision)) = ours else { return observed };
            observed.with_ours(Entry::decided(&replay.run, decision), replay.claim(decision, &diff))
        };
        let traced = |(function, id)| {
            let mut entry: Entry = entry((function, id));
            let is_asked = asked.is_some() && entry.value.as_deref() == asked;
            if let Some(origin) =
                is_asked.then(|| recording.origin(earlier, function, id)).flatten()
            {
                entry.text += &format!(
                    " It was an access to {} until step {}.",
                    origin.variable, origin.lowered_at
                );
            }
            entry
        };
        Ok(Self {
            pass: own.pass().unwrap_or("(no pass named)").into(),
            agrees: replay.as_ref().map(|replay| replay.agrees),
            assumed: replay.iter().flat_map(|replay| replay.assumed.clone()).collect(),
            verdict: Some(match (&replay, &inspection) {
                (Some(replay), _) => replay.verdict(),
                (None, Some(_)) if tallies.is_empty() => {
                    "The reasons are read off the snapshots.".into()
                }
                (None, Some(_)) => {
                    "The rules are read off the snapshots. With --mesa, they are Mesa's own.".into()
                }
                (None, None) => {
                    "nirscope cannot run this pass here, so it says only what the snapshots show."
                        .into()
                }
            }),
            change: diff.counts().to_string(),
            entries: before.lines().into_iter().filter_map(Line::instr).map(traced).collect(),
            candidates: agreeing.map_or(Vec::new(), |replay| candidates(&replay.run)),
            rules: tallies.into_iter().map(Rule::from).collect(),
        })
    }
}

fn candidates(run: &Run) -> Vec<Weighed> {
    let weighed = run.candidates.iter().map(|candidate| {
        let instr = &run.before.functions[candidate.function][candidate.instr];
        Weighed {
            value: instr.name(),
            opcode: instr.opcode(),
            worth: candidate.worth,
            rewrite_cost: candidate.rewrite_cost,
            size: candidate.size,
            slot: candidate.slot,
        }
    });
    weighed.collect()
}

impl Entry {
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
        let (outcome, reason) = match diff.counterpart(Side::Before, line) {
            _ if diff.replacement(line).is_some() => (Outcome::Acted, "replaced"),
            None => (Outcome::Acted, "removed"),
            Some(_) if diff.is_changed(Side::Before, line) => (Outcome::Acted, "changed"),
            Some(_) if diff.has_moved(line) => (Outcome::Acted, "moved"),
            Some(_) => (Outcome::Untouched, "unchanged"),
        };
        let text = diff.account(Side::Before, line).text;
        let (claim, observed) = (Some(Claim::Observed.to_string()), Some(text.clone()));
        let read = inspection.and_then(|inspection| inspection.explain(diff, Side::Before, line));
        let (reason, text) = read.map_or((reason, text), |(code, sentence)| (code, sentence.text));
        Self {
            claim,
            observed,
            ..Self::new(diff.shader(Side::Before), (function, id), outcome, reason, text)
        }
    }

    /// Joins what was observed to our own pass's decision, which leads only if it explains the
    /// step.
    fn with_ours(self, ours: Self, claim: Claim) -> Self {
        let joined = |link| format!("{} {link}: {}", self.text, ours.text);
        let entry = match claim {
            Claim::Explained => Self { observed: self.observed, ..ours },
            Claim::Observed => Self { text: joined("Our pass says"), ..self },
            Claim::Disagrees => Self { text: joined("Our pass disagrees"), ..self },
        };
        Self { claim: Some(claim.to_string()), ..entry }
    }
}
