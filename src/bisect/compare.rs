//! Compares two valid snapshots, under whatever assumptions the step gives grounds for.

use super::agreement::{Difference, Output};
use super::attempt::{Attempt, Conclusion};
use super::replay::Replay;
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
pub(super) struct Context<'a> {
    pub pass: Option<&'a str>,
    /// What the pass changes by design, and what for.
    pub design: Option<(Scope, Option<&'static str>)>,
    /// The predecessor was inferred.
    pub is_fork: bool,
    /// Nothing says that one pass made the later snapshot from the earlier.
    pub is_untied: bool,
    /// The two come from different files.
    pub is_apart: bool,
    pub has_two_drivers: bool,
    /// Instructions have the same ids in both snapshots.
    pub same_ids: bool,
    pub neighbours: Option<&'a Neighbourhood<'a>>,
}

struct Comparison<'a> {
    pair: [&'a Arc<Shader>; 2],
    programs: &'a [Arc<Program>; 2],
    context: Context<'a>,
    pinned: &'a Inputs,
}

/// What running the stages together shows.
enum Linked {
    Same(Box<Judgement>),
    Differs,
    Undecided,
}

/// Each set of pinned inputs is tried in turn.
pub(super) fn compare(
    before: &Arc<Shader>,
    after: &Arc<Shader>,
    context: Context,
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
    context: Context,
    pinned: &[Inputs],
) -> Judgement {
    if has_same_code(before, after) {
        return Judgement::same_code();
    }
    let programs = &[before, after].map(decode);
    if has_same_data_flow([&programs[0], &programs[1]]) {
        return Judgement::proven(programs[0].length() + programs[1].length());
    }
    let (free, mut all) = ([Inputs::default()], None);
    for pinned in if pinned.is_empty() { &free } else { pinned } {
        let judgement = Comparison { pair: [before, after], programs, context, pinned }.judge();
        if judgement.verdict.finding().is_some() {
            return judgement;
        }
        all = Some(match all {
            Some(earlier) => merged(earlier, judgement),
            None => judgement,
        });
    }
    all.unwrap_or(Judgement::same_code())
}

fn merged(mut a: Judgement, b: Judgement) -> Judgement {
    match (&a.verdict, &b.verdict) {
        (Verdict::Same(first), Verdict::Same(second)) => {
            let (inputs, reached) =
                (first.inputs + second.inputs, first.reached.max(second.reached));
            a.verdict = Verdict::Same(Evidence { inputs, reached, ..*first });
            a.uncompared.retain(|output| b.uncompared.contains(output));
            a.assumed.extend(b.assumed);
            a.assumed.sort();
            a.assumed.dedup();
            a
        }
        _ if a.suspect.is_some() => a,
        (Verdict::Same(_), _) if b.suspect.is_none() => a,
        _ => b,
    }
}

