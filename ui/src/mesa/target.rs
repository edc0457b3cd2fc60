//! Chooses a driver, starts it once to see what it is, and says how much it can show.

use super::child::{Answer, Device, Job};
use super::drivers::{ANY_OPENGL, Api, DRIVERS, Driver, Hardware, OPENGL_DUMPS};
use super::environment::Environment;
use super::installation::{Installation, choose_manifests};
use super::{child, library, process, trace};
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Serialize;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;

/// What RADV compiles for when it has neither a GPU nor a shim. Every release since 20.2 knows it.
const ABSENT_RADEON: &str = "navi21";

const HEADING: &str = "Choosing a Mesa";

/// Which Mesa the user wants.
#[derive(clap::Args, Clone, Default, Debug)]
pub struct Wish {
    /// Use this driver, as `doctor` names it. With a GPU, as in radv:navi31, a DRM shim stands in for that
    #[arg(long, value_name = "NAME[:GPU]", help_heading = HEADING)]
    pub driver: Option<DriverName>,
    /// Use the Mesa that was installed to this folder, or built in it
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    pub mesa_prefix: Option<PathBuf>,
    /// Trace the passes, even of a build that prints them [default: if it does not, and has symbols]
    #[arg(long, help_heading = HEADING)]
    pub trace_passes: bool,
}

#[derive(Clone, Debug)]
pub struct DriverName {
    driver: &'static Driver,
    gpu: Option<String>,
}

/// A driver that has been seen to start.
#[derive(Clone, Debug)]
pub struct Target {
    pub driver: &'static Driver,
    pub device: Device,
    /// Whether its GPU is only pretended.
    pub is_simulated: bool,
    pub environment: Environment,
    /// Finding that out reads a whole symbol table, and may ask a server.
    has_symbols: OnceLock<bool>,
}

/// How much of a compile can be seen, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Insight {
    EveryPass,
    TracedPasses,
    FinalShaders,
    Nothing,
}

#[derive(Clone, Copy)]
enum Gpu<'a> {
    Real,
    /// Of this name, or else the one that the shim is by default.
    Simulated(Option<&'a str>),
}

impl FromStr for DriverName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, gpu) =
            text.split_once(':').map_or((text, None), |(name, gpu)| (name, Some(gpu)));
        let Some(driver) = DRIVERS.iter().find(|driver| driver.name.eq_ignore_ascii_case(name))
        else {
            return Err(format!(
                "the drivers are {}",
                DRIVERS.map(|driver| driver.name).join(", ")
            ));
        };
        if gpu.is_some() && !matches!(driver.hardware, Hardware::Gpu(_, Some(_))) {
            return Err(format!("{name} has no choice of GPUs"));
        }
        Ok(Self { driver, gpu: gpu.map(Into::into) })
    }
}

impl fmt::Display for DriverName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.driver.name)?;
        if let Some(gpu) = &self.gpu {
            write!(f, ":{gpu}")?;
        }
        Ok(())
    }
}

impl Wish {
    pub fn installation(&self) -> Result<Installation> {
        Installation::at(self.mesa_prefix.as_deref())
    }

    /// Starts the driver that was named, if one was.
    pub fn named_target(&self) -> Result<Option<Target>> {
        let Some(DriverName { driver, gpu }) = &self.driver else { return Ok(None) };
        let mesa = self.installation()?;
        let started = match gpu {
            Some(gpu) => Target::start(&mesa, driver, Gpu::Simulated(Some(gpu))),
            None => Target::of(&mesa, driver),
        };
        Ok(Some(started.with_context(|| format!("cannot start {}", driver.name))?))
    }

    /// The driver that was named, or else the first of an interface that can show something.
    pub fn target(&self, api: Api) -> Result<Target> {
        if let Some(named) = self.named_target()? {
            return Ok(named);
        }
        let mesa = self.installation()?;
        if api == Api::OpenGl {
            return Target::start(&mesa, &ANY_OPENGL, Gpu::Real)
                .context("cannot start Mesa's OpenGL");
        }
        let mut targets = Vec::new();
        for gpu in [Gpu::Real, Gpu::Simulated(None)] {
            targets.extend(Target::all_vulkan(&mesa, gpu));
            if let Some(useful) = targets.iter().position(|own| own.insight() != Insight::Nothing) {
                return Ok(targets.swap_remove(useful));
            }
        }
        targets.into_iter().next().context("none of Mesa's Vulkan drivers starts")
    }

    /// The drivers that a program could end up with, if none is named. It starts them all.
    pub fn likely_targets(&self) -> Result<Vec<Target>> {
        let mesa = self.installation()?;
        let (opengl, mut targets) =
            rayon::join(|| self.target(Api::OpenGl), || Target::all_vulkan(&mesa, Gpu::Real));
        targets.extend(opengl);
        Ok(targets)
    }
}

