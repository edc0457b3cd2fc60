//! What each line of a step computed on one input, in one invocation and one round of each loop.

use super::{Basis, Comparison};
use crate::bisect::align_excerpts;
use crate::interp::{Component, Evaluation, Execution, Inputs, Moment, Site, evaluate};
use crate::ir::{BlockId, FunctionId, Item, Jump, Op, Shader};
use crate::print::{Line, Side};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::sync::Arc;

/// How many executions of a line are searched for one that differs between the two sides.
const MAX_COMPARED: usize = 10_000;

const SIDES: [Side; 2] = [Side::Before, Side::After];

pub struct Values {
    comparison: Arc<Comparison>,
    sides: [SideRun; 2],
    invocation: usize,
    invocations: usize,
}

/// What can be said of one line.
#[derive(Clone, PartialEq, Debug)]
pub enum Reading {
    /// The components of its result. A deref has none, since it computes no data.
    Ran(Vec<Component>),
    NotRun,
    /// The trace ends before it is clear whether it ran.
    Unknown,
}

/// One of several rounds or invocations.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Turn {
    /// Counted from 0.
    pub index: usize,
    pub count: usize,
}

/// The run of one side.
struct SideRun {
    evaluation: Evaluation,
    /// Outer loops come before those inside them.
    loops: Vec<LoopRounds>,
    /// The innermost loop around each instruction that is in one.
    nesting: FxHashMap<Site, usize>,
}

/// A loop, and which of its rounds is shown.
struct LoopRounds {
    head: Line,
    outer: Option<usize>,
    /// Its first instruction, which runs once in every round.
    first: Option<Site>,
    chosen: usize,
    /// When each round starts, within the chosen round of the outer loop.
    starts: Vec<usize>,
    /// The time that the chosen round takes.
    window: Range<usize>,
}

fn site(line: Line) -> Option<Site> {
    line.instr().map(|(function, instr)| Site { function, instr })
}

impl Values {
    /// Fails for invalid IR.
    pub fn new(comparison: Arc<Comparison>, inputs: &Inputs) -> Result<Self, String> {
        let shaders = SIDES.map(|side| comparison.shader(side));
        let is_pasted = !matches!(comparison.basis, Basis::Ran)
            && !Arc::ptr_eq(shaders[0], shaders[1])
            && shaders.iter().any(|shader| shader.is_excerpt());
        let copies = if is_pasted { align_excerpts(shaders) } else { None };
        let runs = evaluate(&copies.as_ref().map_or(shaders, |copies| copies.each_ref()), inputs)?;
        let runs = runs.into_iter().zip(shaders);
        let sides =
            Vec::from_iter(runs.map(|(evaluation, shader)| SideRun::new(evaluation, shader)));
        let sides: [SideRun; 2] = sides.try_into().map_err(|_| "one side did not run")?;
        let invocations = sides[0].evaluation.invocations().max(1);
        let mut values = Self { comparison, sides, invocation: 0, invocations };
        values.refocus(None);
        Ok(values)
    }

    pub fn evaluation(&self, side: Side) -> &Evaluation {
        &self.sides[side as usize].evaluation
    }

    pub fn reading(&self, (side, line): (Side, Line)) -> Option<Reading> {
        let run = &self.sides[side as usize];
        let window = run.window(run.nesting.get(&site(line)?).copied());
        self.reading_within((side, line), window, self.invocation)
    }

    /// The head of the innermost loop around a line.
    #[doc(hidden)]
    pub fn loop_around(&self, (side, line): (Side, Line)) -> Option<Line> {
        let run = &self.sides[side as usize];
        Some(run.loops[*run.nesting.get(&site(line)?)?].head)
    }

    /// What a line gives in any round of the innermost loop around it.
    #[doc(hidden)]
    pub fn reading_in_round(&self, (side, line): (Side, Line), round: usize) -> Option<Reading> {
        let run = &self.sides[side as usize];
        let inner = &run.loops[*run.nesting.get(&site(line)?)?];
        let end = inner.starts.get(round + 1).copied().unwrap_or(run.window(inner.outer).end);
        self.reading_within((side, line), *inner.starts.get(round)?..end, self.invocation)
    }

    /// What a line gives when any invocation first runs it.
    #[doc(hidden)]
    pub fn reading_in_invocation(&self, place: (Side, Line), invocation: usize) -> Option<Reading> {
        self.reading_within(place, 0..usize::MAX, invocation)
    }

