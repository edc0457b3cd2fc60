//! Reads rewrites off two snapshots. An algebraic pass removes the instruction that a rule matched,
//! puts the new code just ahead of it, and leaves the rest of what it matched for `dce`.

use super::rewrite::{BoundVariable, Rewrite};
use super::soundness::agree;
use super::term::{Term, result_type, whole};
use super::unfold::unfolded;
use crate::diff::Diff;
use crate::ir::{AluOp, Function, FunctionId, InstrId, Src, Swizzle, Table, Users};
use crate::print::{Line, Side};

/// A left side is looked for among this many of the values that its root is computed from.
const MAX_ANCESTORS: usize = 48;

/// A left side may hold this many instructions that lead to nothing that the right side reads.
const MAX_SPARE: usize = 8;

/// The new code of a rewrite is looked for among this many instructions.
const MAX_AHEAD: usize = 48;

pub(crate) fn rewrites_in_diff(diff: &Diff) -> Vec<Rewrite> {
    let mut rewrites = Vec::new();
    for (id, before) in diff.shader(Side::Before).bodies() {
        if let Some(Line::Open(other)) = diff.counterpart(Side::Before, Line::Open(id)) {
            let after = &diff.shader(Side::After).functions[other];
            let mut finder = RewriteFinder::new(diff, id, before, after);
            for block in before.blocks_in_order() {
                finder.cursor =
                    diff.block_after(id, block).and_then(|block| after.instrs_in(block).next());
                rewrites.extend(before.instrs_in(block).filter_map(|root| finder.read(root)));
            }
        }
    }
    rewrites
}

/// Goes through both shaders in step. It trusts the diff for all but arithmetic, since a diff
/// may pair the wrong one of two similar instructions, which would make a rule look wrong.
struct RewriteFinder<'a> {
    diff: &'a Diff,
    id: FunctionId,
    before: &'a Function,
    after: &'a Function,
    users: &'a Users,
    /// The later value that stands for each earlier one, once that is known.
    old_to_new: Table<InstrId, Option<InstrId>>,
    /// The first earlier value that each later one stands for.
    new_to_old: Table<InstrId, Option<InstrId>>,
    /// The later shader's instructions that were there before, or belong to a rewrite already.
    is_explained: Table<InstrId, bool>,
    /// The earlier instructions that were rewritten, or are computed from one that was.
    is_affected: Table<InstrId, bool>,
    /// How far the later shader has been read.
    cursor: Option<InstrId>,
}

/// A value of the later shader that a root is computed from.
struct Ancestor {
    value: InstrId,
    /// The position of its user in the list of ancestors, unless that is the root.
    user: Option<usize>,
}

/// A guess at a rewrite, in values of the later shader.
struct Guess {
    result: InstrId,
    /// The instructions that the left side covers below its root.
    covered: Vec<InstrId>,
}

impl<'a> RewriteFinder<'a> {
    fn new(diff: &'a Diff, id: FunctionId, before: &'a Function, after: &'a Function) -> Self {
        let mut finder = Self {
            diff,
            id,
            before,
            after,
            users: diff.printer(Side::Before).users(id),
            old_to_new: before.arena().side(None),
            new_to_old: after.arena().side(None),
            is_explained: after.arena().side(false),
            is_affected: before.arena().side(false),
            cursor: None,
        };
        for old in before.instrs().filter(|&old| before[old].alu().is_none()) {
            if let Some(new) = finder.counterpart(old)
                && after[new].alu().is_none()
            {
                finder.link(old, new);
            }
        }
        finder
    }

    fn counterpart(&self, old: InstrId) -> Option<InstrId> {
        let (_, new) =
            self.diff.counterpart(Side::Before, Line::of_instr(self.id, old))?.instr()?;
        Some(new)
    }

    fn link(&mut self, old: InstrId, new: InstrId) {
        self.old_to_new[old] = Some(new);
        self.is_explained[new] = true;
        self.new_to_old[new].get_or_insert(old);
    }

