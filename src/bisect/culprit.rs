//! Follows a wrong output back to the earliest change that explains it.
//!
//! Both runs are traced. The suspects are what the wrong output was computed from in the earlier
//! run, and the first branch that went another way. The culprit is the first suspect whose
//! counterpart or replacement gave something else; failing that, the change of control flow; and
//! failing that, the store of the output itself.

use super::agreement::{Agreement, Difference, Judge, agreement};
use crate::diff::Diff;
use crate::interp::{Bench, Component, MAX_STEPS, Marks, Scalar, Site, Trace, Traced};
use crate::ir::{AluOp, Base, Instr, InstrId, Op};
use crate::print::{Line, Sentence, Side, counted};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Culprit {
    pub side: Side,
    pub line: Line,
    pub sentence: Sentence,
    /// The two values that first differ, if it comes to that.
    pub(super) values: Option<[Site; 2]>,
}

/// A step's index in its trace, and a lane of its result.
type Lane = (usize, usize);

struct Inquiry<'a> {
    diff: &'a Diff,
    traces: [Trace; 2],
}

/// The steps at which the two runs first do different things, where each has one.
#[derive(Clone, Copy)]
struct Parting {
    steps: [Option<usize>; 2],
    /// The step after the last thing that they both did.
    since: [usize; 2],
}

fn line(site: Site) -> Line {
    Line::of_instr(site.function, site.instr)
}

fn site(line: Line) -> Option<Site> {
    line.instr().map(|(function, instr)| Site { function, instr })
}

fn maker(scalar: Scalar) -> Option<Lane> {
    Some(((scalar.made.0 as usize).checked_sub(1)?, scalar.made.1.into()))
}

pub(super) fn find(bench: &mut Bench, diff: &Diff, difference: &Difference) -> Option<Culprit> {
    let mut traces = [Trace::default(), Trace::default()];
    let before = bench.run(Side::Before, &difference.trial, MAX_STEPS, &mut traces[0]);
    Judge::run_after(bench, &difference.trial, &before, &mut traces[1]);
    let inquiry = Inquiry { diff, traces };
    let parting = inquiry.parting();
    let outputs = difference.wrong.map_or([None; 2], |wrong| [Some(wrong.expected), wrong.actual]);
    let [suspects, witnesses] = [Side::Before, Side::After].map(|side| {
        let branch = parting.and_then(|parting| inquiry.step(side, parting.steps[side as usize]?));
        let condition = branch
            .filter(|step| inquiry.instr(side, step.site).is_head())
            .map(|step| step.operands[0][0]);
        inquiry.slice(side, outputs[side as usize].into_iter().chain(condition))
    });
    let horizon = parting.and_then(|parting| parting.steps[0]).unwrap_or(usize::MAX);
    let mut early = suspects.iter().take_while(|lane| lane.0 < horizon);
    early
        .find_map(|&lane| inquiry.wrong_value(lane, &witnesses))
        .or_else(|| inquiry.wrong_way(parting?))
        .or_else(|| inquiry.wrong_store(outputs))
}

