//! Starts a driver once to see what it is, and says how much it can show.

use super::child::{Answer, Device, Job};
use super::drivers::{ANY_OPENGL, Api, DRIVERS, Driver, Hardware, OPENGL_DUMPS};
use super::environment::Environment;
use super::installation::{Installation, choose_manifests};
use super::{child, library, process, trace};
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Serialize;
use std::sync::OnceLock;

/// What RADV compiles for when it has neither a GPU nor a shim. Every release since 20.2 knows it.
const ABSENT_RADEON: &str = "navi21";

/// A driver that has been seen to start.
#[derive(Clone, Debug)]
pub struct ProbedDriver {
    pub driver: &'static Driver,
    pub device: Device,
    /// Whether the GPU is simulated, as by a DRM shim.
    pub is_simulated: bool,
    pub environment: Environment,
    /// Found out on demand, since that reads a whole symbol table and may ask a server.
    has_symbols: OnceLock<bool>,
}

/// How much of a compile can be seen, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogDetail {
    EveryPass,
    TracedPasses,
    FinalShaders,
    Nothing,
}

#[derive(Clone, Copy)]
pub(super) enum Gpu<'a> {
    Real,
    /// The GPU of this name, or else the shim's default.
    Simulated(Option<&'a str>),
}

impl ProbedDriver {
    /// Starts a driver on the machine's own GPU if it finds one, and else on a simulated one.
    pub fn of(mesa: &Installation, driver: &'static Driver) -> Result<Self> {
        match Self::start(mesa, driver, Gpu::Real) {
            Err(_) if matches!(driver.hardware, Hardware::Gpu { .. }) => {
                Self::start(mesa, driver, Gpu::Simulated(None))
            }
            started => started,
        }
    }

    pub(super) fn all_vulkan(mesa: &Installation, gpu: Gpu) -> Vec<Self> {
        let drivers = DRIVERS.par_iter().filter(|driver| driver.api == Api::Vulkan);
        drivers.filter_map(|driver| Self::start(mesa, driver, gpu).ok()).collect()
    }

    pub(super) fn start(mesa: &Installation, driver: &'static Driver, gpu: Gpu) -> Result<Self> {
        let mut environment = mesa.environment();
        select(&mut environment, mesa, driver)?;
        if let Gpu::Simulated(name) = gpu {
            simulate(&mut environment, mesa, driver, name)?;
        }
        let mut quiet = environment.clone();
        quiet.compile_in_order();
        quiet.print_no_passes();
        // Without this, the Vulkan loader keeps to itself why a driver's library did not load.
        quiet.append("VK_LOADER_DEBUG", ",", "error");
        let mut output = Vec::new();
        let (answer, status) =
            child::ask(&Job::Describe(driver.api), &quiet, None, &mut output, &|| false)?;
        let last_lines = process::last_lines(&output).join(" ");
        let device = match answer {
            Some(Answer::Device(device)) => device,
            Some(Answer::Failed(cause)) if last_lines.is_empty() => bail!(cause),
            Some(Answer::Failed(cause)) => bail!("{cause} ({last_lines})"),
            _ => bail!("it {} ({last_lines})", process::describe_exit(status)),
        };
        ensure!(mesa.owns(&device.library), "that Mesa does not have it");
        let loaded = if driver.api == Api::OpenGl { loaded_opengl_driver(&device) } else { driver };
        ensure!(
            driver.name == loaded.name || driver.name == ANY_OPENGL.name,
            "this Mesa does not have it, or it does not serve this GPU"
        );
        Ok(Self {
            driver: loaded,
            device,
            is_simulated: matches!(gpu, Gpu::Simulated(_)),
            environment,
            has_symbols: OnceLock::new(),
        })
    }

    pub fn prints_passes(&self) -> bool {
        library::prints_passes(&self.device.library)
    }

    pub fn can_be_traced(&self) -> bool {
        let find = || library::functions(&self.device.library).is_some();
        trace::IS_SUPPORTED && *self.has_symbols.get_or_init(find)
    }

