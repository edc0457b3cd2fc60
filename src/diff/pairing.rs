//! Which line of one shader is which of another, and whether it has changed.

use super::align::by_key;
use super::keys::{Outline, sources};
use super::matching::{Matcher, operand_pairs};
use super::namesakes;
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

#[derive(Default)]
pub(super) struct Pairing {
    /// From the earlier shader to the later, and back.
    pub partners: [FxHashMap<Line, Line>; 2],
    /// Lines of the earlier shader.
    pub changed: FxHashSet<Line>,
    pub replacements: FxHashMap<Line, Replacement>,
    /// The same the other way round.
    pub replaced: FxHashMap<Line, Vec<Line>>,
}

#[derive(Clone, Copy)]
pub(super) struct Replacement {
    pub line: Line,
    /// It was there before, and computes the same from the same.
    pub is_twin: bool,
}

impl Pairing {
    pub fn of(old: &Shader, new: &Shader, identity: Identity) -> Self {
        let mut pairing = Self::default();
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
        let tags = match identity {
            Identity::Ids => Default::default(),
            Identity::Structure => namesakes::tags(old, new),
        };
        for ids in by_key(a, b) {
            let a = Outline::tagged(old, &old.functions[ids.0], &tags[0]);
            let b = Outline::tagged(new, &new.functions[ids.1], &tags[1]);
            let mut matcher = Matcher::new(a, b);
            match identity {
                Identity::Ids => matcher.match_by_id(),
                Identity::Structure if old.is_text() => matcher.match_as_text(),
                Identity::Structure => matcher.match_by_structure(),
            }
            pairing.pair_outline(ids, &matcher);
            pairing.pair_instrs(ids, &matcher, (old, new));
            pairing.find_replacements(ids, &matcher);
        }
        pairing.pair_by_name(old, new, |variable| Some(variable.mode));
        pairing.pair_by_name(old, new, |_| None);
        pairing
    }

    fn pair(&mut self, old: Line, new: Line, changed: bool) {
        self.partners[0].insert(old, new);
        self.partners[1].insert(new, old);
        self.changed.extend(changed.then_some(old));
    }

    /// Pairs two variables unless one is taken, and tells whether they are a pair.
    fn pair_variables(&mut self, (old, a): (&Shader, VarId), (new, b): (&Shader, VarId)) -> bool {
        let lines = (Line::Variable(a), Line::Variable(b));
        if !self.partners[0].contains_key(&lines.0) && !self.partners[1].contains_key(&lines.1) {
            let [a, b] = [&old.variables[a], &new.variables[b]]
                .map(|v| (without_counter(&v.name), v.mode, v.ty.uncounted(), &v.declaration));
            self.pair(lines.0, lines.1, a != b);
        }
        self.partners[0].get(&lines.0) == Some(&lines.1)
    }

