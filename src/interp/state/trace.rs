//! Every step of one trial, with what each result was computed from.

use super::registers::Lane;
use crate::interp::values::{Components, Scalar};
use crate::interp::world::Site;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// A longer run is traced only this far.
pub(crate) const MAX_TRACED: usize = 400_000;

/// A step's index in its trace, and a component of its result.
pub(crate) type TracedComponent = (usize, usize);

#[derive(Default)]
pub(crate) struct Trace {
    pub steps: Vec<TraceStep>,
    pub by_site: FxHashMap<Site, Vec<usize>>,
    /// Only these invocations are traced, if any are given.
    pub only: Option<Range<Lane>>,
    pub by_lane: FxHashMap<(Site, Lane), Vec<usize>>,
    /// The step that each lane is making.
    pub current: FxHashMap<Lane, usize>,
}

pub(crate) struct TraceStep {
    pub site: Site,
    pub invocation: usize,
    /// Its result; for a store or an effect what it put out, and for a branch its condition.
    pub results: Components,
    /// What the results were computed from: each of these feeds one component, or else all.
    pub sources: SmallVec<[(Option<u8>, u32, u8); 3]>,
}

impl Scalar {
    /// The store that last wrote a scalar of a traced run.
    pub(crate) fn writer(self) -> Option<TracedComponent> {
        self.origin().map(|origin| (origin / 16, origin % 16))
    }
}

impl TraceStep {
    pub fn sources_of(&self, component: usize) -> impl Iterator<Item = TracedComponent> {
        let feeding = self
            .sources
            .iter()
            .filter(move |source| source.0.is_none_or(|own| usize::from(own) == component));
        feeding.map(|&(_, step, component)| (step as usize, component.into()))
    }
}

impl Trace {
    /// Traces as many of the invocations around one as fit, given the steps that all of them take.
    pub fn around(invocation: Lane, invocations: usize, steps: usize) -> Self {
        let fitting =
            (invocations * MAX_TRACED / 2 / steps.max(1)).clamp(1, invocations.next_power_of_two());
        let count = (1 << fitting.ilog2()) as Lane;
        let first = invocation / count * count;
        Self { only: Some(first..first + count), ..Self::default() }
    }

    pub fn of_invocation(invocation: Lane) -> Self {
        Self { only: Some(invocation..invocation + 1), ..Self::default() }
    }

    pub fn is_cut_short(&self) -> bool {
        self.steps.len() >= MAX_TRACED
    }

    /// The others' steps stay, since the first invocation's results come from them.
    pub fn hide_all_but_first_invocation(&mut self) {
        for times in self.by_site.values_mut() {
            times.retain(|&time| self.steps[time].invocation == 0);
        }
    }

    /// The steps at which an instruction ran in one invocation.
    pub fn runs(&self, site: Site, invocation: usize) -> &[usize] {
        self.by_lane.get(&(site, invocation as Lane)).map_or(&[], Vec::as_slice)
    }
}
