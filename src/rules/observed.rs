//! Reads rewrites off two snapshots. An algebraic pass removes the instruction that a rule matched,
//! puts the new code just ahead of it, and leaves the rest of what it matched for `dce`.

use super::rewrite::{Rewrite, Variable};
use super::soundness::agree;
use super::term::{Term, operand, result_type, whole};
use super::unfold::unfolded;
use crate::diff::Diff;
use crate::ir::{AluOp, Function, FunctionId, InstrId, Src, Swizzle, Table, Users};
use crate::print::{Line, Side};

/// A left side is looked for among this many of the values that its root is computed from.
const MAX_BELOW: usize = 48;

/// It may hold this many instructions that lead to nothing that the right side reads.
const MAX_SPARE: usize = 8;

/// New code is looked for among this many instructions.
const MAX_AHEAD: usize = 48;

pub(crate) fn observe(diff: &Diff) -> Vec<Rewrite> {
    let mut rewrites = Vec::new();
    for (id, before) in diff.shader(Side::Before).bodies() {
        if let Some(Line::Open(other)) = diff.counterpart(Side::Before, Line::Open(id)) {
            let after = &diff.shader(Side::After).functions[other];
            let mut reader = Reader::new(diff, id, before, after);
            for block in before.blocks_in_order() {
                reader.next =
                    diff.block_after(id, block).and_then(|block| after.instrs_in(block).next());
                rewrites.extend(before.instrs_in(block).filter_map(|root| reader.read(root)));
            }
        }
    }
    rewrites
}

/// Goes through both shaders in step. It trusts the diff for all but arithmetic, since look-alikes
/// that do no harm there would make a rule look wrong here.
struct Reader<'a> {
    diff: &'a Diff,
    id: FunctionId,
    before: &'a Function,
    after: &'a Function,
    users: &'a Users,
    /// What stands for each earlier value afterwards, once that is known.
    images: Table<InstrId, Option<InstrId>>,
    /// The same the other way round.
    originals: Table<InstrId, Option<InstrId>>,
    /// The later shader's instructions that were there before, or belong to a rewrite already.
    is_settled: Table<InstrId, bool>,
    /// The earlier instructions that were rewritten, or are computed from one that was.
    is_touched: Table<InstrId, bool>,
    /// How far the later shader has been read.
    next: Option<InstrId>,
}

/// A guess at a rewrite, with both sides over the values of the later shader.
struct Guess {
    result: InstrId,
    /// What the left side covers below its root.
    opened: Vec<InstrId>,
    sides: [Term; 2],
}

impl<'a> Reader<'a> {
    fn new(diff: &'a Diff, id: FunctionId, before: &'a Function, after: &'a Function) -> Self {
        let mut this = Self {
            diff,
            id,
            before,
            after,
            users: diff.printer(Side::Before).users(id),
            images: before.arena().side(None),
            originals: after.arena().side(None),
            is_settled: after.arena().side(false),
            is_touched: before.arena().side(false),
            next: None,
        };
        for old in before.instrs().filter(|&old| before[old].alu().is_none()) {
            if let Some(new) = this.counterpart(old).filter(|&new| after[new].alu().is_none()) {
                this.settle(old, new);
            }
        }
        this
    }

    fn counterpart(&self, old: InstrId) -> Option<InstrId> {
        Some(self.diff.counterpart(Side::Before, Line::of_instr(self.id, old))?.instr()?.1)
    }

    fn settle(&mut self, old: InstrId, new: InstrId) {
        (self.images[old], self.is_settled[new]) = (Some(new), true);
        self.originals[new].get_or_insert(old);
    }

    /// The instructions from one on that nothing accounts for yet.
    fn free_from(&self, start: Option<InstrId>) -> impl Iterator<Item = InstrId> {
        let ahead = std::iter::successors(start, |&id| self.after.next(id)).take(4 * MAX_AHEAD);
        // The diff cannot tell a new constant from an old one of the same value.
        ahead
            .filter(|&id| !self.is_settled[id] || self.after[id].constant().is_some())
            .take(MAX_AHEAD)
    }

    /// Whether the two differ at most in operands that were themselves rewritten.
    fn is_kept(&self, old: InstrId, new: InstrId) -> bool {
        let (old, new) = (&self.before[old], &self.after[new]);
        let is_alike = |(a, b): (&Src, &Src)| {
            let is_same = match self.before[a.value].constant() {
                Some(bits) => self.after[b.value].constant() == Some(bits),
                None => self.images[a.value].is_none_or(|image| {
                    let constant = self.after[image].constant();
                    image == b.value
                        || constant.is_some() && constant == self.after[b.value].constant()
                }),
            };
            is_same && a.swizzle == b.swizzle
        };
        (old.alu(), old.shape()) == (new.alu(), new.shape())
            && old.srcs.iter().zip(&new.srcs).all(is_alike)
    }

