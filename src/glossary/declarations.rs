//! Plain words for the types, slots and stages in declarations.

use super::WordKind;
use crate::ir::{Base, Numeric, Type};

/// A GLSL type, such as `vec4`, `mat3[2]` or `sampler2D`.
pub(super) fn of_type(name: &str) -> String {
    let ty = Type::parse(name);
    let mut meaning = if let Some(numeric) = ty.numeric() {
        of_numeric(numeric)
    } else if is_opaque(&ty)
        && let Some(meaning) = WordKind::Type.meaning_by_part(&ty.name)
    {
        meaning.into()
    } else {
        "a struct or a block, whose members have names".into()
    };
    for length in ty.lengths.iter().rev() {
        meaning = match length {
            0 => format!("an array of any length, each element of which is {meaning}"),
            _ => format!("an array of {length} elements, each of which is {meaning}"),
        };
    }
    format!("A type: {meaning}.")
}

fn of_numeric(Numeric { base, bits, rows, columns }: Numeric) -> String {
    let kind = match base {
        Base::Bool => "boolean".into(),
        Base::Float => format!("{bits}-bit float"),
        Base::Int => format!("signed {bits}-bit integer"),
        Base::Uint => format!("unsigned {bits}-bit integer"),
    };
    match (rows, columns) {
        (1, 1) => format!("one {kind}"),
        (_, 1) => format!("a vector of {rows} {kind}s"),
        _ => format!("a matrix of {kind}s, with {columns} columns and {rows} rows"),
    }
}

/// A location such as `VARYING_SLOT_VAR0.xy`.
pub(super) fn of_slot(location: &str) -> Option<String> {
    let (slot, components) = location.split_once('.').unwrap_or((location, ""));
    let meaning = WordKind::Slot.meaning_by_part(slot)?;
    if components.is_empty() || !components.chars().all(|letter| "xyzw".contains(letter)) {
        return Some(meaning.into());
    }
    Some(format!("{meaning} A slot has four components, and this takes {components}."))
}

/// Whether a type is a sampler, texture, image or atomic counter. A struct may have `sampler` or
/// `image` in its name too, so the rest of the name must be a built-in type's.
fn is_opaque(ty: &Type) -> bool {
    let dimensions = ["1D", "2D", "3D", "Cube", "Buffer", "ExternalOES"];
    let stems = ["sampler", "texture", "image"];
    let name = ty.name.as_str();
    let has_dimension = |stem| match name.split_once(stem) {
        Some((prefix, rest)) => {
            prefix.len() <= 3 && dimensions.iter().any(|dimension| rest.starts_with(dimension))
        }
        None => false,
    };
    matches!(name, "sampler" | "samplerShadow" | "atomic_uint")
        || stems.into_iter().any(has_dimension)
}
