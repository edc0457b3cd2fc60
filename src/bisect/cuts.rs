//! The edits by which a shader is made smaller. One may leave it invalid, so the caller validates.

use super::excuses::live;
use crate::interp::Site;
use crate::ir::{
    AluFlags, AluOp, BlockId, Cfg, Edit, Function, InstrId, IntrinsicOp, Item, Jump, Link, Mode,
    Node, Op, Shader, Src, Swizzle,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

#[derive(Clone, Debug)]
pub(super) enum Cut {
    /// Of an instruction without a result.
    Remove,
    Constant(SmallVec<[u64; 4]>),
    /// Takes lanes of another value in its place.
    Bypass(Src),
    /// Keeps only the then-branch, or only the else-branch, of an `if`.
    Fold(bool),
}

impl Cut {
    pub fn apply(&self, shader: &mut Shader, Site { function, instr: id }: Site) {
        let function = &mut shader.functions[function];
        if let Self::Fold(then) = self {
            return dissolve(function, id, Some(*then));
        }
        let mut edit = Edit::new(function.clone());
        let shape = edit[id].shape();
        edit.go_before(id);
        let replacement = match self {
            Self::Constant(bits) => Some(edit.constant(shape.bits, bits)),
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

/// Takes an `if` or loop out of the layout, and keeps one branch or nothing.
fn dissolve(function: &mut Function, head: InstrId, branch: Option<bool>) {
    let find = |nodes: [Node; 2]| function.layout.iter().position(|node| nodes.contains(node));
    let (Some(start), Some(end)) =
        (find([Node::If(head), Node::Loop(head)]), find([Node::End(head); 2]))
    else {
        return;
    };
    let kept = match (branch, find([Node::Else(head); 2])) {
        (Some(true), Some(middle)) => start + 1..middle,
        (Some(false), Some(middle)) => middle + 1..end,
        _ => end..end,
    };
    let old = std::mem::take(&mut function.layout);
    for (position, &node) in old.iter().enumerate() {
        match (node, function.layout.last()) {
            (Node::Block(block), _)
                if (start..=end).contains(&position) && !kept.contains(&position) =>
            {
                Vec::from_iter(function.instrs_in(block))
                    .into_iter()
                    .for_each(|id| function.remove(id));
            }
            (Node::If(head) | Node::Loop(head), _)
                if (start..=end).contains(&position) && !kept.contains(&position) =>
            {
                function.attach_head(head, None);
            }
            _ if (start..=end).contains(&position) && !kept.contains(&position) => {}
            (Node::Block(block), Some(&Node::Block(earlier))) => {
                function.layout.pop();
                function.layout.push(node);
                join(function, earlier, block);
            }
            _ => function.layout.push(node),
        }
    }
    prune_phis(function);
    function.renumber_blocks();
}

/// Moves a block's instructions to the start of the next, whose phis take what came from it.
fn join(function: &mut Function, earlier: BlockId, later: BlockId) {
    let phis = Vec::from_iter(function.instrs_in(later).filter(|&id| function[id].is_phi()));
    if !phis.is_empty() {
        let users = Vec::from_iter(function.arena().ids());
        for phi in phis {
            let Op::Phi(blocks) = &function[phi].op else { continue };
            let source =
                blocks.iter().zip(function[phi].operands()).find(|(block, _)| **block == earlier);
            let Some((_, value)) = source else { continue };
            for &user in &users {
                function[user]
                    .srcs
                    .iter_mut()
                    .filter(|src| src.value == phi)
                    .for_each(|src| src.value = value);
            }
            function.remove(phi);
        }
    }
    let next = function.instrs_in(later).next();
    for id in Vec::from_iter(function.instrs_in(earlier)) {
        function.remove(id);
        function.insert(id, later, next);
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
    loop {
        let size = shader.size();
        drop_uncalled(shader);
        drop_unread_stores(shader, keeps);
        for id in shader.functions.ids() {
            let function = &mut shader.functions[id];
            let keeps = |instr| keeps(Site { function: id, instr });
            let live = live(function, keeps);
            let dead = Vec::from_iter(function.instrs().filter(|&id| !live[id]));
            dead.into_iter().for_each(|id| function.remove(id));
            if let Some((head, branch)) = needless_construct(function, keeps) {
                dissolve(function, head, branch);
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

/// The first `if` whose condition is constant, or `if` or loop that has no effect and no result.
fn needless_construct(
    function: &Function,
    keeps: impl Fn(InstrId) -> bool,
) -> Option<(InstrId, Option<bool>)> {
    let (users, cfg) = (function.users(), Cfg::of(function));
    let (order, mut position) = (Vec::from_iter(function.items()), function.arena().side(0));
    let instr = |item: &Item| if let Item::Instr(id) = item { Some(*id) } else { None };
    (0..)
        .zip(&order)
        .for_each(|(index, item)| instr(item).into_iter().for_each(|id| position[id] = index));
    let ends_in_jump = |block: Option<BlockId>| {
        let last = block.and_then(|block| function.last_in(block));
        last.is_some_and(|id| matches!(function[id].op, Op::Jump(_)))
    };
    order.iter().enumerate().find_map(|(end, item)| {
        let &Item::End(head) = item else { return None };
        let (construct, inside) = (cfg.constructs[&head], position[head]..end);
        let is_idle = |id: InstrId| match function[id].op {
            _ if keeps(id) => false,
            Op::Jump(Jump::Break | Jump::Continue) => function[head].is_loop(),
            _ if !function[id].is_eliminable() => function[id].is_head(),
            _ => users[id].iter().all(|&user| inside.contains(&position[user])),
        };
        let has_phis = function.instrs_in(construct.after).any(|id| function[id].is_phi());
        let constant = function[head].operands().next().and_then(|value| function.integer(value));
        match constant.map(|constant| constant != 0).filter(|_| !keeps(head)) {
            Some(then)
                if !ends_in_jump(if then { Some(construct.first) } else { construct.second }) =>
            {
                Some((head, Some(then)))
            }
            _ => (!has_phis && order[inside.clone()].iter().filter_map(instr).all(is_idle))
                .then_some((head, None)),
        }
    })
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