impl Comparison<'_> {
    fn attempt(&self, setup: Setup) -> Attempt {
        Attempt::new(&[self.programs], self.pinned, setup)
    }

    fn judge(&self) -> Judgement {
        let stage = self.pair[0].stage;
        // Drivers split a shader into parts, and move outputs into code of their own.
        let is_partial = self.context.has_two_drivers || self.is_pasted();
        let setup =
            Setup { inputs_may_move: stage != Stage::Vertex, is_partial, ..Setup::default() };
        let mut attempt = self.attempt(setup);
        let mut is_confirmed = false;
        if attempt.changes_varyings || attempt.difference().is_some() {
            let is_relinked = attempt.changes_varyings || self.is_relinked();
            match self.linked(is_relinked) {
                Linked::Same(judgement) => return *judgement,
                Linked::Differs => is_confirmed = is_relinked && !attempt.changes_varyings,
                Linked::Undecided => {}
            }
        }
        if attempt.difference().is_some() {
            if let Some(judgement) = self.by_convention(&attempt, setup) {
                return judgement;
            }
            attempt = self.reconsidered(attempt, setup, is_confirmed);
        }
        let unpaired = if self.context.is_apart { attempt.unpaired() } else { Default::default() };
        Judgement { unpaired, ..self.concluded(attempt) }
    }

    fn concluded(&self, Attempt { mut harness, conclusion, .. }: Attempt) -> Judgement {
        let (cause, difference) = match conclusion {
            Conclusion::Same(judgement) => {
                let doubt = judgement.assumed.iter().find_map(|assumed| self.doubt(assumed));
                return doubt.map_or(judgement, Judgement::unknown);
            }
            Conclusion::Undecided(cause) => return Judgement::unknown(cause),
            Conclusion::Suspect(cause, difference) if self.context.is_apart => (cause, difference),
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
        !self.context.same_ids && self.pair.iter().any(|shader| shader.is_excerpt())
    }

    /// Why a verdict of `Same` cannot rest on an assumption.
    fn doubt(&self, assumption: &Assumption) -> Option<Cause> {
        let Assumption::CutPoint { before, after } = assumption else { return None };
        // A cut point would hide the very change that such a pass is there to make.
        if before != after
            && let Some(cause) = self.by_design()
        {
            return Some(cause);
        }
        // Without a pass, an access that goes elsewhere may be just what sets the two apart.
        let is_loose = self.is_pasted() && self.context.pass.is_none()
            || self.context.is_apart && !self.context.has_two_drivers;
        is_loose.then_some(Cause::Respelled)
    }

    fn is_relinked(&self) -> bool {
        self.context.neighbours.is_some_and(|neighbours| {
            [neighbours.producer_has_changed(), neighbours.consumer_has_changed()]
                .contains(&Some(true))
        })
    }

    /// Runs the whole pipeline, if the log has the other stages on both sides of the step.
    ///
    /// A linker can move work through varyings that stay where they are. Another stage's data flow then
    /// changes too, which tells this from a fault in a varying that is hardly read.
    fn linked(&self, is_relinked: bool) -> Linked {
        let mut found = Linked::Undecided;
        for pipeline in
            self.context.neighbours.iter().flat_map(|neighbours| neighbours.pipelines(self.pair))
        {
            let pairs = Vec::from_iter(pipeline.iter().map(|pair| pair.each_ref().map(decode)));
            let has_changed = |[before, after]: &[Arc<Program>; 2]| {
                before.stage() != self.pair[0].stage && !has_same_data_flow([before, after])
            };
            if !is_relinked && !pairs.iter().any(has_changed) {
                continue;
            }
            let stages = Vec::from_iter(pairs.iter().map(|pair| &pair[..]));
            let attempt = Attempt::new(&stages, self.pinned, Setup::default());
            match attempt.conclusion {
                _ if attempt.harness.has_missed_varyings() => {}
                Conclusion::Same(mut judgement) if attempt.open_outputs == 0 => {
                    judgement.assumed.push(Assumption::Linked);
                    return Linked::Same(judgement.into());
                }
                Conclusion::Differs(_) => found = Linked::Differs,
                _ => {}
            }
        }
        found
    }

    fn by_convention(&self, attempt: &Attempt, setup: Setup) -> Option<Judgement> {
        let wrong =
            attempt.difference()?.wrong.map(|wrong| Output::of(&attempt.harness, wrong.sink.place));
        let wrong = wrong.map(|output| output.name(&attempt.harness)).unwrap_or_default();
        for convention in attempt.harness.conventions() {
            let Conclusion::Same(judgement) =
                self.attempt(Setup { convention: Some(convention), ..setup }).conclusion
            else {
                continue;
            };
            // An output that is no longer defined has not been explained.
            if judgement.uncompared.contains(&wrong) {
                continue;
            } else if self.context.pass.is_none_or(|pass| convention.suits(pass)) {
                return Some(judgement);
            }
            return Some(Judgement::suspect(
                Cause::Convention(convention),
                attempt.difference()?.symptom(&attempt.harness),
            ));
        }
        None
    }

    /// Looks again at a difference, in the light of what the pass or a linker may have changed.
    fn reconsidered(&self, attempt: Attempt, setup: Setup, is_confirmed: bool) -> Attempt {
        if let Some((scope, _)) =
            self.context.design.filter(|(scope, _)| *scope != Scope::Everything)
        {
            return self.attempt(Setup { scope: Some(scope), ..setup });
        } else if attempt.harness.relocates_resources() {
            return self.attempt(Setup { scope: Some(Scope::Bindings), ..setup });
        }
        let Some(neighbours) = self.context.neighbours.filter(|_| !is_confirmed) else {
            return attempt;
        };
        let is_varying = |attempt: &Attempt| {
            attempt
                .difference()
                .and_then(|d| d.wrong)
                .is_some_and(|wrong| wrong.is_varying(&attempt.harness))
        };
        let mut attempt = match neighbours.producer_has_changed() {
            Some(true) if attempt.harness.uses_slots(false) => {
                self.attempt(Setup { scope: Some(Scope::Inputs), ..setup })
            }
            Some(false) if attempt.changes_varyings => {
                self.attempt(Setup { inputs_may_move: false, ..setup })
            }
            _ => attempt,
        };
        let is_relinked = attempt.harness.uses_slots(true)
            && neighbours.consumer_has_changed() == Some(true)
            || attempt.changes_varyings && neighbours.consumer_has_changed().is_some();
        if let Some(difference) =
            attempt.difference().filter(|_| is_relinked && is_varying(&attempt))
        {
            attempt.conclusion = Conclusion::Suspect(Cause::Linking, difference.clone());
        }
        attempt
    }

    fn by_design(&self) -> Option<Cause> {
        match (self.context.design, self.context.pass) {
            (Some((Scope::Everything, purpose)), Some(pass)) => {
                Some(Cause::ByDesign { pass: pass.into(), purpose })
            }
            _ => None,
        }
    }

    /// Why no difference at all can be blamed on this step.
    fn excuse(&self) -> Option<Cause> {
        let is_unnamed = self.context.pass.is_some_and(|pass| PASS_HELPERS.contains(&pass));
        self.by_design()
            .or(self.context.is_fork.then_some(Cause::NewVariant))
            .or(self.context.has_two_drivers.then_some(Cause::TwoDrivers))
            .or(self.context.is_untied.then_some(Cause::Untied))
            .or(is_unnamed.then_some(Cause::Unnamed))
    }

    fn finding(&self, harness: &mut Harness, difference: Difference) -> Judgement {
        let output = difference.wrong.map(|wrong| Output::of(harness, wrong.sink.place));
        // A run on its own is given longer to end than one in a batch.
        let Some(replay) = Replay::of(harness, difference.trial.clone(), MAX_STEPS, None, output)
        else {
            return Judgement::suspect(Cause::Rounding, difference.symptom(harness));
        };
        let replay = replay.simplified(harness);
        let [before, after] = self.pair.map(Arc::clone);
        let (symptom, inputs, same_ids) =
            (replay.difference.symptom(harness), replay.inputs(harness), self.context.same_ids);
        let mut finding =
            Finding { before, after, symptom, inputs, culprit: None, rewrite: None, same_ids };
        finding.culprit = culprit::find(harness, &finding.diff(), &replay);
        let mut judgement = Judgement::differs(finding);
        judgement.assumed.extend(
            harness
                .cut_points
                .kinds
                .iter()
                .map(|&(before, after)| Assumption::CutPoint { before, after }),
        );
        judgement
    }
}
