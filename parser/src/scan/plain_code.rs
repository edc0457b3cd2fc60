//! Passes over the lines of a function's body that cannot change where its dump ends.
//!
//! Those are most of a log's bytes, so they are tested in blocks and not visited one by one.

use crate::prefix::{ESCAPE, NO_BREAK_SPACE};
use multiversion::multiversion;
use std::iter::zip;

/// How many bytes are tested at once. The loop over a block has no branch, so it is vectorized.
const BLOCK: usize = 32;

/// Whole lines at the start of some text.
#[derive(Default, PartialEq, Debug)]
pub struct Lines {
    pub bytes: usize,
    pub count: usize,
}

/// Whether a line is indented deeper than its `impl`, and ends in neither a brace nor an ellipsis.
pub fn is_plain_code(line: &[u8], indent: usize) -> bool {
    line.get(indent).is_some_and(|&byte| is_blank(byte))
        && !matches!(line.trim_ascii_end(), [.., b'{' | b'}'] | [.., b'.', b'.'])
}

/// The first lines of a text that are plain code, under an `impl` that is not indented. It
/// stops early at a line that has a brace, an ellipsis or a colour code anywhere.
#[multiversion(targets("x86_64+avx2+popcnt"))]
pub fn leading_plain_code(text: &[u8]) -> Lines {
    if !text.first().is_some_and(|&byte| is_blank(byte)) {
        return Lines::default();
    }
    let mut lines = Lines::default();
    let (blocks, _) = text.as_chunks::<BLOCK>();
    let (shifted_blocks, _) = text[1..].as_chunks::<BLOCK>();
    for (block, shifted) in zip(blocks, shifted_blocks) {
        let mut ends = false;
        let mut newlines = 0u8;
        for (&byte, &next) in zip(block, shifted) {
            ends |= ends_plain_code(byte, next);
            newlines += u8::from(byte == b'\n');
        }
        if ends {
            break;
        }
        lines.bytes += BLOCK;
        lines.count += usize::from(newlines);
    }
    let mut rest = text[lines.bytes..].iter().peekable();
    while let Some(&byte) = rest.next() {
        lines.bytes += 1;
        lines.count += usize::from(byte == b'\n');
        if rest.peek().is_some_and(|&&next| ends_plain_code(byte, next)) {
            break;
        }
    }
    // The line in which the search has ended is not plain, or not whole.
    lines.bytes = memchr::memrchr(b'\n', &text[..lines.bytes]).map_or(0, |newline| newline + 1);
    lines
}

#[inline(always)]
fn ends_plain_code(byte: u8, next: u8) -> bool {
    let is_unindented = (byte == b'\n') & !is_blank(next);
    let is_ellipsis = (byte == b'.') & (next == b'.');
    is_special(byte) | is_unindented | is_ellipsis
}

/// A brace, or a byte that shows a colour code or a no-break space.
fn is_special(byte: u8) -> bool {
    (byte == b'{') | (byte == b'}') | (byte == ESCAPE) | (byte == NO_BREAK_SPACE)
}

fn is_blank(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\t')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_find_the_same_lines_as_the_test_of_one_line() {
        for stop in ["  if %1 {\n", "  }\n", "  ...\n", " \x1b[m\n", "}\n", "\n", "nir_opt_cse\n"] {
            for width in 0..3 * BLOCK {
                let code = format!("\t{}\n  32 %1 = fneg %0.x\n", "x".repeat(width));
                let text = format!("{code}{stop}{code}");
                assert!(code.lines().all(|line| is_plain_code(line.as_bytes(), 0)));
                let expected = Lines { bytes: code.len(), count: 2 };
                assert_eq!(leading_plain_code(text.as_bytes()), expected, "{text}");
            }
        }
    }
}
