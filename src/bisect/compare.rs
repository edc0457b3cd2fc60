//! Compares two valid snapshots, under whatever assumptions the step gives grounds for.

use super::agreement::Difference;
use super::conclusion::{Conclusion, SearchResult, assumed_cut_points};
use super::counterexample::Counterexample;
use super::{Assumption, Cause, Evidence, Finding, Judgement, Verdict, culprit, excerpts};
use crate::diff::fingerprint;
use crate::interp::{
    Harness, Inputs, MAX_STEPS, Program, Scope, Setup, decode, has_same_data_flow,
    retargets_colours,
};
use crate::ir::{Shader, Stage};
use crate::log::Neighbourhood;
use std::sync::Arc;

/// Drivers run callbacks through these, and the log then names the helper in place of the pass.
const PASS_HELPERS: [&str; 5] = [
    "nir_shader_alu_pass",
    "nir_shader_instructions_pass",
    "nir_shader_intrinsics_pass",
    "nir_shader_lower_instructions",
    "nir_shader_tex_pass",
];

/// What is known of a step from outside its two snapshots.
#[derive(Clone, Copy, Default)]
pub(super) struct StepContext<'a> {
    pub pass: Option<&'a str>,
    pub intended: Option<IntendedChange>,
    /// The predecessor was inferred.
    pub is_fork: bool,
    /// Nothing says that one pass made the later snapshot from the earlier.
    pub is_untied: bool,
    /// The snapshots come from different files.
    pub has_two_logs: bool,
    pub has_two_drivers: bool,
    /// Instructions have the same ids in both snapshots.
    pub same_ids: bool,
    pub neighbours: Option<&'a Neighbourhood<'a>>,
}

/// What a pass changes by design, and what for.
#[derive(Clone, Copy)]
pub(super) struct IntendedChange {
    pub scope: Scope,
    pub purpose: Option<&'static str>,
}

impl IntendedChange {
    pub const ANY: Self = Self { scope: Scope::Everything, purpose: None };
}

/// Two snapshots, to be compared with one set of pinned inputs.
struct SnapshotPair<'a> {
    shaders: [&'a Arc<Shader>; 2],
    programs: &'a [Arc<Program>; 2],
    context: StepContext<'a>,
    pinned: &'a Inputs,
}

/// What running the stages together shows.
enum LinkedResult {
    Same(Box<Judgement>),
    Differs,
    Undecided,
}

/// Compares two valid shaders, with each set of pinned inputs in turn.
pub(super) fn compare(
    before: &Arc<Shader>,
    after: &Arc<Shader>,
    context: StepContext,
    pinned: &[Inputs],
) -> Judgement {
    let compare =
        |before: &Arc<Shader>, after: &Arc<Shader>| compare_aligned(before, after, context, pinned);
    if !context.same_ids
        && (before.is_excerpt() || after.is_excerpt())
        && !has_same_code(before, after)
    {
        excerpts::compare([before, after], compare)
    } else {
        compare(before, after)
    }
}

fn has_same_code(before: &Arc<Shader>, after: &Arc<Shader>) -> bool {
    fn initializers(shader: &Shader) -> impl Iterator<Item = &str> {
        shader.variables.values().filter_map(|variable| variable.initializer())
    }
    fingerprint(before) == fingerprint(after)
        && initializers(before).eq(initializers(after))
        && !retargets_colours(before, after)
}

fn compare_aligned(
    before: &Arc<Shader>,
    after: &Arc<Shader>,
    context: StepContext,
    pinned: &[Inputs],
) -> Judgement {
    if has_same_code(before, after) {
        return Judgement::same_code();
    }
    let programs = &[before, after].map(decode);
    if has_same_data_flow([&programs[0], &programs[1]]) {
        return Judgement::proven(programs[0].length() + programs[1].length());
    }
    let judge = |pinned: &Inputs| {
        SnapshotPair { shaders: [before, after], programs, context, pinned }.judge()
    };
    let [first, rest @ ..] = pinned else { return judge(&Inputs::default()) };
    let mut combined = judge(first);
    for pinned in rest {
        if combined.verdict.finding().is_some() {
            break;
        }
        combined = merge(combined, judge(pinned));
    }
    combined
}

/// Combines the judgements on two sets of pinned inputs, of which the first is no finding. A
/// finding wins, then a suspect, and then a verdict of `Same`.
fn merge(mut first: Judgement, second: Judgement) -> Judgement {
    match (&first.verdict, &second.verdict) {
        (_, Verdict::Differs(_)) => second,
        (Verdict::Same(a), Verdict::Same(b)) => {
            let evidence =
                Evidence { inputs: a.inputs + b.inputs, reached: a.reached.max(b.reached), ..*a };
            first.verdict = Verdict::Same(evidence);
            first.uncompared.retain(|output| second.uncompared.contains(output));
            first.assumed.extend(second.assumed);
            first.assumed.sort();
            first.assumed.dedup();
            first
        }
        _ if first.suspect.is_some() => first,
        (Verdict::Same(_), _) if second.suspect.is_none() => first,
        _ => second,
    }
}

