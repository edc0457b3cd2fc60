//! Removes the code and the declarations that shrinking a shader has left without a purpose.

use super::shrink::remove_constructs;
use crate::interp::Site;
use crate::ir::{
    BlockId, Branch, Cfg, Function, InstrId, IntrinsicOp, Item, Jump, Link, Mode, Op, Shader,
    Table, VarId,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A round of cleaning up can expose more to remove, in the worst case one `if` at a time.
const MAX_ROUNDS: usize = 16;

/// Removes what cannot matter on any input, apart from the instructions for which `keeps` holds.
pub(super) fn clean_up(shader: &mut Shader, keeps: &dyn Fn(Site) -> bool) {
    for _ in 0..MAX_ROUNDS {
        let size = shader.size();
        remove_uncalled_functions(shader);
        remove_unread_stores(shader, keeps);
        for id in shader.functions.ids() {
            let function = &mut shader.functions[id];
            let keeps = |instr| keeps(Site { function: id, instr });
            let live = live_instrs(function, keeps);
            for dead in Vec::from_iter(function.instrs().filter(|&id| !live[id])) {
                function.remove(dead);
            }
            let constructs = dead_constructs(function, keeps);
            if !constructs.is_empty() {
                remove_constructs(function, &constructs);
            }
        }
        if shader.size() == size {
            return;
        }
    }
}

/// The instructions that an effect, a branch or another root depends on.
fn live_instrs(function: &Function, is_root: impl Fn(InstrId) -> bool) -> Table<InstrId, bool> {
    let mut live = function.arena().side(false);
    let mut pending: Vec<_> = function
        .instrs_and_heads()
        .filter(|&id| !function[id].is_eliminable() || is_root(id))
        .collect();
    while let Some(id) = pending.pop() {
        if !live[id] {
            live[id] = true;
            pending.extend(function[id].operands());
        }
    }
    live
}

/// Every instruction of a shader, with its function.
fn sites(shader: &Shader) -> impl Iterator<Item = (Site, &Function)> {
    shader
        .bodies()
        .flat_map(|(id, f)| f.instrs().map(move |instr| (Site { function: id, instr }, f)))
}

fn remove_uncalled_functions(shader: &mut Shader) {
    let mut called =
        FxHashSet::from_iter(shader.bodies().filter_map(|(_, body)| body.preamble.clone()));
    for instr in shader.instrs() {
        if let Op::Call(call) = &instr.op {
            called.insert(call.callee.clone());
        }
    }
    let entry = shader.entry_point();
    for id in shader.functions.ids().filter(|&id| Some(id) != entry) {
        let function = &mut shader.functions[id];
        if !called.contains(&function.name) {
            for id in Vec::from_iter(function.instrs_and_heads()) {
                function.attach_head(id, None);
            }
            function.layout.clear();
        }
    }
}

/// Storage that nothing outside the shader can read.
#[derive(PartialEq, Eq, Hash)]
enum Temporary {
    Variable(VarId),
    Register(Site),
}

impl Temporary {
    /// The temporary that a deref leads into, or that a `decl_reg` declares.
    fn of(shader: &Shader, value: Site) -> Option<Self> {
        let function = &shader.functions[value.function];
        if let Some(id) = function.variable_of(value.instr) {
            return is_temporary(shader.variables[id].mode).then_some(Self::Variable(id));
        }
        let is_register = function[value.instr].intrinsic_op() == Some(IntrinsicOp::DeclReg);
        is_register.then_some(Self::Register(value))
    }
}

fn is_temporary(mode: Mode) -> bool {
    matches!(mode, Mode::FunctionTemp | Mode::ShaderTemp)
}

/// Removes the stores to a temporary variable or a register that nothing else uses.
fn remove_unread_stores(shader: &mut Shader, keeps: &dyn Fn(Site) -> bool) {
    let mut read = FxHashSet::default();
    let mut stores = Vec::new();
    for (site, function) in sites(shader) {
        let instr = &function[site.instr];
        // A deref only extends a path, but a cast hides where the path leads and counts as a read.
        if instr.deref().is_some_and(|deref| !matches!(deref.link, Link::Cast { .. })) {
            continue;
        }
        let destination = match instr.intrinsic_op() {
            Some(IntrinsicOp::StoreDeref | IntrinsicOp::CopyDeref) => Some(0),
            Some(IntrinsicOp::StoreReg | IntrinsicOp::StoreRegIndirect) => Some(1),
            _ => None,
        };
        for (position, value) in instr.operands().enumerate() {
            let Some(temporary) = Temporary::of(shader, Site { instr: value, ..site }) else {
                continue;
            };
            if destination == Some(position) {
                stores.push((site, temporary));
            } else {
                read.insert(temporary);
            }
        }
    }
    for (site, temporary) in stores {
        if !read.contains(&temporary) && !keeps(site) {
            shader.functions[site.function].remove(site.instr);
        }
    }
}

/// What the instructions of an `if` or loop do that could matter outside it.
#[derive(Clone, Copy, Default)]
struct RegionSummary {
    has_effect: bool,
    /// The region has a `break` or `continue` of a loop around it.
    has_loop_jump: bool,
    /// The first and the last position at which one of the region's values is used.
    uses: Option<(usize, usize)>,
}

impl RegionSummary {
    fn add_use(&mut self, position: usize) {
        let (first, last) = self.uses.unwrap_or((position, position));
        self.uses = Some((first.min(position), last.max(position)));
    }

    fn merge(&mut self, other: Self) {
        self.has_effect |= other.has_effect;
        self.has_loop_jump |= other.has_loop_jump;
        if let Some((first, last)) = other.uses {
            self.add_use(first);
            self.add_use(last);
        }
    }
}

/// Each `if` whose condition is constant, with the branch that it takes, and each `if` or loop that
/// has no effect and no result.
fn dead_constructs(
    function: &Function,
    keeps: impl Fn(InstrId) -> bool,
) -> FxHashMap<InstrId, Option<Branch>> {
    let users = function.users();
    let cfg = Cfg::of(function);
    let mut position = function.arena().side(0);
    for (index, id) in function.instrs_and_heads().enumerate() {
        position[id] = index;
    }
    let ends_in_jump =
        |block: Option<BlockId>| block.and_then(|block| function.jump_in(block)).is_some();
    let taken_branch = |head: InstrId| {
        let condition = function.integer(function[head].operands().next()?)?;
        let construct = cfg.constructs[&head];
        let (branch, block) = match condition {
            0 => (Branch::Else, construct.second),
            _ => (Branch::Then, Some(construct.first)),
        };
        if keeps(head) || ends_in_jump(block) { None } else { Some(branch) }
    };

    let mut dead = FxHashMap::default();
    let mut region = RegionSummary::default();
    let mut enclosing = Vec::new();
    let mut last_position = 0;
    for item in function.items() {
        if let Item::Instr(id) = item {
            let instr = &function[id];
            if instr.is_head() {
                enclosing.push(std::mem::take(&mut region));
            }
            let is_loop_jump = matches!(instr.op, Op::Jump(Jump::Break | Jump::Continue));
            region.has_loop_jump |= is_loop_jump;
            region.has_effect |=
                keeps(id) || !(instr.is_eliminable() || instr.is_head() || is_loop_jump);
            for &user in &users[id] {
                region.add_use(position[user]);
            }
            last_position = position[id];
        } else if let Item::End(head) = item {
            if function[head].is_loop() {
                region.has_loop_jump = false;
            }
            let is_unused = !region.has_effect
                && !region.has_loop_jump
                && region
                    .uses
                    .is_none_or(|(first, last)| position[head] <= first && last <= last_position)
                && !function.instrs_in(cfg.constructs[&head].after).any(|id| function[id].is_phi());
            let taken = taken_branch(head);
            if is_unused || taken.is_some() {
                dead.insert(head, taken);
            }
            region.merge(enclosing.pop().unwrap_or_default());
        }
    }
    dead
}

/// Stops printing the variables that neither shader names, unless a lowered access may mean them.
pub(super) fn remove_unused_declarations(shaders: &mut [Shader; 2]) {
    let mut named = FxHashSet::default();
    let mut has_lowered_access = false;
    for shader in &*shaders {
        for (site, function) in sites(shader) {
            if let Some(variable) = function.variable_of(site.instr) {
                named.insert(shader.variables[variable].name.clone());
            }
            let instr = &function[site.instr];
            let is_lowered_io = ["_ubo", "_uniform", "_input", "_output"]
                .iter()
                .any(|word| instr.opcode().contains(word));
            let is_lowered_tex = instr.tex().is_some()
                && instr.operands().all(|value| function[value].deref().is_none());
            has_lowered_access |= is_lowered_io || is_lowered_tex;
        }
    }
    for shader in shaders {
        for id in shader.variables.ids() {
            let variable = &mut shader.variables[id];
            let may_be_meant = has_lowered_access && !is_temporary(variable.mode);
            if !may_be_meant && !named.contains(&variable.name) {
                variable.declaration = None;
            }
        }
    }
}
