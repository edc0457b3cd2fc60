//! The small parsers that every kind of line is made of.

use nirscope_core::ir::{Divergence, Shape, Swizzle, Type};
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, u8, u32};
use nom::combinator::{opt, recognize, value, verify};
use nom::error::{ErrorKind, ParseError};
use nom::sequence::{delimited, preceded, terminated};

/// Where a line stopped making sense, and what should have come there.
#[derive(Debug)]
pub struct Error<'a> {
    pub rest: &'a str,
    pub expected: &'static str,
}

impl<'a> ParseError<&'a str> for Error<'a> {
    fn from_error_kind(rest: &'a str, _: ErrorKind) -> Self {
        Self { rest, expected: "something else" }
    }

    fn append(_: &'a str, _: ErrorKind, other: Self) -> Self {
        other
    }

    /// Keeps the alternative that got furthest.
    fn or(self, other: Self) -> Self {
        if self.rest.len() < other.rest.len() { self } else { other }
    }
}

pub type Reading<'a, T> = nom::IResult<&'a str, T, Error<'a>>;

pub fn fail<'a, T>(rest: &'a str, expected: &'static str) -> Reading<'a, T> {
    Err(nom::Err::Failure(Error { rest, expected }))
}

/// Commits to a parser, and names what it reads for the error message.
pub fn expect<'a, T>(
    expected: &'static str,
    mut parser: impl Parser<&'a str, Output = T, Error = Error<'a>>,
) -> impl FnMut(&'a str) -> Reading<'a, T> {
    move |input| match parser.parse_complete(input) {
        Err(nom::Err::Error(_)) => fail(input, expected),
        other => other,
    }
}

/// Splits before the first byte that `stop` accepts. It must accept only ASCII, or all but ASCII.
pub fn split_at(input: &str, stop: impl Fn(u8) -> bool) -> (&str, &str) {
    input.split_at(input.bytes().position(stop).unwrap_or(input.len()))
}

fn take_some(input: &str, stop: impl Fn(u8) -> bool) -> Reading<'_, &str> {
    match split_at(input, stop) {
        ("", _) => Err(nom::Err::Error(Error { rest: input, expected: "a word" })),
        (taken, rest) => Ok((rest, taken)),
    }
}

pub fn blank(input: &str) -> Reading<'_, ()> {
    Ok((input.trim_ascii_start(), ()))
}

/// One character, with any blanks around it.
pub fn mark<'a>(mark: char) -> impl Parser<&'a str, Output = char, Error = Error<'a>> {
    delimited(blank, char(mark), blank)
}

pub fn identifier(input: &str) -> Reading<'_, &str> {
    take_some(input, |byte| !byte.is_ascii_alphanumeric() && byte != b'_')
}

/// Everything up to the next blank.
pub fn word(input: &str) -> Reading<'_, &str> {
    take_some(input, |byte| byte.is_ascii_whitespace())
}

/// The text between a pair of parentheses, which may hold more of them.
pub fn parenthesised(input: &str) -> Reading<'_, &str> {
    let (inner, _) = char('(').parse(input)?;
    let mut depth = 1;
    for position in memchr::memchr2_iter(b'(', b')', inner.as_bytes()) {
        depth += if inner.as_bytes()[position] == b'(' { 1 } else { -1 };
        if depth == 0 {
            return Ok((&inner[position + 1..], &inner[..position]));
        }
    }
    fail(&inner[inner.len()..], "`)`")
}

/// The text of a `/* */` comment, or of a `//` one that takes the rest of the line.
pub fn comment(input: &str) -> Reading<'_, &str> {
    if let Some(text) = input.strip_prefix("//") {
        return Ok((&text[text.len()..], text.trim_ascii()));
    }
    let (inner, _) = tag("/*").parse(input)?;
    match inner.split_once("*/") {
        Some((text, rest)) => Ok((rest, text.trim_ascii())),
        None => fail(&inner[inner.len()..], "`*/`"),
    }
}

