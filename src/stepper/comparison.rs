//! One step ready to be shown: its diff, its errors, and what can be said about each line.

use super::branch::Effect;
use super::lens::Lifetimes;
use super::{Inspection, StepId, Timeline};
use crate::diff::{Change, Counts, Diff, Row};
use crate::glossary;
use crate::ir::{FunctionId, Invalid, Item, Shader, Table, Target, Users, validate};
use crate::log::Parsed;
use crate::passes::{Claim, Decision, Outcome, Replay, Run, replay_with};
use crate::print::{Line, Sentence, Side, listed};
use crate::rules::RuleUsage;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt;
use std::panic::resume_unwind;
use std::sync::{Arc, OnceLock};
use std::thread;

/// A step, or a point inside its pass.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Position {
    pub step: StepId,
    /// How many rewrites have been made, if not all of them.
    pub rewrites: Option<usize>,
}

/// Where the reasons come from.
#[derive(Clone, Debug)]
pub enum Basis {
    /// There is nothing earlier to compare with.
    Start,
    /// Our pass made this result.
    Ran,
    /// The pass was switched off, here or by `NIR_SKIP`.
    Skipped,
    /// Only the two shaders are known.
    Observed,
    /// Our pass was run on the earlier snapshot.
    Replayed(Box<Replay>),
    /// The two shaders are not the ends of one step.
    Apart,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// The reason that our pass recorded, and for a recorded step how far it is Mesa's too.
    Decided(Outcome, Option<Claim>, Sentence),
    /// What the two shaders show.
    Observed(Sentence),
}

/// Something wrong with the step or with its result.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Fault {
    /// The line of the later shader that is wrong.
    pub line: Option<Line>,
    /// The input line, or 0.
    pub input_line: u32,
    pub message: String,
}

pub struct Comparison {
    pub position: Position,
    pub diff: Diff,
    pub basis: Basis,
    /// Our pass on the earlier shader, as far as `position` says.
    pub run: Option<Arc<Run>>,
    /// How many rewrites the whole pass makes.
    pub rewrites: usize,
    pub faults: Vec<Fault>,
    pub counts: Counts,
    pub refusals: usize,
    /// The step that left the earlier shader, unless the two are `Apart`.
    pub previous: Option<StepId>,
    /// The algebraic rules that the step used.
    #[doc(hidden)]
    pub rules: Vec<RuleUsage>,
    inspection: Option<Inspection>,
    faulty_lines: FxHashSet<Line>,
    users: [OnceLock<Table<FunctionId, Users>>; 2],
    pub(super) lifetimes: [OnceLock<Lifetimes>; 2],
}

impl From<StepId> for Position {
    fn from(step: StepId) -> Self {
        Self { step, rewrites: None }
    }
}

