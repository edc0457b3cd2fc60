//! Finds the steps that change a shader's results, by running both of their snapshots.

mod agreement;
mod culprit;
mod cuts;
mod excuses;
mod judgement;
mod probe;
mod reduce;
mod schedule;
mod search;
mod traces;
mod unlogged;

pub use culprit::Culprit;
pub use excuses::BY_DESIGN;
pub use judgement::{Assumption, Cause, Convention, Judgement};
pub use reduce::{Reduced, reduce};
pub use schedule::schedule;
pub use unlogged::Unlogged;

use crate::diff::{Diff, fingerprint};
use crate::interp::{Assumptions, Bench, Inputs};
use crate::ir::Shader;
use crate::log::{Problem, Recording};
use crate::passes::Run;
use excuses::Circumstances;
use search::{Found, search};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Inputs that keep their value in every run. Each set is tried in turn.
    pub pinned: Vec<Inputs>,
    /// More passes that change a shader's meaning on purpose, beyond [`BY_DESIGN`].
    pub by_design: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    /// Only numbering or declarations differ.
    SameCode,
    Same(Evidence),
    Differs(Box<Finding>),
    /// With the cause.
    Unknown(String),
}

/// What a verdict of `Same` rests on.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Evidence {
    /// How many inputs gave a defined output that agreed.
    pub inputs: usize,
    /// How many of the two snapshots' instructions those inputs ran, and how many there are.
    pub reached: usize,
    pub instructions: usize,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub before: Arc<Shader>,
    pub after: Arc<Shader>,
    pub symptom: Symptom,
    /// The input that shows it. Invalid IR needs none.
    pub inputs: Inputs,
    /// The earliest change that explains it.
    pub culprit: Option<Culprit>,
    /// For a pass run here: the first rewrite after which the results differ, counted from 1.
    /// `before` and `after` then stand on either side of that rewrite.
    pub rewrite: Option<usize>,
    /// Instructions have the same ids in both shaders.
    same_ids: bool,
}

#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub enum Symptom {
    /// An output component, and its value before and after.
    Output { name: String, expected: String, actual: String },
    /// The later snapshot runs on where the earlier one ends.
    Endless,
    /// With the validator's complaint.
    Invalid(String),
}

impl Verdict {
    /// `same`, `differs` or `unknown`.
    pub fn word(&self) -> &'static str {
        match self {
            Self::SameCode | Self::Same(_) => "same",
            Self::Differs(_) => "differs",
            Self::Unknown(_) => "unknown",
        }
    }

    pub fn finding(&self) -> Option<&Finding> {
        if let Self::Differs(finding) = self { Some(finding) } else { None }
    }
}

impl Finding {
    pub fn diff(&self) -> Diff {
        let diff = if self.same_ids { Diff::of_run } else { Diff::between };
        diff(&self.before, &self.after)
    }

    fn invalid(before: Arc<Shader>, after: Arc<Shader>, message: &str) -> Self {
        let (symptom, inputs) = (Symptom::Invalid(message.into()), Inputs::default());
        Self { before, after, symptom, inputs, culprit: None, rewrite: None, same_ids: false }
    }
}

impl std::fmt::Display for Symptom {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Output { name, expected, actual } => {
                write!(f, "{name} was {expected} and is now {actual}")
            }
            Self::Endless => f.write_str("the shader no longer ends"),
            Self::Invalid(message) => write!(f, "the IR is now invalid: {message}"),
        }
    }
}

/// Compares a recorded step with its predecessor. A step that printed nothing has no verdict, and
/// nor has a shader's first snapshot if it is valid.
pub fn check_step(recording: &Recording, step: usize, settings: &Settings) -> Option<Verdict> {
    let own = recording.steps().get(step).filter(|step| step.snapshot.is_some())?;
    let fork = recording.fork(step);
    let after = recording.load(step);
    let before =
        fork.or_else(|| recording.predecessor(step)).map(|earlier| recording.load(earlier));
    let unread = |error: &&crate::log::Diagnostic| {
        matches!(error.problem, Problem::Unreadable | Problem::CutShort)
    };
    let reported = after.errors().find(|error| error.problem == Problem::Reported);
    if let Some(error) = before.iter().flat_map(|before| before.errors()).next() {
        let cause =
            format!("the earlier snapshot has an error at line {}: {}", error.line, error.message);
        return Some(Verdict::Unknown(cause));
    } else if let Some(error) = after.errors().find(unread).filter(|_| reported.is_none()) {
        return Some(Verdict::Unknown(format!(
            "line {} cannot be read: {}",
            error.line, error.message
        )));
    } else if let Some(error) = reported.or(after.errors().next()) {
        // Without an earlier snapshot, only Mesa's word says that this pass is to blame.
        let before =
            before.map(|before| before.shader).or(reported.map(|_| after.shader.clone()))?;
        let message = format!("{} (line {})", error.message, error.line);
        return Some(Verdict::Differs(
            Finding::invalid(before, after.shader.clone(), &message).into(),
        ));
    }
    let listed = |pass: &&str| {
        BY_DESIGN.iter().any(|row| row.0 == *pass)
            || settings.by_design.iter().any(|name| name == pass)
    };
    let circumstances = Circumstances {
        by_design: own.pass().filter(listed),
        is_fork: fork.is_some(),
        may_be_linked: own.resumed,
        same_ids: false,
    };
    Some(compare(&before?.shader, &after.shader, circumstances, &settings.pinned))
}

