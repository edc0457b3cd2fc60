//! Changes one function, keeping track of who uses what.

mod control;
mod copy;

pub(crate) use control::Branch;
pub(crate) use copy::Copier;

use super::{
    Access, AluFlags, AluOp, Attribute, BlockId, Def, Deref, Function, Instr, InstrId, Intrinsic,
    IntrinsicOp, Key, Link, Node, Op, Role, Shape, Src, Swizzle, Tex, Users, VarId, Variable, mask,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

pub(crate) struct Edit {
    pub function: Function,
    /// May also list instructions that no longer read the value, which makes removal cheap.
    readers: Users,
    /// How many sources read each value.
    counts: super::Table<InstrId, usize>,
    next_number: u32,
    /// New code goes into this block, ahead of this instruction or else at the end.
    cursor: (BlockId, Option<InstrId>),
    /// The new ifs that go ahead of each block. The layout takes them all at once, at the end.
    new_ifs: FxHashMap<BlockId, Vec<Node>>,
    /// Every phi, since those name the blocks that restructuring changes.
    phis: Vec<InstrId>,
    is_restructured: bool,
}

impl Edit {
    pub fn new(function: Function) -> Self {
        let numbers = function.arena().values().filter_map(|instr| Some(instr.def?.number));
        let readers = function.users();
        let cursor = (function.blocks_in_order().next_back().unwrap_or(function.exit), None);
        Self {
            next_number: numbers.max().map_or(0, |highest| highest.saturating_add(1)),
            counts: readers.values().map(SmallVec::len).collect(),
            readers,
            cursor,
            new_ifs: FxHashMap::default(),
            phis: function.instrs().filter(|&id| function[id].is_phi()).collect(),
            is_restructured: false,
            function,
        }
    }

    pub fn is_used(&self, value: InstrId) -> bool {
        self.counts[value] > 0
    }

    pub fn use_count(&self, value: InstrId) -> usize {
        self.counts[value]
    }

    /// The instructions that read a value, each once.
    pub fn users(&self, value: InstrId) -> Vec<InstrId> {
        let mut users = self.readers[value].to_vec();
        users.sort_unstable();
        users.dedup();
        users.retain(|&user| {
            self.function.block_of(user).is_some() && self[user].operands().any(|v| v == value)
        });
        users
    }

    fn note_sources(&mut self, user: InstrId) {
        for value in self.function[user].operands() {
            self.readers[value].push(user);
            self.counts[value] += 1;
        }
    }

    fn forget_sources(&mut self, user: InstrId) {
        self.function[user].operands().for_each(|value| self.counts[value] -= 1);
    }

    /// Changes an instruction in place.
    pub fn update(&mut self, id: InstrId, change: impl FnOnce(&mut Instr)) {
        self.forget_sources(id);
        change(&mut self.function[id]);
        self.note_sources(id);
    }

    pub fn replace_uses(&mut self, old: InstrId, new: InstrId) {
        for user in self.users(old) {
            for src in self.function[user].srcs.iter_mut().filter(|src| src.value == old) {
                src.value = new;
                self.counts[old] -= 1;
                self.counts[new] += 1;
            }
            self.readers[new].push(user);
        }
    }

    pub fn remove(&mut self, id: InstrId) {
        if self.cursor.1 == Some(id) {
            self.cursor.1 = self.function.next(id);
        }
        self.forget_sources(id);
        self.function.remove(id);
    }

    /// Moves all uses to `new`, and removes `old`.
    pub fn replace(&mut self, old: InstrId, new: InstrId) {
        self.replace_uses(old, new);
        self.remove(old);
    }

    pub fn go_to(&mut self, block: BlockId, next: Option<InstrId>) {
        self.cursor = (block, next);
    }

    /// Puts new code at the end of a block, but ahead of its jump.
    pub fn go_to_end(&mut self, block: BlockId) {
        self.cursor = (block, self.function.jump_in(block).map(|(jump, _)| jump));
    }

    /// Puts new code ahead of an instruction; for a phi, after the block's phis.
    pub fn go_before(&mut self, id: InstrId) {
        if let Some(block) = self.function.block_of(id) {
            let mut onwards = std::iter::successors(Some(id), |&id| self.function.next(id));
            self.cursor = (block, onwards.find(|&id| !self[id].is_phi()));
        }
    }

    pub fn go_after(&mut self, id: InstrId) {
        if let Some(block) = self.function.block_of(id) {
            self.cursor = (block, self.function.next(id));
        }
    }

    fn create(&mut self, op: Op, srcs: &[Src], shape: Option<Shape>) -> InstrId {
        let def = shape.map(|shape| Def { number: self.next_number, shape, divergence: None });
        self.next_number = self.next_number.saturating_add(def.is_some().into());
        let id = self.function.create(Instr::new(op, srcs.iter().copied(), def));
        self.readers.push(SmallVec::new());
        self.counts.push(0);
        self.note_sources(id);
        if self[id].is_phi() {
            self.phis.push(id);
        }
        id
    }

    pub fn emit(&mut self, op: Op, srcs: &[Src], shape: Option<Shape>) -> InstrId {
        let id = self.create(op, srcs, shape);
        self.function.insert(id, self.cursor.0, self.cursor.1);
        id
    }

    /// Adds an empty `if` at the cursor, which then stands after it, and returns its two blocks.
    ///
    /// The old block keeps the later half, so the phis of its successors stay right.
    pub fn emit_if(&mut self, condition: InstrId) -> [BlockId; 2] {
        let (old, next) = self.cursor;
        let [before, then, otherwise] = [(); 3].map(|()| self.new_block());
        let earlier: Vec<_> =
            self.function.instrs_in(old).take_while(|&id| Some(id) != next).collect();
        for id in earlier {
            self.move_to(id, before, None);
        }
        let head = self.create(Op::If(SmolStr::default()), &[condition.into()], None);
        self.function.attach_head(head, Some(before));
        self.new_ifs.entry(old).or_default().extend([
            Node::Block(before),
            Node::If(head),
            Node::Block(then),
            Node::Else(head),
            Node::Block(otherwise),
            Node::End(head),
        ]);
        [then, otherwise]
    }

    pub fn cursor(&self) -> (BlockId, Option<InstrId>) {
        self.cursor
    }

    pub fn constant(&mut self, size: u8, bits: &[u64]) -> InstrId {
        let op = Op::Const(bits.iter().map(|bits| bits & mask(size)).collect());
        self.emit(op, &[], Some(Shape::new(size, bits.len() as u8)))
    }

    /// An ALU instruction as wide as its widest operand; narrower ones repeat their last lane.
    pub fn alu(&mut self, op: AluOp, operands: &[InstrId]) -> InstrId {
        let info = op.info().expect("passes emit known opcodes");
        let shapes: SmallVec<[Shape; 4]> = operands.iter().map(|&v| self[v].shape()).collect();
        let widest = shapes.iter().map(|shape| shape.components).max().unwrap_or(1);
        let or = |fixed: u8, own| if fixed == 0 { own } else { fixed };
        let generic = info.inputs.iter().position(|input| input.bits == 0).unwrap_or(0);
        let shape = Shape::new(
            or(info.output.bits, shapes[generic].bits),
            or(info.output.components, widest),
        );
        let srcs = operands.iter().zip(&shapes).zip(info.inputs).map(|((&value, own), input)| {
            let lanes = 0..usize::from(or(input.components, widest));
            Src { value, swizzle: lanes.map(|lane| lane.min(own.width() - 1)).collect() }
        });
        self.emit(Op::Alu(op, AluFlags::empty()), &srcs.collect::<super::Srcs>(), Some(shape))
    }

    /// Some lanes of a value, through a `mov` unless they are all of it.
    pub fn lanes(&mut self, value: InstrId, lanes: impl IntoIterator<Item = usize>) -> InstrId {
        let (shape, swizzle): (_, Swizzle) = (self[value].shape(), lanes.into_iter().collect());
        if swizzle == Swizzle::identity(shape.width()) {
            return value;
        }
        let shape = Shape::new(shape.bits, swizzle.len() as u8);
        self.emit(Op::Alu(AluOp::Mov, AluFlags::empty()), &[Src { value, swizzle }], Some(shape))
    }

    /// A `vecN` or `mov` of single lanes.
    pub fn vector(&mut self, lanes: &[(InstrId, usize)]) -> InstrId {
        let srcs =
            lanes.iter().map(|&(value, lane)| Src { value, swizzle: Swizzle::from_iter([lane]) });
        let shape = Shape::new(self[lanes[0].0].shape().bits, lanes.len() as u8);
        self.emit(
            Op::Alu(AluOp::vec(lanes.len()), AluFlags::empty()),
            &Vec::from_iter(srcs),
            Some(shape),
        )
    }

    /// A vector of single lanes, whose `mov`s come last first, as in Mesa's builds.
    pub fn gather(&mut self, lanes: &[(InstrId, usize)]) -> InstrId {
        let scalars = lanes.iter().rev().map(|&(value, lane)| self.lanes(value, [lane]));
        let mut scalars: Vec<_> = scalars.collect();
        scalars.reverse();
        self.alu(AluOp::vec(scalars.len()), &scalars)
    }

    pub fn intrinsic(
        &mut self,
        op: IntrinsicOp,
        operands: &[InstrId],
        indices: impl IntoIterator<Item = (Key, Attribute)>,
        shape: Option<Shape>,
    ) -> InstrId {
        let srcs: super::Srcs = operands.iter().map(|&value| value.into()).collect();
        self.emit(Op::Intrinsic(Intrinsic::new(op, indices)), &srcs, shape)
    }

    pub fn tex(
        &mut self,
        mut tex: Tex,
        sources: impl IntoIterator<Item = (Role, InstrId)>,
        shape: Shape,
    ) -> InstrId {
        let srcs: super::Srcs;
        (tex.roles, srcs) =
            sources.into_iter().map(|(role, value)| (role, Src::from(value))).unzip();
        self.emit(Op::Tex(Box::new(tex)), &srcs, Some(shape))
    }

    pub fn deref_var(&mut self, id: VarId, variable: &Variable) -> InstrId {
        let deref = Deref {
            link: Link::Var(id),
            mode: variable.mode,
            ty: variable.ty.clone(),
            precision: SmolStr::default(),
            in_bounds: false,
        };
        self.emit(Op::Deref(Box::new(deref)), &[], Some(Shape::new(32, 1)))
    }

    pub fn load_deref(&mut self, deref: InstrId, access: Access, shape: Shape) -> InstrId {
        self.intrinsic(
            IntrinsicOp::LoadDeref,
            &[deref],
            [(Key::Access, access.into())],
            Some(shape),
        )
    }

    /// Joins the values of an `if`'s two branches, at the start of the cursor's block.
    pub fn phi(&mut self, sources: [(BlockId, InstrId); 2]) -> InstrId {
        let id = self.empty_phi(self.cursor.0, self[sources[0].1].shape());
        self.set_phi_sources(id, &sources);
        id
    }

    /// A phi that has no sources yet, after the other phis of a block.
    pub fn empty_phi(&mut self, block: BlockId, shape: Shape) -> InstrId {
        let id = self.create(Op::Phi(SmallVec::new()), &[], Some(shape));
        self.function.insert(id, block, self.function.after_phis(block));
        id
    }

    pub fn set_phi_sources(&mut self, phi: InstrId, sources: &[(BlockId, InstrId)]) {
        self.update(phi, |instr| {
            instr.op = Op::Phi(sources.iter().map(|source| source.0).collect());
            instr.srcs = sources.iter().map(|source| source.1.into()).collect();
        });
    }

    pub fn finish(mut self) -> Function {
        if !self.new_ifs.is_empty() {
            let mut waiting: Vec<_> = self.function.layout.drain(..).rev().collect();
            while let Some(node) = waiting.pop() {
                let ahead =
                    if let Node::Block(block) = node { self.new_ifs.remove(&block) } else { None };
                match ahead {
                    Some(ahead) => {
                        waiting.extend([node].into_iter().chain(ahead.into_iter().rev()))
                    }
                    None => self.function.layout.push(node),
                }
            }
        }
        if self.is_restructured {
            self.function.renumber_blocks();
        }
        self.function
    }
}

impl std::ops::Index<InstrId> for Edit {
    type Output = Instr;

    fn index(&self, id: InstrId) -> &Instr {
        &self.function[id]
    }
}
