//! What can be seen to have happened to a line, from the two shaders alone.

use super::operands::operand_pairs;
use super::{Descent, Diff};
use crate::ir::{FunctionId, InstrId, Item};
use crate::print::{Line, Sentence, Side, counted, listed};

/// A sentence in the making.
struct Account<'a> {
    diff: &'a Diff,
    mentions: Vec<(Side, Line)>,
}

impl Diff {
    pub fn account(&self, side: Side, line: Line) -> Sentence {
        let mut account = Account { diff: self, mentions: Vec::new() };
        let text = match (side, self.counterpart(side, line)) {
            (Side::Before, None) => account.removed(line),
            (Side::After, None) => account.added(line),
            (Side::Before, Some(after)) => account.kept(line, after, side),
            (Side::After, Some(before)) => account.kept(before, line, side),
        };
        let mut letters = text.chars();
        let text = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        account.mentions.retain(|&mention| mention != (side, line));
        Sentence { text, mentions: account.mentions }
    }
}

impl Account<'_> {
    fn name(&mut self, side: Side, line: Line) -> String {
        self.mentions.push((side, line));
        let shader = self.diff.shader(side);
        match line {
            Line::Stage => "the stage".into(),
            Line::Field(index) => format!("the header's {}", shader.header[index].key),
            Line::Variable(id) => format!("the variable {}", shader.variables[id].name),
            Line::Code(function, Item::Block(block)) => {
                format!("block {}", shader.functions[function].blocks[block].name())
            }
            Line::Code(
                function,
                Item::Instr(id) | Item::Else(id) | Item::Continue(id) | Item::End(id),
            ) => shader.functions[function][id].name(),
            Line::Signature(id) | Line::Open(id) | Line::Preamble(id) | Line::Close(id) => {
                format!("the function {}", shader.functions[id].name)
            }
        }
    }

    fn names(&mut self, side: Side, lines: &[Line]) -> String {
        listed(lines.iter().map(|&line| self.name(side, line)))
    }

    fn users(&self, side: Side, line: Line) -> Vec<Line> {
        let Some((function, id)) = line.instr() else { return Vec::new() };
        let users = self.diff.printer(side).users(function)[id].iter();
        let mut users: Vec<_> = users.map(|&user| Line::of_instr(function, user)).collect();
        users.dedup();
        users
    }

    fn has_result(&self, side: Side, line: Line) -> bool {
        line.instr().is_some_and(|(f, id)| self.diff.shader(side).functions[f][id].def.is_some())
    }

    fn removed(&mut self, line: Line) -> String {
        let name = self.name(Side::Before, line);
        let products = self.diff.products(line);
        if products.iter().any(|&new| self.diff.origin(new) == Some((line, Descent::Copy))) {
            return format!("{name} was copied, and became {}.", self.names(Side::After, products));
        }
        let users = self.users(Side::Before, line);
        let surviving = users.iter().filter_map(|&user| self.diff.counterpart(Side::Before, user));
        let surviving: Vec<_> = surviving.collect();
        if let Some(replacement) = self.diff.pairing.replacements.get(&line) {
            let new = self.name(Side::After, replacement.line);
            let fate = match replacement.line.instr() {
                Some((function, id)) if !replacement.is_twin => {
                    format!("replaced by {}", self.diff.printer(Side::After).quote(function, id))
                }
                _ => format!("merged into {new}, which computes the same"),
            };
            let readers = self.users(Side::After, replacement.line);
            let redirected = surviving.iter().filter(|user| readers.contains(user)).count();
            let uses = match redirected {
                0 => "The code that used it is gone too".into(),
                1 if users.len() == 1 => format!("Its one use now reads {new}"),
                1 => format!("One of its {} now reads {new}", counted(users.len(), "use")),
                count if count == users.len() => format!("Its {count} uses now read {new}"),
                count => format!("{count} of its {} uses now read {new}", users.len()),
            };
            let rest =
                Vec::from_iter(products.iter().copied().filter(|&new| new != replacement.line));
            let with = if rest.is_empty() {
                String::new()
            } else {
                format!(", computed from the new {}", self.names(Side::After, &rest))
            };
            return format!("{name} was {fate}{with}. {uses}.");
        } else if !products.is_empty() {
            return format!("{name} became {}.", self.names(Side::After, products));
        }
        if !self.has_result(Side::Before, line) {
            return format!("{name} was removed.");
        }
        match (&users[..], &surviving[..]) {
            ([], _) => format!("{name} was removed. No instruction named it as a source."),
            (_, []) => {
                format!(
                    "{name} was removed, with what used it: {}.",
                    self.names(Side::Before, &users)
                )
            }
            _ => {
                let rewritten = self.names(Side::After, &surviving);
                format!("{name} was removed, and what used it was rewritten: {rewritten}.")
            }
        }
    }

    fn added(&mut self, line: Line) -> String {
        let name = self.name(Side::After, line);
        let replaced = self.diff.replaced(line);
        let feeds = match &self.users(Side::After, line)[..] {
            [] => String::new(),
            users => format!(", and feeds {}", self.names(Side::After, users)),
        };
        match self.diff.origin(line) {
            Some((origin, Descent::Copy)) => {
                format!("{name} is a copy of {}{feeds}.", self.quote(origin))
            }
            _ if !replaced.is_empty() => {
                format!("{name} is new, and replaces {}.", self.names(Side::Before, &replaced))
            }
            Some((origin, _)) => {
                format!("{name} is new{feeds}. It comes from {}.", self.quote(origin))
            }
            None => format!("{name} is new{feeds}."),
        }
    }

    /// An earlier instruction with its opcode: `%4 = fpow`.
    fn quote(&mut self, line: Line) -> String {
        let name = self.name(Side::Before, line);
        let Some((function, id)) = line.instr() else { return name };
        let instr = &self.diff.shader(Side::Before).functions[function][id];
        if instr.def.is_some() { format!("{name} = {}", instr.opcode()) } else { name }
    }

    fn kept(&mut self, before: Line, after: Line, side: Side) -> String {
        let [old, new] =
            [(Side::Before, before), (Side::After, after)].map(|(s, l)| self.name(s, l));
        self.mentions.clear();
        let name = if old == new {
            old
        } else if side == Side::Before {
            format!("{old} (now {new})")
        } else {
            format!("{new} (formerly {old})")
        };
        let mut events = Vec::new();
        if self.diff.moved.contains(&before) {
            self.mentions.extend([(Side::Before, before), (Side::After, after)]);
            events.push(self.movement(before, after));
        }
        if self.diff.is_changed(Side::Before, before) {
            events.push(match before.instr().zip(after.instr()) {
                Some((before, after)) => format!("changed: {}", self.differences(before, after)),
                None => {
                    format!("changed. It was `{}`", self.diff.printer(Side::Before).line(before))
                }
            });
        }
        if events.is_empty() {
            events.push("is unchanged".into());
        }
        let successor = self.diff.replacement(before).map(|line| self.name(Side::After, line));
        let uses = successor.map(|successor| format!(" Its uses now read {successor}."));
        format!("{name} {}.{}", events.join(", and "), uses.unwrap_or_default())
    }

    fn movement(&self, before: Line, after: Line) -> String {
        let block = |side, line: Line| {
            let (id, instr) = line.instr()?;
            let function = &self.diff.shader(side).functions[id];
            let block = function.block_of(instr)?;
            Some((Line::Code(id, Item::Block(block)), function.blocks[block].name()))
        };
        match (block(Side::Before, before), block(Side::After, after)) {
            (Some((old, from)), Some((new, to))) => {
                if self.diff.counterpart(Side::Before, old) == Some(new) {
                    format!("moved within {to}")
                } else {
                    format!("moved from {from} to {to}")
                }
            }
            _ => "moved".into(),
        }
    }

    fn differences(
        &mut self,
        (old_function, a): (FunctionId, InstrId),
        (new_function, b): (FunctionId, InstrId),
    ) -> String {
        let diff = self.diff;
        let old = &diff.shader(Side::Before).functions[old_function];
        let new = &diff.shader(Side::After).functions[new_function];
        let mut parts = Vec::new();
        if old[a].opcode() != new[b].opcode() {
            parts.push(format!("{} became {}", old[a].opcode(), new[b].opcode()));
        }
        if old[a].shape() != new[b].shape() {
            parts.push(format!("its result is {} instead of {}", new[b].shape(), old[a].shape()));
        }
        for pair in operand_pairs(old, a, new, b) {
            let was = Line::of_instr(old_function, pair.old);
            let is = Line::of_instr(new_function, pair.new);
            if diff.counterpart(Side::Before, was) != Some(is) {
                let is = self.name(Side::After, is);
                let was = self.name(Side::Before, was);
                parts.push(format!("it reads {is} where it read {was}"));
            }
        }
        parts.dedup();
        if parts.is_empty() {
            return format!("it was `{}`", diff.printer(Side::Before).quote(old_function, a));
        }
        listed(parts)
    }
}
