//! Follows a wrong output back to the earliest change that explains it.
//!
//! The suspects are what the wrong output, and the first branch that went another way, were
//! computed from. A value that both runs agree on clears all that lies behind it. The culprit is
//! the first suspect whose counterpart or replacement gave something else; failing that, the change
//! of control flow; and failing that, the store of the output itself.

use super::agreement::Agreement;
use super::counterexample::Counterexample;
use super::trace_pair::{PathSplit, TracePair};
use crate::diff::Diff;
use crate::interp::{
    Component, Harness, MAX_STEPS, Scalar, Site, Trace, TraceStep, TracedComponent,
};
use crate::ir::{InstrId, Op};
use crate::print::Side::{After, Before};
use crate::print::{Line, Sentence, Side, counted};
use rustc_hash::FxHashSet;

#[derive(Clone, Debug)]
pub struct Culprit {
    pub side: Side,
    pub line: Line,
    pub sentence: Sentence,
    /// The earlier and the later value that first differ, if the culprit is a value.
    pub(super) values: Option<[Site; 2]>,
}

impl Culprit {
    /// Blames the site on one side, and mentions that on the other.
    fn at(side: Side, sites: [Option<Site>; 2], text: String) -> Option<Self> {
        let line = |side: Side| sites[side as usize].map(Site::line);
        let mut mentions = Vec::new();
        if let Some(other) = line(side.other()) {
            mentions.push((side.other(), other));
        }
        Some(Self { side, line: line(side)?, sentence: Sentence { text, mentions }, values: None })
    }
}

/// A store that wrote the wrong output, with its text and that of its value.
struct QuotedStore {
    site: Site,
    code: String,
    value: String,
}

pub(super) fn find(
    harness: &mut Harness,
    diff: &Diff,
    example: &Counterexample,
) -> Option<Culprit> {
    let writer = example.writer();
    let steps = example.outcomes[0].steps as usize;
    let new_trace = || Trace::around(writer, harness.group().size, steps);
    let mut traces = [new_trace(), new_trace()];
    let trial = example.difference.trial.clone();
    let output = example.difference.output(harness);
    let outputs =
        Counterexample::check(harness, trial, MAX_STEPS, Some(&mut traces), output)?.outputs();
    let traces = TracePair { diff, traces, invocation: writer.into() };

    let split = traces.path_split();
    let branch = split.and_then(|split| traces.splitting_if(split));
    let roots = |side: Side| {
        let output = outputs[side as usize].and_then(Scalar::writer);
        let condition = branch.map(|steps| (steps[side as usize], 0));
        [output, condition].into_iter().flatten()
    };
    // From this step of the earlier run on, the runs are on different paths and do not correspond.
    let horizon = match (branch, split) {
        (Some([step, _]), _) => step,
        (None, Some(split)) => split.since[0],
        (None, None) => usize::MAX,
    };
    let matching_step = |origin @ (step, _): TracedComponent| {
        if step < horizon { traces.matching_step(origin) } else { None }
    };
    let agrees = |origin| matches!(matching_step(origin), Some((_, Agreement::Agrees)));
    let suspects = traces.slice(Before, roots(Before), agrees);
    let later_slice = traces.slice(After, roots(After), |_| false);
    for origin @ (_, lane) in suspects {
        if let Some((new_step, Agreement::Differs)) = matching_step(origin)
            && later_slice.contains(&(new_step, lane))
            && let Some(culprit) = traces.blame_value(origin, new_step)
        {
            return Some(culprit);
        }
    }
    branch
        .and_then(|steps| traces.blame_condition(steps))
        .or_else(|| traces.blame_control_flow(split?))
        .or_else(|| traces.blame_store(outputs))
}