    /// The later instructions from `start` on that nothing accounts for yet.
    fn unexplained_from(&self, start: Option<InstrId>) -> impl Iterator<Item = InstrId> {
        let ahead = std::iter::successors(start, |&id| self.after.next(id)).take(4 * MAX_AHEAD);
        // The diff cannot tell a new constant from an old one of the same value.
        ahead
            .filter(|&id| !self.is_explained[id] || self.after[id].constant().is_some())
            .take(MAX_AHEAD)
    }

    /// Whether an earlier and a later instruction differ at most in operands that were themselves
    /// rewritten.
    fn is_kept(&self, old: InstrId, new: InstrId) -> bool {
        let (old, new) = (&self.before[old], &self.after[new]);
        let is_alike = |(a, b): (&Src, &Src)| {
            let is_same = match self.before[a.value].constant() {
                Some(bits) => self.after[b.value].constant() == Some(bits),
                None => self.old_to_new[a.value].is_none_or(|image| {
                    let constant = self.after[image].constant();
                    image == b.value
                        || (constant.is_some() && constant == self.after[b.value].constant())
                }),
            };
            is_same && a.swizzle == b.swizzle
        };
        (old.alu(), old.shape()) == (new.alu(), new.shape())
            && old.srcs.iter().zip(&new.srcs).all(is_alike)
    }

    /// Reads the next instruction of the earlier shader, and returns its rewrite if it has one.
    fn read(&mut self, root: InstrId) -> Option<Rewrite> {
        if self.before[root].alu().is_none() {
            if let Some(new) = self.old_to_new[root]
                && self.after[new].constant().is_none()
            {
                self.cursor = self.after.next(new);
            }
            return None;
        }
        let paired = self.counterpart(root).filter(|&new| !self.is_explained[new]);
        let kept =
            self.unexplained_from(self.cursor).chain(paired).find(|&new| self.is_kept(root, new));
        if let Some(new) = kept {
            self.link(root, new);
            self.is_affected[root] = self.has_affected_operand(root);
            self.cursor = self.after.next(new);
            return None;
        }
        self.is_affected[root] = true;
        self.find_rewrite(root)
    }

    fn has_affected_operand(&self, old: InstrId) -> bool {
        self.before[old].operands().any(|value| self.is_affected[value])
    }

    /// Finds the rewrite of an instruction that is gone: the first guess whose sides agree, or else
    /// one that leads to the value that its users read.
    fn find_rewrite(&mut self, root: InstrId) -> Option<Rewrite> {
        let read_by_users = self.replacement_in_users(root);
        let operands = self.operands_after(root)?;
        let ancestors = self.ancestors(&operands);
        let mut results = Vec::from_iter(read_by_users);
        results.extend(self.unexplained_from(self.cursor));
        for &operand in &operands {
            results.extend(self.unexplained_from(Some(operand)).take(4));
        }
        results.extend(ancestors.iter().map(|ancestor| ancestor.value));
        let mut guesses = Vec::from_iter(
            results.into_iter().flat_map(|result| self.guesses(root, result, &ancestors)),
        );
        // The more that a left side covers, the likelier it is to agree by chance.
        guesses.sort_by_key(|guess| (Some(guess.result) != read_by_users, guess.covered.len()));
        for guess in &guesses {
            if let Some(sides) = self.sides(root, guess)
                && agree(&sides)
            {
                return self.accept(root, guess, sides, true);
            }
        }

        let result = read_by_users?;
        // What looks like a wrong rewrite may be a misread one of an operand.
        if self.after[result].alu() == self.before[root].alu() && self.has_affected_operand(root) {
            return None;
        }
        let guess = guesses.iter().find(|guess| guess.result == result)?;
        let sides = self.sides(root, guess)?;
        self.accept(root, guess, sides, false)
    }

    /// The value that a root's users read in its place, if all agree on it. Only the users that are
    /// otherwise unchanged count.
    fn replacement_in_users(&self, root: InstrId) -> Option<InstrId> {
        let mut replacements = self.users[root].iter().filter_map(|&user| {
            let old = &self.before[user];
            let new = self.counterpart(user)?;
            let index = old.operands().position(|value| value == root)?;
            let is_unchanged = old.opcode() == self.after[new].opcode()
                && (old.alu().is_none() || self.is_kept(user, new));
            if is_unchanged { self.after[new].operands().nth(index) } else { None }
        });
        let first = replacements.next()?;
        replacements.all(|other| other == first).then_some(first)
    }

