//! `record`: runs a program so that Mesa writes a log that can be read back in order.

use crate::input::Input;
use crate::{Status, text};
use anyhow::{Context, Result, bail};
use nirscope_core::print::counted;
use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;

#[derive(clap::Args)]
pub struct Args {
    /// Where the program's output goes, with Mesa's log in it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Overwrite that file if it exists
    #[arg(short, long)]
    force: bool,
    /// Ask for final shaders too, which is all that a release build of Mesa can print
    #[arg(long = "final")]
    final_shaders: bool,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Caches would hide compiles, and threads would mix their output. Drivers that are not named here
/// compile on the thread that calls them.
const SWITCHES: [(&str, &str); 12] = [
    ("NIR_PRINT", "1"),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("MESA_GLSL_CACHE_DISABLE", "true"),
    ("VK_ENABLE_PIPELINE_CACHE", "false"),
    ("RADV_DEBUG", "nocache"),
    ("GALLIUM_THREAD", "0"),
    ("mesa_glthread", "false"),
    ("radeonsi_sync_compile", "true"),
    // This one is iris's.
    ("sync_compile", "true"),
    ("FD_MESA_DEBUG", "serialc"),
    ("ZINK_DEBUG", "nobgc"),
    // Etnaviv has no switch for its threads, but does without them when it gathers statistics.
    ("ETNA_MESA_DEBUG", "shaderdb"),
];

const FINAL_SHADERS: [(&str, &str); 3] =
    [("ST_DEBUG", "nir"), ("RADV_DEBUG", "shaders"), ("ZINK_DEBUG", "nir")];

const RELEASE_BUILD: &str = "Only a debug build of Mesa prints passes (meson setup \
    -Dbuildtype=debug). A release build can print each final shader: `record --final` asks OpenGL \
    drivers and RADV for that, and others have their own switch, such as INTEL_DEBUG=vs,fs.";

pub fn run(args: Args) -> Result<Status> {
    let path = args.output.display();
    let created =
        if args.force { File::create(&args.output) } else { File::create_new(&args.output) };
    let log = match created {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{path} exists: --force overwrites it")
        }
        created => created.with_context(|| format!("cannot create {path}"))?,
    };
    // A buffered stdout loses the last pass names in an abort, and falls behind stderr.
    let unbuffered = Command::new("stdbuf").args(["-oL", "true"]).status().is_ok();
    let launcher = ["stdbuf", "-oL"].map(OsString::from).into_iter().filter(|_| unbuffered);
    let words: Vec<_> = launcher.chain(args.command.iter().cloned()).collect();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(switches(args.final_shaders));
    command.stdout(log.try_clone()?).stderr(log);
    let program = args.command[0].display();
    let ended = command.status().with_context(|| format!("cannot run {program}"))?;
    if !ended.success() {
        text::remark(format_args!("{program} ended with {ended}; its output is in {path}"));
    }
    let input = Input::open(&args.output)?;
    input.wait(|_| ());
    let log = input.log();
    let steps = log.shaders.iter().flat_map(|shader| &shader.steps);
    let passes = steps.filter(|step| step.pass().is_some()).count();
    if log.shaders.is_empty() {
        bail!("Mesa printed no NIR into {path}. {RELEASE_BUILD}");
    }
    let shaders = counted(log.shaders.len(), "shader");
    text::remark(format_args!("{path}: {shaders}, {}", counted(passes, "pass")));
    if passes == 0 && !args.final_shaders {
        text::remark(RELEASE_BUILD);
    }
    Ok(Status::Done)
}

/// Whether a `NIR_DEBUG` flag already asks for a log, such as `print_fs`.
fn selects_stages(flag: &str) -> bool {
    flag == "print" || flag.strip_prefix("print_").is_some_and(|stage| stage.len() <= 3)
}

/// The variables to set. Debug flags are added to the user's own, instead of replacing them.
fn switches(final_shaders: bool) -> BTreeMap<&'static str, String> {
    let mut wanted = Vec::from(SWITCHES);
    if !env::var("NIR_DEBUG").is_ok_and(|flags| flags.split(',').any(selects_stages)) {
        wanted.push(("NIR_DEBUG", "print"));
    }
    if final_shaders {
        wanted.extend(FINAL_SHADERS);
    }
    let mut variables = BTreeMap::new();
    for (key, value) in wanted {
        let earlier = variables.remove(key).or_else(|| env::var(key).ok()).unwrap_or_default();
        let is_list = key.ends_with("_DEBUG") && !earlier.is_empty();
        variables.insert(key, if is_list { format!("{earlier},{value}") } else { value.into() });
    }
    variables
}
