//! Turns each `copy_deref` into loads and stores, one pair for every element of its wildcards.

use super::deref_chain::{ChainBuilder, FOLLOW_CASTS, element, length, path};
use super::{
    Guess, Invocation, Kind, OptionSpec, Outcome, Pass, Reason, Recipe, Rewriter, Step, TooLarge,
    Words,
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
    replay: Recipe { guesses, ..Recipe::PLAIN },
    run,
};

const STORE_ACCESS: OptionSpec = OptionSpec::new(
    "store_access",
    Kind::Choice(&["auto", "src", "dst"]),
    "auto",
    "Whose access the stores get. Mesa gave them the source's until 26, and auto goes by the dump",
);

/// Mesa changed this while its dumps were already spelled as those of 26 are.
fn guesses(Step { plain, .. }: Step) -> Vec<Guess> {
    vec![plain.clone().into(), plain.with(&STORE_ACCESS, "src").into()]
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
        if rw[id].intrinsic_op() == Some(IntrinsicOp::CopyDeref) {
            match Expansion::plan(rw, id, options) {
                Ok(expansion) if !rw.has_room_for(expansion.size()) => rw.record(id, TooLarge),
                Ok(expansion) if rw.may_rewrite(id) => expansion.apply(rw, id)?,
                Ok(_) => break,
                Err(why) => rw.record(id, why),
            }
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

/// One side of a copy, cut ahead of each wildcard.
type Pieces = Vec<Vec<InstrId>>;

fn pieces(function: &Function, leaf: InstrId) -> Pieces {
    let is_wildcard =
        |link: InstrId| function.array_index(&function[link]) == Some(ArrayIndex::Wildcard);
    path(function, leaf).chunk_by(|_, &next| !is_wildcard(next)).map(<[_]>::to_vec).collect()
}

struct Expansion {
    builder: ChainBuilder,
    /// The destination, then the source.
    sides: [Pieces; 2],
    /// One for each wildcard.
    lengths: Vec<u32>,
    shape: Shape,
    load_access: Access,
    store_access: Access,
}

impl Expansion {
    fn plan(rw: &Rewriter, copy: InstrId, options: &Invocation) -> Result<Self, Why> {
        let function = &rw.function;
        let leaves = [0, 1].map(|side| function[copy].srcs[side].value);
        let shapes = leaves.map(|leaf| {
            let ty = &function[leaf].deref()?.ty;
            // A bindless image or sampler is a 64-bit handle.
            let is_handle = ty.sampler().is_some() && ty.lengths.is_empty();
            ty.shape().or(is_handle.then_some(Shape::new(64, 1)))
        });
        let shape = shapes[1].ok_or(Why::NotSplit)?;
        let sides = leaves.map(|leaf| pieces(function, leaf));
        let [written, read] = sides.each_ref().map(|pieces| {
            pieces
                .iter()
                .skip(1)
                .map(|piece| length(function, piece[0]))
                .collect::<Option<Vec<_>>>()
        });
        let lengths = read.filter(|read| written.as_ref() == Some(read) && shapes[0] == shapes[1]);
        let lengths = lengths.ok_or(Why::Mismatched)?;
        let access =
            |key| function[copy].intrinsic().and_then(|copy| copy.access(key)).unwrap_or_default();
        let keeps_both = match options.text(&STORE_ACCESS) {
            "auto" => rw.input.version() >= Version::Mesa26,
            side => side == "dst",
        };
        if lengths.len() > MAX_WILDCARDS {
            return Err(Why::TooDeep);
        }
        Ok(Self {
            builder: ChainBuilder::new(options),
            sides,
            lengths,
            shape,
            load_access: access(Key::SrcAccess),
            store_access: access(if keeps_both { Key::DstAccess } else { Key::SrcAccess }),
        })
    }

    /// An upper bound on the new code: for each pair, a deref and a constant for every link. The
    /// roots are reused, which leaves room for the load and the store.
    fn size(&self) -> u64 {
        let links: usize = self.sides.iter().flatten().map(Vec::len).sum();
        self.pairs().saturating_mul(2 * links as u64)
    }

    fn pairs(&self) -> u64 {
        self.lengths.iter().fold(1, |product, &length| product.saturating_mul(length.into()))
    }

    fn apply(&self, rw: &mut Rewriter, copy: InstrId) -> Result<(), String> {
        rw.go_before(copy);
        let first_store = self.emit(rw, 0, self.sides.each_ref().map(|pieces| pieces[0][0]))?;
        let written = rw[copy].intrinsic().and_then(|copy| copy.access(Key::DstAccess));
        let access_lost = written.unwrap_or_default() != self.store_access;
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

    /// Copies all below the derefs that start piece `level`, and gives the first store.
    fn emit(&self, edit: &mut Edit, level: usize, heads: [InstrId; 2]) -> Result<InstrId, String> {
        let [written, read] = self.sides.each_ref().map(|pieces| &pieces[level..]);
        let target = self.builder.follow(edit, heads[0], &written[0][1..])?;
        let source = self.builder.follow(edit, heads[1], &read[0][1..])?;
        let Some(&length) = self.lengths.get(level) else {
            let value = edit.load_deref(source, self.load_access, self.shape);
            let mask = Swizzle::identity(self.shape.width()).letters(self.shape.width());
            let indices =
                [(Key::WriteMask, mask.as_str().into()), (Key::Access, self.store_access.into())];
            return Ok(edit.intrinsic(IntrinsicOp::StoreDeref, &[target, value], indices, None));
        };
        let mut copy_element = |index| {
            let source = element(edit, source, read[1][0], index);
            let target = element(edit, target, written[1][0], index);
            self.emit(edit, level + 1, [target, source])
        };
        let first = copy_element(0)?;
        (1..length).try_for_each(|index| copy_element(index).map(drop))?;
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
        let it = w.it();
        let side = |side: usize| w.instr(w.subject).srcs[side].value;
        let named = |deref| w.variable(deref).map_or_else(|| w.name(deref), Into::into);
        match *self {
            Self::Lowered { pairs, first_store, access_lost } => {
                w.name(first_store);
                format!(
                    "The copy from {} to {} became {} and {}{}.{}",
                    named(side(1)),
                    named(side(0)),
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
                format!("{it} was deleted: once {} was lowered, nothing read it.", w.name(copy))
            }
            Self::NotSplit => format!(
                "{it} stays: it copies a whole {}, and only scalars and vectors can be loaded. \
                 Mesa needs nir_split_var_copies to run first.",
                w.instr(side(1)).deref().map_or("value".into(), |deref| deref.ty.to_string())
            ),
            Self::Mismatched => format!(
                "{it} stays: {} and {} do not have the same type and the same known wildcard \
                 lengths.",
                w.name(side(0)),
                w.name(side(1))
            ),
            Self::TooDeep => {
                format!("{it} stays here: it expands to more code than nirscope will make.")
            }
        }
    }
}