    pub fn log_detail(&self) -> LogDetail {
        if self.prints_passes() {
            LogDetail::EveryPass
        } else if self.can_be_traced() {
            LogDetail::TracedPasses
        } else if self.driver.api == Api::OpenGl || !self.driver.dumps.is_empty() {
            LogDetail::FinalShaders
        } else {
            LogDetail::Nothing
        }
    }

    /// Has a release build print all the NIR that it can.
    pub fn print_dumps(&self, environment: &mut Environment) {
        if self.driver.api == Api::OpenGl {
            environment.switch_on(OPENGL_DUMPS);
        }
        environment.switch_on(self.driver.dumps);
    }

    /// Names the driver and its Mesa, as in `llvmpipe of Mesa 26.0.0`.
    pub fn title(&self) -> String {
        format!("{} of {}", self.driver.name, self.device.version)
    }
}

/// The OpenGL driver that EGL has loaded.
fn loaded_opengl_driver(device: &Device) -> &'static Driver {
    let is_loaded = |driver: &&Driver| match driver.hardware {
        Hardware::Gpu { .. } => device.driver.as_deref() == Some(driver.key),
        Hardware::Cpu | Hardware::Layered => device.name.starts_with(driver.name),
    };
    DRIVERS.iter().filter(|driver| driver.api == Api::OpenGl).find(is_loaded).unwrap_or(&ANY_OPENGL)
}

/// Sets the variables that make Mesa load this driver.
fn select(environment: &mut Environment, mesa: &Installation, driver: &Driver) -> Result<()> {
    const VENDOR: &str = "__EGL_VENDOR_LIBRARY_FILENAMES";
    if driver.api == Api::Vulkan {
        choose_manifests(environment, &mesa.manifest(driver.key).context("it is not installed")?);
        return Ok(());
    }
    if environment.get(VENDOR).is_none()
        && let Some(vendor) = mesa.egl_vendor()
    {
        environment.set(VENDOR, vendor);
    }
    if driver.hardware == Hardware::Cpu {
        environment.set("LIBGL_ALWAYS_SOFTWARE", "true");
        environment.set("GALLIUM_DRIVER", driver.name);
    } else if driver.name != ANY_OPENGL.name {
        environment.set("MESA_LOADER_DRIVER_OVERRIDE", driver.key);
    }
    Ok(())
}

/// Sets the variables that make a driver run without its GPU.
fn simulate(
    environment: &mut Environment,
    mesa: &Installation,
    driver: &Driver,
    gpu: Option<&str>,
) -> Result<()> {
    let Hardware::Gpu { shim: family, id_variable } = driver.hardware else {
        bail!("it has no GPU to simulate")
    };
    if let Some(shim) = mesa.shim(family) {
        environment.preload(shim);
        if let Some(variable) = id_variable
            && let Some(gpu) = gpu
        {
            environment.set(variable, gpu);
        }
    } else if driver.name == "radv" {
        environment.set("RADV_FORCE_FAMILY", gpu.unwrap_or(ABSENT_RADEON));
    } else {
        bail!(
            "it needs its GPU, or lib{family}_noop_drm_shim.so from a Mesa built with -Dtools=drm-shim,intel"
        );
    }
    Ok(())
}

impl LogDetail {
    pub fn label(self) -> &'static str {
        match self {
            Self::EveryPass => "every pass",
            Self::TracedPasses => "traced passes",
            Self::FinalShaders => "final shaders only",
            Self::Nothing => "no NIR",
        }
    }

    /// Says what the user can do to see more.
    pub fn advice(self, probed: &ProbedDriver) -> Option<String> {
        const BUILD: &str = "build Mesa with assertions, as `meson setup` does by default, and name it with --mesa-prefix";
        match self {
            Self::EveryPass => None,
            Self::TracedPasses => {
                Some(format!("For the few passes that were inlined too, {BUILD}."))
            }
            _ if !trace::IS_SUPPORTED => Some(format!("For every pass, {BUILD}.")),
            _ => Some(format!(
                "For traced passes, install the debug symbols of {}, or debuginfod-find with your distribution's server in DEBUGINFOD_URLS.",
                probed.device.library.display()
            )),
        }
    }
}
