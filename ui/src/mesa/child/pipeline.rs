//! Makes a Vulkan pipeline of some modules, with the layout and the state that they call for.

use super::vulkan::OpenDevice;
use crate::source::ShaderStage;
use crate::source::spirv::{Module, Scalar, Varying};
use anyhow::{Context, Result, ensure};
use ash::vk;
use rspirv::spirv::ExecutionMode;
use std::collections::BTreeMap;
use std::ffi::CString;

const MAX_SETS: u32 = 32;
const MAX_ATTACHMENTS: u32 = 8;

/// What a patch's size is taken to be. A control shader does not say how many vertices it reads.
const PATCH_VERTICES: u32 = 4;

type Stages<'a> = [vk::PipelineShaderStageCreateInfo<'a>];
type Modules = BTreeMap<ShaderStage, Module>;

pub fn create(open: &OpenDevice, code: &[(ShaderStage, Vec<u32>)]) -> Result<()> {
    let mut modules = Modules::new();
    let mut names = Vec::new();
    for (stage, words) in code {
        let module = Module::parse(words)?;
        names.push(CString::new(module.entry_point(*stage))?);
        modules.insert(*stage, module);
    }
    let mut stages = Vec::new();
    for ((stage, words), name) in code.iter().zip(&names) {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: A module that is invalid can crash the driver, which is why this runs in a child
        // process.
        let module = unsafe { open.device.create_shader_module(&info, None) }?;
        let info = vk::PipelineShaderStageCreateInfo::default();
        stages.push(info.stage(flag(*stage)).module(module).name(name));
    }
    let layout = layout(open, &modules)?;
    let (first_stage, _) = code[0];
    let created = match first_stage {
        ShaderStage::Compute => compute(open, &stages, layout),
        stage if stage.is_ray_tracing() => ray_tracing(open, &stages, layout),
        _ => graphics(open, &stages, layout, &modules),
    };
    created.map(drop).map_err(|(_, error)| error).context("the driver refused the pipeline")
}

fn flag(stage: ShaderStage) -> vk::ShaderStageFlags {
    match stage {
        ShaderStage::Vertex => vk::ShaderStageFlags::VERTEX,
        ShaderStage::TessCtrl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        ShaderStage::TessEval => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        ShaderStage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        ShaderStage::Task => vk::ShaderStageFlags::TASK_EXT,
        ShaderStage::Mesh => vk::ShaderStageFlags::MESH_EXT,
        ShaderStage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        ShaderStage::Compute => vk::ShaderStageFlags::COMPUTE,
        ShaderStage::RayGen => vk::ShaderStageFlags::RAYGEN_KHR,
        ShaderStage::Intersection => vk::ShaderStageFlags::INTERSECTION_KHR,
        ShaderStage::AnyHit => vk::ShaderStageFlags::ANY_HIT_KHR,
        ShaderStage::ClosestHit => vk::ShaderStageFlags::CLOSEST_HIT_KHR,
        ShaderStage::Miss => vk::ShaderStageFlags::MISS_KHR,
        ShaderStage::Callable => vk::ShaderStageFlags::CALLABLE_KHR,
    }
}

fn layout(open: &OpenDevice, modules: &Modules) -> Result<vk::PipelineLayout> {
    let mut sets: Vec<BTreeMap<u32, vk::DescriptorSetLayoutBinding>> = Vec::new();
    for used in modules.values().flat_map(Module::bindings) {
        ensure!(used.set < MAX_SETS, "no driver has a descriptor set {}", used.set);
        sets.resize(sets.len().max(used.set as usize + 1), BTreeMap::new());
        let binding = vk::DescriptorSetLayoutBinding::default()
            .binding(used.binding)
            .descriptor_type(used.kind)
            .descriptor_count(used.count)
            .stage_flags(vk::ShaderStageFlags::ALL);
        sets[used.set as usize].entry(used.binding).or_insert(binding);
    }
    let mut ranges = Vec::new();
    if modules.values().any(Module::has_push_constants) {
        let range = vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL);
        ranges.push(range.size(open.push_constant_size()));
    }
    // SAFETY: Each structure outlives its call.
    unsafe {
        let mut layouts = Vec::new();
        for set in sets {
            let bindings = Vec::from_iter(set.into_values());
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            layouts.push(open.device.create_descriptor_set_layout(&info, None)?);
        }
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(&ranges);
        Ok(open.device.create_pipeline_layout(&info, None)?)
    }
}

type Created = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

fn compute(open: &OpenDevice, stages: &Stages, layout: vk::PipelineLayout) -> Created {
    let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout);
    // SAFETY: All that the structure points to outlives the call.
    unsafe { open.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) }
}

