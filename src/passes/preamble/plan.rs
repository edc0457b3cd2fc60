//! Weighs the movable values, and finds room for those that are worth it.

use super::cost::{Code, Costs};
use super::movable::{Tie, Ties, ties};
use super::reason::Why;
use crate::ir::{FunctionId, InstrId, Op, Table};

/// A value that could move to the preamble, with the numbers that decided whether it did.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Candidate {
    pub function: FunctionId,
    pub instr: InstrId,
    /// The work that moving it saves each invocation.
    pub worth: f32,
    /// The work that loading it back adds.
    pub rewrite_cost: f32,
    /// In the cost model's units of storage.
    pub size: u32,
    /// Where it is stored, if it moved.
    pub slot: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Tied,
    /// Movable, but code that stays must see it as it is.
    Pinned {
        user: InstrId,
    },
    /// Code that stays reads it, so moving it takes storage.
    Boundary,
    /// Only movable code reads it, so it goes or stays with that.
    Inner,
}

pub struct Plan {
    /// Why each value stays, should it stay.
    pub reasons: Table<InstrId, Option<Why>>,
    /// In program order, without their slots.
    pub candidates: Vec<Candidate>,
    /// Values and their slots, in the order in which they were placed.
    pub placed: Vec<(InstrId, u32)>,
    pub first_unplaced: Option<InstrId>,
}

impl Plan {
    pub fn new(code: &Code, costs: Option<Costs>) -> Self {
        let ties = ties(code, costs.map(|costs| costs.model));
        let standings = standings(code, &ties, costs);
        let mut plan = Self {
            reasons: code.function.arena().side(None),
            candidates: costs.map(|costs| weigh(code, &standings, costs)).unwrap_or_default(),
            placed: Vec::new(),
            first_unplaced: None,
        };
        for id in code.function.instrs().filter(|&id| code.function[id].def.is_some()) {
            let instr = &code.function[id];
            let is_literal = |id: InstrId| matches!(code.function[id].op, Op::Const(_) | Op::Undef);
            plan.reasons[id] = Some(match (ties[id], standings[id]) {
                (Some(Tie::Own(anchor)), _) => Why::Anchored {
                    anchor,
                    uniform_sources: instr.operands().all(|value| ties[value].is_none()),
                },
                (Some(Tie::Inherited { through, root, anchor }), _) => {
                    let partly_uniform =
                        instr.operands().any(|value| ties[value].is_none() && !is_literal(value));
                    Why::NotUniform { through, root, anchor, partly_uniform }
                }
                _ if is_literal(id) => Why::Literal,
                (_, Standing::Pinned { user }) => Why::Pinned { user },
                (_, Standing::Boundary) => Why::Unweighed,
                _ => Why::Inner,
            });
        }
        if let Some(costs) = costs {
            plan.place(code, costs);
        }
        plan
    }

    fn place(&mut self, code: &Code, costs: Costs) {
        let mut worthwhile = Vec::new();
        for &candidate in &self.candidates {
            if candidate.worth <= candidate.rewrite_cost {
                self.reasons[candidate.instr] = Some(Why::NotWorthIt(candidate));
            } else {
                worthwhile.push(candidate);
                self.reasons[candidate.instr] = None;
            }
        }
        let aligned = |offset: u64, candidate: &Candidate| {
            let footprint = costs.model.footprint(code.function[candidate.instr].shape());
            offset.next_multiple_of(footprint.alignment.into())
        };
        let storage = costs.storage();
        let total =
            worthwhile.iter().fold(0, |total, next| aligned(total, next) + u64::from(next.size));
        if u64::from(storage.start) + total > storage.end.into() {
            let density = |candidate: &Candidate| candidate.worth / candidate.size as f32;
            worthwhile.sort_by(|a, b| density(b).total_cmp(&density(a)));
        }
        let mut offset = u64::from(storage.start);
        for candidate in worthwhile {
            let slot = aligned(offset, &candidate);
            if self.first_unplaced.is_none()
                && slot + u64::from(candidate.size) <= storage.end.into()
            {
                self.placed.push((candidate.instr, slot as u32));
                offset = slot + u64::from(candidate.size);
            } else {
                let stopped_at = *self.first_unplaced.get_or_insert(candidate.instr);
                let (free, total) =
                    (u64::from(storage.end).saturating_sub(slot) as u32, storage.end);
                self.reasons[candidate.instr] =
                    Some(Why::NoRoom { candidate, stopped_at, free, total });
            }
        }
    }
}

/// Backwards, since a value's standing depends on that of its users.
fn standings(code: &Code, ties: &Ties, costs: Option<Costs>) -> Table<InstrId, Standing> {
    let mut standings = code.function.arena().side(Standing::Tied);
    let movable: Vec<_> = code.function.instrs().filter(|&id| ties[id].is_none()).collect();
    for id in movable.into_iter().rev() {
        let outer = code.users[id].iter().copied().find(|&user| !standings[user].may_leave());
        let pinned_by = match code.function[id].op {
            Op::Deref(_) => outer,
            _ => outer.and(costs).and_then(|costs| costs.model.needs_in_place(code, id)),
        };
        standings[id] = match (outer, pinned_by) {
            (None, _) => Standing::Inner,
            (_, Some(user)) => Standing::Pinned { user },
            (_, None) => Standing::Boundary,
        };
    }
    standings
}

impl Standing {
    fn may_leave(self) -> bool {
        matches!(self, Self::Boundary | Self::Inner)
    }
}

/// A value is worth its own cost, plus an equal share of each inner value that it reads.
fn weigh(code: &Code, standings: &Table<InstrId, Standing>, costs: Costs) -> Vec<Candidate> {
    let Some(function) = code.shader.entry_point() else { return Vec::new() };
    let mut shares = code.function.arena().side(0f32);
    let mut candidates = Vec::new();
    for id in code.function.instrs().filter(|&id| standings[id].may_leave()) {
        let instr = &code.function[id];
        let worth = instr.operands().fold(costs.cost(code, id), |sum, value| sum + shares[value]);
        if standings[id] == Standing::Inner {
            shares[id] = worth / code.users[id].len().max(1) as f32;
        } else if !matches!(instr.op, Op::Const(_) | Op::Undef) {
            let (rewrite_cost, size) =
                (costs.rewrite_cost(code, id), costs.model.footprint(instr.shape()).size);
            candidates.push(Candidate {
                function,
                instr: id,
                worth,
                rewrite_cost,
                size,
                slot: None,
            });
        }
    }
    candidates
}
