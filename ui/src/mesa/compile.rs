//! Has Mesa compile a program's source, and gives the log of that.

use super::child::{self, Answer, Job};
use super::drivers::Api;
use super::environment::Environment;
use super::glslang::{self, Dialect};
use super::options::MesaOptions;
use super::probe::{LogDetail, ProbedDriver};
use super::record::circumstances;
use super::trace::{Start, Tracing};
use super::{dumps, process};
use crate::source::{self, Code, Program, ShaderStage, Unit, spirv, stubs};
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
    mesa_options: MesaOptions,
    pub probed: ProbedDriver,
    pub log_detail: LogDetail,
    /// The passes that `NIR_SKIP` is to name.
    pub skipped: BTreeSet<String>,
}

/// The outcome of one compile.
pub struct Compilation {
    /// A temporary file that has no name.
    pub log: File,
    pub compiler: Compiler,
    pub stages: Vec<GivenStage>,
    /// Why the log ends early.
    pub failure: Option<String>,
}

/// A stage that the user gave.
pub struct GivenStage {
    pub stage: ShaderStage,
    /// The stage's file, if that is GLSL.
    text_file: Option<PathBuf>,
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
pub fn compile(paths: &[PathBuf], mesa_options: &MesaOptions) -> Result<Compilation> {
    let program = Program::read(paths)?;
    let api = if program.needs_vulkan() { Api::Vulkan } else { Api::OpenGl };
    let compile_for = |api| Compiler::new(paths, mesa_options, api)?.compile(&program, &|| false);
    match compile_for(api) {
        // Nothing but its extensions may show that a text is for Vulkan.
        Err(error)
            if error.is::<Rejection>()
                && mesa_options.driver.is_none()
                && is_vulkan_glsl(&program) =>
        {
            compile_for(Api::Vulkan).or(Err(error))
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
    fn new(paths: &[PathBuf], mesa_options: &MesaOptions, api: Api) -> Result<Self> {
        let probed = mesa_options.probe(api).map_err(|error| {
            anyhow!(
                "{error:#}. A shader's source needs Mesa, and `nirscope doctor` says what is here"
            )
        })?;
        ensure!(
            probed.driver.api == Api::Vulkan || api == Api::OpenGl,
            "{} is for Vulkan, and {} is an OpenGL driver",
            paths[0].display(),
            probed.driver.name
        );
        let log_detail =
            if mesa_options.trace_passes { LogDetail::TracedPasses } else { probed.log_detail() };
        if log_detail == LogDetail::Nothing
            || (mesa_options.trace_passes && !probed.can_be_traced())
        {
            let problem =
                if mesa_options.trace_passes { "cannot be traced" } else { "prints no NIR" };
            bail!(
                "{} {problem}. {}",
                probed.title(),
                LogDetail::Nothing.advice(&probed).unwrap_or_default()
            );
        }
        let skipped = probed.environment.flags("NIR_SKIP").into_iter().collect();
        Ok(Self {
            paths: paths.into(),
            mesa_options: mesa_options.clone(),
            probed,
            log_detail,
            skipped,
        })
    }

    /// Names the compile, as in `a.vert + a.frag on llvmpipe`.
    pub fn title(&self) -> String {
        let names =
            self.paths.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        format!("{} on {}", Vec::from_iter(names).join(" + "), self.probed.driver.name)
    }

    /// The command-line arguments that repeat this compile, apart from `NIR_SKIP`.
    pub fn arguments(&self) -> String {
        let paths = self.paths.iter().map(|path| text::quoted_path(&path.to_string_lossy()));
        let mut words = Vec::from_iter(paths);
        if let Some(driver) = &self.mesa_options.driver {
            words.push(text::quoted(&format!("--driver={driver}")));
        }
        if let Some(prefix) = &self.mesa_options.mesa_prefix {
            words.push(text::quoted(&format!("--mesa-prefix={}", prefix.display())));
        }
        if self.mesa_options.trace_passes {
            words.push("--trace-passes".into());
        }
        words.join(" ")
    }

    pub fn skip_list(&self) -> String {
        Vec::from_iter(self.skipped.iter().cloned()).join(",")
    }

    /// Reads the files again, and compiles them.
    pub fn compile_again(&self, is_cancelled: &dyn Fn() -> bool) -> Result<Compilation> {
        self.compile(&Program::read(&self.paths)?, is_cancelled)
    }

    fn compile(&self, program: &Program, is_cancelled: &dyn Fn() -> bool) -> Result<Compilation> {
        let job = match self.probed.driver.api {
            Api::OpenGl => opengl_job(program)?,
            Api::Vulkan => vulkan_job(program)?,
        };
        let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
        let command = format!("nirscope {}", self.arguments());
        log.write_all(circumstances(std::slice::from_ref(&self.probed), &command).as_bytes())?;
        let (environment, tracing) = self.settings(program);
        let (answer, status) = child::ask(&job, &environment, tracing, &mut log, is_cancelled)?;
        let failure = match answer {
            Some(Answer::Rejected { unit, errors }) => bail!(rejection(program, unit, &errors)),
            Some(Answer::Failed(cause)) => Some(format!("{} failed: {cause}", self.probed.title())),
            Some(_) => None,
            None => Some(self.describe_crash(&mut log, status)?),
        };
        if self.log_detail == LogDetail::FinalShaders {
            log = dumps::as_steps(log)?;
        }
        log.rewind()?;
        let stages = program.units.iter().map(GivenStage::of).collect();
        Ok(Compilation { log, compiler: self.clone(), stages, failure })
    }

    fn settings(&self, program: &Program) -> (Environment, Option<Tracing>) {
        let mut environment = self.probed.environment.clone();
        environment.compile_in_order();
        environment.set("NIR_SKIP", self.skip_list());
        // Applications' shaders can rely on these workarounds, which Mesa grants by the program's
        // name.
        environment.set("allow_higher_compat_version", "true");
        environment.set("allow_glsl_extension_directive_midshader", "true");
        // A driver claims a version only if it has every feature of it, and a shader uses few.
        if let Some(needed) = program.glsl_version()
            && let Some(claimed) = self.probed.device.glsl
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
        match self.log_detail {
            LogDetail::EveryPass => environment.print_passes(),
            LogDetail::TracedPasses => {
                tracing = Some(Tracing::new(&mut environment, Start::AtSignal(child::READY), true))
            }
            LogDetail::FinalShaders | LogDetail::Nothing => {
                self.probed.print_dumps(&mut environment)
            }
        }
        (environment, tracing)
    }

    /// Says how the driver ended, with the assertion that it failed if it printed one.
    fn describe_crash(&self, log: &mut File, status: std::process::ExitStatus) -> Result<String> {
        let length = log.metadata()?.len();
        let mut tail = Vec::new();
        log.seek(SeekFrom::Start(length.saturating_sub(process::TAIL as u64)))?;
        log.read_to_end(&mut tail)?;
        let is_error =
            |line: &String| line.contains("Assertion") || line.to_lowercase().contains("error");
        let error = process::last_lines(&tail).into_iter().rfind(is_error);
        let error = error.map(|line| format!(" ({})", line.trim())).unwrap_or_default();
        Ok(format!("{} {}{error}", self.probed.title(), process::describe_exit(status)))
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
    let mut code = Vec::new();
    let mut modules = BTreeMap::new();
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
        program.units.iter().skip(1).all(|unit| unit.stage.goes_with(program.units[0].stage)),
        "its entry points do not make one pipeline"
    );
    for (stage, text) in stubs::for_missing_stages(&modules)? {
        let name = format!("supplied-by-nirscope.{}", stage.extension());
        let words = glslang::compile(Path::new(&name), stage, &text, Dialect::Vulkan)
            .with_context(|| format!("cannot supply the missing {} shader", stage.name()))?;
        code.push((stage, words));
    }
    code.sort_by_key(|(stage, _)| *stage);
    Ok(Job::Spirv(code))
}

fn rejection(program: &Program, unit: Option<usize>, errors: &str) -> Rejection {
    Rejection(match unit.and_then(|unit| program.units.get(unit)) {
        Some(Unit { path, code: Code::Glsl(text), .. }) => source::quote_errors(path, text, errors),
        _ => format!("{} does not link: {}", program.units[0].path.display(), errors.trim()),
    })
}

impl GivenStage {
    fn of(unit: &Unit) -> Self {
        let text_file = match unit.code {
            Code::Glsl(_) => Some(unit.path.clone()),
            Code::Spirv(_) => None,
        };
        Self { stage: unit.stage, text_file }
    }
}

impl Compilation {
    /// The file to edit for a stage. For a stub, that is the file of the user's first stage.
    pub fn file_of(&self, stage: Stage) -> Option<&Path> {
        let given = self.stages.iter().find(|given| given.stage.name() == stage.name());
        given.or(self.stages.first())?.text_file.as_deref()
    }

    /// What a user has to know of the compile, to read the steps rightly.
    pub fn notices(&self) -> Vec<String> {
        let Compiler { probed, log_detail, .. } = &self.compiler;
        let mut notices = Vec::new();
        if *log_detail == LogDetail::FinalShaders {
            notices.push(format!(
                "{} is a release build without symbols, so these few dumps are all that it can show. `nirscope doctor` says how to get every pass.",
                probed.title()
            ));
        }
        if let Some(failure) = &self.failure {
            notices.push(format!("{failure}. These are the steps up to there."));
        }
        notices
    }
}
