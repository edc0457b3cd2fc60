//! The flags that choose a Mesa and a driver.

use super::drivers::{ANY_OPENGL, Api, DRIVERS, Driver, Hardware};
use super::installation::Installation;
use super::probe::{Gpu, LogDetail, ProbedDriver};
use anyhow::{Context, Result};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

const HEADING: &str = "Choosing a Mesa";

/// Which Mesa the user wants.
#[derive(clap::Args, Clone, Default, Debug)]
pub struct MesaOptions {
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

impl FromStr for DriverName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, gpu) = match text.split_once(':') {
            Some((name, gpu)) => (name, Some(gpu)),
            None => (text, None),
        };
        let Some(driver) = DRIVERS.iter().find(|driver| driver.name.eq_ignore_ascii_case(name))
        else {
            return Err(format!(
                "the drivers are {}",
                DRIVERS.map(|driver| driver.name).join(", ")
            ));
        };
        if gpu.is_some() && !matches!(driver.hardware, Hardware::Gpu { id_variable: Some(_), .. }) {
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

impl MesaOptions {
    pub fn installation(&self) -> Result<Installation> {
        Installation::at(self.mesa_prefix.as_deref())
    }

    /// Starts the driver that was named, if one was.
    pub fn probe_named(&self) -> Result<Option<ProbedDriver>> {
        let Some(DriverName { driver, gpu }) = &self.driver else { return Ok(None) };
        let mesa = self.installation()?;
        let started = match gpu {
            Some(gpu) => ProbedDriver::start(&mesa, driver, Gpu::Simulated(Some(gpu))),
            None => ProbedDriver::of(&mesa, driver),
        };
        Ok(Some(started.with_context(|| format!("cannot start {}", driver.name))?))
    }

    /// Starts the driver that was named, or else one of an API, preferring one that shows NIR.
    pub fn probe(&self, api: Api) -> Result<ProbedDriver> {
        if let Some(named) = self.probe_named()? {
            return Ok(named);
        }
        let mesa = self.installation()?;
        if api == Api::OpenGl {
            return ProbedDriver::start(&mesa, &ANY_OPENGL, Gpu::Real)
                .context("cannot start Mesa's OpenGL");
        }
        let mut probed_drivers = Vec::new();
        for gpu in [Gpu::Real, Gpu::Simulated(None)] {
            probed_drivers.extend(ProbedDriver::all_vulkan(&mesa, gpu));
            let shows_nir = |probed: &ProbedDriver| probed.log_detail() != LogDetail::Nothing;
            if let Some(useful) = probed_drivers.iter().position(shows_nir) {
                return Ok(probed_drivers.swap_remove(useful));
            }
        }
        probed_drivers.into_iter().next().context("none of Mesa's Vulkan drivers starts")
    }

    /// Starts every driver that a program could end up with if none is named.
    pub fn probe_likely(&self) -> Result<Vec<ProbedDriver>> {
        let mesa = self.installation()?;
        let (opengl, mut probed_drivers) =
            rayon::join(|| self.probe(Api::OpenGl), || ProbedDriver::all_vulkan(&mesa, Gpu::Real));
        if let Ok(opengl) = opengl {
            probed_drivers.push(opengl);
        }
        Ok(probed_drivers)
    }
}
