//! Turns GLSL into SPIR-V with the compiler that is installed.

use crate::source::{self, ShaderStage, spirv};
use crate::text;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const ADVICE: &str =
    "install glslangValidator (in the package glslang-tools, or glslang) or glslc";

/// How closely a text keeps to Vulkan's GLSL.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Vulkan,
    /// The text may have uniforms outside any block, and varyings without locations.
    OpenGl,
}

pub fn program() -> Option<PathBuf> {
    ["glslangValidator", "glslang", "glslc"].into_iter().find_map(|name| which::which(name).ok())
}

/// Compiles one stage. `path` names the source in errors and in the positions that the SPIR-V
/// keeps.
pub fn compile(path: &Path, stage: ShaderStage, glsl: &str, dialect: Dialect) -> Result<Vec<u32>> {
    let program =
        program().with_context(|| format!("to make SPIR-V for a Vulkan driver, {ADVICE}"))?;
    // The compiler gets a copy, since the text has been decoded and may be only a part of its file.
    let folder = tempfile::tempdir()?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_start_matches(['-', '@']);
    fs::write(folder.path().join(name), glsl)?;
    let original = std::path::absolute(path)?;
    let mut command = Command::new(&program);
    command.current_dir(&folder).stdin(Stdio::null()).args(["-g", "-o", "module.spv"]);
    command.arg(format!("-I{}", original.parent().unwrap_or(&original).display()));
    if program.ends_with("glslc") {
        command.args(["--target-env=vulkan1.2", "-fauto-bind-uniforms", "-fauto-map-locations"]);
        command.arg(format!("-fshader-stage={}", stage.extension()));
    } else {
        command.args(["-V", "--target-env", "vulkan1.2", "-S", stage.extension()]);
        if dialect == Dialect::OpenGl {
            command.args(["-R", "--auto-map-bindings", "--auto-map-locations"]);
        }
    }
    let output =
        command.arg(name).output().with_context(|| format!("cannot run {}", program.display()))?;
    let log = text::decode(&[output.stdout, output.stderr].concat());
    ensure!(
        output.status.success(),
        source::quote_errors(path, glsl, log.trim_start_matches(&format!("{name}\n")))
    );
    spirv::words(&fs::read(folder.path().join("module.spv"))?)
}
