//! Variables, with their qualifiers and initializers.

use super::cpp::{CppWriter, FixturePart, Refused, enumerator, list, string, word};
use super::indices;
use super::types::Types;
use crate::ir::{Base, Declaration, Mode, Stage, Swizzle, Variable, from_float};

/// Declares a variable, and gives its name in C++. A local goes into the function being built.
pub(super) fn declare(
    cpp: &mut CppWriter,
    types: &Types,
    stage: Stage,
    variable: &Variable,
    is_used: bool,
) -> Refused<String> {
    let name = cpp.fresh_name(&variable.name, "var");
    let arguments = list([types.spell(&variable.ty)?, string(&variable.name)]);
    let creation = match variable.mode {
        Mode::FunctionTemp => format!("nir_local_variable_create(b->impl, {arguments})"),
        other => format!("nir_variable_create(b->shader, {}, {arguments})", mode(other.name())?),
    };
    let attribute = if is_used { "" } else { "UNUSED " };
    cpp.line(format_args!("{attribute}nir_variable *{name} = {creation};"));
    let settings = match &variable.declaration {
        Some(declaration) => settings(stage, variable, declaration)?,
        None if matches!(variable.mode, Mode::ShaderIn | Mode::ShaderOut) => {
            cpp.fill_in("its location and qualifiers. The dump does not declare this variable.");
            vec![("location", "-1".into())]
        }
        None => Vec::new(),
    };
    for (member, value) in settings {
        cpp.line(format_args!("{name}->data.{member} = {value};"));
    }
    if let Some(text) = variable.initializer() {
        initialize(cpp, &name, variable, text)?;
    }
    Ok(name)
}

/// The `nir_variable_mode` for one mode, or for several such as `shared|global`.
pub(super) fn mode(text: &str) -> Refused<String> {
    let enumerator = |name| {
        Ok(match name {
            "system" => "nir_var_system_value".into(),
            "pixel_local" => "nir_var_mem_pixel_local_inout".into(),
            "shader_in" | "shader_out" | "uniform" | "image" | "shader_temp" | "function_temp"
            | "shader_call_data" | "ray_hit_attrib" => format!("nir_var_{name}"),
            _ => format!("nir_var_mem_{}", word(name)?),
        })
    };
    Ok(text.split('|').map(enumerator).collect::<Refused<Vec<_>>>()?.join(" | "))
}

/// A slot's name, or its number where Mesa has no name for it.
pub(super) fn location(text: &str) -> Refused<&str> {
    if text.parse::<u32>().is_ok() {
        return Ok(text);
    }
    if text == "UNKNOWN" {
        return Err("the dump gives neither a name nor a number for this slot".into());
    }
    enumerator(text, &["VERT_ATTRIB_", "VARYING_SLOT_", "FRAG_RESULT_", "SYSTEM_VALUE_"])
}

/// The members of `data` that differ from what `nir_variable_create` gives.
fn settings<'a>(
    stage: Stage,
    variable: &Variable,
    declaration: &'a Declaration,
) -> Refused<Vec<(&'a str, String)>> {
    let mut settings = Vec::new();
    if let Some(text) = &declaration.location {
        let (slot, lanes) = text.split_once('.').unwrap_or((text, ""));
        match slot {
            "0" => {}
            "~0" | "UNKNOWN" => settings.push(("location", "-1".into())),
            _ => settings.push(("location", location(slot)?.into())),
        }
        if let Some(first_lane @ 1..) = lanes.chars().next().and_then(Swizzle::lane_named) {
            settings.push(("location_frac", first_lane.to_string()));
        }
    }
    let (driver_location, binding) = declaration.assigned.unwrap_or_default();
    for (member, number) in [("driver_location", driver_location), ("binding", binding)] {
        if number != 0 {
            settings.push((member, number.to_string()));
        }
    }
    let is_varying = match variable.mode {
        Mode::ShaderIn => !matches!(stage, Stage::Vertex | Stage::Kernel),
        Mode::ShaderOut => stage != Stage::Fragment,
        _ => false,
    };
    let default = if is_varying { "INTERP_MODE_SMOOTH" } else { "INTERP_MODE_NONE" };
    if ![default, ""].contains(&declaration.interpolation.as_str()) {
        let interpolation = enumerator(&declaration.interpolation, &["INTERP_MODE_"])?;
        settings.push(("interpolation", interpolation.into()));
    }
    for flag in declaration.flags.split_whitespace() {
        settings.push((word(flag)?, "true".into()));
    }
    if declaration.compact {
        settings.push(("compact", "true".into()));
    }
    let mut access = Vec::new();
    for qualifier in declaration.qualifiers.split_whitespace() {
        match qualifier {
            "none" => {}
            "highp" => settings.push(("precision", "GLSL_PRECISION_HIGH".into())),
            "mediump" => settings.push(("precision", "GLSL_PRECISION_MEDIUM".into())),
            "lowp" => settings.push(("precision", "GLSL_PRECISION_LOW".into())),
            // Of these words, only a format has a digit.
            _ if qualifier.contains(|c: char| c.is_ascii_digit()) => {
                settings.push(("image.format", indices::format(qualifier)?));
            }
            _ => access.push(indices::access_flag(qualifier)?),
        }
    }
    if !access.is_empty() {
        settings.push(("access", access.join(" | ")));
    }
    Ok(settings)
}

fn initialize(cpp: &mut CppWriter, name: &str, variable: &Variable, text: &str) -> Refused<()> {
    cpp.need(FixturePart::Initialize);
    if text == "null" {
        cpp.line(format_args!("initialize({name}, {{}});"));
        return Ok(());
    }
    let unknown = || format!("the dump does not give the initializer of {} in full", variable.name);
    let numeric = variable.ty.numeric().ok_or_else(unknown)?;
    let words = Vec::from_iter(text.split(['{', '}', ',', ' ']).filter(|word| !word.is_empty()));
    let lanes = u64::from(numeric.rows) * u64::from(numeric.columns);
    // Mesa prints only the first component of a vector of 64-bit integers.
    if words.len() as u64 != variable.ty.elements().saturating_mul(lanes) {
        return Err(unknown());
    }
    let bits = |word: &&str| match (numeric.base, numeric.bits) {
        (Base::Bool, _) => Some((*word == "true").to_string()),
        (Base::Float, 32) if let Ok(value) = word.parse::<f32>() => Some(if value.is_finite() {
            format!("fui({value:?}f)")
        } else {
            format!("{:#x}", value.to_bits())
        }),
        (Base::Float, size) => Some(format!("{:#x}", from_float(word.parse().ok()?, size))),
        _ => Some(format!("{:#x}", u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()?)),
    };
    let values = words.iter().map(bits).collect::<Option<Vec<_>>>().ok_or_else(unknown)?;
    // A number with four decimals or fewer is taken to be as its author wrote it.
    if numeric.base == Base::Float && words.iter().any(|word| !word.ends_with("00")) {
        cpp.fill_in("the exact floats, if they matter. The dump rounds them to six decimals.");
    }
    cpp.line(format_args!("initialize({name}, {{{}}});", list(values)));
    Ok(())
}
