//! Ways to look at the code around one line: by its flow, uniformity, invariance and liveness.

mod liveness;

pub(super) use liveness::Lifetimes;

use super::Comparison;
use crate::analysis::invariance::{Variation, variations};
use crate::ir::{BlockId, Dominance, Extent, Function, FunctionId, InstrId, Item};
use crate::passes::{Uniformity, uniformity};
use crate::print::{Line, Sentence, Side, counted, listed};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::fmt;
use std::iter::successors;

/// How many of the lines that a sentence names become links.
const MAX_MENTIONS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Lens {
    ControlFlow,
    DataFlow,
    Uniformity,
    Invariance,
    Liveness,
}

/// What another line is to the one in focus.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Relation {
    Here,
    Predecessor,
    Successor,
    /// The other end of an edge that closes a loop.
    BackEdge,
    Dominator,
    Dominated,
    Feeds,
    Depends,
    /// It both feeds the value and depends on it, around a loop.
    Cycle,
    Uniform,
    Varies,
    Unsure,
    /// The value is live just after this line.
    Live,
    /// It reads the value, which is dead afterwards.
    LastUse,
}

pub struct Focus {
    pub lens: Lens,
    pub sentence: Sentence,
    relations: FxHashMap<Line, Relation>,
}

/// One function of one side, and the focus being made on it.
struct FocusBuilder<'a> {
    comparison: &'a Comparison,
    side: Side,
    id: FunctionId,
    function: &'a Function,
    focus: Focus,
}

impl Lens {
    /// Goes through the lenses, and then back to none.
    pub fn after(lens: Option<Self>) -> Option<Self> {
        match lens {
            None => Some(Self::ControlFlow),
            Some(Self::ControlFlow) => Some(Self::DataFlow),
            Some(Self::DataFlow) => Some(Self::Uniformity),
            Some(Self::Uniformity) => Some(Self::Invariance),
            Some(Self::Invariance) => Some(Self::Liveness),
            Some(Self::Liveness) => None,
        }
    }
}

impl fmt::Display for Lens {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::ControlFlow => "control-flow",
            Self::DataFlow => "data-flow",
            Self::Uniformity => "uniformity",
            Self::Invariance => "invariance",
            Self::Liveness => "liveness",
        })
    }
}

impl Relation {
    /// At most five letters, for a margin.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Here => "here",
            Self::Predecessor => "pred",
            Self::Successor => "succ",
            Self::BackEdge => "back",
            Self::Dominator => "dom",
            Self::Dominated => "under",
            Self::Feeds => "feeds",
            Self::Depends => "needs",
            Self::Cycle => "cycle",
            Self::Uniform => "same",
            Self::Varies => "vary",
            Self::Unsure => "?",
            Self::Live => "live",
            Self::LastUse => "last",
        }
    }

    pub fn stands_out(self) -> bool {
        !matches!(self, Self::Varies | Self::Unsure)
    }
}

impl Focus {
    pub fn new(lens: Lens, comparison: &Comparison, (side, line): (Side, Line)) -> Self {
        let mut focus =
            Self { lens, sentence: Sentence::default(), relations: FxHashMap::default() };
        let Line::Code(id, item) = line else {
            focus.sentence.text = "The lens needs a line inside a function.".into();
            return focus;
        };
        let function = &comparison.shader(side).functions[id];
        let mut builder = FocusBuilder { comparison, side, id, function, focus };
        let text = match (lens, item) {
            (Lens::ControlFlow, _) => builder.control_flow(item),
            (Lens::DataFlow, Item::Instr(instr)) => builder.data_flow(instr),
            (Lens::DataFlow, _) => "Put the cursor on an instruction to see its data flow.".into(),
            (Lens::Uniformity, _) => builder.uniformity(item),
            (Lens::Invariance, _) => builder.invariance(item),
            (Lens::Liveness, _) => builder.liveness(item),
        };
        builder.focus.sentence.text = text;
        builder.focus
    }

    pub fn relation(&self, line: Line) -> Option<Relation> {
        self.relations.get(&line).copied()
    }
}

