//! The stages that a source can be of, and what each is called where.

use rspirv::spirv::ExecutionModel;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// A stage of a program. The variants are in the order of the pipeline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum ShaderStage {
    Vertex,
    TessCtrl,
    TessEval,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
    RayGen,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// Each stage with its name in NIR, its files' extensions (glslang's first) and its SPIR-V model.
const STAGES: [(ShaderStage, &str, &[&str], ExecutionModel); 14] = {
    use ExecutionModel as Model;
    use ShaderStage::*;
    [
        (Vertex, "vertex", &["vert", "vs", "vsh"], Model::Vertex),
        (TessCtrl, "tess_ctrl", &["tesc", "tcs"], Model::TessellationControl),
        (TessEval, "tess_eval", &["tese", "tes"], Model::TessellationEvaluation),
        (Geometry, "geometry", &["geom", "gs", "gsh"], Model::Geometry),
        (Task, "task", &["task"], Model::TaskEXT),
        (Mesh, "mesh", &["mesh"], Model::MeshEXT),
        (Fragment, "fragment", &["frag", "fs", "fsh"], Model::Fragment),
        (Compute, "compute", &["comp", "csh"], Model::GLCompute),
        (RayGen, "raygen", &["rgen"], Model::RayGenerationKHR),
        (Intersection, "intersection", &["rint"], Model::IntersectionKHR),
        (AnyHit, "any_hit", &["rahit"], Model::AnyHitKHR),
        (ClosestHit, "closest_hit", &["rchit"], Model::ClosestHitKHR),
        (Miss, "miss", &["rmiss"], Model::MissKHR),
        (Callable, "callable", &["rcall"], Model::CallableKHR),
    ]
};

impl ShaderStage {
    /// The stage of a file such as `a.frag` or `a.frag.glsl`.
    pub fn of_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let (_, extension) = name.strip_suffix(".glsl").unwrap_or(&name).rsplit_once('.')?;
        let (stage, ..) =
            STAGES.iter().find(|(_, _, extensions, _)| extensions.contains(&extension))?;
        Some(*stage)
    }

    pub fn of_model(model: ExecutionModel) -> Option<Self> {
        let (stage, ..) = STAGES.iter().find(|(.., stage_model)| *stage_model == model)?;
        Some(*stage)
    }

    pub fn name(self) -> &'static str {
        let (_, name, ..) = STAGES[self as usize];
        name
    }

    pub fn extension(self) -> &'static str {
        let (_, _, extensions, _) = STAGES[self as usize];
        extensions[0]
    }

    pub fn is_graphics(self) -> bool {
        self <= Self::Fragment
    }

    pub fn is_mesh(self) -> bool {
        matches!(self, Self::Task | Self::Mesh)
    }

    pub fn is_ray_tracing(self) -> bool {
        self >= Self::RayGen
    }

    /// Whether one pipeline can have both.
    pub fn goes_with(self, other: Self) -> bool {
        let are_graphics = self.is_graphics() && other.is_graphics();
        let are_ray_tracing = self.is_ray_tracing() && other.is_ray_tracing();
        self != other && (are_graphics || are_ray_tracing)
    }
}
