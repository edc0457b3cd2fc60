//! The edits by which a shader is made smaller. One may leave it invalid, so the caller validates.

use crate::interp::Site;
use crate::ir::{
    Access, AluFlags, AluOp, Base, BlockId, Cfg, Declaration, Edit, Function, InstrId, IntrinsicOp,
    Item, Jump, Link, Mode, Node, Op, Shader, Src, Swizzle, Table, Target, Type, Variable,
    validate,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A round of tidying can expose more to remove, in the worst case one `if` at a time.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Debug)]
pub(super) enum Cut {
    /// Of an instruction whose result nothing uses, if it has one, or of a whole `if` or loop.
    Remove,
    Constant(SmallVec<[u64; 4]>),
    /// Loads a new uniform of this type in its place, of which a pass can know nothing.
    Input(Option<Base>),
    /// Takes lanes of another value in its place.
    Bypass(Src),
    /// Keeps only the then-branch, or only the else-branch, of an `if`.
    Fold(bool),
}

impl Cut {
    pub fn apply(&self, shader: &mut Shader, Site { function, instr: id }: Site) {
        let (function, variables) = (&mut shader.functions[function], &mut shader.variables);
        if let Self::Fold(then) = self {
            return dissolve(function, &FxHashMap::from_iter([(id, Some(*then))]));
        } else if function[id].is_head() {
            return dissolve(function, &FxHashMap::from_iter([(id, None)]));
        }
        let mut edit = Edit::new(function.clone());
        let shape = edit[id].shape();
        edit.go_before(id);
        let replacement = match self {
            Self::Constant(bits) => Some(edit.constant(shape.bits, bits)),
            Self::Input(base) => {
                let uniform =
                    variables.push(uniform(variables.len(), Type::of_shape(shape, *base)));
                let deref = edit.deref_var(uniform, &variables[uniform]);
                Some(edit.load_deref(deref, Access::empty(), shape))
            }
            Self::Bypass(src)
                if src.swizzle == Swizzle::identity(edit[src.value].shape().width()) =>
            {
                Some(src.value)
            }
            Self::Bypass(src) => {
                Some(edit.emit(Op::Alu(AluOp::Mov, AluFlags::empty()), &[*src], Some(shape)))
            }
            Self::Remove | Self::Fold(_) => None,
        };
        replacement.into_iter().for_each(|new| edit.replace_uses(id, new));
        edit.remove(id);
        *function = edit.finish();
    }
}

fn uniform(number: usize, ty: Type) -> Variable {
    let declaration = Declaration {
        interpolation: "INTERP_MODE_NONE".into(),
        qualifiers: "none".into(),
        location: Some("~0".into()),
        assigned: Some((0, 0)),
        ..Declaration::default()
    };
    let (name, declaration) = (format!("input{number}").into(), Some(declaration));
    Variable { name, mode: Mode::Uniform, ty, owner: None, declaration }
}

pub(super) fn is_present(shader: &Shader, site: Site) -> bool {
    shader.functions[site.function].block_of(site.instr).is_some()
}

pub(super) fn is_valid(shader: &Shader) -> bool {
    validate(shader, Target::Any).is_empty()
}

/// Takes ifs and loops out of the layout, and keeps one branch of each or nothing.
fn dissolve(function: &mut Function, branches: &FxHashMap<InstrId, Option<bool>>) {
    // The construct whose part in hand is dropped.
    let mut dropping = None;
    let mut layout = Vec::new();
    for node in std::mem::take(&mut function.layout) {
        let (head, part) = match node {
            Node::Block(block) if dropping.is_some() => {
                Vec::from_iter(function.instrs_in(block))
                    .into_iter()
                    .for_each(|id| function.remove(id));
                continue;
            }
            Node::Block(_) => {
                layout.push(node);
                continue;
            }
            Node::If(head) | Node::Loop(head) => (head, Some(true)),
            Node::Else(head) | Node::Continue(head) => (head, Some(false)),
            Node::End(head) => (head, None),
        };
        match branches.get(&head) {
            _ if dropping.is_some_and(|outer| outer != head) => {}
            Some(&kept) => dropping = (part.is_some() && part != kept).then_some(head),
            None => {
                layout.push(node);
                continue;
            }
        }
        function.attach_head(head, None);
    }
    let mut sources = FxHashMap::default();
    for run in layout.chunk_by(|a, b| matches!((a, b), (Node::Block(_), Node::Block(_)))) {
        let blocks =
            run.iter().filter_map(|n| if let Node::Block(b) = n { Some(*b) } else { None });
        join(function, &Vec::from_iter(blocks), &mut sources);
        function.layout.extend(run.last());
    }
    for id in function.arena().ids() {
        for src in &mut function[id].srcs {
            src.value = *sources.get(&src.value).unwrap_or(&src.value);
        }
    }
    prune_phis(function);
    function.renumber_blocks();
}