impl Timeline {
    /// A step against the one before it.
    pub fn compare(&self, position: Position) -> Comparison {
        let step = position.step;
        let ran = self.ran(step);
        let mut faults = faults_of(&self.parsed(step));
        let shaders = self.shaders(step);
        // On a large shader, replaying a pass takes as long as the diff does.
        let (diff, (basis, run)) = thread::scope(|scope| {
            let basis = scope.spawn(|| self.basis(step, &shaders));
            let diff = self.diff_of(step, &shaders);
            self.note(step, &diff);
            (diff, basis.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        if let Some(Effect::Failed(_, failure)) = ran.map(|ran| &ran.effect) {
            faults.push(Fault::general(failure.to_string()));
        }
        if ran.is_some_and(|ran| ran.cut_off) {
            faults.push(Fault::general("This repeat was stopped before a fixed point.".into()));
        }
        let rewrites = run.as_ref().map_or(0, |run| run.rewrites);
        let mut comparison = if let Some(run) = &run
            && let Some(limit) = position.rewrites
            && let Ok(part) = run.invocation.with_limit(limit.min(rewrites)).run(&run.before)
        {
            let diff = Diff::of_run(&part.before, &part.after);
            Comparison::new(position, diff, Basis::Ran, Some(Arc::new(part)), Vec::new())
        } else {
            Comparison::new(step.into(), diff, basis, run, faults)
        };
        comparison.rewrites = rewrites;
        comparison.previous = self.previous(step);
        let is_unexplained = match &comparison.basis {
            Basis::Replayed(replay) => !replay.agrees,
            basis => matches!(basis, Basis::Observed),
        };
        // A replay that gave another result may have used rules that Mesa did not.
        if is_unexplained {
            comparison.inspection = self.inspection(step, &comparison.diff);
            if let Some(inspection) = &comparison.inspection {
                comparison.rules = inspection.tallies(&comparison.diff);
            }
        } else if let Some(run) = &comparison.run {
            comparison.rules = run.tallies();
        }
        comparison
    }

    /// A step against any other shader.
    pub fn compare_with(&self, step: StepId, other: &Arc<Shader>) -> Comparison {
        let parsed = self.parsed(step);
        let diff = Diff::between(other, &parsed.shader);
        Comparison::new(step.into(), diff, Basis::Apart, None, faults_of(&parsed))
    }

    /// Where a step's reasons come from, and the run of our pass that gives them.
    fn basis(&self, step: StepId, shaders: &[Arc<Shader>; 2]) -> (Basis, Option<Arc<Run>>) {
        match self.ran(step).map(|ran| &ran.effect) {
            None => self.replayed(step, shaders),
            Some(Effect::Ran(run)) => (Basis::Ran, Some(run.clone())),
            Some(Effect::Failed(..)) => (Basis::Ran, None),
            Some(Effect::Edited(_)) => (Basis::Observed, None),
            Some(Effect::Disabled(_)) => (Basis::Skipped, None),
        }
    }

    fn replayed(
        &self,
        step: StepId,
        [before, after]: &[Arc<Shader>; 2],
    ) -> (Basis, Option<Arc<Run>>) {
        if self.recording().steps()[step.recorded].skipped {
            return (Basis::Skipped, None);
        } else if self.previous(step).is_none() {
            return (Basis::Start, None);
        }
        let printed = if self.has_shader(step) { Some(after) } else { None };
        if let Some(name) = self.recording().replayed_as(step.recorded)
            && let Some(replay) = replay_with(self.book.as_deref(), name, before, printed)
        {
            let run = Arc::new(replay.run.clone());
            return (Basis::Replayed(Box::new(replay)), Some(run));
        }
        (Basis::Observed, None)
    }
}

impl Fault {
    fn general(message: String) -> Self {
        Self { line: None, input_line: 0, message }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.input_line {
            0 => f.write_str(&self.message),
            line => write!(f, "Line {line}: {}", self.message),
        }
    }
}

fn faults_of(parsed: &Parsed) -> Vec<Fault> {
    if parsed.errors().next().is_none() {
        return Vec::new();
    }
    let mut lines = FxHashMap::default();
    for (id, function) in parsed.shader.bodies() {
        lines
            .extend(function.instrs_and_heads().map(|i| (function[i].line, Line::of_instr(id, i))));
    }
    let faults = parsed.errors().map(|error| Fault {
        line: lines.get(&error.line).copied(),
        input_line: error.line,
        message: error.message.clone(),
    });
    faults.collect()
}

/// What is wrong with a pass's result, also by the rules of the GPU that the pass was set up for.
fn broken_by(run: &Run) -> Vec<Invalid> {
    let is_for_agx = run.made_progress() && run.invocation.get("model") == Some("agx");
    if is_for_agx && validate(&run.before, Target::Agx).is_empty() {
        validate(&run.after, Target::Agx)
    } else {
        run.invalid.clone()
    }
}

impl Comparison {
    fn new(
        position: Position,
        diff: Diff,
        basis: Basis,
        run: Option<Arc<Run>>,
        mut faults: Vec<Fault>,
    ) -> Self {
        if let (Basis::Ran, Some(run)) = (&basis, &run) {
            faults.extend(broken_by(run).into_iter().map(|invalid| Fault {
                line: Some(Line::of_instr(invalid.function, invalid.instr)),
                ..Fault::general(invalid.message)
            }));
        }
        let faulty_lines = faults.iter().filter_map(|fault| fault.line).collect();
        let decisions = run.as_ref().map_or(&[][..], |run| &run.decisions);
        Self {
            refusals: decisions
                .iter()
                .filter(|decision| decision.outcome == Outcome::Refused)
                .count(),
            counts: diff.counts(),
            position,
            diff,
            basis,
            run,
            rewrites: 0,
            previous: None,
            rules: Vec::new(),
            inspection: None,
            faults,
            faulty_lines,
            users: Default::default(),
            lifetimes: Default::default(),
        }
    }

    pub fn shader(&self, side: Side) -> &Arc<Shader> {
        self.diff.shader(side)
    }

    pub fn users(&self, side: Side, function: FunctionId) -> &Users {
        let all = || self.shader(side).functions.values().map(|body| body.users()).collect();
        &self.users[side as usize].get_or_init(all)[function]
    }

    fn decision(&self, row: &Row) -> Option<&Decision> {
        let (function, instr) = row.before?.instr()?;
        self.run.as_ref()?.decision(function, instr)
    }

    pub fn is_refused(&self, row: &Row) -> bool {
        self.refusals > 0
            && self.decision(row).is_some_and(|decision| decision.outcome == Outcome::Refused)
    }

    pub fn has_error(&self, row: &Row) -> bool {
        row.after.is_some_and(|line| self.faulty_lines.contains(&line))
    }

    /// What there is to say about a row, the most telling first.
    pub fn statements(&self, row: &Row) -> Vec<Statement> {
        let (side, line) = row.line();
        let instr = line.instr().map(|(function, id)| &self.shader(side).functions[function][id]);
        if row.change == Change::Same
            && let Some(meaning) = instr.and_then(glossary::left_out)
        {
            return vec![Statement::Observed(meaning.into())];
        }
        let inspect = |wanted| {
            let there = row.side(wanted).or_else(|| self.diff.counterpart(side, line))?;
            Some(self.inspection.as_ref()?.explain(&self.diff, wanted, there)?.1)
        };
        let observed = || {
            let inspected = inspect(Side::Before).or_else(|| inspect(Side::After));
            Statement::Observed(inspected.unwrap_or_else(|| self.diff.account(side, line)))
        };
        let Some((run, decision)) = self.run.as_ref().zip(self.decision(row)) else {
            return match self.why_made(row) {
                Some(statement) => vec![statement],
                None if matches!(self.basis, Basis::Start) => Vec::new(),
                None => vec![observed()],
            };
        };
        let claim = match &self.basis {
            Basis::Replayed(replay) => Some(replay.claim(decision, &self.diff)),
            _ => None,
        };
        let decided = Statement::Decided(decision.outcome, claim, run.explain(decision));
        // A reason tells of new operands, but not of being swept up by another line's rewrite.
        let is_whole = decision.outcome == Outcome::Acted
            || matches!(row.change, Change::Same | Change::Changed);
        match claim {
            None | Some(Claim::Explained) if is_whole => vec![decided],
            _ => vec![observed(), decided],
        }
    }

    /// Our pass's reason for a new line, where that pass is known to have made it.
    fn why_made(&self, row: &Row) -> Option<Statement> {
        let claim = match &self.basis {
            Basis::Replayed(replay) if replay.agrees => Some(Claim::Explained),
            Basis::Ran => None,
            _ => return None,
        };
        Some(Statement::Decided(Outcome::Acted, claim, self.run.as_ref()?.explain_new(row.after?)?))
    }

    /// Finds a line of another comparison here, by way of the shaders that lie closest together.
    pub fn carried(&self, from: &Self, (side, line): (Side, Line)) -> Option<(Side, Line)> {
        let is_forward = from.position.step <= self.position.step;
        let (exit, entry) =
            if is_forward { (Side::After, Side::Before) } else { (Side::Before, Side::After) };
        let (side, line) = match from.diff.on_side(exit, (side, line)) {
            Some(line) => (exit, line),
            None => (side, line),
        };
        let is_shared = |&here: &Side| Arc::ptr_eq(self.shader(here), from.shader(side));
        match [entry, exit].into_iter().find(is_shared) {
            Some(here) => Some((here, line)),
            None => {
                let bridge = Diff::between(from.shader(side), self.shader(entry));
                Some((entry, bridge.counterpart(Side::Before, line)?))
            }
        }
    }

    /// Does the work that the first frame would otherwise do.
    pub fn prepare(&self) {
        thread::scope(|scope| {
            scope.spawn(|| [Side::Before, Side::After].map(|side| self.diff.printer(side)));
            if self.counts.added + self.counts.removed > 0 {
                self.diff.lineage();
            }
        });
    }

    /// What a sentence calls a line: `%7`, `@store_output`, `if` or `b3`.
    pub fn name(&self, (side, line): (Side, Line)) -> Option<String> {
        let shader = self.shader(side);
        match line {
            Line::Variable(id) => Some(shader.variables[id].name.to_string()),
            Line::Code(function, Item::Block(block)) => {
                Some(shader.functions[function].blocks[block].name())
            }
            Line::Code(function, Item::Instr(id)) => {
                Some(shader.functions[function][id].name().trim_start_matches("the ").into())
            }
            _ => None,
        }
    }

    pub fn is_intrinsic(&self, (side, line): (Side, Line)) -> bool {
        let instr = line.instr().map(|(function, id)| &self.shader(side).functions[function][id]);
        instr.is_some_and(|instr| instr.intrinsic().is_some())
    }

    /// Where a line is in the input, unless a pass made it here.
    pub fn input_line(&self, (side, line): (Side, Line)) -> Option<u32> {
        let (function, id) = line.instr()?;
        Some(self.shader(side).functions[function][id].line).filter(|&line| line > 0)
    }

    /// Where a value is defined and what reads it, whatever the step did.
    pub fn describe(&self, (side, line): (Side, Line)) -> Option<Sentence> {
        let (id, value) = line.instr()?;
        let function = &self.shader(side).functions[id];
        function[value].def?;
        let block = function.blocks[function.block_of(value)?].number;
        let mut users = self.users(side, id)[value].to_vec();
        users.dedup();
        let readers = if users.is_empty() {
            "nothing".into()
        } else {
            listed(users.iter().map(|&user| function[user].name()))
        };
        let name = function[value].name();
        let opcode = function[value].opcode();
        Some(Sentence {
            text: format!("{name} is defined by {opcode} in b{block}, and read by {readers}."),
            mentions: users.iter().take(4).map(|&user| (side, Line::of_instr(id, user))).collect(),
        })
    }
}
