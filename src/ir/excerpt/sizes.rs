//! The bit size and the width of a value whose definition does not give them, from its uses.

use super::literal::Literal;
use crate::ir::{
    AluOp, Base, Function, Instr, InstrId, Intrinsic, IntrinsicOp, Key, Op, Role, Shape, Src,
    Swizzle, Table,
};
use rustc_hash::FxHashMap;

/// Each round carries a size along a whole chain, forwards and then backwards.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Copy)]
enum Measure {
    Bits,
    Width,
}

use Measure::*;

/// What is known so far of a value's shape.
#[derive(Clone, Copy)]
struct PartialShape {
    bits: Option<u8>,
    width: Option<u8>,
}

impl PartialShape {
    fn get_mut(&mut self, measure: Measure) -> &mut Option<u8> {
        match measure {
            Bits => &mut self.bits,
            Width => &mut self.width,
        }
    }
}

struct SizeInference<'a> {
    function: &'a Function,
    shapes: Table<InstrId, PartialShape>,
    has_changed: bool,
}

/// Gives each sizeless value a shape. What the opcodes require comes first, then what is usual for
/// them, and last one 32-bit component.
pub(super) fn infer(
    function: &mut Function,
    sizeless: &[InstrId],
    literals: &FxHashMap<InstrId, Literal>,
) {
    let mut inference = SizeInference::new(function, sizeless, literals);
    let order = Vec::from_iter(function.instrs_and_heads());
    inference.propagate(&order);
    inference.widen_for_swizzles(&order, sizeless);
    inference.propagate(&order);
    inference.apply_usual_sizes(&order);
    let shapes = inference.shapes;
    assign(function, sizeless, &shapes);
}

/// Like [`infer`], but guesses no width from a swizzle. Returns the first intrinsic whose width
/// cannot be inferred.
pub(super) fn infer_without_guessing(
    function: &mut Function,
    sizeless: &[InstrId],
    literals: &FxHashMap<InstrId, Literal>,
) -> Option<InstrId> {
    let mut inference = SizeInference::new(function, sizeless, literals);
    let order = Vec::from_iter(function.instrs_and_heads());
    inference.propagate(&order);
    inference.apply_usual_sizes(&order);
    let shapes = inference.shapes;
    assign(function, sizeless, &shapes);
    // Arithmetic on nothing but numbers is scalar, but a load could have any width.
    order.into_iter().find(|&id| function[id].intrinsic().is_some() && shapes[id].width.is_none())
}

fn assign(function: &mut Function, sizeless: &[InstrId], shapes: &Table<InstrId, PartialShape>) {
    for &id in sizeless {
        if let Some(def) = &mut function[id].def {
            let PartialShape { bits, width } = shapes[id];
            def.shape = Shape::new(bits.unwrap_or(32), width.unwrap_or(1));
        }
    }
}

impl<'a> SizeInference<'a> {
    /// Starts from the sizes that the text gives, or that the spelling of a constant does.
    fn new(
        function: &'a Function,
        sizeless: &[InstrId],
        literals: &FxHashMap<InstrId, Literal>,
    ) -> Self {
        let stated = |instr: &Instr| {
            let shape = instr.shape();
            PartialShape { bits: Some(shape.bits), width: Some(shape.components) }
        };
        let mut shapes: Table<_, _> = function.arena().values().map(stated).collect();
        for &id in sizeless {
            let literal = literals.get(&id);
            shapes[id] = PartialShape {
                bits: literal.and_then(Literal::size),
                width: literal.map(Literal::components),
            };
        }
        Self { function, shapes, has_changed: false }
    }

    /// Gives each value whose size is still unknown the size that is usual for its users.
    fn apply_usual_sizes(&mut self, order: &[InstrId]) {
        for &id in order {
            self.suggest(id);
        }
        self.propagate(order);
    }

    /// Sets a size that is still unknown. A `size` of 0 says nothing, and is ignored.
    fn set(&mut self, value: InstrId, measure: Measure, size: u8) {
        let current = self.shapes[value].get_mut(measure);
        if current.is_none() && size > 0 {
            *current = Some(round_up_to_legal(measure, size));
            self.has_changed = true;
        }
    }

