//! The links of a path into memory.

use super::body::Body;
use super::source::{Refused, list};
use super::variables;
use crate::ir::{ArrayIndex, Deref, InstrId, Link, Shape};

impl Body<'_> {
    pub(super) fn deref(&mut self, id: InstrId, deref: &Deref) -> Refused<()> {
        let instr = &self.function[id];
        let parent = instr.operands().next();
        let expression = match (&deref.link, parent) {
            (Link::Var(variable), _) => {
                format!("nir_build_deref_var(b, {})", self.declared.variables[*variable])
            }
            (Link::Cast { stride, align_mul, align_offset }, Some(parent)) => {
                let (mode, ty) =
                    (variables::mode(deref.mode.name())?, self.declared.types.spell(&deref.ty)?);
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
        let built = parent.map_or(Shape::new(32, 1), |parent| self.function[parent].shape());
        let Shape { bits, components } = instr.shape();
        let mut settings = Vec::new();
        if bits != built.bits {
            settings.push(format!("def.bit_size = {bits}"));
        }
        if components != built.components {
            settings.push(format!("def.num_components = {components}"));
        }
        if deref.in_bounds {
            settings.push("arr.in_bounds = true".into());
        }
        self.define_with(id, &expression, &settings);
        Ok(())
    }

    fn link(&self, id: InstrId, link: &Link, parent: InstrId) -> Refused<String> {
        let outer = self.function[parent].deref().ok_or("this deref's parent is no deref")?;
        let (kind, argument) = match link {
            Link::Member(name) => {
                ("struct", self.declared.types.member_index(&outer.ty, name)?.to_string())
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
        let value = instr.operands().nth(1).or(self.scopes.indices.get(&id).copied());
        match (value, self.function.hidden_index(id), instr.shape().bits) {
            (Some(value), ..) => Ok(self.def(value)),
            (None, Some(number), 32) => Ok(format!("nir_imm_int(b, {number})")),
            (None, Some(number), bits) => Ok(format!("nir_imm_intN_t(b, {number}, {bits})")),
            (None, None, _) => Err("this deref has no index".into()),
        }
    }
}
