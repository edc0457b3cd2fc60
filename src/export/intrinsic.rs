//! Intrinsics, through the functions of `nir_builder`.

use super::body::BodyWriter;
use super::cpp::{Refused, list};
use super::indices::{self, IndexSetting};
use crate::ir::{InstrId, Intrinsic, IntrinsicOp, Key, Shape};

impl BodyWriter<'_> {
    pub(super) fn intrinsic(&mut self, id: InstrId, intrinsic: &Intrinsic) -> Refused<()> {
        let op = intrinsic.op;
        let instr = &self.function[id];
        let info = op.info().ok_or_else(|| format!("the intrinsic @{op} is not known"))?;
        let (zeros, indices): (Vec<_>, Vec<_>) =
            indices::spell(self.cpp, intrinsic)?.into_iter().partition(IndexSetting::is_zero);
        if let Some(expression) = self.plain_access(id, intrinsic, indices.len()) {
            self.define(id, &expression);
            return Ok(());
        }
        let Shape { bits, components } = instr.shape();
        let mut arguments = vec![String::from("b")];
        if info.takes_width(instr.srcs.len()) && !has_fixed_width_in_26_0(op) {
            arguments.push(components.to_string());
        }
        if info.takes_bit_size {
            arguments.push(bits.to_string());
        }
        arguments.extend(instr.operands().map(|value| self.def(value)));
        let indices = list(
            indices.iter().map(|IndexSetting { member, value }| format!(".{member} = {value}")),
        );
        let expression = if op.is_derivative() {
            format!("nir_{op}(b, {})", self.operands(id))
        } else if intrinsic.indices.is_empty() {
            format!("nir_{op}({})", list(arguments))
        } else {
            // In C++, the macro of the shorter name cannot take indices by their names.
            format!("_nir_build_{op}({}, {{{indices}}})", list(arguments))
        };
        // The builder puts a default in the place of some zeros.
        let has_default = |member: &&str| match *member {
            "write_mask" | "align_mul" => true,
            "src_type" | "dest_type" => intrinsic.index(Key::Io).is_some(),
            _ => false,
        };
        let resets =
            Vec::from_iter(zeros.iter().map(|index| index.member.as_str()).filter(has_default));
        if resets.is_empty() {
            self.define(id, &expression);
            return Ok(());
        }
        let built = match instr.def {
            Some(_) => format!("nir_def_as_intrinsic({})", self.bind(id, &expression)),
            None => {
                self.cpp.line(format_args!("{expression};"));
                "nir_instr_as_intrinsic(nir_builder_last_instr(b))".into()
            }
        };
        for member in resets {
            let zero = if member.ends_with("_type") { "nir_type_invalid" } else { "0" };
            self.cpp.line(format_args!("nir_intrinsic_set_{member}({built}, {zero});"));
        }
        Ok(())
    }

    /// The short form of a load, store or copy, given how many of its indices are not zero.
    fn plain_access(
        &self,
        id: InstrId,
        intrinsic: &Intrinsic,
        nonzero_indices: usize,
    ) -> Option<String> {
        let function = self.function;
        let operands = Vec::from_iter(function[id].operands());
        let shape = function[*operands.first()?].deref()?.ty.shape();
        let deref = self.name(operands[0]);
        let mask = intrinsic.write_mask();
        Some(match (intrinsic.op, &operands[1..], nonzero_indices) {
            (IntrinsicOp::LoadDeref, [], 0) if shape == Some(function[id].shape()) => {
                format!("nir_load_deref(b, {deref})")
            }
            (IntrinsicOp::StoreDeref, &[value], 1) if mask != 0 && mask != u16::MAX => {
                format!("nir_store_deref(b, {deref}, {}, {mask:#x})", self.def(value))
            }
            (IntrinsicOp::CopyDeref, &[from], 0) if function[from].deref().is_some() => {
                format!("nir_copy_deref(b, {deref}, {})", self.name(from))
            }
            _ => return None,
        })
    }
}

/// Whether an intrinsic has a fixed width in Mesa 26.0, although our table gives it any width, as a
/// later Mesa does.
fn has_fixed_width_in_26_0(op: IntrinsicOp) -> bool {
    use IntrinsicOp::*;
    matches!(op, LoadUserDataAmd | LoadTextureHandleAgx | GlobalAtomicPco | GlobalAtomicSwapPco)
}
