//! Which line of one shader is which of another, and whether it has changed.

use super::align::by_key;
use super::line_map::LineMap;
use super::matching::Matcher;
use super::namesakes;
use super::operands::operand_pairs;
use super::outline::{Outline, sources};
use crate::ir::{
    BlockId, Function, FunctionId, InstrId, Item, Jump, Link, Node, Op, Shader, VarId, Variable,
    without_counter,
};
use crate::print::Line;
use rustc_hash::{FxHashMap, FxHashSet};

/// What tells that two instructions are one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Identity {
    Ids,
    Structure,
}

pub(super) struct Pairing {
    /// From the earlier shader to the later, and back.
    pub partners: [LineMap<Line>; 2],
    /// The lines of the earlier shader that differ from their partners.
    pub changed: FxHashSet<Line>,
    /// For a value of the earlier shader, what its uses read instead.
    pub replacements: FxHashMap<Line, Replacement>,
    /// The same the other way round.
    pub replaced: FxHashMap<Line, Vec<Line>>,
}

#[derive(Clone, Copy)]
pub(super) struct Replacement {
    pub line: Line,
    /// The value was there before, and computes the same from the same.
    pub is_twin: bool,
}

/// One function in the earlier shader and in the later.
#[derive(Clone, Copy)]
struct Functions {
    old: FunctionId,
    new: FunctionId,
}

impl Pairing {
    pub fn of(old: &Shader, new: &Shader, identity: Identity) -> Self {
        let mut pairing = Self {
            partners: [LineMap::new(old), LineMap::new(new)],
            changed: FxHashSet::default(),
            replacements: FxHashMap::default(),
            replaced: FxHashMap::default(),
        };
        pairing.pair(Line::Stage, Line::Stage, old.stage != new.stage);
        let [a, b] = [old, new].map(|shader| shader.header.iter().map(|f| &f.key).zip(0..));
        for (a, b) in by_key(a, b) {
            pairing.pair(Line::Field(a), Line::Field(b), old.header[a] != new.header[b]);
        }
        // A declaration and a body can have one name, so bodies find each other first.
        let [a, b] = [old, new].map(|shader| {
            let mut functions: Vec<_> = shader.functions.iter().collect();
            functions.sort_by_key(|(_, function)| function.layout.is_empty());
            functions.into_iter().map(|(id, function)| (without_counter(&function.name), id))
        });
        let [old_tags, new_tags] = match identity {
            Identity::Ids => Default::default(),
            Identity::Structure => namesakes::tags(old, new),
        };
        for (old_id, new_id) in by_key(a, b) {
            let mut matcher = Matcher::new(
                Outline::tagged(old, &old.functions[old_id], &old_tags),
                Outline::tagged(new, &new.functions[new_id], &new_tags),
            );
            let ids = Functions { old: old_id, new: new_id };
            match identity {
                Identity::Ids => matcher.match_by_id(),
                Identity::Structure if old.is_text() => matcher.match_as_text(),
                Identity::Structure => matcher.match_by_structure(),
            }
            pairing.pair_structure(ids, &matcher);
            pairing.pair_instrs(ids, &matcher, old, new);
            pairing.find_replacements(ids, &matcher);
        }
        pairing.pair_by_name(old, new, |variable| Some(variable.mode));
        pairing.pair_by_name(old, new, |_| None);
        pairing
    }

    fn pair(&mut self, old: Line, new: Line, changed: bool) {
        self.partners[0].insert(old, new);
        self.partners[1].insert(new, old);
        if changed {
            self.changed.insert(old);
        }
    }

    fn are_paired(&self, old: Line, new: Line) -> bool {
        self.partners[0].get(old) == Some(new)
    }

    /// Pairs two variables unless one is taken, and tells whether they are a pair.
    fn pair_variables(&mut self, (old, a): (&Shader, VarId), (new, b): (&Shader, VarId)) -> bool {
        let old_line = Line::Variable(a);
        let new_line = Line::Variable(b);
        if self.partners[0].get(old_line).is_none() && self.partners[1].get(new_line).is_none() {
            let [a, b] = [&old.variables[a], &new.variables[b]]
                .map(|v| (without_counter(&v.name), v.mode, v.ty.uncounted(), &v.declaration));
            self.pair(old_line, new_line, a != b);
        }
        self.are_paired(old_line, new_line)
    }

    /// Pairs the variables that no deref has paired. `mode` gives what has to agree besides name and type.
    fn pair_by_name(
        &mut self,
        old: &Shader,
        new: &Shader,
        mode: fn(&Variable) -> Option<crate::ir::Mode>,
    ) {
        let [a, b] = [(old, 0), (new, 1)].map(|(shader, side)| {
            let is_free = |id| self.partners[side].get(Line::Variable(id)).is_none();
            let free = shader.variables.iter().filter(|(id, _)| is_free(*id));
            Vec::from_iter(free.map(|(id, v)| {
                ((without_counter(&v.name), without_counter(&v.ty.name), mode(v)), id)
            }))
        });
        for (a, b) in by_key(a, b) {
            self.pair_variables((old, a), (new, b));
        }
    }

