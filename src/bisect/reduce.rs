//! Reduces the two snapshots of a finding to what it needs.
//!
//! Every edit is made in both, at instructions that correspond, so that they stay the same program
//! but for the pass's work. An edit is kept if both are still valid and go wrong as they did.
//! The pass is not run again, so what it probably looked at is never edited.

use super::cleanup::{clean_up, remove_unused_declarations};
use super::dependence::fault_dependences;
use super::shrink::{Shrink, is_computed, is_present, is_valid};
use super::{Finding, Symptom, Witness};
use crate::diff::Diff;
use crate::interp::{Inputs, MAX_STEPS, Marks, Scalar, Site, Trace, TraceStep};
use crate::ir::{Branch, Instr, Op, Shader, Src, Swizzle};
use crate::print::Side::{self, After, Before};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use std::mem::discriminant;
use std::sync::Arc;

/// Trying an edit costs about the size of the shaders and of their runs. This bounds the sum.
const BUDGET: usize = 3_000_000;

#[derive(Clone, Debug)]
pub struct Reduced {
    pub before: Arc<Shader>,
    pub after: Arc<Shader>,
    pub symptom: Symptom,
    pub inputs: Inputs,
}

/// Takes a finding as it is, for one that cannot be made smaller.
#[doc(hidden)]
impl From<&Finding> for Reduced {
    fn from(finding: &Finding) -> Self {
        let Finding { before, after, symptom, inputs, .. } = finding.clone();
        Self { before, after, symptom, inputs }
    }
}

struct Reducer<'a> {
    finding: &'a Finding,
    /// The diff of the whole snapshots. Edits do not change ids, so it stays true.
    diff: Diff,
    /// The instructions of the earlier snapshot that the faulty change depends on.
    protected: FxHashSet<Site>,
    best: ReducedPair,
    /// How much of the budget has been used.
    spent: usize,
}

/// Two shaders whose results differ, and their runs.
struct ReducedPair {
    reduced: Reduced,
    traces: [Trace; 2],
    /// How many steps the earlier snapshot's run took.
    steps: u32,
}

/// An instruction of the earlier snapshot, and the one that stands for it in the later.
type SitePair = [Site; 2];

/// Makes a finding's snapshots smaller. Returns `None` for invalid IR, which has no results to
/// differ.
pub fn reduce(finding: &Finding) -> Option<Reduced> {
    let shaders = [&finding.before, &finding.after].map(|shader| Shader::clone(shader));
    let best = ReducedPair::of(shaders, &finding.inputs, MAX_STEPS)?;
    let diff = finding.diff();
    let protected = fault_dependences(finding, &diff);
    let mut reducer = Reducer { finding, diff, protected, best, spent: 0 };
    // With no edits, this only cleans up.
    reducer.try_edits(&[]);
    while reducer.round() {}
    let mut shaders = reducer.best.shaders();
    remove_unused_declarations(&mut shaders);
    Some(ReducedPair::of(shaders, &finding.inputs, MAX_STEPS).unwrap_or(reducer.best).reduced)
}

impl ReducedPair {
    /// Returns `None` unless `bisect` would still report the pair.
    fn of(shaders: [Shader; 2], inputs: &Inputs, limit: u32) -> Option<Self> {
        if !shaders.iter().all(is_valid) {
            return None;
        }
        let [before, after] = shaders.map(Arc::new);
        let Witness { symptom, inputs, traces, steps, .. } =
            Witness::of([&before, &after], inputs, limit, Default::default())?;
        Some(Self { reduced: Reduced { before, after, symptom, inputs }, traces, steps })
    }

    fn shader(&self, side: Side) -> &Shader {
        match side {
            Before => &self.reduced.before,
            After => &self.reduced.after,
        }
    }

    fn shaders(&self) -> [Shader; 2] {
        [Before, After].map(|side| self.shader(side).clone())
    }

    fn size(&self) -> usize {
        self.reduced.before.size() + self.reduced.after.size()
    }

    fn instr(&self, side: Side, site: Site) -> &Instr {
        &self.shader(side).functions[site.function][site.instr]
    }

    fn instrs(&self, [old, new]: SitePair) -> [&Instr; 2] {
        [self.instr(Before, old), self.instr(After, new)]
    }

    fn has_both(&self, [old, new]: SitePair) -> bool {
        is_present(&self.reduced.before, old) && is_present(&self.reduced.after, new)
    }

    /// The steps at which an instruction ran, in any invocation.
    fn runs(&self, side: Side, site: Site) -> &[usize] {
        self.traces[side as usize].by_site.get(&site).map_or(&[], Vec::as_slice)
    }

    fn first_step(&self, side: Side, site: Site) -> Option<&TraceStep> {
        Some(&self.traces[side as usize].steps[*self.runs(side, site).first()?])
    }

