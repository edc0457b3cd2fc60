//! Builds a function from its lines. Whatever they are, the layout comes out well formed.

use crate::MAX_NESTING;
use crate::instruction::{Names, Target, operation, target};
use crate::omissions::{Omissions, lacks_sources};
use crate::outdated::modernize;
use crate::registers::Registers;
use crate::syntax::{
    Name, Operand, Reading, block_number, divergence, expect, fail, mark, operand, operand_by_hand,
    swizzle, value_number,
};
use nirscope_core::ir::{
    Block, BlockId, Def, Deref, Divergence, Function, Instr, InstrId, Jump, Link, Node, Notes, Op,
    Shape, Src, VarId,
};
use nirscope_core::log::{Diagnostic, Problem};
use nom::Parser;
use nom::branch::alt;
use nom::sequence::terminated;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub struct Body {
    pub function: Function,
    pub registers: Registers,
    /// The line being read.
    pub line: u32,
    values: FxHashMap<u32, InstrId>,
    pub named: FxHashMap<SmolStr, InstrId>,
    /// Each numbered block, and whether its label has been seen.
    blocks: FxHashMap<u32, (BlockId, bool)>,
    /// The open ifs and loops, and whether each has its second part yet.
    pub open: Vec<(InstrId, bool)>,
    /// The instruction that a complaint of Mesa's validator would be about.
    last: Option<InstrId>,
    source_position: Option<SmolStr>,
    /// The values that the text gives no number, which get one once all others are known.
    pub invented: Vec<InstrId>,
    /// Some line has a form that Mesa never prints.
    pub is_by_hand: bool,
    pub omissions: Omissions,
}

/// What a line turned out to be.
pub enum Read {
    Instr(InstrId),
    Structure,
    /// An intrinsic of an excerpt lacks sources, or has those of a Mesa long ago.
    Unfit,
    /// The function's closing brace.
    Close,
}

/// Finds the variable that a `deref_var` names, and fills in a mode and a type that are left out.
pub type Resolve<'a> = &'a mut dyn FnMut(&str, &mut Deref) -> VarId;

impl Body {
    pub fn new(mut function: Function, expected_lines: usize) -> Self {
        function.reserve(expected_lines);
        Self {
            function,
            registers: Registers::default(),
            line: 0,
            values: FxHashMap::with_capacity_and_hasher(expected_lines, <_>::default()),
            named: FxHashMap::default(),
            is_by_hand: false,
            blocks: FxHashMap::default(),
            open: Vec::new(),
            last: None,
            source_position: None,
            invented: Vec::new(),
            omissions: Omissions::default(),
        }
    }

