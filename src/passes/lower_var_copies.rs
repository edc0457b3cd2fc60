//! Turns each `copy_deref` into loads and stores, one pair for every element of its wildcards.

use super::deref_chain::{ChainBuilder, FOLLOW_CASTS, element, length, path};
use super::{
    Guess, Invocation, Kind, OptionSpec, Outcome, Pass, Reason, Recipe, RecordedStep, Rewriter,
    TooLarge, Words,
};
use crate::ir::{
    Access, ArrayIndex, Edit, Function, InstrId, IntrinsicOp, Key, Shape, Swizzle, Version,
};
use crate::print::counted;

pub(super) const PASS: Pass = Pass {
    name: "lower_var_copies",
    mesa_names: &["nir_lower_var_copies"],
    summary: "Turn copy_deref into loads and stores",
    options: &[FOLLOW_CASTS, STORE_ACCESS],
    changes_meaning: false,
    scope: "lowers @copy_deref",
    replay: Recipe { guesses, ..Recipe::DEFAULT },
    run,
};

const STORE_ACCESS: OptionSpec = OptionSpec::new(
    "store_access",
    Kind::Choice(&["auto", "src", "dst"]),
    "auto",
    "Whose access the stores get. Mesa gave them the source's until 26, and auto goes by the dump",
);

/// Tries both values of `store_access`, since Mesa changed it when its dumps were already spelled
/// as those of 26 are.
fn guesses(RecordedStep { defaults, .. }: RecordedStep) -> Vec<Guess> {
    vec![defaults.clone().into(), defaults.with(&STORE_ACCESS, "src").into()]
}

/// Each wildcard is one level of recursion.
const MAX_WILDCARDS: usize = 32;

#[derive(Debug)]
enum Why {
    Lowered { pairs: u64, first_store: InstrId, access_lost: bool },
    ChainUnused { copy: InstrId },
    NotSplit,
    Mismatched,
    TooDeep,
}

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    for id in rw.original().instrs() {
        if rw[id].intrinsic_op() != Some(IntrinsicOp::CopyDeref) {
            continue;
        }
        let expansion = match Expansion::plan(rw, id, options) {
            Ok(expansion) => expansion,
            Err(why) => {
                rw.record(id, why);
                continue;
            }
        };
        if !rw.has_room_for(expansion.size()) {
            rw.record(id, TooLarge);
        } else if rw.may_rewrite(id) {
            expansion.apply(rw, id)?;
        } else {
            break;
        }
    }
    Ok(())
}

/// What came of [`lower`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CopyOutcome {
    Lowered,
    TooLarge,
    /// The copy cannot be lowered, or the run has reached its `limit`.
    Kept,
}

/// Lowers one copy for another pass, as one rewrite.
pub(super) fn lower(rw: &mut Rewriter, copy: InstrId) -> Result<CopyOutcome, String> {
    let Ok(expansion) = Expansion::plan(rw, copy, &Invocation::new(&PASS)) else {
        return Ok(CopyOutcome::Kept);
    };
    if !rw.has_room_for(expansion.size()) {
        return Ok(CopyOutcome::TooLarge);
    }
    if !rw.may_rewrite(copy) {
        return Ok(CopyOutcome::Kept);
    }
    expansion.apply(rw, copy)?;
    Ok(CopyOutcome::Lowered)
}

/// The deref chain of one side of a copy, cut ahead of each wildcard.
type Segments = Vec<Vec<InstrId>>;

fn segments(function: &Function, leaf: InstrId) -> Segments {
    let is_wildcard =
        |link: InstrId| function.array_index(&function[link]) == Some(ArrayIndex::Wildcard);
    path(function, leaf).chunk_by(|_, &next| !is_wildcard(next)).map(<[_]>::to_vec).collect()
}

/// How many elements each wildcard stands for, if that is known for all.
fn wildcard_lengths(function: &Function, segments: &Segments) -> Option<Vec<u32>> {
    segments.iter().skip(1).map(|segment| length(function, segment[0])).collect()
}

/// The shape of what a deref points to, if one load can read that.
fn loaded_shape(function: &Function, deref: InstrId) -> Option<Shape> {
    let ty = &function[deref].deref()?.ty;
    let is_bindless_handle = ty.sampler().is_some() && ty.lengths.is_empty();
    match ty.shape() {
        None if is_bindless_handle => Some(Shape::new(64, 1)),
        shape => shape,
    }
}

/// The loads and stores that replace one copy.
struct Expansion {
    builder: ChainBuilder,
    dst: Segments,
    src: Segments,
    /// The length of each wildcard.
    lengths: Vec<u32>,
    shape: Shape,
    load_access: Access,
    store_access: Access,
}

