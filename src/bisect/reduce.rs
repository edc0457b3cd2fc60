//! Cuts the two snapshots of a finding down to what it needs.
//!
//! Every cut is made in both, at instructions that correspond, so that they stay the same program
//! but for the pass's work. A cut stands if both are still valid and go wrong as they did.

use super::agreement::{Difference, Judge};
use super::cuts::{Cut, drop_declarations, tidy};
use super::{Finding, Symptom};
use crate::diff::Diff;
use crate::interp::{Assumptions, Bench, Inputs, MAX_STEPS, Marks, Site, Trace, Trial};
use crate::ir::{Instr, Op, Shader, Src, Target, validate};
use crate::print::Side;
use std::sync::Arc;

/// Trying a cut costs about the size of the shaders. This bounds the sum.
const BUDGET: usize = 6_000_000;

#[derive(Clone, Debug)]
pub struct Reduced {
    pub before: Arc<Shader>,
    pub after: Arc<Shader>,
    pub symptom: Symptom,
    pub inputs: Inputs,
}

struct Reducer<'a> {
    finding: &'a Finding,
    diff: Diff,
    state: State,
    work: usize,
}

struct State {
    reduced: Reduced,
    traces: [Trace; 2],
}

/// Gives nothing for invalid IR, which has no results to differ.
pub fn reduce(finding: &Finding) -> Option<Reduced> {
    let shaders = [&finding.before, &finding.after].map(|shader| Shader::clone(shader));
    let state = State::of(shaders, &finding.inputs)?;
    let mut reducer = Reducer { finding, diff: finding.diff(), state, work: 0 };
    reducer.attempt(&[], true);
    let pairs = reducer.pairs();
    loop {
        let size = reducer.state.size();
        // Later instructions go first, since each takes along what only it needed.
        for propose in [Reducer::removal, Reducer::shortcut, Reducer::constant, Reducer::bypasses] {
            for &pair in pairs.iter().rev() {
                let cuts =
                    if reducer.is_present(pair) { propose(&reducer, pair) } else { Vec::new() };
                cuts.into_iter().any(|cuts| {
                    let keeps_symptom = !matches!(cuts[0], Cut::Bypass(_));
                    reducer.attempt(&Vec::from_iter(pair.into_iter().zip(cuts)), keeps_symptom)
                });
            }
        }
        if reducer.state.size() == size {
            break;
        }
    }
    let mut shaders = reducer.state.shaders();
    drop_declarations(&mut shaders);
    Some(State::of(shaders, &finding.inputs).unwrap_or(reducer.state).reduced)
}

impl State {
    fn of(shaders: [Shader; 2], inputs: &Inputs) -> Option<Self> {
        let [before, after] = shaders.map(Arc::new);
        if [&before, &after].iter().any(|shader| !validate(shader, Target::Any).is_empty()) {
            return None;
        }
        let mut bench = Bench::new(&[&before, &after], inputs, Assumptions::default());
        let trial = Trial { seed: inputs.seed, ..Trial::default() };
        let difference = Judge::of(&bench).difference(&mut bench, trial, MAX_STEPS)?;
        let Difference { trial, before: first, after: second, .. } = &difference;
        let mut traces = [Trace::default(), Trace::default()];
        bench.run(Side::Before, trial, MAX_STEPS, &mut traces[0]);
        bench.run(
            Side::After,
            trial,
            second.work.min(first.work.saturating_mul(40)),
            &mut traces[1],
        );
        let (symptom, inputs) = (difference.symptom(&bench), bench.inputs(trial, &[first, second]));
        Some(Self { reduced: Reduced { before, after, symptom, inputs }, traces })
    }

    fn shaders(&self) -> [Shader; 2] {
        [&self.reduced.before, &self.reduced.after].map(|shader| Shader::clone(shader))
    }

    fn size(&self) -> usize {
        self.reduced.before.size() + self.reduced.after.size()
    }

    fn instr(&self, side: usize, site: Site) -> &Instr {
        &[&self.reduced.before, &self.reduced.after][side].functions[site.function][site.instr]
    }

    /// The bits that an instruction gave, or an `if` tested, the first time that it ran.
    fn first(&self, side: usize, site: Site) -> Option<smallvec::SmallVec<[u64; 4]>> {
        let step = &self.traces[side].steps[*self.traces[side].by_site.get(&site)?.first()?];
        let lanes =
            if self.instr(side, site).is_head() { &step.operands[0] } else { &step.results };
        lanes
            .iter()
            .map(|lane| (!lane.marks.contains(Marks::POINTER)).then_some(lane.bits))
            .collect()
    }
}