/// Moves the instructions of adjacent blocks into the last. A phi between two of them goes, and
/// `sources` gets the value that it stood for.
fn join(function: &mut Function, blocks: &[BlockId], sources: &mut FxHashMap<InstrId, InstrId>) {
    let [earlier @ .., last] = blocks else { return };
    for (from, &block) in earlier.iter().zip(&blocks[1..]) {
        for phi in Vec::from_iter(function.phis_in(block)) {
            let Some(value) = function[phi].phi_source(*from) else { continue };
            sources.insert(phi, *sources.get(&value).unwrap_or(&value));
            function.remove(phi);
        }
    }
    let next = function.instrs_in(*last).next();
    for id in Vec::from_iter(earlier.iter().flat_map(|&block| function.instrs_in(block))) {
        function.remove(id);
        function.insert(id, *last, next);
    }
}

/// Drops the sources of phis that come from blocks that no longer lead to them.
fn prune_phis(function: &mut Function) {
    let cfg = Cfg::of(function);
    for id in Vec::from_iter(function.instrs()) {
        let (Op::Phi(blocks), Some(own)) = (&function[id].op, function.block_of(id)) else {
            continue;
        };
        let sources = blocks.iter().copied().zip(function[id].srcs.iter().copied());
        let (blocks, srcs) =
            sources.filter(|(block, _)| cfg.predecessors[own].contains(block)).unzip();
        (function[id].op, function[id].srcs) = (Op::Phi(blocks), srcs);
    }
}

/// Removes what cannot matter on any input, unless it is to be kept.
pub(super) fn tidy(shader: &mut Shader, keeps: &dyn Fn(Site) -> bool) {
    for _ in 0..MAX_ROUNDS {
        let size = shader.size();
        drop_uncalled(shader);
        drop_unread_stores(shader, keeps);
        for id in shader.functions.ids() {
            let function = &mut shader.functions[id];
            let keeps = |instr| keeps(Site { function: id, instr });
            let live = live(function, keeps);
            let dead = Vec::from_iter(function.instrs().filter(|&id| !live[id]));
            dead.into_iter().for_each(|id| function.remove(id));
            let needless = needless_constructs(function, keeps);
            if !needless.is_empty() {
                dissolve(function, &needless);
            }
        }
        if shader.size() == size {
            return;
        }
    }
}

fn instrs(shader: &Shader) -> impl Iterator<Item = (Site, &Function)> {
    shader
        .bodies()
        .flat_map(|(id, f)| f.instrs().map(move |instr| (Site { function: id, instr }, f)))
}

fn drop_uncalled(shader: &mut Shader) {
    let callee = |(site, function): (Site, &Function)| match &function[site.instr].op {
        Op::Call(call) => Some(call.callee.clone()),
        _ => None,
    };
    let preambles = shader.bodies().filter_map(|(_, function)| function.preamble.clone());
    let called: FxHashSet<_> = instrs(shader).filter_map(callee).chain(preambles).collect();
    let entry = shader.entry_point();
    for id in shader.functions.ids().filter(|&id| Some(id) != entry) {
        let function = &mut shader.functions[id];
        if !called.contains(&function.name) {
            Vec::from_iter(function.instrs_and_heads())
                .into_iter()
                .for_each(|id| function.attach_head(id, None));
            function.layout.clear();
        }
    }
}

/// Stores to a temporary or a register that nothing else uses.
fn drop_unread_stores(shader: &mut Shader, keeps: &dyn Fn(Site) -> bool) {
    let target = |function: &Function, id: InstrId| match function[id].intrinsic_op()? {
        IntrinsicOp::StoreDeref | IntrinsicOp::CopyDeref => Some(0),
        IntrinsicOp::StoreReg | IntrinsicOp::StoreRegIndirect => Some(1),
        _ => None,
    };
    let storage =
        |site: Site, function: &Function, value: InstrId| match function.variable_of(value) {
            Some(id) => matches!(shader.variables[id].mode, Mode::FunctionTemp | Mode::ShaderTemp)
                .then_some(Ok(id)),
            None => (function[value].intrinsic_op() == Some(IntrinsicOp::DeclReg))
                .then_some(Err(Site { instr: value, ..site })),
        };
    let (mut read, mut stores) = (FxHashSet::default(), Vec::new());
    for (site, function) in instrs(shader).filter(|(site, f)| {
        f[site.instr].deref().is_none_or(|d| matches!(d.link, Link::Cast { .. }))
    }) {
        for (source, value) in function[site.instr].operands().enumerate() {
            match storage(site, function, value) {
                Some(storage) if target(function, site.instr) == Some(source) => {
                    stores.push((site, storage))
                }
                storage => read.extend(storage),
            }
        }
    }
    for (site, _) in
        stores.into_iter().filter(|(site, storage)| !read.contains(storage) && !keeps(*site))
    {
        shader.functions[site.function].remove(site.instr);
    }
}

