//! Rebuilds a chain of derefs onto a new parent.

use super::{Invocation, OptionSpec};
use crate::ir::{ArrayIndex, Edit, Function, InstrId, Link, Op};

pub(super) const FOLLOW_CASTS: OptionSpec =
    OptionSpec::fix("follow_casts", "If false, rebuilding a chain that holds a cast fails");

/// A deref's chain from its root down, without redundant casts.
pub(super) fn path(function: &Function, leaf: InstrId) -> Vec<InstrId> {
    let mut path: Vec<_> =
        function.chain(leaf).filter(|&link| !is_redundant_cast(function, link)).collect();
    path.reverse();
    path
}

/// Whether a link is a cast that changes nothing about its parent, and adds no stride or alignment.
fn is_redundant_cast(function: &Function, link: InstrId) -> bool {
    let instr = &function[link];
    let Some(cast) = instr.deref() else { return false };
    let Some(parent) = instr.operands().next().map(|parent| &function[parent]) else {
        return false;
    };
    cast.link == Link::Cast { stride: 0, align_mul: 0, align_offset: 0 }
        && instr.shape() == parent.shape()
        && parent.deref().is_some_and(|parent| cast.mode == parent.mode && cast.ty == parent.ty)
}

/// How many elements an array link chooses from, if its parent's type says.
pub(super) fn length(function: &Function, link: InstrId) -> Option<u32> {
    let parent = function[link].operands().next()?;
    function[parent].deref()?.ty.length().filter(|&length| length > 0)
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
        mut parent: InstrId,
        links: &[InstrId],
    ) -> Result<InstrId, String> {
        for &link in links {
            parent = self.reparent(edit, link, parent)?;
        }
        Ok(parent)
    }

    fn reparent(self, edit: &mut Edit, link: InstrId, parent: InstrId) -> Result<InstrId, String> {
        let mut instr = edit[link].clone();
        if instr.operands().next().is_none_or(|old_parent| old_parent == parent) {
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
    }
}

/// The element of `parent` at a constant index, in place of a wildcard or indirect `link`.
pub(super) fn element(edit: &mut Edit, parent: InstrId, link: InstrId, index: u32) -> InstrId {
    let mut op = edit[link].op.clone();
    let shape = edit[link].shape();
    if let Op::Deref(deref) = &mut op {
        deref.link = Link::Array(ArrayIndex::Value);
        deref.in_bounds = false;
    }
    let index = edit.constant(shape.bits, &[index.into()]);
    edit.emit(op, &[parent.into(), index.into()], Some(shape))
}