impl Expansion {
    fn plan(rw: &Rewriter, copy: InstrId, options: &Invocation) -> Result<Self, Why> {
        let function = &rw.function;
        let dst_leaf = function[copy].srcs[0].value;
        let src_leaf = function[copy].srcs[1].value;
        let shape = loaded_shape(function, src_leaf).ok_or(Why::NotSplit)?;
        let dst = segments(function, dst_leaf);
        let src = segments(function, src_leaf);
        let lengths = wildcard_lengths(function, &src).ok_or(Why::Mismatched)?;
        if wildcard_lengths(function, &dst).as_ref() != Some(&lengths)
            || loaded_shape(function, dst_leaf) != Some(shape)
        {
            return Err(Why::Mismatched);
        }
        let access =
            |key| function[copy].intrinsic().and_then(|copy| copy.access(key)).unwrap_or_default();
        let uses_dst_access = match options.text(&STORE_ACCESS) {
            "auto" => rw.input.version() >= Version::Mesa26,
            side => side == "dst",
        };
        if lengths.len() > MAX_WILDCARDS {
            return Err(Why::TooDeep);
        }
        Ok(Self {
            builder: ChainBuilder::new(options),
            dst,
            src,
            lengths,
            shape,
            load_access: access(Key::SrcAccess),
            store_access: access(if uses_dst_access { Key::DstAccess } else { Key::SrcAccess }),
        })
    }

    /// An upper bound on the new code: for each pair, a deref and a constant for every link. The
    /// roots are reused, which leaves room for the load and the store.
    fn size(&self) -> u64 {
        let links: usize = self.dst.iter().chain(&self.src).map(Vec::len).sum();
        self.pairs().saturating_mul(2 * links as u64)
    }

    fn pairs(&self) -> u64 {
        self.lengths.iter().fold(1, |product, &length| product.saturating_mul(length.into()))
    }

    fn apply(&self, rw: &mut Rewriter, copy: InstrId) -> Result<(), String> {
        rw.go_before(copy);
        let first_store = self.emit(rw, 0, self.dst[0][0], self.src[0][0])?;
        let dst_access = rw[copy].intrinsic().and_then(|copy| copy.access(Key::DstAccess));
        let access_lost = dst_access.unwrap_or_default() != self.store_access;
        rw.remove(copy);
        rw.record(copy, Why::Lowered { pairs: self.pairs(), first_store, access_lost });
        for leaf in rw[copy].srcs.clone() {
            for link in rw.function.chain(leaf.value).collect::<Vec<_>>() {
                if rw.is_used(link) || rw.function.block_of(link).is_none() {
                    break;
                }
                rw.remove(link);
                rw.record(link, Why::ChainUnused { copy });
            }
        }
        Ok(())
    }

    /// Emits the copies of all below `dst` and `src`, the derefs that start segment `level`.
    /// Returns the first store.
    fn emit(
        &self,
        edit: &mut Edit,
        level: usize,
        dst: InstrId,
        src: InstrId,
    ) -> Result<InstrId, String> {
        let dst = self.builder.follow(edit, dst, &self.dst[level][1..])?;
        let src = self.builder.follow(edit, src, &self.src[level][1..])?;
        let Some(&length) = self.lengths.get(level) else {
            let value = edit.load_deref(src, self.load_access, self.shape);
            let mask = Swizzle::identity(self.shape.width()).letters(self.shape.width());
            let indices =
                [(Key::WriteMask, mask.as_str().into()), (Key::Access, self.store_access.into())];
            return Ok(edit.intrinsic(IntrinsicOp::StoreDeref, &[dst, value], indices, None));
        };
        let mut copy_element = |index| {
            let src = element(edit, src, self.src[level + 1][0], index);
            let dst = element(edit, dst, self.dst[level + 1][0], index);
            self.emit(edit, level + 1, dst, src)
        };
        let first = copy_element(0)?;
        for index in 1..length {
            copy_element(index)?;
        }
        Ok(first)
    }
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Lowered { .. } => (Outcome::Acted, "lowered"),
            Self::ChainUnused { .. } => (Outcome::Acted, "chain-unused"),
            Self::NotSplit => (Outcome::Refused, "not-split"),
            Self::Mismatched => (Outcome::Refused, "mismatched"),
            Self::TooDeep => (Outcome::Refused, "too-large"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        let dst = || w.instr(w.subject).srcs[0].value;
        let src = || w.instr(w.subject).srcs[1].value;
        let named = |deref| w.variable(deref).map_or_else(|| w.name(deref), Into::into);
        match *self {
            Self::Lowered { pairs, first_store, access_lost } => {
                // The sentence does not name the store, but offers a jump to it.
                w.name(first_store);
                format!(
                    "The copy from {} to {} became {} and {}{}.{}",
                    named(src()),
                    named(dst()),
                    counted(pairs as usize, "load"),
                    counted(pairs as usize, "store"),
                    if pairs > 1 { ", one pair for each element that [*] stands for" } else { "" },
                    if access_lost {
                        " As in older Mesas, the stores get src_access, and dst_access is lost."
                    } else {
                        ""
                    }
                )
            }
            Self::ChainUnused { copy } => {
                format!(
                    "{subject} was deleted: once {} was lowered, nothing read it.",
                    w.name(copy)
                )
            }
            Self::NotSplit => format!(
                "{subject} stays: it copies a whole {}, and only scalars and vectors can be \
                 loaded. Mesa needs nir_split_var_copies to run first.",
                w.instr(src()).deref().map_or("value".into(), |deref| deref.ty.to_string())
            ),
            Self::Mismatched => format!(
                "{subject} stays: {} and {} do not have the same type and the same known wildcard \
                 lengths.",
                w.name(dst()),
                w.name(src())
            ),
            Self::TooDeep => {
                format!("{subject} stays here: it expands to more code than nirscope will make.")
            }
        }
    }
}
