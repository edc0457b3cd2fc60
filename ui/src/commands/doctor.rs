//! `doctor`: the drivers that start here, and how much of a compile each can show.

use crate::mesa::drivers::{Api, DRIVERS, Driver, Hardware};
use crate::mesa::{Insight, Installation, Target, Wish, glslang};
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
    wish: Wish,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let mesa = args.wish.installation()?;
    let (failures, targets): (Vec<_>, Vec<_>) = match args.wish.named_target()? {
        Some(named) => (Vec::new(), vec![named]),
        None => DRIVERS.par_iter().partition_map(|driver| match Target::of(&mesa, driver) {
            Ok(target) => Either::Right(target),
            Err(cause) => Either::Left((driver, cause)),
        }),
    };
    let found = Vec::from_iter(targets.iter().map(|target| (target, target.insight())));
    if args.json {
        let drivers = Vec::from_iter(found.iter().map(|&(target, insight)| {
            json!({
                "driver": target.driver.name,
                "api": target.driver.api.to_string(),
                "version": target.device.version,
                "device": target.device.name,
                "simulated": target.is_simulated,
                "library": target.device.library.to_string_lossy(),
                "gives": insight,
                "advice": insight.advice(target),
            })
        }));
        let glslang = glslang::program().map(|path| path.display().to_string());
        text::json(out, &json!({"drivers": drivers, "glslang": glslang}))?;
    } else {
        write_drivers(&found, out)?;
        if args.wish.driver.is_none() {
            write_what_is_missing(&mesa, &targets, &failures, out)?;
        }
    }
    Ok(Status::found_if(found.iter().all(|&(_, insight)| insight == Insight::Nothing)))
}

fn write_drivers(found: &[(&Target, Insight)], out: &mut dyn Write) -> Result<()> {
    for (Target { driver, device, is_simulated, .. }, insight) in found {
        let (name, api, gives) = (driver.name, driver.api, insight.words());
        let simulated = if *is_simulated { ", simulated" } else { "" };
        let version = &device.version;
        text::line(
            out,
            format_args!("{name:<10} {api:<7} {gives:<19} {version} on {}{simulated}", device.name),
        )?;
    }
    // Drivers that share a library share their advice.
    let mut advice = Vec::<(Vec<&str>, String)>::new();
    for (target, insight) in found {
        let Some(step) = insight.advice(target) else { continue };
        match advice.iter_mut().find(|(_, known)| *known == step) {
            Some((drivers, _)) => drivers.push(target.driver.name),
            None => advice.push((vec![target.driver.name], step)),
        }
    }
    for (drivers, step) in advice {
        text::line(out, format_args!("\n{}: {step}", drivers.join(", ")))?;
    }
    Ok(())
}

fn write_what_is_missing(
    mesa: &Installation,
    targets: &[Target],
    failures: &[(&Driver, Error)],
    out: &mut dyn Write,
) -> Result<()> {
    let has = |api| targets.iter().any(|target| target.driver.api == api);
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
    let is_for_a_gpu = |target: &Target| {
        target.driver.api == Api::OpenGl && matches!(target.driver.hardware, Hardware::Gpu(..))
    };
    let has_shims = DRIVERS.iter().any(|driver| has_shim(mesa, driver));
    if has(Api::OpenGl) && !has_shims && !targets.iter().any(is_for_a_gpu) {
        remarks.push(SHIMS.into());
    }
    for remark in remarks {
        text::line(out, "")?;
        remark.lines().try_for_each(|line| text::line(out, line))?;
    }
    Ok(())
}

fn has_shim(mesa: &Installation, driver: &Driver) -> bool {
    matches!(driver.hardware, Hardware::Gpu(family, _) if mesa.shim(family).is_some())
}
