//! Texture instructions.

use super::body::BodyWriter;
use super::cpp::{FixturePart, Refused, list, word};
use super::indices::alu_type;
use crate::ir::{Dim, InstrId, Role, Tex, TexFlags, TexOp};

pub(super) fn dimension(dim: Dim) -> Refused<&'static str> {
    Ok(match dim {
        Dim::One => "GLSL_SAMPLER_DIM_1D",
        Dim::Two => "GLSL_SAMPLER_DIM_2D",
        Dim::Three => "GLSL_SAMPLER_DIM_3D",
        Dim::Cube => "GLSL_SAMPLER_DIM_CUBE",
        Dim::Rect => "GLSL_SAMPLER_DIM_RECT",
        Dim::Buffer => "GLSL_SAMPLER_DIM_BUF",
        Dim::External => "GLSL_SAMPLER_DIM_EXTERNAL",
        Dim::Multisample => "GLSL_SAMPLER_DIM_MS",
        Dim::Subpass => "GLSL_SAMPLER_DIM_SUBPASS",
        Dim::SubpassMultisample => "GLSL_SAMPLER_DIM_SUBPASS_MS",
        Dim::Other(_) => return Err(format!("the dimension `{dim}` is not known")),
    })
}

impl BodyWriter<'_> {
    pub(super) fn tex(&mut self, id: InstrId, tex: &Tex) -> Refused<()> {
        let instr = &self.function[id];
        let sampler = self.declared.shader.sampler_of(self.function, instr);
        let sampler = sampler.ok_or("the dump does not give this texture's dimension")?;
        if tex.result_type.is_empty() {
            return Err("the dump does not give this texture's type".into());
        }
        let op = if tex.op == TexOp::Prefetch { "tex_prefetch" } else { word(tex.op.name())? };
        let mut sources = Vec::new();
        for (role, value) in tex.roles.iter().zip(instr.operands()) {
            sources.push(format!("{{nir_tex_src_{}, {}}}", word(role.name())?, self.def(value)));
        }
        let dim = dimension(sampler.dim)?;
        let ty = alu_type(&tex.result_type)?;
        let width = instr.shape().width();
        let expression =
            format!("tex(nir_texop_{op}, {dim}, {ty}, {width}, {{{}}})", list(sources));
        let mut settings = self.unprinted_settings(id, tex, sampler.dim, sampler.array);
        settings.extend(printed_settings(tex)?);
        self.cpp.need(FixturePart::Tex);
        self.define_with(id, &expression, &settings);
        Ok(())
    }

    /// The members that a dump does not print, as the widths of the sources and the result imply
    /// them.
    fn unprinted_settings(&self, id: InstrId, tex: &Tex, dim: Dim, is_array: bool) -> Vec<String> {
        let instr = &self.function[id];
        let width_of = |role| instr.source(role).map(|value| self.function[value].shape().width());
        let coord = width_of(Role::Coord);
        let residency_width = if tex.flags.contains(TexFlags::SPARSE) { 1 } else { 0 };
        let width = instr.shape().width() - residency_width;
        let is_array = match (tex.op, coord, width_of(Role::Offset)) {
            (TexOp::Txs, ..) => width > if dim == Dim::Cube { 2 } else { dim.coordinates() },
            (_, Some(coord), Some(offset)) => coord > offset,
            _ => is_array,
        };
        let samples = matches!(tex.op, TexOp::Tex | TexOp::Txb | TexOp::Txl | TexOp::Txd);
        let is_compared = samples && width == 1;
        let flags = [
            ("is_array", is_array),
            ("array_is_lowered_cube", is_array && coord.is_some() && coord == width_of(Role::Ddx)),
            ("is_shadow", is_compared || instr.source(Role::Comparator).is_some()),
            ("is_new_style_shadow", is_compared),
        ];
        let set = flags.iter().filter(|(_, is_set)| *is_set);
        let mut settings = Vec::from_iter(set.map(|(member, _)| format!("{member} = true")));
        // A driver can have packed the coordinate into a source of its own.
        if coord.is_none()
            && let Some(axes) = width_of(Role::Offset).or(width_of(Role::Ddx))
        {
            let components = if is_array { axes + 1 } else { axes };
            settings.push(format!("coord_components = {components}"));
        }
        settings
    }
}

fn printed_settings(tex: &Tex) -> Refused<Vec<String>> {
    let mut settings = Vec::new();
    let numbers = [
        ("texture_index", tex.texture),
        ("sampler_index", tex.sampler),
        ("component", tex.gather_component),
    ];
    for (member, number) in numbers {
        if let Some(number @ 1..) = number {
            settings.push(format!("{member} = {number}"));
        }
    }
    for (texel, offset) in tex.gather_offsets.iter().flatten().enumerate() {
        for (axis, offset) in offset.iter().enumerate() {
            settings.push(format!("tg4_offsets[{texel}][{axis}] = {offset}"));
        }
    }
    let flags = [
        (TexFlags::TEXTURE_NON_UNIFORM, "texture_non_uniform"),
        (TexFlags::SAMPLER_NON_UNIFORM, "sampler_non_uniform"),
        (TexFlags::SPARSE, "is_sparse"),
    ];
    let set = flags.iter().filter(|(flag, _)| tex.flags.contains(*flag));
    settings.extend(set.map(|(_, member)| format!("{member} = true")));
    for extra in &tex.extras {
        settings.push(match (extra.as_str(), extra.strip_prefix("backend_flags=0x")) {
            (_, Some(digits)) => format!("backend_flags = 0x{}", word(digits)?),
            ("implicit lod", _) => "is_gather_implicit_lod = true".into(),
            ("skip_helpers", _) => "skip_helpers = true".into(),
            _ => return Err(format!("the texture setting `{extra}` cannot be exported")),
        });
    }
    Ok(settings)
}
