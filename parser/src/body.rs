//! Reads the lines of a function's body, and hands what each says to the builder.

use crate::builder::Builder;
use crate::by_hand;
use crate::instruction::{Destination, destination, operation};
use crate::omissions::{self, Omissions};
use crate::operand::{OperandName, ParsedOperand, Unresolved, operand, operand_by_hand, swizzle};
use crate::outdated::modernize;
use crate::registers::{LegacyRegisters, apply_modifiers, saturate};
use crate::syntax::{LineResult, block_number, divergence, expect, fail, mark, value_number};
use nirscope_core::ir::{
    Deref, Divergence, Function, FunctionId, Instr, InstrId, Jump, Link, Node, Op, Src, VarId,
};
use nirscope_core::log::{Diagnostic, Problem};
use nom::branch::alt;
use nom::sequence::terminated;
use smol_str::SmolStr;

pub struct BodyReader {
    pub id: FunctionId,
    pub builder: Builder,
    /// Some line has a form that Mesa never prints.
    pub is_by_hand: bool,
    /// It is an excerpt whose values are named like `ssa_1`, so it may be very old.
    has_old_names: bool,
    registers: LegacyRegisters,
    omissions: Omissions,
}

/// What a line of a body turned out to be.
pub enum BodyLine {
    Instr(InstrId),
    /// A label, a brace, a comment, a register's declaration or an omission.
    Structure,
    /// An intrinsic of an excerpt that lacks sources, or has those of a Mesa long ago.
    IncompleteIntrinsic,
    /// The function's closing brace.
    End,
}

/// Finds the variable that a `deref_var` names, and fills in a mode and a type that are left out.
pub type ResolveVariable<'a> = &'a mut dyn FnMut(&str, &mut Deref) -> VarId;

impl BodyReader {
    pub fn new(id: FunctionId, function: Function, expected_lines: usize) -> Self {
        Self {
            id,
            builder: Builder::new(function, expected_lines),
            is_by_hand: false,
            has_old_names: false,
            registers: LegacyRegisters::default(),
            omissions: Omissions::default(),
        }
    }

    /// Records that the code has no `impl` line, which makes it an excerpt.
    pub fn set_headless(&mut self) {
        self.builder.is_excerpt = true;
        self.omissions.is_headless = true;
    }

