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
    /// EGL's name for the driver, or what its Vulkan manifest's name starts with.
    pub key: &'static str,
    pub hardware: Hardware,
    /// What makes a release build print NIR, beyond what all OpenGL drivers have.
    pub dumps: Switches,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Hardware {
    Cpu,
    /// The driver runs on another driver.
    Layered,
    Gpu {
        /// The family name of the DRM shim that can stand in for the GPU.
        shim: &'static str,
        /// The variable that tells the shim which GPU to be.
        id_variable: Option<&'static str>,
    },
}

const fn gpu(shim: &'static str, id_variable: Option<&'static str>) -> Hardware {
    Hardware::Gpu { shim, id_variable }
}

const AMD: Hardware = gpu("amdgpu", Some("AMDGPU_GPU_ID"));
const OLD_AMD: Hardware = gpu("radeon", Some("RADEON_GPU_ID"));
const INTEL: Hardware = gpu("intel", Some("INTEL_STUB_GPU_PLATFORM"));
const ADRENO: Hardware = gpu("freedreno", Some("FD_GPU_ID"));
const MALI: Hardware = gpu("panfrost", Some("PAN_GPU_ID"));
const NVIDIA: Hardware = gpu("nouveau", Some("NOUVEAU_CHIPSET"));
const APPLE: Hardware = gpu("asahi", None);
const BROADCOM: Hardware = gpu("v3d", None);

const INTEL_DUMPS: Switches = &[("INTEL_DEBUG", "vs,tcs,tes,gs,fs,cs,task,mesh,rt")];
const IR3_DUMPS: Switches = &[("IR3_SHADER_DEBUG", "disasm")];
const BIFROST_DUMPS: Switches = &[("BIFROST_MESA_DEBUG", "shaders")];
const AGX_DUMPS: Switches = &[("AGX_MESA_DEBUG", "shaders")];
const V3D_DUMPS: Switches = &[("V3D_DEBUG", "nir")];

/// These print the linked shader, and the one that is handed to the driver.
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
