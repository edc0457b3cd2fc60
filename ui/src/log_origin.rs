//! What a command is given to open: a log, or source files that Mesa compiles into one.

use crate::files::LogFile;
use crate::mesa::{self, Compilation, MesaOptions};
use crate::source::{Program, is_source};
use crate::{progress, text};
use anyhow::{Result, bail};
use nirscope_core::log::Log;
use std::path::{Path, PathBuf};

#[derive(clap::Args, Clone)]
pub struct Files {
    /// A log, a dump, an excerpt, an mda archive or a folder of them, plain or compressed; `-` reads
    /// stdin. Or GLSL, SPIR-V or a .shader_test, with the stages of one program side by side
    #[arg(value_name = "FILE", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub mesa_options: MesaOptions,
}

/// Where a log comes from.
pub enum LogOrigin {
    Log(PathBuf),
    /// The stages of one program, and the Mesa to compile them with.
    Source(Vec<PathBuf>, MesaOptions),
}

impl Files {
    /// Source files that follow each other are one program, as long as their stages fit together.
    fn grouped(&self) -> Vec<LogOrigin> {
        let mut groups = Vec::new();
        for path in &self.paths {
            if !is_source(path) {
                groups.push(LogOrigin::Log(path.clone()));
            } else if let Some(LogOrigin::Source(stages, _)) = groups.last_mut()
                && fits(stages, path)
            {
                stages.push(path.clone());
            } else {
                groups.push(LogOrigin::Source(vec![path.clone()], self.mesa_options.clone()));
            }
        }
        groups
    }

    /// Each file by itself, unless all of them make one program.
    pub fn each(&self) -> Vec<LogOrigin> {
        let groups = self.grouped();
        if groups.len() == 1 {
            return groups;
        }
        let alone = |path: &PathBuf| Self { paths: vec![path.clone()], ..self.clone() }.grouped();
        self.paths.iter().flat_map(alone).collect()
    }

    pub fn one(&self) -> Result<LogOrigin> {
        match self.one_or_two()? {
            (only, None) => Ok(only),
            (_, Some(second)) => bail!(
                "{} is one file too many: give one log, or the stages of one program",
                second.path().display()
            ),
        }
    }

    pub fn one_or_two(&self) -> Result<(LogOrigin, Option<LogOrigin>)> {
        let mut groups = self.grouped().into_iter();
        let Some(first) = groups.next() else { bail!("no file is named") };
        let second = groups.next();
        if let Some(third) = groups.next() {
            bail!("{} is one file too many: two can be compared", third.path().display());
        }
        Ok((first, second))
    }
}

/// Whether a file can be a further stage of a program. One that cannot be read fits, so that
/// compiling it says what is wrong.
fn fits(stages: &[PathBuf], path: &Path) -> bool {
    match (Program::read(stages), Program::read(&[path.into()])) {
        (Ok(earlier), Ok(next)) => earlier.goes_with(&next),
        _ => true,
    }
}

impl LogOrigin {
    pub fn path(&self) -> &Path {
        match self {
            Self::Log(path) => path,
            Self::Source(paths, _) => &paths[0],
        }
    }

    /// Indexes the whole log, with progress on stderr.
    pub fn index(&self) -> Result<LogFile> {
        match self {
            Self::Log(path) => LogFile::index(path),
            Self::Source(paths, mesa_options) => {
                let compilation = compile(paths, mesa_options)?;
                let file = index_compilation(&compilation)?;
                for notice in compilation.notices() {
                    text::remark(notice);
                }
                Ok(file)
            }
        }
    }

    /// Indexes the whole log, and remarks on what could not be read.
    pub fn read(&self) -> Result<LogFile> {
        let file = self.index()?;
        file.remark_on_unread();
        Ok(file)
    }

    /// Opens a log without waiting for its index, and follows it as it grows. A program is compiled
    /// first.
    pub fn follow(&self) -> Result<(LogFile, Option<Compilation>)> {
        match self {
            Self::Log(path) => Ok((LogFile::follow(path)?, None)),
            Self::Source(paths, mesa_options) => {
                let compilation = compile(paths, mesa_options)?;
                Ok((index_compilation(&compilation)?, Some(compilation)))
            }
        }
    }
}

/// Compiles a program, with a spinner on stderr.
pub fn compile(paths: &[PathBuf], mesa_options: &MesaOptions) -> Result<Compilation> {
    let spinner = progress::spinner("Mesa is compiling");
    let compiled = mesa::compile(paths, mesa_options);
    spinner.finish_and_clear();
    compiled
}

/// Indexes the log of a compile, which has to hold some NIR.
pub fn index_compilation(compilation: &Compilation) -> Result<LogFile> {
    let compiler = &compilation.compiler;
    let file = LogFile::of_file(&compiler.title(), compilation.log.try_clone()?)?;
    if file.log().shaders.is_empty() {
        match &compilation.failure {
            Some(failure) => bail!("{failure}, before it had printed any NIR"),
            None => bail!("{} printed no NIR; see `nirscope doctor`", compiler.probed.title()),
        }
    }
    let given = given_shader(compilation, &file.log());
    Ok(file.compiled_from(compiler.arguments(), given))
}

/// The number of the user's own shader, if the user gave just one stage.
fn given_shader(compilation: &Compilation, log: &Log) -> Option<usize> {
    let [given] = &compilation.stages[..] else { return None };
    let shaders = log.shaders.iter().enumerate();
    let candidates = shaders
        .filter(|(_, shader)| shader.stage.name() == given.stage.name() && !shader.is_from_tgsi());
    // Take the first with the most snapshots. The others are variants under names of their own, or
    // the driver's own shaders.
    let (id, _) = candidates.rev().max_by_key(|(_, shader)| shader.snapshots().count())?;
    Some(id)
}
