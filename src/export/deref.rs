//! The links of a path into memory.

use super::body::BodyWriter;
use super::cpp::{Refused, list};
use super::variables;
use crate::ir::{ArrayIndex, Deref, InstrId, Link, Shape};

impl BodyWriter<'_> {
    pub(super) fn deref(&mut self, id: InstrId, deref: &Deref) -> Refused<()> {
        let instr = &self.function[id];
        let parent = instr.operands().next();
        let expression = match (&deref.link, parent) {
            (Link::Var(variable), _) => {
                format!("nir_build_deref_var(b, {})", self.declared.variables[*variable])
            }
            (Link::Cast { stride, align_mul, align_offset }, Some(parent)) => {
                let mode = variables::mode(deref.mode.name())?;
                let ty = self.declared.types.spell(&deref.ty)?;
                let arguments = list([self.def(parent), mode, ty, stride.to_string()]);
                match align_mul {
                    0 => format!("nir_build_deref_cast(b, {arguments})"),
                    _ => format!(
                        "nir_build_deref_cast_with_alignment(b, {arguments}, {align_mul}, {align_offset})"
                    ),
                }
            }
            (link, Some(parent)) => self.link(id, link, parent)?,
            (_, None) => return Err("this deref has no parent".into()),
        };
        let default_shape =
            parent.map_or(Shape::new(32, 1), |parent| self.function[parent].shape());
        let Shape { bits, components } = instr.shape();
        let mut settings = Vec::new();
        if bits != default_shape.bits {
            settings.push(format!("def.bit_size = {bits}"));
        }
        if components != default_shape.components {
            settings.push(format!("def.num_components = {components}"));
        }
        if deref.in_bounds {
            settings.push("arr.in_bounds = true".into());
        }
        self.define_with(id, &expression, &settings);
        Ok(())
    }

    fn link(&self, id: InstrId, link: &Link, parent: InstrId) -> Refused<String> {
        let parent_deref =
            self.function[parent].deref().ok_or("this deref's parent is no deref")?;
        let (kind, argument) = match link {
            Link::Member(name) => {
                ("struct", self.declared.types.member_index(&parent_deref.ty, name)?.to_string())
            }
            Link::Array(ArrayIndex::Wildcard) => {
                return Ok(format!("nir_build_deref_array_wildcard(b, {})", self.name(parent)));
            }
            Link::Array(_) => ("array", self.index(id)?),
            _ => ("ptr_as_array", self.index(id)?),
        };
        Ok(format!("nir_build_deref_{kind}(b, {}, {argument})", self.name(parent)))
    }

    fn index(&self, id: InstrId) -> Refused<String> {
        let instr = &self.function[id];
        if let Some(value) = instr.operands().nth(1).or(self.scopes.indices.get(&id).copied()) {
            return Ok(self.def(value));
        }
        let number = self.function.hidden_index(id).ok_or("this deref has no index")?;
        Ok(match instr.shape().bits {
            32 => format!("nir_imm_int(b, {number})"),
            bits => format!("nir_imm_intN_t(b, {number}, {bits})"),
        })
    }
}
