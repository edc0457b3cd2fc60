//! Tells the lines of an excerpt from the text around them, and takes off the marks of quoting.

use crate::instruction::{Names, Target, operation, target};
use crate::syntax::{block_number, divergence, identifier, operand, value_number};
use nirscope_core::ir::{AluOp, IntrinsicOp, Op, TexOp};

/// Longer lines are not searched for code in their middle.
const MAX_SEARCHED: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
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
    (!line.ends_with('`')).then(|| line.strip_suffix("\\n").unwrap_or(line))
}

/// `...`, `[...]`, `…`, `<snip>` and their like, with perhaps a comment after them.
pub fn is_ellipsis(line: &str) -> bool {
    let line = line.split_once(" //").map_or(line, |(code, _)| code);
    let inner = line.trim_matches(['[', ']', '(', ')', '<', '>', '/', '*', ' ']);
    matches!(inner, "…" | "⋯" | "⋮" | "snip")
        || inner.len() >= 2 && inner.bytes().all(|byte| byte == b'.')
}

/// Whether a line is like `key: value`, as those of a header are.
pub fn is_field(line: &[u8]) -> bool {
    memchr::memchr(b' ', line).is_some_and(|space| line[..space].ends_with(b":"))
}

/// The `../` of a path is none, as when an assertion's message tears a line.
pub fn has_ellipsis(line: &str) -> bool {
    line.split("..").skip(1).any(|rest| !rest.starts_with('/')) || line.contains('…')
}

pub fn kind(line: &str) -> Option<Kind> {
    let plain = divergence(line).map_or(line, |(rest, _)| rest);
    if is_code(line) || is_instruction(line) {
        Some(Kind::Code)
    } else if is_ellipsis(line) || is_structure(plain) || is_note(line) || is_shorthand(plain) {
        Some(Kind::Filler)
    } else {
        None
    }
}

/// Whether a line is surely from a body: a block's label, or the definition of a value with its size.
pub fn is_code(line: &str) -> bool {
    // Some back ends print their own instructions in this way too, in capitals.
    let is_definition = matches!(target(line), Ok((rest, Some(Target::Value(..)))) if !rest.starts_with(char::is_uppercase));
    is_definition || label(line).is_some()
}

/// Whether a line of a body defines a value, in any of the ways that a person may.
pub fn has_result(line: &str) -> bool {
    matches!(target(line), Ok((rest, Some(_))) if starts_operation(rest))
}

pub fn label(line: &str) -> Option<u32> {
    let (rest, _) = divergence(line).ok()?;
    Some(block_number(rest.strip_prefix("block ")?).ok()?.1)
}

/// The value that a line defines.
pub fn definition(line: &str) -> Option<u32> {
    match target(line) {
        Ok((_, Some(Target::Value(def, _) | Target::Sizeless(def)))) => Some(def.number),
        _ => None,
    }
}

/// Whether a line reads as an instruction that only NIR has.
fn is_instruction(line: &str) -> bool {
    let Ok((rest, target)) = target(line) else { return false };
    // Other IRs have names too, so a person's short forms count only inside an `impl`.
    if matches!(target, Some(Target::Named(..))) {
        return false;
    }
    if target.is_some() && is_ellipsis(rest) {
        return !matches!(target, Some(Target::Register(..)));
    }
    let mut names = Names::default();
    let read = operation(rest, target.is_some(), &mut names);
    match (read.ok().filter(|_| names.by_hand.is_none()), target) {
        (_, Some(Target::Register(..))) => false,
        (Some((_, Op::Intrinsic(intrinsic))), None) => {
            intrinsic.op.info().is_some() || !names.operands.is_empty()
        }
        (Some((_, Op::Alu(op, _))), Some(Target::Sizeless(_))) => op.info().is_some(),
        (Some(_), Some(_)) => !rest.starts_with(char::is_uppercase),
        // An intrinsic whose line is wrapped, or ends in an ellipsis.
        (None, None) => starts_intrinsic(rest),
        _ => false,
    }
}

fn starts_intrinsic(text: &str) -> bool {
    let name = text.strip_prefix('@').or(text.strip_prefix("intrinsic "));
    let Some(Ok((rest, name))) = name.map(identifier) else { return false };
    IntrinsicOp::known(name).is_some() && rest.trim_ascii_start().starts_with('(')
}

fn is_structure(line: &str) -> bool {
    let code = line.split_once('/').map_or(line, |(code, _)| code).trim_ascii_end();
    if let Some(condition) = line.strip_prefix("if ") {
        let is_left_out = ["..", "…", "()", "div", "con"].iter().any(|c| condition.starts_with(c));
        return line.contains('{') && (is_left_out || operand(condition).is_ok());
    }
    matches!(code, "}" | "} else {" | "} continue {" | "break" | "continue" | "return" | "halt")
        || matches!(code, "break;" | "continue;")
        || line.starts_with("loop ") && line.ends_with('{')
        || ["decl_reg ", "decl_var ", "goto b", "block_"]
            .iter()
            .any(|start| line.starts_with(start))
        || line.starts_with("call ") && (mentions_value(line) || line.split(' ').count() == 2)
}

/// A comment, or a complaint of Mesa's validator.
fn is_note(line: &str) -> bool {
    line.starts_with("//")
        || line.starts_with("/*")
        || line.starts_with("error: ") && line.ends_with(')')
}

/// An assignment as people write one who do not mean it to be parsed, or one to an old register.
fn is_shorthand(line: &str) -> bool {
    let Some((left, right)) = line.split_once(" = ") else { return false };
    let is_value = left.starts_with('%') || left.starts_with("ssa_") || is_ellipsis(left);
    is_value && !left.contains(' ') && !is_foreign(right)
        || matches!(target(line), Ok((_, Some(Target::Register(..))))) && starts_operation(right)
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

pub fn mentions_value(line: &str) -> bool {
    line.match_indices(['%', 's']).any(|(at, _)| value_number(&line[at..]).is_ok())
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
    if line.len() > MAX_SEARCHED || !line.contains(" = ") && !line.contains('@') {
        return None;
    }
    let ends = line.match_indices([':', '/', ']', '#', '"', '\t']).map(|(at, _)| at + 1);
    let is_start = |&end: &usize| {
        let rest = line[end..].trim_ascii_start();
        let closed = without_closing(rest, b'"').filter(|_| line[..end].ends_with('"'));
        is_instruction(closed.unwrap_or(rest))
    };
    ends.take(32).find(is_start)
}

/// Whether a line that has not been read has an assignment or an intrinsic of NIR's in it.
pub fn looks_like_nir(line: &str) -> bool {
    let line = &line[..line.floor_char_boundary(MAX_SEARCHED)];
    let is_assignment = |(at, _): (usize, &str)| {
        let (left, right) = (line[..at].rsplit(' ').next().unwrap_or_default(), &line[at + 3..]);
        mentions_value(left) && starts_operation(right) && !is_foreign(right)
    };
    line.match_indices(" = ").any(is_assignment)
        || line.match_indices('@').any(|(at, _)| starts_intrinsic(&line[at..]))
}

fn starts_operation(text: &str) -> bool {
    let text = text.split_once(')').filter(|_| text.starts_with('(')).map_or(text, |(_, tex)| tex);
    let Ok((_, name)) = identifier(text.trim_start_matches('@')) else { return false };
    matches!(name, "load_const" | "phi" | "undefined" | "intrinsic" | "imov" | "fmov")
        || name.starts_with("deref_")
        || AluOp::known(name).is_some()
        || IntrinsicOp::known(name).is_some()
        || TexOp::known(name).is_some()
}
