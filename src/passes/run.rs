//! Runs one pass: checks what goes in and what comes out, and gathers the decisions.

use super::decision::Skipped;
use super::growth::ShaderSize;
use super::options::LIMIT;
use super::replay::Recorded;
use super::rewriter::Trace;
use super::{Candidate, Decision, Invocation, Reason, Rewriter, Words};
use crate::ir::{
    Cfg, Function, FunctionId, InstrId, Invalid, Shader, Table, Target, Users, validate,
};
use crate::print::{Line, Sentence, Side};
use crate::rules::{Rewrite, Tally};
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
    /// One for each instruction, `if` and loop of `before`, in program order.
    pub decisions: Vec<Decision>,
    /// How many rewrites it made. Any smaller `limit` stops it partway.
    pub rewrites: usize,
    /// Where the last rewrite was made.
    pub last_rewrite: Option<(FunctionId, InstrId)>,
    /// What `preamble` weighed, in program order. Empty for other passes.
    pub candidates: Vec<Candidate>,
    /// What is wrong with `after`.
    pub invalid: Vec<Invalid>,
    /// For a recorded step: Mesa's own result, whose names and lines the sentences then use.
    pub(super) recorded: Option<Arc<Recorded>>,
    pub(crate) rewrites_by_rule: Vec<Rewrite>,
    positions: FxHashMap<(FunctionId, InstrId), usize>,
    /// The reasons that the pass gave for instructions that it made.
    made: FxHashMap<(FunctionId, InstrId), Arc<dyn Reason>>,
    /// Side tables of `before`, which only sentences need.
    analyses: OnceLock<Arc<Table<FunctionId, (Users, Cfg)>>>,
}

/// A step that could not do its job.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Failure {
    /// As a pipeline spells it.
    pub step: String,
    pub message: String,
}

impl Invocation {
    /// Fails on invalid input. Invalid output is no failure here: see [`Run::failure`].
    pub fn run(&self, shader: &Arc<Shader>) -> Result<Run, Failure> {
        if let Some(fault) = validate(shader, Target::Any).first() {
            return Err(self.failure(format!("needs valid IR, but {}", located(fault))));
        }
        let limit = self.number(&LIMIT).map(|limit| limit as usize);
        let mut trace = Trace { limit, room: ShaderSize::of(shader).room(), ..Trace::default() };
        let mut output = Shader::clone(shader);
        for (id, _) in shader.bodies() {
            let mut rewriter = Rewriter::new(shader, &mut output, id, &mut trace);
            (self.pass().run)(&mut rewriter, self).map_err(|message| self.failure(message))?;
            rewriter.finish();
        }
        let decisions = decisions(shader, &mut trace);
        let (invalid, after) = match trace.rewrites {
            0 => (Vec::new(), shader.clone()),
            _ => (validate(&output, Target::Any), Arc::new(output)),
        };
        Ok(Run {
            invocation: self.clone(),
            before: shader.clone(),
            after,
            positions: decisions.iter().map(|d| (d.function, d.instr)).zip(0..).collect(),
            decisions,
            made: trace.reasons,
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

fn decisions(shader: &Shader, trace: &mut Trace) -> Vec<Decision> {
    let skipped: Arc<dyn Reason> =
        Arc::new(if trace.stopped { Skipped::Limit } else { Skipped::OutOfScope });
    let instrs = shader
        .bodies()
        .flat_map(|(id, function)| function.instrs_and_heads().map(move |instr| (id, instr)));
    let decide = |(function, instr)| {
        let reason = trace.reasons.remove(&(function, instr)).unwrap_or_else(|| skipped.clone());
        Decision::new(function, instr, reason)
    };
    instrs.map(decide).collect()
}

fn located(fault: &Invalid) -> String {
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
        if self.made.is_empty() {
            return None;
        }
        if let Some(recorded) = &self.recorded {
            line = recorded.diff(&self.after).counterpart(Side::After, line)?;
        }
        let (function, id) = line.instr()?;
        Some(self.explain(&Decision::new(function, id, self.made.get(&(function, id))?.clone())))
    }

    /// The algebraic rules that it used.
    #[doc(hidden)]
    pub fn tallies(&self) -> Vec<Tally> {
        let rewrites = self.rewrites_by_rule.iter().map(|rewrite| (rewrite, rewrite.function));
        Tally::of(rewrites, &self.after)
    }

    /// The first fault of the output, if it has any.
    pub fn failure(&self) -> Option<Failure> {
        let fault = located(self.invalid.first()?);
        Some(self.invocation.failure(format!("made invalid IR: {fault}")))
    }

    pub(super) fn analyses(&self, function: FunctionId) -> &(Users, Cfg) {
        let analyse = |function: &Function| (function.users(), Cfg::of(function));
        let all = || Arc::new(self.before.functions.values().map(analyse).collect());
        &self.analyses.get_or_init(all)[function]
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.step, self.message)
    }
}

impl std::error::Error for Failure {}
