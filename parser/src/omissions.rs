//! Reads what an excerpt says about the code that it leaves out.

use crate::body::Body;
use crate::instruction::{Target, target};
use crate::quote::{has_ellipsis, is_code, is_ellipsis};
use crate::syntax::{Name, divergence, operand, swizzle};
use nirscope_core::ir::{Block, Hints, Instr, InstrId, Node, Op, Shape};

/// An excerpt may start this deep inside ifs. Any further `else` is a gap.
const MAX_ENCLOSING: usize = 64;

#[derive(Default)]
pub struct Omissions {
    /// It has no `impl` line, or a `...` has been seen.
    pub is_excerpt: bool,
    pub is_headless: bool,
    /// Its values are named like `ssa_1`, so it may be very old.
    pub has_old_names: bool,
    pub hints: Hints,
    /// How many ifs it has been found to start inside of.
    enclosing_ifs: usize,
    /// The line and the text of a gap, which waits so that it can go after a block's label.
    gap: Option<(u32, String)>,
}

impl Body {
    /// Takes a line that has `...` for an instruction, a reader or a condition, or that closes what
    /// the excerpt never opened. Tells whether it was one.
    pub fn read_omission(&mut self, line: &str) -> bool {
        if self.omissions.is_headless && self.open.is_empty() && line.starts_with('}') {
            self.note_gap("");
            if !line.contains("else") || self.omissions.enclosing_ifs >= MAX_ENCLOSING {
                return true;
            }
            self.enclose_in_if();
        }
        if !self.omissions.is_excerpt && !may_omit(line) {
            return false;
        }
        let plain = divergence(line).map_or(line, |(rest, _)| rest);
        if is_ellipsis(line) {
            self.note_gap(comment_of(line));
        } else if let Some((_, value)) =
            line.split_once(" = ").filter(|(left, _)| is_ellipsis(left))
            && let Ok(("", operand)) = operand(value)
            && let Name::Value(number) = operand.name
        {
            let value = self.value(number);
            self.append(Instr::new(Op::result(), [value.into()], None));
        } else if let Some(condition) = plain.strip_prefix("if ").filter(|rest| rest.ends_with('{'))
            && operand(condition).is_err()
            && (self.omissions.is_excerpt || has_ellipsis(condition))
        {
            let condition = self.unknown_condition();
            if self.open_construct("{", Op::If, &[condition.into()]).is_err() {
                return false;
            }
        } else if let Ok((rest, Some(_))) = target(line)
            && is_ellipsis(rest)
        {
            self.leave_out(line);
        } else if let Some(numbers) = decimal_constant(line).filter(|_| self.omissions.is_excerpt) {
            if let Some(id) = self.leave_out(line) {
                self.omissions.hints.copies.insert(id, numbers.into());
            }
        } else {
            return false;
        }
        self.omissions.is_excerpt = true;
        true
    }

    /// Whether a line that cannot be read is meant as shorthand. One that Mesa printed is not.
    pub fn is_informal(&self, line: &str) -> bool {
        let is_printed = is_code(line) || line.starts_with('@') || line.starts_with("intrinsic ");
        has_ellipsis(line) || self.omissions.is_excerpt && !is_printed
    }

    /// Keeps a line as a comment, on a gap or, if it defines a value, on the input that is returned.
    pub fn leave_out(&mut self, line: &str) -> Option<InstrId> {
        self.omissions.is_excerpt = true;
        let (rest, def, debug_name, is_sized) = match target(line) {
            Ok((rest, Some(Target::Value(def, name)))) => (rest, Some(def), name, true),
            Ok((rest, Some(Target::Sizeless(def)))) => (rest, Some(def), "", false),
            _ => ("", None, "", false),
        };
        let Some(def) = def.filter(|def| !self.is_defined(def.number)) else {
            self.note_gap(line);
            return None;
        };
        let comment = if is_ellipsis(rest) { comment_of(rest) } else { rest };
        let id = self.define(Instr::new(Op::left_out(comment), [], None), def, debug_name);
        if !is_sized {
            self.omissions.hints.sizeless.push(id);
        }
        Some(id)
    }

