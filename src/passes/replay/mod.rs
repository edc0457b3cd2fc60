//! Explains a step that Mesa recorded, by running our pass on the snapshot before it.

mod recipe;

pub(super) use recipe::{Guess, Recipe, Step, census, work};

use super::algebraic::{self, Setup};
use super::preamble::MODEL;
use super::{Decision, Invocation, OptionSpec, Outcome, Pass, Run};
use crate::diff::Diff;
use crate::ir::{Shader, Target, validate};
use crate::print::{Line, Side};
use crate::rules::{Book, inference::infer};
use std::fmt;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug)]
pub struct Replay {
    /// Its sentences name new values as Mesa's snapshot does, and mention that snapshot's lines.
    pub run: Run,
    /// Our pass gave the code that Mesa printed, or both left the shader alone.
    pub agrees: bool,
    /// The options that a log does not show and the result does not settle, as `key=value`.
    pub assumed: Vec<String>,
}

/// How far our reason for an instruction can be taken as Mesa's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Claim {
    /// Our pass reproduced the whole step.
    Explained,
    /// It did not, so only what the two snapshots show is certain.
    Observed,
    /// It treated this very instruction otherwise than Mesa did.
    Disagrees,
}

/// Gives nothing if we lack the pass or it cannot run. `after` is absent if Mesa printed nothing.
pub fn replay(name: &str, before: &Arc<Shader>, after: Option<&Arc<Shader>>) -> Option<Replay> {
    let pass = Pass::named(name)?;
    let after = after.unwrap_or(before);
    let guesses = (pass.replay.guesses)(Step { plain: Invocation::new(pass), name, before, after });
    first_agreeing(guesses, before, after)
}

/// The same, but also for a pass whose rules are in the book.
#[doc(hidden)]
pub fn replay_with(
    book: Option<&Book>,
    name: &str,
    before: &Arc<Shader>,
    after: Option<&Arc<Shader>>,
) -> Option<Replay> {
    replay(name, before, after).or_else(|| replay_rules(book?, name, before, after))
}

fn replay_rules(
    book: &Book,
    name: &str,
    before: &Arc<Shader>,
    after: Option<&Arc<Shader>>,
) -> Option<Replay> {
    let (set, after) = (book.pass(name)?.clone(), after.unwrap_or(before));
    validate(before, Target::Any).is_empty().then_some(())?;
    let assumed = infer(&set, before, after);
    let mut words = Vec::from_iter(assumed.facts.iter().map(|fact| fact.to_string()));
    words.extend(assumed.preserves.then(|| "float controls that preserve special values".into()));
    let mut invocation = Invocation::new(&algebraic::PASS);
    invocation.rules = Some(Arc::new(Setup { set, assumed }));
    Some(Replay { assumed: words, ..first_agreeing(vec![invocation.into()], before, after)? })
}

/// If none agrees, the first of all.
fn first_agreeing(
    guesses: Vec<Guess>,
    before: &Arc<Shader>,
    after: &Arc<Shader>,
) -> Option<Replay> {
    let (recorded, mut first) = (OnceLock::new(), None);
    for guess in guesses {
        let outline = guess.invocation.pass().replay.outline;
        let mut run = guess.invocation.run(before).ok()?;
        let agrees = Arc::ptr_eq(&run.after, after)
            || outline(&run.after) == *recorded.get_or_init(|| outline(after));
        run.recorded = Some(Arc::new(Recorded { shader: after.clone(), diff: OnceLock::new() }));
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
    /// `diff` is that of the recorded step.
    pub fn claim(&self, decision: &Decision, diff: &Diff) -> Claim {
        if self.lacks_costs() {
            return Claim::Observed;
        } else if self.agrees {
            return Claim::Explained;
        }
        let (function, id) = (decision.function, decision.instr);
        let line = Line::of_instr(function, id);
        let (old, new) =
            (&self.run.before.functions[function], &self.run.after.functions[function]);
        let we_removed = new.block_of(id).is_none();
        let we_changed = decision.outcome == Outcome::Acted || old[id].srcs != new[id].srcs;
        let alike = match diff.counterpart(Side::Before, line) {
            None => we_removed,
            Some(_) => !we_removed && (we_changed || !diff.is_changed(Side::Before, line)),
        };
        if alike { Claim::Observed } else { Claim::Disagrees }
    }

    /// One line on how the two results compare.
    pub fn verdict(&self) -> String {
        let name = match self.run.invocation.rules {
            Some(_) => "run of the tree's rules",
            None => self.run.invocation.pass().name,
        };
        let verdict = if self.lacks_costs() {
            "This driver's costs are not modelled, so the reasons say only what could move".into()
        } else if self.agrees {
            format!("Our {name} gives the same result")
        } else if self
            .run
            .recorded
            .as_ref()
            .is_some_and(|mesa| Arc::ptr_eq(&mesa.shader, &self.run.before))
        {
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
pub(super) struct Recorded {
    shader: Arc<Shader>,
    /// From our result to Mesa's.
    diff: OnceLock<Diff>,
}

impl Recorded {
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

impl fmt::Debug for Recorded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Recorded").finish_non_exhaustive()
    }
}
