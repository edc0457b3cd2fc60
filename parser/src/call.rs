//! Calls, whose callees and parameters have names that may hold spaces.

use crate::operand::{Unresolved, operand};
use crate::syntax::{ParseResult, blank, expect, list, mark, word};
use nirscope_core::ir::{Call, Op, Shader};
use rustc_hash::FxHashSet;
use smol_str::{SmolStr, format_smolstr};

/// The most words that a function's name is taken to have.
const MAX_WORDS: usize = 16;

/// What follows `call`, or the `keyword` of a call that a cooperative matrix makes.
pub fn call<'a>(
    input: &'a str,
    keyword: &str,
    unresolved: &mut Unresolved<'a>,
) -> ParseResult<'a, Op> {
    let input = input.trim_ascii_start();
    let (after_word, first_word) = expect("a function's name", word)(input)?;
    let mut labels = Vec::new();
    let (name, mut rest) = match input.split_once(" (indirect ") {
        Some((name, pointer)) => {
            let (rest, ()) = unresolved.read_operand(pointer)?;
            labels.push(Call::INDIRECT.into());
            let (rest, _) = expect("`)`", mark(')'))(rest)?;
            (name, rest)
        }
        // Without arguments, all of the text is the name.
        None if argument(after_word).is_err() && !after_word.contains('%') => (input, ""),
        None => (first_word, after_word),
    };
    if !rest.is_empty() {
        (rest, ()) = list(rest, |input| {
            let (rest, label) = argument(input)?;
            labels.push(label.into());
            unresolved.read_operand(rest)
        })?;
    }
    let callee = if keyword.is_empty() { name.into() } else { format_smolstr!("{keyword} {name}") };
    Ok((rest, Op::Call(Box::new(Call { callee, labels }))))
}

/// Reads up to an argument's value, and gives the words before it.
fn argument(input: &str) -> ParseResult<'_, &str> {
    let mut rest = input.trim_ascii_start();
    // A label such as `r1` looks like a register, but no comma follows it.
    let ends_argument = |after: &str| {
        let after = after.trim_ascii_start();
        after.is_empty() || after.starts_with([',', '/'])
    };
    while !operand(rest).is_ok_and(|(after, _)| ends_argument(after)) {
        (rest, _) = expect("a value such as %1", word)(rest)?;
        (rest, ()) = blank(rest)?;
    }
    Ok((rest, input[..input.len() - rest.len()].trim_ascii()))
}

/// Completes the callees whose names hold spaces. In `call any hit %1`, `hit` has been read as a
/// label. Only the declarations, which may come later, tell that it is part of the function's name.
pub fn restore_spaced_callees(shader: &mut Shader) {
    if !shader.functions.values().any(|function| function.name.contains(' ')) {
        return;
    }
    let declared: FxHashSet<SmolStr> =
        shader.functions.values().map(|function| function.name.clone()).collect();
    for id in shader.functions.ids() {
        let function = &mut shader.functions[id];
        for id in function.arena().ids() {
            if let Op::Call(call) = &mut function[id].op {
                extend_callee(call, &declared);
            }
        }
    }
}

/// Moves words from the first label to the callee, to make the longest name that is declared.
fn extend_callee(call: &mut Call, declared: &FxHashSet<SmolStr>) {
    let Some(label) = call.labels.first().cloned() else { return };
    let (_, name) = call.keyword_and_name();
    let spaces = label.match_indices(' ').map(|(space, _)| space);
    let word_ends = spaces.chain([label.len()]).take(MAX_WORDS);
    let is_declared = |&end: &usize| declared.contains(&*format!("{name} {}", &label[..end]));
    if let Some(end) = word_ends.filter(is_declared).last() {
        call.callee = format_smolstr!("{} {}", call.callee, &label[..end]);
        call.labels[0] = label[end..].trim_ascii().into();
    }
}
