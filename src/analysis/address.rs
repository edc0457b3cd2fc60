//! Memory accesses as a base plus a constant, so that two of them can be told apart or adjacent.

use super::Component;
use super::purity::obstacle;
use crate::ir::{Access as Qualifiers, AluFlags, AluOp, Function, InstrId, IntrinsicOp, Key, Op};
use crate::ir::{Shader, sign_extend};

/// An offset is taken apart through at most this many instructions.
const MAX_STEPS: usize = 96;

/// A kind of memory. Storage buffers and global memory are one, since they can overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) enum Memory {
    PushConstant,
    Ubo,
    Buffer,
    Shared,
    TaskPayload,
    Scratch,
    Uniform,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Direction {
    Load,
    Store,
    /// An atomic, or anything else that may write and never merges.
    Update,
}

/// Which of an intrinsic's sources are what.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub memory: Memory,
    pub direction: Direction,
    pub resource: Option<usize>,
    pub offset: Option<usize>,
}

impl Layout {
    pub fn of(op: IntrinsicOp) -> Option<Self> {
        use Direction::*;
        use IntrinsicOp::*;
        use Memory::*;
        let (memory, direction, resource, offset) = match op {
            LoadPushConstant => (PushConstant, Load, None, Some(0)),
            LoadUbo | LoadUboUniformBlockIntel | LdcNv | LdcxNv => (Ubo, Load, Some(0), Some(1)),
            LoadSsbo | LoadSsboIntel | LoadSsboUniformBlockIntel => {
                (Buffer, Load, Some(0), Some(1))
            }
            StoreSsbo | StoreSsboIntel => (Buffer, Store, Some(1), Some(2)),
            SsboAtomic | SsboAtomicSwap => (Buffer, Update, Some(0), Some(1)),
            LoadGlobal | LoadGlobalConstant | LoadGlobalConstantUniformBlockIntel => {
                (Buffer, Load, None, Some(0))
            }
            StoreGlobal => (Buffer, Store, None, Some(1)),
            GlobalAtomic | GlobalAtomicSwap => (Buffer, Update, None, Some(0)),
            LoadShared | LoadSharedUniformBlockIntel => (Shared, Load, None, Some(0)),
            StoreShared => (Shared, Store, None, Some(1)),
            SharedAtomic | SharedAtomicSwap => (Shared, Update, None, Some(0)),
            StoreShared2Amd | SharedAppendAmd | SharedConsumeAmd => (Shared, Update, None, None),
            LoadShared2Amd => (Shared, Load, None, None),
            LoadTaskPayload => (TaskPayload, Load, None, Some(0)),
            StoreTaskPayload => (TaskPayload, Store, None, Some(1)),
            TaskPayloadAtomic | TaskPayloadAtomicSwap => (TaskPayload, Update, None, Some(0)),
            LoadScratch => (Scratch, Load, None, Some(0)),
            StoreScratch => (Scratch, Store, None, Some(1)),
            LoadConstIr3 => (Uniform, Load, None, Some(0)),
            StoreConstIr3 => (Uniform, Store, None, None),
            _ => return None,
        };
        Some(Self { memory, direction, resource, offset })
    }
}

/// All of an address that is not constant.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub(crate) struct Base {
    pub resource: Option<InstrId>,
    /// A sum of values, each times a number of bytes.
    pub terms: Vec<(Component, i64)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub layout: Layout,
    /// Nothing if the access has a form that is not taken apart.
    pub base: Option<Base>,
    pub offset: i64,
    /// How many bytes one step of its offset operand is.
    pub unit: i64,
    /// Nothing that the shader does can change what it reads.
    pub is_constant: bool,
    pub is_restrict: bool,
}

impl Address {
    pub fn of(shader: &Shader, function: &Function, id: InstrId) -> Option<Self> {
        let (instr, intrinsic) = (&function[id], function[id].intrinsic()?);
        let layout = Layout::of(intrinsic.op)?;
        let source = |index: Option<usize>| instr.operands().nth(index?);
        let shift = intrinsic.number(Key::OffsetShift).unwrap_or(0).clamp(0, 8);
        let unit = if layout.memory == Memory::Uniform { 4 } else { 1 << shift };
        let mut sum = Sum {
            function,
            terms: Vec::new(),
            constant: intrinsic.number(Key::Base).unwrap_or(0).wrapping_mul(unit),
            steps: 0,
        };
        if let Some(offset) = source(layout.offset) {
            sum.add(Component::first(offset), unit, false);
            sum.constant = sign_extend(sum.constant as u64, function[offset].shape().bits);
        }
        sum.terms.sort_unstable();
        let is_known = layout.offset.is_some() || layout.memory == Memory::Uniform;
        let qualifiers = intrinsic.access(Key::Access).unwrap_or_default();
        Some(Self {
            layout,
            base: is_known.then(|| Base { resource: source(layout.resource), terms: sum.terms }),
            offset: sum.constant,
            unit,
            is_constant: obstacle(shader, function, id).is_none(),
            is_restrict: qualifiers.contains(Qualifiers::RESTRICT),
        })
    }

