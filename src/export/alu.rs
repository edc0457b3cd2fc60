//! ALU instructions and constants.

use super::body::BodyWriter;
use super::cpp::{FixturePart, Refused, list, string};
use crate::ir::{AluFlags, AluInfo, AluOp, Base, InstrId, Shape, Src, sign_extend, to_float};

/// The flags that Mesa prints from 26.1 on, with their bits in `fp_math_ctrl`.
const MATH_CONTROLS: [(AluFlags, &str); 7] = [
    (AluFlags::EXACT, "nir_fp_exact"),
    (AluFlags::NO_CONTRACT, "nir_fp_no_contract"),
    (AluFlags::NO_REASSOC, "nir_fp_no_reassoc"),
    (AluFlags::NO_TRANSFORM, "nir_fp_no_transform"),
    (AluFlags::SIGNED_ZERO, "nir_fp_preserve_signed_zero"),
    (AluFlags::INFINITY, "nir_fp_preserve_inf"),
    (AluFlags::NAN, "nir_fp_preserve_nan"),
];

impl BodyWriter<'_> {
    pub(super) fn alu(&mut self, id: InstrId, op: AluOp, flags: AluFlags) -> Refused<()> {
        let info = op.info().ok_or_else(|| format!("the opcode {op} is not known"))?;
        let instr = &self.function[id];
        let expression = if self.has_builder(id, op, info) {
            format!("nir_{op}(b, {})", self.operands(id))
        } else {
            self.cpp.need(FixturePart::Alu);
            let sources = list(instr.srcs.iter().map(|src| self.swizzled(src)));
            let Shape { bits, components } = instr.shape();
            format!("alu(nir_op_{op}, {components}, {bits}, {{{sources}}})")
        };
        if flags.is_empty() {
            self.define(id, &expression);
            return Ok(());
        }
        let name = self.bind(id, &expression);
        let members = [
            (AluFlags::STRICT, "exact"),
            (AluFlags::NO_SIGNED_WRAP, "no_signed_wrap"),
            (AluFlags::NO_UNSIGNED_WRAP, "no_unsigned_wrap"),
        ];
        for (_, member) in members.iter().filter(|(flag, _)| flags.contains(*flag)) {
            self.cpp.line(format_args!("nir_def_as_alu({name})->{member} = true;"));
        }
        for (_, bit) in MATH_CONTROLS.iter().filter(|(flag, _)| flags.contains(*flag)) {
            self.cpp.line(format_args!("nir_def_as_alu({name})->fp_math_ctrl |= {bit};"));
        }
        Ok(())
    }

    /// Whether the opcode's function in `nir_builder` builds exactly this instruction. Such a
    /// function reads every source whole, repeats the last component of a narrow one, and leaves
    /// out a conversion that changes no size.
    fn has_builder(&self, id: InstrId, op: AluOp, info: &AluInfo) -> bool {
        let instr = &self.function[id];
        let shape = |src: &Src| self.function[src.value].shape();
        let is_whole = |src: &Src| {
            let last = shape(src).width() - 1;
            src.swizzle.len() > last
                && src.swizzle.lanes().enumerate().all(|(index, lane)| lane == index.min(last))
        };
        let per_component =
            instr.srcs.iter().zip(info.inputs).filter(|(_, input)| input.components == 0);
        let widest = per_component.map(|(src, _)| shape(src).components).max();
        let is_no_op_conversion = info.output.bits != 0
            && matches!(info.inputs, [input] if input.bits == 0 && input.base == info.output.base)
            && shape(&instr.srcs[0]).bits == info.output.bits;
        instr.srcs.iter().all(is_whole)
            && (info.output.components != 0 || widest == Some(instr.shape().components))
            && !is_no_op_conversion
            && !op.name().contains("replicated")
    }

    fn swizzled(&self, src: &Src) -> String {
        let def = self.def(src.value);
        let width = self.function[src.value].shape().width();
        match src.swizzle.suffix(width).strip_prefix('.') {
            Some(letters) => format!("{{{def}, {}}}", string(letters)),
            None => format!("{{{def}}}"),
        }
    }

    pub(super) fn constant(&mut self, id: InstrId, lanes: &[u64]) {
        let Shape { bits: size, components } = self.function[id].shape();
        let is_float = |lane: usize| {
            self.usage.of_lane(id, lane) == Some(Base::Float)
                && size >= 16
                && to_float(lanes[lane], size).is_finite()
        };
        let are_floats = (0..lanes.len()).any(is_float)
            && lanes.iter().all(|&bits| to_float(bits, size).is_finite());
        let floats = || list(lanes.iter().map(|&bits| float(bits, size)));
        let integers = || list(lanes.iter().map(|&bits| integer(bits, size)));
        let expression = match (size, components, are_floats) {
            (1, 1, _) => format!("nir_imm_{}(b)", lanes[0] != 0),
            (16, 1, true) => format!("nir_imm_float16(b, {})", floats()),
            (32, 1, true) => format!("nir_imm_float(b, {})", floats()),
            (64, 1, true) => format!("nir_imm_double(b, {})", floats()),
            (32, 2..=4, true) => format!("nir_imm_vec{components}(b, {})", floats()),
            (32, 1, _) => format!("nir_imm_int(b, {})", integers()),
            (32, 2..=4, _) => format!("nir_imm_ivec{components}(b, {})", integers()),
            (_, 1, _) => format!("nir_imm_intN_t(b, {}, {size})", integers()),
            _ => {
                self.cpp.need(FixturePart::Imm);
                format!("imm({size}, {{{}}})", list(lanes.iter().map(|bits| format!("{bits:#x}"))))
            }
        };
        self.define(id, &expression);
    }
}

/// The shortest literal that gives a finite float's bits.
pub(super) fn float(bits: u64, size: u8) -> String {
    match size {
        64 => format!("{:?}", f64::from_bits(bits)),
        _ => format!("{:?}f", to_float(bits, size) as f32),
    }
}

/// A literal for an integer. A large one is mostly a mask or a float's bits, which hex shows
/// better.
fn integer(bits: u64, size: u8) -> String {
    match small_integer(bits, size) {
        Some(number) => number.to_string(),
        None => format!("{bits:#x}"),
    }
}

/// The signed value of an integer, if it is small enough to be written in decimal.
pub(super) fn small_integer(bits: u64, size: u8) -> Option<i64> {
    let number = sign_extend(bits, size);
    (-0xffff..=0xffff).contains(&number).then_some(number)
}