    fn read(&mut self, root: InstrId) -> Option<Rewrite> {
        if self.before[root].alu().is_none() {
            if let Some(image) =
                self.images[root].filter(|&image| self.after[image].constant().is_none())
            {
                self.next = self.after.next(image);
            }
            return None;
        }
        let paired = self.counterpart(root).filter(|&new| !self.is_settled[new]);
        let kept = self.free_from(self.next).chain(paired).find(|&new| self.is_kept(root, new));
        if let Some(new) = kept {
            self.settle(root, new);
            self.is_touched[root] =
                self.before[root].operands().any(|value| self.is_touched[value]);
            self.next = self.after.next(new);
            return None;
        }
        self.is_touched[root] = true;
        let (told, below) = (self.told(root), self.below(root)?);
        let operands = self.operands(root)?.into_iter();
        let beside_operands = operands.flat_map(|src| self.free_from(Some(src.value)).take(4));
        let existing = below.iter().map(|entry| entry.0);
        let candidates = told
            .into_iter()
            .chain(self.free_from(self.next))
            .chain(beside_operands)
            .chain(existing);
        let mut ways =
            Vec::from_iter(candidates.flat_map(|result| self.ways(root, result, &below)));
        // The more that a left side covers, the likelier it is to agree by chance.
        ways.sort_by_key(|(result, opened)| (Some(*result) != told, opened.len()));
        let guess = |(result, opened): &(InstrId, Vec<InstrId>)| {
            let sides = [self.left_side(root, opened)?, self.right_side(*result, opened)];
            Some(Guess { result: *result, opened: opened.clone(), sides })
        };
        let holding = ways.iter().filter_map(guess).find(|guess| agree(&guess.sides));
        let holds = holding.is_some();
        // What looks like a wrong rewrite may be a misread one of an operand.
        let is_doubtful = |told: InstrId| {
            self.after[told].alu() == self.before[root].alu()
                && self.before[root].operands().any(|value| self.is_touched[value])
        };
        let told = told.filter(|&told| !is_doubtful(told));
        let guess = holding.or_else(|| guess(ways.iter().find(|way| Some(way.0) == told)?))?;
        let is_same = guess.sides[0] == guess.sides[1];
        Some(self.describe(root, guess, holds)).filter(|_| !is_same)
    }

    /// What all uses read in its place, as far as they are there afterwards with nothing else changed.
    fn told(&self, root: InstrId) -> Option<InstrId> {
        let mut told = self.users[root].iter().filter_map(|&user| {
            let (old, new) = (&self.before[user], self.counterpart(user)?);
            let index = old.operands().position(|value| value == root)?;
            (old.opcode() == self.after[new].opcode()
                && (old.alu().is_none() || self.is_kept(user, new)))
            .then_some(())?;
            self.after[new].operands().nth(index)
        });
        let first = told.next()?;
        told.all(|other| other == first).then_some(first)
    }

    /// What an earlier instruction would read in the later shader. A constant may have no place there.
    fn operands(&self, root: InstrId) -> Option<Vec<Src>> {
        let own = (0..self.before[root].srcs.len())
            .map(|index| operand(self.before, whole(self.before, root), index));
        let own = own.filter(|src| self.before[src.value].constant().is_none());
        own.map(|src| Some(Src { value: self.images[src.value]?, ..src })).collect()
    }

    /// The later shader's values that a root is computed from, the nearest first, each with the place
    /// of its reader in the list.
    fn below(&self, root: InstrId) -> Option<Vec<(InstrId, Option<usize>)>> {
        let mut found = Vec::from_iter(self.operands(root)?.iter().map(|src| (src.value, None)));
        let mut reader = 0;
        while let Some(&(user, _)) = found.get(reader).filter(|_| found.len() < MAX_BELOW) {
            for value in self.after[user].operands().filter(|_| self.after[user].alu().is_some()) {
                if self.after[value].constant().is_none()
                    && found.iter().all(|entry| entry.0 != value)
                {
                    found.push((value, Some(reader)));
                }
            }
            reader += 1;
        }
        Some(found)
    }

