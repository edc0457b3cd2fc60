//! Which instruction each new one came from: the one that it is a copy of, after unrolling or
//! inlining, or else the one whose replacement it is part of.

use super::{Change, Diff};
use crate::ir::{Function, FunctionId, InstrId, Op, without_counter};
use crate::print::{Line, Side};
use rustc_hash::{FxHashMap, FxHashSet};

/// A search through operands looks at this many instructions.
const MAX_VISITED: usize = 64;

/// Of the instructions that a copy may be of, this many are weighed.
const MAX_WEIGHED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Descent {
    Copy,
    Part,
}

#[derive(Default)]
pub(super) struct Lineage {
    pub origins: FxHashMap<Line, (Line, Descent)>,
    /// The same the other way round, in program order.
    pub products: FxHashMap<Line, Vec<Line>>,
}

impl Lineage {
    pub fn of(diff: &Diff) -> Self {
        let (mut this, mut rows) = (Self::default(), FxHashMap::default());
        for (index, row) in
            diff.rows().iter().enumerate().filter(|(_, row)| row.change != Change::Same)
        {
            rows.extend(
                [Side::Before, Side::After]
                    .into_iter()
                    .filter_map(|side| Some(((side, row.side(side)?), index))),
            );
        }
        for (id, after) in diff.shader(Side::After).bodies() {
            if let Some(Line::Open(old)) = diff.counterpart(Side::After, Line::Open(id)) {
                let before = &diff.shader(Side::Before).functions[old];
                let mut tracer = Tracer {
                    diff,
                    ids: [old, id],
                    before,
                    after,
                    rows: &rows,
                    origins: FxHashMap::default(),
                };
                tracer.find_copies();
                tracer.find_parts();
                for new in after.instrs_and_heads() {
                    if let Some(&origin) = tracer.origins.get(&new) {
                        this.origins.insert(Line::of_instr(id, new), origin);
                        this.products.entry(origin.0).or_default().push(Line::of_instr(id, new));
                    }
                }
            }
        }
        this
    }
}

struct Tracer<'a> {
    diff: &'a Diff,
    ids: [FunctionId; 2],
    before: &'a Function,
    after: &'a Function,
    rows: &'a FxHashMap<(Side, Line), usize>,
    origins: FxHashMap<InstrId, (Line, Descent)>,
}

