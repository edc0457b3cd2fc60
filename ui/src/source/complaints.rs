//! Puts a GLSL compiler's complaints on their source lines.

use crate::text;
use nirscope_core::log::{Diagnostic, Problem};
use std::path::Path;

/// How many errors are shown. Later ones mostly follow from the first.
const SHOWN: usize = 10;

/// The errors in the log of Mesa, glslang or glslc, or all of it if none has a line in this file.
pub fn located(path: &Path, source: &str, log: &str) -> String {
    let file = path.display().to_string();
    let quoted = |(line, column, message): (u32, Option<usize>, &str)| {
        let text = source.lines().nth((line as usize).checked_sub(1)?)?;
        let column = column.map_or(text.len() - text.trim_start().len(), |c| c.saturating_sub(1));
        let mut diagnostic = Diagnostic::new(Problem::Unreadable, line, message.trim());
        diagnostic.excerpt = Some((text.into(), column.min(text.len())));
        Some(text::diagnostic(&file, &diagnostic))
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let errors = log.lines().filter_map(|line| of_mesa(line).or_else(|| of_glslang(line, &name)));
    let errors = Vec::from_iter(errors.filter_map(quoted).take(SHOWN));
    if errors.is_empty() { format!("{file}: {}", log.trim()) } else { errors.join("\n") }
}

/// Such as `0:12(5): error: …`.
fn of_mesa(line: &str) -> Option<(u32, Option<usize>, &str)> {
    let (place, message) = line.split_once("): ")?;
    let (number, column) = place.split_once(':')?.1.split_once('(')?;
    let message = message.trim_start_matches("preprocessor ").strip_prefix("error: ")?;
    // Each overload of a function that was called wrongly follows as an indented error of its own,
    // and those would crowd out the real ones.
    if message.starts_with(' ') {
        return None;
    }
    Some((number.parse().ok()?, column.parse().ok(), message.trim_end_matches("; candidates are:")))
}

/// Such as `ERROR: a.frag:12: …`, or `a.frag:12: error: …` from glslc.
fn of_glslang<'a>(line: &'a str, name: &str) -> Option<(u32, Option<usize>, &'a str)> {
    let place = line.trim_start_matches("ERROR: ").strip_prefix(name)?.strip_prefix(':')?;
    let (number, message) = place.split_once(": ")?;
    if message.starts_with("warning") || message.contains("compilation terminated") {
        return None;
    }
    Some((number.parse().ok()?, None, message.trim_start_matches("error: ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compiler_s_error_is_shown_on_its_line() {
        let shown = |log| located(Path::new("dir/a.frag"), "void main() {\n  x = y;\n}\n", log);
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
