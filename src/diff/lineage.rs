//! Which instruction each new one came from: the one that it is a copy of, after unrolling or
//! inlining, or else the one whose replacement it is part of.

use super::{Change, Diff};
use crate::ir::{Function, FunctionId, Instr, InstrId, Op, without_counter};
use crate::print::{Line, Side};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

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
pub(crate) struct Lineage {
    pub origins: FxHashMap<Line, (Line, Descent)>,
    /// The same the other way round, in program order.
    pub products: FxHashMap<Line, Vec<Line>>,
}

impl Lineage {
    pub fn of(diff: &Diff) -> Self {
        let mut lineage = Self::default();
        let mut rows = FxHashMap::default();
        for (index, row) in diff.rows().iter().enumerate() {
            for side in [Side::Before, Side::After] {
                if row.change != Change::Same
                    && let Some(line) = row.side(side)
                {
                    rows.insert((side, line), index);
                }
            }
        }
        for (id, after) in diff.shader(Side::After).bodies() {
            let Some(Line::Open(old)) = diff.counterpart(Side::After, Line::Open(id)) else {
                continue;
            };
            let before = &diff.shader(Side::Before).functions[old];
            let mut search = OriginSearch {
                diff,
                ids: [old, id],
                before,
                after,
                rows: &rows,
                origins: FxHashMap::default(),
            };
            search.find_copies();
            search.find_parts();
            for new in after.instrs_and_heads() {
                if let Some(&(origin, descent)) = search.origins.get(&new) {
                    let line = Line::of_instr(id, new);
                    lineage.origins.insert(line, (origin, descent));
                    lineage.products.entry(origin).or_default().push(line);
                }
            }
        }
        lineage
    }
}

/// The search for the origins in one function.
struct OriginSearch<'a> {
    diff: &'a Diff,
    ids: [FunctionId; 2],
    before: &'a Function,
    after: &'a Function,
    /// The row of each line that differs.
    rows: &'a FxHashMap<(Side, Line), usize>,
    origins: FxHashMap<InstrId, (Line, Descent)>,
}

/// An instruction that may have been copied, with its position in all such code.
struct Original {
    position: usize,
    function: FunctionId,
    id: InstrId,
}

