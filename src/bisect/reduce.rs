//! Cuts the two snapshots of a finding down to what it needs.
//!
//! Every cut is made in both, at instructions that correspond, so that they stay the same program
//! but for the pass's work. A cut stands if both are still valid and go wrong as they did.
//! The pass is not run again, so what it probably looked at is never cut.

use super::edits::{Cut, drop_declarations, is_present, is_valid, tidy};
use super::{Finding, Symptom, Witness, dependence};
use crate::diff::Diff;
use crate::interp::{Inputs, MAX_STEPS, Marks, Site, Trace};
use crate::ir::{Instr, Op, Shader, Src, Swizzle};
use crate::print::Side;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use std::mem::discriminant;
use std::sync::Arc;

/// Trying a cut costs about the size of the shaders and of their runs. This bounds the sum.
const BUDGET: usize = 3_000_000;

#[derive(Clone, Debug)]
pub struct Reduced {
    pub before: Arc<Shader>,
    pub after: Arc<Shader>,
    pub symptom: Symptom,
    pub inputs: Inputs,
}

/// For a finding that is as small as it gets.
#[doc(hidden)]
impl From<&Finding> for Reduced {
    fn from(finding: &Finding) -> Self {
        let Finding { before, after, symptom, inputs, .. } = finding.clone();
        Self { before, after, symptom, inputs }
    }
}

struct Reducer<'a> {
    finding: &'a Finding,
    /// Of the whole snapshots. Cuts do not change ids, so it stays true.
    diff: Diff,
    /// What the faulty change depends on, in the earlier snapshot.
    context: FxHashSet<Site>,
    state: State,
    work: usize,
}

struct State {
    reduced: Reduced,
    traces: [Trace; 2],
    /// What the earlier snapshot's run cost.
    work: u32,
}

/// Gives nothing for invalid IR, which has no results to differ.
pub fn reduce(finding: &Finding) -> Option<Reduced> {
    let shaders = [&finding.before, &finding.after].map(|shader| Shader::clone(shader));
    let state = State::of(shaders, &finding.inputs, MAX_STEPS)?;
    let diff = finding.diff();
    let context = dependence::context(finding, &diff);
    let mut reducer = Reducer { finding, diff, context, state, work: 0 };
    reducer.attempt(&[]);
    while reducer.round() {}
    let mut shaders = reducer.state.shaders();
    drop_declarations(&mut shaders);
    Some(State::of(shaders, &finding.inputs, MAX_STEPS).unwrap_or(reducer.state).reduced)
}

impl State {
    /// Gives nothing unless `bisect` would still report the pair.
    fn of(shaders: [Shader; 2], inputs: &Inputs, limit: u32) -> Option<Self> {
        let [before, after] = Some(shaders).filter(|pair| pair.iter().all(is_valid))?.map(Arc::new);
        let Witness { symptom, inputs, traces, work, .. } =
            Witness::of([&before, &after], inputs, limit, Default::default())?;
        Some(Self { reduced: Reduced { before, after, symptom, inputs }, traces, work })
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
    fn first(&self, side: usize, site: Site) -> Option<SmallVec<[u64; 4]>> {
        let step = &self.traces[side].steps[*self.traces[side].by_site.get(&site)?.first()?];
        step.results
            .iter()
            .map(|lane| (!lane.marks.contains(Marks::POINTER)).then_some(lane.bits))
            .collect()
    }
}

impl Reducer<'_> {
    /// Tries every cut once, and tells whether any stood.
    fn round(&mut self) -> bool {
        let size = self.state.size();
        // Later instructions go first, since each takes along what only it needed.
        let lines = self.state.reduced.before.lines();
        for propose in [Self::removal, Self::shortcut, Self::constant, Self::bypasses] {
            for site in lines.iter().rev().filter_map(|&line| Site::of(line)) {
                let line = site.line();
                let image =
                    self.diff.counterpart(Side::Before, line).or(self.diff.replacement(line));
                if let Some(pair) = image.and_then(Site::of).map(|image| [site, image]) {
                    let is_open = self.is_present(pair) && !self.is_shared(pair);
                    let cuts = if is_open { propose(self, pair) } else { Vec::new() };
                    cuts.into_iter().any(|[a, b]| self.attempt(&[(pair[0], a), (pair[1], b)]));
                }
            }
        }
        // A store that the pass has removed, and that is not at fault, can go from before it too.
        for site in lines.iter().rev().filter_map(|&line| Site::of(line)) {
            let instr = self.state.instr(0, site);
            if instr.def.is_none()
                && instr.intrinsic().is_some()
                && self.diff.counterpart(Side::Before, site.line()).is_none()
                && is_present(&self.state.reduced.before, site)
            {
                self.attempt(&[(site, Cut::Remove)]);
            }
        }
        self.state.size() < size
    }

