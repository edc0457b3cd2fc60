//! Turns an access at a computed array index into a binary search over constant indices.

use super::deref_chain::{ChainBuilder, FOLLOW_CASTS, element, length, path};
use super::{
    Guess, Invocation, Kind, OptionSpec, Outcome, Pass, Reason, Recipe, RecordedStep, Rewriter,
    TooLarge, Words,
};
use crate::ir::{
    Access, AluOp, ArrayIndex, Edit, Function, Instr, InstrId, IntrinsicOp, Jump, Key, Link, Mode,
    Op, Shader,
};
use crate::print::counted;
use std::collections::BTreeMap;
use std::ops::Range;

pub(super) const PASS: Pass = Pass {
    name: "lower_indirect_derefs",
    mesa_names: &["nir_lower_indirect_derefs", "nir_lower_indirect_derefs_to_if_else_trees"],
    summary: "Turn a computed array index into a tree of ifs",
    options: &[MODES, MAX_ARRAY_LEN, FOLLOW_CASTS],
    changes_meaning: false,
    scope: "lowers loads, stores and interpolations through derefs",
    replay: Recipe { guesses, ..Recipe::DEFAULT },
    run,
};

const MODES: OptionSpec = OptionSpec::new(
    "modes",
    Kind::List(&[
        "none",
        "shader_in",
        "shader_out",
        "shader_temp",
        "function_temp",
        "uniform",
        "ubo",
        "ssbo",
        "shared",
        "global",
        "system",
        "image",
        "constant",
        "push_const",
        "task_payload",
    ]),
    "shader_temp+function_temp",
    "Lower accesses to variables of these modes",
);
const MAX_ARRAY_LEN: OptionSpec = OptionSpec::new(
    "max_array_len",
    Kind::Number,
    "none",
    "Leave an access alone if it chooses from more elements than this",
);

/// Each indirect link adds levels of recursion.
const MAX_INDIRECT_LINKS: usize = 32;

#[derive(Debug)]
enum Why {
    Lowered { link: InstrId, elements: u64, result: Option<InstrId> },
    Direct,
    OtherUser { link: InstrId },
    NoVariable { root: InstrId },
    OtherMode { link: InstrId, mode: Mode },
    TooLong { elements: u64, limit: u32 },
    NoLength { link: InstrId },
    CooperativeMatrix,
    Unstructured,
    TooDeep,
}

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let is_goto =
        |id: InstrId| matches!(function[id].op, Op::Jump(Jump::Goto(_) | Jump::GotoIf(..)));
    let unstructured = function.instrs().any(is_goto);
    for id in function.instrs() {
        if !is_lowerable(&function[id]) {
            if let Some(link) = indirect_operand(&rw.function, id) {
                rw.record(id, Why::OtherUser { link });
            }
            continue;
        }
        let search = match plan(rw, id, options) {
            Ok(search) => search,
            Err(why) => {
                rw.record(id, why);
                continue;
            }
        };
        if !rw.has_room_for(search.size()) {
            rw.record(id, TooLarge);
        } else if unstructured {
            rw.record(id, Why::Unstructured);
        } else if rw.may_rewrite(id) {
            search.apply(rw, id)?;
        } else {
            break;
        }
    }
    Ok(())
}

fn is_lowerable(instr: &Instr) -> bool {
    use IntrinsicOp::*;
    matches!(
        instr.intrinsic_op(),
        Some(
            LoadDeref
                | StoreDeref
                | InterpDerefAtCentroid
                | InterpDerefAtSample
                | InterpDerefAtOffset
                | InterpDerefAtVertex
        )
    )
}

/// An indirect link in the deref chains that an instruction reads, unless it is a deref itself.
fn indirect_operand(function: &Function, id: InstrId) -> Option<InstrId> {
    if function[id].deref().is_some() {
        return None;
    }
    let mut links = function[id].operands().flat_map(|value| function.chain(value));
    links.find(|&link| is_indirect(function, link))
}

fn is_indirect(function: &Function, link: InstrId) -> bool {
    function[link].deref().is_some_and(|deref| matches!(deref.link, Link::Array(_)))
        && function.array_index(&function[link]) == Some(ArrayIndex::Value)
}