impl Target {
    /// Takes the machine's own GPU if the driver finds one.
    pub fn of(mesa: &Installation, driver: &'static Driver) -> Result<Self> {
        match Self::start(mesa, driver, Gpu::Real) {
            Err(_) if matches!(driver.hardware, Hardware::Gpu(..)) => {
                Self::start(mesa, driver, Gpu::Simulated(None))
            }
            started => started,
        }
    }

    fn all_vulkan(mesa: &Installation, gpu: Gpu) -> Vec<Self> {
        let drivers = DRIVERS.par_iter().filter(|driver| driver.api == Api::Vulkan);
        drivers.filter_map(|driver| Self::start(mesa, driver, gpu).ok()).collect()
    }

    fn start(mesa: &Installation, driver: &'static Driver, gpu: Gpu) -> Result<Self> {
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
        let words = process::last_words(&output).join(" ");
        let device = match answer {
            Some(Answer::Device(device)) => device,
            Some(Answer::Failed(cause)) if words.is_empty() => bail!(cause),
            Some(Answer::Failed(cause)) => bail!("{cause} ({words})"),
            _ => bail!("it {} ({words})", process::fate(status)),
        };
        ensure!(mesa.owns(&device.library), "that Mesa does not have it");
        let found = if driver.api == Api::OpenGl { identified(&device) } else { driver };
        ensure!(
            [found.name, ANY_OPENGL.name].contains(&driver.name),
            "this Mesa does not have it, or it does not serve this GPU"
        );
        Ok(Self {
            driver: found,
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

    pub fn insight(&self) -> Insight {
        if self.prints_passes() {
            Insight::EveryPass
        } else if self.can_be_traced() {
            Insight::TracedPasses
        } else if self.driver.api == Api::OpenGl || !self.driver.dumps.is_empty() {
            Insight::FinalShaders
        } else {
            Insight::Nothing
        }
    }

    /// Has a release build print all the NIR that it can.
    pub fn print_dumps(&self, environment: &mut Environment) {
        if self.driver.api == Api::OpenGl {
            environment.switch_on(OPENGL_DUMPS);
        }
        environment.switch_on(self.driver.dumps);
    }

    /// Such as `llvmpipe of Mesa 26.0.0`.
    pub fn title(&self) -> String {
        format!("{} of {}", self.driver.name, self.device.version)
    }
}

/// The OpenGL driver that EGL has loaded.
fn identified(device: &Device) -> &'static Driver {
    let is_it = |driver: &&Driver| match driver.hardware {
        Hardware::Gpu(..) => device.driver.as_deref() == Some(driver.key),
        Hardware::Cpu | Hardware::Layered => device.name.starts_with(driver.name),
    };
    DRIVERS.iter().filter(|driver| driver.api == Api::OpenGl).find(is_it).unwrap_or(&ANY_OPENGL)
}

fn select(environment: &mut Environment, mesa: &Installation, driver: &Driver) -> Result<()> {
    const VENDOR: &str = "__EGL_VENDOR_LIBRARY_FILENAMES";
    if driver.api == Api::Vulkan {
        choose_manifests(environment, &mesa.manifest(driver.key).context("it is not installed")?);
        return Ok(());
    }
    if let (None, Some(vendor)) = (environment.get(VENDOR), mesa.egl_vendor()) {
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

fn simulate(
    environment: &mut Environment,
    mesa: &Installation,
    driver: &Driver,
    gpu: Option<&str>,
) -> Result<()> {
    let Hardware::Gpu(family, variable) = driver.hardware else {
        bail!("it has no GPU to simulate")
    };
    if let Some(shim) = mesa.shim(family) {
        environment.preload(shim);
        if let (Some(variable), Some(gpu)) = (variable, gpu) {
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

impl Insight {
    pub fn words(self) -> &'static str {
        match self {
            Self::EveryPass => "every pass",
            Self::TracedPasses => "traced passes",
            Self::FinalShaders => "final shaders only",
            Self::Nothing => "no NIR",
        }
    }

    /// The one step that would show more.
    pub fn advice(self, target: &Target) -> Option<String> {
        const BUILD: &str = "build Mesa with assertions, as `meson setup` does by default, and name it with --mesa-prefix";
        match self {
            Self::EveryPass => None,
            Self::TracedPasses => {
                Some(format!("For the few passes that were inlined too, {BUILD}."))
            }
            _ if !trace::IS_SUPPORTED => Some(format!("For every pass, {BUILD}.")),
            _ => Some(format!(
                "For traced passes, install the debug symbols of {}, or debuginfod-find with your distribution's server in DEBUGINFOD_URLS.",
                target.device.library.display()
            )),
        }
    }
}