    fn reading_within(
        &self,
        (side, line): (Side, Line),
        window: Range<usize>,
        invocation: usize,
    ) -> Option<Reading> {
        let run = &self.sides[side as usize];
        let site = site(line)?;
        if matches!(
            self.comparison.shader(side).functions[site.function][site.instr].op,
            Op::Loop(..)
        ) {
            return None;
        }
        let execution = run.within(site, window.clone(), invocation).next();
        Some(match execution.and_then(|(nth, _)| run.evaluation.execution(site, nth)) {
            Some(Execution { lanes, .. }) => {
                // A lane that nothing reads is taken to be like the others.
                let usual = lanes.iter().find_map(|lane| lane.base);
                let typed = |lane: Component| Component { base: lane.base.or(usual), ..lane };
                Reading::Ran(lanes.into_iter().map(typed).collect())
            }
            None if run.evaluation.is_cut_short() && window.end == usize::MAX => Reading::Unknown,
            None => Reading::NotRun,
        })
    }

    /// The chosen round of the innermost loop around a line, if that loop ran.
    pub fn round(&self, (side, line): (Side, Line)) -> Option<Turn> {
        let run = &self.sides[side as usize];
        let LoopRounds { chosen, starts, .. } = &run.loops[*run.nesting.get(&site(line)?)?];
        (!starts.is_empty()).then_some(Turn { index: *chosen, count: starts.len() })
    }

    /// The edges between blocks that the chosen invocation took in a function, in any round.
    #[doc(hidden)]
    pub fn path(&self, side: Side, id: FunctionId) -> FxHashSet<(BlockId, BlockId)> {
        let run = &self.sides[side as usize];
        let function = &self.comparison.shader(side).functions[id];
        let cfg = self.comparison.diff.printer(side).cfg(id);
        let runs = |instr| run.within(Site { function: id, instr }, 0..usize::MAX, self.invocation);
        let mut conditions = FxHashMap::default();
        for head in function.instrs_and_heads() {
            if matches!(function[head].op, Op::If(_) | Op::Jump(Jump::GotoIf(..))) {
                conditions.insert(function.block_of(head), head);
            }
        }
        let mut edges = FxHashSet::default();
        let mut pending = Vec::from_iter(function.blocks_in_order().next());
        while let Some(block) = pending.pop() {
            // An invocation can end in the middle of a block.
            if function.last_in(block).is_some_and(|last| runs(last).next().is_none()) {
                continue;
            }
            for (branch, &next) in cfg.successors[block].iter().enumerate() {
                let is_taken = conditions.get(&Some(block)).is_none_or(|&instr| {
                    let outcome =
                        |(nth, _)| run.evaluation.execution(Site { function: id, instr }, nth);
                    let mut outcomes = runs(instr).filter_map(outcome);
                    outcomes.any(|ran| {
                        ran.lanes.first().is_some_and(|lane| (lane.bits != 0) == (branch == 0))
                    })
                });
                if is_taken && edges.insert((block, next)) {
                    pending.push(next);
                }
            }
        }
        edges
    }

    pub fn invocation(&self) -> Turn {
        Turn { index: self.invocation, count: self.invocations }
    }

    pub fn choose_invocation(&mut self, invocation: usize) {
        self.invocation = invocation.min(self.invocations - 1);
        self.refocus(None);
    }

    /// Chooses a round of the innermost loop around a line, and of its counterpart.
    pub fn choose_round(&mut self, (side, line): (Side, Line), round: usize) {
        let run = &mut self.sides[side as usize];
        if let Some(&index) = site(line).and_then(|site| run.nesting.get(&site)) {
            run.loops[index].chosen = round;
            self.mirror(side);
        }
    }

    /// Chooses the rounds in which a line first differs from its counterpart, or else first runs.
    pub fn seek(&mut self, (side, line): (Side, Line)) {
        let Some(here) = site(line) else { return };
        let there = self.comparison.diff.counterpart(side, line).and_then(site);
        let bits = |side, site: Option<Site>, nth| {
            let lanes = self.evaluation(side).execution(site?, nth)?.lanes;
            Some(Vec::from_iter(lanes.iter().map(|lane| lane.bits)))
        };
        let count = self.evaluation(side).count(here).min(MAX_COMPARED);
        let differs = |&nth: &usize| bits(side, Some(here), nth) != bits(side.other(), there, nth);
        let nth = (0..count).find(differs).unwrap_or(0);
        let Some(moment) = self.evaluation(side).moments(here).nth(nth) else { return };
        self.invocation = moment.invocation;
        self.refocus(Some((side, moment.time)));
        self.mirror(side);
    }