impl SnapshotPair<'_> {
    fn search(&self, setup: Setup) -> SearchResult {
        SearchResult::new(&[self.programs], self.pinned, setup)
    }

    fn judge(&self) -> Judgement {
        let stage = self.shaders[0].stage;
        // Drivers split a shader into parts, and move outputs into code of their own.
        let is_partial = self.context.has_two_drivers || self.is_pasted();
        let setup =
            Setup { inputs_may_move: stage != Stage::Vertex, is_partial, ..Setup::default() };
        let mut result = self.search(setup);
        let mut is_confirmed_by_pipeline = false;
        if result.changes_varyings || result.difference().is_some() {
            let is_relinked = result.changes_varyings || self.has_relinked_neighbour();
            match self.run_linked_stages(is_relinked) {
                LinkedResult::Same(judgement) => return *judgement,
                LinkedResult::Differs => {
                    is_confirmed_by_pipeline = is_relinked && !result.changes_varyings
                }
                LinkedResult::Undecided => {}
            }
        }
        if result.difference().is_some() {
            if let Some(judgement) = self.explain_by_convention(&result, setup) {
                return judgement;
            }
            result = self.reconsider(result, setup, is_confirmed_by_pipeline);
        }
        let unpaired =
            if self.context.has_two_logs { result.unpaired() } else { Default::default() };
        Judgement { unpaired, ..self.conclude(result) }
    }

    fn conclude(&self, result: SearchResult) -> Judgement {
        let SearchResult { mut harness, conclusion, .. } = result;
        let (cause, difference) = match conclusion {
            Conclusion::Same(judgement) => {
                return match judgement.assumed.iter().find_map(|assumed| self.objection_to(assumed))
                {
                    Some(cause) => Judgement::unknown(cause),
                    None => judgement,
                };
            }
            Conclusion::Undecided(cause) => return Judgement::unknown(cause),
            Conclusion::Suspect(cause, difference) if self.context.has_two_logs => {
                (cause, difference)
            }
            Conclusion::Suspect(cause, difference) => (self.excuse().unwrap_or(cause), difference),
            Conclusion::Differs(difference) => match self.excuse() {
                Some(cause) => (cause, difference),
                None => return self.finding(&mut harness, difference),
            },
        };
        Judgement::suspect(cause, difference.symptom(&harness))
    }

    /// Whether a snapshot is an excerpt that someone has chosen, and no pass here has made.
    fn is_pasted(&self) -> bool {
        !self.context.same_ids && self.shaders.iter().any(|shader| shader.is_excerpt())
    }

    /// Why a verdict of `Same` cannot rest on an assumption.
    fn objection_to(&self, assumption: &Assumption) -> Option<Cause> {
        let Assumption::CutPoint { before, after } = assumption else { return None };
        // A cut point would hide the very change that such a pass is there to make.
        if before != after
            && let Some(cause) = self.by_design()
        {
            return Some(cause);
        }
        // Without a pass, an access that goes elsewhere may be just what sets the two apart.
        let is_pasted_without_pass = self.is_pasted() && self.context.pass.is_none();
        let has_two_logs_of_one_driver = self.context.has_two_logs && !self.context.has_two_drivers;
        (is_pasted_without_pass || has_two_logs_of_one_driver).then_some(Cause::Respelled)
    }

    /// Whether the previous or the next stage changes its varyings during this step.
    fn has_relinked_neighbour(&self) -> bool {
        let Some(neighbours) = self.context.neighbours else { return false };
        neighbours.producer_has_changed() == Some(true)
            || neighbours.consumer_has_changed() == Some(true)
    }

    /// Runs the whole pipeline, if the log has the other stages on both sides of the step.
    ///
    /// A linker can move work through varyings that stay where they are. Another stage's data flow
    /// then changes too, which tells this from a fault in a varying that is hardly read.
    fn run_linked_stages(&self, is_relinked: bool) -> LinkedResult {
        let Some(neighbours) = self.context.neighbours else { return LinkedResult::Undecided };
        let is_changed_neighbour = |[before, after]: &[Arc<Program>; 2]| {
            before.stage() != self.shaders[0].stage && !has_same_data_flow([before, after])
        };
        let mut linked = LinkedResult::Undecided;
        for pipeline in neighbours.pipelines(self.shaders) {
            let pairs = Vec::from_iter(pipeline.iter().map(|pair| pair.each_ref().map(decode)));
            if !is_relinked && !pairs.iter().any(is_changed_neighbour) {
                continue;
            }
            let stages = Vec::from_iter(pairs.iter().map(|pair| &pair[..]));
            let result = SearchResult::new(&stages, self.pinned, Setup::default());
            if result.harness.has_missed_varyings() {
                continue;
            }
            match result.conclusion {
                Conclusion::Same(mut judgement) if !result.has_undefined_outputs => {
                    judgement.assumed.push(Assumption::Linked);
                    return LinkedResult::Same(judgement.into());
                }
                Conclusion::Differs(_) => linked = LinkedResult::Differs,
                _ => {}
            }
        }
        linked
    }

    /// Searches again under each convention of some GPU, and judges the step by the first one under
    /// which the difference disappears.
    fn explain_by_convention(&self, result: &SearchResult, setup: Setup) -> Option<Judgement> {
        let harness = &result.harness;
        let difference = result.difference()?;
        // Each search has its own harness, so only its name identifies an output across searches.
        let wrong_output = difference.output(harness).map(|output| output.name(harness));
        for convention in harness.conventions() {
            let retry = self.search(Setup { convention: Some(convention), ..setup });
            let Conclusion::Same(judgement) = retry.conclusion else { continue };
            // A convention that leaves the wrong output undefined has not explained it.
            if wrong_output.as_ref().is_some_and(|name| judgement.uncompared.contains(name)) {
                continue;
            }
            if self.context.pass.is_none_or(|pass| convention.suits(pass)) {
                return Some(judgement);
            }
            let symptom = difference.symptom(harness);
            return Some(Judgement::suspect(Cause::Convention(convention), symptom));
        }
        None
    }

    /// Looks again at a difference, in the light of what the pass or a linker may have changed.
    fn reconsider(
        &self,
        mut result: SearchResult,
        setup: Setup,
        is_confirmed_by_pipeline: bool,
    ) -> SearchResult {
        if let Some(IntendedChange { scope, .. }) = self.context.intended
            && scope != Scope::Everything
        {
            return self.search(Setup { scope: Some(scope), ..setup });
        }
        if result.harness.relocates_resources() {
            return self.search(Setup { scope: Some(Scope::Bindings), ..setup });
        }
        if is_confirmed_by_pipeline {
            return result;
        }
        let Some(neighbours) = self.context.neighbours else { return result };
        match neighbours.producer_has_changed() {
            Some(true) if result.harness.uses_slots(false) => {
                result = self.search(Setup { scope: Some(Scope::Inputs), ..setup });
            }
            Some(false) if result.changes_varyings => {
                result = self.search(Setup { inputs_may_move: false, ..setup });
            }
            _ => {}
        }
        let is_relinked = (result.harness.uses_slots(true)
            && neighbours.consumer_has_changed() == Some(true))
            || (result.changes_varyings && neighbours.consumer_has_changed().is_some());
        if is_relinked
            && let Some(difference) = result.difference()
            && difference.is_in_varying(&result.harness)
        {
            result.conclusion = Conclusion::Suspect(Cause::Linking, difference.clone());
        }
        result
    }

    /// The cause to give if the pass may change anything by design.
    fn by_design(&self) -> Option<Cause> {
        let Some(IntendedChange { scope: Scope::Everything, purpose }) = self.context.intended
        else {
            return None;
        };
        Some(Cause::ByDesign { pass: self.context.pass?.into(), purpose })
    }

    /// Why no difference at all can be blamed on this step.
    fn excuse(&self) -> Option<Cause> {
        if let Some(cause) = self.by_design() {
            Some(cause)
        } else if self.context.is_fork {
            Some(Cause::NewVariant)
        } else if self.context.has_two_drivers {
            Some(Cause::TwoDrivers)
        } else if self.context.is_untied {
            Some(Cause::Untied)
        } else if self.context.pass.is_some_and(|pass| PASS_HELPERS.contains(&pass)) {
            Some(Cause::Unnamed)
        } else {
            None
        }
    }

    /// Confirms a difference by running its input alone, simplifies that input, and finds the
    /// culprit.
    fn finding(&self, harness: &mut Harness, difference: Difference) -> Judgement {
        let output = difference.output(harness);
        // A run on its own is given longer to end than one in a batch.
        let Some(example) =
            Counterexample::check(harness, difference.trial.clone(), MAX_STEPS, None, output)
        else {
            return Judgement::suspect(Cause::Rounding, difference.symptom(harness));
        };
        let example = example.simplified(harness);
        let [before, after] = self.shaders.map(Arc::clone);
        let mut finding = Finding {
            before,
            after,
            symptom: example.difference.symptom(harness),
            inputs: example.inputs(harness),
            culprit: None,
            rewrite: None,
            same_ids: self.context.same_ids,
        };
        finding.culprit = culprit::find(harness, &finding.diff(), &example);
        let mut judgement = Judgement::differs(finding);
        judgement.assumed.extend(assumed_cut_points(harness));
        judgement
    }
}
