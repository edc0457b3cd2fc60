//! The shaders of a piglit `.shader_test`.

use super::ShaderStage;
use anyhow::{Result, bail, ensure};

/// What piglit means by `[vertex shader passthrough]`.
const PASSTHROUGH: &str = "#if __VERSION__ >= 130
in vec4 piglit_vertex;
#else
attribute vec4 piglit_vertex;
#endif
void main() { gl_Position = piglit_vertex; }
";

#[derive(Default, Debug)]
pub struct ShaderTest {
    /// Blank lines pad each text, so that a compiler counts lines as the file does.
    pub shaders: Vec<(ShaderStage, String)>,
    pub is_separable: bool,
}

pub fn parse(text: &str) -> Result<ShaderTest> {
    let mut test = ShaderTest::default();
    let mut version = None;
    let mut section = "";
    for (number, line) in (1..).zip(text.lines()) {
        if let Some(name) = heading(line) {
            section = name;
            if let Some(stage) = stage_of(name) {
                test.shaders.push((stage, "\n".repeat(number)));
            } else if name == "vertex shader passthrough" {
                test.shaders.push((ShaderStage::Vertex, format!("\n{PASSTHROUGH}")));
            } else if name.ends_with(" program") || name.ends_with(" file") {
                bail!(
                    "line {number}: nirscope cannot compile a [{name}], only GLSL in the test itself"
                );
            }
        } else if section == "require" {
            test.is_separable |= line.trim() == "SSO ENABLED";
            version = required_version(line).or(version);
        } else if stage_of(section).is_some()
            && let Some((_, shader)) = test.shaders.last_mut()
        {
            shader.extend([line, "\n"]);
        }
    }
    ensure!(!test.shaders.is_empty(), "it has no section such as [fragment shader]");
    for (_, shader) in &mut test.shaders {
        if let Some(version) = &version
            && !shader.contains("#version")
        {
            shader.insert_str(0, &format!("#version {version}"));
        }
    }
    Ok(test)
}

/// The name of the section that a line starts, if it starts one.
fn heading(line: &str) -> Option<&str> {
    let (name, _) = line.trim().strip_prefix('[')?.split_once(']')?;
    // GLSL's own brackets, as in `[[unroll]]` or `[2]`, can start a line too.
    let is_words = name.chars().all(|c| c.is_ascii_lowercase() || c == ' ');
    let is_section = name.contains(' ') || ["require", "test"].contains(&name);
    if is_words && is_section { Some(name) } else { None }
}

fn stage_of(section: &str) -> Option<ShaderStage> {
    Some(match section.strip_suffix(" shader")? {
        "vertex" => ShaderStage::Vertex,
        "tessellation control" => ShaderStage::TessCtrl,
        "tessellation evaluation" => ShaderStage::TessEval,
        "geometry" => ShaderStage::Geometry,
        "task" => ShaderStage::Task,
        "mesh" => ShaderStage::Mesh,
        "fragment" => ShaderStage::Fragment,
        "compute" => ShaderStage::Compute,
        _ => return None,
    })
}

/// Turns `GLSL >= 1.30` into `130`, and `GLSL ES >= 3.00` into `300 es`.
fn required_version(line: &str) -> Option<String> {
    let (language, version) = line.split_once(">=")?;
    let (major, minor) = version.split_whitespace().next()?.split_once('.')?;
    let number = format!("{major}{minor:0<2}");
    match language.trim() {
        "GLSL" => Some(number),
        "GLSL ES" if number == "100" => Some(number),
        "GLSL ES" => Some(number + " es"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shaders_get_their_version_and_keep_their_line_numbers() {
        let text = "[require]\nGLSL ES >= 3.0\n\n[fragment shader]\nint a\n[2];\n[test]\ndraw\n";
        let shaders = parse(text).unwrap().shaders;
        assert_eq!(
            shaders,
            [(ShaderStage::Fragment, "#version 300 es\n\n\n\nint a\n[2];\n".into())]
        );
    }

    #[test]
    fn assembly_is_refused_with_its_line() {
        let error = parse("[require]\n[fragment program]\n!!ARBfp1.0\n").unwrap_err().to_string();
        assert!(error.starts_with("line 2: nirscope cannot compile a [fragment program]"));
    }
}
