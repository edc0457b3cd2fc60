//! Tells the lines of an excerpt from the text around them, and takes off the marks of quoting.

use crate::instruction::{Destination, destination, operation};
use crate::operand::{Unresolved, operand};
use crate::syntax::{block_number, identifier, value_number, without_divergence};
use nirscope_core::ir::{AluOp, IntrinsicOp, Op, TexOp};

/// Longer lines are not searched for code in their middle.
const MAX_SEARCHED: usize = 2000;

/// The role of a line that can be part of an excerpt.
#[derive(Clone, Copy, PartialEq)]
pub enum LineKind {
    /// An instruction or a label, which is an excerpt even on its own.
    Code,
    /// A brace, a comment, an ellipsis or shorthand, which counts only beside code.
    Filler,
}

/// A line without the marks of a quotation, a list item, a patch, inline code or a C string.
pub fn unquoted(mut line: &str) -> &str {
    while let Some(inner) = without_mark(line) {
        line = inner.trim_ascii();
    }
    line
}

fn without_mark(line: &str) -> Option<&str> {
    match line.as_bytes() {
        [b'>' | b'|', ..] | [b'-' | b'+' | b'*', b' ' | b'\t', ..] => Some(&line[1..]),
        [b'-' | b'+', ..] if is_instruction(&line[1..]) => Some(&line[1..]),
        [b'\\', b't', ..] => Some(&line[2..]),
        [quote @ (b'`' | b'"'), ..] => without_closing(&line[1..], *quote),
        [b'0'..=b'9', ..] => {
            let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
            rest.strip_prefix(". ").or(rest.strip_prefix(") "))
        }
        _ => line.strip_prefix('•'),
    }
}

/// Takes off a closing quote or backtick, with the punctuation after it and a C string's newline.
pub fn without_closing(line: &str, quote: u8) -> Option<&str> {
    let line =
        line.trim_end_matches([',', ';', '.', ')', '\\', ' ']).strip_suffix(char::from(quote))?;
    if line.ends_with('`') {
        return None;
    }
    Some(line.strip_suffix("\\n").unwrap_or(line))
}

/// `...`, `[...]`, `…`, `<snip>` and their like, with perhaps a comment after them.
pub fn is_ellipsis(line: &str) -> bool {
    if line.starts_with(|c: char| c.is_ascii_alphanumeric()) && !line.starts_with("snip") {
        return false;
    }
    let line = line.split_once(" //").map_or(line, |(code, _)| code);
    let inner = line.trim_matches(['[', ']', '(', ')', '<', '>', '/', '*', ' ']);
    matches!(inner, "…" | "⋯" | "⋮" | "snip")
        || (inner.len() >= 2 && inner.bytes().all(|byte| byte == b'.'))
}

/// Whether a line is like `key: value`, as those of a header are.
pub fn is_field(line: &[u8]) -> bool {
    memchr::memchr(b' ', line).is_some_and(|space| line[..space].ends_with(b":"))
}

/// Whether a line has `..` or `…` anywhere. The `../` of a path does not count: an assertion's
/// message can put one in the middle of a line.
pub fn has_ellipsis(line: &str) -> bool {
    line.split("..").skip(1).any(|rest| !rest.starts_with('/')) || line.contains('…')
}

/// Returns `None` for a line that cannot be part of an excerpt.
pub fn kind(line: &str) -> Option<LineKind> {
    let plain = without_divergence(line);
    if is_code(line) || is_instruction(line) {
        Some(LineKind::Code)
    } else if is_ellipsis(line) || is_structure(plain) || is_note(line) || is_shorthand(plain) {
        Some(LineKind::Filler)
    } else {
        None
    }
}

/// Whether a line is surely from a body: a block's label, or the definition of a value with its size.
pub fn is_code(line: &str) -> bool {
    let is_definition = match destination(line) {
        // Some back ends print their own instructions in this way too, in capitals.
        Ok((rest, Some(Destination::Value(..)))) => !rest.starts_with(char::is_uppercase),
        _ => false,
    };
    is_definition || label(line).is_some()
}

/// Whether a line of a body defines a value, in any of the ways that a person may.
pub fn has_result(line: &str) -> bool {
    matches!(destination(line), Ok((rest, Some(_))) if starts_operation(rest))
}

/// The number of the block that a line is the label of.
pub fn label(line: &str) -> Option<u32> {
    let rest = without_divergence(line).strip_prefix("block ")?;
    let (_, number) = block_number(rest).ok()?;
    Some(number)
}

/// The number of the value that a line defines.
pub fn definition(line: &str) -> Option<u32> {
    match destination(line) {
        Ok((_, Some(Destination::Value(def, _) | Destination::Sizeless(def)))) => Some(def.number),
        _ => None,
    }
}

/// Whether a line reads as an instruction that only NIR has.
fn is_instruction(line: &str) -> bool {
    let Ok((rest, dest)) = destination(line) else { return false };
    match dest {
        // Other IRs have names too, so a person's short forms count only inside an `impl`.
        Some(Destination::Named(..) | Destination::Register(..)) => return false,
        Some(_) if is_ellipsis(rest) => return true,
        _ => {}
    }
    let mut unresolved = Unresolved::default();
    let op = match operation(rest, dest.is_some(), &mut unresolved) {
        Ok((_, op)) if unresolved.short_form.is_none() => op,
        // An intrinsic's line may be wrapped, or end in an ellipsis.
        _ => return dest.is_none() && starts_intrinsic(rest),
    };
    match (dest, op) {
        (None, Op::Intrinsic(intrinsic)) => {
            intrinsic.op.info().is_some() || !unresolved.operands.is_empty()
        }
        (None, _) => false,
        (Some(Destination::Sizeless(_)), Op::Alu(op, _)) => op.info().is_some(),
        (Some(_), _) => !rest.starts_with(char::is_uppercase),
    }
}

