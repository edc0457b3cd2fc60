//! Follows a wrong output back to the earliest change that explains it.
//!
//! The suspects are what the wrong output, and the first branch that went another way, were computed
//! from. A value that both runs agree on clears all that lies behind it. The culprit is the first
//! suspect whose counterpart or replacement gave something else; failing that, the change of control
//! flow; and failing that, the store of the output itself.

use super::agreement::Agreement;
use super::replay::Replay;
use super::traces::{Parting, Traces};
use crate::diff::Diff;
use crate::interp::{Component, Harness, MAX_STEPS, Origin, Scalar, Site, Step, Trace};
use crate::ir::{InstrId, Op};
use crate::print::Side::{After, Before};
use crate::print::{Line, Sentence, Side, counted};
use rustc_hash::FxHashSet;

#[derive(Clone, Debug)]
pub struct Culprit {
    pub side: Side,
    pub line: Line,
    pub sentence: Sentence,
    /// The two values that first differ, if it comes to that.
    pub(super) values: Option<[Site; 2]>,
}

impl Culprit {
    /// Blames the site on one side, and mentions that on the other.
    fn at(side: Side, sites: [Option<Site>; 2], text: String) -> Option<Self> {
        let line = |side: Side| sites[side as usize].map(Site::line);
        let mentions = Vec::from_iter(line(side.other()).map(|line| (side.other(), line)));
        Some(Self { side, line: line(side)?, sentence: Sentence { text, mentions }, values: None })
    }
}

pub(super) fn find(harness: &mut Harness, diff: &Diff, replay: &Replay) -> Option<Culprit> {
    let (trial, output) = (&replay.difference.trial, replay.output(harness));
    let writer = replay.writer();
    let steps = replay.outcomes[0].steps as usize;
    let mut traces = [(); 2].map(|()| Trace::around(writer, harness.group().size, steps));
    let traced = Replay::of(harness, trial.clone(), MAX_STEPS, Some(&mut traces), output)?;
    let traces = Traces { diff, traces, invocation: writer.into() };
    let parting = traces.parting();
    let outputs = traced.outputs();
    let branch = parting.and_then(|parting| traces.branch(parting));
    let roots = |side: Side| {
        let output = outputs[side as usize].and_then(Scalar::writer);
        output.into_iter().chain(branch.map(|steps| (steps[side as usize], 0)))
    };
    // After the runs have parted, their steps no longer correspond.
    let horizon =
        branch.or(parting.map(|parting| parting.since)).map_or(usize::MAX, |steps| steps[0]);
    let image = |lane: Origin| traces.image(lane).filter(|_| lane.0 < horizon);
    let suspects = traces
        .slice(Before, roots(Before), |lane| matches!(image(lane), Some((_, Agreement::Agrees))));
    let witnesses = traces.slice(After, roots(After), |_| false);
    let wrong_value = |&lane: &Origin| match image(lane)? {
        (other, Agreement::Differs) if witnesses.contains(&(other, lane.1)) => {
            traces.wrong_value(lane, other)
        }
        _ => None,
    };
    (suspects.iter().find_map(wrong_value))
        .or_else(|| traces.wrong_branch(branch?))
        .or_else(|| traces.wrong_way(parting?))
        .or_else(|| traces.wrong_store(outputs))
}

