//! Has Mesa compile a program's source, and gives the log of that.

use super::child::{self, Answer, Job};
use super::drivers::Api;
use super::environment::Environment;
use super::glslang::{self, Dialect};
use super::record::circumstances;
use super::target::{Insight, Target, Wish};
use super::trace::{Start, Tracing};
use super::{dumps, process};
use crate::source::{self, Code, Program, ShaderStage, Unit, partners, spirv};
use crate::text;
use anyhow::{Context, Result, anyhow, bail, ensure};
use nirscope_core::ir::Stage;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// Source files, and the driver that compiles them.
#[derive(Clone)]
pub struct Compiler {
    paths: Vec<PathBuf>,
    wish: Wish,
    pub target: Target,
    pub insight: Insight,
    /// The passes that `NIR_SKIP` is to name.
    pub skipped: BTreeSet<String>,
}

/// The outcome of one compile.
pub struct Compilation {
    /// It has no name.
    pub log: File,
    pub compiler: Compiler,
    /// The stages that the user gave, each with its file if that is text.
    pub stages: Vec<(ShaderStage, Option<PathBuf>)>,
    /// Why the log ends early.
    pub mishap: Option<String>,
}

/// OpenGL's compiler found an error in the source.
#[derive(Debug)]
struct Rejection(String);

impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Rejection {}

/// Finds a driver for some files, and compiles them.
pub fn compile(paths: &[PathBuf], wish: &Wish) -> Result<Compilation> {
    let program = Program::read(paths)?;
    let api = if program.needs_vulkan() { Api::Vulkan } else { Api::OpenGl };
    let on = |api| Compiler::new(paths, wish, api)?.compile(&program, &|| false);
    match on(api) {
        // Nothing but its extensions may show that a text is for Vulkan.
        Err(error)
            if error.is::<Rejection>() && wish.driver.is_none() && is_vulkan_glsl(&program) =>
        {
            on(Api::Vulkan).or(Err(error))
        }
        compiled => compiled,
    }
}

fn is_vulkan_glsl(program: &Program) -> bool {
    program.units.iter().all(|unit| to_spirv(unit, Dialect::Vulkan).is_ok())
}

fn to_spirv(unit: &Unit, dialect: Dialect) -> Result<Vec<u32>> {
    match &unit.code {
        Code::Glsl(text) => glslang::compile(&unit.path, unit.stage, text, dialect),
        Code::Spirv(words) => Ok(words.clone()),
    }
}

impl Compiler {
    fn new(paths: &[PathBuf], wish: &Wish, api: Api) -> Result<Self> {
        let target = wish.target(api).map_err(|error| {
            anyhow!(
                "{error:#}. A shader's source needs Mesa, and `nirscope doctor` says what is here"
            )
        })?;
        ensure!(
            target.driver.api == Api::Vulkan || api == Api::OpenGl,
            "{} is for Vulkan, and {} is an OpenGL driver",
            paths[0].display(),
            target.driver.name
        );
        let insight = if wish.trace_passes { Insight::TracedPasses } else { target.insight() };
        if insight == Insight::Nothing || wish.trace_passes && !target.can_be_traced() {
            let lack = if wish.trace_passes { "cannot be traced" } else { "prints no NIR" };
            bail!(
                "{} {lack}. {}",
                target.title(),
                Insight::Nothing.advice(&target).unwrap_or_default()
            );
        }
        let skipped = target.environment.flags("NIR_SKIP").into_iter().collect();
        Ok(Self { paths: paths.into(), wish: wish.clone(), target, insight, skipped })
    }

    /// Such as `a.vert + a.frag on llvmpipe`.
    pub fn title(&self) -> String {
        let names =
            self.paths.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        format!("{} on {}", Vec::from_iter(names).join(" + "), self.target.driver.name)
    }

    /// What makes the same compile on a command line, but for `NIR_SKIP`.
    pub fn arguments(&self) -> String {
        let mut words = Vec::from_iter(self.paths.iter().map(|path| path.display().to_string()));
        words.extend(self.wish.driver.iter().map(|driver| format!("--driver={driver}")));
        words.extend(
            self.wish
                .mesa_prefix
                .iter()
                .map(|prefix| format!("--mesa-prefix={}", prefix.display())),
        );
        words.extend(self.wish.trace_passes.then(|| "--trace-passes".into()));
        Vec::from_iter(words.iter().map(|word| text::quoted(word))).join(" ")
    }

    pub fn skip_list(&self) -> String {
        Vec::from_iter(self.skipped.iter().cloned()).join(",")
    }

    /// Reads the files anew.
    pub fn compile_again(&self, is_cancelled: &dyn Fn() -> bool) -> Result<Compilation> {
        self.compile(&Program::read(&self.paths)?, is_cancelled)
    }

    fn compile(&self, program: &Program, is_cancelled: &dyn Fn() -> bool) -> Result<Compilation> {
        let job = match self.target.driver.api {
            Api::OpenGl => opengl_job(program)?,
            Api::Vulkan => vulkan_job(program)?,
        };
        let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
        let command = format!("nirscope {}", self.arguments());
        log.write_all(circumstances(std::slice::from_ref(&self.target), &command).as_bytes())?;
        let (environment, tracing) = self.settings(program);
        let (answer, status) = child::ask(&job, &environment, tracing, &mut log, is_cancelled)?;
        let mishap = match answer {
            Some(Answer::Rejected(unit, complaints)) => {
                bail!(rejection(program, unit, &complaints))
            }
            Some(Answer::Failed(cause)) => Some(format!("{} failed: {cause}", self.target.title())),
            Some(_) => None,
            None => Some(self.crash(&mut log, status)?),
        };
        if self.insight == Insight::FinalShaders {
            log = dumps::as_steps(log)?;
        }
        log.rewind()?;
        let file = |unit: &Unit| matches!(unit.code, Code::Glsl(_)).then(|| unit.path.clone());
        let stages = program.units.iter().map(|unit| (unit.stage, file(unit))).collect();
        Ok(Compilation { log, compiler: self.clone(), stages, mishap })
    }

