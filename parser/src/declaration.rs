//! The lines outside a body: header fields and declarations.

use crate::syntax::{LineResult, fail, identifier, split_at};
use memchr::memmem::find;
use nirscope_core::ir::{Declaration, Field, Mode, Stage, Type, Variable};

pub const STAGE_MARK: &str = "shader: MESA_SHADER_";

pub fn stage(line: &str) -> Option<Stage> {
    let name = line.strip_prefix(STAGE_MARK)?;
    let fits_name = |byte: u8| byte.is_ascii_uppercase() || byte == b'_';
    if name.is_empty() || name.len() >= 32 || !name.bytes().all(fits_name) {
        return None;
    }
    Some(Stage::named(&name.to_ascii_lowercase()))
}

pub fn field(line: &str) -> Field {
    match split_at(line, |byte| byte == b':') {
        (key, value) if value == ":" || value.starts_with(": ") => {
            Field { key: key.into(), value: Some(value[1..].trim_ascii().into()) }
        }
        _ => Field { key: line.into(), value: None },
    }
}

/// The words that may come before the mode of a variable.
const FLAGS: [&str; 12] = [
    "bindless",
    "centroid",
    "sample",
    "patch",
    "invariant",
    "precise",
    "per_view",
    "per_primitive",
    "per_vertex",
    "ray_query",
    "fb_fetch_output",
    "aliased_shared_memory",
];

/// What follows `decl_var`. Of what Mesa prints, only `INTERP_MODE_` is sure to be there, so the
/// other parts are found from its position.
pub fn variable(input: &str, is_local: bool) -> LineResult<'_, Variable> {
    let Some(anchor) = find(input.as_bytes(), b"INTERP_") else {
        return short_variable(input, is_local);
    };
    let (interpolation, mut text) = split_at(&input[anchor..], |byte| byte == b' ');
    let words = input[..anchor].trim_ascii();
    let (flags, mode) = match last_word(words) {
        (_, last) if last.is_empty() || FLAGS.contains(&last) => (words, temporary_mode(is_local)),
        (flags, mode) => (flags, Mode::named(mode)),
    };
    let mut declaration = Declaration {
        flags: flags.into(),
        interpolation: interpolation.into(),
        ..Declaration::default()
    };
    if let Some(equals) = memchr::memchr(b'=', text.as_bytes())
        && text[..equals].ends_with(' ')
    {
        declaration.initializer = Some(text[equals + 1..].trim_ascii().into());
        text = text[..equals].trim_ascii_end();
    }
    if let Some(rest) = text.strip_suffix(" compact")
        && rest.ends_with(')')
    {
        declaration.compact = true;
        text = rest;
    }
    text = strip_location(text, mode, &mut declaration).unwrap_or(text);
    let (qualifiers, ty, name) = type_and_name(text.trim_ascii());
    if ty.is_empty() {
        return fail(&input[input.len()..], "a type and a name");
    }
    declaration.qualifiers = qualifiers.into();
    Ok(declared(name, mode, Type::parse(ty), declaration))
}

fn declared(name: &str, mode: Mode, ty: Type, declaration: Declaration) -> Variable {
    Variable { name: name.into(), mode, ty, owner: None, declaration: Some(declaration) }
}

/// The mode of a variable whose declaration names none.
fn temporary_mode(is_local: bool) -> Mode {
    if is_local { Mode::FunctionTemp } else { Mode::ShaderTemp }
}

/// A declaration as a person writes one: `shader_in vec4 base`, or `float y` for a temporary.
fn short_variable(input: &str, is_local: bool) -> LineResult<'_, Variable> {
    let code = input.split_once("//").map_or(input, |(code, _)| code);
    let (mode, ty, name) = match Vec::from_iter(code.split_whitespace())[..] {
        [mode, ty, name] => (Mode::known(mode), ty, name),
        [ty, name] => (Some(temporary_mode(is_local)), ty, name),
        _ => return fail(input, "a mode, a type and a name, as in `decl_var shader_in vec4 base`"),
    };
    let Some(mode) = mode else {
        return fail(input, "a mode such as shader_in, shader_out or uniform");
    };
    let is_type = Type::parse(ty).is_numeric() || ty.contains("sampler");
    let has_trailing_text = identifier(name).is_ok_and(|(rest, _)| !rest.is_empty());
    if !is_type || has_trailing_text {
        let rest = &input[input.find(ty).unwrap_or(0)..];
        return fail(rest, "a type such as float, ivec2 or vec4[3], and then a name");
    }
    Ok(declared(name, mode, Type::parse(ty), Declaration::default()))
}

/// Splits `readonly highp vec4 tess outer` into qualifiers, a type and a name.
fn type_and_name(text: &str) -> (&str, &str, &str) {
    let (mut rest, mut name) = last_word(text);
    // A few variables have an empty name, which leaves the type last.
    let (_, before_name) = last_word(rest);
    if matches!(before_name, "" | "none" | "highp" | "mediump" | "lowp") {
        rest = text;
        name = "";
    }
    let mut start = 0;
    for word in rest.split(' ') {
        if is_surely_type(word) {
            // The parameters of a cooperative matrix have spaces between them.
            let mut end = start;
            if word.contains('<') {
                end += rest[start..].find('>').unwrap_or(0);
            }
            end += rest[end..].bytes().take_while(|&byte| byte != b' ').count();
            return (rest[..start].trim_ascii(), &rest[start..end], text[end..].trim_ascii());
        }
        start += word.len() + 1;
    }
    // A struct in lower case looks like a qualifier that is new, so the name is taken as one word.
    let (qualifiers, ty) = last_word(rest);
    (qualifiers, ty, name)
}

/// Whether a word cannot be a qualifier: access qualifiers, image formats and precisions are all in
/// lower case.
fn is_surely_type(word: &str) -> bool {
    let fits_qualifier = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    !word.bytes().all(fits_qualifier) || Type::named(word).is_numeric()
}

/// Splits what follows `decl_function` into a name, which may hold spaces, and a signature.
pub fn function(text: &str) -> (&str, &str) {
    let end = text.find(" returning ").or_else(|| text.find(" (")).unwrap_or(text.len());
    (&text[..end], text[end..].trim_ascii())
}

/// Moves the `(location, driver location, binding)` at the end of a text into `declaration`, and
/// returns the text before it. Returns `None` if the parenthesis is a name, as `(in@w-temp[0])` is.
fn strip_location<'a>(text: &'a str, mode: Mode, declaration: &mut Declaration) -> Option<&'a str> {
    let inner = text.strip_suffix(')')?;
    let open = memchr::memrchr(b'(', inner.as_bytes())?;
    if !text[..open].ends_with(' ') {
        return None;
    }
    let mut pieces = inner[open + 1..].split(',').map(str::trim_ascii);
    let location = pieces.next()?;
    match (pieces.next(), pieces.next()) {
        (Some(driver), Some(binding)) => {
            declaration.assigned = Some((driver.parse().ok()?, binding.parse().ok()?));
        }
        _ if mode == Mode::System => {}
        _ => return None,
    }
    declaration.location = Some(location.into());
    Some(&text[..open])
}

/// Splits a text into all but its last word, and that word.
fn last_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii();
    let start = text.bytes().rposition(|byte| byte == b' ').map_or(0, |space| space + 1);
    (text[..start].trim_ascii_end(), &text[start..])
}
