//! What a command is given to open: a log, or source files that Mesa compiles into one.

use crate::files::LogFile;
use crate::mesa::{self, Compilation, Wish};
use crate::source::{Program, is_source};
use crate::{progress, text};
use anyhow::{Result, bail};
use nirscope_core::log::LoggedShader;
use std::path::{Path, PathBuf};

#[derive(clap::Args, Clone)]
pub struct Files {
    /// A log, a dump, an excerpt, an mda archive or a folder of them, plain or compressed; `-` reads
    /// stdin. Or GLSL, SPIR-V or a .shader_test, with the stages of one program side by side
    #[arg(value_name = "FILE", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub wish: Wish,
}

pub enum Operand {
    Log(PathBuf),
    Source(Vec<PathBuf>, Wish),
}

impl Files {
    /// Source files that follow each other are one program, as long as their stages fit together.
    pub fn operands(&self) -> Vec<Operand> {
        let mut operands = Vec::new();
        for path in &self.paths {
            match operands.last_mut() {
                _ if !is_source(path) => operands.push(Operand::Log(path.clone())),
                Some(Operand::Source(stages, _)) if fits(stages, path) => stages.push(path.clone()),
                _ => operands.push(Operand::Source(vec![path.clone()], self.wish.clone())),
            }
        }
        operands
    }

    /// Each file by itself, unless all of them make one program.
    pub fn each(&self) -> Vec<Operand> {
        let operands = self.operands();
        if operands.len() == 1 {
            return operands;
        }
        let alone = |path: &PathBuf| Self { paths: vec![path.clone()], ..self.clone() }.operands();
        self.paths.iter().flat_map(alone).collect()
    }

    pub fn one(&self) -> Result<Operand> {
        match self.one_or_two()? {
            (only, None) => Ok(only),
            (_, Some(second)) => bail!(
                "{} is one file too many: give one log, or the stages of one program",
                second.path().display()
            ),
        }
    }

    pub fn one_or_two(&self) -> Result<(Operand, Option<Operand>)> {
        let mut operands = self.operands().into_iter();
        match (operands.next(), operands.next(), operands.next()) {
            (Some(first), second, None) => Ok((first, second)),
            (.., Some(third)) => {
                bail!("{} is one file too many: two can be compared", third.path().display())
            }
            (None, ..) => bail!("no file is named"),
        }
    }
}

/// A file that cannot be read fits, so that compiling it says what is wrong.
fn fits(stages: &[PathBuf], path: &Path) -> bool {
    match (Program::read(stages), Program::read(&[path.into()])) {
        (Ok(earlier), Ok(next)) => earlier.goes_with(&next),
        _ => true,
    }
}

impl Operand {
    pub fn path(&self) -> &Path {
        match self {
            Self::Log(path) => path,
            Self::Source(paths, _) => &paths[0],
        }
    }

    /// Indexes all of it, with progress on stderr.
    pub fn index(&self) -> Result<LogFile> {
        match self {
            Self::Log(path) => LogFile::index(path),
            Self::Source(paths, wish) => {
                let compilation = compile(paths, wish)?;
                let input = input_of(&compilation)?;
                compilation.notices().into_iter().for_each(text::remark);
                Ok(input)
            }
        }
    }

    /// The same, with remarks on what could not be read.
    pub fn read(&self) -> Result<LogFile> {
        let input = self.index()?;
        input.remark_on_unread();
        Ok(input)
    }

    /// Returns at once for a log, which is then read while it grows.
    pub fn follow(&self) -> Result<(LogFile, Option<Compilation>)> {
        match self {
            Self::Log(path) => Ok((LogFile::follow(path)?, None)),
            Self::Source(paths, wish) => {
                let compilation = compile(paths, wish)?;
                Ok((input_of(&compilation)?, Some(compilation)))
            }
        }
    }
}

/// With a sign of life on stderr.
pub fn compile(paths: &[PathBuf], wish: &Wish) -> Result<Compilation> {
    let spinner = progress::spinner("Mesa is compiling");
    let compiled = mesa::compile(paths, wish);
    spinner.finish_and_clear();
    compiled
}

/// Indexes the log of a compile. If the user gave one stage, its shader is the one that is meant.
pub fn input_of(compilation: &Compilation) -> Result<LogFile> {
    let compiler = &compilation.compiler;
    let input = LogFile::of_file(&compiler.title(), compilation.log.try_clone()?)?;
    let meant = {
        let log = input.log();
        if log.shaders.is_empty() {
            match &compilation.mishap {
                Some(mishap) => bail!("{mishap}, before it had printed any NIR"),
                None => bail!("{} printed no NIR; see `nirscope doctor`", compiler.target.title()),
            }
        }
        let is_given = |shader: &LoggedShader| match &compilation.stages[..] {
            [(stage, _)] => shader.stage.name() == stage.name() && !shader.is_from_tgsi(),
            _ => false,
        };
        let given = log.shaders.iter().enumerate().filter(|(_, shader)| is_given(shader));
        // The others are variants under names of their own, or the driver's own shaders.
        given.rev().max_by_key(|(_, shader)| shader.snapshots().count()).map(|(id, _)| id)
    };
    Ok(input.compiled_from(compiler.arguments(), meant))
}
