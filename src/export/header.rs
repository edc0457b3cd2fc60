//! The lines of a header that say how the shader runs. Those that Mesa gathers from the code are
//! left out.

use super::cpp::{CppWriter, Refused, word};
use crate::ir::{Field, Shader, Stage};

pub(super) fn stage(shader: &Shader) -> Refused<String> {
    if shader.stage == Stage::Unknown {
        return Err("the text has no header, so its stage is not known".into());
    }
    Ok(format!("MESA_SHADER_{}", word(shader.stage.name())?.to_ascii_uppercase()))
}

pub(super) fn write(cpp: &mut CppWriter, shader: &Shader) -> Refused<()> {
    for Field { key, value } in &shader.header {
        let Some(value) = value.as_deref() else { continue };
        match (key.as_str(), value) {
            ("max_subgroup_size", "128") | ("min_subgroup_size", "1") => {}
            ("workgroup_size" | "workgroup-size", _) => workgroup_size(cpp, value),
            ("prev_stage" | "next_stage", _) if value.starts_with("MESA_SHADER_") => {
                cpp.line(format_args!("b->shader->info.{key} = {};", word(value)?));
            }
            ("input_primitive" | "output_primitive", _) if value != "UNKNOWN" => {
                cpp.line(format_args!("b->shader->info.gs.{key} = MESA_PRIM_{};", word(value)?));
            }
            _ => {
                if let Some(member) = member(key)
                    && is_nonzero_literal(value)
                {
                    cpp.line(format_args!("b->shader->{member} = {value};"));
                }
            }
        }
    }
    Ok(())
}

/// The member of `nir_shader` that holds a key of the header.
fn member(key: &str) -> Option<String> {
    Some(match key {
        "float_controls_execution_mode"
        | "shared_size"
        | "task_payload_size"
        | "api_subgroup_size"
        | "min_subgroup_size"
        | "max_subgroup_size"
        | "io_lowered" => format!("info.{key}"),
        "vertices_in" | "vertices_out" | "invocations" => format!("info.gs.{key}"),
        "tcs_vertices_out" => format!("info.tess.{key}"),
        "max_vertices_out" | "max_primitives_out" => format!("info.mesh.{key}"),
        "ptr_size" => format!("info.cs.{key}"),
        "scratch" => "scratch_size".into(),
        _ => return None,
    })
}

/// Whether a value is `true` or a number other than 0, and so differs from the default.
fn is_nonzero_literal(value: &str) -> bool {
    let number = match value.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => value.parse(),
    };
    value == "true" || number.is_ok_and(|number| number != 0)
}

fn workgroup_size(cpp: &mut CppWriter, value: &str) {
    let sizes = value.split([',', ' ']).filter_map(|size| size.parse::<u16>().ok());
    for (axis, size) in sizes.take(3).enumerate().filter(|&(_, size)| size != 1) {
        cpp.line(format_args!("b->shader->info.workgroup_size[{axis}] = {size};"));
    }
    if value.contains("variable") {
        cpp.line("b->shader->info.workgroup_size_variable = true;");
    }
}