    /// The values that an earlier instruction would read in the later shader. Constants are left
    /// out, since they may have no place there.
    fn operands_after(&self, old: InstrId) -> Option<Vec<InstrId>> {
        let variables =
            self.before[old].operands().filter(|&value| self.before[value].constant().is_none());
        variables.map(|value| self.old_to_new[value]).collect()
    }

    /// A root's operands and the values that they are computed from, breadth first.
    fn ancestors(&self, operands: &[InstrId]) -> Vec<Ancestor> {
        let mut ancestors =
            Vec::from_iter(operands.iter().map(|&value| Ancestor { value, user: None }));
        let mut position = 0;
        while position < ancestors.len() && ancestors.len() < MAX_ANCESTORS {
            let user = &self.after[ancestors[position].value];
            if user.alu().is_some() {
                for value in user.operands() {
                    let is_listed = ancestors.iter().any(|ancestor| ancestor.value == value);
                    if !is_listed && self.after[value].constant().is_none() {
                        ancestors.push(Ancestor { value, user: Some(position) });
                    }
                }
            }
            position += 1;
        }
        ancestors
    }

    /// The ways in which a rule may have made a result, the smallest first. Each left side reaches
    /// down to all that the right side reads.
    fn guesses(&self, root: InstrId, result: InstrId, ancestors: &[Ancestor]) -> Vec<Guess> {
        if self.after[result].shape() != self.before[root].shape() {
            return Vec::new();
        }
        let read = Vec::from_iter(self.right_side(result, &[]).values().map(|src| src.value));
        let mut needed = Vec::new();
        for &value in &read {
            let Some(ancestor) = ancestors.iter().find(|ancestor| ancestor.value == value) else {
                return Vec::new();
            };
            needed = with_path(&needed, ancestors, ancestor.user);
        }
        let may_cover = |id: InstrId| {
            self.after[id].alu().is_some_and(|op| op != AluOp::Mov) && !needed.contains(&id)
        };
        let mut spare = Vec::from_iter(
            (0..ancestors.len()).filter(|&position| may_cover(ancestors[position].value)),
        );
        spare.sort_by_key(|&position| read.contains(&ancestors[position].value));
        spare.truncate(MAX_SPARE);

        // Cover only what is needed, then one spare instruction more, and then ever more of them.
        let mut covers = vec![needed.clone()];
        covers.extend(spare.iter().map(|&position| with_path(&needed, ancestors, Some(position))));
        let mut growing = needed;
        for (count, &position) in spare.iter().enumerate() {
            growing = with_path(&growing, ancestors, Some(position));
            if count > 0 {
                covers.push(growing.clone());
            }
        }
        covers.into_iter().map(|covered| Guess { result, covered }).collect()
    }

    /// Whether every user of a root computes the same from either side of its rewrite.
    fn is_hidden_by_uses(&self, root: InstrId, sides: &[Term; 2]) -> bool {
        let root_src = whole(self.before, root);
        self.users[root].iter().all(|&user| {
            let term = Term::of(self.before, whole(self.before, user), &|id, _| id == user);
            let user_of = |side: &Term| {
                term.map(&|src, size| {
                    if src == root_src {
                        side.clone()
                    } else {
                        Term::Value(self.src_after(src), size)
                    }
                })
            };
            term.values().any(|src| src == root_src) && agree(&sides.each_ref().map(user_of))
        })
    }

    /// An earlier source as one of the later shader. It stays as it is if nothing stands for it
    /// there.
    fn src_after(&self, src: Src) -> Src {
        Src { value: self.old_to_new[src.value].unwrap_or(src.value), ..src }
    }

    /// Whether a side spells out an instruction. A `mov` is always looked through.
    fn is_covered(&self, id: InstrId, covered: &[InstrId]) -> bool {
        covered.contains(&id) || self.after[id].alu() == Some(AluOp::Mov)
    }