impl Comparison {
    /// Whether one block dominates another. If not, the reason gives a path that goes around it.
    pub fn dominates(&self, side: Side, above: Line, below: Line) -> Option<(bool, String)> {
        let (Line::Code(id, Item::Block(above)), Line::Code(other, Item::Block(below))) =
            (above, below)
        else {
            return None;
        };
        if id != other {
            return None;
        }
        let function = &self.shader(side).functions[id];
        let cfg = self.diff.printer(side).cfg(id);
        let mut came_from = FxHashMap::default();
        let mut pending = VecDeque::from([(function.blocks_in_order().next()?, None)]);
        while let Some((block, from)) = pending.pop_front() {
            if block != above
                && let Entry::Vacant(unseen) = came_from.entry(block)
            {
                unseen.insert(from);
                pending.extend(cfg.successors[block].iter().map(|&next| (next, Some(block))));
            }
        }
        let name = |block: BlockId| function.blocks[block].name();
        if !came_from.contains_key(&below) {
            return Some((
                true,
                format!("Every path to {} goes through {}.", name(below), name(above)),
            ));
        }
        let mut path = Vec::from_iter(successors(Some(below), |block| came_from[block]).map(name));
        path.reverse();
        Some((false, format!("The path {} never goes through {}.", path.join(" → "), name(above))))
    }
}

