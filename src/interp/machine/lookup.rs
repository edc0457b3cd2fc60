//! A texture instruction's sources, sorted by role.

use crate::interp::decode::Register;
use crate::interp::setup::Convention;
use crate::ir::{Base, Role, Sampler, Tex, TexOp, tex_source_type};
use smallvec::SmallVec;

/// One instruction's sources by role, worked out once for all lanes.
pub(super) struct Lookup<'a> {
    pub tex: &'a Tex,
    pub sampler: Sampler,
    pub sources: SmallVec<[(Role, &'a [Register]); 6]>,
    pub convention: Option<Convention>,
}

impl<'a> Lookup<'a> {
    pub fn get(&self, role: Role) -> &'a [Register] {
        match self.sources.iter().find(|&&(other, _)| other == role) {
            Some(&(_, registers)) => registers,
            None => &[],
        }
    }

    pub fn is_float(&self, role: Role) -> bool {
        let role = if matches!(role, Role::Backend1 | Role::Backend2) { Role::Coord } else { role };
        tex_source_type(self.tex.op, role) == Base::Float
    }

    /// The channel of a component of the result, and how many texels it is from the position.
    pub fn channel(&self, component: usize) -> (u32, [f64; 2]) {
        let corner = match self.convention {
            Some(Convention::BroadcomGatherOrder) => [3, 2, 0, 1][component % 4],
            _ => component % 4,
        };
        let gathered = self.tex.gather_component.unwrap_or(0);
        match (self.tex.op, self.tex.gather_offsets) {
            (TexOp::Tg4, Some(offsets)) => (gathered, offsets[corner].map(f64::from)),
            (TexOp::Tg4, None) => {
                (gathered, [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]][corner])
            }
            _ if !self.get(Role::Comparator).is_empty() => (0, [0.0; 2]),
            _ => (component as u32, [0.0; 2]),
        }
    }

    /// Gives packed sources their roles. TGSI takes the coordinates, the comparator and the level
    /// in fixed components of two vectors.
    pub fn unpack(&mut self) {
        let first = self.get(Role::Backend1);
        let second = self.get(Role::Backend2);
        if first.is_empty() || !self.get(Role::Coord).is_empty() {
            return;
        }
        self.sources.retain(|(role, _)| !matches!(role, Role::Backend1 | Role::Backend2));
        let layers = if self.sampler.array { 1 } else { 0 };
        let count = (self.sampler.dim.coordinates() + layers).min(first.len());
        self.sources.push((Role::Coord, &first[..count]));
        let packed = || first.chunks(1).chain(second.chunks(1));
        let compares =
            self.sampler.shadow && self.tex.op.uses_sampler() && self.tex.op != TexOp::Lod;
        let mut next = count.max(2);
        if compares && let Some(comparator) = packed().nth(next) {
            self.sources.push((Role::Comparator, comparator));
            next += 1;
        }
        let roles = match self.tex.op {
            TexOp::Txb => [Role::Bias, Role::Projector],
            TexOp::Txl | TexOp::Txf => [Role::Lod, Role::Projector],
            TexOp::TxfMs => [Role::MsIndex, Role::Backend2],
            _ => [Role::Projector, Role::Backend2],
        };
        for (role, source) in roles.into_iter().zip(packed().skip(next.max(3))) {
            let role = if self.get(role).is_empty() { role } else { Role::Backend2 };
            self.sources.push((role, source));
        }
    }
}
