//! The code that `lower_tex` puts ahead of a texture instruction.

use crate::ir::{
    AluOp, Dim, Edit, Instr, InstrId, IntrinsicOp, Op, Release, Role, Sampler, Shape, Tex,
    TexFlags, TexOp,
};

/// A texture instruction being rewritten. A step whose sources are missing does nothing.
pub struct TexEditor<'a> {
    pub edit: &'a mut Edit,
    pub instr: Instr,
    /// The declared sampler. It may be missing only if the coordinate is in texels.
    pub sampler: Option<Sampler>,
    pub release: Release,
}

impl TexEditor<'_> {
    fn is_rect(&self) -> bool {
        self.sampler.is_some_and(|sampler| sampler.dim == Dim::Rect)
    }

    fn width(&self, value: InstrId) -> usize {
        self.edit[value].shape().width()
    }

    /// How many components of the coordinate are not an array's layer.
    fn spatial(&self, coordinate: InstrId) -> usize {
        self.sampler.map_or(self.width(coordinate), |sampler| sampler.dim.coordinates())
    }

    /// Makes `new` the coordinate, but keeps the old one's components from `spatial` on.
    fn set_coordinate(&mut self, old: InstrId, mut new: InstrId, spatial: usize) {
        if spatial < self.width(old) {
            let origin = |lane| (if lane < spatial { new } else { old }, lane);
            new = self.edit.gather(&(0..self.width(old)).map(origin).collect::<Vec<_>>());
        }
        self.instr.set_source(Role::Coord, new);
    }

    /// Divides by the projector, since clamping must come after that.
    pub fn project(&mut self) {
        let Some(projector) = self.instr.take_source(Role::Projector) else { return };
        let inverse = self.edit.alu(AluOp::Frcp, &[projector]);
        if let Some(coordinate) = self.instr.source(Role::Coord) {
            let divided = self.edit.alu(AluOp::Fmul, &[coordinate, inverse]);
            self.set_coordinate(coordinate, divided, self.spatial(coordinate));
        }
        if let Some(comparator) = self.instr.source(Role::Comparator) {
            let divided = self.edit.alu(AluOp::Fmul, &[comparator, inverse]);
            self.instr.set_source(Role::Comparator, divided);
        }
    }

    pub fn add_offset(&mut self, texture_scaling: bool) {
        let Some(offset) = self.instr.take_source(Role::Offset) else { return };
        let Some(coordinate) = self.instr.source(Role::Coord) else { return };
        let sum = if self.instr.tex().is_some_and(|tex| tex.op.uses_sampler()) {
            let step = if self.is_rect() {
                self.edit.alu(AluOp::I2f32, &[offset])
            } else {
                let scale = self.texel_size(texture_scaling);
                let texels = self.edit.alu(AluOp::I2f32, &[offset]);
                self.edit.alu(AluOp::Fmul, &[texels, scale])
            };
            self.edit.alu(AluOp::Fadd, &[coordinate, step])
        } else {
            self.edit.alu(AluOp::Iadd, &[coordinate, offset])
        };
        self.set_coordinate(coordinate, sum, self.spatial(offset));
    }

    fn texel_size(&mut self, texture_scaling: bool) -> InstrId {
        if !texture_scaling {
            let size = self.size();
            return self.edit.alu(AluOp::Frcp, &[size]);
        }
        let unit = self.instr.tex().and_then(|tex| tex.texture).unwrap_or(0);
        let unit = self.edit.constant(32, &[unit.into()]);
        self.edit.intrinsic(IntrinsicOp::LoadTextureScale, &[unit], [], Some(Shape::new(32, 2)))
    }

    /// The size of level 0, as floats.
    fn size(&mut self) -> InstrId {
        let level = self.edit.constant(32, &[0]);
        let (tex, mut sources) = self.query(TexOp::Txs, "int32");
        sources.retain(|&(role, _)| role != Role::Coord);
        sources.push((Role::Lod, level));
        let shape = Shape::new(32, self.sampler.map_or(2, Sampler::size_components) as u8);
        let size = self.edit.tex(Tex { sampler: None, ..tex }, sources, shape);
        self.edit.alu(AluOp::I2f32, &[size])
    }

    /// Another op on the same texture, sampler and coordinate.
    fn query(&self, op: TexOp, result_type: &str) -> (Tex, Vec<(Role, InstrId)>) {
        use Role::*;
        let mut query = Tex::new(op, result_type);
        let Some(tex) = self.instr.tex() else { return (query, Vec::new()) };
        query.texture = tex.texture;
        query.sampler = tex.sampler;
        query.dim = tex.dim;
        let sources = tex.roles.iter().copied().zip(self.instr.operands()).filter(|(role, _)| {
            matches!(
                role,
                Coord
                    | TextureDeref
                    | SamplerDeref
                    | TextureOffset
                    | SamplerOffset
                    | TextureHandle
                    | SamplerHandle
            )
        });
        (query, sources.collect())
    }

    /// Takes the mip level from the coordinate as it is now, since clamping flattens its gradient.
    pub fn make_lod_explicit(&mut self) {
        let Some(tex) = self.instr.tex() else { return };
        let Some(coordinate) = self.instr.source(Role::Coord) else { return };
        let op = match tex.op {
            TexOp::Tex => {
                let spatial = self.edit.lanes(coordinate, 0..self.spatial(coordinate));
                self.add_gradient(spatial, Role::Ddx, AluOp::Fddx, IntrinsicOp::Ddx);
                self.add_gradient(spatial, Role::Ddy, AluOp::Fddy, IntrinsicOp::Ddy);
                TexOp::Txd
            }
            TexOp::Txb => {
                let (query, sources) = self.query(TexOp::Lod, "float32");
                let levels = self.edit.tex(query, sources, Shape::new(32, 2));
                let mut level = self.edit.lanes(levels, [1]);
                if let Some(bias) = self.instr.take_source(Role::Bias) {
                    level = self.edit.alu(AluOp::Fadd, &[level, bias]);
                }
                self.instr.set_source(Role::Lod, level);
                TexOp::Txl
            }
            _ => return,
        };
        if let Op::Tex(tex) = &mut self.instr.op {
            tex.op = op;
            tex.flags &= TexFlags::SPARSE;
        }
    }

    /// Adds a derivative as a source: an ALU instruction in Mesa 23, and an intrinsic later.
    fn add_gradient(&mut self, value: InstrId, role: Role, alu: AluOp, intrinsic: IntrinsicOp) {
        let gradient = match self.release {
            Release::Mesa23 => self.edit.alu(alu, &[value]),
            Release::Mesa25 => {
                self.edit.intrinsic(intrinsic, &[value], [], Some(self.edit[value].shape()))
            }
        };
        self.instr.set_source(role, gradient);
    }

    pub fn clamp(&mut self, clamps: [bool; 3]) {
        let Some(coordinate) = self.instr.source(Role::Coord) else { return };
        let lanes = 0..self.width(coordinate);
        let mut lanes: Vec<_> = lanes.map(|lane| self.edit.lanes(coordinate, [lane])).collect();
        for lane in (0..self.spatial(coordinate)).filter(|&lane| clamps[lane]) {
            lanes[lane] = if self.is_rect() {
                let size = self.size();
                let zero = self.edit.constant(32, &[0]);
                let positive = self.edit.alu(AluOp::Fmax, &[lanes[lane], zero]);
                let edge = self.edit.lanes(size, [lane]);
                self.edit.alu(AluOp::Fmin, &[positive, edge])
            } else {
                self.edit.alu(AluOp::Fsat, &[lanes[lane]])
            };
        }
        let clamped = self.edit.alu(AluOp::vec(lanes.len()), &lanes);
        self.instr.set_source(Role::Coord, clamped);
    }
}