    /// What follows the dot of a value from outside is its debug name, unless it can be a swizzle.
    pub fn note_debug_name(&mut self, value: InstrId, suffix: &str) {
        if self.omissions.is_excerpt
            && self.function.block_of(value).is_none()
            && swizzle(suffix).is_none()
        {
            let name = suffix.rsplit_once('.').filter(|(_, letters)| swizzle(letters).is_some());
            let name = name.map_or(suffix, |(name, _)| name);
            self.function[value]
                .notes
                .get_or_insert_default()
                .debug_name
                .get_or_insert(name.into());
        }
    }

    fn note_gap(&mut self, comment: &str) {
        if self.omissions.gap.as_ref().is_some_and(|(_, waiting)| !waiting.is_empty()) {
            self.place_gap();
        }
        self.omissions.gap = Some((self.line, comment.into()));
    }

    pub fn place_gap(&mut self) {
        let Some((line, comment)) = self.omissions.gap.take() else { return };
        let block = self.current_block();
        // Whatever follows a jump is in another block.
        if self
            .function
            .last_in(block)
            .is_some_and(|id| matches!(self.function[id].op, Op::Jump(_)))
        {
            let next = self.function.blocks.push(Block::numbered(u32::MAX));
            self.function.layout.push(Node::Block(next));
        }
        let block = self.current_block();
        let gap =
            self.function.create(Instr { line, ..Instr::new(Op::left_out(&comment), [], None) });
        self.function.insert(gap, block, None);
    }

    /// For an if or a loop that an excerpt ends in the middle of.
    pub fn leave_out_the_rest(&mut self) {
        if self.omissions.is_excerpt {
            self.place_gap();
            let block = self.current_block();
            self.function.end_with_gap(block);
        }
    }

    fn unknown_condition(&mut self) -> InstrId {
        self.invent(Instr::new(Op::left_out(""), [], None), Shape::new(1, 1))
    }

    /// An `else` without its `if` shows that all code so far was in the then-branch.
    fn enclose_in_if(&mut self) {
        self.omissions.gap = None;
        self.omissions.enclosing_ifs += 1;
        self.current_block();
        let branch = std::mem::take(&mut self.function.layout);
        let condition = self.unknown_condition();
        let _ = self.open_construct("{", Op::If, &[condition.into()]);
        self.function.layout.extend(branch);
        self.hoist_registers();
    }
}

/// People drop an intrinsic's sources, and Mesa has added some over the years.
pub fn lacks_sources(op: &Op, count: usize, line: &str) -> bool {
    let Op::Intrinsic(intrinsic) = op else { return false };
    let Some(info) = intrinsic.op.info() else { return false };
    (count == 0 || line.contains("ssa_"))
        && info.signatures.iter().all(|widths| widths.len() > count)
}

/// The numbers of a `load_const (1.0, 0.5)`, as people write one.
fn decimal_constant(line: &str) -> Option<&str> {
    let (_, numbers) = line.split_once("= load_const")?;
    let numbers = numbers.trim_ascii().strip_prefix('(')?.strip_suffix(')')?;
    let is_decimal = |number: &str| number.trim_ascii().parse::<f64>().is_ok();
    numbers.split(',').all(is_decimal).then_some(numbers)
}

/// A quick test that nearly all of Mesa's own lines fail.
fn may_omit(line: &str) -> bool {
    !line.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@' || c == '}')
        && !line.starts_with("// ")
        || line.ends_with(['.', '…', '{'])
        || line.ends_with(".]")
        || line.ends_with("// ...")
}

fn comment_of(line: &str) -> &str {
    line.split_once(" //").map_or("", |(_, comment)| comment.trim_ascii())
}
