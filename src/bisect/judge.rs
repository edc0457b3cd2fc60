//! Judges one step: a step of a log, a pass run here, or any two shaders.

use super::compare::{IntendedChange, StepContext, compare};
use super::{Assumption, Finding, Judgement, Settings, Verdict};
use crate::interp::designed_change;
use crate::ir::{Invalid, Shader, Target, validate};
use crate::log::{Diagnostic, Parsed, Problem, Recording};
use crate::passes::Run;
use std::sync::Arc;

/// This pass reports no progress if it rewrites only constants, so the next snapshot shows its
/// work.
const SILENT_PASS: &str = "nir_lower_int_to_float";

/// Compares a recorded step with its predecessor. A step that printed nothing has no verdict, and
/// nor has a shader's first snapshot if it is valid.
#[doc(hidden)]
pub fn judge_step(recording: &Recording, step: usize, settings: &Settings) -> Option<Judgement> {
    let recorded = recording.steps().get(step)?;
    if recorded.snapshot.is_none() || recording.shader().is_text(step) {
        return None;
    }
    let fork = recording.fork(step);
    let after = recording.load(step);
    let earlier = fork.or_else(|| recording.predecessor(step));
    let before = earlier.map(|earlier| recording.load(earlier));
    if has_errors(&after) && recording.shader().is_between_passes(step) {
        let complaint = "the snapshot was taken between passes, where the IR need not be valid";
        return Some(Judgement::broken(complaint));
    }
    if has_errors(&after) || before.as_ref().is_some_and(has_errors) {
        return judge_errors(before, &after);
    }
    let (Some(earlier), Some(before)) = (earlier, before) else { return None };

    let follows_silent_pass = fork.is_none()
        && recording.steps()[earlier + 1..step].iter().any(|idle| idle.pass() == Some(SILENT_PASS));
    let pass = if follows_silent_pass { Some(SILENT_PASS) } else { recorded.pass() };
    let neighbours = recording.neighbourhood([earlier, step]);
    let context = StepContext {
        pass,
        intended: pass.and_then(|pass| intended_change(pass, settings)),
        is_fork: fork.is_some(),
        is_untied: recording.shader().is_untied(step),
        neighbours: neighbours.as_ref(),
        ..StepContext::default()
    };
    let judgement = compare(&before.shader, &after.shader, context, &settings.pinned);

    // A variant that brings no code back is not noticed until it differs from the one before it.
    if judgement.has_difference()
        && let Some(start) = recording.start_of_last_run(step)
        && start != earlier
        && let Some(variant) = judge_as_variant(&recording.load(start), &after, context, settings)
    {
        return Some(variant);
    }
    Some(judgement)
}

fn has_errors(snapshot: &Parsed) -> bool {
    snapshot.errors().next().is_some()
}

fn intended_change(pass: &str, settings: &Settings) -> Option<IntendedChange> {
    if settings.by_design.iter().any(|name| name == pass) {
        return Some(IntendedChange::ANY);
    }
    let change = designed_change(pass)?;
    Some(IntendedChange { scope: change.scope, purpose: Some(change.purpose) })
}

/// Judges a step as the start of a new variant, compiled from the snapshot `start`. Returns `None`
/// if that snapshot has errors, or if the results differ from its results too.
fn judge_as_variant(
    start: &Parsed,
    after: &Parsed,
    context: StepContext,
    settings: &Settings,
) -> Option<Judgement> {
    if has_errors(start) {
        return None;
    }
    let context = StepContext { neighbours: None, ..context };
    let mut judgement = compare(&start.shader, &after.shader, context, &settings.pinned);
    if judgement.has_difference() {
        return None;
    }
    if judgement.is_same() {
        judgement.assumed.push(Assumption::NewVariant);
    }
    Some(judgement)
}

/// Invalid IR is a finding, if the step started from valid IR and all of it could be read.
fn judge_errors(before: Option<Parsed>, after: &Parsed) -> Option<Judgement> {
    if let Some(before) = &before
        && let Some(Diagnostic { line, message, .. }) = before.errors().next()
    {
        let complaint = format!("the earlier snapshot has an error at line {line}: {message}");
        return Some(Judgement::broken(complaint));
    }
    let reported_by_mesa = after.errors().find(|error| error.problem == Problem::Reported);
    let unreadable = after
        .errors()
        .find(|error| matches!(error.problem, Problem::Unreadable | Problem::CutShort));
    if reported_by_mesa.is_none()
        && let Some(Diagnostic { line, message, .. }) = unreadable
    {
        return Some(Judgement::broken(format!("line {line} cannot be read: {message}")));
    }
    let error = reported_by_mesa.or(after.errors().next())?;
    let before = match before {
        Some(before) => before.shader,
        // Without an earlier snapshot, only Mesa's own report says that this pass is to blame.
        None if reported_by_mesa.is_some() => after.shader.clone(),
        None => return None,
    };
    let message = format!("{} (line {})", error.message, error.line);
    Some(Judgement::differs(Finding::invalid(before, after.shader.clone(), &message)))
}

/// Compares a pass run here with its input, and narrows a difference to one rewrite.
#[doc(hidden)]
pub fn judge_run(run: &Run, settings: &Settings) -> Judgement {
    let pass = run.invocation.pass();
    let context = StepContext {
        pass: Some(pass.name),
        intended: pass.changes_meaning.then_some(IntendedChange::ANY),
        same_ids: true,
        ..StepContext::default()
    };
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

    // Binary search for the number of rewrites after which the results are still the same.
    let stopped_after = |rewrites| run.invocation.with_limit(rewrites).run(&run.before).ok();
    let keeps_results = |&rewrites: &usize| {
        stopped_after(rewrites)
            .is_some_and(|run| judge(&run.before, &run).verdict.finding().is_none())
    };
    let good_rewrites = Vec::from_iter(1..run.rewrites).partition_point(keeps_results);
    if let Some(last_good) = stopped_after(good_rewrites)
        && let Some(first_bad) = stopped_after(good_rewrites + 1)
        && let Verdict::Differs(finding) = judge(&last_good.after, &first_bad).verdict
    {
        return Judgement::differs(Finding { rewrite: Some(good_rewrites + 1), ..*finding });
    }
    whole
}

/// Compares any two shaders that are meant to compute the same. As for a recorded step, the verdict
/// is unknown if the earlier one is invalid, and a finding if only the later one is.
#[doc(hidden)]
pub fn judge_pair(before: &Arc<Shader>, after: &Arc<Shader>, settings: &Settings) -> Judgement {
    // An instruction that was not read from text has line 0.
    if let Some(Invalid { line, message, .. }) = validate(before, Target::Any).first() {
        return Judgement::broken(match line {
            0 => format!("the earlier snapshot has an error: {message}"),
            _ => format!("the earlier snapshot has an error at line {line}: {message}"),
        });
    }
    if let Some(Invalid { line, message, .. }) = validate(after, Target::Any).first() {
        let message = match line {
            0 => message.clone(),
            _ => format!("{message} (line {line})"),
        };
        return Judgement::differs(Finding::invalid(before.clone(), after.clone(), &message));
    }
    judge_valid_pair(before, after, settings)
}

/// Like `judge_pair`, for shaders that the caller has validated. It may panic on any others.
#[doc(hidden)]
pub fn judge_valid_pair(
    before: &Arc<Shader>,
    after: &Arc<Shader>,
    settings: &Settings,
) -> Judgement {
    compare(before, after, StepContext::default(), &settings.pinned)
}