fn starts_intrinsic(text: &str) -> bool {
    let name = text.strip_prefix('@').or(text.strip_prefix("intrinsic "));
    let Some(Ok((rest, name))) = name.map(identifier) else { return false };
    IntrinsicOp::known(name).is_some() && rest.trim_ascii_start().starts_with('(')
}

/// Whether a line is control flow, a call or a declaration in a body.
fn is_structure(line: &str) -> bool {
    let starts_with_any = |text: &str, starts: &[&str]| starts.iter().any(|s| text.starts_with(s));
    if let Some(condition) = line.strip_prefix("if ") {
        let is_left_out = starts_with_any(condition, &["..", "…", "()", "div", "con"]);
        return line.contains('{') && (is_left_out || operand(condition).is_ok());
    }
    let code = line.split_once('/').map_or(line, |(code, _)| code).trim_ascii_end();
    matches!(code, "}" | "} else {" | "} continue {" | "break" | "continue" | "return" | "halt")
        || matches!(code, "break;" | "continue;")
        || (line.starts_with("loop ") && line.ends_with('{'))
        || starts_with_any(line, &["decl_reg ", "decl_var ", "goto b", "block_"])
        || (line.starts_with("call ") && (mentions_value(line) || line.split(' ').count() == 2))
}

/// Whether a line is a comment, or an error from Mesa's validator.
fn is_note(line: &str) -> bool {
    line.starts_with("//")
        || line.starts_with("/*")
        || (line.starts_with("error: ") && line.ends_with(')'))
}

/// Whether a line is an informal assignment that is not meant to be parsed, or an assignment to an
/// old register.
fn is_shorthand(line: &str) -> bool {
    let Some((left, right)) = line.split_once(" = ") else { return false };
    let is_value = left.starts_with('%') || left.starts_with("ssa_") || is_ellipsis(left);
    if is_value && !left.contains(' ') && !is_foreign(right) {
        return true;
    }
    matches!(destination(line), Ok((_, Some(Destination::Register(..))))) && starts_operation(right)
}

/// Whether the right side of an assignment is SPIR-V, LLVM's IR or a back end's.
fn is_foreign(right: &str) -> bool {
    let operand = right.split(' ').nth(1).unwrap_or_default();
    let is_integer_type =
        operand.strip_prefix('i').is_some_and(|bits| bits.starts_with(char::is_numeric));
    right.starts_with(char::is_uppercase)
        || is_integer_type
        || operand.starts_with('<')
        || ["float", "half", "double", "ptr", "nsw", "nuw", "fast", "inbounds"]
            .contains(&operand.trim_end_matches(','))
}

/// Whether a `%7` or an `ssa_7` is anywhere in a line.
pub fn mentions_value(line: &str) -> bool {
    line.match_indices(['%', 's']).any(|(start, _)| value_number(&line[start..]).is_ok())
}

/// Whether an instruction goes on in the next line, as it does once a mail client has wrapped it.
pub fn is_wrapped(line: &str) -> bool {
    let count = |mark| line.bytes().filter(|&byte| byte == mark).count();
    (line.ends_with(',') || count(b'(') > count(b')'))
        && !has_ellipsis(line)
        && !line.starts_with('/')
}

/// Where the instruction starts in a message such as `cannot select: 32 %8 = fsin %7`.
pub fn instruction_in(line: &str) -> Option<usize> {
    const MAX_CANDIDATES: usize = 32;
    if line.len() > MAX_SEARCHED || !(line.contains(" = ") || line.contains('@')) {
        return None;
    }
    let is_instruction_at = |&start: &usize| {
        let mut text = line[start..].trim_ascii_start();
        if line[..start].ends_with('"') {
            text = without_closing(text, b'"').unwrap_or(text);
        }
        is_instruction(text)
    };
    let separators = line.match_indices([':', '/', ']', '#', '"', '\t']);
    separators.map(|(position, _)| position + 1).take(MAX_CANDIDATES).find(is_instruction_at)
}

/// Whether a line that has not been read has an assignment or an intrinsic of NIR's in it.
pub fn looks_like_nir(line: &str) -> bool {
    let line = &line[..line.floor_char_boundary(MAX_SEARCHED)];
    let is_assignment = |(position, equals): (usize, &str)| {
        let left = line[..position].rsplit(' ').next().unwrap_or_default();
        let right = &line[position + equals.len()..];
        mentions_value(left) && starts_operation(right) && !is_foreign(right)
    };
    line.match_indices(" = ").any(is_assignment)
        || line.match_indices('@').any(|(start, _)| starts_intrinsic(&line[start..]))
}

/// Whether a text starts with an opcode of NIR's.
fn starts_operation(mut text: &str) -> bool {
    // A texture instruction has its result type first.
    if text.starts_with('(')
        && let Some((_, after_type)) = text.split_once(')')
    {
        text = after_type;
    }
    let Ok((_, name)) = identifier(text.trim_start_matches('@')) else { return false };
    matches!(name, "load_const" | "phi" | "undefined" | "intrinsic" | "imov" | "fmov")
        || name.starts_with("deref_")
        || AluOp::known(name).is_some()
        || IntrinsicOp::known(name).is_some()
        || TexOp::known(name).is_some()
}
