//! Memory accesses as a base plus a constant, so that two of them can be told apart or adjacent.

use super::Component;
use super::purity::obstacle;
use crate::ir::{
    Access, AluFlags, AluOp, Function, InstrId, IntrinsicOp, Key, Op, Shader, sign_extend,
};

/// An offset is decomposed through at most this many instructions.
const MAX_STEPS: usize = 96;

/// Known zero bits are followed through at most this many levels of operands.
const MAX_KNOWN_BITS_DEPTH: usize = 6;

/// A buffer is followed back to its binding through at most this many instructions.
const MAX_BINDING_DEPTH: usize = 8;

/// A kind of memory. Storage buffers and global memory are one, since they can overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) enum MemoryKind {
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

/// What memory an intrinsic accesses, and the positions of its resource and its offset among its
/// sources.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AccessLayout {
    pub memory: MemoryKind,
    pub direction: Direction,
    pub resource: Option<usize>,
    pub offset: Option<usize>,
}

impl AccessLayout {
    pub fn of(op: IntrinsicOp) -> Option<Self> {
        use Direction::*;
        use IntrinsicOp::*;
        use MemoryKind::*;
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

/// The part of an address that is not constant.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub(crate) struct Base {
    pub resource: Option<InstrId>,
    /// A sum of values, each times a number of bytes.
    pub terms: Vec<(Component, i64)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub layout: AccessLayout,
    /// `None` if the access has a form that is not decomposed.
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
        let instr = &function[id];
        let intrinsic = instr.intrinsic()?;
        let layout = AccessLayout::of(intrinsic.op)?;
        let source = |index: Option<usize>| instr.operands().nth(index?);
        let shift = intrinsic.number(Key::OffsetShift).unwrap_or(0).clamp(0, 8);
        let unit = if layout.memory == MemoryKind::Uniform { 4 } else { 1 << shift };
        let mut sum = LinearSum {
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
        let has_base = layout.offset.is_some() || layout.memory == MemoryKind::Uniform;
        let qualifiers = intrinsic.access(Key::Access).unwrap_or_default();
        Some(Self {
            layout,
            base: has_base.then(|| Base { resource: source(layout.resource), terms: sum.terms }),
            offset: sum.constant,
            unit,
            is_constant: obstacle(shader, function, id).is_none(),
            is_restrict: qualifiers.contains(Access::RESTRICT),
        })
    }

    /// Whether two accesses, of `bytes` and `other_bytes` bytes, can touch the same byte.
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
        let bindings_differ = match (ours.resource, theirs.resource) {
            (Some(a), Some(b)) => match (binding(function, a), binding(function, b)) {
                (Some(a), Some(b)) => a != b,
                _ => false,
            },
            (Some(_), None) | (None, Some(_)) => true,
            (None, None) => false,
        };
        // Different buffers may still alias, unless one is `restrict`.
        !(bindings_differ && (self.is_restrict || other.is_restrict))
    }

    /// The largest power of two that the base is known to be a multiple of, up to 2^30.
    pub fn base_alignment(&self, function: &Function) -> u64 {
        let mut zeros = 30;
        if let Some(base) = &self.base {
            for &(term, factor) in &base.terms {
                let term_zeros = low_zeros(function, term, MAX_KNOWN_BITS_DEPTH);
                zeros = zeros.min(factor.trailing_zeros() + term_zeros);
            }
        }
        1 << zeros
    }
}

/// The set and binding of a buffer, where a constant or a Vulkan resource index names it.
fn binding(function: &Function, resource: InstrId) -> Option<(i64, i64)> {
    let sources = std::iter::successors(Some(resource), |&id| function[id].operands().next());
    for id in sources.take(MAX_BINDING_DEPTH) {
        let instr = &function[id];
        let has_one_source_value = || instr.operands().all(|value| value == instr.srcs[0].value);
        match &instr.op {
            Op::Const(bits) => return Some((0, *bits.first()? as i64)),
            Op::Intrinsic(index) if index.op == IntrinsicOp::VulkanResourceIndex => {
                return Some((index.number(Key::DescSet)?, index.number(Key::Binding)?));
            }
            Op::Intrinsic(load) if load.op == IntrinsicOp::LoadVulkanDescriptor => {}
            Op::Alu(op, _) if op.is_copy() && has_one_source_value() => {}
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
    if depth == 0 {
        return 0;
    }
    let Some(op) = value.op(function) else { return 0 };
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

/// An offset being decomposed into a constant and a sum of values, each times a factor.
struct LinearSum<'a> {
    function: &'a Function,
    terms: Vec<(Component, i64)>,
    constant: i64,
    steps: usize,
}

impl LinearSum<'_> {
    /// Adds `value` times `factor`. Inside a `u2u64`, which `is_widened` tells, only operations that
    /// cannot wrap are decomposed.
    fn add(&mut self, value: Component, factor: i64, is_widened: bool) {
        let function = self.function;
        let size = function[value.value].shape().bits;
        if let Some(bits) = value.constant(function) {
            self.constant = self.constant.wrapping_add((bits as i64).wrapping_mul(factor));
            return;
        }
        if function[value.value].intrinsic_op() == Some(IntrinsicOp::LoadVulkanDescriptor) {
            // A descriptor's own offset is the same for all accesses through it.
            return;
        }
        self.steps += 1;
        let cannot_wrap = function[value.value].alu_flags().contains(AluFlags::NO_UNSIGNED_WRAP);
        let operand = |index| value.operand(function, index);
        let constant = |index| operand(index).constant(function);
        let op = if self.steps < MAX_STEPS { value.op(function) } else { None };
        match op {
            Some(AluOp::Mov) => self.add(operand(0), factor, is_widened),
            Some(AluOp::U2u64) => self.add(operand(0), factor, true),
            Some(_) if is_widened && !cannot_wrap => self.add_term(value, factor, 64),
            Some(AluOp::Iadd) if !is_widened || constant(0).is_some() || constant(1).is_some() => {
                self.add(operand(0), factor, is_widened);
                self.add(operand(1), factor, is_widened);
            }
            Some(AluOp::Imul | AluOp::Amul) if let Some(times) = constant(0) => {
                self.add(operand(1), factor.wrapping_mul(times as i64), is_widened);
            }
            Some(AluOp::Imul | AluOp::Amul) if let Some(times) = constant(1) => {
                self.add(operand(0), factor.wrapping_mul(times as i64), is_widened);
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
        match self.terms.iter_mut().find(|(term, _)| *term == value) {
            Some((_, total)) => *total = total.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }
}