fn plan(rw: &Rewriter, id: InstrId, options: &Invocation) -> Result<BinarySearch, Why> {
    let function = &rw.function;
    let leaf = rw[id].srcs[0].value;
    let path = path(function, leaf);
    let indirect: Vec<_> =
        path.iter().copied().filter(|&link| is_indirect(function, link)).collect();
    let &link = indirect.first().ok_or(Why::Direct)?;
    let variable = function.variable_of(leaf).ok_or(Why::NoVariable { root: path[0] })?;
    let variable = &rw.input.variables[variable];
    if !options.lists(&MODES, variable.mode.name()) && !variable.is_compact() {
        return Err(Why::OtherMode { link, mode: variable.mode });
    }
    if variable.ty.name.starts_with("coopmat") {
        return Err(Why::CooperativeMatrix);
    }
    let mut elements = 1u64;
    for &link in &indirect {
        let length = length(function, link).ok_or(Why::NoLength { link })?;
        elements = elements.saturating_mul(length.into());
    }
    if let Some(limit) = options.number(&MAX_ARRAY_LEN)
        && elements > limit.into()
    {
        return Err(Why::TooLong { elements, limit });
    }
    if indirect.len() > MAX_INDIRECT_LINKS {
        return Err(Why::TooDeep);
    }
    let mut access = rw[id].clone();
    if let Op::Intrinsic(intrinsic) = &mut access.op {
        for (key, value) in &mut intrinsic.indices {
            if *key == Key::Access {
                *value = Access::empty().into();
            }
        }
    }
    Ok(BinarySearch { builder: ChainBuilder::new(options), access, path, link, elements })
}

struct BinarySearch {
    builder: ChainBuilder,
    /// The access that each leaf of the search repeats.
    access: Instr,
    path: Vec<InstrId>,
    /// The outermost indirect link.
    link: InstrId,
    elements: u64,
}

impl BinarySearch {
    /// An upper bound on the new code. Each element takes a chain of derefs with constant indices,
    /// an access, and an `if` with its bound, comparison and phi.
    fn size(&self) -> u64 {
        self.elements.saturating_mul(2 * self.path.len() as u64 + 5)
    }

    fn apply(&self, rw: &mut Rewriter, id: InstrId) -> Result<(), String> {
        rw.go_before(id);
        let result = self.descend(rw, self.path[0], &self.path[1..])?;
        if let Some(result) = result {
            rw.replace_uses(id, result);
        }
        rw.remove(id);
        rw.record(id, Why::Lowered { link: self.link, elements: self.elements, result });
        Ok(())
    }

    /// Emits the access at `links` below `parent`, and gives its result if it has one.
    fn descend(
        &self,
        edit: &mut Edit,
        parent: InstrId,
        links: &[InstrId],
    ) -> Result<Option<InstrId>, String> {
        let direct = links.iter().take_while(|&&link| !is_indirect(&edit.function, link)).count();
        let parent = self.builder.follow(edit, parent, &links[..direct])?;
        if let Some(&link) = links.get(direct) {
            let length = length(&edit.function, link).unwrap_or(1);
            return self.bisect(edit, parent, &links[direct..], 0..length);
        }
        let shape = self.access.def.map(|def| def.shape);
        let mut srcs = self.access.srcs.clone();
        srcs[0] = parent.into();
        let access = edit.emit(self.access.op.clone(), &srcs, shape);
        Ok(if shape.is_some() { Some(access) } else { None })
    }

