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

struct Sizes<'a> {
    function: &'a Function,
    /// By `Measure`.
    known: Table<InstrId, [Option<u8>; 2]>,
    has_changed: bool,
}

/// What the opcodes demand comes first, then what is usual for them, and last one 32-bit component.
pub(super) fn infer(
    function: &mut Function,
    open: &[InstrId],
    literals: &FxHashMap<InstrId, Literal>,
) {
    let mut sizes = Sizes::stated(function, open, literals);
    let order = Vec::from_iter(function.instrs_and_heads());
    sizes.propagate(&order);
    sizes.widen_for_swizzles(&order, open);
    sizes.propagate(&order);
    sizes.follow_custom(&order);
    let known = sizes.known;
    assign(function, open, &known);
}

/// The same where swizzles say nothing of a width. Gives the first value whose width is left open.
pub(super) fn infer_without_guessing(
    function: &mut Function,
    open: &[InstrId],
    literals: &FxHashMap<InstrId, Literal>,
) -> Option<InstrId> {
    let mut sizes = Sizes::stated(function, open, literals);
    let order = Vec::from_iter(function.instrs_and_heads());
    sizes.propagate(&order);
    sizes.follow_custom(&order);
    let known = sizes.known;
    assign(function, open, &known);
    // Arithmetic on nothing but numbers is scalar, but a load could have any width.
    let is_load = |id: InstrId| function[id].intrinsic().is_some();
    order.into_iter().find(|&id| is_load(id) && known[id][Width as usize].is_none())
}

fn assign(function: &mut Function, open: &[InstrId], known: &Table<InstrId, [Option<u8>; 2]>) {
    for &id in open {
        if let Some(def) = &mut function[id].def {
            let [bits, width] = known[id];
            def.shape = Shape::new(bits.unwrap_or(32), width.unwrap_or(1));
        }
    }
}

impl<'a> Sizes<'a> {
    /// The sizes that the text gives, or that the spelling of a constant does.
    fn stated(
        function: &'a Function,
        open: &[InstrId],
        literals: &FxHashMap<InstrId, Literal>,
    ) -> Self {
        let stated = |instr: &Instr| [Some(instr.shape().bits), Some(instr.shape().components)];
        let mut known: Table<_, _> = function.arena().values().map(stated).collect();
        for &id in open {
            let literal = literals.get(&id);
            known[id] = [literal.and_then(Literal::size), literal.map(Literal::components)];
        }
        Self { function, known, has_changed: false }
    }

    /// Gives what is still open the size that is usual for its readers.
    fn follow_custom(&mut self, order: &[InstrId]) {
        for &id in order {
            self.suggest(id);
        }
        self.propagate(order);
    }

    /// The first answer stands, and 0 is none.
    fn set(&mut self, value: InstrId, measure: Measure, size: u8) {
        let known = &mut self.known[value][measure as usize];
        if known.is_none() && size > 0 {
            *known = Some(legal(measure, size));
            self.has_changed = true;
        }
    }

    fn equate(&mut self, values: &[InstrId], measure: Measure) {
        if let Some(size) = values.iter().find_map(|&value| self.known[value][measure as usize]) {
            values.iter().for_each(|&value| self.set(value, measure, size));
        }
    }

    fn propagate(&mut self, order: &[InstrId]) {
        for _ in 0..MAX_ROUNDS {
            self.has_changed = false;
            order.iter().chain(order.iter().rev()).for_each(|&id| self.demand(id));
            if !self.has_changed {
                break;
            }
        }
    }

    fn demand(&mut self, id: InstrId) {
        let instr = &self.function[id];
        match &instr.op {
            Op::Alu(op, _) => self.demand_of_alu(id, *op),
            Op::Const(lanes) => self.set(id, Width, lanes.len().min(16) as u8),
            Op::Intrinsic(intrinsic) => self.demand_of_intrinsic(id, intrinsic),
            Op::Phi(_) => {
                let values = Vec::from_iter(instr.operands().chain([id]));
                self.equate(&values, Bits);
                self.equate(&values, Width);
            }
            _ => {}
        }
    }

