//! Runs a program so that Mesa writes a log that can be read back in order.

use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::process::{Command, ExitStatus};

/// Caches would hide compiles, and threads would mix their output. Drivers that are not named here
/// compile on the thread that calls them.
const SWITCHES: [(&str, &str); 13] = [
    ("NIR_PRINT", "1"),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("MESA_GLSL_CACHE_DISABLE", "true"),
    ("VK_ENABLE_PIPELINE_CACHE", "false"),
    ("RADV_DEBUG", "nocache"),
    // This keeps the source positions of SPIR-V that has them.
    ("RADV_DEBUG", "nirdebuginfo"),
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

/// Runs a program, given with its arguments, and sends all that it prints to `log`.
pub fn record(program: &[OsString], log: File, final_shaders: bool) -> Result<ExitStatus> {
    // A buffered stdout loses the last pass names in an abort, and falls behind stderr.
    let unbuffered = Command::new("stdbuf").args(["-oL", "true"]).status().is_ok();
    let launcher = ["stdbuf", "-oL"].map(OsString::from).into_iter().filter(|_| unbuffered);
    let words: Vec<_> = launcher.chain(program.iter().cloned()).collect();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(switches(final_shaders));
    command.stdout(log.try_clone()?).stderr(log);
    command.status().with_context(|| format!("cannot run {}", program[0].display()))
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