    fn is_present(&self, [a, b]: [Site; 2]) -> bool {
        is_present(&self.state.reduced.before, a) && is_present(&self.state.reduced.after, b)
    }

    /// A value that another was merged into stands for both, so a cut there is no cut in both.
    fn is_shared(&self, [a, b]: [Site; 2]) -> bool {
        let own = self.diff.counterpart(Side::After, b.line());
        let mut earlier = self.diff.replaced(b.line()).into_iter().chain(own).filter_map(Site::of);
        earlier.any(|site| site != a && is_present(&self.state.reduced.before, site))
    }

    /// Takes a cut for the earlier snapshot, and then one for the later.
    fn attempt(&mut self, cuts: &[(Site, Cut)]) -> bool {
        if self.work >= BUDGET || cuts.first().is_some_and(|(site, _)| self.context.contains(site))
        {
            return false;
        }
        self.work += self.state.size() + self.state.work as usize;
        let state = self.cut(cuts);
        // A bypass shows the wrong value elsewhere. Any other cut changes nothing in this run.
        let is_alike =
            |state: &State| match (cuts, &state.reduced.symptom, &self.state.reduced.symptom) {
                ([(_, Cut::Bypass(_)), ..], new, old) => discriminant(new) == discriminant(old),
                (_, new, old) => new == old,
            };
        state.filter(is_alike).map(|state| self.state = state).is_some()
    }

    fn cut(&self, cuts: &[(Site, Cut)]) -> Option<State> {
        let mut shaders = self.state.shaders();
        shaders.iter_mut().zip(cuts).for_each(|(shader, (site, cut))| cut.apply(shader, *site));
        let mut needed = Some(shaders.clone()).filter(|pair| pair.iter().all(is_valid))?;
        tidy(&mut needed[0], &|site| self.context.contains(&site));
        tidy(&mut needed[1], &|_| false);
        // What one side needs stays in both, so that their diff shows only the pass's work.
        for side in [Side::Before, Side::After] {
            let counterpart = |site: Site| Site::of(self.diff.counterpart(side, site.line())?);
            let other = &needed[side.other() as usize];
            tidy(&mut shaders[side as usize], &|site| {
                side == Side::Before && self.context.contains(&site)
                    || counterpart(site).is_some_and(|site| is_present(other, site))
            });
        }
        let culprit = self.finding.culprit.as_ref().and_then(|c| Some((c.side, Site::of(c.line)?)));
        let keeps_culprit =
            culprit.is_none_or(|(side, site)| is_present(&needed[side as usize], site));
        let is_smaller = shaders.iter().map(Shader::size).sum::<usize>() < self.state.size();
        let limit = self.state.work.saturating_mul(4);
        State::of(
            Some(shaders).filter(|_| keeps_culprit && is_smaller)?,
            &self.finding.inputs,
            limit,
        )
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
        let zeros = || Some(smallvec![0; a.shape().width()]);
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
            step.results.iter().all(|scalar| scalar.writer().is_none() && scalar.is_defined())
        })
    }

    /// Skips all that lies between the first wrong value and a later one.
    fn shortcut(&self, pair: [Site; 2]) -> Vec<[Cut; 2]> {
        let wrong = self.finding.culprit.as_ref().and_then(|culprit| culprit.values);
        let time = |[site, _]: [Site; 2]| self.state.traces[0].by_site.get(&site).map(|s| s[0]);
        wrong
            .filter(|&wrong| self.is_present(wrong) && time(wrong) < time(pair))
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
        // One unrolled copy does not stand for every round of a loop.
        let [old, new] =
            [0, 1].map(|side| self.state.traces[side].by_site.get(&pair[side]).map(Vec::len));
        if !fits || old != new || own.bits != theirs.bits || own.components == 0 {
            return Vec::new();
        }
        let whole = (own == theirs).then(|| Swizzle::identity(own.width()));
        let splats =
            (0..theirs.width()).map(|lane| std::iter::repeat_n(lane, own.width()).collect());
        let cut = |swizzle| source.map(|site| Cut::Bypass(Src { value: site.instr, swizzle }));
        whole.into_iter().chain(splats).map(cut).collect()
    }
}
