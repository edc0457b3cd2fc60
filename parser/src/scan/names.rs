//! Tells the name of a pass, and a heading, from other text.

/// A C identifier, or a C++ one with its namespaces.
pub fn identifier(line: &[u8]) -> Option<&str> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() | (*byte == b'_') | (*byte == b':');
    // Without a branch for each byte, the compiler checks many at once.
    if line.len() >= 128 || !line.iter().fold(true, |plain, byte| plain & is_plain(byte)) {
        return None;
    }
    let name = str::from_utf8(line).ok()?;
    let is_word = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(':');
    (is_word(name) || name.split("::").all(is_word)).then_some(name)
}

/// A function's name, perhaps inside a macro that picks one for each GPU, as in `GENX(a_pass)`.
pub fn pass_name(line: &[u8]) -> Option<&str> {
    let Some(call) = line.strip_suffix(b")") else { return function_name(line) };
    let open = memchr::memchr(b'(', call)?;
    identifier(&call[..open])?;
    function_name(&call[open + 1..])?;
    str::from_utf8(line).ok()
}

/// A lone word of the program's own output is not like a function's name.
fn function_name(line: &[u8]) -> Option<&str> {
    identifier(line).filter(|name| {
        name.starts_with(char::is_lowercase) && name.contains('_') || name.contains("::")
    })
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
