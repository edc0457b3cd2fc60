//! The lines outside a body: header fields and declarations.

use crate::syntax::{Reading, fail, glsl_type, identifier, split_at};
use memchr::memmem::find;
use nirscope_core::ir::{Declaration, Field, Mode, Stage, Type, Variable};

pub const STAGE_MARK: &str = "shader: MESA_SHADER_";

pub fn stage(line: &str) -> Option<Stage> {
    let name = line.strip_prefix(STAGE_MARK)?;
    let plain = name.len() < 32 && name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
    (plain && !name.is_empty()).then(|| Stage::named(&name.to_ascii_lowercase()))
}

pub fn field(line: &str) -> Field {
    match split_at(line, |byte| byte == b':') {
        (key, value) if value == ":" || value.starts_with(": ") => {
            Field { key: key.into(), value: Some(value[1..].trim_ascii().into()) }
        }
        _ => Field { key: line.into(), value: None },
    }
}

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

/// What follows `decl_var`. Only `INTERP_MODE_` is sure to be there, so the rest is read from it.
pub fn variable(input: &str, is_local: bool) -> Reading<'_, Variable> {
    let Some(anchor) = find(input.as_bytes(), b"INTERP_") else {
        return short_variable(input, is_local);
    };
    let mut declaration = Declaration::default();
    let (interpolation, mut text) = split_at(&input[anchor..], |byte| byte == b' ');
    let words = input[..anchor].trim_ascii();
    let (flags, mode) = match last_word(words) {
        (_, last) if last.is_empty() || FLAGS.contains(&last) => {
            (words, if is_local { Mode::FunctionTemp } else { Mode::ShaderTemp })
        }
        (flags, mode) => (flags, Mode::named(mode)),
    };
    (declaration.flags, declaration.interpolation) = (flags.into(), interpolation.into());
    if let Some(equals) =
        memchr::memchr(b'=', text.as_bytes()).filter(|&at| text[..at].ends_with(' '))
    {
        declaration.initializer = Some(text[equals + 1..].trim_ascii().into());
        text = text[..equals].trim_ascii_end();
    }
    if let Some(rest) = text.strip_suffix(" compact").filter(|rest| rest.ends_with(')')) {
        (text, declaration.compact) = (rest, true);
    }
    text = location(text, mode, &mut declaration).unwrap_or(text);
    let (qualifiers, ty, name) = type_and_name(text.trim_ascii());
    if ty.is_empty() {
        return fail(&input[input.len()..], "a type and a name");
    }
    declaration.qualifiers = qualifiers.into();
    let (name, ty, declaration) = (name.into(), glsl_type(ty), Some(declaration));
    Ok(("", Variable { name, mode, ty, owner: None, declaration }))
}

/// A declaration as a person writes one: `shader_in vec4 base`, or `float y` for a temporary.
fn short_variable(input: &str, is_local: bool) -> Reading<'_, Variable> {
    let code = input.split_once("//").map_or(input, |(code, _)| code);
    let temporary = if is_local { Mode::FunctionTemp } else { Mode::ShaderTemp };
    let (mode, ty, name) = match Vec::from_iter(code.split_whitespace())[..] {
        [mode, ty, name] => (Mode::known(mode), ty, name),
        [ty, name] => (Some(temporary), ty, name),
        _ => return fail(input, "a mode, a type and a name, as in `decl_var shader_in vec4 base`"),
    };
    let Some(mode) = mode else {
        return fail(input, "a mode such as shader_in, shader_out or uniform");
    };
    let rest = &input[input.find(ty).unwrap_or(0)..];
    if !glsl_type(ty).is_numeric() && !ty.contains("sampler")
        || identifier(name).is_ok_and(|(rest, _)| !rest.is_empty())
    {
        return fail(rest, "a type such as float, ivec2 or vec4[3], and then a name");
    }
    let (name, ty, declaration) = (name.into(), glsl_type(ty), Some(Declaration::default()));
    Ok(("", Variable { name, mode, ty, owner: None, declaration }))
}

/// Splits `readonly highp vec4 tess outer` into qualifiers, a type and a name.
fn type_and_name(text: &str) -> (&str, &str, &str) {
    let (mut rest, mut name) = last_word(text);
    // A few variables have an empty name, which leaves the type last.
    if matches!(last_word(rest).1, "" | "none" | "highp" | "mediump" | "lowp") {
        (rest, name) = (text, "");
    }
    let mut start = 0;
    for word in rest.split(' ') {
        if is_surely_type(word) {
            // The parameters of a cooperative matrix have spaces between them.
            let closing = rest[start..].find('>').filter(|_| word.contains('<'));
            let middle = start + closing.unwrap_or(0);
            let end = middle + split_at(&rest[middle..], |byte| byte == b' ').0.len();
            return (rest[..start].trim_ascii(), &rest[start..end], text[end..].trim_ascii());
        }
        start += word.len() + 1;
    }
    // A struct in lower case looks like a qualifier that is new, so the name is taken as one word.
    let (qualifiers, ty) = last_word(rest);
    (qualifiers, ty, name)
}

/// Access qualifiers, image formats and precisions are all in lower case.
fn is_surely_type(word: &str) -> bool {
    let fits_qualifier = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    !word.bytes().all(fits_qualifier) || Type::named(word).is_numeric()
}

/// Splits what follows `decl_function` into a name, which may hold spaces, and a signature.
pub fn function(text: &str) -> (&str, &str) {
    let end = text.find(" returning ").or_else(|| text.find(" (")).unwrap_or(text.len());
    (&text[..end], text[end..].trim_ascii())
}

/// Takes the parenthesis off the end, unless it is a name such as `(in@w-temp[0])`.
fn location<'a>(text: &'a str, mode: Mode, declaration: &mut Declaration) -> Option<&'a str> {
    let inner = text.strip_suffix(')')?;
    let open = memchr::memrchr(b'(', inner.as_bytes()).filter(|&at| text[..at].ends_with(' '))?;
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

fn last_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii();
    let start = text.bytes().rposition(|byte| byte == b' ').map_or(0, |space| space + 1);
    (text[..start].trim_ascii_end(), &text[start..])
}
