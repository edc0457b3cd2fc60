//! Puts a GLSL compiler's errors on their source lines.

use crate::text;
use nirscope_core::log::{Diagnostic, Problem};
use std::path::Path;

/// How many errors are shown. Later ones mostly follow from the first.
const SHOWN: usize = 10;

/// An error that a compiler reports, with its line and column counted from 1.
struct GlslError<'a> {
    line: u32,
    column: Option<usize>,
    message: &'a str,
}

/// Shows each error in the log of Mesa, glslang or glslc with its source line. Gives the whole log
/// if no error has a line in this file.
pub fn quote_errors(path: &Path, source: &str, log: &str) -> String {
    let file = path.display().to_string();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let errors = log.lines().filter_map(|line| of_mesa(line).or_else(|| of_glslang(line, &name)));
    let quoted = Vec::from_iter(errors.filter_map(|error| error.quote(&file, source)).take(SHOWN));
    if quoted.is_empty() { format!("{file}: {}", log.trim()) } else { quoted.join("\n") }
}

impl GlslError<'_> {
    /// Gives `None` if the source has no such line.
    fn quote(&self, file: &str, source: &str) -> Option<String> {
        let code = source.lines().nth((self.line as usize).checked_sub(1)?)?;
        let indent = code.len() - code.trim_start().len();
        let offset = self.column.map_or(indent, |column| column.saturating_sub(1));
        let mut diagnostic = Diagnostic::new(Problem::Unreadable, self.line, self.message.trim());
        diagnostic.excerpt = Some((code.into(), offset.min(code.len())));
        Some(text::diagnostic(file, &diagnostic))
    }
}

/// Reads a line such as `0:12(5): error: …`.
fn of_mesa(line: &str) -> Option<GlslError<'_>> {
    let (place, message) = line.split_once("): ")?;
    let (_, position) = place.split_once(':')?;
    let (number, column) = position.split_once('(')?;
    let message = message.trim_start_matches("preprocessor ").strip_prefix("error: ")?;
    // Each overload of a function that was called wrongly follows as an indented error of its own,
    // and those would crowd out the real ones.
    if message.starts_with(' ') {
        return None;
    }
    let message = message.trim_end_matches("; candidates are:");
    Some(GlslError { line: number.parse().ok()?, column: column.parse().ok(), message })
}

/// Reads a line such as `ERROR: a.frag:12: …`, or `a.frag:12: error: …` from glslc.
fn of_glslang<'a>(line: &'a str, name: &str) -> Option<GlslError<'a>> {
    let place = line.trim_start_matches("ERROR: ").strip_prefix(name)?.strip_prefix(':')?;
    let (number, message) = place.split_once(": ")?;
    if message.starts_with("warning") || message.contains("compilation terminated") {
        return None;
    }
    let message = message.trim_start_matches("error: ");
    Some(GlslError { line: number.parse().ok()?, column: None, message })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compiler_s_error_is_shown_on_its_line() {
        let shown =
            |log| quote_errors(Path::new("dir/a.frag"), "void main() {\n  x = y;\n}\n", log);
        let expected = "dir/a.frag:2: error: no y\n      x = y;\n      ^";
        assert_eq!(shown("0:1(1): warning: hm\n0:2(3): error: no y\n"), expected);
        assert_eq!(
            shown("ERROR: a.frag:2: no y\nERROR: a.frag:2: '' : compilation terminated"),
            expected
        );
        assert_eq!(
            shown("0:2(3): error: no y; candidates are:\n0:2(3): error:    float y(vec2)\n"),
            expected
        );
        assert_eq!(shown("a.frag:2: error: no y\n1 error generated."), expected);
        assert_eq!(shown("ERROR: b.h:2: no y"), "dir/a.frag: ERROR: b.h:2: no y");
        assert_eq!(shown("0:90(3): error: no y"), "dir/a.frag: 0:90(3): error: no y");
    }
}
