//! The variables that a program with Mesa in it is started with.

use super::drivers::Switches;
use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;

/// Switches off caches, which would hide compiles, and threads, which would mix their output.
/// Drivers that are not named here compile on the thread that calls them.
const IN_ORDER: Switches = &[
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

/// Changes to nirscope's own environment.
#[derive(Clone, Default, Debug)]
pub struct Environment(BTreeMap<&'static str, OsString>);

/// Whether a `NIR_DEBUG` flag asks for a log, as `print` and `print_fs` do.
pub fn selects_stages(flag: &str) -> bool {
    flag == "print" || flag.strip_prefix("print_").is_some_and(|stage| stage.len() <= 3)
}

impl Environment {
    pub fn get(&self, key: &str) -> Option<OsString> {
        self.0.get(key).cloned().or_else(|| env::var_os(key)).filter(|value| !value.is_empty())
    }

    /// The items of a variable that is a comma-separated list.
    pub fn flags(&self, key: &str) -> Vec<String> {
        let list = self.get(key).unwrap_or_default();
        list.to_string_lossy().split(',').filter(|flag| !flag.is_empty()).map(Into::into).collect()
    }

    pub fn set(&mut self, key: &'static str, value: impl AsRef<OsStr>) {
        self.0.insert(key, value.as_ref().into());
    }

    pub fn append(&mut self, key: &'static str, separator: &str, item: impl AsRef<OsStr>) {
        match self.get(key) {
            Some(list) => self.set(key, [&*list, item.as_ref()].join(separator.as_ref())),
            None => self.set(key, item),
        }
    }

    pub fn prepend(&mut self, key: &'static str, separator: &str, item: impl AsRef<OsStr>) {
        match self.get(key) {
            Some(list) => self.set(key, [item.as_ref(), &*list].join(separator.as_ref())),
            None => self.set(key, item),
        }
    }

    /// Sets variables. Debug flags are added to the user's own, instead of replacing them.
    pub fn switch_on(&mut self, switches: Switches) {
        for &(key, value) in switches {
            if key.ends_with("_DEBUG") {
                self.append(key, ",", value);
            } else {
                self.set(key, value);
            }
        }
    }

    pub fn compile_in_order(&mut self) {
        self.switch_on(IN_ORDER);
    }

    /// Has a debug build print its passes, of the stages that the user has chosen or else of all.
    pub fn print_passes(&mut self) {
        self.set("NIR_PRINT", "1");
        if !self.flags("NIR_DEBUG").iter().any(|flag| selects_stages(flag)) {
            self.append("NIR_DEBUG", ",", "print");
        }
    }

    /// Keeps a debug build from printing what a trace of it prints.
    pub fn print_no_passes(&mut self) {
        let mut flags = self.flags("NIR_DEBUG");
        flags.retain(|flag| !selects_stages(flag));
        self.set("NIR_DEBUG", flags.join(","));
        self.set("NIR_PRINT", "0");
    }

    /// Preloads a library. A sanitizer's runtime would refuse to start behind one, though those
    /// that are preloaded here do it no harm.
    pub fn preload(&mut self, library: impl AsRef<OsStr>) {
        self.append("LD_PRELOAD", ":", library);
        self.append("ASAN_OPTIONS", ":", "verify_asan_link_order=0");
    }

    pub fn apply(&self, command: &mut Command) {
        command.envs(&self.0);
    }
}