    /// The ways in which a rule may have made a result, the smallest first. Each left side reaches
    /// down to all that the right side reads.
    fn ways(
        &self,
        root: InstrId,
        result: InstrId,
        below: &[(InstrId, Option<usize>)],
    ) -> Vec<(InstrId, Vec<InstrId>)> {
        if self.after[result].shape() != self.before[root].shape() {
            return Vec::new();
        }
        let opening = |opened: &[InstrId], place: Option<usize>| {
            let path =
                std::iter::successors(place, |&place| below[place].1).map(|place| below[place].0);
            Vec::from_iter(opened.iter().copied().chain(path.filter(|id| !opened.contains(id))))
        };
        let read = Vec::from_iter(self.right_side(result, &[]).values().map(|src| src.value));
        let needed = read.iter().try_fold(Vec::new(), |opened, value| {
            Some(opening(&opened, below.iter().find(|entry| entry.0 == *value)?.1))
        });
        let Some(needed) = needed else { return Vec::new() };
        let may_open = |id: InstrId| {
            self.after[id].alu().is_some_and(|op| op != AluOp::Mov) && !needed.contains(&id)
        };
        let mut spare = Vec::from_iter((0..below.len()).filter(|&place| may_open(below[place].0)));
        spare.sort_by_key(|&place| read.contains(&below[place].0));
        spare.truncate(MAX_SPARE);
        let singly = spare.iter().map(|&place| opening(&needed, Some(place)));
        let growing = spare.iter().scan(needed.clone(), |opened, &place| {
            *opened = opening(opened, Some(place));
            Some(opened.clone())
        });
        let all = [needed.clone()].into_iter().chain(singly).chain(growing.skip(1));
        all.map(|opened| (result, opened)).collect()
    }

    /// Whether all that reads a root computes the same from either side of its rewrite.
    fn is_hidden_by_uses(&self, root: InstrId, sides: &[Term; 2]) -> bool {
        self.users[root].iter().all(|&user| {
            let term = Term::of(self.before, whole(self.before, user), &|id, _| id == user);
            let around = |side: &Term| {
                term.map(&|src, size| match self.images[src.value] {
                    _ if src == whole(self.before, root) => side.clone(),
                    image => Term::Value(Src { value: image.unwrap_or(src.value), ..src }, size),
                })
            };
            term.values().any(|src| src == whole(self.before, root))
                && agree(&sides.each_ref().map(around))
        })
    }

    fn is_open(&self, id: InstrId, opened: &[InstrId]) -> bool {
        opened.contains(&id) || self.after[id].alu() == Some(AluOp::Mov)
    }

    fn right_side(&self, result: InstrId, opened: &[InstrId]) -> Term {
        Term::of(self.after, whole(self.after, result), &|id, _| {
            !self.is_settled[id] || self.is_open(id, opened)
        })
    }

    fn left_side(&self, root: InstrId, opened: &[InstrId]) -> Option<Term> {
        let own = Term::of(self.before, whole(self.before, root), &|id, _| id == root);
        own.values().all(|src| self.images[src.value].is_some()).then_some(())?;
        Some(own.map(&|src, _| {
            let value = self.images[src.value].unwrap_or(src.value);
            Term::of(self.after, Src { value, ..src }, &|id, _| self.is_open(id, opened))
        }))
    }

    fn describe(
        &mut self,
        root: InstrId,
        Guess { result, opened, sides }: Guess,
        holds: bool,
    ) -> Rewrite {
        let (mut made, mut pending) = (Vec::new(), vec![result]);
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut self.is_settled[id], true) {
                made.push(id);
                pending.extend(self.after[id].operands());
            }
        }
        let is_hidden = !holds && self.is_hidden_by_uses(root, &sides);
        self.settle(root, result);
        let mut variables: Vec<Variable> = Vec::new();
        for (term, _) in sides[0].nodes(None) {
            if let &Term::Value(src, _) = term
                && variables.iter().all(|variable| variable.term != *term)
            {
                let name = char::from(b'a' + variables.len().min(25) as u8).into();
                let bound = self.originals[src.value]
                    .map_or((Side::After, src), |value| (Side::Before, Src { value, ..src }));
                variables.push(Variable { name, bound, term: term.clone() });
            }
        }
        let name = |src: Src| {
            variable_name(&variables, src).unwrap_or_else(|| self.after[src.value].name())
        };
        let base = result_type(&sides);
        Rewrite {
            function: self.id,
            root,
            parts: opened.iter().filter_map(|&id| self.originals[id]).collect(),
            made,
            result,
            search: sides[0].text(base, &name),
            replace: unfolded(&sides[1], &sides[0]).text(base, &name),
            source: None,
            premises: Vec::from_iter(
                is_hidden.then(|| "no use reads the bits that differ, as is so here".into()),
            ),
            variables,
            sides,
        }
    }
}

/// A variable, or some lanes of one.
fn variable_name(variables: &[Variable], src: Src) -> Option<String> {
    let of_value = variables.iter().filter_map(|variable| match variable.term {
        Term::Value(own, _) if own.value == src.value => Some((&variable.name, own.swizzle)),
        _ => None,
    });
    let mut of_value = Vec::from_iter(of_value);
    of_value.sort_by_key(|(_, lanes)| *lanes != src.swizzle);
    of_value.into_iter().find_map(|(name, own)| {
        let lanes = src.swizzle.lanes().map(|lane| own.lanes().position(|other| other == lane));
        let lanes: Swizzle = lanes.collect::<Option<_>>()?;
        Some(if own == src.swizzle {
            name.clone()
        } else {
            format!("{name}.{}", lanes.letters(own.len()))
        })
    })
}