impl Traces<'_> {
    /// The two steps of one `if`, if that is where the runs part.
    fn branch(&self, parting: Parting) -> Option<[usize; 2]> {
        let steps = [parting.steps[0]?, parting.steps[1]?];
        let (old, new) = (self.step(Before, steps[0])?.site, self.step(After, steps[1])?.site);
        (self.counterpart(Before, old) == Some(new) && self.instr(Before, old).is_head())
            .then_some(steps)
    }

    fn quote(&self, side: Side, site: Site) -> String {
        let quote = self.diff.printer(side).quote(site.function, site.instr);
        let code = quote.split(" //").next().unwrap_or_default().trim_end_matches(" {");
        let start = code.find('%').filter(|_| self.instr(side, site).def.is_some());
        format!("`{}`", &code[start.unwrap_or(0)..])
    }

    fn shown(&self, side: Side, index: usize) -> String {
        let step = &self.traces[side as usize].steps[index];
        let usage = self.diff.printer(side).usage(step.site.function);
        Component::list(&step.components(self.diff.shader(side), usage))
    }

    /// Such as ` on run 3 of 4`, where an instruction ran more than once.
    fn time(&self, site: Site, index: usize) -> String {
        let runs = self.runs(Before, site, self.traces[0].steps[index].invocation);
        let time = runs.binary_search(&index).ok().filter(|_| runs.len() > 1);
        time.map(|time| format!(" on run {} of {}", time + 1, runs.len())).unwrap_or_default()
    }

    fn wrong_value(&self, (index, lane): Origin, other: usize) -> Option<Culprit> {
        let (old, new) = (self.step(Before, index)?, self.step(After, other)?);
        let is_kept = self.counterpart(Before, old.site).is_some();
        let deeper = (self.lost_store(old.results[lane], new.site).filter(|_| is_kept))
            .or_else(|| self.unrolled(old.site))
            .or_else(|| self.misfolded((index, lane), new.site));
        if deeper.is_some() {
            return deeper;
        }
        let (was, is) =
            (self.shown(Before, index) + &self.time(old.site, index), self.shown(After, other));
        let (earlier, later) = (self.quote(Before, old.site), self.quote(After, new.site));
        let (side, text) = match (is_kept, self.counterpart(After, new.site)) {
            (false, Some(_)) => (
                Before,
                format!("{earlier} gave {was}. Its uses now read {later}, which gives {is}."),
            ),
            (false, None) => {
                (After, format!("{later} replaces {earlier}, but gives {is} instead of {was}."))
            }
            _ if self.diff.is_changed(After, new.site.line()) => {
                (After, format!("{earlier} has become {later}, which gives {is} instead of {was}."))
            }
            _ => {
                return self.wrong_source(
                    new,
                    lane,
                    format!("{later} gives {is} instead of {was}"),
                );
            }
        };
        let culprit = Culprit::at(side, [Some(old.site), Some(new.site)], text)?;
        Some(Culprit { values: Some([old.site, new.site]), ..culprit })
    }

    /// A chain of instructions has become a wrong constant. Folding leaves the constants of the
    /// earlier links behind, unused, so the first link whose value is not among them went wrong.
    fn misfolded(&self, (index, lane): Origin, constant: Site) -> Option<Culprit> {
        let is_new_constant = |site: &&Site| {
            self.instr(After, **site).constant().is_some()
                && self.counterpart(After, **site).is_none()
        };
        let new = Vec::from_iter(self.traces[1].by_site.keys().filter(is_new_constant).copied());
        let is_unused =
            |site: &Site| self.diff.printer(After).users(site.function)[site.instr].is_empty();
        if !new.contains(&constant) || !new.iter().any(is_unused) {
            return None;
        }
        let folded: FxHashSet<_> =
            new.iter().flat_map(|&site| self.instr(After, site).constant()).flatten().collect();
        let is_kept = |step: &Step| self.counterpart(Before, step.site).is_some();
        let chain = self.slice(Before, [(index, lane)].into_iter(), |(index, _)| {
            self.step(Before, index).is_none_or(is_kept)
        });
        let (first, step) = chain.into_iter().find_map(|(index, lane)| {
            let step = self.step(Before, index)?;
            let is_lost = self.instr(Before, step.site).alu().is_some()
                && !folded.contains(&step.results.get(lane)?.bits);
            is_lost.then_some((index, step))
        })?;
        let (link, was, result) =
            (self.quote(Before, step.site), self.shown(Before, first), self.quote(After, constant));
        let text = format!(
            "{link} gave {was}, but no constant that folding made has that value. The error ends up in {result}."
        );
        Culprit::at(Before, [Some(step.site), Some(constant)], text).filter(|_| first != index)
    }

    /// An instruction that has not changed gives something else: a load, after another store.
    fn wrong_source(&self, load: &Step, lane: usize, fact: String) -> Option<Culprit> {
        let writer = load.results[lane].writer().and_then(|(index, _)| self.step(After, index));
        let (blamed, text) = match writer
            .map(|step| step.site)
            .filter(|&site| self.instr(After, site).def.is_none())
        {
            Some(store) => {
                (store, format!("{fact}: it now reads what {} stored.", self.quote(After, store)))
            }
            None => (load.site, format!("{fact}, although it has not changed.")),
        };
        Culprit::at(After, [self.counterpart(After, load.site), Some(blamed)], text)
    }

    fn lost_store(&self, expected: Scalar, reader: Site) -> Option<Culprit> {
        let (index, _) = expected.writer()?;
        let store = self.step(Before, index)?.site;
        if self.instr(Before, store).def.is_some() || self.counterpart(Before, store).is_some() {
            return None;
        }
        let (gone, value, load) =
            (self.quote(Before, store), self.shown(Before, index), self.quote(After, reader));
        let text = format!("{gone} is gone, but {load} still needs the {value} that it stored.");
        Culprit::at(Before, [Some(store), Some(reader)], text)
    }

    /// Blames the loop that an instruction is in, or that a phi comes out of, if that loop is gone.
    fn unrolled(&self, site: Site) -> Option<Culprit> {
        let function = &self.diff.shader(Before).functions[site.function];
        let cfg = self.diff.printer(Before).cfg(site.function);
        let at = |instr| Site { instr, ..site };
        let around = |id: &InstrId| Some(cfg.scopes[function.block_of(*id)?]?.head);
        let sources = function[site.instr].operands().filter(|_| function[site.instr].is_phi());
        let mut heads = [site.instr]
            .into_iter()
            .chain(sources)
            .flat_map(|id| std::iter::successors(around(&id), around));
        let head = heads.find(|&head| {
            function[head].is_loop() && self.counterpart(Before, at(head)).is_none()
        })?;
        let first = function.instrs_in(cfg.constructs[&head].first).next();
        let rounds =
            counted(first.map_or(0, |id| self.runs(Before, at(id), self.invocation).len()), "time");
        let value = self.quote(Before, site);
        let text = format!(
            "This loop is gone. It started its body {rounds}, and the code in its place has another result for {value}."
        );
        Culprit::at(Before, [Some(at(head)), None], text)
    }

    fn wrong_branch(&self, steps: [usize; 2]) -> Option<Culprit> {
        let (old, new) = (self.step(Before, steps[0])?.site, self.step(After, steps[1])?.site);
        let condition = |side, site: Site| {
            Some(
                self.quote(side, Site { instr: self.instr(side, site).operands().next()?, ..site }),
            )
        };
        let (test, time, was) =
            (self.quote(After, new), self.time(old, steps[0]), self.shown(Before, steps[0]));
        let (earlier, later) = (condition(Before, old)?, condition(After, new)?);
        let text = format!(
            "{test} now goes the other way{time}. It tests {later}, in place of {earlier}, which was {was}."
        );
        self.unrolled(old).or(Culprit::at(After, [Some(old), Some(new)], text))
    }

    /// Of the branches and jumps that only one snapshot has, the last to run sent it its own way.
    fn wrong_way(&self, Parting { steps, since }: Parting) -> Option<Culprit> {
        let next = [Before, After].map(|side| Some(self.step(side, steps[side as usize]?)?.site));
        let doing = |side: Side| {
            next[side as usize]
                .map_or("ends".into(), |site| format!("goes on to {}", self.quote(side, site)))
        };
        let outcome =
            format!("the earlier snapshot {}, and the later one {}", doing(Before), doing(After));
        let steering = [Before, After].into_iter().find_map(|side| {
            let trace = &self.traces[side as usize].steps;
            let own =
                trace.get(since[side as usize]..steps[side as usize].unwrap_or(trace.len()))?;
            let steers = |step: &&Step| {
                step.invocation == self.invocation
                    && matches!(self.instr(side, step.site).op, Op::If(_) | Op::Jump(_))
            };
            Some((side, own.iter().rev().find(steers)?.site))
        });
        let Some((side, site)) = steering else {
            let side = if next[1].is_some() { After } else { Before };
            return Culprit::at(side, next, format!("The runs part here: {outcome}."));
        };
        let text = |fate| {
            format!("{} is {fate}, and the runs part after it: {outcome}.", self.quote(side, site))
        };
        match side {
            Before => {
                self.unrolled(site).or(Culprit::at(side, [Some(site), next[1]], text("gone")))
            }
            After => Culprit::at(side, [next[0], Some(site)], text("new")),
        }
    }

    fn wrong_store(&self, outputs: [Option<Scalar>; 2]) -> Option<Culprit> {
        let [old, new] = [Before, After].map(|side| {
            let (index, _) = outputs[side as usize]?.writer()?;
            let site = self.step(side, index)?.site;
            Some((site, self.quote(side, site), self.shown(side, index)))
        });
        let sites = [&old, &new].map(|store| store.as_ref().map(|store| store.0));
        let is_kept = |side: Side| {
            sites[side as usize].is_none_or(|site| self.counterpart(side, site).is_some())
        };
        let (side, text) = match (old, new) {
            (Some((_, store, was)), _) if !is_kept(Before) && is_kept(After) => {
                (Before, format!("{store} is gone, and with it the {was} that it stored."))
            }
            (Some((.., was)), Some((_, store, is))) => {
                (After, format!("{store} stores {is} instead of {was}."))
            }
            (Some((_, store, was)), None) => {
                (Before, format!("The {was} that {store} stored no longer reaches the output."))
            }
            (None, Some((_, store, is))) => {
                (After, format!("{store} stores {is} where nothing was stored."))
            }
            (None, None) => return None,
        };
        Culprit::at(side, sites, text)
    }
}
