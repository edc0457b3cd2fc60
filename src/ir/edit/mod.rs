//! Changes one function, keeping track of who uses what.

mod control;
mod copy;

pub(crate) use copy::Copier;

use super::{
    Access, AluFlags, AluOp, Attribute, BlockId, Def, Deref, Function, Instr, InstrId, Intrinsic,
    IntrinsicOp, Key, Link, Node, Op, Role, Shape, Src, Srcs, Swizzle, Table, Tex, Users, VarId,
    Variable, mask,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

pub(crate) struct Edit {
    pub function: Function,
    /// Each value's users. It may also list former users, which makes removal cheap.
    users: Users,
    /// How many sources read each value.
    use_counts: Table<InstrId, usize>,
    next_number: u32,
    cursor: Cursor,
    /// The new ifs that go ahead of each block. The layout takes them all at once, at the end.
    new_ifs: FxHashMap<BlockId, Vec<Node>>,
    /// Every phi, since those name the blocks that restructuring changes.
    phis: Vec<InstrId>,
    is_restructured: bool,
}

/// Where new code goes.
#[derive(Clone, Copy)]
struct Cursor {
    block: BlockId,
    /// The instruction that new code goes ahead of, or `None` for the end of the block.
    next: Option<InstrId>,
}

impl Edit {
    pub fn new(function: Function) -> Self {
        let numbers = function.arena().values().filter_map(|instr| Some(instr.def?.number));
        let users = function.users();
        let last_block = function.blocks_in_order().next_back().unwrap_or(function.exit);
        Self {
            next_number: numbers.max().map_or(0, |highest| highest.saturating_add(1)),
            use_counts: users.values().map(SmallVec::len).collect(),
            users,
            cursor: Cursor { block: last_block, next: None },
            new_ifs: FxHashMap::default(),
            phis: function.instrs().filter(|&id| function[id].is_phi()).collect(),
            is_restructured: false,
            function,
        }
    }

    pub fn is_used(&self, value: InstrId) -> bool {
        self.use_counts[value] > 0
    }

    pub fn use_count(&self, value: InstrId) -> usize {
        self.use_counts[value]
    }

    /// The instructions that read a value, each once.
    pub fn users(&self, value: InstrId) -> Vec<InstrId> {
        let mut users = self.users[value].to_vec();
        users.sort_unstable();
        users.dedup();
        users.retain(|&user| {
            self.function.block_of(user).is_some() && self[user].operands().any(|v| v == value)
        });
        users
    }

    fn add_uses(&mut self, user: InstrId) {
        for value in self.function[user].operands() {
            self.users[value].push(user);
            self.use_counts[value] += 1;
        }
    }

    fn remove_uses(&mut self, user: InstrId) {
        for value in self.function[user].operands() {
            self.use_counts[value] -= 1;
        }
    }

    /// Changes an instruction in place.
    pub fn update(&mut self, id: InstrId, change: impl FnOnce(&mut Instr)) {
        self.remove_uses(id);
        change(&mut self.function[id]);
        self.add_uses(id);
    }

    pub fn replace_uses(&mut self, old: InstrId, new: InstrId) {
        for user in self.users(old) {
            for src in self.function[user].srcs.iter_mut().filter(|src| src.value == old) {
                src.value = new;
                self.use_counts[old] -= 1;
                self.use_counts[new] += 1;
            }
            self.users[new].push(user);
        }
    }

    pub fn remove(&mut self, id: InstrId) {
        if self.cursor.next == Some(id) {
            self.cursor.next = self.function.next(id);
        }
        self.remove_uses(id);
        self.function.remove(id);
    }

    /// Moves all uses to `new`, and removes `old`.
    pub fn replace(&mut self, old: InstrId, new: InstrId) {
        self.replace_uses(old, new);
        self.remove(old);
    }

    pub fn go_to(&mut self, block: BlockId, next: Option<InstrId>) {
        self.cursor = Cursor { block, next };
    }

    /// Puts new code at the end of a block, but ahead of its jump.
    pub fn go_to_end(&mut self, block: BlockId) {
        self.go_to(block, self.function.jump_in(block).map(|(jump, _)| jump));
    }

    /// Puts new code ahead of an instruction; for a phi, after the block's phis.
    pub fn go_before(&mut self, id: InstrId) {
        if let Some(block) = self.function.block_of(id) {
            let mut onwards = std::iter::successors(Some(id), |&id| self.function.next(id));
            let next = onwards.find(|&id| !self[id].is_phi());
            self.go_to(block, next);
        }
    }

    pub fn go_after(&mut self, id: InstrId) {
        if let Some(block) = self.function.block_of(id) {
            self.go_to(block, self.function.next(id));
        }
    }

    fn create(&mut self, op: Op, srcs: &[Src], shape: Option<Shape>) -> InstrId {
        let def = shape.map(|shape| Def { number: self.next_number, shape, divergence: None });
        if def.is_some() {
            self.next_number = self.next_number.saturating_add(1);
        }
        let id = self.function.create(Instr::new(op, srcs.iter().copied(), def));
        self.users.push(SmallVec::new());
        self.use_counts.push(0);
        self.add_uses(id);
        if self[id].is_phi() {
            self.phis.push(id);
        }
        id
    }

    pub fn emit(&mut self, op: Op, srcs: &[Src], shape: Option<Shape>) -> InstrId {
        let id = self.create(op, srcs, shape);
        self.function.insert(id, self.cursor.block, self.cursor.next);
        id
    }

    /// Adds an empty `if` at the cursor, which then stands after it, and returns its two blocks.
    ///
    /// The old block keeps the later half, so the phis of its successors stay right.
    pub fn emit_if(&mut self, condition: InstrId) -> [BlockId; 2] {
        let Cursor { block: old, next } = self.cursor;
        let before = self.new_block();
        let then = self.new_block();
        let otherwise = self.new_block();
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

    /// The arguments for `go_to` that lead back to where new code goes at present.
    pub fn cursor(&self) -> (BlockId, Option<InstrId>) {
        (self.cursor.block, self.cursor.next)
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
        let unsized_input = info.inputs.iter().position(|input| input.bits == 0).unwrap_or(0);
        let shape = Shape::new(
            info.output.bits_or(shapes[unsized_input].bits),
            info.output.components_or(widest),
        );
        let mut srcs = Srcs::new();
        for (&value, input) in operands.iter().zip(info.inputs) {
            let last_lane = self[value].shape().width() - 1;
            let lanes = 0..usize::from(input.components_or(widest));
            srcs.push(Src { value, swizzle: lanes.map(|lane| lane.min(last_lane)).collect() });
        }
        self.emit(Op::Alu(op, AluFlags::empty()), &srcs, Some(shape))
    }

    /// Some lanes of a value, through a `mov` unless they are all of it.
    pub fn lanes(&mut self, value: InstrId, lanes: impl IntoIterator<Item = usize>) -> InstrId {
        let shape = self[value].shape();
        let swizzle = Swizzle::from_iter(lanes);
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
        let (first, _) = lanes[0];
        let shape = Shape::new(self[first].shape().bits, lanes.len() as u8);
        self.emit(
            Op::Alu(AluOp::vec(lanes.len()), AluFlags::empty()),
            &Vec::from_iter(srcs),
            Some(shape),
        )
    }

    /// A `vecN` of a `mov` for each lane. The `mov`s are emitted in reverse order, as in Mesa's builds.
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
        let srcs: Srcs = operands.iter().map(|&value| value.into()).collect();
        self.emit(Op::Intrinsic(Intrinsic::new(op, indices)), &srcs, shape)
    }

    pub fn tex(
        &mut self,
        mut tex: Tex,
        sources: impl IntoIterator<Item = (Role, InstrId)>,
        shape: Shape,
    ) -> InstrId {
        let mut srcs = Srcs::new();
        tex.roles.clear();
        for (role, value) in sources {
            tex.roles.push(role);
            srcs.push(value.into());
        }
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
        let (_, first) = sources[0];
        let id = self.empty_phi(self.cursor.block, self[first].shape());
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
            instr.op = Op::Phi(sources.iter().map(|&(block, _)| block).collect());
            instr.srcs = sources.iter().map(|&(_, value)| value.into()).collect();
        });
    }

    pub fn finish(mut self) -> Function {
        if !self.new_ifs.is_empty() {
            self.insert_new_ifs();
        }
        if self.is_restructured {
            self.function.renumber_blocks();
        }
        self.function
    }

    /// Puts the nodes from `emit_if` into the layout. Their blocks may have new ifs of their own.
    fn insert_new_ifs(&mut self) {
        let mut stack: Vec<_> = self.function.layout.drain(..).rev().collect();
        while let Some(node) = stack.pop() {
            if let Node::Block(block) = node
                && let Some(preceding) = self.new_ifs.remove(&block)
            {
                stack.push(node);
                stack.extend(preceding.into_iter().rev());
            } else {
                self.function.layout.push(node);
            }
        }
    }
}

impl std::ops::Index<InstrId> for Edit {
    type Output = Instr;

    fn index(&self, id: InstrId) -> &Instr {
        &self.function[id]
    }
}
