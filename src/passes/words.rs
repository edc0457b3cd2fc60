//! The phrases that reasons are made of. Naming an instruction notes it as a place to jump to.

use super::{Decision, Outcome, Run};
use crate::glossary;
use crate::ir::{
    AluOp, ArrayIndex, Base, BlockId, Function, FunctionId, Instr, InstrId, Link, Op, Src,
    sign_extend, to_float,
};
use crate::print::{Line, Sentence, Side, listed};
use std::any::Any;
use std::cell::RefCell;

/// A list names this many things, and counts the rest.
const MAX_LISTED: usize = 4;

pub(super) struct Words<'a> {
    pub run: &'a Run,
    /// The instruction that the sentence is about.
    pub subject: InstrId,
    pub before: &'a Function,
    pub after: &'a Function,
    function: FunctionId,
    mentions: RefCell<Vec<(Side, Line)>>,
}

impl<'a> Words<'a> {
    pub fn sentence(run: &'a Run, decision: &Decision) -> Sentence {
        let words = Self {
            run,
            subject: decision.instr,
            before: &run.before.functions[decision.function],
            after: &run.after.functions[decision.function],
            function: decision.function,
            mentions: RefCell::default(),
        };
        let subject = words.instr(decision.instr);
        let mut text = match glossary::left_out(subject) {
            Some(meaning) if decision.outcome != Outcome::Acted => meaning,
            _ => decision.reason.explain(&words),
        };
        if decision.outcome != Outcome::Acted {
            text += &words.new_operands().unwrap_or_default();
        }
        if let Some(first) = text.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        Sentence { text, mentions: words.mentions.into_inner() }
    }

