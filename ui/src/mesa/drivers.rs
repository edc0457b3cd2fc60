//! Mesa's drivers: how each is picked, given a GPU that is not there, and made to print.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Api {
    OpenGl,
    Vulkan,
}

/// Variables of the environment, each with its value.
pub type Switches = &'static [(&'static str, &'static str)];

#[derive(Debug)]
pub struct Driver {
    pub name: &'static str,
    pub api: Api,
    /// EGL's name for it, or what its Vulkan manifest's name starts with.
    pub key: &'static str,
    pub hardware: Hardware,
    /// What makes a release build print NIR, beyond what all OpenGL drivers have.
    pub dumps: Switches,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Hardware {
    Cpu,
    /// It runs on another driver.
    Layered,
    /// The DRM shim that can stand in, and the variable that tells it which GPU to be.
    Gpu(&'static str, Option<&'static str>),
}

const AMD: Hardware = Hardware::Gpu("amdgpu", Some("AMDGPU_GPU_ID"));
const OLD_AMD: Hardware = Hardware::Gpu("radeon", Some("RADEON_GPU_ID"));
const INTEL: Hardware = Hardware::Gpu("intel", Some("INTEL_STUB_GPU_PLATFORM"));
const ADRENO: Hardware = Hardware::Gpu("freedreno", Some("FD_GPU_ID"));
const MALI: Hardware = Hardware::Gpu("panfrost", Some("PAN_GPU_ID"));
const NVIDIA: Hardware = Hardware::Gpu("nouveau", Some("NOUVEAU_CHIPSET"));
const APPLE: Hardware = Hardware::Gpu("asahi", None);
const BROADCOM: Hardware = Hardware::Gpu("v3d", None);

const INTEL_DUMPS: Switches = &[("INTEL_DEBUG", "vs,tcs,tes,gs,fs,cs,task,mesh,rt")];
const IR3_DUMPS: Switches = &[("IR3_SHADER_DEBUG", "disasm")];
const BIFROST_DUMPS: Switches = &[("BIFROST_MESA_DEBUG", "shaders")];
const AGX_DUMPS: Switches = &[("AGX_MESA_DEBUG", "shaders")];
const V3D_DUMPS: Switches = &[("V3D_DEBUG", "nir")];

/// The linked shader, and the one that is handed to the driver.
pub const OPENGL_DUMPS: Switches = &[("MESA_GLSL", "dump"), ("ST_DEBUG", "nir")];

const fn opengl(
    name: &'static str,
    key: &'static str,
    hardware: Hardware,
    dumps: Switches,
) -> Driver {
    Driver { name, api: Api::OpenGl, key, hardware, dumps }
}

const fn vulkan(
    name: &'static str,
    key: &'static str,
    hardware: Hardware,
    dumps: Switches,
) -> Driver {
    Driver { name, api: Api::Vulkan, key, hardware, dumps }
}

/// Whichever driver EGL takes by itself, if that is not one of the table's.
pub const ANY_OPENGL: Driver = opengl("opengl", "", Hardware::Layered, &[]);

/// Unless a driver is named, a Vulkan driver with a GPU comes before lavapipe.
pub const DRIVERS: [Driver; 21] = [
    opengl("radeonsi", "radeonsi", AMD, &[("AMD_DEBUG", "vs,tcs,tes,gs,ps,cs,nir,asm")]),
    opengl("r600", "r600", OLD_AMD, &[]),
    opengl("iris", "iris", INTEL, INTEL_DUMPS),
    opengl("crocus", "crocus", INTEL, INTEL_DUMPS),
    opengl("freedreno", "msm", ADRENO, IR3_DUMPS),
    opengl("panfrost", "panfrost", MALI, BIFROST_DUMPS),
    opengl("nouveau", "nouveau", NVIDIA, &[]),
    opengl("asahi", "asahi", APPLE, AGX_DUMPS),
    opengl("v3d", "v3d", BROADCOM, V3D_DUMPS),
    opengl("zink", "zink", Hardware::Layered, &[("ZINK_DEBUG", "nir")]),
    opengl("llvmpipe", "swrast", Hardware::Cpu, &[("GALLIVM_DEBUG", "tgsi")]),
    opengl("softpipe", "swrast", Hardware::Cpu, &[]),
    vulkan("radv", "radeon", AMD, &[("RADV_DEBUG", "shaders,preoptir")]),
    vulkan("anv", "intel", INTEL, INTEL_DUMPS),
    vulkan("hasvk", "intel_hasvk", INTEL, INTEL_DUMPS),
    vulkan("turnip", "freedreno", ADRENO, IR3_DUMPS),
    vulkan("panvk", "panfrost", MALI, BIFROST_DUMPS),
    vulkan("nvk", "nouveau", NVIDIA, &[("NAK_DEBUG", "print")]),
    vulkan("honeykrisp", "asahi", APPLE, AGX_DUMPS),
    vulkan("v3dv", "broadcom", BROADCOM, V3D_DUMPS),
    vulkan("lavapipe", "lvp", Hardware::Cpu, &[]),
];

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::OpenGl => "OpenGL",
            Self::Vulkan => "Vulkan",
        })
    }
}
