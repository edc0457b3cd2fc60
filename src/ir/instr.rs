//! Instructions. Every kind keeps its operands in one list, so most code need not know the kind.

use super::{
    AluOp, BlockId, InstrId, Intrinsic, IntrinsicOp, Mode, Role, Shape, Swizzle, Tex, Type, VarId,
};
use bitflags::bitflags;
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::fmt;

pub type Srcs = SmallVec<[Src; 3]>;

#[derive(Clone, Debug)]
pub struct Instr {
    pub op: Op,
    pub srcs: Srcs,
    pub def: Option<Def>,
    /// The input line, or 0 if a pass made it here.
    pub line: u32,
    pub notes: Option<Box<Notes>>,
}

/// An instruction's result.
#[derive(Clone, Copy, Debug)]
pub struct Def {
    /// The `%` number: only a name, since Mesa renumbers at will.
    pub number: u32,
    pub shape: Shape,
    pub divergence: Option<Divergence>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Divergence {
    Convergent,
    Divergent,
}

/// What a dump says about an instruction without changing its meaning.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// A name that is printed after the value's number. A name that starts with `%`, such as a
    /// person's `%sum`, is printed in place of the number.
    pub debug_name: Option<SmolStr>,
    pub source_position: Option<SmolStr>,
    /// Complaints from Mesa's own validator.
    pub errors: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    Alu(AluOp, AluFlags),
    Const(SmallVec<[u64; 4]>),
    Undef,
    /// The predecessor that each source comes from.
    Phi(SmallVec<[BlockId; 2]>),
    Deref(Box<Deref>),
    Tex(Box<Tex>),
    Intrinsic(Intrinsic),
    Call(Box<Call>),
    Jump(Jump),
    /// The head of an `if`, with its hint. It stands in the layout, not in a block.
    If(SmolStr),
    /// The head of a loop, with its hint. It too stands in the layout.
    Loop(SmolStr, Option<Divergence>),
    /// A line that could not be read: the text around its sources.
    Unknown(Vec<SmolStr>),
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct AluFlags: u16 {
        /// The `!` of Mesa 26.0 and earlier: exact, and special values are preserved.
        const STRICT = 1;
        const EXACT = 1 << 1;
        const NO_CONTRACT = 1 << 2;
        const NO_REASSOC = 1 << 3;
        const NO_TRANSFORM = 1 << 4;
        const SIGNED_ZERO = 1 << 5;
        const INFINITY = 1 << 6;
        const NAN = 1 << 7;
        const NO_SIGNED_WRAP = 1 << 8;
        const NO_UNSIGNED_WRAP = 1 << 9;
    }
}

impl AluFlags {
    pub(crate) const WRAP: Self = Self::NO_SIGNED_WRAP.union(Self::NO_UNSIGNED_WRAP);

    /// The words of an ALU instruction's trailing comment, before `preserve:`.
    pub const EXACTNESS: [(&str, Self); 4] = [
        ("exact", Self::EXACT),
        ("no-contract", Self::NO_CONTRACT),
        ("no-reassoc", Self::NO_REASSOC),
        ("no-transform", Self::NO_TRANSFORM),
    ];

    /// The words after `preserve:`.
    pub const PRESERVED: [(&str, Self); 3] =
        [("sz", Self::SIGNED_ZERO), ("inf", Self::INFINITY), ("nan", Self::NAN)];

