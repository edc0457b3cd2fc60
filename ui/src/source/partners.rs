//! Writes the stages that a Vulkan pipeline lacks.
//!
//! A driver links the stages: it removes an output that nothing reads, and folds an input that is
//! constant. So a partner reads every output, and writes values that nobody can know.

use super::ShaderStage;
use super::spirv::{Module, Scalar, Varying};
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::fmt::Write;

/// The GLSL of each stage that has to be added to these.
pub fn missing(stages: &BTreeMap<ShaderStage, Module>) -> Result<Vec<(ShaderStage, String)>> {
    use ShaderStage::*;
    let has = |stage| stages.contains_key(&stage);
    let mut wanted = Vec::new();
    if stages.keys().any(|stage| stage.is_ray_tracing()) {
        wanted.push(RayGen);
    } else if has(Task) && !has(Mesh) {
        bail!("a task shader cannot be compiled without its mesh shader: name both files");
    } else if has(Mesh) {
        wanted.push(Fragment);
    } else if has(TessCtrl) || has(TessEval) {
        wanted.extend([Vertex, TessCtrl, TessEval, Fragment]);
    } else if !has(Compute) {
        wanted.extend([Vertex, Fragment]);
    }
    let partner = |&stage: &ShaderStage| {
        // Between two partners nothing needs to be passed.
        let is_next_to = |other: ShaderStage| {
            let between = other.min(stage)..other.max(stage);
            !wanted.iter().any(|third| *third != between.start && between.contains(third))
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
    Ok(wanted.iter().filter(|&&stage| !has(stage)).map(partner).collect())
}

fn glsl(stage: ShaderStage, reads: &[Varying], writes: &[Varying]) -> String {
    // What only this stage declares, a vector that is unknown, and where its own result goes.
    let (mut head, unknown, result) = match stage {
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
        let (qualifier, size, element) = match stage {
            ShaderStage::Fragment if varying.kind != Scalar::Float || varying.bits == 64 => {
                ("flat", "", "")
            }
            ShaderStage::Fragment => ("", "", ""),
            _ if varying.is_per_patch => ("patch", "", ""),
            _ => ("", "[]", "[gl_PrimitiveID]"),
        };
        let ty = type_name(varying);
        _ = writeln!(head, "{} {qualifier} in {ty} i{index}{size};", layout(varying));
        _ = writeln!(body, "if (i{index}{element} == {ty}(v.x)) v = v.yzwx;");
    }
    for (index, varying) in writes.iter().enumerate() {
        let (qualifier, size, element) = match stage {
            _ if varying.is_per_patch => ("patch", "", ""),
            ShaderStage::TessCtrl => ("", "[]", "[gl_InvocationID]"),
            _ => ("", "", ""),
        };
        let ty = type_name(varying);
        _ = writeln!(head, "{} {qualifier} out {ty} o{index}{size};", layout(varying));
        _ = writeln!(body, "o{index}{element} = {ty}(v * {}.0 + v.yzwx);", index + 2);
    }
    if stage == ShaderStage::TessCtrl {
        body += "gl_TessLevelOuter = float[](v.x, v.y, v.z, v.w);\n";
        body += "gl_TessLevelInner = float[](v.x, v.y);\n";
    }
    let sized = "#extension GL_EXT_shader_explicit_arithmetic_types : enable";
    format!("#version 450\n{sized}\n{head}void main() {{\n{body}{result} = v;\n}}\n")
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
