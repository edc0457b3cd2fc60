//! The grammar of intrinsics, whose indices have been printed in three ways.

use crate::instruction::{Names, list};
use crate::syntax::{
    Reading, blank, comment, end, expect, identifier, operand, parenthesised, split_at,
};
use nirscope_core::ir::{Attribute, Intrinsic, IntrinsicOp, Key, Op};
use nom::Parser;
use nom::character::complete::char;
use nom::combinator::opt;
use nom::sequence::preceded;

/// What follows `@` or `intrinsic`.
pub fn intrinsic<'a>(input: &'a str, names: &mut Names<'a>) -> Reading<'a, Op> {
    let (mut rest, name) = expect("an intrinsic's name", identifier)(input)?;
    let mut indices = Vec::new();
    let has_sources = |inner: &&str| {
        inner.starts_with(|c: char| c == '%' || c == '-' || c.is_ascii_digit())
            || operand(inner).is_ok()
    };
    if let Some(sources) = rest.trim_ascii_start().strip_prefix('(').filter(has_sources) {
        (rest, ()) = list(sources, |input| names.operand(input))?;
        (rest, _) = expect("`,` or `)`", char(')'))(rest)?;
    }
    while let (next, Some(group)) = opt(preceded(blank, parenthesised)).parse(rest)? {
        // Up to Mesa 21.3 the group holds bare numbers, and comments repeat them with their keys.
        if !group.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            pieces(group).for_each(|piece| indices.push(index(piece)));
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
    let op = IntrinsicOp::known(name).unwrap_or_else(|| match old_atomic(name) {
        Some((op, operation)) => {
            indices.push((Key::AtomicOp, operation.into()));
            op
        }
        None => IntrinsicOp::named(name),
    });
    Ok((end(rest)?.0, Op::Intrinsic(Intrinsic { op, indices, label })))
}

/// Splits at the commas that are outside all brackets.
fn pieces(mut group: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut depth = 0i32;
        let comma = group.bytes().position(|byte| {
            depth +=
                i32::from(matches!(byte, b'(' | b'<')) - i32::from(matches!(byte, b')' | b'>'));
            byte == b',' && depth <= 0
        });
        let (piece, rest) = group.split_at(comma.unwrap_or(group.len()));
        // `preserve:sz,inf` has commas of its own, with no space after them.
        let (piece, rest) = match piece.contains("preserve:") {
            true => group.split_at(group.find(", ").unwrap_or(group.len())),
            false => (piece, rest),
        };
        let done = group.is_empty();
        group = rest.strip_prefix(',').unwrap_or(rest).trim_ascii_start();
        (!done).then_some(piece)
    })
}

fn index(piece: &str) -> (Key, Attribute) {
    // Mesa 22 follows a value with its number in a comment.
    let commented = piece.strip_suffix("*/").and_then(|piece| piece.rsplit_once("/*"));
    let piece = commented.map_or(piece, |(value, _)| value).trim_ascii();
    let (key, value) = match split_at(piece, |byte| byte == b'=' || byte == b'(') {
        ("location", value) if value.starts_with('=') => (Key::Io, &value[1..]),
        (key, value) if value.starts_with('=') && !key.is_empty() => (Key::named(key), &value[1..]),
        _ => (Key::Bare, piece),
    };
    let value = if (key, value) == (Key::Access, "0") { "none" } else { value };
    let padded = value.starts_with('+') || value.len() > 1 && value.starts_with('0');
    (key, value.parse().ok().filter(|_| !padded).map_or_else(|| value.into(), Attribute::Number))
}

/// Before Mesa 23.2 each atomic operation had its own intrinsic, such as `ssbo_atomic_add`.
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
