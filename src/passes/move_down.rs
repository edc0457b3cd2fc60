//! Moves cheap instructions down within their block, to just ahead of their first use.

use super::movable::{KINDS, MoveKind, unselected, with_kinds};
use super::{Guess, Invocation, Outcome, Pass, Reason, Recipe, RecordedStep, Rewriter, Words};
use crate::diff::fingerprint;
use crate::ir::{BlockId, Function, InstrId, IntrinsicOp, Node, Op, Shader};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

pub(super) const PASS: Pass = Pass {
    name: "move",
    mesa_names: &["nir_opt_move"],
    summary: "Move instructions down to their first use in the block",
    options: &[KINDS],
    changes_meaning: false,
    scope: "moves instructions",
    replay: Recipe { guesses, outline: |shader| vec![fingerprint(shader)] },
    run: |rw, options| {
        run(rw, options);
        Ok(())
    },
};

/// How many sets of kinds a replay tries.
const MAX_GUESSES: usize = 48;

/// Tries subsets of the possible kinds, the largest first. A kind that was asked for ends up next
/// to its users, but another can be there by chance.
fn guesses(RecordedStep { defaults, after, .. }: RecordedStep) -> Vec<Guess> {
    let possible = Vec::from_iter(possible_kinds(after));
    let mut omissions = Vec::from_iter(0..1u32 << possible.len().min(10));
    omissions.sort_by_key(|omitted| omitted.count_ones());
    let without = |omitted: u32| {
        let kept = possible.iter().enumerate().filter(|(index, _)| omitted >> index & 1 == 0);
        with_kinds(&defaults, &kept.map(|(_, &kind)| kind).collect()).into()
    };
    omissions.into_iter().take(MAX_GUESSES).map(without).collect()
}

/// The kinds that may have been asked for: those of which no instruction is separated from its
/// first use by one that cannot have moved.
fn possible_kinds(shader: &Shader) -> BTreeSet<MoveKind> {
    let mut possible = BTreeSet::new();
    for (_, function) in shader.bodies() {
        possible.extend(function.instrs().filter_map(|id| MoveKind::of(shader, function, id).ok()));
    }
    // The instructions of a kind that is ruled out cannot have moved either, so this iterates.
    loop {
        let count = possible.len();
        for (_, function) in shader.bodies() {
            for block in function.blocks_in_order() {
                rule_out_kinds(shader, function, block, &mut possible);
            }
        }
        if possible.len() == count {
            return possible;
        }
    }
}

fn rule_out_kinds(
    shader: &Shader,
    function: &Function,
    block: BlockId,
    possible: &mut BTreeSet<MoveKind>,
) {
    let mut awaiting_use = FxHashMap::default();
    for id in function.instrs_in(block) {
        for value in function[id].operands() {
            awaiting_use.remove(&value);
        }
        if let Ok(kind) = MoveKind::of(shader, function, id)
            && possible.contains(&kind)
        {
            awaiting_use.insert(id, kind);
        } else if is_fence(function, id) {
            awaiting_use.clear();
        } else {
            for (_, kind) in awaiting_use.drain() {
                possible.remove(&kind);
            }
        }
    }
}

/// Whether nothing may move past an instruction.
fn is_fence(function: &Function, id: InstrId) -> bool {
    use IntrinsicOp::*;
    matches!(function[id].op, Op::Jump(_))
        || matches!(
            function[id].intrinsic_op(),
            Some(ExportAmd | ExportRowAmd | BeginInvocationInterlock)
        )
}

#[derive(Clone, Copy, Debug)]
enum Destination {
    User(InstrId),
    Fence(InstrId),
    End,
}

#[derive(Clone, Copy, Debug)]
enum Why {
    Moved(Destination),
    InPlace(Destination),
    Unselected(Destination, MoveKind),
}

fn run(rw: &mut Rewriter, options: &Invocation) {
    let function = rw.original();
    for (position, &node) in function.layout.iter().enumerate() {
        let Node::Block(block) = node else { continue };
        let condition = match function.layout.get(position + 1) {
            Some(&Node::If(head)) => function[head].operands().next(),
            _ => None,
        };
        move_in(rw, options, block, condition);
    }
}

/// Moves the instructions of one block, from the last to the first. `condition` is that of the `if`
/// that follows the block.
///
/// Each instruction starts in a group of its own. One that moves goes to the front of its first
/// user's group, so operands keep their order.
fn move_in(rw: &mut Rewriter, options: &Invocation, block: BlockId, condition: Option<InstrId>) {
    let instrs = Vec::from_iter(rw.function.instrs_in(block));
    let mut groups: FxHashMap<InstrId, usize> = instrs.iter().copied().zip(0..).collect();
    // The first instruction of each group.
    let mut fronts = instrs.clone();
    // What nothing but the condition moves past: a fence, or what has moved to the block's end.
    let mut last: Option<InstrId> = None;
    for &id in instrs.iter().rev() {
        let kind = match MoveKind::of(rw.input, &rw.function, id) {
            Ok(kind) => kind,
            Err(pinned) => {
                if is_fence(&rw.function, id) {
                    last = Some(id);
                }
                rw.record(id, pinned);
                continue;
            }
        };
        let mut stops = rw.users(id);
        stops.retain(|user| groups.contains_key(user) && !rw[*user].is_phi());
        // The condition belongs last of all, so that it can stay in a flag.
        if let Some(last) = last
            && condition != Some(id)
        {
            stops.push(last);
        }
        let anchor = stops.into_iter().min_by_key(|stop| groups[stop]);
        let destination = match anchor {
            Some(user) if rw[user].operands().any(|value| value == id) => Destination::User(user),
            Some(fence) if is_fence(&rw.function, fence) => Destination::Fence(fence),
            _ => Destination::End,
        };
        let group = anchor.map_or(fronts.len(), |anchor| groups[&anchor]);
        let next = fronts.get(group).copied();
        if rw.function.next(id) == next {
            rw.record(id, Why::InPlace(destination));
        } else if !kind.is_selected(options) {
            rw.record(id, Why::Unselected(destination, kind));
        } else if rw.may_rewrite(id) {
            rw.move_to(id, block, next);
            groups.insert(id, group);
            match fronts.get_mut(group) {
                Some(front) => *front = id,
                None => {
                    fronts.push(id);
                    last = Some(id);
                }
            }
            rw.record(id, Why::Moved(destination));
        }
    }
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Moved(_) => (Outcome::Acted, "moved"),
            Self::InPlace(_) => (Outcome::Untouched, "in-place"),
            Self::Unselected(..) => (Outcome::Refused, "not-selected"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let (Self::Moved(destination)
        | Self::InPlace(destination)
        | Self::Unselected(destination, _)) = *self;
        let subject = w.subject_name();
        let block = w.block(w.subject);
        let destination = match destination {
            Destination::User(user) => format!("{}, its first use in {block}", w.name(user)),
            Destination::Fence(fence) => format!("{}, which nothing moves past", w.name(fence)),
            Destination::End => format!("the end of {block}, in which nothing else reads it"),
        };
        match *self {
            Self::Moved(_) => {
                format!("{subject} moved down to {destination}. Its value now lives less long.")
            }
            Self::InPlace(_) => format!("{subject} stays: it is already next to {destination}."),
            Self::Unselected(_, kind) => {
                format!("{subject} could move down to {destination}, but {}.", unselected(w, kind))
            }
        }
    }
}
