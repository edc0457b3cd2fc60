//! The grammar of operands, and the names that an instruction leaves for its function to look up.

use crate::syntax::{
    ParseResult, comment, expect, given_name, mark, number, parenthesised, split_at, value_number,
};
use nirscope_core::ir::Swizzle;
use nom::Parser;
use nom::branch::alt;
use nom::character::complete::{char, u32};
use nom::combinator::opt;
use nom::sequence::{delimited, preceded};
use smallvec::SmallVec;

/// The parts of an instruction that the grammar cannot put into its `Op`.
#[derive(Default)]
pub struct Unresolved<'a> {
    pub operands: SmallVec<[ParsedOperand<'a>; 4]>,
    /// The numbers of a phi's predecessors, or of a `goto`'s targets.
    pub blocks: SmallVec<[u32; 2]>,
    /// The name of a `deref_var`'s variable.
    pub variable: &'a str,
    /// The opcode has the old `.sat`.
    pub saturate: bool,
    /// The numbers of a `load_const` in decimal.
    pub decimals: Option<&'a str>,
    /// The rest of the line from where it first has a form that Mesa never prints.
    pub short_form: Option<&'a str>,
}

impl<'a> Unresolved<'a> {
    /// Reads one more operand, in Mesa's spelling or a person's.
    pub fn read_operand(&mut self, input: &'a str) -> ParseResult<'a, ()> {
        // Most operands are a bare number, which needs none of the rest of the grammar.
        if let Ok((rest, number)) = value_number(input)
            && matches!(rest.as_bytes().first(), None | Some(b',' | b')'))
        {
            self.operands.push(ParsedOperand::bare(OperandName::Numbered(number)));
            return Ok((rest, ()));
        }
        let (rest, operand) = match opt(operand).parse(input)? {
            (rest, Some(operand)) => (rest, operand),
            (_, None) => {
                self.short_form.get_or_insert(input);
                expect("a value such as %1", operand_by_hand)(input)?
            }
        };
        self.operands.push(operand);
        Ok((rest, ()))
    }
}

/// An operand as written, before its name is looked up.
#[derive(Clone, Copy, Debug)]
pub struct ParsedOperand<'a> {
    pub name: OperandName<'a>,
    /// What follows the name's dot: a swizzle, or a debug name and perhaps a swizzle.
    pub suffix: &'a str,
    /// The copy of a constant that Mesa prints after a use of it, without its brackets.
    pub constant_copy: &'a str,
    /// A swizzle that follows the copy of a constant.
    pub late_swizzle: &'a str,
    pub negate: bool,
    pub absolute: bool,
}

impl<'a> ParsedOperand<'a> {
    fn bare(name: OperandName<'a>) -> Self {
        Self {
            name,
            suffix: "",
            constant_copy: "",
            late_swizzle: "",
            negate: false,
            absolute: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum OperandName<'a> {
    Numbered(u32),
    /// A name that a person has given, such as `%sum`.
    Named(&'a str),
    /// A number that a person has put in place of a value.
    Immediate(&'a str),
    Register(Register),
}

/// `r1`, `r1[2]` or `r1[2 + ssa_7]`.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub number: u32,
    pub base: u32,
    pub indirect: Option<Indirect>,
}

#[derive(Clone, Copy, Debug)]
pub enum Indirect {
    Value(u32),
    Register(u32),
}

pub fn register(input: &str) -> ParseResult<'_, Register> {
    let number = || preceded(char('r'), u32);
    let indirect = alt((value_number.map(Indirect::Value), number().map(Indirect::Register)));
    let element = delimited(char('['), (u32, opt(preceded(mark('+'), indirect))), char(']'));
    let (rest, (number, element)) = (number(), opt(element)).parse(input)?;
    let (base, indirect) = element.unwrap_or_default();
    Ok((rest, Register { number, base, indirect }))
}

/// The text after a name's dot, or an empty text if no dot follows.
pub fn dot_suffix(input: &str) -> ParseResult<'_, &str> {
    let Some(text) = input.strip_prefix('.') else { return Ok((input, "")) };
    // A debug name can have brackets of its own, as in `%7.(in@gl_in[*].gl_Position-temp[0])`.
    let mut depth = 0;
    let mut end = text.len();
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth > 0 => depth -= 1,
            b' ' if is_within_name(text, position) => {}
            b')' | b']' | b' ' | b'\t' | b',' => {
                end = position;
                break;
            }
            b'-' if text[position..].starts_with("->") => {
                end = position;
                break;
            }
            _ => {}
        }
    }
    Ok((&text[end..], &text[..end]))
}