fn ray_tracing(open: &OpenDevice, stages: &Stages, layout: vk::PipelineLayout) -> Created {
    let position = |flag| {
        let position = stages.iter().position(|stage| stage.stage == flag);
        position.map_or(vk::SHADER_UNUSED_KHR, |position| position as u32)
    };
    let unused = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR);
    let general = [ShaderStage::RayGen, ShaderStage::Miss, ShaderStage::Callable];
    let general = general.into_iter().map(|stage| position(flag(stage)));
    let general = general.filter(|&position| position != vk::SHADER_UNUSED_KHR);
    let mut groups = Vec::from_iter(general.map(|position| unused.general_shader(position)));
    if groups.len() < stages.len() {
        let intersection = position(vk::ShaderStageFlags::INTERSECTION_KHR);
        let kind = match intersection {
            vk::SHADER_UNUSED_KHR => vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP,
            _ => vk::RayTracingShaderGroupTypeKHR::PROCEDURAL_HIT_GROUP,
        };
        groups.push(
            unused
                .ty(kind)
                .intersection_shader(intersection)
                .any_hit_shader(position(vk::ShaderStageFlags::ANY_HIT_KHR))
                .closest_hit_shader(position(vk::ShaderStageFlags::CLOSEST_HIT_KHR)),
        );
    }
    let info = vk::RayTracingPipelineCreateInfoKHR::default()
        .stages(stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(2)
        .layout(layout);
    let not_deferred = vk::DeferredOperationKHR::null();
    let no_cache = vk::PipelineCache::null();
    // SAFETY: All that the structure points to outlives the call.
    unsafe {
        open.ray_tracing().create_ray_tracing_pipelines(not_deferred, no_cache, &[info], None)
    }
}

/// The format that holds a varying without any conversion.
fn format(varying: &Varying, lanes: u32) -> vk::Format {
    // Vulkan numbers these by lanes, and within those as unsigned, signed and float.
    let first = if varying.bits == 64 { vk::Format::R64_UINT } else { vk::Format::R32_UINT };
    let kind = match varying.kind {
        Scalar::Uint => 0,
        Scalar::Int => 1,
        Scalar::Float => 2,
    };
    vk::Format::from_raw(first.as_raw() + 3 * (lanes as i32 - 1) + kind)
}

fn topology(modules: &Modules) -> vk::PrimitiveTopology {
    let takes =
        |mode| modules.get(&ShaderStage::Geometry).is_some_and(|module| module.has_mode(mode));
    if modules.contains_key(&ShaderStage::TessCtrl) {
        vk::PrimitiveTopology::PATCH_LIST
    } else if takes(ExecutionMode::InputPoints) {
        vk::PrimitiveTopology::POINT_LIST
    } else if takes(ExecutionMode::InputLines) {
        vk::PrimitiveTopology::LINE_LIST
    } else if takes(ExecutionMode::InputLinesAdjacency) {
        vk::PrimitiveTopology::LINE_LIST_WITH_ADJACENCY
    } else if takes(ExecutionMode::InputTrianglesAdjacency) {
        vk::PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY
    } else {
        vk::PrimitiveTopology::TRIANGLE_LIST
    }
}

fn attributes(modules: &Modules) -> Vec<vk::VertexInputAttributeDescription> {
    let Some(module) = modules.get(&ShaderStage::Vertex) else { return Vec::new() };
    let mut by_location = BTreeMap::new();
    // Of the inputs that share a location, the last has the highest component.
    for input in module.inputs(ShaderStage::Vertex) {
        let attribute = vk::VertexInputAttributeDescription::default()
            .location(input.location)
            .offset(16 * input.location)
            .format(format(&input, input.component.saturating_add(input.lanes).min(4)));
        by_location.insert(input.location, attribute);
    }
    by_location.into_values().collect()
}

fn attachment_formats(modules: &Modules) -> Vec<vk::Format> {
    let mut formats = Vec::new();
    for output in modules[&ShaderStage::Fragment].outputs(ShaderStage::Fragment) {
        if output.location < MAX_ATTACHMENTS {
            formats.resize(output.location as usize, vk::Format::UNDEFINED);
            formats.push(format(&output, 4));
        }
    }
    formats
}

fn graphics(
    open: &OpenDevice,
    stages: &Stages,
    layout: vk::PipelineLayout,
    modules: &Modules,
) -> Created {
    let attributes = attributes(modules);
    let formats = attachment_formats(modules);
    let stride = attributes.last().map_or(0, |last| last.offset + 32);
    let bindings = [vk::VertexInputBindingDescription::default().stride(stride)];
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology(modules));
    let tessellation =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(PATCH_VERTICES);
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::LESS);
    let unblended = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    let attachments = vec![unblended; formats.len()];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&formats)
        .depth_attachment_format(vk::Format::D32_SFLOAT);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout)
        .push_next(&mut rendering);
    // SAFETY: All that the structure points to outlives the call.
    unsafe { open.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
}
