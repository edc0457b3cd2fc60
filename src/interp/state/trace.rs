//! Every step of one trial, with what each result was computed from.

use super::registers::Lane;
use crate::interp::values::{Components, Scalar};
use crate::interp::world::Site;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// A longer run is traced only this far.
const MAX_TRACED: usize = 400_000;

/// A step's index in its trace, and a component of its result.
pub(crate) type TracedComponent = (usize, usize);

#[derive(Default)]
pub(crate) struct Trace {
    pub steps: Vec<TraceStep>,
    pub by_site: FxHashMap<Site, Vec<usize>>,
    /// Only these invocations are traced, if any are given.
    only: Option<Range<Lane>>,
    pub by_lane: FxHashMap<(Site, Lane), Vec<usize>>,
    /// The step that each lane is making.
    pub current: FxHashMap<Lane, usize>,
}

/// One execution of one instruction, in one invocation.
pub(crate) struct TraceStep {
    pub site: Site,
    pub invocation: usize,
    /// Its result; for a store or an effect what it put out, and for a branch its condition.
    pub results: Components,
    /// What the results were computed from.
    pub dependences: Dependences,
}

pub(crate) type Dependences = SmallVec<[Dependence; 3]>;

/// A component of an earlier step's result that went into a step. It is small, since a trace has
/// many.
#[derive(Clone, Copy)]
pub(crate) struct Dependence {
    /// The component of the result that depends on it, or else all do.
    feeds: Option<u8>,
    step: u32,
    component: u8,
}

impl Dependence {
    pub fn new(feeds: Option<usize>, (step, component): TracedComponent) -> Self {
        Self {
            feeds: feeds.map(|feeds| feeds as u8),
            step: step as u32,
            component: component as u8,
        }
    }
}

/// The most components that one step shows.
pub(crate) const MAX_STEP_RESULTS: usize = 16;

impl Scalar {
    /// The store that last wrote a scalar of a traced run.
    pub(crate) fn writer(self) -> Option<TracedComponent> {
        self.origin().map(|origin| (origin / MAX_STEP_RESULTS, origin % MAX_STEP_RESULTS))
    }

    pub(crate) fn with_writer(self, (step, component): TracedComponent) -> Self {
        self.with_origin(Some(step * MAX_STEP_RESULTS + component))
    }
}

impl TraceStep {
    /// What one component of the step's result was computed from.
    pub fn sources_of(&self, component: usize) -> impl Iterator<Item = TracedComponent> {
        self.dependences
            .iter()
            .filter(move |dependence| {
                dependence.feeds.is_none_or(|fed| usize::from(fed) == component)
            })
            .map(|dependence| (dependence.step as usize, dependence.component.into()))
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

    /// Leaves only the first invocation's steps in `by_site`. The other steps stay in the trace,
    /// since the first invocation's results come from them.
    pub fn hide_all_but_first_invocation(&mut self) {
        for times in self.by_site.values_mut() {
            times.retain(|&time| self.steps[time].invocation == 0);
        }
    }

    /// Whether a lane's next step is to be traced.
    pub fn wants(&self, lane: Lane) -> bool {
        !self.is_cut_short() && self.only.as_ref().is_none_or(|only| only.contains(&lane))
    }

    /// The steps at which an instruction ran in one invocation.
    pub fn runs(&self, site: Site, invocation: usize) -> &[usize] {
        self.by_lane.get(&(site, invocation as Lane)).map_or(&[], Vec::as_slice)
    }
}