/// Compares a pass run here with its input, and narrows a difference to one rewrite.
pub fn check_run(run: &Run, settings: &Settings) -> Verdict {
    let pass = run.invocation.pass();
    let by_design = pass.changes_meaning.then_some(pass.name);
    let circumstances = Circumstances { by_design, same_ids: true, ..Circumstances::default() };
    let judge = |before: &Arc<Shader>, run: &Run| match run.invalid.first() {
        Some(fault) => {
            let finding = Finding::invalid(before.clone(), run.after.clone(), &fault.message);
            Verdict::Differs(Finding { same_ids: true, ..finding }.into())
        }
        None => compare(before, &run.after, circumstances, &settings.pinned),
    };
    let whole = judge(&run.before, run);
    if whole.finding().is_none() {
        return whole;
    }
    let stopped = |rewrites| run.invocation.with_limit(rewrites).run(&run.before).ok();
    let is_sound = |&rewrites: &usize| {
        stopped(rewrites).is_some_and(|run| judge(&run.before, &run).finding().is_none())
    };
    let sound = Vec::from_iter(1..run.rewrites).partition_point(is_sound);
    let narrowed = stopped(sound).zip(stopped(sound + 1)).map(|(a, b)| judge(&a.after, &b));
    match narrowed {
        Some(Verdict::Differs(finding)) => {
            Verdict::Differs(Finding { rewrite: Some(sound + 1), ..*finding }.into())
        }
        _ => whole,
    }
}

/// Compares any two valid shaders that are meant to compute the same.
pub fn check_pair(before: &Arc<Shader>, after: &Arc<Shader>, settings: &Settings) -> Verdict {
    compare(before, after, Circumstances::default(), &settings.pinned)
}

fn compare(
    before: &Arc<Shader>,
    after: &Arc<Shader>,
    circumstances: Circumstances,
    pinned: &[Inputs],
) -> Verdict {
    let initializers = |shader: &'_ Shader| {
        Vec::from_iter(shader.variables.values().filter_map(|v| v.initializer().map(String::from)))
    };
    if fingerprint(before) == fingerprint(after) && initializers(before) == initializers(after) {
        return Verdict::SameCode;
    }
    let free = [Inputs::default()];
    let mut verdict = None;
    for pinned in if pinned.is_empty() { &free } else { pinned } {
        verdict = match (verdict, compare_on(before, after, circumstances, pinned)) {
            (_, differs @ Verdict::Differs(_)) => return differs,
            (Some(Verdict::Same(a)), Verdict::Same(b)) => {
                let (inputs, reached) = (a.inputs + b.inputs, a.reached.max(b.reached));
                Some(Verdict::Same(Evidence { inputs, reached, ..a }))
            }
            (Some(same @ Verdict::Same(_)), _) | (_, same) => Some(same),
        };
    }
    verdict.unwrap_or(Verdict::SameCode)
}

fn compare_on(
    before: &Arc<Shader>,
    after: &Arc<Shader>,
    circumstances: Circumstances,
    pinned: &Inputs,
) -> Verdict {
    let mut bench = Bench::new(&[before, after], pinned, Assumptions::default());
    let difference = match search(&mut bench, pinned.seed) {
        Found::Agreement(evidence) => return Verdict::Same(evidence),
        Found::Nothing(cause) => return Verdict::Unknown(cause),
        Found::Difference(difference) => difference,
    };
    for assumptions in bench.alternatives() {
        let mut bench = Bench::new(&[before, after], pinned, assumptions);
        if let Found::Agreement(evidence) = search(&mut bench, pinned.seed) {
            return Verdict::Same(evidence);
        }
    }
    let (before, after, same_ids) = (before.clone(), after.clone(), circumstances.same_ids);
    let (symptom, inputs) = (difference.symptom(&bench), Inputs::default());
    let mut finding =
        Finding { before, after, symptom, inputs, culprit: None, rewrite: None, same_ids };
    let diff = finding.diff();
    if let Some(excuse) = excuses::excuse(&bench, &diff, &difference, circumstances) {
        return Verdict::Unknown(format!("{excuse}; {}", finding.symptom));
    }
    let difference = difference.simplified(&mut bench);
    finding.symptom = difference.symptom(&bench);
    finding.inputs = bench.inputs(&difference.trial, &[&difference.before, &difference.after]);
    finding.culprit = culprit::find(&mut bench, &diff, &difference);
    Verdict::Differs(finding.into())
}

fn judged(verdict: Verdict) -> Judgement {
    match verdict {
        Verdict::SameCode => Judgement::same_code(),
        Verdict::Same(evidence) => Judgement::same(evidence),
        Verdict::Differs(finding) => Judgement::differs(*finding),
        Verdict::Unknown(text) => match text.split_once("; ") {
            Some((cause, _)) => Judgement::suspect(Cause::Broken(cause.into()), Symptom::Endless),
            None => Judgement::unknown(Cause::Broken(text)),
        },
    }
}

#[doc(hidden)]
pub fn judge_step(recording: &Recording, step: usize, settings: &Settings) -> Option<Judgement> {
    check_step(recording, step, settings).map(judged)
}

#[doc(hidden)]
pub fn judge_run(run: &Run, settings: &Settings) -> Judgement {
    judged(check_run(run, settings))
}

#[doc(hidden)]
pub fn judge_pair(before: &Arc<Shader>, after: &Arc<Shader>, settings: &Settings) -> Judgement {
    judged(check_pair(before, after, settings))
}
