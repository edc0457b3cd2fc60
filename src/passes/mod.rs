//! The passes. Each changes a shader as Mesa's would, and gives a reason for every instruction.

mod algebraic;
mod comparison_pre;
mod constant_folding;
mod copy_prop;
mod cse;
mod dce;
mod dead_cf;
mod decision;
mod deref_chain;
mod from_ssa;
mod growth;
mod hidden_indices;
mod identities;
mod invocation;
mod licm;
mod load_store_vectorize;
mod loop_unroll;
mod lower_drawpixels;
mod lower_indirect_derefs;
mod lower_tex;
mod lower_var_copies;
mod movable;
mod move_down;
mod options;
mod peephole_select;
mod pipeline;
mod preamble;
mod remove_phis;
mod replay;
mod rewriter;
mod run;
mod sink;
mod vars_to_ssa;
mod words;

pub use decision::{Decision, Outcome};
pub use invocation::{Invocation, OffsetFilter};
pub use options::{Kind, OptionSpec, SyntaxError};
pub use pipeline::{Entry, MAX_ROUNDS, Pipeline};
pub use preamble::Candidate;
pub(crate) use preamble::{Uniformity, uniformity};
pub use replay::{Claim, Replay, replay, replay_with};
pub use run::{Failure, Run};

use decision::Reason;
pub(crate) use growth::ShaderSize;
use growth::TooLarge;
use replay::{Guess, Recipe, RecordedStep};
use rewriter::Rewriter;
use words::Words;

pub static PASSES: &[Pass] = &[
    cse::PASS,
    lower_tex::PASS,
    lower_drawpixels::PASS,
    preamble::PASS,
    copy_prop::PASS,
    dce::PASS,
    constant_folding::PASS,
    lower_var_copies::PASS,
    lower_indirect_derefs::PASS,
    comparison_pre::PASS,
    remove_phis::PASS,
    dead_cf::PASS,
    peephole_select::PASS,
    loop_unroll::PASS,
    vars_to_ssa::PASS,
    licm::PASS,
    sink::PASS,
    move_down::PASS,
    load_store_vectorize::PASS,
    identities::PASS,
    from_ssa::PASS,
];

#[derive(Debug)]
pub struct Pass {
    pub name: &'static str,
    /// The names that logs give the pass, in any Mesa release.
    pub mesa_names: &'static [&'static str],
    pub summary: &'static str,
    /// The options of this pass alone. Every pass also takes `limit`.
    pub options: &'static [OptionSpec],
    /// Whether the shader is meant to compute something else afterwards.
    pub changes_meaning: bool,
    /// Ends the sentence "The pass only ...", for the instructions that it does not look at.
    scope: &'static str,
    replay: Recipe,
    /// Runs on one function, or says why it cannot.
    run: fn(&mut Rewriter, &Invocation) -> Result<(), String>,
}

impl Pass {
    /// Finds a pass by our name or by one of Mesa's.
    pub fn named(name: &str) -> Option<&'static Self> {
        PASSES.iter().find(|pass| pass.name == name || pass.mesa_names.contains(&name))
    }

    /// The options of this pass, then `limit`.
    pub fn all_options(&self) -> impl Iterator<Item = &'static OptionSpec> + use<> {
        self.options.iter().chain([&options::LIMIT])
    }
}

impl PartialEq for Pass {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Pass {}
