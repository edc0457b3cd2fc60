//! Assembles a function from instructions, labels and braces in the order of the text, and maps the
//! text's names to ids. Whatever the order is, the layout comes out well formed.
//!
//! A value that is read before it is defined gets a *placeholder*: an `undefined` that is in no
//! block. Its definition later takes over the placeholder's id.

use crate::MAX_NESTING;
use nirscope_core::ir::{
    Block, BlockId, CompletionHints, Def, Divergence, Function, Instr, InstrId, Node, Notes, Op,
    Shape, Src,
};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::ops::RangeInclusive;

pub struct Builder {
    pub function: Function,
    /// The number of the line being read.
    pub line: u32,
    /// The function has no `impl` line, or a `...` has been seen in it.
    pub is_excerpt: bool,
    pub hints: CompletionHints,
    /// The source position that a comment has given for the next instruction.
    pub source_position: Option<SmolStr>,
    numbered_values: FxHashMap<u32, InstrId>,
    named_values: FxHashMap<SmolStr, InstrId>,
    /// The values that the text gives no number, which get one once all others are known.
    unnumbered_values: Vec<InstrId>,
    numbered_blocks: FxHashMap<u32, NumberedBlock>,
    /// The ifs and loops that are not yet closed, outermost first.
    open_constructs: Vec<OpenConstruct>,
    /// The instruction that an error from Mesa's validator would be about.
    last_instr: Option<InstrId>,
    /// A gap is held back so that it can go after the next block's label.
    pending_gap: Option<Gap>,
}

struct NumberedBlock {
    id: BlockId,
    /// False while only a phi or a `goto` has named the block.
    has_label: bool,
}

#[derive(Clone, Copy)]
pub struct OpenConstruct {
    pub head: InstrId,
    /// Its `else` or `continue` part has started.
    pub has_second_part: bool,
}

/// A `...` that stands for lines which an excerpt leaves out.
struct Gap {
    line: u32,
    comment: String,
}

/// Another if or loop would be nested deeper than `MAX_NESTING`.
pub struct TooDeep;

/// Two blocks have the same number.
pub struct DuplicateLabel;

impl Builder {
    pub fn new(mut function: Function, expected_lines: usize) -> Self {
        function.reserve(expected_lines);
        Self {
            function,
            line: 0,
            is_excerpt: false,
            hints: CompletionHints::default(),
            source_position: None,
            numbered_values: FxHashMap::with_capacity_and_hasher(expected_lines, <_>::default()),
            named_values: FxHashMap::default(),
            unnumbered_values: Vec::new(),
            numbered_blocks: FxHashMap::default(),
            open_constructs: Vec::new(),
            last_instr: None,
            pending_gap: None,
        }
    }

    /// The value with this number, or its placeholder.
    pub fn numbered_value(&mut self, number: u32) -> InstrId {
        let entry = self.numbered_values.entry(number);
        *entry.or_insert_with(|| self.function.create(placeholder(number)))
    }

    /// The value with a name such as `%sum`, or its placeholder.
    pub fn named_value(&mut self, name: &str) -> InstrId {
        if let Some(&id) = self.named_values.get(name) {
            return id;
        }
        let notes = Notes { debug_name: Some(name.into()), ..Notes::default() };
        let id = self.function.create(Instr { notes: Some(notes.into()), ..placeholder(0) });
        self.named_values.insert(name.into(), id);
        self.unnumbered_values.push(id);
        id
    }

    pub fn is_placeholder(&self, value: InstrId) -> bool {
        self.function.block_of(value).is_none()
    }

    /// The instruction that defines the value with this number, if it has been read.
    pub fn numbered_definition(&self, number: u32) -> Option<InstrId> {
        self.numbered_values.get(&number).copied().filter(|&id| !self.is_placeholder(id))
    }

    /// The instruction that defines the value with this name, if it has been read.
    pub fn named_definition(&self, name: &str) -> Option<InstrId> {
        self.named_values.get(name).copied().filter(|&id| !self.is_placeholder(id))
    }

