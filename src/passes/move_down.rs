//! Moves cheap instructions down within their block, to just ahead of their first use.

use super::movable::{Class, KINDS, unselected, with_kinds};
use super::{Guess, Invocation, Outcome, Pass, Reason, Recipe, Rewriter, Step, Words};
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
        let layout = &rw.original().layout;
        for (position, &node) in layout.iter().enumerate() {
            if let Node::Block(block) = node {
                let next = layout.get(position + 1).filter(|node| matches!(node, Node::If(_)));
                let condition = next.and_then(|node| rw[node.head()?].operands().next());
                move_in(rw, options, block, condition);
            }
        }
        Ok(())
    },
};

/// How many sets of kinds a replay tries.
const MAX_GUESSES: usize = 48;

/// A kind that was asked for ends up next to its users, but one can also be there by chance.
fn guesses(Step { plain, after, .. }: Step) -> Vec<Guess> {
    let possible = Vec::from_iter(possible_kinds(after));
    let mut omissions = Vec::from_iter(0..1u32 << possible.len().min(10));
    omissions.sort_by_key(|omitted| omitted.count_ones());
    let without = |omitted: u32| {
        let kept = possible.iter().enumerate().filter(|(index, _)| omitted >> index & 1 == 0);
        with_kinds(&plain, &kept.map(|(_, &class)| class).collect()).into()
    };
    omissions.into_iter().take(MAX_GUESSES).map(without).collect()
}

/// The kinds of which no instruction is parted from its first use by one that cannot have moved.
fn possible_kinds(shader: &Shader) -> BTreeSet<Class> {
    let classes = |function| move |id| Class::of(shader, function, id).ok();
    let all =
        shader.bodies().flat_map(|(_, function)| function.instrs().filter_map(classes(function)));
    let mut possible: BTreeSet<_> = all.collect();
    loop {
        let count = possible.len();
        for (_, function) in shader.bodies() {
            for block in function.blocks_in_order() {
                let mut unused = FxHashMap::default();
                for id in function.instrs_in(block) {
                    for value in function[id].operands() {
                        unused.remove(&value);
                    }
                    match classes(function)(id).filter(|class| possible.contains(class)) {
                        Some(class) => unused.extend([(id, class)]),
                        None if is_fence(function, id) => unused.clear(),
                        None => unused.drain().for_each(|(_, class)| _ = possible.remove(&class)),
                    }
                }
            }
        }
        if possible.len() == count {
            return possible;
        }
    }
}

/// Nothing moves past these.
fn is_fence(function: &Function, id: InstrId) -> bool {
    use IntrinsicOp::*;
    matches!(function[id].op, Op::Jump(_))
        || matches!(
            function[id].intrinsic_op(),
            Some(ExportAmd | ExportRowAmd | BeginInvocationInterlock)
        )
}

#[derive(Clone, Copy, Debug)]
enum Goal {
    User(InstrId),
    Fence(InstrId),
    End,
}

#[derive(Clone, Copy, Debug)]
enum Why {
    Moved(Goal),
    There(Goal),
    Unselected(Goal, Class),
}

/// Works backwards. What moves joins the group ahead of its user, so operands keep their order.
fn move_in(rw: &mut Rewriter, options: &Invocation, block: BlockId, condition: Option<InstrId>) {
    let instrs = Vec::from_iter(rw.function.instrs_in(block));
    let mut groups: FxHashMap<InstrId, usize> = instrs.iter().copied().zip(0..).collect();
    let mut fronts = instrs.clone();
    // The condition of the `if` that follows belongs last of all, so that it can stay in a flag.
    let mut last: Option<InstrId> = None;
    for &id in instrs.iter().rev() {
        let class = match Class::of(rw.input, &rw.function, id) {
            Ok(class) => class,
            Err(pinned) => {
                last = if is_fence(&rw.function, id) { Some(id) } else { last };
                rw.record(id, pinned);
                continue;
            }
        };
        let users = rw
            .users(id)
            .into_iter()
            .filter(|user| groups.contains_key(user) && !rw[*user].is_phi());
        let anchor =
            users.chain(last.filter(|_| Some(id) != condition)).min_by_key(|user| groups[user]);
        let goal = match anchor {
            Some(user) if rw[user].operands().any(|value| value == id) => Goal::User(user),
            Some(fence) if is_fence(&rw.function, fence) => Goal::Fence(fence),
            _ => Goal::End,
        };
        let group = anchor.map_or(fronts.len(), |anchor| groups[&anchor]);
        let next = fronts.get(group).copied();
        if rw.function.next(id) == next {
            rw.record(id, Why::There(goal));
        } else if !class.is_selected(options) {
            rw.record(id, Why::Unselected(goal, class));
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
            rw.record(id, Why::Moved(goal));
        }
    }
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Moved(_) => (Outcome::Acted, "moved"),
            Self::There(_) => (Outcome::Untouched, "in-place"),
            Self::Unselected(..) => (Outcome::Refused, "not-selected"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let (Self::Moved(goal) | Self::There(goal) | Self::Unselected(goal, _)) = *self;
        let (it, block) = (w.it(), w.block(w.subject));
        let goal = match goal {
            Goal::User(user) => format!("{}, its first use in {block}", w.name(user)),
            Goal::Fence(fence) => format!("{}, which nothing moves past", w.name(fence)),
            Goal::End => format!("the end of {block}, in which nothing else reads it"),
        };
        match *self {
            Self::Moved(_) => format!("{it} moved down to {goal}. Its value now lives less long."),
            Self::There(_) => format!("{it} stays: it is already next to {goal}."),
            Self::Unselected(_, class) => {
                format!("{it} could move down to {goal}, but {}.", unselected(w, class))
            }
        }
    }
}
