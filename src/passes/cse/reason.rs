//! Why `cse` merged an instruction, or what kept it from its nearest match.

use crate::analysis::purity::Obstacle;
use crate::ir::{AluFlags, InstrId, Key, Link, Op, Src, TexFlags};
use crate::passes::{Outcome, Reason, Words};

#[derive(Debug)]
pub enum Why {
    Merged { survivor: InstrId, swapped: bool },
    Survivor { repeat: InstrId, made_exact: bool },
    NotDominated { duplicate: InstrId },
    NotReorderable { obstacle: Obstacle, duplicate: Option<InstrId> },
    OperandNotMerged { other: InstrId, operand: InstrId, root: InstrId },
    LatePhi { duplicate: InstrId },
    Differs { other: InstrId, by: Mismatch },
    Unique,
    SideEffect,
    Undefined,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub enum Mismatch {
    Swizzle { ours: Src, theirs: Src, overlapping: bool },
    Order,
    Shape,
    WrapFlags,
    Cast,
    Unit,
    TexFlags(TexFlags),
    TexSettings,
    Index { key: Key, only_a_hint: bool },
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        use Outcome::*;
        let refused_if = |close| if close { Refused } else { Untouched };
        match *self {
            Self::Merged { .. } => (Acted, "merged"),
            Self::Survivor { made_exact: true, .. } => (Acted, "made-exact"),
            Self::Survivor { .. } => (Untouched, "survivor"),
            Self::NotDominated { .. } => (Refused, "no-dominance"),
            Self::NotReorderable { duplicate, .. } => {
                (refused_if(duplicate.is_some()), "not-reorderable")
            }
            Self::OperandNotMerged { .. } => (Refused, "operand-not-merged"),
            Self::LatePhi { .. } => (Refused, "late-phi"),
            Self::Differs { by, .. } => match by {
                Mismatch::Swizzle { overlapping, .. } => (refused_if(overlapping), "swizzle"),
                Mismatch::Order => (Refused, "operand-order"),
                Mismatch::Shape => (Refused, "shape"),
                Mismatch::WrapFlags => (Refused, "flag"),
                Mismatch::Cast => (Refused, "cast"),
                Mismatch::Unit => (Untouched, "texture-unit"),
                Mismatch::TexFlags(TexFlags::SPARSE) => (Refused, "flag"),
                Mismatch::TexFlags(_) => (Refused, "non-uniform"),
                Mismatch::TexSettings => (Refused, "texture-setting"),
                Mismatch::Index { only_a_hint, .. } => (refused_if(only_a_hint), "index"),
            },
            Self::Unique => (Untouched, "unique"),
            Self::SideEffect => (Untouched, "side-effect"),
            Self::Undefined => (Untouched, "undefined"),
            Self::Unknown => (Untouched, "unknown"),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        if let Self::OperandNotMerged { root, .. } = *self { Some(root) } else { None }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        match *self {
            Self::Merged { survivor, swapped } => merged(w, survivor, swapped),
            Self::Survivor { repeat, made_exact } => format!(
                "{subject} stays as the first of its kind, and {} was merged into it.{}",
                w.name(repeat),
                if made_exact { " It takes over that instruction's exactness." } else { "" }
            ),
            Self::NotDominated { duplicate } => format!(
                "{subject} stays: {} is identical, but it is in {}, which does not dominate {}.",
                w.name(duplicate),
                w.block_and_scope_of(duplicate),
                w.block(w.subject)
            ),
            Self::NotReorderable { obstacle, duplicate: Some(duplicate) } => {
                format!(
                    "{subject} stays: {} is identical, but {}.",
                    w.name(duplicate),
                    obstacle.explain(w)
                )
            }
            Self::NotReorderable { obstacle, duplicate: None } => {
                format!(
                    "{subject} stays, and no repeat could merge into it: {}.",
                    obstacle.explain(w)
                )
            }
            Self::OperandNotMerged { other, operand, root } => format!(
                "{subject} stays: it would match {}, but it reads {}, which {}is a repeat that \
                 cannot be reordered and so was not merged.",
                w.name(other),
                if operand == root { w.quote(root) } else { w.name(operand) },
                if operand == root {
                    String::new()
                } else {
                    format!("comes from {}. That ", w.quote(root))
                }
            ),
            Self::LatePhi { duplicate } => format!(
                "{subject} stays: it is now identical to {}, but the two were compared before \
                 their sources later in the loop had merged. Another run would merge them.",
                w.name(duplicate)
            ),
            Self::Differs { other, by } => {
                format!(
                    "{subject} stays: the nearest match is {}, but {}.",
                    w.name(other),
                    by.explain(w, other)
                )
            }
            Self::Unique => {
                format!("{subject} stays: nothing before it is {}.", computation(w, w.subject))
            }
            Self::SideEffect => {
                format!("{} stays: it has a side effect, so each one counts.", w.quote(w.subject))
            }
            Self::Undefined => format!("{subject} stays: cse never merges undefined values."),
            Self::Unknown => format!(
                "{} stays here: nirscope does not know it, and cannot tell what Mesa would do.",
                w.quote(w.subject)
            ),
        }
    }
}

fn merged(w: &Words, survivor: InstrId, swapped: bool) -> String {
    let name = w.name(survivor);
    let block = w.block(survivor);
    let position = if block == w.block(w.subject) {
        format!("comes first in {block}")
    } else {
        format!("is in {block}, which dominates {}", w.block(w.subject))
    };
    let flags = |id| w.instr(id).tex().map(|tex| tex.flags);
    format!(
        "{} was merged into {name}. Both are {}{}, and {name} {position}.{}{}",
        w.subject_name(),
        computation(w, survivor),
        if swapped { ", whose order does not matter" } else { "" },
        w.uses_now_read(survivor),
        if flags(survivor) == flags(w.subject) {
            ""
        } else {
            " This is the fault that compare_non_uniform=false asks for: their non-uniform flags \
             differ."
        }
    )
}

/// `fmul of %3 and %5`, with the operands that it has after the pass.
fn computation(w: &Words, id: InstrId) -> String {
    let instr = &w.after[id];
    let opcode = w.opcode(id);
    if let Some(lanes) = instr.constant() {
        let lanes: Vec<_> = lanes.iter().map(|bits| format!("{bits:#x}")).collect();
        return format!("the {}-bit constant ({})", instr.shape().bits, lanes.join(", "));
    }
    let operands = w.list(&instr.srcs, |&src| w.source(src));
    match (instr.deref().map(|deref| &deref.link), w.after.hidden_index(id)) {
        (Some(Link::Var(_)), _) => format!("a deref of {}", w.variable(id).unwrap_or_default()),
        (Some(Link::Member(member)), _) => format!("member {member} of {operands}"),
        (_, Some(index)) => format!("element {index} of {operands}"),
        _ if instr.srcs.is_empty() => opcode,
        _ => format!("{opcode} of {operands}"),
    }
}

impl Obstacle {
    fn explain(self, w: &Words) -> String {
        let opcode = w.opcode(w.subject);
        match self {
            Self::Volatile => "the access is volatile, so every one must happen".into(),
            Self::WritableMode(mode) => format!(
                "it loads {mode} memory and is not marked reorderable, so a store could come \
                 between"
            ),
            Self::NotMarked { readonly } => format!(
                "this {opcode} is not marked reorderable{}, so a store could come between",
                if readonly { " (readonly is not enough)" } else { "" }
            ),
            Self::State | Self::SideEffect => {
                format!("{opcode} is not reorderable: its result can depend on where it runs")
            }
        }
    }
}

impl Mismatch {
    fn explain(self, w: &Words, other: InstrId) -> String {
        let contrast = |describe: &dyn Fn(&Op) -> Option<String>| {
            let [theirs, ours] = [other, w.subject].map(|id| describe(&w.instr(id).op));
            let [theirs, ours] = [theirs, ours].map(|text| text.unwrap_or("none".into()));
            format!("that has {theirs} where this has {ours}")
        };
        match self {
            Self::Swizzle { ours, theirs, .. } => {
                format!("that reads {} where this reads {}", w.source(theirs), w.source(ours))
            }
            Self::Order => {
                format!("its operands are in another order, which counts for {}", w.opcode(other))
            }
            Self::Shape => {
                format!(
                    "that is {} where this is {}",
                    w.instr(other).shape(),
                    w.instr(w.subject).shape()
                )
            }
            Self::WrapFlags => contrast(&|op| {
                let Op::Alu(_, flags) = op else { return None };
                let word = |flag, word| if flags.contains(flag) { word } else { "" };
                let words = [
                    word(AluFlags::NO_SIGNED_WRAP, ".nsw"),
                    word(AluFlags::NO_UNSIGNED_WRAP, ".nuw"),
                ];
                Some(if words == ["", ""] { "no wrap flag".into() } else { words.concat() })
            }),
            Self::Cast => contrast(&|op| {
                let Op::Deref(deref) = op else { return None };
                let Link::Cast { stride, align_mul, align_offset } = deref.link else {
                    return None;
                };
                Some(format!(
                    "{} with stride {stride} and alignment {align_mul}+{align_offset}",
                    deref.mode
                ))
            }),
            Self::Unit => "that uses another texture or sampler index".into(),
            Self::TexFlags(flags) => {
                let words = TexFlags::WORDS.iter().filter(|(_, flag)| flags.contains(*flag));
                let words = w.list(&words.collect::<Vec<_>>(), |(word, _)| format!("`{word}`"));
                format!("only one of the two is marked {words}")
            }
            Self::TexSettings => contrast(&|op| {
                let Op::Tex(tex) = op else { return None };
                let a = w.instr(other).tex()?;
                let b = w.instr(w.subject).tex()?;
                Some(if a.roles != b.roles {
                    format!("the sources {}", w.list(&tex.roles, ToString::to_string))
                } else if a.result_type != b.result_type {
                    format!("the result type {}", tex.result_type)
                } else if a.gather_component != b.gather_component {
                    format!("gather component {}", tex.gather_component?)
                } else if a.gather_offsets != b.gather_offsets {
                    format!("the gather offsets {:?}", tex.gather_offsets?)
                } else if a.dim != b.dim {
                    format!("the dimension {}", tex.dim?)
                } else {
                    format!("the settings ({})", tex.extras.join(", "))
                })
            }),
            Self::Index { key, .. } => contrast(&|op| {
                let Op::Intrinsic(intrinsic) = op else { return None };
                Some(format!("{key}={}", intrinsic.index(key)?).trim_start_matches('=').into())
            }),
        }
    }
}