impl OriginSearch<'_> {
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
        let code = self.copied_code();
        if code.is_empty() {
            return;
        }
        let functions = &self.diff.shader(Side::Before).functions;
        let label =
            |instr: &Instr| (instr.opcode(), instr.shape(), instr.constant().map(<[_]>::to_vec));
        let mut originals = FxHashMap::<_, Vec<Original>>::default();
        for (position, (function, id)) in code.iter().filter_map(|line| line.instr()).enumerate() {
            let original = Original { position, function, id };
            originals.entry(label(&functions[function][id])).or_default().push(original);
        }
        let mut last_position = code.len();
        for new in self.after.instrs_and_heads() {
            if self.earlier(new).is_some() {
                continue;
            }
            let Some(candidates) = originals.get(&label(&self.after[new])) else { continue };
            let sources = Vec::from_iter(self.after[new].operands().map(|value| {
                self.earlier(value).or(self.origins.get(&value).map(|&(origin, _)| origin))
            }));
            let next = candidates.partition_point(|original| original.position <= last_position);
            let (passed, ahead) = candidates.split_at(next);
            let scored = ahead.iter().chain(passed).take(MAX_WEIGHED).filter_map(|original| {
                Some((self.shared_operands(original, new, &sources)?, original))
            });
            if let Some((_, original)) = scored.min_by_key(|&(score, _)| Reverse(score)) {
                self.origins
                    .insert(new, (Line::of_instr(original.function, original.id), Descent::Copy));
                last_position = original.position;
            }
        }
    }

    /// How many operands of an original are what the operands of a new instruction came from, which
    /// are `sources`. Gives nothing if an operand shows that the new one is no copy of it.
    fn shared_operands(
        &self,
        original: &Original,
        new: InstrId,
        sources: &[Option<Line>],
    ) -> Option<usize> {
        let function = &self.diff.shader(Side::Before).functions[original.function];
        let mut shared = 0;
        for (value, &source) in function[original.id].operands().zip(sources) {
            // Copying replaces these with whatever they stand for at the copy.
            let is_placeholder = function[value].is_phi()
                || matches!(function[value].opcode(), "load_param" | "load_const")
                || function[value].deref().is_some();
            if source == Some(Line::of_instr(original.function, value)) {
                shared += 1;
            } else if source.is_some() && !is_placeholder && !self.after[new].is_phi() {
                return None;
            }
        }
        Some(shared)
    }

    /// Goes backwards, so that an instruction that only feeds new code takes that code's origin.
    fn find_parts(&mut self) {
        // For each value, the removed or changed effects that read it.
        let mut effects = FxHashMap::<InstrId, Vec<InstrId>>::default();
        for old in self.before.instrs().filter(|&id| !self.before[id].is_eliminable()) {
            if self.is_gone(old) || self.diff.is_changed(Side::Before, self.old_line(old)) {
                for input in self.inputs(Side::Before, old) {
                    effects.entry(input).or_default().push(old);
                }
            }
        }
        let mut inherited = self.after.arena().side(None);
        for new in Vec::from_iter(self.after.instrs_and_heads()).into_iter().rev() {
            let origin = match self.earlier(new) {
                Some(old) if self.diff.is_changed(Side::Before, old) => {
                    old.instr().map(|(_, old)| old)
                }
                Some(_) => None,
                None => self.origin_of_part(new, inherited[new], &effects),
            };
            let Some(origin) = origin else { continue };
            if self.earlier(new).is_none() {
                let part = (self.old_line(origin), Descent::Part);
                self.origins.entry(new).or_insert(part);
            }
            for operand in self.after[new].operands() {
                inherited[operand] = Some(origin);
            }
        }
    }

    /// What a new instruction replaces, or else what its user came from, or else the effect that it is most like.
    fn origin_of_part(
        &self,
        new: InstrId,
        origin_of_user: Option<InstrId>,
        effects: &FxHashMap<InstrId, Vec<InstrId>>,
    ) -> Option<InstrId> {
        let replaced = self.diff.replaced(Line::of_instr(self.ids[1], new));
        if let Some((_, old)) = replaced.first().and_then(|old| old.instr()) {
            return Some(old);
        }
        match origin_of_user {
            Some(old) => Some(self.same_opcode_in_chain(old, new)),
            None => self.effect_behind(new, effects),
        }
    }

    /// The values of both shaders that an instruction reads, directly or through code that only its
    /// own shader has. They are given by their earlier ids.
    fn inputs(&self, side: Side, id: InstrId) -> Vec<InstrId> {
        let function = if side == Side::Before { self.before } else { self.after };
        let mut pending = Vec::from_iter(function[id].operands());
        let mut inputs = Vec::new();
        for next in 0..MAX_VISITED {
            let Some(&value) = pending.get(next) else { break };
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
        if self.after[new].is_eliminable() {
            return None;
        }
        let mut votes = FxHashMap::<InstrId, f64>::default();
        // An input that many of them read, such as a constant 0, says little.
        for readers in self.inputs(Side::After, new).iter().filter_map(|input| effects.get(input)) {
            for &old in readers.iter().take(MAX_WEIGHED) {
                *votes.entry(old).or_default() += 1.0 / readers.len() as f64;
            }
        }
        let most = votes.values().copied().reduce(f64::max)?;
        let row = |side: Side, id| {
            self.rows
                .get(&(side, Line::of_instr(self.ids[side as usize], id)))
                .copied()
                .unwrap_or(0)
        };
        let best = votes.into_iter().filter(|&(_, count)| count == most).map(|(old, _)| old);
        best.min_by_key(|&old| (row(Side::Before, old).abs_diff(row(Side::After, new)), old))
    }

    /// Where a chain of instructions was rewritten, only its end has a known replacement. A new
    /// instruction then goes to the link that has its opcode, if there is one.
    fn same_opcode_in_chain(&self, old: InstrId, new: InstrId) -> InstrId {
        let is_link =
            |&id: &InstrId| self.is_gone(id) && self.diff.replacement(self.old_line(id)).is_none();
        let inputs = self.inputs(Side::After, new);
        let mut links = vec![old];
        for next in 0..MAX_VISITED {
            let Some(&link) = links.get(next) else { break };
            let reads_the_same =
                || self.inputs(Side::Before, link).iter().all(|input| inputs.contains(input));
            if self.before[link].opcode() == self.after[new].opcode() && reads_the_same() {
                return link;
            }
            links.extend(self.before[link].operands().filter(is_link));
        }
        old
    }
}
