//! A structural diff of two shaders, in which renumbering does not show.

mod account;
pub(crate) mod align;
mod fingerprint;
mod line_map;
mod lineage;
mod matching;
mod namesakes;
mod operands;
mod outline;
mod pairing;
mod rows;
mod sketch;

pub(crate) use fingerprint::dataflow;
pub use fingerprint::fingerprint;
pub(crate) use lineage::Descent;
pub use rows::{Change, Row, Stretch};
pub(crate) use sketch::Sketch;

use crate::ir::{BlockId, FunctionId, Item, Shader};
use crate::print::{Line, Printer, Side};
use lineage::Lineage;
use pairing::{Identity, Pairing};
use rustc_hash::FxHashSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

pub struct Diff {
    shaders: [Arc<Shader>; 2],
    printers: [OnceLock<Printer>; 2],
    pairing: Pairing,
    rows: Vec<Row>,
    /// Lines of the earlier shader that have left their place.
    moved: FxHashSet<Line>,
    lineage: OnceLock<Lineage>,
}

/// How many instructions differ. An `if` or a loop is one, and one can be both moved and changed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Counts {
    pub added: usize,
    pub removed: usize,
    pub changed: usize,
    pub moved: usize,
    /// Header fields, variables and signatures that differ in any way.
    pub declarations: usize,
}

impl Diff {
    /// Compares two shaders that were read separately.
    pub fn between(before: &Arc<Shader>, after: &Arc<Shader>) -> Self {
        Self::new(before, after, Identity::Structure)
    }

    /// Compares a shader with what passes run here made of it, whose ids are the same.
    pub fn of_run(before: &Arc<Shader>, after: &Arc<Shader>) -> Self {
        Self::new(before, after, Identity::Ids)
    }

    fn new(before: &Arc<Shader>, after: &Arc<Shader>, identity: Identity) -> Self {
        let pairing = Pairing::of(before, after, identity);
        let (rows, moved) = rows::aligned(before, after, &pairing);
        let shaders = [before.clone(), after.clone()];
        Self {
            shaders,
            printers: Default::default(),
            pairing,
            rows,
            moved,
            lineage: OnceLock::new(),
        }
    }

    pub fn shader(&self, side: Side) -> &Arc<Shader> {
        &self.shaders[side as usize]
    }

    pub fn printer(&self, side: Side) -> &Printer {
        self.printers[side as usize].get_or_init(|| Printer::new(self.shader(side).clone()))
    }

    /// Every line of both shaders. A line that moved has a row at each of its places.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The line on the other side that this one is.
    pub fn counterpart(&self, side: Side, line: Line) -> Option<Line> {
        self.pairing.partners[side as usize].get(line)
    }

    /// A line of either side as it is on the wanted one: itself, or its counterpart.
    #[doc(hidden)]
    pub fn on_side(&self, wanted: Side, (side, line): (Side, Line)) -> Option<Line> {
        if side == wanted { Some(line) } else { self.counterpart(side, line) }
    }

    /// A function of the earlier shader in the later one. Without a counterpart it keeps its id.
    pub(crate) fn function_after(&self, id: FunctionId) -> FunctionId {
        match self.counterpart(Side::Before, Line::Open(id)) {
            Some(Line::Open(later)) => later,
            _ => id,
        }
    }

    pub(crate) fn block_after(&self, function: FunctionId, block: BlockId) -> Option<BlockId> {
        match self.counterpart(Side::Before, Line::Code(function, Item::Block(block)))? {
            Line::Code(_, Item::Block(later)) => Some(later),
            _ => None,
        }
    }

    pub(crate) fn lineage(&self) -> &Lineage {
        self.lineage.get_or_init(|| Lineage::of(self))
    }

    /// The earlier instruction that a new one came from.
    pub(crate) fn origin(&self, line: Line) -> Option<(Line, Descent)> {
        self.lineage().origins.get(&line).copied()
    }

    /// The new instructions that came from an earlier one.
    fn products(&self, line: Line) -> &[Line] {
        self.lineage().products.get(&line).map_or(&[], |lines| lines)
    }

    /// The value that the uses of a removed, or now unused, value read instead.
    pub fn replacement(&self, removed: Line) -> Option<Line> {
        self.pairing.replacements.get(&removed).map(|replacement| replacement.line)
    }

    /// The earlier values that a value of the later shader has replaced.
    pub fn replaced(&self, line: Line) -> Vec<Line> {
        self.pairing.replaced.get(&line).cloned().unwrap_or_default()
    }

    /// Whether a line has a counterpart that differs in opcode, operands or flags.
    pub fn is_changed(&self, side: Side, line: Line) -> bool {
        let before = self.on_side(Side::Before, (side, line));
        before.is_some_and(|line| self.pairing.changed.contains(&line))
    }

    /// Whether a line of the earlier shader is now somewhere else.
    pub fn has_moved(&self, line: Line) -> bool {
        self.moved.contains(&line)
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for row in self.rows.iter().filter(|row| row.change != Change::Same) {
            let (side, line) = row.line();
            let Some((function, id)) = line.instr() else {
                counts.declarations += usize::from(row.is_declaration());
                continue;
            };
            let instr = &self.shader(side).functions[function][id];
            if instr.is_gap() || instr.is_result() {
                continue;
            }
            match row.change {
                Change::Added => counts.added += 1,
                Change::Removed => counts.removed += 1,
                // A line that moved has two rows, and is counted at the earlier shader's.
                _ if side == Side::After => {}
                change => {
                    counts.moved += usize::from(change == Change::Moved);
                    counts.changed += usize::from(self.is_changed(side, line));
                }
            }
        }
        counts
    }
}

impl Counts {
    pub fn code(self) -> usize {
        self.added + self.removed + self.changed + self.moved
    }
}

/// Such as `+3 −5 ~1`; empty if the code is the same.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts =
            [('+', self.added), ('−', self.removed), ('~', self.changed), ('↕', self.moved)];
        let parts = parts
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(mark, count)| format!("{mark}{count}"));
        f.pad(&parts.collect::<Vec<_>>().join(" "))
    }
}
