//! Files of small before-and-after cases.
//!
//! A case starts with `== TITLE`. Lines that start with `-` or `+` are in only the earlier or the
//! later shader, and a line that starts with `=> ` is text that the result must contain. Header lines
//! and declarations come first. A case that has no `impl` is the body of `main`.

pub struct Case {
    pub title: String,
    /// The two shaders' text.
    pub sides: [String; 2],
    pub expected: Vec<String>,
}

const STAGE: &str = "shader: MESA_SHADER_FRAGMENT\n";

pub fn cases(text: &str) -> Vec<Case> {
    let cases = text.split("\n== ").skip(1).map(|case| {
        let (title, rest) = case.split_once('\n').unwrap();
        let (expected, lines): (Vec<_>, Vec<_>) = rest.lines().partition(|l| l.starts_with("=> "));
        let side = |other| lines.iter().filter(move |line| !line.starts_with(other)).copied();
        let sides = ['+', '-']
            .map(|other| shader(side(other).map(|l| l.trim_start_matches(['+', '-']).trim())));
        Case {
            title: title.into(),
            sides,
            expected: expected.iter().map(|l| l[3..].into()).collect(),
        }
    });
    cases.collect()
}

fn shader<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> String {
    let text: String = lines.clone().flat_map(|line| [line, "\n"]).collect();
    let stage = if text.starts_with("shader: ") { "" } else { STAGE };
    if text.contains("impl ") {
        return format!("{stage}{text}");
    }
    let is_field = |line: &str| line.split(' ').next().is_some_and(|word| word.ends_with(':'));
    let is_head = |line: &&str| is_field(line) || line.starts_with("decl_var ");
    let head: String = lines.take_while(is_head).flat_map(|line| [line, "\n"]).collect();
    let body = &text[head.len()..];
    format!(
        "{stage}{head}decl_function main () (entrypoint)\nimpl main {{\nblock b0:\n{body}block b99:\n}}\n"
    )
}

/// Reports every case that fails, not only the first.
pub fn check_all(cases: &[Case], result_of: impl Fn(&Case) -> String) {
    let mut failures = Vec::new();
    for case in cases {
        assert!(!case.expected.is_empty(), "{} expects nothing", case.title);
        let result = result_of(case);
        if let Some(missing) = case.expected.iter().find(|expected| !result.contains(*expected)) {
            failures.push(format!("{}: `{missing}` is not in\n{result}", case.title));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
