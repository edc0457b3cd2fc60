//! Opens the one Vulkan driver that the loader has been told of.

use super::{Api, Device};
use crate::source::ShaderStage;
use anyhow::{Context, Result, ensure};
use ash::{Entry, Instance, vk};
use std::ffi::CStr;

pub struct Gpu {
    /// Keeps the loader in memory.
    _entry: Entry,
    instance: Instance,
    physical: vk::PhysicalDevice,
}

pub struct OpenDevice {
    gpu: Gpu,
    pub device: ash::Device,
}

impl Gpu {
    pub fn find() -> Result<Self> {
        // SAFETY: The library is the system's loader, and each structure outlives its call.
        unsafe {
            let entry = Entry::load().context("cannot load the Vulkan loader")?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None).context("the driver did not load")?;
            let devices = instance.enumerate_physical_devices().unwrap_or_default();
            let physical = *devices.first().context("the driver found no GPU")?;
            Ok(Self { _entry: entry, instance, physical })
        }
    }

    pub fn describe(&self) -> Result<Device> {
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: The chain is of local structures.
        unsafe { self.instance.get_physical_device_properties2(self.physical, &mut all) };
        Ok(Device {
            driver: None,
            glsl: None,
            name: all.properties.device_name_as_c_str()?.to_string_lossy().into(),
            version: driver.driver_info_as_c_str()?.to_string_lossy().into(),
            library: super::loaded_library(Api::Vulkan)?,
        })
    }

    /// Switches on every feature that the driver has, but for the robustness that adds bounds checks.
    pub fn open(self, stages: &[ShaderStage]) -> Result<OpenDevice> {
        // SAFETY: The chains are of local structures, which outlive the calls.
        unsafe {
            let offered = self.instance.enumerate_device_extension_properties(self.physical)?;
            let offers = |name: &CStr| {
                offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
            };
            let mut extensions = vec![
                vk::KHR_DYNAMIC_RENDERING_NAME,
                vk::KHR_DEFERRED_HOST_OPERATIONS_NAME,
                vk::KHR_ACCELERATION_STRUCTURE_NAME,
                vk::KHR_RAY_QUERY_NAME,
            ];
            extensions.retain(|name| offers(name));
            for stage in stages {
                let needed = if stage.is_mesh() {
                    vk::EXT_MESH_SHADER_NAME
                } else if stage.is_ray_tracing() {
                    vk::KHR_RAY_TRACING_PIPELINE_NAME
                } else {
                    continue;
                };
                ensure!(offers(needed), "this driver has no {} shaders", stage.name());
                extensions.push(needed);
            }
            let mut features_1_1 = vk::PhysicalDeviceVulkan11Features::default();
            let mut features_1_2 = vk::PhysicalDeviceVulkan12Features::default();
            let mut rendering = vk::PhysicalDeviceDynamicRenderingFeatures::default();
            let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default();
            let mut rays = vk::PhysicalDeviceRayTracingPipelineFeaturesKHR::default();
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut features_1_1)
                .push_next(&mut features_1_2)
                .push_next(&mut rendering)
                .push_next(&mut mesh)
                .push_next(&mut rays);
            self.instance.get_physical_device_features2(self.physical, &mut features);
            features.features.robust_buffer_access = vk::FALSE;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = self.instance.create_device(self.physical, &info, None);
            Ok(OpenDevice { device: device.context("the driver gave no device")?, gpu: self })
        }
    }
}

impl OpenDevice {
    pub fn push_constant_size(&self) -> u32 {
        // SAFETY: The handle is this instance's.
        let properties =
            unsafe { self.gpu.instance.get_physical_device_properties(self.gpu.physical) };
        properties.limits.max_push_constants_size
    }

    pub fn ray_tracing(&self) -> ash::khr::ray_tracing_pipeline::Device {
        ash::khr::ray_tracing_pipeline::Device::new(&self.gpu.instance, &self.device)
    }
}
