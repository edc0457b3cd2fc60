//! Tells the name of a pass, and a heading, from other text.

use memchr::memmem::Finder;
use std::sync::LazyLock;

/// A longer line is not taken for a name.
const MAX_IDENTIFIER: usize = 127;

/// Whether each byte can be part of a C++ name.
const IS_NAME_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b':';
        byte += 1;
    }
    table
};

/// The line with which Mesa's validator starts its complaint.
pub struct FailedValidation<'a> {
    pub pass: Option<&'a str>,
}

/// A C identifier, or a C++ one with its namespaces.
pub fn identifier(line: &[u8]) -> Option<&str> {
    if line.len() > MAX_IDENTIFIER || !line.iter().all(|&byte| IS_NAME_BYTE[usize::from(byte)]) {
        return None;
    }
    let name = str::from_utf8(line).ok()?;
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && memchr::memchr(b':', word.as_bytes()).is_none()
    };
    (is_word(name) || name.split("::").all(is_word)).then_some(name)
}

/// A function's name, perhaps inside a macro that picks one for each GPU, as in `GENX(a_pass)`.
pub fn pass_name(line: &[u8]) -> Option<&str> {
    let Some(call) = line.strip_suffix(b")") else { return function_name(line) };
    let open = call.iter().position(|&byte| !IS_NAME_BYTE[usize::from(byte)])?;
    if call[open] != b'(' {
        return None;
    }
    identifier(&call[..open])?;
    function_name(&call[open + 1..])?;
    str::from_utf8(line).ok()
}

/// An identifier with an underscore or a namespace, which a lone word of the program's output lacks.
fn function_name(line: &[u8]) -> Option<&str> {
    let name = identifier(line)?;
    let is_snake_case = line[0].is_ascii_lowercase() && line.contains(&b'_');
    (is_snake_case || name.contains("::")).then_some(name)
}

/// Reads a line such as `NIR validation failed after nir_opt_cse in ../src/foo.c:12`.
pub fn failed_validation(line: &[u8]) -> Option<FailedValidation<'_>> {
    const COMPLAINT: &str = "NIR validation failed";
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(COMPLAINT));
    let rest = &line[FINDER.find(line)? + COMPLAINT.len()..];
    let word =
        rest.strip_prefix(b" after ").and_then(|rest| rest.split(|&byte| byte == b' ').next());
    Some(FailedValidation { pass: word.and_then(|word| identifier(word).or(pass_name(word))) })
}

/// Mesa prints a pass's snapshot right under its name, so other text above a dump is a driver's
/// heading, unless it is a complaint that the pass made while it ran.
pub fn is_heading(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line).to_ascii_lowercase();
    !line.is_empty() && !["warning", "error", "finishme"].iter().any(|word| line.contains(word))
}

/// The pass in a heading such as `After nir_opt_cse:` or `// nir_opt_cse`.
pub fn pass_in_heading(line: &str) -> Option<&str> {
    let line = line.trim_matches(['/', '*', '#', ':', '=', '-', '`', ' ']);
    let name = ["After ", "after "].iter().find_map(|word| line.strip_prefix(word)).unwrap_or(line);
    function_name(name.trim_matches(['`', '(', ')']).as_bytes())
        .filter(|name| name.contains("nir_"))
}
