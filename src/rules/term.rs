//! A piece of a shader's arithmetic as a tree, which can be printed and computed by itself.

use crate::ir::{AluFlags, AluOp, Base, Function, InstrId, Op, Shape, Src, Swizzle};
use crate::print::number;
use smallvec::SmallVec;

pub(super) type Lanes = SmallVec<[u64; 4]>;

/// No term is deeper, since a value that is read twice is written out twice.
const MAX_DEPTH: usize = 9;

#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Term {
    /// Some lanes of a value, and their bit size.
    Value(Src, u8),
    Constant(Lanes, u8),
    Apply(Box<Application>),
}

#[derive(Clone, PartialEq, Debug)]
pub(crate) struct Application {
    pub op: AluOp,
    pub flags: AluFlags,
    pub shape: Shape,
    /// The lanes of the result that are wanted.
    pub picked: Swizzle,
    pub operands: Vec<Term>,
}

/// All lanes of a value.
pub(super) fn whole(function: &Function, value: InstrId) -> Src {
    Src { value, swizzle: Swizzle::identity(function[value].shape().width()) }
}

/// What an ALU instruction reads of an operand when some lanes of its result are wanted.
pub(super) fn operand(function: &Function, result: Src, index: usize) -> Src {
    let instr = &function[result.value];
    let (src, input) =
        (instr.srcs[index], instr.alu().and_then(AluOp::info).map(|info| info.inputs[index]));
    match input.is_some_and(|input| input.components == 0) {
        true => Src {
            swizzle: result.swizzle.lanes().map(|lane| src.swizzle.lane(lane)).collect(),
            ..src
        },
        false => src,
    }
}

/// The type of a rewrite's result, from whichever side says.
pub(super) fn result_type([search, replace]: &[Term; 2]) -> Option<Base> {
    search.result_type().or(replace.result_type())
}

impl Term {
    /// Goes into the ALU instructions that `opens` accepts, and leaves out their `mov`s.
    pub fn of(function: &Function, src: Src, opens: &dyn Fn(InstrId, usize) -> bool) -> Self {
        Self::below(function, src, opens, 0)
    }

    fn below(
        function: &Function,
        src: Src,
        opens: &dyn Fn(InstrId, usize) -> bool,
        depth: usize,
    ) -> Self {
        let (instr, shape) = (&function[src.value], function[src.value].shape());
        match instr.op {
            Op::Const(ref bits) => Self::Constant(
                src.swizzle.lanes().map(|lane| bits.get(lane).copied().unwrap_or(0)).collect(),
                shape.bits,
            ),
            Op::Alu(op, flags)
                if let Some(info) =
                    op.info().filter(|info| info.inputs.len() == instr.srcs.len())
                    && depth < MAX_DEPTH
                    && opens(src.value, depth) =>
            {
                let mut operands = (0..instr.srcs.len()).map(|index| {
                    Self::below(function, operand(function, src, index), opens, depth + 1)
                });
                if op == AluOp::Mov
                    && let Some(only) = operands.next()
                {
                    return only;
                }
                let (shape, picked) = match info.output.components {
                    0 => (
                        Shape::new(shape.bits, src.swizzle.len() as u8),
                        Swizzle::identity(src.swizzle.len()),
                    ),
                    _ => (shape, src.swizzle),
                };
                Self::Apply(Box::new(Application {
                    op,
                    flags,
                    shape,
                    picked,
                    operands: operands.collect(),
                }))
            }
            _ => Self::Value(src, shape.bits),
        }
    }

    /// The same with each value replaced.
    pub fn map(&self, change: &dyn Fn(Src, u8) -> Self) -> Self {
        match self {
            Self::Value(src, size) => change(*src, *size),
            Self::Constant(..) => self.clone(),
            Self::Apply(own) => {
                let operands = own.operands.iter().map(|operand| operand.map(change)).collect();
                Self::Apply(Box::new(Application { operands, ..**own }))
            }
        }
    }

    /// Itself and all below it, from the left, each with the type that it is read as.
    pub fn nodes(&self, base: Option<Base>) -> Vec<(&Self, Option<Base>)> {
        let mut nodes = vec![(self, base)];
        if let Self::Apply(own) = self {
            for (index, operand) in own.operands.iter().enumerate() {
                nodes.extend(operand.nodes(own.input_type(index, base)));
            }
        }
        nodes
    }

    pub fn values(&self) -> impl Iterator<Item = Src> {
        self.nodes(None)
            .into_iter()
            .filter_map(|(node, _)| if let Self::Value(src, _) = node { Some(*src) } else { None })
    }

    pub fn result_type(&self) -> Option<Base> {
        let Self::Apply(own) = self else { return None };
        match own.passes_on(own.operands.len() - 1) {
            true => own.operands.iter().rev().take(2).find_map(Self::result_type),
            false => Some(own.op.info()?.output.base),
        }
    }

    /// Such as `fadd(a, fmul(b, 2.0))`.
    pub fn text(&self, base: Option<Base>, name: &dyn Fn(Src) -> String) -> String {
        match self {
            Self::Value(src, _) => name(*src),
            Self::Constant(lanes, size) => literal(lanes, *size, base),
            Self::Apply(own) => {
                let operands = own.operands.iter().enumerate();
                let operands = Vec::from_iter(
                    operands
                        .map(|(index, operand)| operand.text(own.input_type(index, base), name)),
                );
                let lanes = own.picked.suffix(own.shape.width());
                format!("{}({}){lanes}", own.op, operands.join(", "))
            }
        }
    }
}

impl Application {
    /// Whether an operand only passes through, so that the opcode says nothing of its type.
    fn passes_on(&self, index: usize) -> bool {
        self.op.is_copy() || self.op.family() == AluOp::Bcsel && index > 0
    }

    fn input_type(&self, index: usize, result: Option<Base>) -> Option<Base> {
        if self.passes_on(index) { result } else { Some(self.op.info()?.inputs.get(index)?.base) }
    }
}

/// One number if all lanes are alike. Large unsigned numbers are mostly masks, and so are in hex.
pub(super) fn literal(lanes: &[u64], size: u8, base: Option<Base>) -> String {
    let one = |&bits: &u64| match base {
        Some(Base::Uint) | None => number(bits, size, (bits < 256).then_some(Base::Uint)),
        _ => number(bits, size, base),
    };
    match lanes {
        [first, rest @ ..] if rest.iter().all(|lane| lane == first) => one(first),
        _ => format!("[{}]", Vec::from_iter(lanes.iter().map(one)).join(", ")),
    }
}