/// Whether a space is part of a debug name, as in `%7.tess outer.x`.
fn is_within_name(text: &str, space: usize) -> bool {
    let word = text[..space].rsplit('.').next().unwrap_or_default();
    let rest = &text[space + 1..];
    let is_swizzle = word.bytes().all(|byte| matches!(byte, b'a'..=b'p' | b'w'..=b'z'));
    !is_swizzle && rest.starts_with(|c: char| c.is_ascii_alphabetic()) && !rest.starts_with("else ")
}

/// The copy of a constant that may follow a use of it.
fn constant_copy(input: &str) -> ParseResult<'_, &str> {
    let rest = input.trim_ascii_start();
    let is_literal = |text: &str| {
        if text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+') {
            return true;
        }
        let (word, _) = split_at(text, |byte| byte == b',' || byte == b')');
        matches!(word, "true" | "false" | "nan" | "inf")
    };
    if rest.strip_prefix('(').is_some_and(is_literal) {
        parenthesised(rest)
    } else if rest.starts_with("/*") && !rest.starts_with("/* ") {
        comment(rest)
    } else {
        Ok((input, ""))
    }
}

/// An operand that only a person would write: `%sum.x`, or a number.
pub fn operand_by_hand(input: &str) -> ParseResult<'_, ParsedOperand<'_>> {
    let named = (given_name.map(OperandName::Named), dot_suffix, constant_copy, dot_suffix);
    let number = number.map(|text| (OperandName::Immediate(text), "", "", ""));
    let (rest, (name, suffix, constant_copy, late_swizzle)) = alt((named, number)).parse(input)?;
    Ok((rest, ParsedOperand { suffix, constant_copy, late_swizzle, ..ParsedOperand::bare(name) }))
}

/// An operand as Mesa prints one, with the source modifiers of the old dialect.
pub fn operand(input: &str) -> ParseResult<'_, ParsedOperand<'_>> {
    let (input, negate) = strip_optional(input, "-");
    let (input, absolute) = strip_optional(input, "abs(");
    let name = alt((value_number.map(OperandName::Numbered), register.map(OperandName::Register)));
    let (mut rest, (name, suffix, constant_copy, late_swizzle)) =
        (name, dot_suffix, constant_copy, dot_suffix).parse(input)?;
    if absolute {
        (rest, _) = expect("`)`", char(')'))(rest)?;
    }
    Ok((rest, ParsedOperand { name, suffix, constant_copy, late_swizzle, negate, absolute }))
}

/// The text without a prefix, and whether it had that.
fn strip_optional<'a>(text: &'a str, prefix: &str) -> (&'a str, bool) {
    match text.strip_prefix(prefix) {
        Some(rest) => (rest, true),
        None => (text, false),
    }
}

/// The swizzle that letters of either alphabet spell. No letters give an empty one.
pub fn swizzle(letters: &str) -> Option<Swizzle> {
    if letters.len() > 16 {
        return None;
    }
    let lane = |letter| match letter {
        b'x'..=b'z' => Some(usize::from(letter - b'x')),
        b'w' => Some(3),
        b'a'..=b'p' => Some(usize::from(letter - b'a')),
        _ => None,
    };
    letters.bytes().map(lane).collect()
}