    /// Like [`Self::descend`], where the first link is indirect and known to select from `range`.
    fn bisect(
        &self,
        edit: &mut Edit,
        parent: InstrId,
        links: &[InstrId],
        range: Range<u32>,
    ) -> Result<Option<InstrId>, String> {
        if range.len() == 1 {
            let chosen = element(edit, parent, links[0], range.start);
            return self.descend(edit, chosen, &links[1..]);
        }
        let index = edit[links[0]].srcs[1].value;
        let middle = range.start.midpoint(range.end);
        let bound = edit.constant(edit[index].shape().bits, &[middle.into()]);
        let is_below = edit.alu(AluOp::Ilt, &[index, bound]);
        let [then, otherwise] = edit.emit_if(is_below);
        let (block, next) = edit.cursor();
        edit.go_to(then, None);
        let low = self.bisect(edit, parent, links, range.start..middle)?;
        edit.go_to(otherwise, None);
        let high = self.bisect(edit, parent, links, middle..range.end)?;
        edit.go_to(block, next);
        let (Some(low), Some(high)) = (low, high) else { return Ok(None) };
        Ok(Some(edit.phi([(then, low), (otherwise, high)])))
    }
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        use Outcome::*;
        match self {
            Self::Lowered { .. } => (Acted, "lowered"),
            Self::Direct => (Untouched, "direct"),
            Self::OtherUser { .. } => (Refused, "other-access"),
            Self::NoVariable { .. } => (Refused, "no-variable"),
            Self::OtherMode { .. } => (Refused, "mode"),
            Self::TooLong { .. } => (Refused, "too-long"),
            Self::NoLength { .. } => (Refused, "no-length"),
            Self::CooperativeMatrix => (Refused, "cooperative-matrix"),
            Self::Unstructured => (Refused, "unstructured"),
            Self::TooDeep => (Refused, "too-large"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.quote(w.subject);
        let index = |link: InstrId| w.name(w.instr(link).srcs[1].value);
        match *self {
            Self::Lowered { link, elements, result } => format!(
                "{subject} became a binary search over {}, because the index {} of {} is not a \
                 constant. An index out of range now selects the nearest end.{}",
                counted(elements as usize, "element"),
                index(link),
                w.name(link),
                result.map(|result| w.uses_now_read(result)).unwrap_or_default()
            ),
            Self::Direct => format!("{subject} stays: no array index on its way is computed."),
            Self::OtherUser { link } => format!(
                "{subject} stays: {} has the computed index {}, but only loads, stores and \
                 interpolations are lowered.",
                w.name(link),
                index(link)
            ),
            Self::NoVariable { root } => {
                format!(
                    "{subject} stays: its chain starts at {}, not at a variable.",
                    w.quote(root)
                )
            }
            Self::OtherMode { link, mode } => format!(
                "{subject} stays: its index {} is computed, but the variable is {mode}, which \
                 modes={} leaves out.",
                index(link),
                w.run.invocation.text(&MODES)
            ),
            Self::TooLong { elements, limit } => {
                format!(
                    "{subject} stays: it chooses from {elements} elements, more than \
                     max_array_len={limit}."
                )
            }
            Self::NoLength { link } => {
                format!("{subject} stays: {} indexes something of no known length.", w.name(link))
            }
            Self::CooperativeMatrix => {
                format!("{subject} stays: cooperative matrices are never lowered.")
            }
            Self::Unstructured => {
                format!("{subject} stays: a function made of gotos cannot take an if.")
            }
            Self::TooDeep => {
                format!("{subject} stays here: it expands to more code than nirscope will make.")
            }
        }
    }
}

/// Takes the `modes` option to be the modes that lost an indirect access.
fn guesses(RecordedStep { defaults, before, after, .. }: RecordedStep) -> Vec<Guess> {
    let remaining = indirect_accesses(after);
    let lowered = indirect_accesses(before)
        .into_iter()
        .filter(|(mode, count)| remaining.get(mode) < Some(count));
    let modes: Vec<_> = lowered.map(|(mode, _)| mode.name()).collect();
    let mut invocation = defaults.with(&MODES, "none");
    if invocation.set(MODES.key, &modes.join("+")).is_err() {
        return vec![Guess { invocation, assumed: vec![&MODES] }];
    }
    let guess = |limit| Guess {
        invocation: invocation.clone().with(&MAX_ARRAY_LEN, limit),
        assumed: vec![&MODES, &MAX_ARRAY_LEN],
    };
    ["none", "64", "32", "16", "8", "4"].map(guess).into()
}

/// How many intrinsics go through a computed index, for each mode.
fn indirect_accesses(shader: &Shader) -> BTreeMap<Mode, usize> {
    let mut counts = BTreeMap::new();
    for (_, function) in shader.bodies() {
        let accesses = function.instrs().filter(|&id| function[id].intrinsic().is_some());
        for leaf in accesses.filter_map(|id| function[id].operands().next()) {
            if function.chain(leaf).any(|link| is_indirect(function, link))
                && let Some(variable) = function.variable_of(leaf)
            {
                *counts.entry(shader.variables[variable].mode).or_default() += 1;
            }
        }
    }
    counts
}