impl Tracer<'_> {
    fn old_line(&self, id: InstrId) -> Line {
        Line::of_instr(self.ids[0], id)
    }

    fn earlier(&self, new: InstrId) -> Option<Line> {
        self.diff.counterpart(Side::After, Line::of_instr(self.ids[1], new))
    }

    fn is_gone(&self, old: InstrId) -> bool {
        self.diff.counterpart(Side::Before, self.old_line(old)).is_none()
    }

    /// The code of the loops that went and of the functions whose calls went, in order.
    fn copied_code(&self) -> Vec<Line> {
        let shader = self.diff.shader(Side::Before);
        let unrolled = self.before.loops().filter(|extent| self.is_gone(extent.head));
        let bodies = unrolled.flat_map(|extent| self.before.instrs_among(extent.inside()));
        let mut lines = Vec::from_iter(bodies.map(|id| self.old_line(id)));
        let mut calls = Vec::from_iter(
            self.before.instrs().filter(|&id| self.is_gone(id)).map(|id| &self.before[id].op),
        );
        let mut seen = FxHashSet::default();
        while let Some(op) = calls.pop() {
            let Op::Call(call) = op else { continue };
            let named = shader
                .bodies()
                .filter(|(_, body)| without_counter(&body.name) == without_counter(&call.callee));
            for (id, callee) in named.filter(|(id, _)| seen.insert(*id)) {
                lines.extend(callee.instrs_and_heads().map(|instr| Line::of_instr(id, instr)));
                calls.extend(callee.instrs().map(|instr| &callee[instr].op));
            }
        }
        lines
    }

    /// A copy has the original's opcode, and reads copies of its operands. Of equals, the one that
    /// comes soonest after the last original is taken, since code is copied in order.
    fn find_copies(&mut self) {
        let (code, functions) = (self.copied_code(), &self.diff.shader(Side::Before).functions);
        let label = |function: &Function, id: InstrId| {
            (
                function[id].opcode(),
                function[id].shape(),
                function[id].constant().map(<[_]>::to_vec),
            )
        };
        let mut alike = FxHashMap::<_, Vec<_>>::default();
        for (place, (function, id)) in code.iter().filter_map(|line| line.instr()).enumerate() {
            alike.entry(label(&functions[function], id)).or_default().push((place, function, id));
        }
        let mut last = code.len();
        for new in self.after.instrs_and_heads().filter(|_| !code.is_empty()) {
            let Some(candidates) =
                alike.get(&label(self.after, new)).filter(|_| self.earlier(new).is_none())
            else {
                continue;
            };
            let sources = Vec::from_iter(self.after[new].operands().map(|value| {
                self.earlier(value).or(self.origins.get(&value).map(|origin| origin.0))
            }));
            let agreement = |function: FunctionId, id: InstrId| {
                functions[function][id].operands().zip(&sources).try_fold(
                    0,
                    |sum, (value, source)| {
                        let operand = &functions[function][value];
                        let stands_in = operand.is_phi()
                            || matches!(operand.opcode(), "load_param" | "load_const")
                            || operand.deref().is_some();
                        let is_same = *source == Some(Line::of_instr(function, value));
                        (is_same || stands_in || self.after[new].is_phi() || source.is_none())
                            .then_some(sum + usize::from(is_same))
                    },
                )
            };
            let (passed, ahead) =
                candidates.split_at(candidates.partition_point(|candidate| candidate.0 <= last));
            let weighed = ahead.iter().chain(passed).take(MAX_WEIGHED).filter_map(
                |&(place, function, id)| {
                    Some((
                        std::cmp::Reverse(agreement(function, id)?),
                        place,
                        Line::of_instr(function, id),
                    ))
                },
            );
            if let Some((_, place, line)) = weighed.min_by_key(|candidate| candidate.0) {
                self.origins.insert(new, (line, Descent::Copy));
                last = place;
            }
        }
    }

    /// Backwards, so that an instruction that only feeds new code takes that code's origin.
    fn find_parts(&mut self) {
        let mut effects = FxHashMap::<InstrId, Vec<InstrId>>::default();
        let is_touched =
            |id| self.is_gone(id) || self.diff.is_changed(Side::Before, self.old_line(id));
        for old in
            self.before.instrs().filter(|&id| !self.before[id].is_eliminable() && is_touched(id))
        {
            self.inputs(Side::Before, old)
                .into_iter()
                .for_each(|input| effects.entry(input).or_default().push(old));
        }
        let mut inherited = FxHashMap::<InstrId, InstrId>::default();
        for new in Vec::from_iter(self.after.instrs_and_heads()).into_iter().rev() {
            let line = Line::of_instr(self.ids[1], new);
            let origin = match self.earlier(new) {
                Some(old) => old
                    .instr()
                    .filter(|_| self.diff.is_changed(Side::Before, old))
                    .map(|(_, old)| old),
                None => {
                    let replaced = self
                        .diff
                        .replaced(line)
                        .first()
                        .and_then(|old| old.instr())
                        .map(|(_, old)| old);
                    let fed = inherited.get(&new).map(|&old| self.namesake_below(old, new));
                    let origin = replaced.or(fed).or_else(|| self.effect_behind(new, &effects));
                    if let Some(old) = origin {
                        let part = (self.old_line(old), Descent::Part);
                        self.origins.entry(new).or_insert(part);
                    }
                    origin
                }
            };
            inherited.extend(self.after[new].operands().filter_map(|value| Some((value, origin?))));
        }
    }

    /// The values of both shaders that an instruction reads, directly or through code that only its
    /// own shader has. They are given by their earlier ids.
    fn inputs(&self, side: Side, id: InstrId) -> Vec<InstrId> {
        let function = if side == Side::Before { self.before } else { self.after };
        let (mut pending, mut inputs, mut next) =
            (Vec::from_iter(function[id].operands()), Vec::new(), 0);
        while let Some(&value) = pending.get(next).filter(|_| next < MAX_VISITED) {
            let line = Line::of_instr(self.ids[side as usize], value);
            let old = match side {
                Side::Before => {
                    self.diff.counterpart(side, line).or(self.diff.replacement(line)).map(|_| line)
                }
                Side::After => {
                    self.diff.counterpart(side, line).or(self.diff.replaced(line).first().copied())
                }
            };
            match old.and_then(Line::instr) {
                Some((_, old)) if !inputs.contains(&old) => inputs.push(old),
                Some(_) => {}
                None => pending.extend(function[value].operands()),
            }
            next += 1;
        }
        inputs
    }

    /// For a new store or the like, the removed or changed one that shares most inputs with it, and of
    /// those the nearest.
    fn effect_behind(
        &self,
        new: InstrId,
        effects: &FxHashMap<InstrId, Vec<InstrId>>,
    ) -> Option<InstrId> {
        (!self.after[new].is_eliminable()).then_some(())?;
        let mut votes = FxHashMap::<InstrId, f64>::default();
        // An input that many of them read, such as a constant 0, says little.
        for readers in self.inputs(Side::After, new).iter().filter_map(|input| effects.get(input)) {
            readers
                .iter()
                .take(MAX_WEIGHED)
                .for_each(|&old| *votes.entry(old).or_default() += 1.0 / readers.len() as f64);
        }
        let most = votes.values().copied().reduce(f64::max)?;
        let row = |side: Side, id| {
            self.rows
                .get(&(side, Line::of_instr(self.ids[side as usize], id)))
                .copied()
                .unwrap_or(0)
        };
        let best = votes.into_iter().filter(|vote| vote.1 == most).map(|vote| vote.0);
        best.min_by_key(|&old| (row(Side::Before, old).abs_diff(row(Side::After, new)), old))
    }

    /// Where a chain of instructions was rewritten, only its end has a known replacement. A new
    /// instruction then goes to the link that has its opcode, if there is one.
    fn namesake_below(&self, old: InstrId, new: InstrId) -> InstrId {
        let is_link =
            |&id: &InstrId| self.is_gone(id) && self.diff.replacement(self.old_line(id)).is_none();
        let inputs = self.inputs(Side::After, new);
        let (mut links, mut next) = (vec![old], 0);
        while let Some(&link) = links.get(next).filter(|_| next < MAX_VISITED) {
            let reads_the_same =
                || self.inputs(Side::Before, link).iter().all(|input| inputs.contains(input));
            if self.before[link].opcode() == self.after[new].opcode() && reads_the_same() {
                return link;
            }
            links.extend(self.before[link].operands().filter(is_link));
            next += 1;
        }
        old
    }
}
