//! Weighs the movable values, and finds room for those that are worth it.

use super::cost::{AnalysedFunction, Costs};
use super::movable::{MoveBlocker, MoveBlockers, blockers};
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
    /// The size of the value, in the cost model's units of storage.
    pub size: u32,
    /// Where it is stored, if it moved.
    pub slot: Option<u32>,
}

/// Whether a value can leave the entry point, and on what terms.
#[derive(Clone, Copy, PartialEq)]
enum Mobility {
    Immovable,
    /// Movable, but code that stays must see it as it is.
    Pinned {
        user: InstrId,
    },
    /// Movable, and read by code that stays, so moving it takes storage.
    Boundary,
    /// Movable, and read only by movable code, with which it goes or stays.
    Inner,
}

pub struct StoragePlan {
    /// Why each value stays, should it stay.
    pub reasons: Table<InstrId, Option<Why>>,
    /// The candidates in program order, without their slots.
    pub candidates: Vec<Candidate>,
    /// Values and their slots, in the order in which they were placed.
    pub placed: Vec<(InstrId, u32)>,
    pub first_unplaced: Option<InstrId>,
}

impl StoragePlan {
    pub fn new(code: &AnalysedFunction, costs: Option<Costs>) -> Self {
        let blockers = blockers(code, costs.map(|costs| costs.model));
        let mobility = classify(code, &blockers, costs);
        let mut plan = Self {
            reasons: code.function.arena().side(None),
            candidates: costs.map(|costs| weigh(code, &mobility, costs)).unwrap_or_default(),
            placed: Vec::new(),
            first_unplaced: None,
        };
        for id in code.function.instrs().filter(|&id| code.function[id].def.is_some()) {
            let instr = &code.function[id];
            let is_literal = |id: InstrId| matches!(code.function[id].op, Op::Const(_) | Op::Undef);
            plan.reasons[id] = Some(match (blockers[id], mobility[id]) {
                (Some(MoveBlocker::Direct(cause)), _) => Why::Blocked {
                    cause,
                    uniform_sources: instr.operands().all(|value| blockers[value].is_none()),
                },
                (Some(MoveBlocker::Inherited { through, root, cause }), _) => {
                    let partly_uniform = instr
                        .operands()
                        .any(|value| blockers[value].is_none() && !is_literal(value));
                    Why::NotUniform { through, root, cause, partly_uniform }
                }
                _ if is_literal(id) => Why::Literal,
                (_, Mobility::Pinned { user }) => Why::Pinned { user },
                (_, Mobility::Boundary) => Why::Unweighed,
                _ => Why::Inner,
            });
        }
        if let Some(costs) = costs {
            plan.place(code, costs);
        }
        plan
    }

    fn place(&mut self, code: &AnalysedFunction, costs: Costs) {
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
                let free = u64::from(storage.end).saturating_sub(slot) as u32;
                let total = storage.end;
                self.reasons[candidate.instr] =
                    Some(Why::NoRoom { candidate, stopped_at, free, total });
            }
        }
    }
}

/// Classifies each value. The walk goes backwards, since a value's class depends on its users'.
fn classify(
    code: &AnalysedFunction,
    blockers: &MoveBlockers,
    costs: Option<Costs>,
) -> Table<InstrId, Mobility> {
    let mut mobility = code.function.arena().side(Mobility::Immovable);
    let movable: Vec<_> = code.function.instrs().filter(|&id| blockers[id].is_none()).collect();
    for id in movable.into_iter().rev() {
        let Some(&staying_user) = code.users[id].iter().find(|&&user| !mobility[user].may_leave())
        else {
            mobility[id] = Mobility::Inner;
            continue;
        };
        let pinned_by = match code.function[id].op {
            Op::Deref(_) => Some(staying_user),
            _ => costs.and_then(|costs| costs.model.needs_in_place(code, id)),
        };
        mobility[id] = match pinned_by {
            Some(user) => Mobility::Pinned { user },
            None => Mobility::Boundary,
        };
    }
    mobility
}

impl Mobility {
    fn may_leave(self) -> bool {
        matches!(self, Self::Boundary | Self::Inner)
    }
}

/// A value is worth its own cost, plus an equal share of each inner value that it reads.
fn weigh(
    code: &AnalysedFunction,
    mobility: &Table<InstrId, Mobility>,
    costs: Costs,
) -> Vec<Candidate> {
    let Some(function) = code.shader.entry_point() else { return Vec::new() };
    let mut shares = code.function.arena().side(0f32);
    let mut candidates = Vec::new();
    for id in code.function.instrs().filter(|&id| mobility[id].may_leave()) {
        let instr = &code.function[id];
        let worth = instr.operands().fold(costs.cost(code, id), |sum, value| sum + shares[value]);
        if mobility[id] == Mobility::Inner {
            shares[id] = worth / code.users[id].len().max(1) as f32;
        } else if !matches!(instr.op, Op::Const(_) | Op::Undef) {
            let rewrite_cost = costs.rewrite_cost(code, id);
            let size = costs.model.footprint(instr.shape()).size;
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