impl FocusBuilder<'_> {
    fn relate(&mut self, item: Item, relation: Relation) -> Option<Relation> {
        self.focus.relations.insert(Line::Code(self.id, item), relation)
    }

    fn mention(&mut self, item: Item) -> String {
        let place = (self.side, Line::Code(self.id, item));
        if self.focus.sentence.mentions.len() < MAX_MENTIONS {
            self.focus.sentence.mentions.push(place);
        }
        self.comparison.name(place).unwrap_or_default()
    }

    /// Such as ` It leads to b2 and b3.`, or nothing if there are no blocks.
    fn blocks(&mut self, lead: &str, blocks: &[BlockId]) -> String {
        let names = blocks.iter().map(|&block| {
            if block == self.function.exit {
                "the end".into()
            } else {
                self.mention(Item::Block(block))
            }
        });
        if blocks.is_empty() { String::new() } else { format!(" {lead} {}.", listed(names)) }
    }

    fn control_flow(&mut self, item: Item) -> String {
        let function = self.function;
        let block = match item {
            Item::Block(block) => Some(block),
            Item::Instr(id) | Item::Else(id) | Item::Continue(id) | Item::End(id) => {
                function.block_of(id)
            }
        };
        let Some(here) = block else { return "This line is in no block.".into() };
        let cfg = self.comparison.diff.printer(self.side).cfg(self.id);
        let dominance = Dominance::of(function, cfg);
        let others = || function.blocks_in_order().filter(|&block| block != here);
        let above =
            Vec::from_iter(others().rev().filter(|&block| dominance.dominates(block, here)));
        let below = Vec::from_iter(others().filter(|&block| dominance.dominates(here, block)));
        let (back_in, from): (Vec<_>, Vec<_>) =
            cfg.predecessors[here].iter().partition(|&&block| dominance.dominates(here, block));
        let is_back = |block: BlockId| block != function.exit && dominance.dominates(block, here);
        let (back_out, to): (Vec<_>, Vec<_>) =
            cfg.successors[here].iter().partition(|&&b| is_back(b));

        // Dominance is told on a block's instructions, and an edge on its first line.
        let areas = [
            (&above, Relation::Dominator),
            (&below, Relation::Dominated),
            (&vec![here], Relation::Here),
        ];
        for (blocks, relation) in areas {
            for &block in blocks {
                for item in function.instrs_in(block).map(Item::Instr).chain([Item::Block(block)]) {
                    self.relate(item, relation);
                }
            }
        }
        let mut text = format!("This is {}.", function.blocks[here].name());
        let edges = [
            (&from, Relation::Predecessor, "Control comes from"),
            (&back_in, Relation::BackEdge, "A back edge comes from"),
            (&to, Relation::Successor, "It leads to"),
            (&back_out, Relation::BackEdge, "Its back edge leads to"),
        ];
        for (blocks, relation, lead) in edges {
            for &block in blocks {
                self.relate(Item::Block(block), relation);
            }
            text += &self.blocks(lead, blocks);
        }
        text + &self.blocks("Its dominators (dom), which every path here passes:", &above)
            + &self.blocks("It dominates (under)", &below)
    }

    fn data_flow(&mut self, value: InstrId) -> String {
        let function = self.function;
        let users = self.comparison.users(self.side, self.id);
        let sources = reached(function, value, |id| function[id].operands().collect());
        let dependents = reached(function, value, |id| users[id].to_vec());
        for &source in &sources {
            self.relate(Item::Instr(source), Relation::Feeds);
        }
        for &dependent in &dependents {
            if self.relate(Item::Instr(dependent), Relation::Depends).is_some() {
                self.relate(Item::Instr(dependent), Relation::Cycle);
            }
        }
        self.relate(Item::Instr(value), Relation::Here);
        let [fed, needed] = [sources.len(), dependents.len()].map(|n| counted(n, "instruction"));
        let name = function[value].name();
        format!("Directly or through others, {name} is fed by {fed} and needed by {needed}.")
    }

    fn uniformity(&mut self, item: Item) -> String {
        let function = self.function;
        let table = uniformity(self.comparison.shader(self.side), self.id);
        let values = || function.instrs().filter(|&id| function[id].def.is_some());
        for value in values() {
            let relation = match table[value] {
                Uniformity::Uniform => Relation::Uniform,
                Uniformity::Varies(_) => Relation::Varies,
                Uniformity::Unsure(_) => Relation::Unsure,
            };
            self.relate(Item::Instr(value), relation);
        }
        let same = values().filter(|&value| table[value] == Uniformity::Uniform).count();
        let all =
            format!("The same for a whole draw: {same} of {}.", counted(values().count(), "value"));
        let value = match item {
            Item::Instr(id) if function[id].def.is_some() => id,
            _ => return all,
        };
        let (verdict, root, trouble) = match table[value] {
            Uniformity::Uniform => {
                let name = function[value].name();
                return format!("{name} comes from constants and uniforms alone. {all}");
            }
            Uniformity::Varies(root) => ("can vary", root, "is each invocation's own"),
            Uniformity::Unsure(root) => ("may or may not vary", root, "is not known to be uniform"),
        };
        let name = function[value].name();
        let opcode = function[root].opcode();
        let cause = if root == value {
            format!("this {opcode}")
        } else {
            format!("it depends on {} = {opcode}, which", self.mention(Item::Instr(root)))
        };
        format!("{name} {verdict}: {cause} {trouble}. {all}")
    }

    fn invariance(&mut self, item: Item) -> String {
        let function = self.function;
        let shader = self.comparison.shader(self.side);
        let is_around = |extent: &Extent| match item {
            Item::Block(block) => {
                function.blocks_among(extent.inside()).any(|other| other == block)
            }
            Item::Instr(id) | Item::Else(id) | Item::Continue(id) | Item::End(id) => {
                id == extent.head || function.instrs_among(extent.inside()).any(|other| other == id)
            }
        };
        let Some(extent) = function.loops().filter(is_around).last() else {
            return "Put the cursor in a loop to see what is the same in all of its rounds.".into();
        };
        let mut table = variations(shader, function, extent);
        table.retain(|&id, _| function[id].def.is_some());
        for (&value, variation) in &table {
            let relation = if variation.is_some() { Relation::Varies } else { Relation::Uniform };
            self.relate(Item::Instr(value), relation);
        }
        let same = table.values().filter(|variation| variation.is_none()).count();
        let all = format!(
            "The same in every round of this loop: {same} of {}.",
            counted(table.len(), "value")
        );
        let Item::Instr(value) = item else { return all };
        let name = function[value].name();
        match table.get(&value) {
            None => all,
            Some(None) => {
                format!("{name} is invariant: nothing that it reads changes in the loop. {all}")
            }
            Some(Some(variation)) if variation.root == value => {
                format!("{name} is not known to be invariant: it {}. {all}", variation.clause())
            }
            Some(Some(variation @ Variation { root, .. })) => format!(
                "{name} is not known to be invariant: it depends on {}, which {}. {all}",
                self.mention(Item::Instr(*root)),
                variation.clause()
            ),
        }
    }
}

/// Everything that `next` leads to from `start`, in any number of steps.
fn reached(
    function: &Function,
    start: InstrId,
    next: impl Fn(InstrId) -> Vec<InstrId>,
) -> Vec<InstrId> {
    let mut seen = function.arena().side(false);
    let mut found = Vec::new();
    let mut pending = next(start);
    seen[start] = true;
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut seen[id], true) {
            found.push(id);
            pending.extend(next(id));
        }
    }
    found
}
