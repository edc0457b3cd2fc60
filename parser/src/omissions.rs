//! Reads what an excerpt says about the code that it leaves out.

use crate::builder::{Builder, TooDeep};
use crate::instruction::{Destination, destination};
use crate::operand::{OperandName, operand, swizzle};
use crate::quote::{has_ellipsis, is_code, is_ellipsis};
use crate::registers::LegacyRegisters;
use crate::syntax::without_divergence;
use nirscope_core::ir::{Instr, InstrId, Op, Shape};
use smol_str::SmolStr;

/// An excerpt may start this deep inside ifs. Any further `else` is a gap.
const MAX_ENCLOSING_IFS: usize = 64;

#[derive(Default)]
pub struct Omissions {
    /// The code has no `impl` line, so it may start inside ifs and loops.
    pub is_headless: bool,
    /// How many ifs the excerpt has been found to start inside of.
    enclosing_ifs: usize,
}

impl Omissions {
    /// Reads a line that has `...` for an instruction, a user or a condition, or that closes what
    /// the excerpt never opened. Returns false for any other line, which the caller must read.
    pub fn try_read(
        &mut self,
        builder: &mut Builder,
        registers: &LegacyRegisters,
        line: &str,
    ) -> bool {
        if self.is_headless && builder.innermost_construct().is_none() && line.starts_with('}') {
            builder.add_gap("");
            if !line.contains("else") || self.enclosing_ifs >= MAX_ENCLOSING_IFS {
                return true;
            }
            self.enclosing_ifs += 1;
            enclose_in_if(builder);
            registers.hoist_declarations(builder);
        }
        if !builder.is_excerpt && !may_omit(line) {
            return false;
        }
        if is_ellipsis(line) {
            builder.add_gap(comment_of(line));
        } else if let Some(number) = marked_result(line) {
            let value = builder.numbered_value(number);
            builder.append(Instr::new(Op::result(), [value.into()], None));
        } else if let Some(condition) = unreadable_condition(line)
            && (builder.is_excerpt || has_ellipsis(condition))
        {
            if open_if_on_unknown_condition(builder).is_err() {
                return false;
            }
        } else if let Ok((rest, Some(_))) = destination(line)
            && is_ellipsis(rest)
        {
            leave_out(builder, line);
        } else if builder.is_excerpt
            && let Some(numbers) = decimal_constant(line)
        {
            if let Some(input) = leave_out(builder, line) {
                builder.hints.constant_copies.insert(input, numbers.into());
            }
        } else {
            return false;
        }
        builder.is_excerpt = true;
        true
    }
}

/// Whether a line that cannot be read is meant as shorthand. A line that Mesa printed is not.
pub fn is_shorthand(builder: &Builder, line: &str) -> bool {
    let is_printed = is_code(line) || line.starts_with('@') || line.starts_with("intrinsic ");
    has_ellipsis(line) || (builder.is_excerpt && !is_printed)
}

/// Keeps a line only as a comment. If the line defines a value, that becomes an input of the
/// excerpt, and is returned. Any other line becomes a gap.
pub fn leave_out(builder: &mut Builder, line: &str) -> Option<InstrId> {
    builder.is_excerpt = true;
    let is_new = |number| builder.numbered_definition(number).is_none();
    let input = |rest| {
        let comment = if is_ellipsis(rest) { comment_of(rest) } else { rest };
        Instr::new(Op::left_out(comment), [], None)
    };
    match destination(line) {
        Ok((rest, Some(Destination::Value(def, debug_name)))) if is_new(def.number) => {
            Some(builder.define(input(rest), def, debug_name))
        }
        Ok((rest, Some(Destination::Sizeless(def)))) if is_new(def.number) => {
            Some(builder.define_sizeless(input(rest), def))
        }
        _ => {
            builder.add_gap(line);
            None
        }
    }
}

/// Takes the debug name of a value from a use of it, if the excerpt has not defined the value.
/// What follows the use's dot is that name, unless it can be a swizzle.
pub fn record_debug_name(builder: &mut Builder, value: InstrId, suffix: &str) {
    if !builder.is_excerpt || !builder.is_placeholder(value) || swizzle(suffix).is_some() {
        return;
    }
    let name = match suffix.rsplit_once('.') {
        Some((name, letters)) if swizzle(letters).is_some() => name,
        _ => suffix,
    };
    let notes = builder.function[value].notes.get_or_insert_default();
    notes.debug_name.get_or_insert(name.into());
}

fn open_if_on_unknown_condition(builder: &mut Builder) -> Result<(), TooDeep> {
    let input = Instr::new(Op::left_out(""), [], None);
    let condition = builder.define_temporary(input, Shape::new(1, 1));
    builder.open_construct(Op::If(SmolStr::default()), Some(condition.into()))
}

/// Makes all code so far the then-branch of a new if, as an `else` without its `if` shows it to be.
fn enclose_in_if(builder: &mut Builder) {
    builder.discard_pending_gap();
    // The branch must end in a block.
    builder.current_block();
    let branch = std::mem::take(&mut builder.function.layout);
    // No construct is open, so this one cannot be too deep.
    let _ = open_if_on_unknown_condition(builder);
    builder.function.layout.extend(branch);
}

/// Whether an intrinsic has fewer sources than any of its signatures. People drop the sources, and
/// Mesa has added some over the years.
pub fn lacks_sources(op: &Op, count: usize, line: &str) -> bool {
    let Op::Intrinsic(intrinsic) = op else { return false };
    let Some(info) = intrinsic.op.info() else { return false };
    (count == 0 || line.contains("ssa_"))
        && info.signatures.iter().all(|widths| widths.len() > count)
}

/// The number of the value in `... = %9`.
fn marked_result(line: &str) -> Option<u32> {
    let (left, right) = line.split_once(" = ")?;
    if is_ellipsis(left)
        && let Ok(("", operand)) = operand(right)
        && let OperandName::Numbered(number) = operand.name
    {
        return Some(number);
    }
    None
}

/// What follows the keyword of an `if` line whose condition is no operand.
fn unreadable_condition(line: &str) -> Option<&str> {
    let condition = without_divergence(line).strip_prefix("if ")?;
    (condition.ends_with('{') && operand(condition).is_err()).then_some(condition)
}

/// The numbers of a `load_const (1.0, 0.5)`, as people write one.
fn decimal_constant(line: &str) -> Option<&str> {
    let (_, numbers) = line.split_once("= load_const")?;
    let numbers = numbers.trim_ascii().strip_prefix('(')?.strip_suffix(')')?;
    let is_decimal = |number: &str| number.trim_ascii().parse::<f64>().is_ok();
    numbers.split(',').all(is_decimal).then_some(numbers)
}

/// A quick test of whether a line may be an omission, which nearly all of Mesa's own lines fail.
fn may_omit(line: &str) -> bool {
    let starts_as_printed = line
        .starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@' || c == '}')
        || line.starts_with("// ");
    !starts_as_printed
        || line.ends_with(['.', '…', '{'])
        || line.ends_with(".]")
        || line.ends_with("// ...")
}

fn comment_of(line: &str) -> &str {
    line.split_once(" //").map_or("", |(_, comment)| comment.trim_ascii())
}