    pub fn read<'a>(
        &mut self,
        line: &'a str,
        resolve: ResolveVariable,
    ) -> LineResult<'a, BodyLine> {
        if self.omissions.try_read(&mut self.builder, &self.registers, line) {
            return Ok(BodyLine::Structure);
        }
        if let Some(comment) = line.strip_prefix("//").map(str::trim_ascii) {
            if !comment.starts_with("succs:") && !comment.starts_with("preds:") {
                self.builder.source_position = Some(comment.into());
            }
            return Ok(BodyLine::Structure);
        }
        let (code, divergence) = divergence(line)?;
        if let Some(rest) = code.strip_prefix("block ") {
            self.read_label(rest, divergence)?;
        } else if let Some(rest) = code.strip_prefix("if ") {
            let (rest, condition) =
                expect("a condition such as %1", alt((operand, operand_by_hand)))(rest)?;
            let (condition, _) = self.resolve_operand(&condition);
            self.read_opening_brace(rest, Op::If, Some(condition.into()))?;
        } else if code.starts_with("loop ") {
            let rest = &code["loop".len()..];
            self.read_opening_brace(rest, |hint| Op::Loop(hint, divergence), None)?;
        } else if let Some(rest) = code.strip_prefix('}') {
            // Other text may follow the last brace, as the end of a C string does.
            if self.builder.innermost_construct().is_none() && !rest.ends_with('{') {
                return Ok(BodyLine::End);
            }
            if rest.is_empty() {
                self.builder.close_construct();
            } else {
                self.read_second_part(rest)?;
            }
        } else if let Some(rest) = code.strip_prefix("decl_reg ") {
            self.registers.read_declaration(rest)?;
        } else if !code.starts_with("/*") {
            return self.read_instruction(line, resolve);
        }
        Ok(BodyLine::Structure)
    }

    fn read_label<'a>(&mut self, input: &'a str, divergence: Option<Divergence>) -> LineResult<'a> {
        let (_, number) =
            expect("a label such as `b1:`", terminated(block_number, mark(':')))(input)?;
        if self.builder.start_labelled_block(number, divergence).is_err() {
            return fail(input, "a block number that is not yet taken");
        }
        Ok(())
    }

    /// Reads the end of an `if` or `loop` line. `head` makes the operation from the hint before
    /// the brace.
    fn read_opening_brace<'a>(
        &mut self,
        input: &'a str,
        head: impl Fn(SmolStr) -> Op,
        condition: Option<Src>,
    ) -> LineResult<'a> {
        let Some(hint) = input.strip_suffix('{') else { return fail(&input[input.len()..], "`{`") };
        let op = head(hint.trim_matches(['/', '*', ' ', '\t']).into());
        if self.builder.open_construct(op, condition).is_err() {
            return fail(input, "at most 20,000 levels of nesting");
        }
        Ok(())
    }

    /// Reads the `else {` or `continue {` that follows a closing brace.
    fn read_second_part<'a>(&mut self, input: &'a str) -> LineResult<'a> {
        const EXPECTED: &str = "`else {` after an if, or `continue {` after a loop";
        let head = match self.builder.innermost_construct() {
            Some(construct) if !construct.has_second_part => construct.head,
            _ => return fail(input, EXPECTED),
        };
        let node = match (input.trim_ascii(), &self.builder.function[head].op) {
            ("else {", Op::If(_)) => Node::Else(head),
            ("continue {", Op::Loop(..)) => Node::Continue(head),
            _ => return fail(input, EXPECTED),
        };
        self.builder.start_second_part(node);
        Ok(())
    }

    fn read_instruction<'a>(
        &mut self,
        line: &'a str,
        resolve: ResolveVariable,
    ) -> LineResult<'a, BodyLine> {
        let (rest, dest) = destination(line)?;
        let mut unresolved = Unresolved::default();
        let (_, mut op) = operation(rest, dest.is_some(), &mut unresolved)?;
        if self.earlier_definition(dest).is_some() {
            return fail(line, "a name that is not yet taken");
        }
        let is_named = matches!(dest, Some(Destination::Named(..)));
        let short_form = if is_named { Some(line) } else { unresolved.short_form };
        if self.builder.is_excerpt {
            if let Some(rest) = short_form {
                return fail(rest, "Mesa's own spelling, since this is an excerpt");
            }
            self.has_old_names |= line.contains("ssa_");
            if omissions::lacks_sources(&op, unresolved.operands.len(), line) {
                return Ok(BodyLine::IncompleteIntrinsic);
            }
        } else if short_form.is_some() || matches!(dest, Some(Destination::Sizeless(_))) {
            self.is_by_hand = true;
        }

        self.resolve_blocks_and_variable(&mut op, &unresolved, resolve);
        let mut instr = Instr::new(op, [], None);
        for operand in &unresolved.operands {
            let src = match instr.alu() {
                Some(_) => self.alu_source(operand, line)?,
                None => self.resolve_operand(operand).0.into(),
            };
            instr.srcs.push(src);
        }
        if unresolved.short_form.is_some() {
            by_hand::infer_element_type(&self.builder.function, &mut instr);
        }

        let builder = &mut self.builder;
        let id = match dest {
            None => builder.append(instr),
            Some(Destination::Value(def, debug_name)) => {
                if unresolved.saturate {
                    instr = saturate(builder, instr, def.shape);
                }
                builder.define(instr, def, debug_name)
            }
            Some(Destination::Sizeless(def)) => builder.define_sizeless(instr, def),
            Some(Destination::Named(name, shape)) => builder.define_named(instr, name, shape),
            Some(Destination::Register(register, mask)) => {
                let Some(mask) = swizzle(mask) else {
                    return fail(line, "a write mask such as .xy");
                };
                self.registers.store(builder, instr, register, mask, unresolved.saturate)
            }
        };
        if let Some(numbers) = unresolved.decimals {
            builder.hints.decimals.insert(id, numbers.into());
        }
        Ok(BodyLine::Instr(id))
    }

    /// Fills in a phi's predecessors, a `goto`'s targets or a `deref_var`'s variable.
    fn resolve_blocks_and_variable(
        &mut self,
        op: &mut Op,
        unresolved: &Unresolved,
        resolve: ResolveVariable,
    ) {
        let mut block = |number| self.builder.numbered_block(number);
        match op {
            Op::Phi(predecessors) => {
                predecessors.extend(unresolved.blocks.iter().copied().map(block));
            }
            Op::Jump(jump) => match unresolved.blocks[..] {
                [target] => *jump = Jump::Goto(block(target)),
                [taken, other] => *jump = Jump::GotoIf(block(taken), block(other)),
                _ => {}
            },
            Op::Deref(deref) if matches!(deref.link, Link::Var(_)) => {
                deref.link = Link::Var(resolve(unresolved.variable, deref));
            }
            _ => {}
        }
    }

    /// The value that an operand names, and what is left of its suffix after the value's debug name.
    fn resolve_operand<'a>(&mut self, operand: &ParsedOperand<'a>) -> (InstrId, &'a str) {
        let builder = &mut self.builder;
        let suffix = operand.suffix.trim_start_matches('%');
        let value = match operand.name {
            OperandName::Numbered(number) => builder.numbered_value(number),
            OperandName::Named(name) => builder.named_value(name),
            OperandName::Immediate(text) => by_hand::immediate(builder, text),
            OperandName::Register(register) => {
                self.registers.load(builder, register, !suffix.is_empty())
            }
        };
        omissions::record_debug_name(builder, value, suffix);
        if !operand.constant_copy.is_empty() && builder.is_placeholder(value) {
            let entry = builder.hints.constant_copies.entry(value);
            entry.or_insert_with(|| operand.constant_copy.into());
        }
        (value, without_debug_name(suffix, &builder.function[value]))
    }

    /// An operand that is written without a swizzle is left with an empty one.
    fn alu_source<'a>(
        &mut self,
        operand: &ParsedOperand<'a>,
        line: &'a str,
    ) -> LineResult<'a, Src> {
        let (value, suffix) = self.resolve_operand(operand);
        let letters = if operand.late_swizzle.is_empty() { suffix } else { operand.late_swizzle };
        let Some(swizzle) = swizzle(letters) else {
            return fail(&line[line.rfind(letters).unwrap_or(0)..], "a swizzle such as .xyz");
        };
        Ok(Src { value: apply_modifiers(&mut self.builder, value, operand), swizzle })
    }

    /// The instruction that has already defined the value which a line is about to define.
    pub fn earlier_definition(&self, dest: Option<Destination>) -> Option<&Instr> {
        let id = match dest? {
            Destination::Value(def, _) | Destination::Sizeless(def) => {
                self.builder.numbered_definition(def.number)?
            }
            Destination::Named(name, _) => self.builder.named_definition(name)?,
            Destination::Register(..) => return None,
        };
        Some(&self.builder.function[id])
    }

    /// Keeps a line that could not be read, with what it seems to define and to use.
    pub fn keep_unreadable(&mut self, line: &str) {
        let (text, dest) = match destination(line) {
            Ok((_, None | Some(Destination::Register(..)))) | Err(_) => (line, None),
            Ok((_, dest)) if self.earlier_definition(dest).is_some() => (line, None),
            Ok((rest, dest)) => (rest, dest),
        };
        let instr = self.unknown_instr(text);
        self.is_by_hand |= matches!(dest, Some(Destination::Sizeless(_) | Destination::Named(..)));
        match dest {
            Some(Destination::Value(def, _)) => self.builder.define(instr, def, ""),
            Some(Destination::Sizeless(def)) => self.builder.define_sizeless(instr, def),
            Some(Destination::Named(name, shape)) => self.builder.define_named(instr, name, shape),
            Some(Destination::Register(..)) | None => self.builder.append(instr),
        };
    }

    /// An instruction that keeps `text`, and has each defined value that it mentions as a source.
    fn unknown_instr(&self, text: &str) -> Instr {
        let mut pieces = Vec::new();
        let mut srcs = Vec::new();
        let mut piece_start = 0;
        for (percent, _) in text.match_indices('%') {
            if let Ok((rest, number)) = value_number(&text[percent..])
                && let Some(value) = self.builder.numbered_definition(number)
            {
                pieces.push(text[piece_start..percent].into());
                srcs.push(value.into());
                piece_start = text.len() - rest.len();
            }
        }
        pieces.push(text[piece_start..].into());
        Instr::new(Op::Unknown(pieces), srcs, None)
    }

    /// Returns the function, and an error for each thing that a person has left out and that
    /// cannot be inferred.
    pub fn finish(self) -> (Function, Vec<Diagnostic>) {
        let mut builder = self.builder;
        builder.close_all_constructs();
        by_hand::hoist_immediates(&mut builder);
        builder.identify_exit_block();
        builder.number_remaining_values();
        let function = &mut builder.function;
        let mut errors = Vec::new();
        if self.is_by_hand {
            for (id, message) in function.complete_by_hand(&builder.hints) {
                errors.push(Diagnostic::new(Problem::Invalid, function[id].line, message));
            }
        }
        if builder.is_excerpt {
            function.complete_excerpt(&builder.hints);
            if self.has_old_names {
                modernize(function);
            }
        }
        builder.number_remaining_blocks();
        builder.function.complete_swizzles();
        (builder.function, errors)
    }
}

/// Takes a value's debug name off the start of an operand's suffix, which leaves the swizzle.
fn without_debug_name<'a>(suffix: &'a str, value: &Instr) -> &'a str {
    if let Some(notes) = &value.notes
        && let Some(name) = &notes.debug_name
        && let Some(rest) = suffix.strip_prefix(name.as_str())
        && (rest.is_empty() || rest.starts_with('.'))
    {
        return rest.trim_start_matches('.');
    }
    suffix
}
