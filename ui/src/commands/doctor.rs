//! `doctor`: the drivers that start here, and how much of a compile each can show.

use crate::mesa::drivers::{Api, DRIVERS, Driver, Hardware};
use crate::mesa::{Installation, LogDetail, MesaOptions, ProbedDriver, glslang};
use crate::{Status, text};
use anyhow::{Error, Result};
use rayon::iter::Either;
use rayon::prelude::*;
use serde_json::json;
use std::io::Write;

const SHIMS: &str = "For GPUs that this machine lacks, build Mesa with their drivers and \
    -Dtools=drm-shim,intel, and name it with --mesa-prefix.";

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    mesa_options: MesaOptions,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let mesa = args.mesa_options.installation()?;
    let (failures, probed_drivers): (Vec<_>, Vec<_>) = match args.mesa_options.probe_named()? {
        Some(named) => (Vec::new(), vec![named]),
        None => DRIVERS.par_iter().partition_map(|driver| match ProbedDriver::of(&mesa, driver) {
            Ok(probed) => Either::Right(probed),
            Err(cause) => Either::Left((driver, cause)),
        }),
    };
    let insights =
        Vec::from_iter(probed_drivers.iter().map(|probed| (probed, probed.log_detail())));
    if args.json {
        let drivers = Vec::from_iter(insights.iter().map(|&(probed, log_detail)| {
            json!({
                "driver": probed.driver.name,
                "api": probed.driver.api.to_string(),
                "version": probed.device.version,
                "device": probed.device.name,
                "simulated": probed.is_simulated,
                "library": probed.device.library.to_string_lossy(),
                "gives": log_detail,
                "advice": log_detail.advice(probed),
            })
        }));
        let glslang = glslang::program().map(|path| path.display().to_string());
        text::json(out, &json!({"drivers": drivers, "glslang": glslang}))?;
    } else {
        write_drivers(&insights, out)?;
        if args.mesa_options.driver.is_none() {
            write_what_is_missing(&mesa, &probed_drivers, &failures, out)?;
        }
    }
    Ok(Status::found_if(insights.iter().all(|&(_, log_detail)| log_detail == LogDetail::Nothing)))
}

fn write_drivers(insights: &[(&ProbedDriver, LogDetail)], out: &mut dyn Write) -> Result<()> {
    for (ProbedDriver { driver, device, is_simulated, .. }, log_detail) in insights {
        let Driver { name, api, .. } = driver;
        let gives = log_detail.label();
        let simulated = if *is_simulated { ", simulated" } else { "" };
        let version = &device.version;
        text::line(
            out,
            format_args!("{name:<10} {api:<7} {gives:<19} {version} on {}{simulated}", device.name),
        )?;
    }
    // Drivers that share a library share their advice.
    let mut advice = Vec::<(Vec<&str>, String)>::new();
    for (probed, log_detail) in insights {
        let Some(remedy) = log_detail.advice(probed) else { continue };
        match advice.iter_mut().find(|(_, earlier)| *earlier == remedy) {
            Some((drivers, _)) => drivers.push(probed.driver.name),
            None => advice.push((vec![probed.driver.name], remedy)),
        }
    }
    for (drivers, remedy) in advice {
        text::line(out, format_args!("\n{}: {remedy}", drivers.join(", ")))?;
    }
    Ok(())
}

fn write_what_is_missing(
    mesa: &Installation,
    probed_drivers: &[ProbedDriver],
    failures: &[(&Driver, Error)],
    out: &mut dyn Write,
) -> Result<()> {
    let has = |api| probed_drivers.iter().any(|probed| probed.driver.api == api);
    let mut remarks = Vec::new();
    for (driver, cause) in failures {
        let Driver { name, api, .. } = driver;
        // The drivers that need no GPU tell best why nothing starts.
        if !has(*api) && ["llvmpipe", "lavapipe"].contains(name) {
            let packages = match api {
                Api::OpenGl => "libegl1 and libgl1-mesa-dri",
                Api::Vulkan => "libvulkan1 and mesa-vulkan-drivers",
            };
            remarks.push(format!(
                "No {api} driver starts. {name}: {cause:#}.\nOn Debian, install {packages}, or name a build with --mesa-prefix."
            ));
        } else if *api == Api::Vulkan
            && has_shim(mesa, driver)
            && mesa.manifest(driver.key).is_some()
        {
            remarks.push(format!("{name} does not start on its DRM shim: {cause:#}."));
        }
    }
    if has(Api::Vulkan) && glslang::program().is_none() {
        remarks.push(format!("For GLSL on a Vulkan driver, {}.", glslang::ADVICE));
    }
    let is_for_a_gpu = |probed: &ProbedDriver| {
        probed.driver.api == Api::OpenGl && matches!(probed.driver.hardware, Hardware::Gpu { .. })
    };
    let has_shims = DRIVERS.iter().any(|driver| has_shim(mesa, driver));
    if has(Api::OpenGl) && !has_shims && !probed_drivers.iter().any(is_for_a_gpu) {
        remarks.push(SHIMS.into());
    }
    for remark in remarks {
        text::line(out, "")?;
        for line in remark.lines() {
            text::line(out, line)?;
        }
    }
    Ok(())
}

fn has_shim(mesa: &Installation, driver: &Driver) -> bool {
    matches!(driver.hardware, Hardware::Gpu { shim, .. } if mesa.shim(shim).is_some())
}