    /// Whether two accesses, of so many bytes each, can touch the same byte.
    pub fn may_overlap(
        &self,
        bytes: i64,
        other: &Self,
        other_bytes: i64,
        function: &Function,
    ) -> bool {
        if self.layout.memory != other.layout.memory || self.is_constant || other.is_constant {
            return false;
        }
        let (Some(ours), Some(theirs)) = (&self.base, &other.base) else { return true };
        if ours == theirs {
            let distance = other.offset.wrapping_sub(self.offset);
            return distance < bytes && distance > -other_bytes;
        }
        let are_other_bindings = match (ours.resource, theirs.resource) {
            (Some(a), Some(b)) => {
                binding(function, a).zip(binding(function, b)).is_some_and(|(a, b)| a != b)
            }
            (a, b) => a != b,
        };
        !(are_other_bindings && (self.is_restrict || other.is_restrict))
    }

    /// The largest power of two that the base is known to be a multiple of, up to 2^30.
    pub fn base_alignment(&self, function: &Function) -> u64 {
        let terms = self.base.iter().flat_map(|base| &base.terms);
        let zeros =
            terms.map(|&(term, factor)| factor.trailing_zeros() + low_zeros(function, term, 6));
        1 << zeros.fold(30, u32::min)
    }
}

/// The set and binding of a buffer, where a constant or a Vulkan resource index names it.
fn binding(function: &Function, resource: InstrId) -> Option<(i64, i64)> {
    let sources = std::iter::successors(Some(resource), |&id| function[id].operands().next());
    for id in sources.take(8) {
        match &function[id].op {
            Op::Const(bits) => return Some((0, *bits.first()? as i64)),
            Op::Intrinsic(index) if index.op == IntrinsicOp::VulkanResourceIndex => {
                return index.number(Key::DescSet).zip(index.number(Key::Binding));
            }
            Op::Intrinsic(load) if load.op == IntrinsicOp::LoadVulkanDescriptor => {}
            Op::Alu(op, _)
                if op.is_copy()
                    && function[id].operands().all(|v| v == function[id].srcs[0].value) => {}
            _ => return None,
        }
    }
    None
}

/// How many of a value's lowest bits are known to be zero.
fn low_zeros(function: &Function, value: Component, depth: usize) -> u32 {
    if let Some(bits) = value.constant(function) {
        return bits.trailing_zeros();
    }
    let Some(op) = value.op(function).filter(|_| depth > 0) else { return 0 };
    let operand = |index| low_zeros(function, value.operand(function, index), depth - 1);
    let zeros = match op {
        AluOp::Mov | AluOp::U2u64 | AluOp::I2i64 | AluOp::U2u32 => operand(0),
        AluOp::Iadd | AluOp::Ior | AluOp::Ixor | AluOp::Umin | AluOp::Umax => {
            operand(0).min(operand(1))
        }
        AluOp::Iand => operand(0).max(operand(1)),
        AluOp::Imul | AluOp::Amul => operand(0) + operand(1),
        AluOp::Ishl => {
            let count = value.operand(function, 1).constant(function).unwrap_or(0);
            operand(0) + count as u32 % u32::from(function[value.value].shape().bits.max(1))
        }
        AluOp::Bcsel => operand(1).min(operand(2)),
        _ => 0,
    };
    zeros.min(64)
}

struct Sum<'a> {
    function: &'a Function,
    terms: Vec<(Component, i64)>,
    constant: i64,
    steps: usize,
}

impl Sum<'_> {
    /// Adds `value` times `factor`. Below a widening, only operations that cannot wrap are opened.
    fn add(&mut self, value: Component, factor: i64, is_widened: bool) {
        let function = self.function;
        let size = function[value.value].shape().bits;
        if let Some(bits) = value.constant(function) {
            self.constant = self.constant.wrapping_add((bits as i64).wrapping_mul(factor));
            return;
        } else if function[value.value].intrinsic_op() == Some(IntrinsicOp::LoadVulkanDescriptor) {
            // A descriptor's own offset is the same for all accesses through it.
            return;
        }
        self.steps += 1;
        let cannot_wrap = function[value.value].alu_flags().contains(AluFlags::NO_UNSIGNED_WRAP);
        let operand = |index| value.operand(function, index);
        let constant = |index| operand(index).constant(function);
        match value.op(function).filter(|_| self.steps < MAX_STEPS) {
            Some(AluOp::Mov) => self.add(operand(0), factor, is_widened),
            Some(AluOp::U2u64) => self.add(operand(0), factor, true),
            Some(_) if is_widened && !cannot_wrap => self.add_term(value, factor, 64),
            Some(AluOp::Iadd) if !is_widened || constant(0).or(constant(1)).is_some() => {
                self.add(operand(0), factor, is_widened);
                self.add(operand(1), factor, is_widened);
            }
            Some(AluOp::Imul | AluOp::Amul)
                if let Some(index) = (0..2).find(|&i| constant(i).is_some()) =>
            {
                let times = constant(index).unwrap_or(1) as i64;
                self.add(operand(1 - index), factor.wrapping_mul(times), is_widened);
            }
            Some(AluOp::Ishl) if let Some(count) = constant(1) => {
                let times = 1i64.wrapping_shl(count as u32 % u32::from(size.max(1)));
                self.add(operand(0), factor.wrapping_mul(times), is_widened);
            }
            _ => self.add_term(value, factor, if is_widened { 64 } else { size }),
        }
    }

    fn add_term(&mut self, value: Component, factor: i64, size: u8) {
        let factor = sign_extend(factor as u64, size);
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 = term.1.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }
}