    /// The float semantics as a dump spells them, such as `exact` and `preserve:sz,inf`.
    pub(crate) fn words(self) -> Vec<String> {
        let words_set_in = |table: &[(&str, Self)]| -> Vec<String> {
            let set = table.iter().filter(|(_, flag)| self.contains(*flag));
            set.map(|(word, _)| word.to_string()).collect()
        };
        let mut words = words_set_in(&Self::EXACTNESS);
        let preserved = words_set_in(&Self::PRESERVED);
        if !preserved.is_empty() {
            words.push(format!("preserve:{}", preserved.join(",")));
        }
        words
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Deref {
    pub link: Link,
    pub mode: Mode,
    pub ty: Type,
    pub precision: SmolStr,
    pub in_bounds: bool,
}

/// One step of a path into memory. The parent is source 0, and a `Value` index source 1.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Link {
    Var(VarId),
    Member(SmolStr),
    Array(ArrayIndex),
    PtrAsArray(ArrayIndex),
    Cast { stride: u32, align_mul: u32, align_offset: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ArrayIndex {
    Value,
    /// Mesa prints a constant index as a number, and hides which `load_const` it is.
    Literal(i64),
    Wildcard,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Call {
    pub callee: SmolStr,
    /// The name printed before each argument, or an empty one.
    pub labels: Vec<SmolStr>,
}

#[doc(hidden)]
impl Call {
    /// The label of source 0 in an indirect call. That source is the pointer, and no argument.
    pub const INDIRECT: &str = "(indirect)";

    /// The prefix of the keyword of a cooperative matrix's call. Such a call runs its function
    /// for many elements, so its keyword is part of `callee`, which then matches no function.
    pub const MATRIX_PREFIX: &str = "cmat_call_";

    /// Whether it goes through a pointer. `callee` then gives only the signature.
    pub fn is_indirect(&self) -> bool {
        self.labels.first().is_some_and(|label| label == Self::INDIRECT)
    }

    pub fn keyword_and_name(&self) -> (&str, &str) {
        match self.callee.split_once(' ') {
            Some((keyword, name)) if keyword.starts_with(Self::MATRIX_PREFIX) => (keyword, name),
            _ => ("call", &self.callee),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Jump {
    Break,
    Continue,
    Return,
    Halt,
    Abort,
    Goto(BlockId),
    /// Goes to the first block if source 0 is true.
    GotoIf(BlockId, BlockId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Src {
    pub value: InstrId,
    /// The components that an ALU instruction reads. Others take the whole value and have none.
    pub swizzle: Swizzle,
}

impl From<InstrId> for Src {
    fn from(value: InstrId) -> Self {
        Self { value, swizzle: Swizzle::default() }
    }
}

impl Instr {
    pub fn new(op: Op, srcs: impl IntoIterator<Item = Src>, def: Option<Def>) -> Self {
        Self { op, srcs: srcs.into_iter().collect(), def, line: 0, notes: None }
    }

    /// The result's shape, or 0x0 without a result.
    pub fn shape(&self) -> Shape {
        self.def.map_or(Shape::new(0, 0), |def| def.shape)
    }

    pub fn operands(&self) -> impl DoubleEndedIterator<Item = InstrId> {
        self.srcs.iter().map(|src| src.value)
    }

    pub fn alu(&self) -> Option<AluOp> {
        if let Op::Alu(op, _) = self.op { Some(op) } else { None }
    }

    pub fn constant(&self) -> Option<&[u64]> {
        if let Op::Const(bits) = &self.op { Some(bits) } else { None }
    }

    pub fn deref(&self) -> Option<&Deref> {
        if let Op::Deref(deref) = &self.op { Some(deref) } else { None }
    }

    pub fn tex(&self) -> Option<&Tex> {
        if let Op::Tex(tex) = &self.op { Some(tex) } else { None }
    }

    pub fn intrinsic(&self) -> Option<&Intrinsic> {
        if let Op::Intrinsic(intrinsic) = &self.op { Some(intrinsic) } else { None }
    }

    pub(crate) fn intrinsic_op(&self) -> Option<IntrinsicOp> {
        self.intrinsic().map(|intrinsic| intrinsic.op)
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.op, Op::Phi(_))
    }

    /// A phi's predecessors, each with the value that comes from it.
    pub(crate) fn phi_sources(&self) -> impl Iterator<Item = (BlockId, InstrId)> {
        let blocks = if let Op::Phi(blocks) = &self.op { &blocks[..] } else { &[] };
        blocks.iter().copied().zip(self.operands())
    }

    pub(crate) fn phi_source(&self, predecessor: BlockId) -> Option<InstrId> {
        self.phi_sources().find(|&(block, _)| block == predecessor).map(|(_, value)| value)
    }

    /// The derefs that a load, store or copy goes through.
    pub(crate) fn accessed_derefs(&self) -> impl Iterator<Item = InstrId> {
        let count = match self.intrinsic_op() {
            Some(IntrinsicOp::LoadDeref | IntrinsicOp::StoreDeref) => 1,
            Some(IntrinsicOp::CopyDeref) => 2,
            _ => 0,
        };
        self.operands().take(count)
    }

    pub(crate) fn alu_flags(&self) -> AluFlags {
        if let Op::Alu(_, flags) = self.op { flags } else { AluFlags::empty() }
    }

    pub(crate) fn is_loop(&self) -> bool {
        matches!(self.op, Op::Loop(..))
    }

    /// Whether it is the head of an `if` or loop.
    pub fn is_head(&self) -> bool {
        matches!(self.op, Op::If(_) | Op::Loop(..))
    }

    /// Whether it may be removed once its result is unused. An unknown opcode may not.
    pub(crate) fn is_eliminable(&self) -> bool {
        match &self.op {
            Op::Alu(op, _) => op.info().is_some(),
            Op::Const(_) | Op::Undef | Op::Phi(_) | Op::Deref(_) | Op::Tex(_) => true,
            Op::Intrinsic(intrinsic) => intrinsic.op.info().is_some_and(|info| info.eliminable),
            Op::Call(_) | Op::Jump(_) | Op::If(_) | Op::Loop(..) | Op::Unknown(_) => false,
        }
    }

    /// The opcode as printed, without an intrinsic's `@`.
    pub fn opcode(&self) -> &'static str {
        match &self.op {
            Op::Alu(op, _) => op.name(),
            Op::Const(_) => "load_const",
            Op::Undef => "undefined",
            Op::Phi(_) => "phi",
            Op::Deref(deref) => match deref.link {
                Link::Var(_) => "deref_var",
                Link::Member(_) => "deref_struct",
                Link::Array(_) => "deref_array",
                Link::PtrAsArray(_) => "deref_ptr_as_array",
                Link::Cast { .. } => "deref_cast",
            },
            Op::Tex(tex) => tex.op.name(),
            Op::Intrinsic(intrinsic) => intrinsic.op.name(),
            Op::Call(_) => "call",
            Op::Jump(Jump::Break) => "break",
            Op::Jump(Jump::Continue) => "continue",
            Op::Jump(Jump::Return) => "return",
            Op::Jump(Jump::Halt) => "halt",
            Op::Jump(Jump::Abort) => "abort",
            Op::Jump(Jump::Goto(_) | Jump::GotoIf(..)) => "goto",
            Op::If(_) => "if",
            Op::Loop(..) => "loop",
            Op::Unknown(_) if self.is_left_out() => "code left out",
            Op::Unknown(_) if self.is_text() => "line",
            Op::Unknown(_) => "unreadable line",
        }
    }

    /// The name, such as `%sum`, that a person has given its value in place of a number.
    pub(crate) fn given_name(&self) -> Option<&str> {
        let name = self.notes.as_ref()?.debug_name.as_deref()?;
        (self.def.is_some() && name.starts_with('%')).then_some(name)
    }

    /// The instruction's name in a message: that of its value, or else its opcode.
    pub fn name(&self) -> String {
        if let Some(name) = self.given_name() {
            return name.into();
        }
        match (self.def, &self.op) {
            (Some(def), _) => format!("%{}", def.number),
            (None, Op::Intrinsic(intrinsic)) => format!("@{}", intrinsic.op),
            (None, _) => format!("the {}", self.opcode()),
        }
    }
}

/// The sources of a texture instruction, by role.
impl Instr {
    /// A texture instruction's source with this role.
    pub(crate) fn source(&self, role: Role) -> Option<InstrId> {
        let position = self.tex()?.roles.iter().position(|&other| other == role)?;
        Some(self.srcs.get(position)?.value)
    }

    /// Removes the source with this role. The others keep their order.
    pub(crate) fn take_source(&mut self, role: Role) -> Option<InstrId> {
        let Op::Tex(tex) = &mut self.op else { return None };
        let position = tex.roles.iter().position(|&other| other == role)?;
        tex.roles.remove(position);
        Some(self.srcs.remove(position).value)
    }

    /// Replaces the source with this role, or adds one as the last.
    pub(crate) fn set_source(&mut self, role: Role, value: InstrId) {
        let Op::Tex(tex) = &mut self.op else { return };
        if let Some(position) = tex.roles.iter().position(|&other| other == role) {
            self.srcs[position] = value.into();
        } else {
            tex.roles.push(role);
            self.srcs.push(value.into());
        }
    }
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Divergent { "div" } else { "con" })
    }
}