    /// Gives all values the size of the first one whose size is known.
    fn equate(&mut self, values: &[InstrId], measure: Measure) {
        if let Some(size) = values.iter().find_map(|&value| *self.shapes[value].get_mut(measure)) {
            for &value in values {
                self.set(value, measure, size);
            }
        }
    }

    fn propagate(&mut self, order: &[InstrId]) {
        for _ in 0..MAX_ROUNDS {
            self.has_changed = false;
            for &id in order.iter().chain(order.iter().rev()) {
                self.constrain(id);
            }
            if !self.has_changed {
                break;
            }
        }
    }

    /// Applies the sizes that an instruction requires of its sources and its result.
    fn constrain(&mut self, id: InstrId) {
        let instr = &self.function[id];
        match &instr.op {
            Op::Alu(op, _) => self.constrain_alu(id, *op),
            Op::Const(lanes) => self.set(id, Width, lanes.len().min(16) as u8),
            Op::Intrinsic(intrinsic) => self.constrain_intrinsic(id, intrinsic),
            Op::Phi(_) => {
                let values = Vec::from_iter(instr.operands().chain([id]));
                self.equate(&values, Bits);
                self.equate(&values, Width);
            }
            _ => {}
        }
    }

    fn constrain_alu(&mut self, id: InstrId, op: AluOp) {
        let Some(info) = op.info() else { return };
        let mut same_bits = Vec::new();
        let mut same_width = vec![id];
        self.set(id, Bits, info.output.bits);
        self.set(id, Width, info.output.components);
        if info.output.bits == 0 {
            same_bits.push(id);
        }
        for (&Src { value, swizzle }, input) in self.function[id].srcs.iter().zip(info.inputs) {
            match input.bits {
                0 => same_bits.push(value),
                bits => self.set(value, Bits, bits),
            }
            match (input.components, swizzle.len()) {
                (0, 0) => same_width.push(value),
                (0, lanes) => self.set(id, Width, lanes as u8),
                (components, 0) => self.set(value, Width, components),
                _ => {}
            }
        }
        self.equate(&same_bits, Bits);
        self.equate(&same_width, Width);
    }

    fn constrain_intrinsic(&mut self, id: InstrId, intrinsic: &Intrinsic) {
        let function = self.function;
        let instr = &function[id];
        let Some(info) = intrinsic.op.info() else { return };
        self.set(id, Width, info.result.unwrap_or(0));
        let signature = info.signatures.iter().rfind(|widths| widths.len() == instr.srcs.len());
        for (value, &width) in instr.operands().zip(signature.copied().unwrap_or_default()) {
            if width == 0 && info.result == Some(0) {
                self.equate(&[value, id], Width);
            } else {
                self.set(value, Width, width.max(0) as u8);
            }
        }
        let data = match (intrinsic.op, &instr.srcs[..]) {
            (IntrinsicOp::LoadDeref, [_]) => id,
            (IntrinsicOp::StoreDeref, [_, data]) => data.value,
            _ => return,
        };
        if let Some(shape) =
            function[instr.srcs[0].value].deref().and_then(|deref| deref.ty.shape())
        {
            self.set(data, Bits, shape.bits);
            self.set(data, Width, shape.components);
        }
    }

    /// Guesses widths from the swizzles that read each value.
    fn widen_for_swizzles(&mut self, order: &[InstrId], sizeless: &[InstrId]) {
        let is_modifier = |instr: &Instr| matches!(instr.alu(), Some(AluOp::Fneg | AluOp::Fabs));
        let mut guesses = FxHashMap::<InstrId, WidthGuess>::default();
        for &id in order.iter().rev() {
            let instr = &self.function[id];
            for &Src { value, swizzle } in &instr.srcs {
                let from_use = match WidthGuess::of(swizzle) {
                    Some(guess) => guess,
                    // An old source modifier has become an instruction, whose user has the swizzle.
                    None if is_modifier(instr) => guesses.get(&id).copied().unwrap_or_default(),
                    None => continue,
                };
                let guess = guesses.entry(value).or_default();
                guess.least = guess.least.max(from_use.least);
                guess.likely = guess.likely.max(from_use.likely);
            }
        }
        for &value in sizeless {
            let Some(guess) = guesses.get(&value) else { continue };
            // Before Mesa 17, `.x` was not printed, so such a use looks like one of a scalar.
            if self.function[value].is_input() {
                self.shapes[value].width.take_if(|width| usize::from(*width) < guess.least);
            }
            if !is_modifier(&self.function[value]) {
                self.set(value, Width, guess.likely as u8);
            }
        }
    }