    /// Appends the definition of a numbered value.
    pub fn define(&mut self, mut instr: Instr, def: Def, debug_name: &str) -> InstrId {
        instr.def = Some(def);
        if let Op::Const(lanes) = &mut instr.op {
            for bits in lanes {
                *bits &= u64::MAX >> (64 - def.shape.bits);
            }
        }
        if !debug_name.is_empty() {
            // With a `%`, it would pass for a name that replaces the number.
            let debug_name = debug_name.trim_start_matches('%');
            instr.notes.get_or_insert_default().debug_name = Some(debug_name.into());
        }
        let id = match self.numbered_values.get(&def.number) {
            Some(&placeholder) => {
                self.function[placeholder] = instr;
                placeholder
            }
            None => self.function.create(instr),
        };
        self.numbered_values.insert(def.number, id);
        self.place(id);
        id
    }

    /// Appends the definition of a numbered value whose size is inferred at the end.
    pub fn define_sizeless(&mut self, instr: Instr, def: Def) -> InstrId {
        let id = self.define(instr, def, "");
        self.hints.sizeless.push(id);
        id
    }

    /// Appends the definition of a named value. Without a shape, its size is inferred at the end.
    pub fn define_named(&mut self, instr: Instr, name: &str, shape: Option<Shape>) -> InstrId {
        let id = self.named_value(name);
        let placeholder = &mut self.function[id];
        placeholder.op = instr.op;
        placeholder.srcs = instr.srcs;
        match (&mut placeholder.def, shape) {
            (Some(def), Some(shape)) => def.shape = shape,
            _ => self.hints.sizeless.push(id),
        }
        self.place(id);
        id
    }

    /// Appends the definition of a value that the text does not name.
    pub fn define_temporary(&mut self, mut instr: Instr, shape: Shape) -> InstrId {
        instr.def = Some(Def { number: 0, shape, divergence: None });
        let id = self.append(instr);
        self.unnumbered_values.push(id);
        id
    }

    pub fn append(&mut self, instr: Instr) -> InstrId {
        let id = self.function.create(instr);
        self.place(id);
        id
    }

    /// Puts an instruction at the end of the current block, as that of the current line.
    fn place(&mut self, id: InstrId) {
        self.flush_gap();
        let block = self.current_block();
        self.function.insert(id, block, None);
        self.function[id].line = self.line;
        if let Some(position) = self.source_position.take() {
            self.function[id].notes.get_or_insert_default().source_position = Some(position);
        }
        self.last_instr = Some(id);
    }

    /// The instruction, or the head of an if or loop, that was added last.
    pub fn last_instr_mut(&mut self) -> Option<&mut Instr> {
        Some(&mut self.function[self.last_instr?])
    }

    /// The block with this number, whether or not its label has been read.
    pub fn numbered_block(&mut self, number: u32) -> BlockId {
        self.block_entry(number).id
    }

    fn block_entry(&mut self, number: u32) -> &mut NumberedBlock {
        self.numbered_blocks.entry(number).or_insert_with(|| NumberedBlock {
            id: self.function.blocks.push(Block::numbered(number)),
            has_label: false,
        })
    }

    pub fn start_labelled_block(
        &mut self,
        number: u32,
        divergence: Option<Divergence>,
    ) -> Result<(), DuplicateLabel> {
        let entry = self.block_entry(number);
        if entry.has_label {
            return Err(DuplicateLabel);
        }
        entry.has_label = true;
        let block = entry.id;
        self.function.blocks[block].divergence = divergence;
        self.function.layout.push(Node::Block(block));
        Ok(())
    }

    fn start_unlabelled_block(&mut self) -> BlockId {
        let block = self.function.blocks.push(Block::numbered(Block::UNLABELLED));
        self.function.layout.push(Node::Block(block));
        block
    }

    /// The block being filled; a new one where the text left out a label.
    pub fn current_block(&mut self) -> BlockId {
        match self.function.layout.last() {
            Some(&Node::Block(block)) => block,
            _ => self.start_unlabelled_block(),
        }
    }

    /// Ends the current block with a node of the if/loop tree, and returns that block.
    fn end_block_with(&mut self, node: Node) -> BlockId {
        self.flush_gap();
        let block = self.current_block();
        self.function.layout.push(node);
        block
    }

    pub fn innermost_construct(&self) -> Option<OpenConstruct> {
        self.open_constructs.last().copied()
    }