    /// An instruction as the pass found it, or else as the pass made it.
    pub fn instr(&self, id: InstrId) -> &'a Instr {
        self.before.arena().get(id).unwrap_or_else(|| &self.after[id])
    }

    /// The reason that another instruction got.
    pub fn reason_of<R: Any>(&self, id: InstrId) -> Option<&'a R> {
        (&*self.run.decision(self.function, id)?.reason as &dyn Any).downcast_ref()
    }

    pub fn subject_name(&self) -> String {
        self.instr(self.subject).name()
    }

    fn mention(&self, side: Side, line: Line) {
        let mut mentions = self.mentions.borrow_mut();
        if !mentions.contains(&(side, line)) {
            mentions.push((side, line));
        }
    }

    /// The name of an instruction, which is also noted as a place to jump to.
    pub fn name(&self, id: InstrId) -> String {
        let line = Line::of_instr(self.function, id);
        if self.before.block_of(id).is_some() {
            if id != self.subject {
                self.mention(Side::Before, line);
            }
        } else if let Some(recorded) = &self.run.recorded {
            let Some((line, name)) = recorded.counterpart(&self.run.after, line) else {
                return "a new value".into();
            };
            self.mention(Side::After, line);
            return name;
        } else if self.after.block_of(id).is_some() {
            self.mention(Side::After, line);
        }
        self.instr(id).name()
    }

    /// A name with its opcode and the variable involved: `%2 = @load_deref of color`.
    pub fn quote(&self, id: InstrId) -> String {
        let instr = self.instr(id);
        let name = self.name(id);
        let variable = match instr.op {
            Op::Deref(_) => self.variable(id),
            Op::Intrinsic(_) => instr.operands().next().and_then(|deref| self.variable(deref)),
            _ => None,
        };
        let of = match variable.or_else(|| instr.intrinsic()?.label.as_deref()) {
            Some(variable) => format!(" of {variable}"),
            None => String::new(),
        };
        match instr.def {
            Some(_) => format!("{name} = {}{of}", self.opcode(id)),
            None => name + &of,
        }
    }

    pub fn opcode(&self, id: InstrId) -> String {
        let instr = self.instr(id);
        format!("{}{}", if instr.intrinsic().is_some() { "@" } else { "" }, instr.opcode())
    }

    /// The name of the variable that a deref leads back to.
    pub fn variable(&self, deref: InstrId) -> Option<&'a str> {
        Some(&self.run.after.variables[self.after.variable_of(deref)?].name)
    }

    /// What a deref points to: `lights[2].color`.
    pub fn pointee(&self, deref: InstrId) -> String {
        let links = Vec::from_iter(self.after.chain(deref).filter_map(|link| self.link(link)));
        links.into_iter().rev().collect()
    }

    /// One link of a deref chain: `lights`, `[2]` or `.color`.
    fn link(&self, link: InstrId) -> Option<String> {
        let instr = &self.after[link];
        if let Link::Member(name) = &instr.deref()?.link {
            return Some(format!(".{name}"));
        }
        match self.after.array_index(instr) {
            Some(ArrayIndex::Literal(index)) => Some(format!("[{index}]")),
            Some(ArrayIndex::Wildcard) => Some("[*]".into()),
            Some(ArrayIndex::Value) => {
                Some(format!("[{}]", self.instr(instr.srcs.get(1)?.value).name()))
            }
            None => self.variable(link).map(Into::into),
        }
    }

    /// A scalar constant as the number that an ALU instruction takes it for, or else a name.
    pub fn operand_of(&self, user: InstrId, value: InstrId) -> String {
        let Some(&[bits]) = self.instr(value).constant() else { return self.name(value) };
        let size = self.instr(value).shape().bits;
        match self.instr(user).alu().and_then(AluOp::info).map(|info| info.output.base) {
            Some(Base::Float) => format!("{:?}", to_float(bits, size) as f32),
            _ => sign_extend(bits, size).to_string(),
        }
    }

    /// An operand with its swizzle: `%3.yx`.
    pub fn source(&self, src: Src) -> String {
        self.name(src.value) + &src.swizzle.suffix(self.instr(src.value).shape().width())
    }

    /// The block that an instruction of the input is in: `b3`.
    pub fn block(&self, id: InstrId) -> String {
        self.before.block_of(id).map_or("a new block".into(), |block| self.block_name(block))
    }

    pub fn block_name(&self, block: BlockId) -> String {
        self.before.blocks[block].name()
    }

    /// The block of an instruction with its surroundings: `b3 (the then-branch of the if on %4)`.
    pub fn block_and_scope_of(&self, id: InstrId) -> String {
        self.before.block_of(id).map_or("a new block".into(), |block| self.block_with_scope(block))
    }

    pub fn block_with_scope(&self, block: BlockId) -> String {
        let Some(scope) = self.run.analyses(self.function).cfg.scopes[block] else {
            return self.block_name(block);
        };
        let part = match (&self.before[scope.head].op, scope.second) {
            (Op::If(_), false) => "the then-branch of",
            (Op::If(_), true) => "the else-branch of",
            _ => "inside",
        };
        format!("{} ({part} {})", self.block_name(block), self.construct(scope.head))
    }

    /// `the if on %4`, or `a loop`.
    pub fn construct(&self, head: InstrId) -> String {
        if head != self.subject {
            self.mention(Side::Before, Line::of_instr(self.function, head));
        }
        match self.before[head].operands().next() {
            Some(condition) => format!("the if on {}", self.before[condition].name()),
            None => "a loop".into(),
        }
    }

    /// `the if on %4`, `the loop at b2`, or the name of an instruction.
    pub fn title(&self, id: InstrId) -> String {
        let Some(blocks) = self.run.analyses(self.function).cfg.constructs.get(&id) else {
            return self.name(id);
        };
        // For a loop, this only notes the place to jump to.
        let construct = self.construct(id);
        if self.before[id].is_loop() {
            format!("the loop at {}", self.block_name(blocks.first))
        } else {
            construct
        }
    }

    /// Whether an instruction of the input is anywhere in an `if` or loop.
    pub fn is_inside(&self, id: InstrId, head: InstrId) -> bool {
        let scopes = &self.run.analyses(self.function).cfg.scopes;
        let outer = |&id: &InstrId| Some(scopes[self.before.block_of(id)?]?.head);
        std::iter::successors(outer(&id), outer).any(|around| around == head)
    }

    /// Whether the run replays a step of a log.
    pub fn is_recorded(&self) -> bool {
        self.run.recorded.is_some()
    }

    /// `a, b and c`, cut short if there are many.
    pub fn list<T>(&self, items: &[T], phrase: impl Fn(&T) -> String) -> String {
        let mut phrases: Vec<_> = items.iter().take(MAX_LISTED).map(phrase).collect();
        if items.len() > MAX_LISTED {
            phrases.push(format!("{} more", items.len() - MAX_LISTED));
        }
        listed(phrases)
    }

    pub fn names(&self, ids: &[InstrId]) -> String {
        self.list(ids, |&id| self.name(id))
    }

    /// The instructions that read the subject before the pass.
    pub fn users(&self) -> Vec<InstrId> {
        self.users_of(self.subject)
    }

    pub fn users_of(&self, value: InstrId) -> Vec<InstrId> {
        let all_users = &self.run.analyses(self.function).users;
        let mut users = all_users.get(value).map_or(Vec::new(), |users| users.to_vec());
        users.dedup();
        users
    }

    /// A sentence, led by a space, on the subject's uses having moved to another value.
    pub fn uses_now_read(&self, new: InstrId) -> String {
        let users = self.users();
        let new = self.name(new);
        match users.len() {
            0 => String::new(),
            1 => format!(" Its one use, {}, now reads {new}.", self.names(&users)),
            count => format!(" Its {count} uses, {}, now read {new}.", self.names(&users)),
        }
    }

    /// A sentence, led by a space, on the subject's operands that were replaced.
    pub fn new_operands(&self) -> Option<String> {
        let old_srcs = &self.before.arena().get(self.subject)?.srcs;
        let pairs = old_srcs.iter().zip(&self.after[self.subject].srcs);
        let mut changes: Vec<_> = pairs.filter(|(old, new)| old != new).collect();
        changes.dedup();
        if changes.is_empty() {
            return None;
        }
        let change = |&(old, new): &(&Src, &Src)| {
            format!("{} in place of {}", self.source(*new), self.source(*old))
        };
        Some(format!(" It now reads {}.", self.list(&changes, change)))
    }
}