    pub fn read<'a>(&mut self, line: &'a str, resolve: Resolve) -> Reading<'a, Read> {
        if self.read_omission(line) {
            return Ok(("", Read::Structure));
        }
        if let Some(comment) = line.strip_prefix("//").map(str::trim_ascii) {
            if !comment.starts_with("succs:") && !comment.starts_with("preds:") {
                self.source_position = Some(comment.into());
            }
            return Ok(("", Read::Structure));
        }
        let (rest, marked) = divergence(line)?;
        match rest.as_bytes() {
            [b'/', b'*', ..] => {}
            [b'b', b'l', b'o', b'c', b'k', b' ', ..] => self.label(&rest[6..], marked)?.1,
            [b'i', b'f', b' ', ..] => {
                let (hint, condition) =
                    expect("a condition such as %1", alt((operand, operand_by_hand)))(&rest[3..])?;
                let condition = self.source(&condition, false, line)?.1;
                self.open_construct(hint, Op::If, &[condition])?;
            }
            [b'l', b'o', b'o', b'p', b' ', ..] => {
                self.open_construct(&rest[4..], |hint| Op::Loop(hint, marked), &[])?;
            }
            // Other text may follow the last brace, as the end of a C string does.
            [b'}', ..] if self.open.is_empty() && !rest.ends_with('{') => {
                return Ok(("", Read::Close));
            }
            [b'}'] => self.close_construct(),
            [b'}', ..] => self.second_part(rest)?.1,
            _ if rest.starts_with("decl_reg ") => self.declare_register(&rest[9..])?.1,
            _ => return self.instruction(line, resolve),
        }
        Ok(("", Read::Structure))
    }

    fn label<'a>(&mut self, input: &'a str, divergence: Option<Divergence>) -> Reading<'a, ()> {
        let (_, number) =
            expect("a label such as `b1:`", terminated(block_number, mark(':')))(input)?;
        let block = self.block(number);
        if self.blocks.insert(number, (block, true)).is_some_and(|(_, seen)| seen) {
            return fail(input, "a block number that is not yet taken");
        }
        self.function.blocks[block].divergence = divergence;
        self.function.layout.push(Node::Block(block));
        Ok(("", ()))
    }

    fn block(&mut self, number: u32) -> BlockId {
        let blocks = &mut self.function.blocks;
        self.blocks.entry(number).or_insert_with(|| (blocks.push(Block::numbered(number)), false)).0
    }

    /// The block being filled; a new one where the text left out a label.
    pub fn current_block(&mut self) -> BlockId {
        if let Some(&Node::Block(block)) = self.function.layout.last() {
            return block;
        }
        let block = self.function.blocks.push(Block::numbered(u32::MAX));
        self.function.layout.push(Node::Block(block));
        block
    }

    fn push_node(&mut self, node: Node) -> BlockId {
        self.place_gap();
        let block = self.current_block();
        self.function.layout.push(node);
        block
    }

    pub fn open_construct<'a>(
        &mut self,
        input: &'a str,
        op: impl Fn(SmolStr) -> Op,
        srcs: &[Src],
    ) -> Reading<'a, ()> {
        let Some(hint) = input.strip_suffix('{') else { return fail(&input[input.len()..], "`{`") };
        if self.open.len() >= MAX_NESTING {
            return fail(input, "at most 20,000 levels of nesting");
        }
        let op = op(hint.trim_matches(['/', '*', ' ', '\t']).into());
        let node = if matches!(op, Op::If(_)) { Node::If } else { Node::Loop };
        let head = self
            .function
            .create(Instr { line: self.line, ..Instr::new(op, srcs.iter().copied(), None) });
        let before = self.push_node(node(head));
        self.function.attach_head(head, Some(before));
        self.open.push((head, false));
        self.last = Some(head);
        Ok(("", ()))
    }

    fn second_part<'a>(&mut self, line: &'a str) -> Reading<'a, ()> {
        let innermost = self.open.last().filter(|(_, has_second)| !has_second);
        let node = match (
            line[1..].trim_ascii(),
            innermost.map(|&(head, _)| (head, &self.function[head].op)),
        ) {
            ("else {", Some((head, Op::If(_)))) => Node::Else(head),
            ("continue {", Some((head, Op::Loop(..)))) => Node::Continue(head),
            _ => return fail(&line[1..], "`else {` after an if, or `continue {` after a loop"),
        };
        self.push_node(node);
        self.open.last_mut().into_iter().for_each(|open| open.1 = true);
        Ok(("", ()))
    }

    pub fn close_construct(&mut self) {
        if let Some((head, has_second)) = self.open.pop() {
            if !has_second && matches!(self.function[head].op, Op::If(_)) {
                self.push_node(Node::Else(head));
            }
            self.push_node(Node::End(head));
        }
    }

    /// The value with this number. One that is yet to be defined gets a stand-in, in no block.
    pub fn value(&mut self, number: u32) -> InstrId {
        let def = Def { number, shape: Shape::new(32, 1), divergence: None };
        let stand_in = || self.function.create(Instr::new(Op::Undef, [], Some(def)));
        *self.values.entry(number).or_insert_with(stand_in)
    }

    /// Looks an operand up. An ALU operand without a swizzle is left with an empty one.
    pub fn source<'a>(
        &mut self,
        operand: &Operand<'a>,
        is_alu: bool,
        line: &'a str,
    ) -> Reading<'a, Src> {
        let mut letters = operand.suffix.trim_start_matches('%');
        let value = match operand.name {
            Name::Value(number) => self.value(number),
            Name::Given(name) => self.named_value(name),
            Name::Number(text) => self.inline_number(text),
            Name::Register(register) => self.load_register(register, letters),
        };
        self.note_debug_name(value, letters);
        if let Some(name) = self.function[value].notes.as_ref().and_then(|n| n.debug_name.as_ref())
        {
            let rest =
                letters.strip_prefix(name.as_str()).filter(|r| r.is_empty() || r.starts_with('.'));
            letters = rest.map_or(letters, |rest| rest.trim_start_matches('.'));
        }
        if !operand.copy.is_empty() && self.function.block_of(value).is_none() {
            self.omissions.hints.copies.entry(value).or_insert_with(|| operand.copy.into());
        }
        if !is_alu {
            return Ok(("", value.into()));
        }
        let letters = if operand.late_swizzle.is_empty() { letters } else { operand.late_swizzle };
        match swizzle(letters) {
            Some(swizzle) => Ok(("", Src { value: self.modified(value, operand), swizzle })),
            None => fail(&line[line.rfind(letters).unwrap_or(0)..], "a swizzle such as .xyz"),
        }
    }

    fn instruction<'a>(&mut self, line: &'a str, resolve: Resolve) -> Reading<'a, Read> {
        let (rest, target) = target(line)?;
        let mut names = Names::default();
        let (_, mut op) = operation(rest, target.is_some(), &mut names)?;
        if self.earlier_definition(target).is_some() {
            return fail(line, "a name that is not yet taken");
        }
        let is_named = matches!(target, Some(Target::Named(..)));
        let by_hand = if is_named { Some(line) } else { names.by_hand };
        if !self.omissions.is_excerpt {
            self.is_by_hand |= by_hand.is_some() || matches!(target, Some(Target::Sizeless(_)));
        } else if let Some(rest) = by_hand {
            return fail(rest, "Mesa's own spelling, since this is an excerpt");
        } else {
            self.omissions.has_old_names |= line.contains("ssa_");
            if lacks_sources(&op, names.operands.len(), line) {
                return Ok(("", Read::Unfit));
            }
        }
        let mut blocks = names.blocks.iter().map(|&number| self.block(number));
        match &mut op {
            Op::Phi(predecessors) => predecessors.extend(blocks),
            Op::Jump(jump) => match (blocks.next(), blocks.next()) {
                (Some(taken), Some(other)) => *jump = Jump::GotoIf(taken, other),
                (Some(target), None) => *jump = Jump::Goto(target),
                _ => {}
            },
            Op::Deref(deref) if matches!(deref.link, Link::Var(_)) => {
                deref.link = Link::Var(resolve(names.variable, deref));
            }
            _ => {}
        }
        let mut instr = Instr::new(op, [], None);
        for operand in &names.operands {
            instr.srcs.push(self.source(operand, instr.alu().is_some(), line)?.1);
        }
        if names.by_hand.is_some() {
            self.complete_link(&mut instr);
        }
        let id = match target {
            None => self.append(instr),
            Some(Target::Named(name, shape)) => self.define_named(instr, name, shape),
            Some(Target::Register(register, mask)) => {
                let Some(mask) = swizzle(mask) else {
                    return fail(line, "a write mask such as .xy");
                };
                self.write_register(instr, register, mask, names.saturate)
            }
            Some(Target::Sizeless(def)) => {
                let id = self.define(instr, def, "");
                self.omissions.hints.sizeless.push(id);
                id
            }
            Some(Target::Value(def, debug_name)) => {
                if names.saturate {
                    instr = self.saturated(instr, def.shape);
                }
                self.define(instr, def, debug_name)
            }
        };
        if let Some(numbers) = names.decimals {
            self.omissions.hints.decimals.insert(id, numbers.into());
        }
        Ok(("", Read::Instr(id)))
    }

    /// The instruction that has already set the value which a line is about to set.
    pub fn earlier_definition(&self, target: Option<Target>) -> Option<&Instr> {
        let id = match target? {
            Target::Value(def, _) | Target::Sizeless(def) => self.values.get(&def.number)?,
            Target::Named(name, _) => self.named.get(name)?,
            Target::Register(..) => return None,
        };
        self.function.block_of(*id).map(|_| &self.function[*id])
    }

    pub fn is_defined(&self, number: u32) -> bool {
        self.values.get(&number).is_some_and(|&id| self.function.block_of(id).is_some())
    }

    pub fn define(&mut self, mut instr: Instr, def: Def, debug_name: &str) -> InstrId {
        instr.def = Some(def);
        if let Op::Const(lanes) = &mut instr.op {
            lanes.iter_mut().for_each(|bits| *bits &= u64::MAX >> (64 - def.shape.bits));
        }
        if !debug_name.is_empty() {
            // With a `%`, it would pass for a name that replaces the number.
            let debug_name = debug_name.trim_start_matches('%');
            instr.notes.get_or_insert_default().debug_name = Some(debug_name.into());
        }
        let id = match self.values.get(&def.number) {
            Some(&stand_in) => {
                self.function[stand_in] = instr;
                stand_in
            }
            None => self.function.create(instr),
        };
        self.values.insert(def.number, id);
        self.place(id)
    }

    pub fn append(&mut self, instr: Instr) -> InstrId {
        let id = self.function.create(instr);
        self.place(id)
    }

    /// Appends a value that the text does not name.
    pub fn invent(&mut self, mut instr: Instr, shape: Shape) -> InstrId {
        instr.def = Some(Def { number: 0, shape, divergence: None });
        let id = self.append(instr);
        self.invented.push(id);
        id
    }

    pub fn place(&mut self, id: InstrId) -> InstrId {
        self.place_gap();
        let block = self.current_block();
        self.function.insert(id, block, None);
        self.function[id].line = self.line;
        if let Some(position) = self.source_position.take() {
            self.function[id].notes.get_or_insert_default().source_position = Some(position);
        }
        *self.last.insert(id)
    }

    /// Keeps a line that could not be read, with what it seems to define and to use.
    pub fn keep_unreadable(&mut self, line: &str) {
        let (mut rest, target) = match target(line) {
            Ok((rest, target)) if self.earlier_definition(target).is_none() => match target {
                Some(Target::Register(..)) | None => (line, None),
                target => (rest, target),
            },
            _ => (line, None),
        };
        let (mut pieces, mut srcs, mut searched) = (Vec::new(), Vec::new(), 0);
        while let Some(found) = rest[searched..].find('%').map(|found| found + searched) {
            searched = found + 1;
            if let Ok((after, number)) = value_number.parse(&rest[found..])
                && self.is_defined(number)
            {
                pieces.push(rest[..found].into());
                srcs.push(self.value(number).into());
                (rest, searched) = (after, 0);
            }
        }
        pieces.push(rest.into());
        let instr = Instr::new(Op::Unknown(pieces), srcs, None);
        self.is_by_hand |= matches!(target, Some(Target::Sizeless(_) | Target::Named(..)));
        match target {
            Some(Target::Value(def, _)) => _ = self.define(instr, def, ""),
            Some(Target::Sizeless(def)) => {
                let id = self.define(instr, def, "");
                self.omissions.hints.sizeless.push(id);
            }
            Some(Target::Named(name, shape)) => _ = self.define_named(instr, name, shape),
            Some(Target::Register(..)) | None => _ = self.append(instr),
        }
    }

    pub fn notes_of_last(&mut self) -> Option<(u32, &mut Notes)> {
        let instr = &mut self.function[self.last?];
        Some((instr.line, instr.notes.get_or_insert_default()))
    }

    /// Also gives what a person has left out that cannot be filled in.
    pub fn finish(mut self) -> (Function, Vec<Diagnostic>) {
        while !self.open.is_empty() {
            self.leave_out_the_rest();
            self.close_construct();
        }
        self.place_gap();
        self.hoist_inline_numbers();
        let last = self.current_block();
        let function = &mut self.function;
        if let [.., Node::Block(_), _] = function.layout[..]
            && function.last_in(last).is_none()
        {
            function.layout.pop();
            function.exit = last;
        } else {
            function.blocks[function.exit].number = u32::MAX;
        }
        let next = |highest: Option<&u32>| highest.map_or(0, |highest| highest.saturating_add(1));
        if !self.invented.is_empty() {
            for (&id, number) in self.invented.iter().zip(next(self.values.keys().max())..=u32::MAX)
            {
                function[id].def.iter_mut().for_each(|def| def.number = number);
            }
        }
        let mut faults = Vec::new();
        if self.is_by_hand {
            for (id, message) in function.complete_by_hand(&self.omissions.hints) {
                faults.push(Diagnostic::new(Problem::Invalid, function[id].line, message));
            }
        }
        if self.omissions.is_excerpt {
            function.complete_excerpt(&self.omissions.hints);
            if self.omissions.has_old_names {
                modernize(function);
            }
        }
        let unlabelled = function.blocks_in_order().chain([function.exit]);
        let unlabelled: Vec<_> =
            unlabelled.filter(|&b| function.blocks[b].number == u32::MAX).collect();
        for (block, number) in unlabelled.into_iter().zip(next(self.blocks.keys().max())..=u32::MAX)
        {
            function.blocks[block].number = number;
        }
        function.complete_swizzles();
        (self.function, faults)
    }
}
