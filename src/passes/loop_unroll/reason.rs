//! Why a loop was unrolled or kept, and what its counter and exits have to do with that.

use super::{COST_PER_ROUND, MAX_EXITS};
use crate::analysis::induction::{Induction, NotInduction};
use crate::analysis::loops::{Bound, Exit, Irregularity, TripCount, UnknownTripCount};
use crate::ir::InstrId;
use crate::passes::{Outcome, Reason, Words};
use crate::print::counted;

/// The reason for an unrolled loop, and for all that was in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unrolled {
    pub head: InstrId,
    pub justification: Justification,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Justification {
    NeverRepeats,
    Counted { exit: Exit, budget: CostCheck },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum CostCheck {
    Within {
        cost: u64,
        limit: u64,
    },
    Hinted,
    /// The cost is ignored for the sake of this array access, whose index becomes constant.
    Forced(InstrId),
}

/// The reason for an instruction of the unrolled code.
#[derive(Clone, Copy, Debug)]
pub(super) struct Copied {
    pub original: InstrId,
    pub round: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Refusal {
    Unknown(Exit),
    NoExit,
    Irregular(Irregularity),
    TooManyRounds { count: TripCount, max_rounds: u64 },
    TooCostly { count: TripCount, cost: u64, max_rounds: u64 },
    Exits(usize),
    Nested(InstrId),
    Waits(InstrId),
    Hinted,
}

/// The reason for an instruction that controls a loop. The lone id is the head of that loop.
#[derive(Clone, Copy, Debug)]
pub(super) enum LoopControl {
    Induction(InstrId, Induction),
    Exit(InstrId, Exit),
    LateExit { late: InstrId, first: InstrId },
}

impl Reason for Unrolled {
    fn label(&self) -> (Outcome, &'static str) {
        (Outcome::Acted, "unrolled")
    }

    fn cause(&self) -> Option<InstrId> {
        Some(self.head)
    }

    fn explain(&self, w: &Words) -> String {
        let the_loop = w.title(self.head);
        if w.subject != self.head {
            let fate = if w.instr(w.subject).is_phi() {
                "gave way to the values that it stood for"
            } else {
                "went"
            };
            return format!(
                "{} {fate} when {the_loop} was unrolled. Each round has its own code.",
                w.title(w.subject)
            );
        }
        let Justification::Counted { exit, budget } = self.justification else {
            return format!(
                "{the_loop} was replaced by its body: that ends in break, so it never repeats."
            );
        };
        let budget = match budget {
            CostCheck::Within { cost, limit } => {
                format!("That costs {cost}, within the limit of {limit}")
            }
            CostCheck::Hinted => "The shader asks for it, so no limit applies".into(),
            CostCheck::Forced(access) => {
                format!(
                    "The cost does not matter, since {} then gets a constant index",
                    w.quote(access)
                )
            }
        };
        let rest = match exit.count.map(|count| count.bound) {
            Ok(Bound::Guessed(_)) => " A copy of the loop does any rounds beyond those.",
            _ => "",
        };
        format!("{the_loop} was unrolled: {}. {budget}.{rest}", exit_clause(w, exit))
    }
}

impl Reason for Copied {
    fn label(&self) -> (Outcome, &'static str) {
        (Outcome::Acted, "copied")
    }

    fn explain(&self, w: &Words) -> String {
        format!(
            "{} is the copy of {} for round {}.",
            w.name(w.subject),
            w.title(self.original),
            self.round + 1
        )
    }
}

impl Reason for Refusal {
    fn label(&self) -> (Outcome, &'static str) {
        let code = match self {
            Self::Unknown(_) | Self::NoExit => "unknown-trip-count",
            Self::Irregular(_) => "irregular",
            Self::TooManyRounds { .. } => "too-many-iterations",
            Self::TooCostly { .. } => "too-costly",
            Self::Exits(_) => "too-many-exits",
            Self::Nested(_) => "nested",
            Self::Waits(_) => "next-run",
            Self::Hinted => "hinted",
        };
        (Outcome::Refused, code)
    }

    fn explain(&self, w: &Words) -> String {
        let why = match *self {
            Self::Unknown(exit) => exit_clause(w, exit),
            Self::NoExit => "no if directly in it leaves it by break".into(),
            Self::Irregular(Irregularity::Jump(jump)) => format!(
                "{} in {} is not the one break of an if directly in the loop, and Mesa counts \
                 rounds only by those",
                w.name(jump),
                w.block(jump)
            ),
            Self::Irregular(Irregularity::PhiCondition(exit)) => {
                format!("{} leaves it, and tests a phi, which hides the comparison", w.title(exit))
            }
            Self::Irregular(Irregularity::ContinuePart) => "it still has a continue part".into(),
            Self::Irregular(Irregularity::Gap) => {
                "some of its code is left out, so its rounds cannot be counted".into()
            }
            Self::TooManyRounds { count, max_rounds } => {
                format!("{}, and the limit is {max_rounds}", count_clause(w, count))
            }
            Self::TooCostly { count, cost, max_rounds } => format!(
                "{}. At {} instructions a round that costs {cost}, over the limit of {} \
                 ({COST_PER_ROUND} for each of the {max_rounds} rounds allowed)",
                count_clause(w, count),
                cost / count.rounds.max(1),
                max_rounds * COST_PER_ROUND
            ),
            Self::Exits(exits) => format!(
                "it has {exits} exits, not all with a known round. Mesa handles one such exit \
                 beside an exact one, or {MAX_EXITS} in a loop that never repeats"
            ),
            Self::Nested(inner) => format!("{} is still in it", w.title(inner)),
            Self::Waits(other) => format!(
                "{} has just changed, and the loops around and after that wait for the next run",
                w.title(other)
            ),
            Self::Hinted => "the shader says \"don't unroll\"".into(),
        };
        format!("{} stays: {why}.", w.title(w.subject))
    }
}

impl Reason for LoopControl {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Induction(..) => (Outcome::Untouched, "induction"),
            Self::Exit(..) => (Outcome::Untouched, "exit"),
            Self::LateExit { .. } => (Outcome::Acted, "late-exit"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        match *self {
            Self::Induction(head, variable) => {
                format!(
                    "{} is an induction variable of {}: it {}.",
                    w.name(variable.phi),
                    w.title(head),
                    progress(w, variable)
                )
            }
            Self::Exit(head, exit) => format!(
                "{} leaves {}: {}.",
                w.title(exit.head),
                w.title(head),
                exit_clause(w, exit)
            ),
            Self::LateExit { late, first } => format!(
                "{} was deleted: {} always leaves the loop before {} could.",
                w.title(w.subject),
                w.title(first),
                w.title(late)
            ),
        }
    }
}

/// Describes an induction variable, as in "starts at 0 and takes steps of iadd 1".
fn progress(w: &Words, variable: Induction) -> String {
    let step = w.instr(variable.update).srcs[variable.step_operand].value;
    let typed = |value| w.operand_of(variable.update, value);
    format!(
        "starts at {} and takes steps of {} {}",
        typed(variable.start),
        w.opcode(variable.update),
        typed(step)
    )
}

fn count_clause(w: &Words, count: TripCount) -> String {
    let rounds = counted(count.rounds as usize, "round");
    let name = w.name(count.variable.phi);
    let progress = progress(w, count.variable);
    let limit = w.operand_of(count.variable.update, count.limit.value);
    match count.bound {
        Bound::Exact => format!("{name} {progress}, and its test against {limit} allows {rounds}"),
        Bound::AtMost => {
            format!("{name} {progress}, and its test against {limit} allows at most {rounds}")
        }
        Bound::Guessed(access) => format!(
            "the limit of {name} is not constant, but the length of the array in {} suggests \
             {rounds}",
            w.quote(access)
        ),
    }
}

fn exit_clause(w: &Words, exit: Exit) -> String {
    let hidden = match exit.count {
        Ok(count) => return count_clause(w, count),
        Err(hidden) => hidden,
    };
    let why = match hidden {
        UnknownTripCount::Condition(condition) => {
            format!("the exit tests {}, which is no comparison", w.quote(condition))
        }
        UnknownTripCount::NoInduction(comparison, None) => {
            format!("{} compares no induction variable", w.quote(comparison))
        }
        UnknownTripCount::NoInduction(_, Some((phi, fault))) => {
            let fault = match fault {
                NotInduction::Conditional => {
                    "its next value depends on the path through the loop".into()
                }
                NotInduction::Update(update) => {
                    format!(
                        "its next value, {}, is no sum, product or shift of it",
                        w.quote(update)
                    )
                }
                NotInduction::Step(step) => format!("its step, {}, is no constant", w.quote(step)),
                NotInduction::Start(start) => {
                    format!("its start, {}, is no constant", w.quote(start))
                }
            };
            format!("the exit tests {}, but {fault}", w.name(phi))
        }
        UnknownTripCount::Limit(variable, limit) => format!(
            "{} {}, but its limit, {}, is no constant",
            w.name(variable.phi),
            progress(w, variable),
            w.quote(limit)
        ),
        UnknownTripCount::Start(variable) => {
            format!(
                "{} starts at {}, which is no constant",
                w.name(variable.phi),
                w.quote(variable.start)
            )
        }
        UnknownTripCount::Step(variable) => format!(
            "the step of {} in {} is no constant",
            w.name(variable.phi),
            w.quote(variable.update)
        ),
        UnknownTripCount::Arithmetic(variable) => format!(
            "{} {}, and does not approach its limit in a way that Mesa can count",
            w.name(variable.phi),
            progress(w, variable)
        ),
    };
    format!("the number of rounds is unknown, since {why}")
}
