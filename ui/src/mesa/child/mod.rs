//! The process that loads a driver and has it compile. It is nirscope again, with a flag of its own,
//! so that a driver's crash ends only this process.

mod opengl;
mod pipeline;
mod vulkan;

use super::drivers::Api;
use super::environment::Environment;
use super::process;
use super::trace::Tracing;
use crate::source::ShaderStage;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

/// The argument that starts the child. It is not declared to clap, whose completions would offer
/// it.
pub const FLAG: &str = "--compile-in-mesa";

/// The child sends itself this once the driver is up. Unless a tracer waits for it, it does nothing.
pub const READY: libc::c_int = libc::SIGURG;

/// A driver that has printed nothing for so long is taken to hang.
const MAX_SILENCE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub enum Job {
    Describe(Api),
    Glsl { shaders: Vec<(ShaderStage, String)>, is_whole: bool },
    Spirv(Vec<(ShaderStage, Vec<u32>)>),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Device(Device),
    Compiled,
    Rejected {
        /// The position of the shader that did not compile, or `None` if linking failed.
        unit: Option<usize>,
        /// The compiler's log.
        errors: String,
    },
    Failed(String),
}

#[derive(Clone, Serialize, Deserialize, Debug)]
pub struct Device {
    /// What EGL calls the driver.
    pub driver: Option<String>,
    pub name: String,
    /// Such as `Mesa 26.0.0-devel`.
    pub version: String,
    /// The file that has the driver's compiler.
    pub library: PathBuf,
    /// The newest GLSL that an OpenGL driver takes, such as 450.
    pub glsl: Option<u32>,
}

/// Runs the child, and sends what Mesa prints to `log`. There is no answer if it crashed.
pub fn ask(
    job: &Job,
    environment: &Environment,
    tracing: Option<Tracing>,
    log: &mut dyn Write,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<(Option<Answer>, ExitStatus)> {
    let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
    file.write_all(&serde_json::to_vec(job)?)?;
    file.rewind()?;
    let mut command = Command::new(std::env::current_exe()?);
    environment.apply(command.arg(FLAG).stdin(file.try_clone()?));
    let hangs = std::cell::Cell::new(false);
    let status = process::run(command, tracing, log, &|silence| {
        hangs.set(silence > MAX_SILENCE);
        hangs.get() || is_cancelled()
    })?;
    if hangs.get() {
        return Ok((
            Some(Answer::Failed("it was stopped after a minute of silence".into())),
            status,
        ));
    }
    file.rewind()?;
    Ok((serde_json::from_reader(io::BufReader::new(file)).ok(), status))
}

/// Runs in the child. Standard input is a file with the job in it, and takes the answer in its
/// place. That leaves both outputs to Mesa.
pub fn main() -> Result<std::convert::Infallible> {
    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let job = serde_json::from_reader(io::BufReader::new(&file))?;
    file.set_len(0)?;
    file.rewind()?;
    let answer = run_job(job).unwrap_or_else(|error| Answer::Failed(format!("{error:#}")));
    serde_json::to_writer(&file, &answer)?;
    // SAFETY: Both take no pointer. Without a driver's clean-up, nothing waits for a GPU.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(0)
    }
}

fn run_job(job: Job) -> Result<Answer> {
    match job {
        Job::Describe(Api::OpenGl) => Ok(Answer::Device(opengl::Context::new()?.describe()?)),
        Job::Describe(Api::Vulkan) => Ok(Answer::Device(vulkan::Gpu::find()?.describe()?)),
        Job::Glsl { shaders, is_whole } => {
            quietly(opengl::Context::new)?.compile(&shaders, is_whole)
        }
        Job::Spirv(modules) => {
            let stages = Vec::from_iter(modules.iter().map(|(stage, _)| *stage));
            let device = quietly(|| vulkan::Gpu::find()?.open(&stages))?;
            pipeline::create(&device, &modules)?;
            Ok(Answer::Compiled)
        }
    }
}

/// Starts a driver without logging the shaders that it compiles for itself, which can be hundreds.
fn quietly<T>(start: impl FnOnce() -> Result<T>) -> Result<T> {
    let log = rustix::io::dup(io::stdout())?;
    rustix::stdio::dup2_stdout(File::create("/dev/null")?)?;
    // SAFETY: `stdout` is the C library's own stream, which nothing has used yet.
    unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, libc::BUFSIZ as usize) };
    let started = start();
    rustix::stdio::dup2_stdout(log)?;
    signal_hook::low_level::raise(READY)?;
    started
}

unsafe extern "C" {
    #[cfg_attr(not(target_os = "linux"), link_name = "__stdoutp")]
    static stdout: *mut libc::FILE;
}

/// The driver that this process has loaded.
fn loaded_library(api: Api) -> Result<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let mut libraries = super::library::loaded(&maps).into_iter().map(|(path, _)| path);
    let library = libraries.find(|path| super::library::api_of(path) == Some(api));
    library.context("the driver is not one of Mesa's")
}
