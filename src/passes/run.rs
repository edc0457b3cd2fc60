//! Runs one pass: checks what goes in and what comes out, and gathers the decisions.

use super::decision::Skipped;
use super::growth::ShaderSize;
use super::options::LIMIT;
use super::replay::RecordedResult;
use super::rewriter::RunRecord;
use super::{Candidate, Decision, Invocation, Reason, Rewriter, Words};
use crate::ir::{
    Cfg, Function, FunctionId, InstrId, Invalid, Shader, Table, Target, Users, validate,
};
use crate::print::{Line, Sentence, Side};
use crate::rules::{Rewrite, RuleUsage};
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// One pass applied to one shader. Ids mean the same before and after.
#[derive(Clone, Debug)]
pub struct Run {
    pub invocation: Invocation,
    pub before: Arc<Shader>,
    /// The same `Arc` as `before` if nothing was rewritten.
    pub after: Arc<Shader>,
    /// A decision for each instruction, `if` and loop of `before`, in program order.
    pub decisions: Vec<Decision>,
    /// How many rewrites the pass made. Any smaller `limit` stops the pass partway.
    pub rewrites: usize,
    /// Where the last rewrite was made.
    pub last_rewrite: Option<(FunctionId, InstrId)>,
    /// What `preamble` weighed, in program order. Empty for other passes.
    pub candidates: Vec<Candidate>,
    /// What is wrong with `after`.
    pub invalid: Vec<Invalid>,
    /// For a recorded step: Mesa's own result, whose names and lines the sentences then use.
    pub(super) recorded: Option<Arc<RecordedResult>>,
    pub(crate) rewrites_by_rule: Vec<Rewrite>,
    /// The index of each instruction in `decisions`.
    positions: FxHashMap<(FunctionId, InstrId), usize>,
    /// The reasons that the pass gave for instructions that it made.
    new_instr_reasons: FxHashMap<(FunctionId, InstrId), Arc<dyn Reason>>,
    /// Side tables of `before`, which only sentences need.
    analyses: OnceLock<Arc<Table<FunctionId, Analyses>>>,
}

#[derive(Debug)]
pub(super) struct Analyses {
    pub users: Users,
    pub cfg: Cfg,
}

/// A step that could not do its job.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Failure {
    /// The step, as a pipeline spells it.
    pub step: String,
    pub message: String,
}

impl Invocation {
    /// Fails on invalid input. Invalid output is no failure here: see [`Run::failure`].
    pub fn run(&self, shader: &Arc<Shader>) -> Result<Run, Failure> {
        if let Some(fault) = validate(shader, Target::Any).first() {
            return Err(self.failure(format!("needs valid IR, but {}", message_with_line(fault))));
        }
        let limit = self.number(&LIMIT).map(|limit| limit as usize);
        let mut trace =
            RunRecord { limit, room: ShaderSize::of(shader).room(), ..RunRecord::default() };
        let mut output = Shader::clone(shader);
        for (id, _) in shader.bodies() {
            let mut rewriter = Rewriter::new(shader, &mut output, id, &mut trace);
            (self.pass().run)(&mut rewriter, self).map_err(|message| self.failure(message))?;
            rewriter.finish();
        }
        let decisions = decisions(shader, &mut trace);
        let (after, invalid) = if trace.rewrites == 0 {
            (shader.clone(), Vec::new())
        } else {
            let invalid = validate(&output, Target::Any);
            (Arc::new(output), invalid)
        };
        Ok(Run {
            invocation: self.clone(),
            before: shader.clone(),
            after,
            positions: decisions.iter().map(|d| (d.function, d.instr)).zip(0..).collect(),
            decisions,
            new_instr_reasons: trace.reasons,
            rewrites: trace.rewrites,
            last_rewrite: trace.last_rewrite,
            candidates: trace.candidates,
            invalid,
            rewrites_by_rule: trace.rewrites_by_rule,
            recorded: None,
            analyses: OnceLock::new(),
        })
    }

    fn failure(&self, message: String) -> Failure {
        Failure { step: self.to_string(), message }
    }
}

fn decisions(shader: &Shader, trace: &mut RunRecord) -> Vec<Decision> {
    let skipped: Arc<dyn Reason> =
        Arc::new(if trace.stopped { Skipped::Limit } else { Skipped::OutOfScope });
    let mut decisions = Vec::new();
    for (id, function) in shader.bodies() {
        for instr in function.instrs_and_heads() {
            let reason = trace.reasons.remove(&(id, instr)).unwrap_or_else(|| skipped.clone());
            decisions.push(Decision::new(id, instr, reason));
        }
    }
    decisions
}

fn message_with_line(fault: &Invalid) -> String {
    match fault.line {
        0 => fault.message.clone(),
        line => format!("{} (line {line})", fault.message),
    }
}

impl Run {
    pub fn made_progress(&self) -> bool {
        self.rewrites > 0
    }

    pub fn decision(&self, function: FunctionId, instr: InstrId) -> Option<&Decision> {
        self.decisions.get(*self.positions.get(&(function, instr))?)
    }

    pub fn explain(&self, decision: &Decision) -> Sentence {
        Words::sentence(self, decision)
    }

    /// Why the pass made a line of its result, or of Mesa's for a recorded step, if it says.
    pub(crate) fn explain_new(&self, mut line: Line) -> Option<Sentence> {
        if self.new_instr_reasons.is_empty() {
            return None;
        }
        if let Some(recorded) = &self.recorded {
            line = recorded.diff(&self.after).counterpart(Side::After, line)?;
        }
        let (function, id) = line.instr()?;
        let reason = self.new_instr_reasons.get(&(function, id))?.clone();
        Some(self.explain(&Decision::new(function, id, reason)))
    }

    /// The algebraic rules that the run used.
    #[doc(hidden)]
    pub fn tallies(&self) -> Vec<RuleUsage> {
        let rewrites = self.rewrites_by_rule.iter().map(|rewrite| (rewrite, rewrite.function));
        RuleUsage::of(rewrites, &self.after)
    }

    /// The first fault of the output, if it has any.
    pub fn failure(&self) -> Option<Failure> {
        let fault = message_with_line(self.invalid.first()?);
        Some(self.invocation.failure(format!("made invalid IR: {fault}")))
    }

    pub(super) fn analyses(&self, function: FunctionId) -> &Analyses {
        let analyse =
            |function: &Function| Analyses { users: function.users(), cfg: Cfg::of(function) };
        let analyse_all = || Arc::new(self.before.functions.values().map(analyse).collect());
        &self.analyses.get_or_init(analyse_all)[function]
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.step, self.message)
    }
}

impl std::error::Error for Failure {}
