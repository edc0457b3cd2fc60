//! Finds the files of a Mesa: the system's, a private one, or one that has only been built.

use super::environment::Environment;
use anyhow::{Context, Result, ensure};
use std::env;
use std::path::{Path, PathBuf};

/// Where libraries are under a prefix, and then in a build folder.
const LIBRARIES: [&str; 8] = [
    "lib",
    "lib64",
    "lib/*-linux-*",
    "src/egl",
    "src/gbm",
    "src/glx",
    "src/gallium/targets/dri",
    "src/mapi/shared-glapi",
];
const BUILT_SHIMS: [&str; 2] = ["src/*/drm-shim", "src/intel/tools"];
const BUILT_MANIFESTS: [&str; 2] = ["src/*/vulkan", "src/gallium/targets/lavapipe"];

pub struct Installation {
    /// Absent for the Mesa that programs get by themselves.
    prefix: Option<PathBuf>,
    roots: Vec<PathBuf>,
}

impl Installation {
    pub fn at(prefix: Option<&Path>) -> Result<Self> {
        let Some(given) = prefix else {
            return Ok(Self { prefix: None, roots: vec!["/usr/local".into(), "/usr".into()] });
        };
        let prefix =
            given.canonicalize().with_context(|| format!("cannot open {}", given.display()))?;
        let installation = Self { prefix: Some(prefix.clone()), roots: vec![prefix] };
        ensure!(
            installation.has_opengl() || !installation.manifests().is_empty(),
            "{} has no Mesa: --mesa-prefix takes the folder that one was installed to or built in",
            given.display()
        );
        Ok(installation)
    }

    fn find(&self, folders: &[&str], name: &str) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for root in &self.roots {
            let root = glob::Pattern::escape(&root.to_string_lossy());
            for folder in folders {
                if let Ok(matches) = glob::glob(&format!("{root}/{folder}/{name}")) {
                    paths.extend(matches.filter_map(Result::ok));
                }
            }
        }
        paths
    }

    fn has_opengl(&self) -> bool {
        !self.find(&LIBRARIES, "libEGL*.so*").is_empty()
    }

    /// Whether a library that was loaded is this Mesa's, and not one that the system fell back on.
    pub fn owns(&self, library: &Path) -> bool {
        self.prefix.as_ref().is_none_or(|prefix| library.starts_with(prefix))
    }

    /// The variables that make a program load this Mesa.
    pub fn environment(&self) -> Environment {
        let mut environment = Environment::default();
        if self.prefix.is_none() {
            return environment;
        }
        let mut libraries = self.find(&LIBRARIES, "lib*.so*");
        libraries.dedup_by(|a, b| a.parent() == b.parent());
        for folder in libraries.iter().rev().filter_map(|library| library.parent()) {
            environment.prepend("LD_LIBRARY_PATH", ":", folder);
        }
        let installed = self.find(&LIBRARIES, "dri");
        let built = self.find(&["src/gallium/targets"], "dri");
        for folder in installed.into_iter().chain(built) {
            environment.prepend("LIBGL_DRIVERS_PATH", ":", folder);
        }
        if let Some(vendor) = self.egl_vendor() {
            environment.set("__EGL_VENDOR_LIBRARY_FILENAMES", vendor);
        }
        if let Ok(manifests) = env::join_paths(self.manifests()) {
            choose_manifests(&mut environment, manifests.as_ref());
        }
        environment
    }

    /// The file that tells libglvnd to use Mesa, and not another vendor's EGL.
    pub fn egl_vendor(&self) -> Option<PathBuf> {
        self.find(&["share/glvnd/egl_vendor.d", "src/egl"], "*_mesa.json").into_iter().next()
    }

    fn manifests(&self) -> Vec<PathBuf> {
        let named = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].into_iter().find_map(env::var_os);
        if self.prefix.is_none()
            && let Some(named) = named
        {
            return env::split_paths(&named).collect();
        }
        let installed = self.find(&["share/vulkan/icd.d"], "*_icd*.json");
        let mut all = [installed, self.find(&BUILT_MANIFESTS, "*_devenv_icd*.json")].concat();
        // A system can have its 32-bit drivers beside the others.
        all.sort_by_key(|manifest| !manifest.to_string_lossy().contains(env::consts::ARCH));
        all
    }

    /// The manifest of a Vulkan driver, by the start of its name.
    pub fn manifest(&self, key: &str) -> Option<PathBuf> {
        self.manifests().into_iter().find(|manifest| {
            let name = manifest.file_name().unwrap_or_default().to_string_lossy();
            let driver = name.split("_icd").next().unwrap_or_default();
            driver.trim_end_matches("_devenv") == key
        })
    }

    /// Finds a DRM shim. A shim serves any Mesa, so one on the library path will do too.
    pub fn shim(&self, family: &str) -> Option<PathBuf> {
        let name = format!("lib{family}_noop_drm_shim.so");
        let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let on_path = env::split_paths(&path).filter(|folder| folder.is_absolute());
        let in_prefix = [self.find(&LIBRARIES, &name), self.find(&BUILT_SHIMS, &name)].concat();
        in_prefix
            .into_iter()
            .chain(on_path.map(|folder| folder.join(&name)))
            .find(|shim| shim.is_file())
    }
}

/// Tells the Vulkan loader which drivers to load. Loaders before 1.3.207 know only the second
/// variable.
pub fn choose_manifests(environment: &mut Environment, manifests: &Path) {
    environment.set("VK_DRIVER_FILES", manifests);
    environment.set("VK_ICD_FILENAMES", manifests);
}
