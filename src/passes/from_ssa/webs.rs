//! Which phis and sources share a register. Each such set is a web.

use crate::analysis::liveness::Liveness;
use crate::ir::{Function, InstrId, Op};
use rustc_hash::FxHashMap;

/// Joining two webs compares all of their members, so none grows past this.
pub(super) const MAX_MEMBERS: usize = 100;

#[derive(Debug, Default)]
pub(super) struct Webs {
    /// The members of each web. A web that has been joined to another is empty.
    members: Vec<Vec<InstrId>>,
    web_of: FxHashMap<InstrId, usize>,
    /// The sources that stay out of their phi's web, keyed by phi and source.
    failures: FxHashMap<(InstrId, InstrId), CoalesceFailure>,
}

/// Why a source does not share its phi's register.
#[derive(Clone, Copy, Debug)]
pub(super) enum CoalesceFailure {
    Constant,
    Undefined,
    /// The source is a deref, whose users have to see the chain that it is made from.
    Deref,
    /// A member of one web is still live when a member of the other is set.
    Live {
        live: InstrId,
        set: InstrId,
    },
    /// The two members are phis of one block.
    SetAtOnce(InstrId, InstrId),
    WebTooLarge,
}

impl Webs {
    pub fn of(
        function: &Function,
        phis: &[InstrId],
        liveness: &Liveness,
        check_interference: bool,
    ) -> Self {
        let mut webs = Self::default();
        for &phi in phis {
            webs.find(phi);
            for source in function[phi].operands() {
                let failure = match function[source].op {
                    Op::Const(_) => Some(CoalesceFailure::Constant),
                    Op::Undef => Some(CoalesceFailure::Undefined),
                    Op::Deref(_) => Some(CoalesceFailure::Deref),
                    _ => webs.join(phi, source, |a, b| {
                        if check_interference {
                            interference(function, liveness, a, b)
                        } else {
                            None
                        }
                    }),
                };
                if let Some(failure) = failure {
                    webs.failures.insert((phi, source), failure);
                }
            }
        }
        webs
    }

    /// A value's web, which is made if need be.
    fn find(&mut self, value: InstrId) -> usize {
        *self.web_of.entry(value).or_insert_with(|| {
            self.members.push(vec![value]);
            self.members.len() - 1
        })
    }

    /// Joins two webs, or returns the conflict between a pair of their members that prevents it.
    fn join(
        &mut self,
        phi: InstrId,
        source: InstrId,
        conflict: impl Fn(InstrId, InstrId) -> Option<CoalesceFailure>,
    ) -> Option<CoalesceFailure> {
        let kept = self.find(phi);
        let joined = self.find(source);
        if kept == joined {
            return None;
        }
        if self.members[kept].len() + self.members[joined].len() > MAX_MEMBERS {
            return Some(CoalesceFailure::WebTooLarge);
        }
        for &a in &self.members[kept] {
            if let Some(failure) = self.members[joined].iter().find_map(|&b| conflict(a, b)) {
                return Some(failure);
            }
        }
        for member in std::mem::take(&mut self.members[joined]) {
            self.web_of.insert(member, kept);
            self.members[kept].push(member);
        }
        None
    }

    pub fn members(&self, value: InstrId) -> &[InstrId] {
        &self.members[self.web_of[&value]]
    }

    /// The first member of a value's web. That is a phi, since values are only ever joined to one.
    pub fn first_phi(&self, value: InstrId) -> InstrId {
        self.members(value)[0]
    }

    pub fn failure(&self, phi: InstrId, source: InstrId) -> Option<CoalesceFailure> {
        self.failures.get(&(phi, source)).copied()
    }
}

fn interference(
    function: &Function,
    liveness: &Liveness,
    a: InstrId,
    b: InstrId,
) -> Option<CoalesceFailure> {
    let are_phis = function[a].is_phi() && function[b].is_phi();
    if are_phis && function.block_of(a) == function.block_of(b) {
        Some(CoalesceFailure::SetAtOnce(a, b))
    } else if liveness.is_live_after(function, a, b) {
        Some(CoalesceFailure::Live { live: a, set: b })
    } else if liveness.is_live_after(function, b, a) {
        Some(CoalesceFailure::Live { live: b, set: a })
    } else {
        None
    }
}