    /// Blocks and brackets go with the `if` or loop that they follow.
    fn pair_structure(&mut self, Functions { old: a, new: b }: Functions, matcher: &Matcher) {
        let old = matcher.old.function;
        let new = matcher.new.function;
        self.pair(Line::Signature(a), Line::Signature(b), old.signature != new.signature);
        self.pair(Line::Open(a), Line::Open(b), false);
        self.pair(Line::Preamble(a), Line::Preamble(b), old.preamble != new.preamble);
        self.pair(Line::Close(a), Line::Close(b), false);
        let translated = |node: Node| {
            let head = |head| matcher.forward[head];
            Some(match node {
                Node::If(id) => Node::If(head(id)?),
                Node::Else(id) => Node::Else(head(id)?),
                Node::Loop(id) => Node::Loop(head(id)?),
                Node::Continue(id) => Node::Continue(head(id)?),
                Node::End(id) => Node::End(head(id)?),
                Node::Block(_) => node,
            })
        };
        let old_blocks = openers(old).filter_map(|(opener, block)| {
            let new_opener = match opener {
                Some(node) => Some(translated(node)?),
                None => None,
            };
            Some((new_opener, (opener, block)))
        });
        let new_blocks = openers(new).map(|(node, block)| (node, (node, block)));
        for ((old_opener, old), (new_opener, new)) in by_key(old_blocks, new_blocks) {
            self.pair(Line::Code(a, Item::Block(old)), Line::Code(b, Item::Block(new)), false);
            if let (Some(old), Some(new)) = (bracket(old_opener), bracket(new_opener)) {
                self.pair(Line::Code(a, old), Line::Code(b, new), false);
            }
        }
    }

    fn pair_instrs(&mut self, ids: Functions, matcher: &Matcher, before: &Shader, after: &Shader) {
        let Matcher { old, new, forward, .. } = matcher;
        for &a in &old.order {
            let Some(b) = forward[a] else { continue };
            let same_label = old.keys[a].label == new.keys[b].label;
            let same_block = |old, new| {
                self.are_paired(
                    Line::Code(ids.old, Item::Block(old)),
                    Line::Code(ids.new, Item::Block(new)),
                )
            };
            // A label leaves out flags, the blocks of a jump, and which of several namesakes is meant.
            let same_details = match (&old.function[a].op, &new.function[b].op) {
                (Op::Alu(_, old), Op::Alu(_, new)) => old == new,
                (Op::Jump(Jump::Goto(old)), Op::Jump(Jump::Goto(new))) => same_block(*old, *new),
                (
                    Op::Jump(Jump::GotoIf(old_then, old_else)),
                    Op::Jump(Jump::GotoIf(new_then, new_else)),
                ) => same_block(*old_then, *new_then) && same_block(*old_else, *new_else),
                (Op::Deref(old), Op::Deref(new)) => match (&old.link, &new.link) {
                    (Link::Var(old), Link::Var(new)) if same_label => {
                        self.pair_variables((before, *old), (after, *new))
                    }
                    _ => true,
                },
                _ => true,
            };
            let old_sources = sources(old.function, a);
            let new_sources = sources(new.function, b);
            let expected = old_sources.iter().map(|src| (forward[src.value], src.swizzle));
            let same_sources =
                expected.eq(new_sources.iter().map(|src| (Some(src.value), src.swizzle)));
            let is_same = same_label && same_details && same_sources;
            self.pair(Line::of_instr(ids.old, a), Line::of_instr(ids.new, b), !is_same);
        }
    }

    /// Finds what the users of each abandoned value read instead. It goes backwards, so that the
    /// operands of a merged instruction are found to be merged too.
    fn find_replacements(&mut self, ids: Functions, matcher: &Matcher) {
        let Matcher { old, new, forward, backward, .. } = matcher;
        let is_twin = |a, b| backward[b].is_some() && old.keys[a].deep == new.keys[b].deep;
        // Many passes redirect a value's uses and leave it for dead code elimination.
        let is_read = new.read_values();
        let is_abandoned = |a| forward[a].is_none_or(|b| !is_read[b]);
        let mut substitutes = old.position.side(Substitute::Unknown);
        for &user in old.order.iter().rev() {
            if !old.function[user].operands().any(is_abandoned) {
                continue;
            }
            let twin = match substitutes[user] {
                Substitute::One(b) if is_twin(user, b) => Some(b),
                _ => None,
            };
            let Some(new_user) = forward[user].or(twin) else { continue };
            let mut pairs = operand_pairs(old.function, user, new.function, new_user);
            if let [first, second, ..] = &mut pairs[..]
                && twin.is_some()
                && old.keys[first.old].deep != new.keys[first.new].deep
            {
                std::mem::swap(&mut first.new, &mut second.new);
            }
            for pair in pairs.into_iter().filter(|pair| is_abandoned(pair.old)) {
                substitutes[pair.old] = match substitutes[pair.old] {
                    Substitute::Unknown => Substitute::One(pair.new),
                    Substitute::One(known) if known == pair.new => Substitute::One(known),
                    _ => Substitute::Several,
                };
            }
        }
        for (a, &substitute) in substitutes.iter() {
            let Substitute::One(b) = substitute else { continue };
            let old_line = Line::of_instr(ids.old, a);
            let line = Line::of_instr(ids.new, b);
            self.replaced.entry(line).or_default().push(old_line);
            self.replacements.insert(old_line, Replacement { line, is_twin: is_twin(a, b) });
        }
    }
}

/// What the users of an old value read in its place.
#[derive(Clone, Copy)]
enum Substitute {
    Unknown,
    One(InstrId),
    Several,
}

/// Each block, with the bracket before it. An unstructured function's blocks have none.
fn openers(function: &Function) -> impl Iterator<Item = (Option<Node>, BlockId)> {
    let before = std::iter::once(None).chain(function.layout.iter().copied().map(Some));
    before.zip(&function.layout).filter_map(|(opener, node)| match *node {
        Node::Block(block) => Some((opener.filter(|node| !matches!(node, Node::Block(_))), block)),
        _ => None,
    })
}

fn bracket(node: Option<Node>) -> Option<Item> {
    match node? {
        Node::Else(head) => Some(Item::Else(head)),
        Node::Continue(head) => Some(Item::Continue(head)),
        Node::End(head) => Some(Item::End(head)),
        Node::Block(_) | Node::If(_) | Node::Loop(_) => None,
    }
}