    fn pair_by_name(
        &mut self,
        old: &Shader,
        new: &Shader,
        mode: fn(&Variable) -> Option<crate::ir::Mode>,
    ) {
        let [a, b] = [(old, 0), (new, 1)].map(|(shader, side)| {
            let is_free = |id| !self.partners[side].contains_key(&Line::Variable(id));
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
    fn pair_outline(&mut self, (a, b): (FunctionId, FunctionId), matcher: &Matcher) {
        let (old, new) = (matcher.old.function, matcher.new.function);
        self.pair(Line::Signature(a), Line::Signature(b), old.signature != new.signature);
        self.pair(Line::Open(a), Line::Open(b), false);
        self.pair(Line::Preamble(a), Line::Preamble(b), old.preamble != new.preamble);
        self.pair(Line::Close(a), Line::Close(b), false);
        let translated = |opener: Option<Node>| {
            let Some(node) = opener else { return Some(None) };
            let head = |head| matcher.forward[head];
            Some(Some(match node {
                Node::If(id) => Node::If(head(id)?),
                Node::Else(id) => Node::Else(head(id)?),
                Node::Loop(id) => Node::Loop(head(id)?),
                Node::Continue(id) => Node::Continue(head(id)?),
                Node::End(id) => Node::End(head(id)?),
                Node::Block(_) => node,
            }))
        };
        let old_blocks =
            openers(old).filter_map(|(node, block)| Some((translated(node)?, (node, block))));
        let new_blocks = openers(new).map(|(node, block)| (node, (node, block)));
        for ((old_opener, old), (new_opener, new)) in by_key(old_blocks, new_blocks) {
            self.pair(Line::Code(a, Item::Block(old)), Line::Code(b, Item::Block(new)), false);
            if let (Some(old), Some(new)) = (bracket(old_opener), bracket(new_opener)) {
                self.pair(Line::Code(a, old), Line::Code(b, new), false);
            }
        }
    }

    fn pair_instrs(
        &mut self,
        ids: (FunctionId, FunctionId),
        matcher: &Matcher,
        shaders: (&Shader, &Shader),
    ) {
        let (old, new) = (&matcher.old, &matcher.new);
        for (a, b) in old.order.iter().filter_map(|&a| Some((a, matcher.forward[a]?))) {
            let block = |old, new| {
                let [old, new] =
                    [(ids.0, old), (ids.1, new)].map(|(f, b)| Line::Code(f, Item::Block(b)));
                self.partners[0].get(&old) == Some(&new)
            };
            let same_target = match (&old.function[a].op, &new.function[b].op) {
                (Op::Alu(_, old), Op::Alu(_, new)) => old == new,
                (Op::Jump(Jump::Goto(old)), Op::Jump(Jump::Goto(new))) => block(*old, *new),
                (Op::Jump(Jump::GotoIf(t, e)), Op::Jump(Jump::GotoIf(u, f))) => {
                    block(*t, *u) && block(*e, *f)
                }
                (Op::Deref(old), Op::Deref(new)) => match (&old.link, &new.link) {
                    (Link::Var(old), Link::Var(new))
                        if matcher.old.keys[a].label == matcher.new.keys[b].label =>
                    {
                        self.pair_variables((shaders.0, *old), (shaders.1, *new))
                    }
                    _ => true,
                },
                _ => true,
            };
            let expected =
                sources(old.function, a).into_iter().map(|s| (matcher.forward[s.value], s.swizzle));
            let found = sources(new.function, b).into_iter().map(|s| (Some(s.value), s.swizzle));
            let same = same_target && old.keys[a].label == new.keys[b].label && expected.eq(found);
            self.pair(Line::of_instr(ids.0, a), Line::of_instr(ids.1, b), !same);
        }
    }

    /// Goes backwards, so that the operands of a merged instruction are found to be merged too.
    fn find_replacements(&mut self, ids: (FunctionId, FunctionId), matcher: &Matcher) {
        let (old, new) = (&matcher.old, &matcher.new);
        let mut images = matcher.forward.clone();
        // A value whose uses now read different things has no one replacement.
        let mut read: FxHashMap<InstrId, Option<InstrId>> = FxHashMap::default();
        let is_twin = |a, b| matcher.backward[b].is_some() && old.keys[a].deep == new.keys[b].deep;
        // Many passes redirect a value's uses and leave it for dead code elimination.
        let mut is_read = new.position.side(false);
        new.order
            .iter()
            .flat_map(|&id| new.function[id].operands())
            .for_each(|id| is_read[id] = true);
        let is_abandoned = |a| matcher.forward[a].is_none_or(|b| !is_read[b]);
        for &user in old.order.iter().rev() {
            let twin = read.get(&user).copied().flatten().filter(|&b| is_twin(user, b));
            images[user] = images[user].or(twin);
            let Some(image) = images[user] else { continue };
            let mut pairs = operand_pairs(old.function, user, new.function, image);
            if let [first, second, ..] = &mut pairs[..]
                && twin.is_some()
                && old.keys[first.0].deep != new.keys[first.1].deep
            {
                std::mem::swap(&mut first.1, &mut second.1);
            }
            for (a, b) in pairs.into_iter().filter(|pair| is_abandoned(pair.0)) {
                read.entry(a)
                    .and_modify(|known| *known = known.filter(|&k| k == b))
                    .or_insert(Some(b));
            }
        }
        for (a, b) in read.into_iter().filter_map(|(a, b)| Some((a, b?))) {
            let replacement =
                Replacement { line: Line::of_instr(ids.1, b), is_twin: is_twin(a, b) };
            self.replaced.entry(replacement.line).or_default().push(Line::of_instr(ids.0, a));
            self.replacements.insert(Line::of_instr(ids.0, a), replacement);
        }
    }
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