    /// Starts an if or a loop, whichever `op` is.
    pub fn open_construct(&mut self, op: Op, condition: Option<Src>) -> Result<(), TooDeep> {
        if self.open_constructs.len() >= MAX_NESTING {
            return Err(TooDeep);
        }
        let is_if = matches!(op, Op::If(_));
        let head =
            self.function.create(Instr { line: self.line, ..Instr::new(op, condition, None) });
        let before = self.end_block_with(if is_if { Node::If(head) } else { Node::Loop(head) });
        self.function.attach_head(head, Some(before));
        self.open_constructs.push(OpenConstruct { head, has_second_part: false });
        self.last_instr = Some(head);
        Ok(())
    }

    /// Starts the `Else` or the `Continue` of the innermost construct.
    pub fn start_second_part(&mut self, node: Node) {
        self.end_block_with(node);
        if let Some(innermost) = self.open_constructs.last_mut() {
            innermost.has_second_part = true;
        }
    }

    pub fn close_construct(&mut self) {
        let Some(OpenConstruct { head, has_second_part }) = self.open_constructs.pop() else {
            return;
        };
        if !has_second_part && matches!(self.function[head].op, Op::If(_)) {
            self.end_block_with(Node::Else(head));
        }
        self.end_block_with(Node::End(head));
    }

    /// Adds a gap at the current line. It replaces a pending gap that has no comment.
    pub fn add_gap(&mut self, comment: &str) {
        if self.pending_gap.as_ref().is_some_and(|gap| !gap.comment.is_empty()) {
            self.flush_gap();
        }
        self.pending_gap = Some(Gap { line: self.line, comment: comment.into() });
    }

    pub fn discard_pending_gap(&mut self) {
        self.pending_gap = None;
    }

    fn flush_gap(&mut self) {
        let Some(Gap { line, comment }) = self.pending_gap.take() else { return };
        let mut block = self.current_block();
        // Whatever follows a jump is in another block.
        if let Some(last) = self.function.last_in(block)
            && matches!(self.function[last].op, Op::Jump(_))
        {
            block = self.start_unlabelled_block();
        }
        let gap = Instr { line, ..Instr::new(Op::left_out(&comment), [], None) };
        let gap = self.function.create(gap);
        self.function.insert(gap, block, None);
    }

    /// Closes the ifs and loops that the text ends inside of. In an excerpt, each ends with a gap.
    pub fn close_all_constructs(&mut self) {
        while !self.open_constructs.is_empty() {
            if self.is_excerpt {
                self.flush_gap();
                let block = self.current_block();
                self.function.end_with_gap(block);
            }
            self.close_construct();
        }
        self.flush_gap();
    }

    /// Mesa prints the exit block as an empty block that directly follows another. Without such a
    /// block, the function keeps an exit block of its own.
    pub fn identify_exit_block(&mut self) {
        let last = self.current_block();
        let function = &mut self.function;
        if let [.., Node::Block(_), _] = function.layout[..]
            && function.last_in(last).is_none()
        {
            function.layout.pop();
            function.exit = last;
        } else {
            function.blocks[function.exit].number = Block::UNLABELLED;
        }
    }

    /// Numbers the values that have no number in the text, after all that have one.
    pub fn number_remaining_values(&mut self) {
        if self.unnumbered_values.is_empty() {
            return;
        }
        let numbers = numbers_after(self.numbered_values.keys());
        for (&id, number) in self.unnumbered_values.iter().zip(numbers) {
            if let Some(def) = &mut self.function[id].def {
                def.number = number;
            }
        }
    }

    /// Numbers the blocks that have no label in the text, after all that have a number.
    pub fn number_remaining_blocks(&mut self) {
        let function = &mut self.function;
        let blocks = function.blocks_in_order().chain([function.exit]);
        let unlabelled: Vec<_> =
            blocks.filter(|&block| function.blocks[block].number == Block::UNLABELLED).collect();
        let numbers = numbers_after(self.numbered_blocks.keys());
        for (block, number) in unlabelled.into_iter().zip(numbers) {
            function.blocks[block].number = number;
        }
    }
}

fn placeholder(number: u32) -> Instr {
    Instr::new(Op::Undef, [], Some(Def { number, shape: Shape::new(32, 1), divergence: None }))
}

fn numbers_after<'a>(taken: impl Iterator<Item = &'a u32>) -> RangeInclusive<u32> {
    taken.max().map_or(0, |highest| highest.saturating_add(1))..=u32::MAX
}
