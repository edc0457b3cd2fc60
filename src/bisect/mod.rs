//! Finds the steps that change a shader's results, by running both of their snapshots.

mod agreement;
mod apart;
mod attempt;
mod compare;
mod culprit;
mod dependence;
mod driver;
mod edits;
mod excerpts;
mod judgement;
mod minimize;
mod origin;
mod reduce;
mod replay;
mod schedule;
mod search;
mod traces;
mod unlogged;
mod witness;

#[expect(deprecated)]
pub use crate::compat::{BY_DESIGN, check_pair, check_run, check_step};
pub use culprit::Culprit;
pub use driver::{Judged, Task, judge_all};
pub(crate) use excerpts::aligned;
pub use judgement::{Assumption, Cause, Judgement};
pub use minimize::minimize;
pub use reduce::{Reduced, reduce};
pub use schedule::schedule;
pub use unlogged::Unlogged;
pub(crate) use witness::Witness;

use crate::diff::Diff;
use crate::interp::{Inputs, Scope, designed_change};
use crate::ir::Shader;
use crate::log::{Diagnostic, Parsed, Problem, Recording};
use crate::passes::Run;
use compare::{Context, compare};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Inputs that keep their value in every run. Each set is tried in turn.
    pub pinned: Vec<Inputs>,
    /// More passes that change a shader's meaning on purpose, beyond those that are known.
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

/// This pass reports no progress if it rewrites only constants, so the next snapshot shows its work.
const UNREPORTING: &str = "nir_lower_int_to_float";

/// Compares a recorded step with its predecessor. A step that printed nothing has no verdict, and
/// nor has a shader's first snapshot if it is valid.
#[doc(hidden)]
pub fn judge_step(recording: &Recording, step: usize, settings: &Settings) -> Option<Judgement> {
    let own = recording.steps().get(step).filter(|step| step.snapshot.is_some())?;
    if recording.shader().is_text(step) {
        return None;
    }
    let (fork, after) = (recording.fork(step), recording.load(step));
    let earlier = fork.or_else(|| recording.predecessor(step));
    let before = earlier.map(|earlier| recording.load(earlier));
    if after.errors().chain(before.iter().flat_map(Parsed::errors)).next().is_some() {
        if recording.shader().is_between_passes(step) && after.errors().next().is_some() {
            let complaint = "the snapshot was taken between passes, where the IR need not be valid";
            return Some(Judgement::unknown(Cause::Broken(complaint.into())));
        }
        return judge_errors(before, &after);
    }
    let mut between = earlier.into_iter().flat_map(|earlier| &recording.steps()[earlier + 1..step]);
    let is_hidden = fork.is_none() && between.any(|idle| idle.pass() == Some(UNREPORTING));
    let pass = if is_hidden { Some(UNREPORTING) } else { own.pass() };
    let design = match pass {
        Some(pass) if settings.by_design.iter().any(|name| name == pass) => {
            Some((Scope::Everything, None))
        }
        pass => pass.and_then(designed_change).map(|change| (change.scope, Some(change.purpose))),
    };
    let neighbours = recording.neighbourhood([earlier?, step]);
    let context = Context {
        pass,
        design,
        is_fork: fork.is_some(),
        is_untied: recording.shader().is_untied(step),
        neighbours: neighbours.as_ref(),
        ..Context::default()
    };
    let judgement = compare(&before?.shader, &after.shader, context, &settings.pinned);
    if judgement.suspect.is_none() && judgement.verdict.finding().is_none() {
        return Some(judgement);
    }
    // A variant that brings no code back is not noticed until it differs from the one before it.
    let Some(start) = recording.start_of_last_run(step).filter(|&start| Some(start) != earlier)
    else {
        return Some(judgement);
    };
    let start = recording.load(start);
    if start.errors().next().is_none() {
        let context = Context { neighbours: None, ..context };
        let mut as_variant = compare(&start.shader, &after.shader, context, &settings.pinned);
        if matches!(as_variant.verdict, Verdict::Same(_) | Verdict::SameCode) {
            as_variant.assumed.push(Assumption::NewVariant);
            return Some(as_variant);
        } else if as_variant.cause.is_some() && as_variant.suspect.is_none() {
            return Some(as_variant);
        }
    }
    Some(judgement)
}

/// Invalid IR is a finding, if the step started from valid IR and all of it could be read.
fn judge_errors(before: Option<Parsed>, after: &Parsed) -> Option<Judgement> {
    let broken = |complaint| Some(Judgement::unknown(Cause::Broken(complaint)));
    let is_unread =
        |error: &&Diagnostic| matches!(error.problem, Problem::Unreadable | Problem::CutShort);
    let reported = after.errors().find(|error| error.problem == Problem::Reported);
    if let Some(Diagnostic { line, message, .. }) = before.iter().flat_map(Parsed::errors).next() {
        return broken(format!("the earlier snapshot has an error at line {line}: {message}"));
    } else if let (None, Some(Diagnostic { line, message, .. })) =
        (reported, after.errors().find(is_unread))
    {
        return broken(format!("line {line} cannot be read: {message}"));
    }
    let error = reported.or(after.errors().next())?;
    // Without an earlier snapshot, only Mesa's word says that this pass is to blame.
    let before = before.map(|before| before.shader).or(reported.map(|_| after.shader.clone()))?;
    let message = format!("{} (line {})", error.message, error.line);
    Some(Judgement::differs(Finding::invalid(before, after.shader.clone(), &message)))
}

/// Compares a pass run here with its input, and narrows a difference to one rewrite.
#[doc(hidden)]
pub fn judge_run(run: &Run, settings: &Settings) -> Judgement {
    let pass = run.invocation.pass();
    let design = pass.changes_meaning.then_some((Scope::Everything, None));
    let context = Context { pass: Some(pass.name), design, same_ids: true, ..Context::default() };
    let judge = |before: &Arc<Shader>, run: &Run| match run.invalid.first() {
        Some(fault) => {
            let finding = Finding::invalid(before.clone(), run.after.clone(), &fault.message);
            Judgement::differs(Finding { same_ids: true, ..finding })
        }
        None => compare(before, &run.after, context, &settings.pinned),
    };
    let whole = judge(&run.before, run);
    if whole.verdict.finding().is_none() {
        return whole;
    }
    let stopped = |rewrites| run.invocation.with_limit(rewrites).run(&run.before).ok();
    let is_sound = |&rewrites: &usize| {
        stopped(rewrites).is_some_and(|run| judge(&run.before, &run).verdict.finding().is_none())
    };
    let sound = Vec::from_iter(1..run.rewrites).partition_point(is_sound);
    let narrowed = stopped(sound).zip(stopped(sound + 1)).map(|(a, b)| judge(&a.after, &b));
    match narrowed.map(|judgement| judgement.verdict) {
        Some(Verdict::Differs(finding)) => {
            Judgement::differs(Finding { rewrite: Some(sound + 1), ..*finding })
        }
        _ => whole,
    }
}

/// Compares any two valid shaders that are meant to compute the same.
#[doc(hidden)]
pub fn judge_pair(before: &Arc<Shader>, after: &Arc<Shader>, settings: &Settings) -> Judgement {
    compare(before, after, Context::default(), &settings.pinned)
}