impl TracePair<'_> {
    /// The two steps of one `if`, if that is where the paths split.
    fn splitting_if(&self, split: PathSplit) -> Option<[usize; 2]> {
        let steps = [split.steps[0]?, split.steps[1]?];
        let old = self.step(Before, steps[0])?.site;
        let new = self.step(After, steps[1])?.site;
        let is_one_if =
            self.counterpart(Before, old) == Some(new) && self.instr(Before, old).is_head();
        is_one_if.then_some(steps)
    }

    /// An instruction in backticks, without the size of its result, a comment or an opening brace.
    fn quote(&self, side: Side, site: Site) -> String {
        let quote = self.diff.printer(side).quote(site.function, site.instr);
        let code = quote.split(" //").next().unwrap_or_default().trim_end_matches(" {");
        let start = if self.instr(side, site).def.is_some() { code.find('%') } else { None };
        format!("`{}`", &code[start.unwrap_or(0)..])
    }

    /// The result of a step, as text.
    fn result_text(&self, side: Side, index: usize) -> String {
        let step = &self.traces[side as usize].steps[index];
        let usage = self.diff.printer(side).usage(step.site.function);
        Component::list(&step.components(self.diff.shader(side), usage))
    }

    /// Text such as ` on run 3 of 4` for a step of the earlier run, if its instruction ran more
    /// than once.
    fn iteration_text(&self, site: Site, index: usize) -> String {
        let runs = self.runs(Before, site, self.traces[0].steps[index].invocation);
        match runs.binary_search(&index) {
            Ok(iteration) if runs.len() > 1 => {
                format!(" on run {} of {}", iteration + 1, runs.len())
            }
            _ => String::new(),
        }
    }

    /// Explains why a result of the earlier run differs from that of the later run's step
    /// `new_index`.
    fn blame_value(&self, (index, lane): TracedComponent, new_index: usize) -> Option<Culprit> {
        let old = self.step(Before, index)?;
        let new = self.step(After, new_index)?;
        let is_kept = self.counterpart(Before, old.site).is_some();
        if is_kept && let Some(culprit) = self.blame_lost_store(old.results[lane], new.site) {
            return Some(culprit);
        }
        if let Some(culprit) = self.blame_removed_loop(old.site) {
            return Some(culprit);
        }
        if let Some(culprit) = self.blame_folding((index, lane), new.site) {
            return Some(culprit);
        }
        let was = self.result_text(Before, index) + &self.iteration_text(old.site, index);
        let is = self.result_text(After, new_index);
        let earlier = self.quote(Before, old.site);
        let later = self.quote(After, new.site);
        if is_kept && !self.diff.is_changed(After, new.site.line()) {
            return self.blame_unchanged(new, lane, format!("{later} gives {is} instead of {was}"));
        }
        let (side, text) = if is_kept {
            (After, format!("{earlier} has become {later}, which gives {is} instead of {was}."))
        } else if self.counterpart(After, new.site).is_some() {
            (Before, format!("{earlier} gave {was}. Its uses now read {later}, which gives {is}."))
        } else {
            (After, format!("{later} replaces {earlier}, but gives {is} instead of {was}."))
        };
        let culprit = Culprit::at(side, [Some(old.site), Some(new.site)], text)?;
        Some(Culprit { values: Some([old.site, new.site]), ..culprit })
    }

    /// Explains a chain of instructions that has become a wrong constant. Folding leaves the
    /// constants of the earlier links behind, unused, so the first link whose value is not among
    /// them went wrong.
    fn blame_folding(&self, (index, lane): TracedComponent, constant: Site) -> Option<Culprit> {
        let is_new_constant = |&site: &Site| {
            self.instr(After, site).constant().is_some() && self.counterpart(After, site).is_none()
        };
        let new_constants =
            Vec::from_iter(self.traces[1].by_site.keys().copied().filter(is_new_constant));
        let is_unused =
            |site: &Site| self.diff.printer(After).users(site.function)[site.instr].is_empty();
        if !new_constants.contains(&constant) || !new_constants.iter().any(is_unused) {
            return None;
        }
        let folded_bits: FxHashSet<_> = new_constants
            .iter()
            .flat_map(|&site| self.instr(After, site).constant())
            .flatten()
            .collect();
        let is_kept = |step: &TraceStep| self.counterpart(Before, step.site).is_some();
        let chain = self.slice(Before, [(index, lane)], |(index, _)| {
            self.step(Before, index).is_none_or(is_kept)
        });
        let (first_wrong, _) = chain.into_iter().find(|&(index, lane)| {
            let step = &self.traces[0].steps[index];
            self.instr(Before, step.site).alu().is_some()
                && step.results.get(lane).is_some_and(|result| !folded_bits.contains(&result.bits))
        })?;
        if first_wrong == index {
            return None;
        }
        let site = self.step(Before, first_wrong)?.site;
        let text = format!(
            "{} gave {}, but no constant that folding made has that value. The error ends up in {}.",
            self.quote(Before, site),
            self.result_text(Before, first_wrong),
            self.quote(After, constant)
        );
        Culprit::at(Before, [Some(site), Some(constant)], text)
    }

    /// Explains an unchanged instruction that gives another result, such as a load that reads from
    /// another store.
    fn blame_unchanged(&self, load: &TraceStep, lane: usize, fact: String) -> Option<Culprit> {
        let old_load = self.counterpart(After, load.site);
        if let Some((index, _)) = load.results[lane].writer()
            && let Some(store) = self.step(After, index)
            && self.instr(After, store.site).def.is_none()
        {
            let text =
                format!("{fact}: it now reads what {} stored.", self.quote(After, store.site));
            return Culprit::at(After, [old_load, Some(store.site)], text);
        }
        let text = format!("{fact}, although it has not changed.");
        Culprit::at(After, [old_load, Some(load.site)], text)
    }

    /// Blames the store that a load's expected value came from, if that store is gone.
    fn blame_lost_store(&self, expected: Scalar, load: Site) -> Option<Culprit> {
        let (index, _) = expected.writer()?;
        let store = self.step(Before, index)?.site;
        if self.instr(Before, store).def.is_some() || self.counterpart(Before, store).is_some() {
            return None;
        }
        let text = format!(
            "{} is gone, but {} still needs the {} that it stored.",
            self.quote(Before, store),
            self.quote(After, load),
            self.result_text(Before, index)
        );
        Culprit::at(Before, [Some(store), Some(load)], text)
    }

    /// Blames the loop that an instruction is in, or that a phi comes out of, if that loop is gone.
    fn blame_removed_loop(&self, site: Site) -> Option<Culprit> {
        let function = &self.diff.shader(Before).functions[site.function];
        let cfg = self.diff.printer(Before).cfg(site.function);
        let site_of = |instr| Site { instr, ..site };
        let enclosing = |id: &InstrId| Some(cfg.scopes[function.block_of(*id)?]?.head);
        let mut starts = vec![site.instr];
        if function[site.instr].is_phi() {
            starts.extend(function[site.instr].operands());
        }
        let mut heads =
            starts.iter().flat_map(|id| std::iter::successors(enclosing(id), enclosing));
        let head = heads.find(|&head| {
            function[head].is_loop() && self.counterpart(Before, site_of(head)).is_none()
        })?;
        let iterations = match function.instrs_in(cfg.constructs[&head].first).next() {
            Some(first) => self.runs(Before, site_of(first), self.invocation).len(),
            None => 0,
        };
        let text = format!(
            "This loop is gone. It started its body {}, and the code in its place has another result for {}.",
            counted(iterations, "time"),
            self.quote(Before, site)
        );
        Culprit::at(Before, [Some(site_of(head)), None], text)
    }

    /// Explains an `if` that goes the other way, given its step in each run.
    fn blame_condition(&self, [old_step, new_step]: [usize; 2]) -> Option<Culprit> {
        let old = self.step(Before, old_step)?.site;
        let new = self.step(After, new_step)?.site;
        let old_condition = self.quote(Before, self.first_operand(Before, old)?);
        let new_condition = self.quote(After, self.first_operand(After, new)?);
        let text = format!(
            "{} now goes the other way{}. It tests {new_condition}, in place of {old_condition}, which was {}.",
            self.quote(After, new),
            self.iteration_text(old, old_step),
            self.result_text(Before, old_step)
        );
        self.blame_removed_loop(old).or(Culprit::at(After, [Some(old), Some(new)], text))
    }

    /// Explains a split by a branch or jump that only one snapshot has. The last one that ran
    /// before the split sent that snapshot its own way.
    fn blame_control_flow(&self, split: PathSplit) -> Option<Culprit> {
        let next =
            [Before, After].map(|side| Some(self.step(side, split.steps[side as usize]?)?.site));
        let action = |side: Side| match next[side as usize] {
            Some(site) => format!("goes on to {}", self.quote(side, site)),
            None => "ends".into(),
        };
        let outcome =
            format!("the earlier snapshot {}, and the later one {}", action(Before), action(After));
        if let Some(site) = self.last_branch_before(Before, split) {
            let code = self.quote(Before, site);
            let text = format!("{code} is gone, and the runs part after it: {outcome}.");
            self.blame_removed_loop(site).or(Culprit::at(Before, [Some(site), next[1]], text))
        } else if let Some(site) = self.last_branch_before(After, split) {
            let code = self.quote(After, site);
            let text = format!("{code} is new, and the runs part after it: {outcome}.");
            Culprit::at(After, [next[0], Some(site)], text)
        } else {
            let side = if next[1].is_some() { After } else { Before };
            Culprit::at(side, next, format!("The runs part here: {outcome}."))
        }
    }

    /// The last `if` or jump of one run between the last step that the runs share and their split.
    fn last_branch_before(&self, side: Side, split: PathSplit) -> Option<Site> {
        let steps = &self.traces[side as usize].steps;
        let end = split.steps[side as usize].unwrap_or(steps.len());
        let unshared = steps.get(split.since[side as usize]..end)?;
        let branch = unshared.iter().rfind(|step| {
            step.invocation == self.invocation
                && matches!(self.instr(side, step.site).op, Op::If(_) | Op::Jump(_))
        })?;
        Some(branch.site)
    }

    /// Blames the store of the wrong output itself.
    fn blame_store(&self, outputs: [Option<Scalar>; 2]) -> Option<Culprit> {
        let stores = [Before, After].map(|side| {
            let (index, _) = outputs[side as usize]?.writer()?;
            let site = self.step(side, index)?.site;
            Some(QuotedStore {
                site,
                code: self.quote(side, site),
                value: self.result_text(side, index),
            })
        });
        let sites = stores.each_ref().map(|store| store.as_ref().map(|store| store.site));
        let is_unmatched = |side: Side| {
            sites[side as usize].is_some_and(|site| self.counterpart(side, site).is_none())
        };
        let (side, text) = match stores {
            [Some(old), _] if is_unmatched(Before) && !is_unmatched(After) => (
                Before,
                format!("{} is gone, and with it the {} that it stored.", old.code, old.value),
            ),
            [Some(old), Some(new)] => {
                (After, format!("{} stores {} instead of {}.", new.code, new.value, old.value))
            }
            [Some(QuotedStore { code, value, .. }), None] => {
                (Before, format!("The {value} that {code} stored no longer reaches the output."))
            }
            [None, Some(new)] => {
                (After, format!("{} stores {} where nothing was stored.", new.code, new.value))
            }
            [None, None] => return None,
        };
        Culprit::at(side, sites, text)
    }
}