/// The end of a line, after any comments and whatever a person has pointed at it with.
pub fn end(mut input: &str) -> Reading<'_, ()> {
    while !input.is_empty() {
        if ["<-", "<=", "<<", "←", "# "]
            .iter()
            .any(|mark| input.trim_ascii_start().starts_with(mark))
        {
            return Ok(("", ()));
        }
        (input, _) = expect("the end of the line", preceded(blank, comment))(input)?;
    }
    Ok((input, ()))
}

pub fn divergence(input: &str) -> Reading<'_, Option<Divergence>> {
    let marks = alt((
        value(Divergence::Convergent, tag("con ")),
        value(Divergence::Divergent, tag("div ")),
    ));
    opt(terminated(marks, blank)).parse(input)
}

pub fn bit_size(input: &str) -> Reading<'_, u8> {
    verify(u8, |bits| matches!(bits, 1 | 8 | 16 | 32 | 64)).parse(input)
}

fn width(input: &str) -> Reading<'_, u8> {
    expect("1 to 5, 8 or 16 components", verify(u8, |n| matches!(n, 1..=5 | 8 | 16)))(input)
}

/// `32x4`, or the old `vec4 32`. The oldest dumps give no bit size.
pub fn shape(input: &str) -> Reading<'_, Shape> {
    let new = (bit_size, opt(preceded(char('x'), width)));
    let old = (preceded(tag("vec"), width), opt(preceded(blank, bit_size)));
    alt((
        new.map(|(bits, width)| Shape::new(bits, width.unwrap_or(1))),
        old.map(|(width, bits)| Shape::new(bits.unwrap_or(32), width)),
    ))
    .parse(input)
}

pub fn value_number(input: &str) -> Reading<'_, u32> {
    preceded(alt((tag("%"), tag("ssa_"))), u32).parse(input)
}

/// A name such as `%sum`, with its `%`.
pub fn given_name(input: &str) -> Reading<'_, &str> {
    let is_no_number = |name: &str| !name.starts_with(|c: char| c.is_ascii_digit());
    recognize((char('%'), verify(identifier, is_no_number))).parse(input)
}

/// A number in decimal or hex, or a boolean.
pub fn number(input: &str) -> Reading<'_, &str> {
    let is_number = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).is_ok(),
        None => text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok(),
    };
    let word = |input| take_some(input, |byte| matches!(byte, b',' | b')' | b' ' | b'\t'));
    verify(word, is_number).parse(input)
}

pub fn block_number(input: &str) -> Reading<'_, u32> {
    preceded(alt((tag("block_"), tag("b"))), u32).parse(input)
}

pub fn swizzle(letters: &str) -> Option<Swizzle> {
    let lane = |letter| match letter {
        b'x'..=b'z' => Some(usize::from(letter - b'x')),
        b'w' => Some(3),
        b'a'..=b'p' => Some(usize::from(letter - b'a')),
        _ => None,
    };
    letters.bytes().map(lane).collect::<Option<Swizzle>>().filter(|_| letters.len() <= 16)
}

/// A type from its whole text, such as `vec4[3][]`. The counter of `vec4[3]#1` joins the name.
pub fn glsl_type(text: &str) -> Type {
    let (name, brackets) = split_at(text, |byte| byte == b'[');
    let (brackets, counter) = split_at(brackets, |byte| byte == b'#');
    let length = |piece: &str| match piece.strip_prefix('[')? {
        "" => Some(0),
        digits => digits.parse().ok(),
    };
    match brackets.split_terminator(']').map(length).collect() {
        Some(lengths) if counter.is_empty() => Type { name: name.into(), lengths },
        Some(lengths) => Type { name: smol_str::format_smolstr!("{name}{counter}"), lengths },
        None => Type::named(text),
    }
}