    /// Takes over the choices made for an earlier run of the same step.
    pub fn resume(&mut self, earlier: &Self) {
        if Arc::ptr_eq(&self.comparison, &earlier.comparison) {
            for (new, old) in self.sides.iter_mut().zip(&earlier.sides) {
                for (new, old) in new.loops.iter_mut().zip(&old.loops) {
                    new.chosen = old.chosen;
                }
            }
            self.choose_invocation(earlier.invocation);
        }
    }

    /// Gives the other side's loops the rounds of this side's.
    fn mirror(&mut self, side: Side) {
        let counterpart = |inner: &LoopRounds| {
            Some((self.comparison.diff.counterpart(side, inner.head)?, inner.chosen))
        };
        let chosen =
            FxHashMap::from_iter(self.sides[side as usize].loops.iter().filter_map(counterpart));
        for other in &mut self.sides[side.other() as usize].loops {
            other.chosen = chosen.get(&other.head).copied().unwrap_or(other.chosen);
        }
        self.refocus(None);
    }

    fn refocus(&mut self, moment: Option<(Side, usize)>) {
        for (run, side) in self.sides.iter_mut().zip(SIDES) {
            let time = moment.filter(|&(on, _)| on == side).map(|(_, time)| time);
            run.refocus(self.invocation, time);
        }
    }
}

impl SideRun {
    fn new(evaluation: Evaluation, shader: &Shader) -> Self {
        let mut loops = Vec::<LoopRounds>::new();
        let mut nesting = FxHashMap::default();
        for (function, body) in shader.bodies() {
            let mut inner = None;
            for item in body.items() {
                match item {
                    Item::Instr(instr) if matches!(body[instr].op, Op::Loop(..)) => {
                        let head = Line::of_instr(function, instr);
                        let outer = inner.replace(loops.len());
                        nesting.insert(Site { function, instr }, loops.len());
                        loops.push(LoopRounds {
                            head,
                            outer,
                            first: None,
                            chosen: 0,
                            starts: Vec::new(),
                            window: 0..0,
                        });
                    }
                    Item::End(head) if matches!(body[head].op, Op::Loop(..)) => {
                        inner = inner.and_then(|index| loops[index].outer);
                    }
                    Item::Instr(instr) if let Some(index) = inner => {
                        nesting.insert(Site { function, instr }, index);
                        loops[index].first.get_or_insert(Site { function, instr });
                    }
                    _ => {}
                }
            }
        }
        Self { evaluation, loops, nesting }
    }

    fn window(&self, index: Option<usize>) -> Range<usize> {
        index.map_or(0..usize::MAX, |index| self.loops[index].window.clone())
    }

    /// Which executions of an instruction fall into a stretch of time, and when.
    fn within(
        &self,
        site: Site,
        window: Range<usize>,
        invocation: usize,
    ) -> impl Iterator<Item = (usize, usize)> {
        let moments = self.evaluation.moments(site).enumerate();
        let moments = moments.take_while(move |(_, moment)| moment.time < window.end);
        let is_within =
            move |moment: &Moment| moment.time >= window.start && moment.invocation == invocation;
        moments.filter(move |(_, moment)| is_within(moment)).map(|(nth, moment)| (nth, moment.time))
    }

    /// Finds each loop's chosen round in the trace. With a time, that chooses the rounds.
    fn refocus(&mut self, invocation: usize, time: Option<usize>) {
        for index in 0..self.loops.len() {
            let outer = self.window(self.loops[index].outer);
            let starts = match self.loops[index].first {
                Some(first) => {
                    self.within(first, outer.clone(), invocation).map(|(_, time)| time).collect()
                }
                None => Vec::new(),
            };
            let inner = &mut self.loops[index];
            if let Some(time) = time {
                inner.chosen = starts.partition_point(|&start| start <= time).saturating_sub(1);
            }
            // A round that this side does not have is empty, so its lines did not run.
            let end = starts.get(inner.chosen + 1).copied().unwrap_or(outer.end);
            inner.window = starts.get(inner.chosen).map_or(0..0, |&start| start..end);
            inner.starts = starts;
        }
    }
}