/// What the instructions of an `if` or loop do that could matter outside it.
#[derive(Clone, Copy, Default)]
struct Reach {
    has_effect: bool,
    leaves_round: bool,
    /// The first and the last position at which one of their values is used.
    uses: Option<(usize, usize)>,
}

impl Reach {
    fn add(&mut self, other: Self) {
        self.has_effect |= other.has_effect;
        self.leaves_round |= other.leaves_round;
        let uses = self.uses.into_iter().chain(other.uses);
        self.uses = uses.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }
}

/// Each `if` whose condition is constant, with the branch that it takes, and each `if` or loop that
/// has no effect and no result.
fn needless_constructs(
    function: &Function,
    keeps: impl Fn(InstrId) -> bool,
) -> FxHashMap<InstrId, Option<bool>> {
    let (users, cfg) = (function.users(), Cfg::of(function));
    let mut position = function.arena().side(0);
    function.instrs_and_heads().zip(0..).for_each(|(id, index)| position[id] = index);
    let ends_in_jump =
        |block: Option<BlockId>| block.and_then(|block| function.jump_in(block)).is_some();
    let (mut needless, mut outer) = (FxHashMap::default(), Vec::new());
    let (mut reach, mut last) = (Reach::default(), 0);
    for item in function.items() {
        if let Item::Instr(id) = item {
            let instr = &function[id];
            outer.extend(instr.is_head().then(|| std::mem::take(&mut reach)));
            let leaves_round = matches!(instr.op, Op::Jump(Jump::Break | Jump::Continue));
            let has_effect =
                keeps(id) || !(instr.is_eliminable() || instr.is_head() || leaves_round);
            reach.add(Reach { has_effect, leaves_round, uses: None });
            for &user in &users[id] {
                reach.add(Reach { uses: Some((position[user], position[user])), ..reach });
            }
            last = position[id];
        } else if let Item::End(head) = item {
            let construct = cfg.constructs[&head];
            reach.leaves_round &= !function[head].is_loop();
            let is_idle = !reach.has_effect
                && !reach.leaves_round
                && reach.uses.is_none_or(|uses| position[head] <= uses.0 && uses.1 <= last)
                && !function.instrs_in(construct.after).any(|id| function[id].is_phi());
            let constant =
                function[head].operands().next().and_then(|value| function.integer(value));
            let taken = constant.map(|constant| constant != 0).filter(|&then| {
                let branch = if then { Some(construct.first) } else { construct.second };
                !keeps(head) && !ends_in_jump(branch)
            });
            needless.extend((is_idle || taken.is_some()).then_some((head, taken)));
            reach.add(outer.pop().unwrap_or_default());
        }
    }
    needless
}

/// Stops printing the variables that neither shader names, unless a lowered access may mean them.
pub(super) fn drop_declarations(shaders: &mut [Shader; 2]) {
    let (mut named, mut is_lowered) = (FxHashSet::default(), false);
    for shader in &*shaders {
        for (Site { instr: id, .. }, function) in instrs(shader) {
            named.extend(
                function.variable_of(id).map(|variable| shader.variables[variable].name.clone()),
            );
            let is_direct = function[id].operands().all(|value| function[value].deref().is_none());
            let is_access = ["_ubo", "_uniform", "_input", "_output"]
                .iter()
                .any(|word| function[id].opcode().contains(word));
            is_lowered |= is_access || is_direct && function[id].tex().is_some();
        }
    }
    for shader in shaders {
        for id in shader.variables.ids() {
            let variable = &mut shader.variables[id];
            let may_be_meant =
                is_lowered && !matches!(variable.mode, Mode::FunctionTemp | Mode::ShaderTemp);
            variable.declaration.take_if(|_| !may_be_meant && !named.contains(&variable.name));
        }
    }
}

/// The instructions that an effect, a branch or another root depends on.
fn live(function: &Function, is_root: impl Fn(InstrId) -> bool) -> Table<InstrId, bool> {
    let mut live = function.arena().side(false);
    let mut pending: Vec<_> = function
        .instrs_and_heads()
        .filter(|&id| !function[id].is_eliminable() || is_root(id))
        .collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id], true) {
            pending.extend(function[id].operands());
        }
    }
    live
}