    /// The bits that an instruction gave, or an `if` tested, the first time that it ran. A pointer
    /// has none.
    fn first_result(&self, side: Side, site: Site) -> Option<SmallVec<[u64; 4]>> {
        let results = &self.first_step(side, site)?.results;
        if results.iter().any(|lane| lane.marks.contains(Marks::POINTER)) {
            return None;
        }
        Some(results.iter().map(|lane| lane.bits).collect())
    }

    /// Whether an instruction of the earlier snapshot reads an input at a fixed address.
    fn is_plain_input_read(&self, site: Site) -> bool {
        let function = &self.reduced.before.functions[site.function];
        let instr = &function[site.instr];
        let is_input = |scalar: &Scalar| scalar.writer().is_none() && scalar.is_defined();
        instr.intrinsic().is_some()
            && instr.operands().all(|value| function[value].srcs.is_empty())
            && self.first_step(Before, site).is_some_and(|step| step.results.iter().all(is_input))
    }
}

impl Reducer<'_> {
    /// Tries every edit once, and returns whether any was kept.
    fn round(&mut self) -> bool {
        let size = self.best.size();
        // Later instructions go first, since each takes along what only it needed.
        let sites =
            Vec::from_iter(self.best.reduced.before.lines().into_iter().rev().filter_map(Site::of));
        let strategies = [
            Self::propose_removal,
            Self::propose_shortcuts,
            Self::propose_constant,
            Self::propose_bypasses,
        ];
        for propose in strategies {
            for &site in &sites {
                let Some(pair @ [old, new]) = self.editable_pair(site) else { continue };
                for [old_edit, new_edit] in propose(self, pair) {
                    if self.try_edits(&[(old, old_edit), (new, new_edit)]) {
                        break;
                    }
                }
            }
        }
        // A store that the pass has removed, and that is not at fault, can go from before it too.
        for site in sites {
            let instr = self.best.instr(Before, site);
            if instr.def.is_none()
                && instr.intrinsic().is_some()
                && self.diff.counterpart(Before, site.line()).is_none()
                && is_present(&self.best.reduced.before, site)
            {
                self.try_edits(&[(site, Shrink::Remove)]);
            }
        }
        self.best.size() < size
    }

    /// Pairs an instruction with its counterpart or replacement, if both are left and can be edited
    /// together.
    fn editable_pair(&self, old: Site) -> Option<SitePair> {
        let line =
            self.diff.counterpart(Before, old.line()).or(self.diff.replacement(old.line()))?;
        let pair = [old, Site::of(line)?];
        if !self.best.has_both(pair) {
            return None;
        }
        // A value that others were merged into stands for them too, so editing it would change more
        // in the later snapshot than in the earlier.
        let origins =
            self.diff.replaced(line).into_iter().chain(self.diff.counterpart(After, line));
        let is_merged = origins
            .filter_map(Site::of)
            .any(|site| site != old && is_present(&self.best.reduced.before, site));
        if is_merged { None } else { Some(pair) }
    }

    /// Makes an edit in the earlier snapshot and, if there is a second, that one in the later.
    /// Returns whether the result was kept.
    fn try_edits(&mut self, edits: &[(Site, Shrink)]) -> bool {
        let is_protected = edits.first().is_some_and(|(site, _)| self.protected.contains(site));
        if self.spent >= BUDGET || is_protected {
            return false;
        }
        self.spent += self.best.size() + self.best.steps as usize;
        let Some(candidate) = self.edited(edits) else { return false };
        // A bypass shows the wrong value elsewhere. Any other edit changes nothing in this run.
        let (old, new) = (&self.best.reduced.symptom, &candidate.reduced.symptom);
        let keeps_symptom = match edits.first() {
            Some((_, Shrink::Bypass(_))) => discriminant(new) == discriminant(old),
            _ => new == old,
        };
        if keeps_symptom {
            self.best = candidate;
        }
        keeps_symptom
    }

    /// The best pair so far, edited and cleaned up. Returns `None` unless that is valid and
    /// smaller, still has the culprit, and still differs.
    fn edited(&self, edits: &[(Site, Shrink)]) -> Option<ReducedPair> {
        let mut shaders = self.best.shaders();
        for (shader, (site, edit)) in shaders.iter_mut().zip(edits) {
            edit.apply(shader, *site);
        }
        if !shaders.iter().all(is_valid) {
            return None;
        }
        let mut needed = shaders.clone();
        clean_up(&mut needed[0], &|site| self.protected.contains(&site));
        clean_up(&mut needed[1], &|_| false);
        if let Some(culprit) = &self.finding.culprit
            && let Some(site) = Site::of(culprit.line)
            && !is_present(&needed[culprit.side as usize], site)
        {
            return None;
        }
        // What one side needs stays in both, so that their diff shows only the pass's work.
        for side in [Before, After] {
            let counterpart = |site: Site| Site::of(self.diff.counterpart(side, site.line())?);
            let other = &needed[side.other() as usize];
            clean_up(&mut shaders[side as usize], &|site| {
                (side == Before && self.protected.contains(&site))
                    || counterpart(site).is_some_and(|site| is_present(other, site))
            });
        }
        if shaders.iter().map(Shader::size).sum::<usize>() >= self.best.size() {
            return None;
        }
        ReducedPair::of(shaders, &self.finding.inputs, self.best.steps.saturating_mul(4))
    }

    /// Proposes to drop an effect, or the branch that an `if` did not take.
    fn propose_removal(&self, [old, new]: SitePair) -> Vec<[Shrink; 2]> {
        let keep_taken = |side, site| {
            let is_true = self.best.first_result(side, site).is_some_and(|bits| bits[0] != 0);
            Shrink::KeepBranch(if is_true { Branch::Then } else { Branch::Else })
        };
        let instr = self.best.instr(Before, old);
        match instr.op {
            Op::If(_) => vec![[keep_taken(Before, old), keep_taken(After, new)]],
            Op::Intrinsic(_) | Op::Call(_) if instr.def.is_none() => {
                vec![[Shrink::Remove, Shrink::Remove]]
            }
            _ => Vec::new(),
        }
    }

    /// Proposes to put a value's bits in place of its computation. A plain read of an input stays.
    fn propose_constant(&self, pair @ [site, _]: SitePair) -> Vec<[Shrink; 2]> {
        let [old, new] = self.best.instrs(pair);
        let is_replaceable = (is_computed(old) || is_computed(new))
            && old.deref().is_none()
            && old.shape() == new.shape()
            && !self.best.is_plain_input_read(site);
        if !is_replaceable {
            return Vec::new();
        }
        let bits = if self.best.runs(Before, site).is_empty() {
            smallvec![0; old.shape().width()]
        } else if let Some(bits) = self.best.first_result(Before, site) {
            bits
        } else {
            return Vec::new();
        };
        vec![[Shrink::Constant(bits.clone()), Shrink::Constant(bits)]]
    }

    /// Proposes to skip all that lies between the first wrong value and a later one.
    fn propose_shortcuts(&self, pair: SitePair) -> Vec<[Shrink; 2]> {
        let first_run = |[site, _]: SitePair| self.best.runs(Before, site).first();
        if let Some(culprit) = &self.finding.culprit
            && let Some(first_wrong) = culprit.values
            && self.best.has_both(first_wrong)
            && first_run(first_wrong) < first_run(pair)
        {
            return self.replacements_by(pair, first_wrong);
        }
        Vec::new()
    }

    /// Proposes to skip one instruction for each of its sources, which may be wrong already.
    fn propose_bypasses(&self, pair: SitePair) -> Vec<[Shrink; 2]> {
        let [old, new] = self.best.instrs(pair);
        if old.opcode() != new.opcode() {
            return Vec::new();
        }
        let mut proposals = Vec::new();
        for (a, b) in old.operands().zip(new.operands()) {
            let source = [Site { instr: a, ..pair[0] }, Site { instr: b, ..pair[1] }];
            proposals.extend(self.replacements_by(pair, source));
        }
        proposals
    }

    /// The ways to replace a value by `source` in both snapshots: by all of it, or by one
    /// component.
    fn replacements_by(&self, pair: SitePair, source: SitePair) -> Vec<[Shrink; 2]> {
        let [old, new] = self.best.instrs(pair);
        let [old_source, new_source] = self.best.instrs(source);
        let (shape, source_shape) = (old.shape(), old_source.shape());
        let shapes_fit = new.shape() == shape
            && new_source.shape() == source_shape
            && shape.bits == source_shape.bits
            && shape.components != 0;
        let is_in_same_function =
            pair[0].function == source[0].function && pair[1].function == source[1].function;
        let has_deref =
            [old, new, old_source, new_source].iter().any(|instr| instr.deref().is_some());
        // One unrolled copy does not stand for every iteration of a loop.
        let runs_as_often =
            self.best.runs(Before, pair[0]).len() == self.best.runs(After, pair[1]).len();
        if !shapes_fit || !is_in_same_function || has_deref || !runs_as_often {
            return Vec::new();
        }
        let mut swizzles = Vec::new();
        if shape == source_shape {
            swizzles.push(Swizzle::identity(shape.width()));
        }
        for lane in 0..source_shape.width() {
            swizzles.push(std::iter::repeat_n(lane, shape.width()).collect());
        }
        let bypass =
            |swizzle| source.map(|site| Shrink::Bypass(Src { value: site.instr, swizzle }));
        swizzles.into_iter().map(bypass).collect()
    }
}
