//! The files of one program, read into its stages.

use super::{ShaderStage, shader_test, spirv};
use crate::files::{LogFile, disk};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

/// Words that only Vulkan's GLSL has.
const VULKAN_WORDS: [&str; 7] = [
    "push_constant",
    "constant_id",
    "local_size_x_id",
    "input_attachment_index",
    "gl_VertexIndex",
    "gl_InstanceIndex",
    "GL_GOOGLE_include_directive",
];

const DESKTOP_VERSIONS: [u32; 11] = [130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460];

#[derive(Default)]
pub struct Program {
    /// The shaders, in the order of the pipeline.
    pub units: Vec<Unit>,
    /// The stages are linked as a whole, so that an output which none of them reads is dead.
    pub is_whole: bool,
}

/// One shader. The lines of its GLSL are numbered as those of its file.
pub struct Unit {
    pub path: PathBuf,
    pub stage: ShaderStage,
    pub code: Code,
}

pub enum Code {
    Glsl(String),
    Spirv(Vec<u32>),
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

/// Whether a file is for Mesa to compile. A dump is a dump whatever it is called.
pub fn is_source(path: &Path) -> bool {
    let is_named = ShaderStage::of_path(path).is_some()
        || ["glsl", "spv", "shader_test"].iter().any(|extension| has_extension(path, extension));
    if !is_named || !path.is_file() {
        return false;
    }
    if disk::read(path).is_ok_and(|text| text.contains("void main")) {
        return true;
    }
    let Ok(file) = LogFile::open(path) else { return false };
    file.wait(|_| ());
    file.log().shaders.is_empty()
}

impl Program {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut program = Self::default();
        for path in paths {
            program.add(path).with_context(|| path.display().to_string())?;
        }
        program.units.sort_by_key(|unit| unit.stage);
        program.is_whole |= program.has(ShaderStage::Vertex) && program.has(ShaderStage::Fragment);
        Ok(program)
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let unit = |stage, code| Unit { path: path.into(), stage, code };
        if has_extension(path, "spv") {
            let words = spirv::words(&disk::read_bytes(path)?)?;
            let stages = spirv::Module::parse(&words)?.stages();
            ensure!(!stages.is_empty(), "it has no entry point for Vulkan");
            for stage in stages {
                self.units.push(unit(stage, Code::Spirv(words.clone())));
            }
        } else if has_extension(path, "shader_test") {
            let test = shader_test::parse(&disk::read(path)?)?;
            self.is_whole = !test.is_separable;
            for (stage, text) in test.shaders {
                self.units.push(unit(stage, Code::Glsl(text)));
            }
        } else {
            let stage = ShaderStage::of_path(path).context(
                "its name gives no stage: end it in .vert, .frag, .comp or the like, with or without .glsl",
            )?;
            let text = disk::read(path)?;
            ensure!(!text.trim().is_empty(), "it is empty");
            self.units.push(unit(stage, Code::Glsl(text)));
        }
        Ok(())
    }

    fn has(&self, stage: ShaderStage) -> bool {
        self.units.iter().any(|unit| unit.stage == stage)
    }

    /// Whether the stages of both make one pipeline.
    pub fn goes_with(&self, other: &Self) -> bool {
        let fits =
            |ours: &Unit| other.units.iter().all(|theirs| ours.stage.goes_with(theirs.stage));
        !self.is_whole && !other.is_whole && self.units.iter().all(fits)
    }

    /// The highest `#version` of desktop GLSL that its stages name, if that is a real one.
    pub fn glsl_version(&self) -> Option<u32> {
        let version = |unit: &Unit| {
            let Code::Glsl(text) = &unit.code else { return None };
            let line = text.lines().find_map(|line| line.trim_start().strip_prefix("#version"))?;
            line.split_whitespace().next()?.parse().ok()
        };
        self.units
            .iter()
            .filter_map(version)
            .filter(|number| DESKTOP_VERSIONS.contains(number))
            .max()
    }

    /// Whether the program has something that OpenGL does not take.
    pub fn needs_vulkan(&self) -> bool {
        self.units.iter().any(|unit| match &unit.code {
            Code::Spirv(_) => true,
            Code::Glsl(text) => {
                unit.stage.is_mesh()
                    || unit.stage.is_ray_tracing()
                    || text.lines().any(is_for_vulkan)
            }
        })
    }
}

fn is_for_vulkan(line: &str) -> bool {
    let code = line.split("//").next().unwrap_or_default();
    let has_word = |text: &str, wanted: &[&str]| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| wanted.contains(&word))
    };
    let qualifiers = code.split_once("layout").and_then(|(_, rest)| rest.split(')').next());
    has_word(code, &VULKAN_WORDS) || qualifiers.is_some_and(|list| has_word(list, &["set"]))
}