impl Inquiry<'_> {
    fn step(&self, side: Side, index: usize) -> Option<&Traced> {
        self.traces[side as usize].steps.get(index)
    }

    fn instr(&self, side: Side, site: Site) -> &Instr {
        &self.diff.shader(side).functions[site.function][site.instr]
    }

    fn counterpart(&self, side: Side, of: Site) -> Option<Site> {
        site(self.diff.counterpart(side, line(of))?)
    }

    fn runs(&self, side: Side, site: Site) -> &[usize] {
        self.traces[side as usize].by_site.get(&site).map_or(&[], Vec::as_slice)
    }

    fn quote(&self, side: Side, site: Site) -> String {
        let quote = self.diff.printer(side).quote(site.function, site.instr);
        let code = quote.split(" //").next().unwrap_or_default().trim_end_matches(" {");
        format!(
            "`{}`",
            code.find('%')
                .filter(|_| self.instr(side, site).def.is_some())
                .map_or(code, |start| &code[start..])
        )
    }

    /// Everything that some scalars were computed from, in the order of the run.
    fn slice(&self, side: Side, roots: impl Iterator<Item = Scalar>) -> BTreeSet<Lane> {
        let (mut slice, mut pending) = (BTreeSet::new(), Vec::from_iter(roots.filter_map(maker)));
        while let Some((index, lane)) = pending.pop() {
            let Some(step) = self.step(side, index).filter(|_| slice.insert((index, lane))) else {
                continue;
            };
            let instr = self.instr(side, step.site);
            let info = instr.alu().and_then(AluOp::info);
            pending.extend(step.results.get(lane).copied().and_then(maker));
            let read = match info.map(|info| info.family) {
                Some(AluOp::Mov | AluOp::Vec2) => 0,
                Some(AluOp::Bcsel) => 1,
                None if instr.def.is_none() => 0,
                _ => step.operands.len(),
            };
            for (source, lanes) in step.operands.iter().enumerate().take(read) {
                let is_lane_wise =
                    instr.is_phi() || info.is_some_and(|info| info.inputs[source].components == 0);
                let feeding =
                    lanes.iter().enumerate().filter(|(own, _)| !is_lane_wise || *own == lane);
                pending.extend(feeding.filter_map(|(_, &scalar)| maker(scalar)));
            }
        }
        slice
    }

    /// Compares the runs by their branches, jumps and effects, as far as both snapshots have them.
    fn parting(&self) -> Option<Parting> {
        let [before, after] = [Side::Before, Side::After].map(|side| {
            let steps = self.traces[side as usize].steps.iter().enumerate();
            steps.filter_map(move |(index, step)| {
                let instr = self.instr(side, step.site);
                let other = self.counterpart(side, step.site).filter(|_| instr.def.is_none())?;
                let is_in_place = instr.is_head()
                    || !self.diff.has_moved(if side == Side::Before {
                        line(step.site)
                    } else {
                        line(other)
                    });
                let way = instr.is_head().then(|| step.operands[0][0].bits != 0);
                is_in_place
                    .then_some((index, (if side == Side::Before { other } else { step.site }, way)))
            })
        });
        let (mut before, mut after, mut since) = (before.fuse(), after.fuse(), [0; 2]);
        loop {
            match (before.next(), after.next()) {
                (None, None) => return None,
                (Some(a), Some(b))
                    if a.1.0 == b.1.0 && (a.1.1 == b.1.1) != self.is_inverted(a.0) =>
                {
                    since = [a.0 + 1, b.0 + 1]
                }
                (a, b) => return Some(Parting { steps: [a, b].map(|step| Some(step?.0)), since }),
            }
        }
    }

    /// Whether an `if` has lost an `inot` and swapped its branches.
    fn is_inverted(&self, index: usize) -> bool {
        let inverted = || {
            let old = self.step(Side::Before, index)?.site;
            let source = |side, at: Site| {
                Some(Site { instr: self.instr(side, at).operands().next()?, ..at })
            };
            let condition = source(Side::Before, old).filter(|&c| {
                self.instr(Side::Before, old).is_head()
                    && self.instr(Side::Before, c).alu() == Some(AluOp::Inot)
            })?;
            let new = source(Side::After, self.counterpart(Side::Before, old)?);
            Some(self.counterpart(Side::Before, source(Side::Before, condition)?) == new)
        };
        inverted().unwrap_or(false)
    }

    fn shown(&self, side: Side, index: usize) -> String {
        let step = &self.traces[side as usize].steps[index];
        let lanes = step
            .components(self.diff.shader(side), self.diff.printer(side).usage(step.site.function));
        Component::list(&lanes)
    }

    /// Such as ` the 3rd time`, where it runs more than once.
    fn time(&self, site: Site, index: usize) -> String {
        let runs = self.runs(Side::Before, site);
        let time = runs.binary_search(&index).ok().filter(|_| runs.len() > 1);
        time.map(|time| format!(" on run {} of {}", time + 1, runs.len())).unwrap_or_default()
    }

    fn wrong_value(&self, (index, lane): Lane, witnesses: &BTreeSet<Lane>) -> Option<Culprit> {
        let old = self.step(Side::Before, index)?;
        let counterpart = self.counterpart(Side::Before, old.site);
        let new = counterpart.or_else(|| site(self.diff.replacement(line(old.site))?))?;
        let (a, b) = (self.instr(Side::Before, old.site), self.instr(Side::After, new));
        let (own, theirs) = (self.runs(Side::Before, old.site), self.runs(Side::After, new));
        // The same time round, or else the only time.
        let other = *theirs
            .get(own.binary_search(&index).ok()?)
            .or(theirs.first().filter(|_| theirs.len() == 1 && counterpart.is_none()))?;
        let (expected, actual) =
            (*old.results.get(lane)?, *self.step(Side::After, other)?.results.get(lane)?);
        let is_float =
            self.diff.printer(Side::Before).usage(old.site.function).of_lane(old.site.instr, lane)
                == Some(Base::Float);
        let is_wrong = a.def.is_some()
            && a.shape() == b.shape()
            && witnesses.contains(&(other, lane))
            && !expected.marks.contains(Marks::POINTER)
            && agreement(expected, actual, a.shape().bits, is_float) == Agreement::Differs;
        if !is_wrong {
            return None;
        } else if let Some(lost) =
            self.lost_store(expected, Some(old.site).filter(|_| counterpart.is_some()))
        {
            return Some(lost);
        } else if let Some(unrolled) = self.unrolled(old.site) {
            return Some(unrolled);
        }
        let (was, is, time) = (
            self.shown(Side::Before, index),
            self.shown(Side::After, other),
            self.time(old.site, index),
        );
        let (old_code, new_code) =
            (self.quote(Side::Before, old.site), self.quote(Side::After, new));
        let (side, text) = match counterpart {
            None if self.counterpart(Side::After, new).is_some() => (
                Side::Before,
                format!(
                    "{old_code} gave {was}{time}. Its uses now read {new_code}, which gives {is}."
                ),
            ),
            None => (
                Side::After,
                format!("{new_code} replaces {old_code}, but gives {is} instead of {was}{time}."),
            ),
            Some(_) if self.diff.is_changed(Side::After, line(new)) => (
                Side::After,
                format!(
                    "{old_code} has become {new_code}, which gives {is} instead of {was}{time}."
                ),
            ),
            Some(_) => {
                return self.wrong_source(
                    actual,
                    new,
                    format!("{new_code} gives {is} instead of {was}{time}"),
                );
            }
        };
        Some(self.blame(side, [Some(old.site), Some(new)], text, Some([old.site, new])))
    }

    /// An instruction that has not changed gives something else: a load, after a new store.
    fn wrong_source(&self, actual: Scalar, load: Site, fact: String) -> Option<Culprit> {
        let store = maker(actual)
            .and_then(|(index, _)| self.step(Side::After, index))
            .map(|step| step.site);
        let is_new = |&store: &Site| self.instr(Side::After, store).def.is_none();
        let (blamed, text) = match store.filter(is_new) {
            Some(store) => (
                store,
                format!("{fact}: it now reads what {} stored.", self.quote(Side::After, store)),
            ),
            None => (load, format!("{fact}, although it has not changed.")),
        };
        Some(self.blame(
            Side::After,
            [self.counterpart(Side::After, load), Some(blamed)],
            text,
            None,
        ))
    }

    fn lost_store(&self, expected: Scalar, reader: Option<Site>) -> Option<Culprit> {
        let (index, _) = maker(expected)?;
        let store = self.step(Side::Before, index)?.site;
        let reader = self.counterpart(Side::Before, reader?)?;
        if self.instr(Side::Before, store).def.is_some()
            || self.counterpart(Side::Before, store).is_some()
        {
            return None;
        }
        let (store_code, value) =
            (self.quote(Side::Before, store), self.shown(Side::Before, index));
        let text = format!(
            "{store_code} is gone, but {} still needs the {value} that it stored.",
            self.quote(Side::After, reader)
        );
        Some(self.blame(Side::Before, [Some(store), Some(reader)], text, None))
    }

    /// Blames the loop that a wrong value came out of, if that loop is gone.
    fn unrolled(&self, value: Site) -> Option<Culprit> {
        let function = &self.diff.shader(Side::Before).functions[value.function];
        let cfg = self.diff.printer(Side::Before).cfg(value.function);
        let around = |id: &InstrId| Some(cfg.scopes[function.block_of(*id)?]?.head);
        let sources = function[value.instr].operands().filter(|_| function[value.instr].is_phi());
        let mut heads = [value.instr]
            .into_iter()
            .chain(sources)
            .flat_map(|id| std::iter::successors(around(&id), around));
        let at = |instr| Site { instr, ..value };
        let head = heads.find(|&head| {
            function[head].is_loop() && self.counterpart(Side::Before, at(head)).is_none()
        })?;
        let first = function.instrs_in(cfg.constructs[&head].first).next();
        let rounds = counted(first.map_or(0, |id| self.runs(Side::Before, at(id)).len()), "time");
        let text = format!(
            "This loop is gone. It reached its start {rounds}, and the code in its place gives another result for {}.",
            self.quote(Side::Before, value)
        );
        Some(self.blame(Side::Before, [Some(at(head)), None], text, None))
    }

    fn wrong_way(&self, Parting { steps, since }: Parting) -> Option<Culprit> {
        let sites = [Side::Before, Side::After]
            .map(|side| Some(self.step(side, steps[side as usize]?)?.site));
        if let [Some(old), Some(new)] = sites
            && self.counterpart(Side::Before, old) == Some(new)
        {
            let (index, test) = (steps[0]?, self.quote(Side::After, new));
            let text = format!(
                "{test} now goes the other way{}: its condition was {}.",
                self.time(old, index),
                self.shown(Side::Before, index)
            );
            return Some(
                self.unrolled(old).unwrap_or_else(|| self.blame(Side::After, sites, text, None)),
            );
        }
        let doing = |side: Side| {
            sites[side as usize]
                .map_or("ends".into(), |site| format!("goes on to {}", self.quote(side, site)))
        };
        let outcome = format!(
            "the earlier snapshot {}, and the later one {}",
            doing(Side::Before),
            doing(Side::After)
        );
        // Of what only one snapshot has, the last thing to run sent it its own way.
        let mut seen = FxHashSet::default();
        let culprit = [Side::Before, Side::After].into_iter().find_map(|side| {
            let trace = &self.traces[side as usize].steps;
            let steps =
                trace.get(since[side as usize]..steps[side as usize].unwrap_or(trace.len()))?;
            let steers = |step: &&Traced| {
                matches!(self.instr(side, step.site).op, Op::If(_) | Op::Jump(_))
                    && seen.insert((side, step.site))
            };
            Some((side, steps.iter().rev().find(steers)?.site))
        });
        let Some((side, site)) = culprit else {
            let side = if sites[1].is_some() { Side::After } else { Side::Before };
            return Some(self.blame(side, sites, format!("The runs part here: {outcome}."), None));
        };
        let fate = if side == Side::Before { "gone" } else { "new" };
        let text =
            format!("{} is {fate}, and the runs part after it: {outcome}.", self.quote(side, site));
        let blamed =
            if side == Side::Before { [Some(site), sites[1]] } else { [sites[0], Some(site)] };
        let unrolled = self.unrolled(site).filter(|_| side == Side::Before);
        Some(unrolled.unwrap_or_else(|| self.blame(side, blamed, text, None)))
    }

    fn wrong_store(&self, outputs: [Option<Scalar>; 2]) -> Option<Culprit> {
        let [old, new] = [Side::Before, Side::After].map(|side| {
            let (index, _) = maker(
                outputs[side as usize]
                    .filter(|scalar| scalar.is_defined() || side == Side::After)?,
            )?;
            Some((self.step(side, index)?.site, self.shown(side, index)))
        });
        let sites = [&old, &new].map(|store| store.as_ref().map(|store| store.0));
        let (side, text) = match (old, new) {
            (Some((old, was)), new)
                if self.counterpart(Side::Before, old).is_none()
                    && new
                        .as_ref()
                        .is_none_or(|new| self.counterpart(Side::After, new.0).is_some()) =>
            {
                (
                    Side::Before,
                    format!(
                        "{} is gone, and with it the {was} that it stored.",
                        self.quote(Side::Before, old)
                    ),
                )
            }
            (Some((_, was)), Some((new, is))) => (
                Side::After,
                format!("{} stores {is} instead of {was}.", self.quote(Side::After, new)),
            ),
            (Some((old, was)), None) => (
                Side::Before,
                format!(
                    "The {was} that {} stored no longer reaches the output.",
                    self.quote(Side::Before, old)
                ),
            ),
            (None, Some((new, is))) => (
                Side::After,
                format!("{} stores {is} where nothing was stored.", self.quote(Side::After, new)),
            ),
            (None, None) => return None,
        };
        Some(self.blame(side, sites, text, None))
    }

    fn blame(
        &self,
        side: Side,
        sites: [Option<Site>; 2],
        text: String,
        values: Option<[Site; 2]>,
    ) -> Culprit {
        let at = |side: Side| sites[side as usize].map(line);
        let mentions = Vec::from_iter(at(side.other()).map(|line| (side.other(), line)));
        Culprit {
            side,
            line: at(side).unwrap_or(Line::Stage),
            sentence: Sentence { text, mentions },
            values,
        }
    }
}
