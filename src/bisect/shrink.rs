//! The edits by which a shader is made smaller. An edit may leave it invalid, so the caller
//! validates.

use crate::interp::Site;
use crate::ir::{
    Access, AluFlags, AluOp, Base, BlockId, Branch, Cfg, Declaration, Edit, Function, Instr,
    InstrId, Mode, Node, Op, Shader, Src, Swizzle, Target, Type, Variable, validate,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An edit of one instruction, `if` or loop.
#[derive(Clone, Debug)]
pub(super) enum Shrink {
    /// Removes an instruction that has no result in use, or a whole `if` or loop.
    Remove,
    /// Replaces a value by a constant.
    Constant(SmallVec<[u64; 4]>),
    /// Replaces a value by a load of a new uniform of this type, of which a pass can know nothing.
    Input(Option<Base>),
    /// Replaces a value by components of another.
    Bypass(Src),
    /// Replaces an `if` by one of its branches.
    KeepBranch(Branch),
}

impl Shrink {
    pub fn apply(&self, shader: &mut Shader, Site { function, instr: id }: Site) {
        let function = &mut shader.functions[function];
        let kept = if let Self::KeepBranch(branch) = self { Some(*branch) } else { None };
        if kept.is_some() || function[id].is_head() {
            remove_constructs(function, &FxHashMap::from_iter([(id, kept)]));
            return;
        }
        let mut edit = Edit::new(function.clone());
        let shape = edit[id].shape();
        edit.go_before(id);
        let replacement = match self {
            Self::Constant(bits) => Some(edit.constant(shape.bits, bits)),
            Self::Input(base) => {
                let variables = &mut shader.variables;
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
            Self::Remove | Self::KeepBranch(_) => None,
        };
        if let Some(replacement) = replacement {
            edit.replace_uses(id, replacement);
        }
        edit.remove(id);
        *function = edit.finish();
    }
}

/// Whether an instruction computes a value from others, so that replacing it can make them dead.
pub(super) fn is_computed(instr: &Instr) -> bool {
    instr.def.is_some() && instr.deref().is_none() && !instr.srcs.is_empty()
}

fn uniform(number: usize, ty: Type) -> Variable {
    let declaration = Declaration {
        interpolation: "INTERP_MODE_NONE".into(),
        qualifiers: "none".into(),
        location: Some("~0".into()),
        assigned: Some((0, 0)),
        ..Declaration::default()
    };
    let name = format!("input{number}").into();
    Variable { name, mode: Mode::Uniform, ty, owner: None, declaration: Some(declaration) }
}

pub(super) fn is_present(shader: &Shader, site: Site) -> bool {
    shader.functions[site.function].block_of(site.instr).is_some()
}

pub(super) fn is_valid(shader: &Shader) -> bool {
    validate(shader, Target::Any).is_empty()
}

/// Takes ifs and loops out of the layout. Each comes with the branch to keep in its place, if any.
pub(super) fn remove_constructs(
    function: &mut Function,
    constructs: &FxHashMap<InstrId, Option<Branch>>,
) {
    // The construct whose current branch or body is being dropped.
    let mut dropping = None;
    let mut layout = Vec::new();
    for node in std::mem::take(&mut function.layout) {
        let (head, branch) = match node {
            Node::Block(block) if dropping.is_some() => {
                for id in Vec::from_iter(function.instrs_in(block)) {
                    function.remove(id);
                }
                continue;
            }
            Node::Block(_) => {
                layout.push(node);
                continue;
            }
            Node::If(head) | Node::Loop(head) => (head, Some(Branch::Then)),
            Node::Else(head) | Node::Continue(head) => (head, Some(Branch::Else)),
            Node::End(head) => (head, None),
        };
        let is_in_dropped_code = dropping.is_some_and(|outer| outer != head);
        if !is_in_dropped_code {
            let Some(&kept) = constructs.get(&head) else {
                layout.push(node);
                continue;
            };
            dropping = if branch.is_some() && branch != kept { Some(head) } else { None };
        }
        function.attach_head(head, None);
    }
    let mut sources = FxHashMap::default();
    for run in layout.chunk_by(|a, b| matches!((a, b), (Node::Block(_), Node::Block(_)))) {
        let blocks =
            run.iter().filter_map(|n| if let Node::Block(b) = n { Some(*b) } else { None });
        merge_blocks(function, &Vec::from_iter(blocks), &mut sources);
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
fn merge_blocks(
    function: &mut Function,
    blocks: &[BlockId],
    sources: &mut FxHashMap<InstrId, InstrId>,
) {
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
        let (Op::Phi(blocks), Some(home)) = (&function[id].op, function.block_of(id)) else {
            continue;
        };
        let sources = blocks.iter().copied().zip(function[id].srcs.iter().copied());
        let (blocks, srcs) =
            sources.filter(|(block, _)| cfg.predecessors[home].contains(block)).unzip();
        function[id].op = Op::Phi(blocks);
        function[id].srcs = srcs;
    }
}