impl Reducer<'_> {
    /// Each earlier instruction with its counterpart or replacement. Cuts do not change ids.
    fn pairs(&self) -> Vec<[Site; 2]> {
        let lines = self.finding.before.lines().into_iter();
        let image = |line| {
            self.diff.counterpart(Side::Before, line).or_else(|| self.diff.replacement(line))
        };
        lines.filter_map(|line| Some([Site::of(line)?, Site::of(image(line)?)?])).collect()
    }

    fn is_present(&self, pair: [Site; 2]) -> bool {
        let shaders = [&self.state.reduced.before, &self.state.reduced.after];
        let is_there = |(shader, site): (&Arc<Shader>, Site)| {
            shader.functions[site.function].block_of(site.instr).is_some()
        };
        self.work < BUDGET && shaders.into_iter().zip(pair).all(is_there)
    }

    fn attempt(&mut self, cuts: &[(Site, Cut)], keeps_symptom: bool) -> bool {
        self.work += self.state.size() + self.state.traces[0].steps.len();
        let mut shaders = self.state.shaders();
        shaders.iter_mut().zip(cuts).for_each(|(shader, (site, cut))| cut.apply(shader, *site));
        if shaders.iter().any(|shader| !validate(shader, Target::Any).is_empty()) {
            return false;
        }
        shaders.iter_mut().for_each(tidy);
        let culprit = self
            .finding
            .culprit
            .as_ref()
            .and_then(|culprit| Some((culprit.side, culprit.line.instr()?)));
        let keeps_culprit = culprit.is_none_or(|(side, (f, id))| {
            shaders[side as usize].functions[f].block_of(id).is_some()
        });
        let is_smaller = shaders.iter().map(Shader::size).sum::<usize>() < self.state.size();
        let state = (keeps_culprit && is_smaller)
            .then(|| State::of(shaders, &self.finding.inputs))
            .flatten();
        let state = state
            .filter(|state| !keeps_symptom || state.reduced.symptom == self.state.reduced.symptom);
        state.map(|state| self.state = state).is_some()
    }

    /// Drops an effect, or the branch that an `if` did not take.
    fn removal(&self, pair: [Site; 2]) -> Vec<[Cut; 2]> {
        let way = |side: usize| self.state.first(side, pair[side]).is_some_and(|bits| bits[0] != 0);
        match (&self.state.instr(0, pair[0]).op, self.state.instr(0, pair[0]).def) {
            (Op::If(_), _) => vec![[Cut::Fold(way(0)), Cut::Fold(way(1))]],
            (Op::Intrinsic(_) | Op::Call(_), None) => vec![[Cut::Remove, Cut::Remove]],
            _ => Vec::new(),
        }
    }

    /// Puts a value's bits in place of its computation. A plain read of an input stays.
    fn constant(&self, pair: [Site; 2]) -> Vec<[Cut; 2]> {
        let [a, b] = [0, 1].map(|side| self.state.instr(side, pair[side]));
        let zeros = || Some(smallvec::smallvec![0; a.shape().width()]);
        let is_computed = |instr: &Instr| {
            instr.def.is_some() && instr.deref().is_none() && !instr.srcs.is_empty()
        };
        let function = &self.state.reduced.before.functions[pair[0].function];
        let is_plain_read = a.intrinsic().is_some()
            && a.operands().all(|value| function[value].srcs.is_empty())
            && self.reads_input(pair[0]);
        let fits = (is_computed(a) || is_computed(b))
            && a.deref().is_none()
            && a.shape() == b.shape()
            && !is_plain_read;
        let ran = self.state.traces[0].by_site.contains_key(&pair[0]);
        let bits = if ran { self.state.first(0, pair[0]) } else { zeros() }.filter(|_| fits);
        Vec::from_iter(bits.map(|bits| [Cut::Constant(bits.clone()), Cut::Constant(bits)]))
    }

    fn reads_input(&self, site: Site) -> bool {
        let trace = &self.state.traces[0];
        let first = trace.by_site.get(&site).map(|steps| &trace.steps[steps[0]]);
        first.is_some_and(|step| {
            step.results.iter().all(|lane| lane.input.is_some() && lane.made.0 == 0)
        })
    }

    /// Skips all that lies between the first wrong value and a later one.
    fn shortcut(&self, pair: [Site; 2]) -> Vec<[Cut; 2]> {
        let wrong = self.finding.culprit.as_ref().and_then(|culprit| culprit.values);
        wrong
            .filter(|&wrong| self.is_present(wrong) && wrong != pair)
            .map_or(Vec::new(), |wrong| self.bypass(pair, wrong))
    }

    /// Skips one instruction for a source that is wrong already.
    fn bypasses(&self, pair: [Site; 2]) -> Vec<[Cut; 2]> {
        let [a, b] = [0, 1].map(|side| self.state.instr(side, pair[side]));
        let sources = a.operands().zip(b.operands()).filter(|_| a.opcode() == b.opcode());
        let sources =
            sources.map(|(a, b)| [Site { instr: a, ..pair[0] }, Site { instr: b, ..pair[1] }]);
        sources.flat_map(|source| self.bypass(pair, source)).collect()
    }

    fn bypass(&self, pair: [Site; 2], source: [Site; 2]) -> Vec<[Cut; 2]> {
        let shape = |side: usize, site| self.state.instr(side, site).shape();
        let (own, theirs) = (shape(0, pair[0]), shape(0, source[0]));
        let fits = [0, 1].iter().all(|&side| {
            (shape(side, pair[side]), shape(side, source[side])) == (own, theirs)
                && pair[side].function == source[side].function
                && self.state.instr(side, pair[side]).deref().is_none()
                && self.state.instr(side, source[side]).deref().is_none()
        });
        if !fits || own.bits != theirs.bits || own.components == 0 {
            return Vec::new();
        }
        let whole = (own == theirs).then(|| crate::ir::Swizzle::identity(own.width()));
        let splats =
            (0..theirs.width()).map(|lane| std::iter::repeat_n(lane, own.width()).collect());
        let cut = |swizzle| source.map(|site| Cut::Bypass(Src { value: site.instr, swizzle }));
        whole.into_iter().chain(splats).map(cut).collect()
    }
}