    fn settings(&self, program: &Program) -> (Environment, Option<Tracing>) {
        let mut environment = self.target.environment.clone();
        environment.compile_in_order();
        environment.set("NIR_SKIP", self.skip_list());
        // Shaders from applications lean on what Mesa allows those by name.
        environment.set("allow_higher_compat_version", "true");
        environment.set("allow_glsl_extension_directive_midshader", "true");
        // A driver claims a version only if it has every feature of it, and a shader uses few.
        if let (Some(needed), Some(claimed)) = (program.glsl_version(), self.target.device.glsl)
            && needed > claimed
        {
            environment.set("MESA_GLSL_VERSION_OVERRIDE", needed.to_string());
            // From 3.30 on, Mesa also holds GLSL to the version of OpenGL.
            if needed >= 330 {
                let version = format!("{}.{}COMPAT", needed / 100, needed / 10 % 10);
                environment.set("MESA_GL_VERSION_OVERRIDE", version);
            }
        }
        let mut tracing = None;
        match self.insight {
            Insight::EveryPass => environment.print_passes(),
            Insight::TracedPasses => {
                tracing = Some(Tracing::new(&mut environment, Start::AtSignal(child::READY), true))
            }
            Insight::FinalShaders | Insight::Nothing => self.target.print_dumps(&mut environment),
        }
        (environment, tracing)
    }

    /// How the driver ended, with the assertion that it failed if it printed one.
    fn crash(&self, log: &mut File, status: std::process::ExitStatus) -> Result<String> {
        let (length, mut tail) = (log.metadata()?.len(), Vec::new());
        log.seek(SeekFrom::Start(length.saturating_sub(process::TAIL as u64)))?;
        log.read_to_end(&mut tail)?;
        let is_complaint =
            |line: &String| line.contains("Assertion") || line.to_lowercase().contains("error");
        let complaint = process::last_words(&tail).into_iter().rfind(is_complaint);
        let complaint = complaint.map(|line| format!(" ({})", line.trim())).unwrap_or_default();
        Ok(format!("{} {}{complaint}", self.target.title(), process::fate(status)))
    }
}

fn opengl_job(program: &Program) -> Result<Job> {
    let mut shaders = Vec::new();
    for unit in &program.units {
        let Code::Glsl(text) = &unit.code else { bail!("SPIR-V needs a Vulkan driver") };
        shaders.push((unit.stage, text.clone()));
    }
    Ok(Job::Glsl { shaders, is_whole: program.is_whole })
}

fn vulkan_job(program: &Program) -> Result<Job> {
    let (mut code, mut modules) = (Vec::new(), BTreeMap::new());
    for unit in &program.units {
        let words = match to_spirv(unit, Dialect::Vulkan) {
            Err(_) if !program.needs_vulkan() => to_spirv(unit, Dialect::OpenGl)?,
            words => words?,
        };
        let earlier = modules.insert(unit.stage, spirv::Module::parse(&words)?);
        ensure!(earlier.is_none(), "Vulkan takes only one {} shader", unit.stage.name());
        code.push((unit.stage, words));
    }
    ensure!(
        code.iter().skip(1).all(|(stage, _)| stage.goes_with(code[0].0)),
        "its entry points do not make one pipeline"
    );
    for (stage, text) in partners::missing(&modules)? {
        let name = format!("supplied-by-nirscope.{}", stage.extension());
        let words = glslang::compile(Path::new(&name), stage, &text, Dialect::Vulkan);
        code.push((
            stage,
            words.with_context(|| format!("cannot supply the missing {} shader", stage.name()))?,
        ));
    }
    code.sort_by_key(|(stage, _)| *stage);
    Ok(Job::Spirv(code))
}

fn rejection(program: &Program, unit: Option<usize>, complaints: &str) -> Rejection {
    Rejection(match unit.and_then(|unit| program.units.get(unit)) {
        Some(Unit { path, code: Code::Glsl(text), .. }) => source::located(path, text, complaints),
        _ => format!("{} does not link: {}", program.units[0].path.display(), complaints.trim()),
    })
}

impl Compilation {
    /// The file to edit for a stage. One that was supplied leads to the user's first.
    pub fn file_of(&self, stage: Stage) -> Option<&Path> {
        let own = self.stages.iter().find(|(own, _)| own.name() == stage.name());
        own.or(self.stages.first())?.1.as_deref()
    }

    /// What a user has to know of it, to read the steps rightly.
    pub fn notices(&self) -> Vec<String> {
        let Compiler { target, insight, .. } = &self.compiler;
        let mut notices = Vec::new();
        if *insight == Insight::FinalShaders {
            notices.push(format!(
                "{} is a release build without symbols, so these few dumps are all that it can show. `nirscope doctor` says how to get every pass.",
                target.title()
            ));
        }
        notices.extend(
            self.mishap.iter().map(|mishap| format!("{mishap}. These are the steps up to there.")),
        );
        notices
    }
}