    fn sides(&self, root: InstrId, guess: &Guess) -> Option<[Term; 2]> {
        Some([self.left_side(root, &guess.covered)?, self.right_side(guess.result, &guess.covered)])
    }

    fn right_side(&self, result: InstrId, covered: &[InstrId]) -> Term {
        Term::of(self.after, whole(self.after, result), &|id, _| {
            !self.is_explained[id] || self.is_covered(id, covered)
        })
    }

    fn left_side(&self, root: InstrId, covered: &[InstrId]) -> Option<Term> {
        let term = Term::of(self.before, whole(self.before, root), &|id, _| id == root);
        if term.values().any(|src| self.old_to_new[src.value].is_none()) {
            return None;
        }
        Some(term.map(&|src, _| {
            Term::of(self.after, self.src_after(src), &|id, _| self.is_covered(id, covered))
        }))
    }

    /// Takes a guess to be true, and returns its rewrite unless the two sides are the same.
    fn accept(
        &mut self,
        root: InstrId,
        guess: &Guess,
        sides: [Term; 2],
        sides_agree: bool,
    ) -> Option<Rewrite> {
        let mut made = Vec::new();
        let mut pending = vec![guess.result];
        while let Some(id) = pending.pop() {
            if !self.is_explained[id] {
                self.is_explained[id] = true;
                made.push(id);
                pending.extend(self.after[id].operands());
            }
        }
        let mut premises = Vec::new();
        if !sides_agree && self.is_hidden_by_uses(root, &sides) {
            premises.push("no use reads the bits that differ, as is so here".into());
        }
        self.link(root, guess.result);
        let [left, right] = &sides;
        if left == right {
            return None;
        }
        let variables = self.variables_of(left);
        let name = |src: Src| {
            variable_name(&variables, src).unwrap_or_else(|| self.after[src.value].name())
        };
        let base = result_type(&sides);
        Some(Rewrite {
            function: self.id,
            root,
            parts: guess.covered.iter().filter_map(|&id| self.new_to_old[id]).collect(),
            made,
            result: guess.result,
            search: left.text(base, &name),
            replace: unfolded(right, left).text(base, &name),
            source: None,
            premises,
            variables,
            sides,
        })
    }

    /// Names the values of a left side `a`, `b` and so on.
    fn variables_of(&self, left: &Term) -> Vec<BoundVariable> {
        let mut variables: Vec<BoundVariable> = Vec::new();
        for (term, _) in left.nodes(None) {
            if let &Term::Value(src, _) = term
                && variables.iter().all(|variable| variable.term != *term)
            {
                let name = ('a'..='z').nth(variables.len()).unwrap_or('z').into();
                let bound = match self.new_to_old[src.value] {
                    Some(value) => (Side::Before, Src { value, ..src }),
                    None => (Side::After, src),
                };
                variables.push(BoundVariable { name, bound, term: term.clone() });
            }
        }
        variables
    }
}

/// `covered`, and the ancestors on the way from the one at `start` up to the root.
fn with_path(covered: &[InstrId], ancestors: &[Ancestor], start: Option<usize>) -> Vec<InstrId> {
    let path = std::iter::successors(start, |&position| ancestors[position].user);
    let values = path.map(|position| ancestors[position].value);
    covered.iter().copied().chain(values.filter(|id| !covered.contains(id))).collect()
}

/// The name of the variable that is just this source, or else of one that has its lanes, with a
/// swizzle.
fn variable_name(variables: &[BoundVariable], src: Src) -> Option<String> {
    let mut of_value = variables.iter().filter_map(|variable| match variable.term {
        Term::Value(bound, _) if bound.value == src.value => Some((&variable.name, bound.swizzle)),
        _ => None,
    });
    if let Some((name, _)) = of_value.clone().find(|(_, swizzle)| *swizzle == src.swizzle) {
        return Some(name.clone());
    }
    of_value.find_map(|(name, swizzle)| {
        let lanes = src.swizzle.lanes().map(|lane| swizzle.lanes().position(|other| other == lane));
        let lanes: Swizzle = lanes.collect::<Option<_>>()?;
        Some(format!("{name}.{}", lanes.letters(swizzle.len())))
    })
}
