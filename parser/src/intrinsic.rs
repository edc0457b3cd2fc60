//! The grammar of intrinsics, whose indices have been printed in three ways.

use crate::operand::{Unresolved, operand};
use crate::syntax::{
    ParseResult, blank, comment, end, expect, identifier, list, parenthesised, split_at,
};
use nirscope_core::ir::{Attribute, Intrinsic, IntrinsicOp, Key, Op};
use nom::Parser;
use nom::character::complete::char;
use nom::combinator::opt;
use nom::sequence::preceded;

/// What follows `@` or `intrinsic`.
pub fn intrinsic<'a>(input: &'a str, unresolved: &mut Unresolved<'a>) -> ParseResult<'a, Op> {
    let (mut rest, name) = expect("an intrinsic's name", identifier)(input)?;
    let mut indices = Vec::new();
    if let Some(sources) = rest.trim_ascii_start().strip_prefix('(')
        && starts_with_source(sources)
    {
        (rest, ()) = list(sources, |input| unresolved.read_operand(input))?;
        (rest, _) = expect("`,` or `)`", char(')'))(rest)?;
    }
    while let (next, Some(group)) = opt(preceded(blank, parenthesised)).parse(rest)? {
        // Up to Mesa 21.3 the group holds bare numbers, and comments repeat them with their keys.
        if !group.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            read_indices(group, &mut indices);
        }
        rest = next;
    }
    let mut label = None;
    while let (next, Some(note)) = opt(preceded(blank, comment)).parse(rest)? {
        if note.contains('=') && rest.trim_ascii_start().starts_with("/*") {
            indices.push(index(note));
        } else if !note.is_empty() {
            label = Some(note.into());
        }
        rest = next;
    }
    let op = if let Some(op) = IntrinsicOp::known(name) {
        op
    } else if let Some((op, operation)) = old_atomic(name) {
        indices.push((Key::AtomicOp, operation.into()));
        op
    } else {
        IntrinsicOp::named(name)
    };
    let (rest, ()) = end(rest)?;
    Ok((rest, Op::Intrinsic(Intrinsic { op, indices, label })))
}

/// Tells a parenthesis of sources from one of indices, by the text after its `(`.
fn starts_with_source(text: &str) -> bool {
    text.starts_with(|c: char| c == '%' || c == '-' || c.is_ascii_digit()) || operand(text).is_ok()
}

/// Reads a list of indices with commas between.
fn read_indices(mut group: &str, indices: &mut Vec<(Key, Attribute)>) {
    while !group.is_empty() {
        let mut end = top_level_comma(group).unwrap_or(group.len());
        // `preserve:sz,inf` has commas of its own, with no space after them.
        if group[end..].starts_with(',')
            && !group[end..].starts_with(", ")
            && group[..end].contains("preserve:")
        {
            end = group.find(", ").unwrap_or(group.len());
        }
        let (text, rest) = group.split_at(end);
        indices.push(index(text));
        group = rest.strip_prefix(',').unwrap_or(rest).trim_ascii_start();
    }
}

/// The position of the first comma that is outside all brackets.
fn top_level_comma(text: &str) -> Option<usize> {
    let mut depth = 0i32;
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'<' => depth += 1,
            b')' | b'>' => depth -= 1,
            b',' if depth <= 0 => return Some(position),
            _ => {}
        }
    }
    None
}

/// Reads one index, such as `base=0`.
fn index(mut text: &str) -> (Key, Attribute) {
    // Mesa 22 follows a value with its number in a comment.
    if let Some(unclosed) = text.strip_suffix("*/")
        && let Some((before_comment, _)) = unclosed.rsplit_once("/*")
    {
        text = before_comment;
    }
    let text = text.trim_ascii();
    let (name, rest) = split_at(text, |byte| byte == b'=' || byte == b'(');
    let (key, value) = match (name, rest.strip_prefix('=')) {
        ("", _) | (_, None) => (Key::Bare, text),
        ("location", Some(value)) => (Key::Io, value),
        (_, Some(value)) => (Key::named(name), value),
    };
    if key == Key::Access && value == "0" {
        return (key, "none".into());
    }
    // A number with a `+` or a leading zero stays text, so that it is printed back as it was.
    let is_padded = value.starts_with('+') || (value.len() > 1 && value.starts_with('0'));
    match value.parse() {
        Ok(number) if !is_padded => (key, Attribute::Number(number)),
        _ => (key, value.into()),
    }
}

/// Today's intrinsic and its `atomic_op` for an old name. Before Mesa 23.2 each atomic operation
/// had its own intrinsic, such as `ssbo_atomic_add`.
fn old_atomic(name: &str) -> Option<(IntrinsicOp, &str)> {
    let (memory, operation) = name.split_once("_atomic_")?;
    let vendor = ["_amd", "_ir3", "_2x32"].into_iter().find(|suffix| operation.ends_with(suffix));
    let vendor = vendor.unwrap_or_default();
    let (swap, operation) = match operation.strip_suffix(vendor)? {
        "comp_swap" => ("_swap", "cmpxchg"),
        "fcomp_swap" => ("_swap", "fcmpxchg"),
        "exchange" => ("", "xchg"),
        "add" => ("", "iadd"),
        "and" => ("", "iand"),
        "or" => ("", "ior"),
        "xor" => ("", "ixor"),
        same @ ("imin" | "imax" | "umin" | "umax" | "fadd" | "fmin" | "fmax") => ("", same),
        same @ ("inc_wrap" | "dec_wrap") => ("", same),
        _ => return None,
    };
    Some((IntrinsicOp::known(&format!("{memory}_atomic{swap}{vendor}"))?, operation))
}
