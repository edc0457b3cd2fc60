//! Loop-invariant code motion: what is the same in every round is computed once, ahead of the loop.

use super::{
    Guess, Kind, OptionSpec, Outcome, Pass, Reason, Recipe, RecordedStep, Rewriter, Words,
};
use crate::analysis::invariance::{Variation, variations};
use crate::analysis::placement::Placement;
use crate::analysis::purity::is_speculatable;
use crate::ir::{BlockId, Extent, Function, InstrId, IntrinsicOp, Jump, Node, Op};
use crate::print::counted;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const PASS: Pass = Pass {
    name: "licm",
    mesa_names: &["nir_opt_licm"],
    summary: "Move what does not change in a loop ahead of it",
    options: &[SPECULATE],
    changes_meaning: false,
    scope: "moves instructions out of loops",
    replay: Recipe { guesses, ..Recipe::DEFAULT },
    run: |rw, options| {
        run(rw, options.flag(&SPECULATE));
        Ok(())
    },
};

const SPECULATE: OptionSpec = OptionSpec::new(
    "speculate",
    Kind::Flag,
    "true",
    "Also move what the loop may skip, if running it does no harm. Mesa 26.0 does not",
);

fn guesses(RecordedStep { defaults, .. }: RecordedStep) -> Vec<Guess> {
    vec![defaults.clone().with(&SPECULATE, false).into(), defaults.into()]
}

#[derive(Clone, Copy, Debug)]
enum Why {
    Hoisted { head: InstrId, to: BlockId, always_runs: bool },
    Varies { head: InstrId, variation: Variation },
    MayNotRun { head: InstrId, is_safe: bool },
    OperandStays { head: InstrId, operand: InstrId },
    Loop { hoisted: usize, kept: usize },
    EndsEarly { head: InstrId, by: InstrId },
    NeverRepeats { head: InstrId },
}

/// A loop that instructions may leave.
struct OpenLoop {
    head: InstrId,
    preheader: BlockId,
    after: BlockId,
    inside: FxHashSet<BlockId>,
    variations: FxHashMap<InstrId, Option<Variation>>,
    hoisted: usize,
    kept: usize,
}

fn run(rw: &mut Rewriter, speculates: bool) {
    let function = rw.original();
    let placement = Placement::of(function);
    let mut open: Vec<OpenLoop> = Vec::new();
    for (position, &node) in function.layout.iter().enumerate() {
        match node {
            Node::Loop(head) => {
                let extent = function.extent(position);
                if let Some(why) = refusal(function, &placement, extent) {
                    rw.record_all(function.instrs_among(extent.inside()).chain([head]), why);
                    continue;
                }
                open.push(OpenLoop {
                    head,
                    preheader: function.block_at(position - 1),
                    after: function.block_at(extent.end + 1),
                    inside: function.blocks_among(extent.inside()).collect(),
                    variations: variations(rw.input, function, extent),
                    hoisted: 0,
                    kept: 0,
                });
            }
            Node::End(head) => {
                if let Some(OpenLoop { hoisted, kept, .. }) =
                    open.pop_if(|innermost| innermost.head == head)
                {
                    rw.record(head, Why::Loop { hoisted, kept });
                }
            }
            Node::Block(block) => {
                if let Some(innermost) = open.last_mut() {
                    let always_runs = placement.dominance.dominates(block, innermost.after);
                    for id in function.instrs_in(block) {
                        innermost.visit(rw, id, always_runs, speculates);
                    }
                }
            }
            _ => {}
        }
    }
}