/// An operand as written, before its name is looked up.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub name: Name<'a>,
    /// What follows the name's dot: a swizzle, or a debug name and perhaps a swizzle.
    pub suffix: &'a str,
    /// The swizzle after a constant's inline copy.
    pub late_swizzle: &'a str,
    /// That copy, without its brackets.
    pub copy: &'a str,
    pub negate: bool,
    pub absolute: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Name<'a> {
    Value(u32),
    /// A person's `%sum`.
    Given(&'a str),
    /// A number that a person has put in place of a value.
    Number(&'a str),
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

pub fn register(input: &str) -> Reading<'_, Register> {
    let number = || preceded(char('r'), u32);
    let indirect = alt((value_number.map(Indirect::Value), number().map(Indirect::Register)));
    let element = delimited(char('['), (u32, opt(preceded(mark('+'), indirect))), char(']'));
    let (rest, (number, element)) = (number(), opt(element)).parse(input)?;
    let (base, indirect) = element.unwrap_or_default();
    Ok((rest, Register { number, base, indirect }))
}

pub fn dotted(input: &str) -> Reading<'_, &str> {
    let Some(text) = input.strip_prefix('.') else { return Ok((input, "")) };
    // A debug name can have brackets of its own, as in `%7.(in@gl_in[*].gl_Position-temp[0])`.
    let mut depth = 0;
    let end = text.bytes().enumerate().position(|(at, byte)| {
        depth += i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
        depth < 0 || matches!(byte, b'\t' | b',') || byte == b' ' && !is_within_name(text, at)
    });
    let (suffix, rest) = text.split_at(end.unwrap_or(text.len()));
    Ok(suffix.find("->").map_or((rest, suffix), |arrow| (&text[arrow..], &text[..arrow])))
}

/// Whether a space is part of a debug name, as in `%7.tess outer.x`.
fn is_within_name(text: &str, space: usize) -> bool {
    let (word, rest) = (text[..space].rsplit('.').next().unwrap_or_default(), &text[space + 1..]);
    let is_swizzle = word.bytes().all(|byte| matches!(byte, b'a'..=b'p' | b'w'..=b'z'));
    !is_swizzle && rest.starts_with(|c: char| c.is_ascii_alphabetic()) && !rest.starts_with("else ")
}

/// The copy of a constant that may follow a use of it.
fn inline_constant(input: &str) -> Reading<'_, &str> {
    let rest = input.trim_ascii_start();
    let is_literal = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+')
            || matches!(
                split_at(text, |b| b == b',' || b == b')').0,
                "true" | "false" | "nan" | "inf"
            )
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
pub fn operand_by_hand(input: &str) -> Reading<'_, Operand<'_>> {
    let named = (given_name.map(Name::Given), dotted, inline_constant, dotted);
    let number = number.map(|text| (Name::Number(text), "", "", ""));
    let (rest, (name, suffix, copy, late_swizzle)) = alt((named, number)).parse(input)?;
    Ok((rest, Operand { name, suffix, late_swizzle, copy, negate: false, absolute: false }))
}

pub fn operand(input: &str) -> Reading<'_, Operand<'_>> {
    let (input, (negate, absolute)) = (opt(char('-')), opt(tag("abs("))).parse(input)?;
    let (negate, absolute) = (negate.is_some(), absolute.is_some());
    let name = alt((value_number.map(Name::Value), register.map(Name::Register)));
    let (rest, (name, suffix, copy, late_swizzle)) =
        (name, dotted, inline_constant, dotted).parse(input)?;
    let (rest, _) = if absolute { expect("`)`", char(')'))(rest)? } else { (rest, ')') };
    Ok((rest, Operand { name, suffix, late_swizzle, copy, negate, absolute }))
}

impl<'a, E> nom::error::FromExternalError<&'a str, E> for Error<'a> {
    fn from_external_error(rest: &'a str, kind: ErrorKind, _: E) -> Self {
        Self::from_error_kind(rest, kind)
    }
}
