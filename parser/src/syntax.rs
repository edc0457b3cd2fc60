//! The small parsers that every kind of line is made of.

use nirscope_core::ir::{Divergence, Shape};
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, u8, u32};
use nom::combinator::{opt, recognize, verify};
use nom::error::{ErrorKind, FromExternalError, ParseError};
use nom::sequence::{delimited, preceded};

/// Where a line stopped making sense, and what should have come there.
#[derive(Debug)]
pub struct SyntaxError<'a> {
    pub rest: &'a str,
    pub expected: &'static str,
}

impl<'a> ParseError<&'a str> for SyntaxError<'a> {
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

impl<'a, E> FromExternalError<&'a str, E> for SyntaxError<'a> {
    fn from_external_error(rest: &'a str, kind: ErrorKind, _: E) -> Self {
        Self::from_error_kind(rest, kind)
    }
}

/// The result of a parser: the rest of its input, and what it has read.
pub type ParseResult<'a, T> = nom::IResult<&'a str, T, SyntaxError<'a>>;

/// The result of reading all of a line, or of any step that leaves no input to go on with.
pub type LineResult<'a, T = ()> = Result<T, nom::Err<SyntaxError<'a>>>;

/// Gives up on the line: no other alternative is tried.
pub fn fail<'a, T>(rest: &'a str, expected: &'static str) -> LineResult<'a, T> {
    Err(nom::Err::Failure(SyntaxError { rest, expected }))
}

/// Commits to a parser, and names what it reads for the error message.
pub fn expect<'a, T>(
    expected: &'static str,
    mut parser: impl Parser<&'a str, Output = T, Error = SyntaxError<'a>>,
) -> impl FnMut(&'a str) -> ParseResult<'a, T> {
    move |input| match parser.parse_complete(input) {
        Err(nom::Err::Error(_)) => fail(input, expected),
        other => other,
    }
}

/// Splits before the first byte that `stop` accepts. To split between characters, `stop` must
/// treat all bytes outside ASCII alike.
pub fn split_at(input: &str, stop: impl Fn(u8) -> bool) -> (&str, &str) {
    input.split_at(input.bytes().position(stop).unwrap_or(input.len()))
}

/// Takes at least one byte, up to the first that `stop` accepts.
fn take_some(input: &str, stop: impl Fn(u8) -> bool) -> ParseResult<'_, &str> {
    match split_at(input, stop) {
        ("", _) => Err(nom::Err::Error(SyntaxError { rest: input, expected: "a word" })),
        (taken, rest) => Ok((rest, taken)),
    }
}

pub fn blank(input: &str) -> ParseResult<'_, ()> {
    Ok((input.trim_ascii_start(), ()))
}

/// One character, with any blanks around it.
pub fn mark<'a>(mark: char) -> impl Parser<&'a str, Output = char, Error = SyntaxError<'a>> {
    delimited(blank, char(mark), blank)
}

pub fn identifier(input: &str) -> ParseResult<'_, &str> {
    take_some(input, |byte| !byte.is_ascii_alphanumeric() && byte != b'_')
}

/// Everything up to the next blank.
pub fn word(input: &str) -> ParseResult<'_, &str> {
    take_some(input, |byte| byte.is_ascii_whitespace())
}

/// The text between a pair of parentheses, which may hold more of them.
pub fn parenthesised(input: &str) -> ParseResult<'_, &str> {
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
pub fn comment(input: &str) -> ParseResult<'_, &str> {
    if let Some(text) = input.strip_prefix("//") {
        return Ok((&text[text.len()..], text.trim_ascii()));
    }
    let (inner, _) = tag("/*").parse(input)?;
    match inner.split_once("*/") {
        Some((text, rest)) => Ok((rest, text.trim_ascii())),
        None => fail(&inner[inner.len()..], "`*/`"),
    }
}

/// The end of a line, after any comments and any remark that a person has added, as in `<- here`.
pub fn end(mut input: &str) -> ParseResult<'_, ()> {
    const REMARK_MARKS: [&str; 5] = ["<-", "<=", "<<", "←", "# "];
    while !input.is_empty() {
        let text = input.trim_ascii_start();
        if REMARK_MARKS.iter().any(|mark| text.starts_with(mark)) {
            return Ok(("", ()));
        }
        (input, _) = expect("the end of the line", preceded(blank, comment))(input)?;
    }
    Ok((input, ()))
}

/// One or more of something, with commas between.
pub fn list<'a>(
    mut input: &'a str,
    mut item: impl FnMut(&'a str) -> ParseResult<'a, ()>,
) -> ParseResult<'a, ()> {
    loop {
        let (rest, ()) = item(input.trim_ascii_start())?;
        match rest.strip_prefix(',') {
            Some(rest) => input = rest,
            None => return Ok((rest, ())),
        }
    }
}

/// The `con` or `div` that a line may start with.
pub fn divergence(input: &str) -> ParseResult<'_, Option<Divergence>> {
    if let Some(rest) = input.strip_prefix("con ") {
        Ok((rest.trim_ascii_start(), Some(Divergence::Convergent)))
    } else if let Some(rest) = input.strip_prefix("div ") {
        Ok((rest.trim_ascii_start(), Some(Divergence::Divergent)))
    } else {
        Ok((input, None))
    }
}

pub fn without_divergence(line: &str) -> &str {
    divergence(line).map_or(line, |(rest, _)| rest)
}

fn bit_size(input: &str) -> ParseResult<'_, u8> {
    verify(u8, |bits| matches!(bits, 1 | 8 | 16 | 32 | 64)).parse(input)
}

fn width(input: &str) -> ParseResult<'_, u8> {
    expect("1 to 5, 8 or 16 components", verify(u8, |n| matches!(n, 1..=5 | 8 | 16)))(input)
}

/// `32x4`, or the old `vec4 32`. The oldest dumps give no bit size.
pub fn shape(input: &str) -> ParseResult<'_, Shape> {
    let new = (bit_size, opt(preceded(char('x'), width)));
    let old = (preceded(tag("vec"), width), opt(preceded(blank, bit_size)));
    alt((
        new.map(|(bits, width)| Shape::new(bits, width.unwrap_or(1))),
        old.map(|(width, bits)| Shape::new(bits.unwrap_or(32), width)),
    ))
    .parse(input)
}

/// The number of `%7`, or of the old `ssa_7`.
pub fn value_number(input: &str) -> ParseResult<'_, u32> {
    match input.strip_prefix('%') {
        Some(digits) => u32(digits),
        None => preceded(tag("ssa_"), u32).parse(input),
    }
}

/// A name such as `%sum`, with its `%`.
pub fn given_name(input: &str) -> ParseResult<'_, &str> {
    let is_no_number = |name: &str| !name.starts_with(|c: char| c.is_ascii_digit());
    recognize((char('%'), verify(identifier, is_no_number))).parse(input)
}

/// A number in decimal or hex, or a boolean.
pub fn number(input: &str) -> ParseResult<'_, &str> {
    let is_number = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).is_ok(),
        None => text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok(),
    };
    let word = |input| take_some(input, |byte| matches!(byte, b',' | b')' | b' ' | b'\t'));
    verify(word, is_number).parse(input)
}

/// The number of `b3`, or of the old `block_3`.
pub fn block_number(input: &str) -> ParseResult<'_, u32> {
    preceded(alt((tag("block_"), tag("b"))), u32).parse(input)
}
