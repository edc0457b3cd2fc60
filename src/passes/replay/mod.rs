//! Explains a step that Mesa recorded, by running our pass on the snapshot before it.

mod recipe;

pub(super) use recipe::{Guess, Recipe, RecordedStep, hash_blocks, hash_work};

use super::algebraic::{self, RuleSetup};
use super::preamble::MODEL;
use super::{Decision, Invocation, OptionSpec, Outcome, Pass, Run};
use crate::diff::Diff;
use crate::ir::{Shader, Target, validate};
use crate::print::{Line, Side};
use crate::rules::{RuleBook, inference::infer};
use std::fmt;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug)]
pub struct Replay {
    /// Our run. Its sentences name new values as Mesa's snapshot does, and mention lines of that.
    pub run: Run,
    /// Whether our pass gave the code that Mesa printed, or both left the shader alone.
    pub agrees: bool,
    /// The options that a log does not show and the result does not settle, as `key=value`.
    pub assumed: Vec<String>,
}

/// How far our reason for an instruction can be taken as Mesa's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Claim {
    /// Our pass reproduced the whole step.
    Explained,
    /// Our pass did not reproduce the step, so only what the two snapshots show is certain.
    Observed,
    /// Our pass treated this very instruction otherwise than Mesa did.
    Disagrees,
}

/// Replays a recorded step, or returns `None` if we lack the pass or it cannot run. `after` is
/// absent if Mesa printed nothing.
pub fn replay(name: &str, before: &Arc<Shader>, after: Option<&Arc<Shader>>) -> Option<Replay> {
    let pass = Pass::named(name)?;
    let after = after.unwrap_or(before);
    let guesses = (pass.replay.guesses)(RecordedStep {
        defaults: Invocation::new(pass),
        name,
        before,
        after,
    });
    first_agreeing(guesses, before, after)
}

/// Like [`replay`], but also replays an algebraic pass whose rules are in the book.
#[doc(hidden)]
pub fn replay_with(
    book: Option<&RuleBook>,
    name: &str,
    before: &Arc<Shader>,
    after: Option<&Arc<Shader>>,
) -> Option<Replay> {
    replay(name, before, after).or_else(|| replay_rules(book?, name, before, after))
}

fn replay_rules(
    book: &RuleBook,
    name: &str,
    before: &Arc<Shader>,
    after: Option<&Arc<Shader>>,
) -> Option<Replay> {
    let set = book.pass(name)?.clone();
    let after = after.unwrap_or(before);
    if !validate(before, Target::Any).is_empty() {
        return None;
    }
    let assumed = infer(&set, before, after);
    let mut words = Vec::from_iter(assumed.facts.iter().map(|fact| fact.to_string()));
    if assumed.preserves_special_values {
        words.push("float controls that preserve special values".into());
    }
    let mut invocation = Invocation::new(&algebraic::PASS);
    invocation.rules = Some(Arc::new(RuleSetup { set, assumed }));
    Some(Replay { assumed: words, ..first_agreeing(vec![invocation.into()], before, after)? })
}

/// Replays each guess until one reproduces `after`. If none does, returns the first replay.
fn first_agreeing(
    guesses: Vec<Guess>,
    before: &Arc<Shader>,
    after: &Arc<Shader>,
) -> Option<Replay> {
    let recorded_outline = OnceLock::new();
    let mut first = None;
    for guess in guesses {
        let outline = guess.invocation.pass().replay.outline;
        let mut run = guess.invocation.run(before).ok()?;
        let agrees = Arc::ptr_eq(&run.after, after)
            || outline(&run.after) == *recorded_outline.get_or_init(|| outline(after));
        run.recorded =
            Some(Arc::new(RecordedResult { shader: after.clone(), diff: OnceLock::new() }));
        let spelt = |spec: &OptionSpec| format!("{}={}", spec.key, run.invocation.text(spec));
        let replay =
            Replay { assumed: guess.assumed.into_iter().map(spelt).collect(), run, agrees };
        if agrees {
            return Some(replay);
        }
        first.get_or_insert(replay);
    }
    first
}

impl Replay {
    /// How far a decision can be taken as Mesa's. `diff` is that of the recorded step.
    pub fn claim(&self, decision: &Decision, diff: &Diff) -> Claim {
        if self.lacks_costs() {
            return Claim::Observed;
        }
        if self.agrees {
            return Claim::Explained;
        }
        let id = decision.instr;
        let line = Line::of_instr(decision.function, id);
        let old = &self.run.before.functions[decision.function];
        let new = &self.run.after.functions[decision.function];
        let we_removed = new.block_of(id).is_none();
        let we_changed = decision.outcome == Outcome::Acted || old[id].srcs != new[id].srcs;
        let alike = match diff.counterpart(Side::Before, line) {
            None => we_removed,
            Some(_) => !we_removed && (we_changed || !diff.is_changed(Side::Before, line)),
        };
        if alike { Claim::Observed } else { Claim::Disagrees }
    }

    /// A line of text on how the two results compare.
    pub fn verdict(&self) -> String {
        let name = match self.run.invocation.rules {
            Some(_) => "run of the tree's rules",
            None => self.run.invocation.pass().name,
        };
        let recorded = self.run.recorded.as_ref();
        let mesa_printed_nothing =
            recorded.is_some_and(|mesa| Arc::ptr_eq(&mesa.shader, &self.run.before));
        let verdict = if self.lacks_costs() {
            "This driver's costs are not modelled, so the reasons say only what could move".into()
        } else if self.agrees {
            format!("Our {name} gives the same result")
        } else if mesa_printed_nothing {
            format!(
                "Our {name} changes this shader and Mesa's printed nothing. The step may \
                 belong to another shader, which a log does not say"
            )
        } else {
            format!(
                "Our {name} gives another result, so its reasons may not be Mesa's. The step \
                 may also hold the work of passes that print nothing"
            )
        };
        match &self.assumed[..] {
            [] => format!("{verdict}."),
            assumed => format!("{verdict} (assuming {}).", assumed.join(", ")),
        }
    }

    pub fn lacks_costs(&self) -> bool {
        self.run.invocation.get(MODEL.key) == Some("none")
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Explained => "explained",
            Self::Observed => "observed",
            Self::Disagrees => "disagrees",
        })
    }
}

/// Mesa's result, which numbers new values otherwise than ours does.
pub(super) struct RecordedResult {
    shader: Arc<Shader>,
    /// The diff from our result to Mesa's.
    diff: OnceLock<Diff>,
}

impl RecordedResult {
    pub fn diff(&self, ours: &Arc<Shader>) -> &Diff {
        self.diff.get_or_init(|| Diff::between(ours, &self.shader))
    }

    /// Mesa's line and name for an instruction of our result.
    pub fn counterpart(&self, ours: &Arc<Shader>, line: Line) -> Option<(Line, String)> {
        let line = self.diff(ours).counterpart(Side::Before, line)?;
        let (function, id) = line.instr()?;
        Some((line, self.shader.functions[function][id].name()))
    }
}

impl fmt::Debug for RecordedResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Recorded").finish_non_exhaustive()
    }
}
