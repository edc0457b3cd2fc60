//! Replays a chain of derefs onto a new parent.

use super::{Invocation, OptionSpec};
use crate::ir::{ArrayIndex, Deref, Edit, Function, InstrId, Link, Op};

pub(super) const FOLLOW_CASTS: OptionSpec =
    OptionSpec::fix("follow_casts", "If false, rebuilding a chain that holds a cast fails");

/// A deref's chain from its root down, without the casts that say nothing new.
pub(super) fn path(function: &Function, leaf: InstrId) -> Vec<InstrId> {
    let is_redundant = |id: InstrId| {
        let (instr, plain) =
            (&function[id], Link::Cast { stride: 0, align_mul: 0, align_offset: 0 });
        let (cast, parent) = (instr.deref()?, &function[instr.operands().next()?]);
        let outer = parent.deref()?;
        Some(
            cast.link == plain
                && (cast.mode, &cast.ty, instr.shape()) == (outer.mode, &outer.ty, parent.shape()),
        )
    };
    let mut path: Vec<_> =
        function.chain(leaf).filter(|&id| is_redundant(id) != Some(true)).collect();
    path.reverse();
    path
}

/// How many elements an array link chooses from, if its parent's type says.
pub(super) fn length(function: &Function, link: InstrId) -> Option<u32> {
    function[function[link].operands().next()?].deref()?.ty.length().filter(|&length| length > 0)
}

#[derive(Clone, Copy)]
pub(super) struct ChainBuilder {
    follow_casts: bool,
}

impl ChainBuilder {
    pub fn new(options: &Invocation) -> Self {
        Self { follow_casts: options.flag(&FOLLOW_CASTS) }
    }

    /// Applies `links` to `parent`, reusing each one whose own parent is unchanged.
    pub fn follow(
        self,
        edit: &mut Edit,
        parent: InstrId,
        links: &[InstrId],
    ) -> Result<InstrId, String> {
        links.iter().try_fold(parent, |parent, &link| {
            let mut instr = edit[link].clone();
            if instr.operands().next().is_none_or(|own| own == parent) {
                return Ok(link);
            }
            if let Op::Deref(deref) = &mut instr.op {
                if !self.follow_casts && matches!(deref.link, Link::Cast { .. }) {
                    return Err(format!(
                        "cannot copy the cast {} onto a new parent",
                        edit[link].name()
                    ));
                }
                deref.in_bounds = false;
            }
            instr.srcs[0] = parent.into();
            let shape = instr.shape();
            Ok(edit.emit(instr.op, &instr.srcs, Some(shape)))
        })
    }
}

/// The element of `parent` at a constant index, in place of a wildcard or indirect `link`.
pub(super) fn element(edit: &mut Edit, parent: InstrId, link: InstrId, index: u32) -> InstrId {
    let (mut op, shape) = (edit[link].op.clone(), edit[link].shape());
    if let Op::Deref(deref) = &mut op {
        let Deref { link, in_bounds, .. } = &mut **deref;
        (*link, *in_bounds) = (Link::Array(ArrayIndex::Value), false);
    }
    let index = edit.constant(shape.bits, &[index.into()]);
    edit.emit(op, &[parent.into(), index.into()], Some(shape))
}