impl OpenLoop {
    fn visit(&mut self, rw: &mut Rewriter, id: InstrId, always_runs: bool, speculates: bool) {
        let head = self.head;
        let is_inside = |&value: &InstrId| {
            rw.function.block_of(value).is_some_and(|b| self.inside.contains(&b))
        };
        let operand_inside = rw[id].operands().find(is_inside);
        let is_safe = rw[id].tex().is_none() && is_speculatable(rw.input, &rw.function, id);
        if let Some(&Some(variation)) = self.variations.get(&id) {
            rw.record(id, Why::Varies { head, variation });
        } else if !(always_runs || (speculates && is_safe)) {
            self.kept += 1;
            rw.record(id, Why::MayNotRun { head, is_safe });
        } else if let Some(operand) = operand_inside {
            self.kept += 1;
            rw.record(id, Why::OperandStays { head, operand });
        } else if rw.may_rewrite(id) {
            self.hoisted += 1;
            let jump = rw.function.jump_in(self.preheader).map(|(jump, _)| jump);
            rw.move_to(id, self.preheader, jump);
            rw.record(id, Why::Hoisted { head, to: self.preheader, always_runs });
        }
    }
}

/// Why nothing at all may leave a loop.
fn refusal(function: &Function, placement: &Placement, extent: Extent) -> Option<Why> {
    let head = extent.head;
    if !placement.is_inside(function.block_at(extent.start + 1), head) {
        return Some(Why::NeverRepeats { head });
    }
    let ends_invocation = |&id: &InstrId| {
        matches!(function[id].op, Op::Jump(Jump::Return | Jump::Halt))
            || matches!(
                function[id].intrinsic_op(),
                Some(IntrinsicOp::Terminate | IntrinsicOp::TerminateIf)
            )
    };
    let by = function.instrs_among(extent.inside()).find(ends_invocation)?;
    Some(Why::EndsEarly { head, by })
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Hoisted { .. } => (Outcome::Acted, "hoisted"),
            Self::Varies { .. } => (Outcome::Untouched, "varies"),
            Self::MayNotRun { .. } => (Outcome::Refused, "may-not-run"),
            Self::OperandStays { .. } => (Outcome::Refused, "operand-stays"),
            Self::Loop { .. } => (Outcome::Untouched, "loop"),
            Self::EndsEarly { .. } => (Outcome::Refused, "ends-early"),
            Self::NeverRepeats { .. } => (Outcome::Untouched, "never-repeats"),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        match *self {
            Self::Varies { variation, .. } => Some(variation.root),
            Self::EndsEarly { by, .. } => Some(by),
            _ => None,
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.title(w.subject);
        match *self {
            Self::Hoisted { head, to, always_runs } => format!(
                "{subject} moved to {}, ahead of {}: it is the same in every round{}.",
                w.block_name(to),
                w.title(head),
                if always_runs {
                    ", and the loop cannot end without running it"
                } else {
                    ". The loop may skip it, so Mesa 26.0 would not, but running it does no harm"
                }
            ),
            Self::Varies { head, variation } if variation.root == w.subject => {
                format!("{subject} stays in {}: it {}.", w.title(head), variation.clause())
            }
            Self::Varies { head, variation } => format!(
                "{subject} stays in {}: it depends on {}, which {}.",
                w.title(head),
                w.quote(variation.root),
                variation.clause()
            ),
            Self::MayNotRun { head, is_safe } => format!(
                "{subject} is the same in every round, but stays: {} can end without running {}, \
                 and {}.",
                w.title(head),
                w.block(w.subject),
                if is_safe {
                    "this licm never runs what the shader might skip"
                } else {
                    "it is not known to be safe to run then"
                }
            ),
            Self::OperandStays { head, operand } => format!(
                "{subject} is the same in every round, but stays: it reads {}, which is still in \
                 {}.",
                w.name(operand),
                w.title(head)
            ),
            Self::Loop { hoisted, kept } => {
                format!(
                    "{subject} lost {}, and keeps {kept}.",
                    counted(hoisted, "invariant instruction")
                )
            }
            Self::EndsEarly { head, by } => format!(
                "Nothing leaves {}: {} in it can end the invocation before the rest has run.",
                w.title(head),
                w.name(by)
            ),
            Self::NeverRepeats { head } => {
                format!("Nothing leaves {}: it never gets to a second round.", w.title(head))
            }
        }
    }
}
