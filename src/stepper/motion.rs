//! Why global code motion put an instruction where it is. Mesa's choice rests on guesses at
//! register pressure, so this says what was open to it, and which of that it took.

use crate::analysis::invariance::{Variation, variations};
use crate::analysis::placement::Placement;
use crate::analysis::purity::obstacle;
use crate::diff::Diff;
use crate::ir::{BlockId, FunctionId, InstrId, Op, Target, validate};
use crate::print::{Line, Sentence, Side, listed};
use rustc_hash::FxHashMap;

/// Analyses of the later shader, in which every instruction has been placed.
pub(super) struct Motion {
    placements: FxHashMap<FunctionId, Placement>,
    /// For each instruction in a loop, how it varies in the innermost one.
    variations: FxHashMap<(FunctionId, InstrId), Option<Variation>>,
}

impl Motion {
    pub fn of(diff: &Diff) -> Option<Self> {
        let shader = diff.shader(Side::After);
        if !validate(shader, Target::Any).is_empty() {
            return None;
        }
        let mut this = Self { placements: FxHashMap::default(), variations: FxHashMap::default() };
        for (id, function) in shader.bodies() {
            this.placements.insert(id, Placement::of(function));
            for extent in function.loops() {
                let found = variations(shader, function, extent).into_iter();
                this.variations.extend(found.map(|(instr, variation)| ((id, instr), variation)));
            }
        }
        Some(this)
    }

    /// A reason's code and its sentence, for a line of the earlier shader that is still there.
    pub fn explain(&self, diff: &Diff, line: Line) -> Option<(&'static str, Sentence)> {
        let (old_function, old) = line.instr()?;
        let (function_id, id) = diff.counterpart(Side::Before, line)?.instr()?;
        let before = &diff.shader(Side::Before).functions[old_function];
        let shader = diff.shader(Side::After);
        let function = &shader.functions[function_id];
        function[id].def?;
        let placement = self.placements.get(&function_id)?;
        let home = diff.block_after(old_function, before.block_of(old)?)?;
        let block = function.block_of(id)?;
        let name = before[old].name();
        let mut users = diff.printer(Side::After).users(function_id)[id].to_vec();
        users.dedup();
        let latest = placement.common_use_dominator(function, id, &users);
        let number = |block: BlockId| function.blocks[block].number;
        let readers = listed(users.iter().map(|&user| function[user].name()));
        let from = number(home);
        let to = number(block);
        let needs_neighbours = function[id].intrinsic_op().is_some_and(|op| op.is_derivative())
            || function[id].tex().is_some_and(|tex| matches!(tex.op.name(), "tex" | "txb" | "lod"));
        let (code, text) = if block != home
            && placement.loop_left(home, block).is_some()
            && placement.dominance.dominates(block, home)
        {
            (
                "hoisted",
                format!(
                    "{name} rose from b{from} to b{to}, out of its loop: nothing that it reads changes there."
                ),
            )
        } else if block != home && placement.dominance.dominates(home, block) {
            (
                "sunk",
                format!(
                    "{name} sank from b{from} to b{to}, which lies on every path to {readers}."
                ),
            )
        } else if block != home {
            (
                "moved",
                format!("{name} moved from b{from} to b{to}, from where it serves {readers}."),
            )
        } else if let Op::Phi(_) = function[id].op {
            (
                "pinned",
                format!("{name} stays in b{to}: a phi belongs to the block where its paths join."),
            )
        } else if needs_neighbours {
            (
                "pinned",
                format!(
                    "{name} stays in b{to}: it takes derivatives, so its neighbours must run it too."
                ),
            )
        } else if let Some(obstacle) = obstacle(shader, function, id) {
            ("pinned", format!("{name} stays in b{to}: it {}.", obstacle.clause()))
        } else {
            let below = match latest? {
                latest if latest == block => {
                    format!("no later block lies on every path to {readers}")
                }
                latest if placement.loop_entered(block, latest).is_some() => {
                    "further down it would be in a loop".into()
                }
                latest => format!(
                    "it could sink to b{}, but gcm moves only what it expects to gain from",
                    number(latest)
                ),
            };
            let above = match self.variations.get(&(function_id, id)) {
                Some(Some(variation)) => format!(" It cannot leave its loop, since it depends on {}.", function[variation.root].name()),
                Some(None) => " It is the same in every round, but ahead of its loop it would hold a register throughout.".into(),
                None => String::new(),
            };
            ("in-place", format!("{name} stays in b{to}: {below}.{above}"))
        };
        let mentions =
            users.iter().take(4).map(|&user| (Side::After, Line::of_instr(function_id, user)));
        Some((code, Sentence { text, mentions: mentions.collect() }))
    }
}
