//! Writes stub shaders for the stages that a Vulkan pipeline lacks.
//!
//! A driver links the stages: it removes an output that nothing reads, and folds an input that is
//! constant. So a stub reads every output, and writes values that the compiler cannot know.

use super::ShaderStage;
use super::spirv::{Module, Scalar, Varying};
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Gives the GLSL of a stub for each stage that has to be added to these.
pub fn for_missing_stages(
    stages: &BTreeMap<ShaderStage, Module>,
) -> Result<Vec<(ShaderStage, String)>> {
    use ShaderStage::*;
    let has = |stage| stages.contains_key(&stage);
    let mut required = Vec::new();
    if stages.keys().any(|stage| stage.is_ray_tracing()) {
        required.push(RayGen);
    } else if has(Task) && !has(Mesh) {
        bail!("a task shader cannot be compiled without its mesh shader: name both files");
    } else if has(Mesh) {
        required.push(Fragment);
    } else if has(TessCtrl) || has(TessEval) {
        required.extend([Vertex, TessCtrl, TessEval, Fragment]);
    } else if !has(Compute) {
        required.extend([Vertex, Fragment]);
    }
    let stub = |&stage: &ShaderStage| {
        // A stub matches only a stage right next to it. Between two stubs nothing needs to be
        // passed.
        let is_next_to = |other: ShaderStage| {
            let is_between = |third| other.min(stage) < third && third < other.max(stage);
            !required.iter().copied().any(is_between)
        };
        let reads = match stages.range(..stage).next_back() {
            Some((&earlier, module)) if is_next_to(earlier) => module.outputs(earlier),
            _ => Vec::new(),
        };
        let writes = match stages.range(stage..).next() {
            Some((&later, module)) if is_next_to(later) => module.inputs(later),
            _ => Vec::new(),
        };
        (stage, glsl(stage, &reads, &writes))
    };
    Ok(required.iter().filter(|&&stage| !has(stage)).map(stub).collect())
}

fn glsl(stage: ShaderStage, reads: &[Varying], writes: &[Varying]) -> String {
    // The stage's own declarations, a vector that the compiler cannot know, and the stage's output.
    let (mut declarations, unknown, result) = match stage {
        ShaderStage::Vertex => ("layout(location = 0) in vec4 p;\n".to_owned(), "p", "gl_Position"),
        ShaderStage::TessCtrl => (
            "layout(vertices = 3) out;\n".into(),
            "gl_in[gl_InvocationID].gl_Position",
            "gl_out[gl_InvocationID].gl_Position",
        ),
        ShaderStage::TessEval => {
            ("layout(triangles) in;\n".into(), "gl_TessCoord.xyzx", "gl_Position")
        }
        ShaderStage::Fragment => ("layout(location = 0) out vec4 c;\n".into(), "gl_FragCoord", "c"),
        _ => {
            return "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}\n"
                .into();
        }
    };
    let mut body = format!("vec4 v = {unknown};\n");
    for (index, varying) in reads.iter().enumerate() {
        let is_fragment = stage == ShaderStage::Fragment;
        let can_interpolate = varying.kind == Scalar::Float && varying.bits != 64;
        let qualifier = if is_fragment && !can_interpolate {
            "flat"
        } else if !is_fragment && varying.is_per_patch {
            "patch"
        } else {
            ""
        };
        let is_per_vertex = !is_fragment && !varying.is_per_patch;
        let (size, element) = if is_per_vertex { ("[]", "[gl_PrimitiveID]") } else { ("", "") };
        let ty = type_name(varying);
        _ = writeln!(declarations, "{} {qualifier} in {ty} i{index}{size};", layout(varying));
        _ = writeln!(body, "if (i{index}{element} == {ty}(v.x)) v = v.yzwx;");
    }
    for (index, varying) in writes.iter().enumerate() {
        let qualifier = if varying.is_per_patch { "patch" } else { "" };
        let is_per_vertex = stage == ShaderStage::TessCtrl && !varying.is_per_patch;
        let (size, element) = if is_per_vertex { ("[]", "[gl_InvocationID]") } else { ("", "") };
        let ty = type_name(varying);
        _ = writeln!(declarations, "{} {qualifier} out {ty} o{index}{size};", layout(varying));
        _ = writeln!(body, "o{index}{element} = {ty}(v * {}.0 + v.yzwx);", index + 2);
    }
    if stage == ShaderStage::TessCtrl {
        body += "gl_TessLevelOuter = float[](v.x, v.y, v.z, v.w);\n";
        body += "gl_TessLevelInner = float[](v.x, v.y);\n";
    }
    let extension = "#extension GL_EXT_shader_explicit_arithmetic_types : enable";
    format!("#version 450\n{extension}\n{declarations}void main() {{\n{body}{result} = v;\n}}\n")
}

fn layout(varying: &Varying) -> String {
    match varying.component {
        0 => format!("layout(location = {})", varying.location),
        component => format!("layout(location = {}, component = {component})", varying.location),
    }
}

fn type_name(&Varying { kind, bits, lanes, .. }: &Varying) -> String {
    let scalar = match kind {
        Scalar::Float => "float",
        Scalar::Int => "int",
        Scalar::Uint => "uint",
    };
    if lanes == 1 {
        format!("{scalar}{bits}_t")
    } else {
        format!("{}{bits}vec{lanes}", &scalar[..1])
    }
}
