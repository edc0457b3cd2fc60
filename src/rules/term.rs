//! A piece of a shader's arithmetic as a tree, which can be printed and computed by itself.

use crate::ir::{AluFlags, AluOp, Base, Function, InstrId, Op, Shape, Src, Swizzle};
use crate::print::number;
use smallvec::SmallVec;

pub(super) type Lanes = SmallVec<[u64; 4]>;

/// Terms are cut off at this depth, since a value that is read twice is written out twice.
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
    let mut src = instr.srcs[index];
    let info = instr.alu().and_then(AluOp::info);
    if info.is_some_and(|info| info.inputs[index].components == 0) {
        src.swizzle = result.swizzle.lanes().map(|lane| src.swizzle.lane(lane)).collect();
    }
    src
}

/// The type of a rewrite's result, from whichever side says.
pub(super) fn result_type([search, replace]: &[Term; 2]) -> Option<Base> {
    search.result_type().or(replace.result_type())
}

impl Term {
    /// The term that computes a source. It expands each ALU instruction that `opens` accepts, given
    /// its id and depth, and leaves out those that are `mov`s.
    pub fn of(function: &Function, src: Src, opens: &dyn Fn(InstrId, usize) -> bool) -> Self {
        Self::at_depth(function, src, opens, 0)
    }

    fn at_depth(
        function: &Function,
        src: Src,
        opens: &dyn Fn(InstrId, usize) -> bool,
        depth: usize,
    ) -> Self {
        let instr = &function[src.value];
        let size = instr.shape().bits;
        if let Op::Const(bits) = &instr.op {
            let lanes = src.swizzle.lanes().map(|lane| bits.get(lane).copied().unwrap_or(0));
            return Self::Constant(lanes.collect(), size);
        }
        let leaf = Self::Value(src, size);
        let Op::Alu(op, flags) = instr.op else { return leaf };
        let Some(info) = op.info() else { return leaf };
        if info.inputs.len() != instr.srcs.len() || depth >= MAX_DEPTH || !opens(src.value, depth) {
            return leaf;
        }
        let expand =
            |index| Self::at_depth(function, operand(function, src, index), opens, depth + 1);
        if op == AluOp::Mov {
            return expand(0);
        }
        let operands = (0..instr.srcs.len()).map(expand).collect();
        // An operation that works lane by lane is narrowed to the lanes that are read.
        let width = src.swizzle.len();
        let (shape, picked) = match info.output.components {
            0 => (Shape::new(size, width as u8), Swizzle::identity(width)),
            _ => (instr.shape(), src.swizzle),
        };
        Self::Apply(Box::new(Application { op, flags, shape, picked, operands }))
    }

    /// A copy of the term with each value replaced.
    pub fn map(&self, change: &dyn Fn(Src, u8) -> Self) -> Self {
        match self {
            Self::Value(src, size) => change(*src, *size),
            Self::Constant(..) => self.clone(),
            Self::Apply(application) => {
                let operands =
                    application.operands.iter().map(|operand| operand.map(change)).collect();
                Self::Apply(Box::new(Application { operands, ..**application }))
            }
        }
    }

    /// This term and all its subterms in preorder, each with the type that it is read as.
    pub fn nodes(&self, base: Option<Base>) -> Vec<(&Self, Option<Base>)> {
        let mut nodes = vec![(self, base)];
        if let Self::Apply(application) = self {
            for (index, operand) in application.operands.iter().enumerate() {
                nodes.extend(operand.nodes(application.input_type(index, base)));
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
        let Self::Apply(application) = self else { return None };
        if application.passes_through(application.operands.len() - 1) {
            return application.operands.iter().rev().take(2).find_map(Self::result_type);
        }
        Some(application.op.info()?.output.base)
    }

    /// Such as `fadd(a, fmul(b, 2.0))`.
    pub fn text(&self, base: Option<Base>, name: &dyn Fn(Src) -> String) -> String {
        match self {
            Self::Value(src, _) => name(*src),
            Self::Constant(lanes, size) => literal(lanes, *size, base),
            Self::Apply(application) => {
                let operands = application.operands.iter().enumerate();
                let operands = Vec::from_iter(operands.map(|(index, operand)| {
                    operand.text(application.input_type(index, base), name)
                }));
                let lanes = application.picked.suffix(application.shape.width());
                format!("{}({}){lanes}", application.op, operands.join(", "))
            }
        }
    }
}

impl Application {
    /// Whether an operand only passes through, so that the opcode says nothing of its type.
    fn passes_through(&self, index: usize) -> bool {
        self.op.is_copy() || (self.op.family() == AluOp::Bcsel && index > 0)
    }

    fn input_type(&self, index: usize, result: Option<Base>) -> Option<Base> {
        if self.passes_through(index) {
            result
        } else {
            Some(self.op.info()?.inputs.get(index)?.base)
        }
    }
}

/// A constant as text, which is one number if all lanes are equal. Large unsigned numbers are
/// mostly masks, and so are in hex.
pub(super) fn literal(lanes: &[u64], size: u8, base: Option<Base>) -> String {
    let lane_text = |&bits: &u64| match base {
        Some(Base::Uint) | None => number(bits, size, (bits < 256).then_some(Base::Uint)),
        _ => number(bits, size, base),
    };
    match lanes {
        [first, rest @ ..] if rest.iter().all(|lane| lane == first) => lane_text(first),
        _ => format!("[{}]", Vec::from_iter(lanes.iter().map(lane_text)).join(", ")),
    }
}