    fn demand_of_alu(&mut self, id: InstrId, op: AluOp) {
        let Some(info) = op.info() else { return };
        let (mut same_bits, mut same_width) = (Vec::new(), vec![id]);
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

    fn demand_of_intrinsic(&mut self, id: InstrId, intrinsic: &Intrinsic) {
        let (function, instr) = (self.function, &self.function[id]);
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
        if let Some(shape) = function[instr.srcs[0].value].deref().and_then(|d| d.ty.shape()) {
            self.set(data, Bits, shape.bits);
            self.set(data, Width, shape.components);
        }
    }

    /// Mesa prints no swizzle that reads a whole value in order, so `.xy` reads at least a `vec3`.
    fn widen_for_swizzles(&mut self, order: &[InstrId], open: &[InstrId]) {
        let mut least = FxHashMap::<InstrId, (usize, usize)>::default();
        for &id in order.iter().rev() {
            let instr = &self.function[id];
            for &Src { value, swizzle } in &instr.srcs {
                let (needed, width) = match swizzle.lanes().max() {
                    Some(last) => {
                        (last + 1, last + 1 + usize::from(swizzle == Swizzle::identity(last + 1)))
                    }
                    // An old source modifier has become an instruction, whose reader has the swizzle.
                    None if matches!(instr.alu(), Some(AluOp::Fneg | AluOp::Fabs)) => {
                        least.get(&id).copied().unwrap_or_default()
                    }
                    None => continue,
                };
                let (lanes, likely) = least.entry(value).or_default();
                (*lanes, *likely) = (needed.max(*lanes), width.max(*likely));
            }
        }
        for value in open {
            let Some(&(lanes, likely)) = least.get(value) else { continue };
            // Before Mesa 17, `.x` was not printed, so such a use looks like one of a scalar.
            if self.function[*value].is_input() {
                self.known[*value][Width as usize].take_if(|known| usize::from(*known) < lanes);
            }
            if !matches!(self.function[*value].alu(), Some(AluOp::Fneg | AluOp::Fabs)) {
                self.set(*value, Width, likely as u8);
            }
        }
    }

    fn suggest(&mut self, id: InstrId) {
        let (function, instr) = (self.function, &self.function[id]);
        match &instr.op {
            Op::If(_) => instr.operands().for_each(|condition| self.set(condition, Bits, 1)),
            Op::Alu(op, _) => {
                let inputs = op.info().map_or(&[][..], |info| info.inputs);
                for (value, input) in instr.operands().zip(inputs) {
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
                let layers = u8::from(sampler.is_some_and(|sampler| sampler.array));
                self.set(id, Width, 4);
                for (value, role) in instr.operands().zip(&tex.roles) {
                    match role {
                        Role::Coord => self.set(value, Width, axes + layers),
                        Role::Ddx | Role::Ddy | Role::Offset => self.set(value, Width, axes),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn suggest_for_intrinsic(&mut self, id: InstrId, intrinsic: &Intrinsic) {
        let (instr, op) = (&self.function[id], intrinsic.op);
        let sources = Vec::from_iter(instr.operands());
        let is_store = op.name().contains("store");
        if op.name().contains("global")
            && !op.is_vendor()
            && let Some(&address) = sources.get(usize::from(is_store))
        {
            self.set(address, Bits, 64);
        }
        let Some(&first) = sources.get(usize::from(op == IntrinsicOp::StoreDeref)) else { return };
        if op.is_discard() || matches!(op, IntrinsicOp::DiscardIf | IntrinsicOp::Ballot) {
            self.set(first, Bits, 1);
        } else if intrinsic.index(Key::WriteMask).is_some() {
            let bits =
                intrinsic.text(Key::SrcType).map(|ty| ty.trim_start_matches(char::is_alphabetic));
            self.set(first, Bits, bits.and_then(|bits| bits.parse().ok()).unwrap_or(0));
            self.set(first, Width, 16 - intrinsic.write_mask().leading_zeros() as u8);
        } else if op
            .info()
            .is_some_and(|info| info.signatures.iter().any(|s| s.first() == Some(&0)))
            && instr.def.is_some()
        {
            self.equate(&[first, id], Bits);
        }
    }
}

/// The next size that NIR has.
fn legal(measure: Measure, size: u8) -> u8 {
    let sizes: &[u8] = match measure {
        Bits => &[1, 8, 16, 32, 64],
        Width => &[1, 2, 3, 4, 5, 8, 16],
    };
    sizes.iter().copied().find(|&legal| legal >= size).unwrap_or(sizes[sizes.len() - 1])
}
