//! The liveness lens: where a value is live, and how many registers each line needs.

use super::{FocusBuilder, Relation};
use crate::analysis::liveness::{Liveness, Pressure, registers};
use crate::ir::{FunctionId, InstrId, IntrinsicOp, Item, Table};
use crate::print::{Line, Side, counted, listed};
use crate::stepper::Comparison;

/// For each function that is not too large.
pub(in crate::stepper) type Lifetimes = Table<FunctionId, Option<(Liveness, Pressure)>>;

#[doc(hidden)]
impl Comparison {
    fn lifetimes(&self, side: Side) -> &Lifetimes {
        self.lifetimes[side as usize].get_or_init(|| {
            let functions = self.shader(side).functions.iter();
            let analysed = functions.map(|(id, function)| {
                let cfg = self.diff.printer(side).cfg(id);
                let liveness = Liveness::of(function, cfg, self.users(side, id))?;
                let pressure = liveness.pressure(function);
                Some((liveness, pressure))
            });
            analysed.collect()
        })
    }

    /// How many 32-bit registers the values need that are live just after a line.
    pub fn pressure(&self, (side, line): (Side, Line)) -> Option<u32> {
        let Line::Code(id, item) = line else { return None };
        let (_, pressure) = self.lifetimes(side)[id].as_ref()?;
        match item {
            Item::Instr(instr) => Some(pressure.after[instr]),
            Item::Block(block) => Some(pressure.on_entry[block]),
            Item::Else(_) | Item::Continue(_) | Item::End(_) => None,
        }
    }

    /// The first line with the highest pressure of a whole shader, and that pressure.
    pub fn peak_pressure(&self, side: Side) -> Option<(Line, u32)> {
        let mut peaks = Vec::new();
        for (id, analysed) in self.lifetimes(side).iter() {
            let (_, pressure) = analysed.as_ref()?;
            peaks.extend(pressure.peak.map(|at| (Line::of_instr(id, at), pressure.after[at])));
        }
        peaks.into_iter().rev().max_by_key(|&(_, registers)| registers)
    }
}

impl FocusBuilder<'_> {
    pub(super) fn liveness(&mut self, item: Item) -> String {
        let function = self.function;
        let Some((liveness, pressure)) = &self.comparison.lifetimes(self.side)[self.id] else {
            return "This function is too large for the liveness lens.".into();
        };
        let mut sentences = Vec::new();
        if let Item::Instr(id) = item {
            if function[id].def.is_some() {
                sentences.push(self.live_range(liveness, id));
            }
            let mut live = liveness.live_after(function, id);
            live.retain(|&value| registers(function, value) > 0);
            sentences.push(match pressure.after[id] {
                0 => "After this line, no register is in use.".into(),
                count => format!(
                    "After this line, {} in use, by {}.",
                    counted(count as usize, "register") + if count == 1 { " is" } else { " are" },
                    self.names(&live)
                ),
            });
        }
        if let Some(peak) = pressure.peak {
            let at = self.mention(Item::Instr(peak));
            sentences.push(format!("The peak is {}, after {at}.", pressure.after[peak]));
        }
        if function.instrs().any(|id| function[id].intrinsic_op() == Some(IntrinsicOp::DeclReg)) {
            sentences.push("Only SSA values are counted, and no @decl_reg.".into());
        }
        sentences.join(" ")
    }

    /// Marks the lines after which a value is live, and those that read it for the last time.
    fn live_range(&mut self, liveness: &Liveness, value: InstrId) -> String {
        let function = self.function;
        let mut last_readers = Vec::new();
        for item in function.items() {
            match item {
                Item::Block(block) if liveness.is_live_on_entry(value, block) => {
                    self.relate(item, Relation::Live);
                }
                Item::Instr(id) if liveness.is_live_after(function, value, id) => {
                    self.relate(item, Relation::Live);
                }
                Item::Instr(id) if function[id].operands().any(|operand| operand == value) => {
                    self.relate(item, Relation::LastUse);
                    last_readers.push(id);
                }
                _ => {}
            }
        }
        self.relate(Item::Instr(value), Relation::Here);
        let name = function[value].name();
        let free = if registers(function, value) == 0 { ", but needs no register" } else { "" };
        if !liveness.is_live_after(function, value, value) {
            format!("{name} is never live, since nothing reads it.")
        } else if last_readers.is_empty() {
            format!(
                "{name} is live for as long as the loop that reads it may go round again{free}."
            )
        } else {
            format!("{name} is live until it is read by {}{free}.", self.names(&last_readers))
        }
    }

    fn names(&mut self, instrs: &[InstrId]) -> String {
        for &id in instrs {
            self.mention(Item::Instr(id));
        }
        listed(instrs.iter().map(|&id| self.function[id].name()))
    }
}
