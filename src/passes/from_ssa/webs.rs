//! Which phis and sources share a register. Each such set is a web.

use crate::analysis::liveness::Liveness;
use crate::ir::{Function, InstrId, Op};
use rustc_hash::FxHashMap;

/// Joining two webs compares all of their members, so none grows past this.
pub(super) const MAX_MEMBERS: usize = 100;

#[derive(Debug, Default)]
pub(super) struct Webs {
    /// A web that has been joined to another is empty.
    members: Vec<Vec<InstrId>>,
    web_of: FxHashMap<InstrId, usize>,
    /// By phi and source.
    obstacles: FxHashMap<(InstrId, InstrId), Obstacle>,
}

/// Why a source does not share its phi's register.
#[derive(Clone, Copy, Debug)]
pub(super) enum Obstacle {
    Constant,
    Undefined,
    /// Whatever reads an address has to see how it was made.
    Deref,
    /// One member of the two webs is needed after another has been set.
    Live {
        live: InstrId,
        set: InstrId,
    },
    /// They are phis of one block.
    SetAtOnce(InstrId, InstrId),
    TooLarge,
}

impl Webs {
    pub fn of(function: &Function, phis: &[InstrId], liveness: &Liveness, checks: bool) -> Self {
        let mut webs = Self::default();
        for &phi in phis {
            webs.find(phi);
            for source in function[phi].operands() {
                let obstacle = match function[source].op {
                    Op::Const(_) => Some(Obstacle::Constant),
                    Op::Undef => Some(Obstacle::Undefined),
                    Op::Deref(_) => Some(Obstacle::Deref),
                    _ => webs.join(phi, source, |a, b| {
                        interference(function, liveness, a, b).filter(|_| checks)
                    }),
                };
                if let Some(obstacle) = obstacle {
                    webs.obstacles.insert((phi, source), obstacle);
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

    /// Makes one web of two, unless something stands between a pair of their members.
    fn join(
        &mut self,
        phi: InstrId,
        source: InstrId,
        between: impl Fn(InstrId, InstrId) -> Option<Obstacle>,
    ) -> Option<Obstacle> {
        let (kept, joined) = (self.find(phi), self.find(source));
        if kept == joined {
            return None;
        } else if self.members[kept].len() + self.members[joined].len() > MAX_MEMBERS {
            return Some(Obstacle::TooLarge);
        }
        for &a in &self.members[kept] {
            if let Some(obstacle) = self.members[joined].iter().find_map(|&b| between(a, b)) {
                return Some(obstacle);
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

    /// Others are only ever joined to a phi, so one comes first.
    pub fn first_phi(&self, value: InstrId) -> InstrId {
        self.members(value)[0]
    }

    pub fn obstacle(&self, phi: InstrId, source: InstrId) -> Option<Obstacle> {
        self.obstacles.get(&(phi, source)).copied()
    }
}

fn interference(
    function: &Function,
    liveness: &Liveness,
    a: InstrId,
    b: InstrId,
) -> Option<Obstacle> {
    let are_phis = function[a].is_phi() && function[b].is_phi();
    if are_phis && function.block_of(a) == function.block_of(b) {
        Some(Obstacle::SetAtOnce(a, b))
    } else if liveness.is_live_after(function, a, b) {
        Some(Obstacle::Live { live: a, set: b })
    } else if liveness.is_live_after(function, b, a) {
        Some(Obstacle::Live { live: b, set: a })
    } else {
        None
    }
}