    /// Applies the sizes that are usual for an instruction, though it allows others.
    fn suggest(&mut self, id: InstrId) {
        let function = self.function;
        let instr = &function[id];
        match &instr.op {
            Op::If(_) => {
                for condition in instr.operands() {
                    self.set(condition, Bits, 1);
                }
            }
            Op::Alu(op, _) => {
                let Some(info) = op.info() else { return };
                for (value, input) in instr.operands().zip(info.inputs) {
                    if input.base == Base::Bool {
                        self.set(value, Bits, 1);
                    }
                }
            }
            Op::Intrinsic(intrinsic) => self.suggest_for_intrinsic(id, intrinsic),
            Op::Tex(tex) => {
                let texture = instr.source(Role::TextureDeref);
                let sampler = texture.and_then(|texture| function[texture].deref()?.ty.sampler());
                let dim = tex.dim.or(sampler.map(|sampler| sampler.dim));
                let axes = dim.map_or(2, |dim| dim.coordinates()) as u8;
                let is_array = sampler.is_some_and(|sampler| sampler.array);
                self.set(id, Width, 4);
                for (value, role) in instr.operands().zip(&tex.roles) {
                    match role {
                        Role::Coord if is_array => self.set(value, Width, axes + 1),
                        Role::Coord | Role::Ddx | Role::Ddy | Role::Offset => {
                            self.set(value, Width, axes)
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn suggest_for_intrinsic(&mut self, id: InstrId, intrinsic: &Intrinsic) {
        let instr = &self.function[id];
        let op = intrinsic.op;
        let source = |index| instr.operands().nth(index);
        if op.name().contains("global") && !op.is_vendor() {
            let address = if op.name().contains("store") { source(1) } else { source(0) };
            if let Some(address) = address {
                self.set(address, Bits, 64);
            }
        }
        let data = if op == IntrinsicOp::StoreDeref { source(1) } else { source(0) };
        let Some(data) = data else { return };
        if op.is_discard() || matches!(op, IntrinsicOp::DiscardIf | IntrinsicOp::Ballot) {
            self.set(data, Bits, 1);
        } else if intrinsic.index(Key::WriteMask).is_some() {
            if let Some(ty) = intrinsic.text(Key::SrcType)
                && let Ok(bits) = ty.trim_start_matches(char::is_alphabetic).parse()
            {
                self.set(data, Bits, bits);
            }
            self.set(data, Width, intrinsic.written_width() as u8);
        } else if instr.def.is_some()
            && let Some(info) = op.info()
            && info.signatures.iter().any(|widths| widths.first() == Some(&0))
        {
            // A first source as wide as the result usually has its bit size too.
            self.equate(&[data, id], Bits);
        }
    }
}

/// What swizzles say about the width of the value that they read.
#[derive(Clone, Copy, Default)]
struct WidthGuess {
    least: usize,
    likely: usize,
}

impl WidthGuess {
    fn of(swizzle: Swizzle) -> Option<Self> {
        let least = swizzle.lanes().max()? + 1;
        // Mesa prints no swizzle that reads a whole value in order, so `.xy` reads at least a `vec3`.
        let likely = if swizzle == Swizzle::identity(least) { least + 1 } else { least };
        Some(Self { least, likely })
    }
}

/// The smallest size that NIR has and that is no less than `size`, or else the largest.
fn round_up_to_legal(measure: Measure, size: u8) -> u8 {
    let sizes: &[u8] = match measure {
        Bits => &[1, 8, 16, 32, 64],
        Width => &[1, 2, 3, 4, 5, 8, 16],
    };
    sizes.iter().copied().find(|&legal| legal >= size).unwrap_or(sizes[sizes.len() - 1])
}
