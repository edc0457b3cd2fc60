//! Source files in; the shaders that the installed Mesa makes of them out.

use crate::Folder;

const VERTEX: &str = "#version 450
layout(location = 0) in vec4 position;
layout(location = 0) out float level;
void main() { gl_Position = position; level = sin(position.x); }
";

const FRAGMENT: &str = "#version 450
layout(location = 0) in float level;
layout(location = 0) out vec4 color;
void main() { color = vec4(exp2(level)); }
";

const COMPUTE: &str = "#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float data[]; };
void main() { data[gl_LocalInvocationIndex] = exp2(data[9]); }
";

const GEOMETRY: &str = "#version 450
layout(lines) in;
layout(points, max_vertices = 1) out;
void main() { gl_Position = exp2(gl_in[1].gl_Position); EmitVertex(); }
";

const CONTROL: &str = "#version 450
layout(vertices = 3) out;
void main() { gl_TessLevelOuter[0] = exp2(gl_in[0].gl_Position.x); }
";

const EVALUATION: &str = "#version 450
layout(triangles) in;
void main() { gl_Position = exp2(gl_TessCoord.xyzx); }
";

const VULKAN: &str = "#version 450
layout(location = 1) flat in ivec2 texel;
layout(location = 0) out vec4 color;
layout(set = 1, binding = 2) uniform sampler2D image;
layout(push_constant) uniform Push { float gain; };
void main() { color = texelFetch(image, texel, 0) * exp2(gain); }
";

const STAGES: [(&str, &str, &str); 5] = [
    ("a.frag", FRAGMENT, "fragment"),
    ("a.comp", COMPUTE, "compute"),
    ("a.geom", GEOMETRY, "geometry"),
    ("a.tesc", CONTROL, "tess_ctrl"),
    ("a.tese", EVALUATION, "tess_eval"),
];

/// Gives nothing, and says why, unless a driver of that interface can show NIR here.
fn folder(api: &str, files: &[(&str, &str)]) -> Option<Folder> {
    let folder = Folder::with(files);
    let found: serde_json::Value =
        serde_json::from_str(&folder.run("nirscope doctor --json").1).unwrap();
    let serves = |own: &serde_json::Value| own["api"] == api && own["gives"] != "nothing";
    if !found["drivers"].as_array().unwrap().iter().any(serves) {
        eprintln!("skipped: no {api} driver of Mesa shows NIR here");
        return None;
    }
    if api == "Vulkan" && folder.run("command -v glslangValidator").0 != 0 {
        eprintln!("skipped: glslangValidator is not installed");
        return None;
    }
    Some(folder)
}

#[test]
fn each_stage_opens_alone() {
    for (name, text, stage) in STAGES {
        let Some(folder) = folder("OpenGL", &[(name, text)]) else { return };
        let shown = folder.says(&format!("nirscope show {name}"), 0, "fexp2");
        assert!(shown.contains(&format!("MESA_SHADER_{}", stage.to_uppercase())), "{shown}");
    }
}

#[test]
fn each_stage_opens_as_spirv() {
    for (name, text, stage) in STAGES {
        let Some(folder) = folder("Vulkan", &[(name, text)]) else { return };
        let script =
            format!("glslangValidator -V {name} -o a.spv && nirscope list a.spv --find fexp2");
        folder.says(&script, 0, stage);
    }
}

#[test]
fn vulkans_glsl_gets_a_layout_and_a_vertex_shader() {
    let Some(folder) = folder("Vulkan", &[("a.frag", VULKAN)]) else { return };
    folder.says("nirscope show a.frag", 0, "fexp2");
    folder.says("nirscope show a.frag --driver llvmpipe", 2, "is for Vulkan");
}

#[test]
fn stages_together_and_a_shader_test_are_one_program() {
    let test =
        format!("[require]\nGLSL >= 4.50\n[vertex shader]\n{VERTEX}[fragment shader]\n{FRAGMENT}");
    let files = [("a.vert", VERTEX), ("a.frag", FRAGMENT), ("a.shader_test", &test)];
    let Some(folder) = folder("OpenGL", &files) else { return };
    for program in ["a.vert a.frag", "a.shader_test"] {
        folder.says(&format!("nirscope list {program} --find fsin"), 0, "vertex");
        folder.says(&format!("nirscope list {program} --find fexp2"), 0, "fragment");
        folder.says(&format!("nirscope why {program} --shader 0 -p dce %999"), 2, "no value %999");
        folder.says(&format!("nirscope check {program}"), 0, " 0 errors");
    }
}

#[test]
fn commands_take_a_source_as_they_take_its_log() {
    let files = [("a.frag", FRAGMENT), ("b.frag", &FRAGMENT.replace("exp2", "fract"))];
    let Some(folder) = folder("OpenGL", &files) else { return };
    folder.says("nirscope eval a.frag --step 0 --set level=3.0", 0, "8.0");
    folder.says("nirscope run a.frag -p cse,dce", 0, "fexp2");
    folder.says("nirscope diff a.frag b.frag", 1, "ffract");
    folder.says(
        "nirscope record -o a.zst a.frag && nirscope list a.zst --find fexp2",
        0,
        "fragment",
    );
}

#[test]
fn a_source_may_be_saved_as_windows_does() {
    let saved = format!("\u{feff}{}", FRAGMENT.replace('\n', "\r\n"));
    let Some(folder) = folder("OpenGL", &[("a.frag", FRAGMENT), ("b.frag", &saved)]) else {
        return;
    };
    folder.says("nirscope diff a.frag b.frag", 0, "");
}

#[test]
fn a_version_above_the_drivers_own_is_compiled() {
    let Some(folder) = folder("OpenGL", &[("a.frag", &FRAGMENT.replace("450", "460"))]) else {
        return;
    };
    folder.says("nirscope show a.frag", 0, "fexp2");
    // Softpipe's own OpenGL is 3.3, and some distributions leave it out.
    folder.says(
        "! nirscope doctor --driver softpipe || nirscope check a.frag --driver softpipe",
        0,
        "",
    );
}

#[test]
fn an_error_is_shown_on_its_line() {
    for (api, text, line) in [("OpenGL", FRAGMENT, 4), ("Vulkan", VULKAN, 6)] {
        let Some(folder) = folder(api, &[("a.frag", &text.replace("exp2", "exp3"))]) else {
            continue;
        };
        let said = folder.says("nirscope list a.frag", 2, &format!("a.frag:{line}:"));
        assert!(said.contains("void main() { color = "), "{said}");
    }
}

#[test]
fn bad_sources_and_choices_are_refused_without_mesa() {
    let files = [("a.glsl", FRAGMENT), ("a.frag", FRAGMENT), ("b.frag", ""), ("a.spv", "text")];
    let folder = Folder::with(&files);
    folder.says("nirscope list a.glsl", 2, "its name gives no stage");
    folder.says("nirscope list b.frag", 2, "it is empty");
    folder.says("nirscope list a.spv", 2, "SPIR-V");
    folder.says("nirscope list a.frag --driver voodoo", 2, "the drivers are radeonsi");
    folder.says("nirscope list a.frag --mesa-prefix .", 2, ". has no Mesa");
}
