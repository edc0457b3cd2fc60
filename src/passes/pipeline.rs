//! Sequences of passes, such as `cse,lower_tex(filter=tg4),repeat(copy_prop,dce)`.

use super::growth::ShaderSize;
use super::{Failure, Invocation, PASSES, Pass, Run, SyntaxError};
use crate::ir::Shader;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// How many rounds a `repeat` gets to reach its fixed point.
pub const MAX_ROUNDS: usize = 32;

/// Nested repeats multiply their rounds, so few levels are allowed.
const MAX_NESTING: usize = 3;

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Pipeline {
    pub entries: Vec<Entry>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Entry {
    Pass(Invocation),
    /// Runs again and again until a whole round changes nothing.
    Repeat(Pipeline),
}

impl Pipeline {
    /// Every pass in the pipeline, inside repeats too.
    pub fn invocations_mut(&mut self) -> Vec<&mut Invocation> {
        let mut invocations = Vec::new();
        for entry in &mut self.entries {
            match entry {
                Entry::Pass(invocation) => invocations.push(invocation),
                Entry::Repeat(body) => invocations.extend(body.invocations_mut()),
            }
        }
        invocations
    }

    /// The runs in order, and what ended them early. A run whose output is invalid is the last.
    pub fn run(&self, shader: &Arc<Shader>) -> (Vec<Run>, Option<Failure>) {
        let mut runs = Vec::new();
        let failure = self.run_each(shader, &mut |run| runs.push(run)).err();
        (runs, failure)
    }

    /// Hands over each run as it ends, and gives the final shader.
    pub fn run_each(
        &self,
        shader: &Arc<Shader>,
        each: &mut dyn FnMut(Run),
    ) -> Result<Arc<Shader>, Failure> {
        Runner { each, work: 0 }.pipeline(self, shader.clone())
    }
}

struct Runner<'a> {
    each: &'a mut dyn FnMut(Run),
    /// The sizes of the shaders that all runs so far have given, added up.
    work: u64,
}

impl Runner<'_> {
    fn pipeline(
        &mut self,
        pipeline: &Pipeline,
        mut shader: Arc<Shader>,
    ) -> Result<Arc<Shader>, Failure> {
        for entry in &pipeline.entries {
            shader = match entry {
                Entry::Pass(invocation) => self.pass(invocation, &shader)?,
                Entry::Repeat(body) => self.repeat(body, shader)?,
            };
        }
        Ok(shader)
    }

    fn pass(
        &mut self,
        invocation: &Invocation,
        shader: &Arc<Shader>,
    ) -> Result<Arc<Shader>, Failure> {
        let run = invocation.run(shader)?;
        let result = match run.failure() {
            Some(failure) => Err(failure),
            None => Ok(run.after.clone()),
        };
        self.work += ShaderSize::of(&run.after).total();
        (self.each)(run);
        result
    }

    fn repeat(&mut self, body: &Pipeline, mut shader: Arc<Shader>) -> Result<Arc<Shader>, Failure> {
        let failure = |message| Failure { step: format!("repeat({body})"), message };
        let max_work = ShaderSize::of(&shader).work_limit();
        for _ in 0..MAX_ROUNDS {
            if self.work > max_work {
                return Err(failure(format!(
                    "is stopped: the pipeline has gone through more than {max_work} instructions, \
                     the limit for this shader"
                )));
            }
            let next = self.pipeline(body, shader.clone())?;
            if Arc::ptr_eq(&next, &shader) {
                return Ok(shader);
            }
            shader = next;
        }
        Err(failure(format!("still changes the shader after {MAX_ROUNDS} rounds")))
    }
}

impl FromStr for Pipeline {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let mut parser = PipelineParser { rest: text };
        let pipeline = parser.pipeline(0)?;
        if parser.rest.trim().is_empty() { Ok(pipeline) } else { Err(parser.expected("`,`")) }
    }
}

struct PipelineParser<'a> {
    rest: &'a str,
}

impl<'a> PipelineParser<'a> {
    fn pipeline(&mut self, depth: usize) -> Result<Pipeline, SyntaxError> {
        let mut entries = vec![self.entry(depth)?];
        while self.take(',') {
            entries.push(self.entry(depth)?);
        }
        Ok(Pipeline { entries })
    }

    fn entry(&mut self, depth: usize) -> Result<Entry, SyntaxError> {
        let name = self.word("the name of a pass")?;
        if name != "repeat" {
            return self.invocation(name).map(Entry::Pass);
        }
        if depth == MAX_NESTING {
            return Err(SyntaxError(format!("repeat nests at most {MAX_NESTING} deep")));
        }
        self.require('(', "`(` after repeat")?;
        let body = self.pipeline(depth + 1)?;
        self.require(')', "`,` or `)`")?;
        Ok(Entry::Repeat(body))
    }

    fn invocation(&mut self, name: &str) -> Result<Invocation, SyntaxError> {
        let Some(pass) = Pass::named(name) else {
            let names = Vec::from_iter(PASSES.iter().map(|pass| pass.name)).join(", ");
            return Err(SyntaxError(format!("there is no pass `{name}`; the passes are {names}")));
        };
        let mut invocation = Invocation::new(pass);
        if self.take('(') && !self.take(')') {
            loop {
                let key = self.word("the name of an option")?;
                let value = if self.take('=') { self.word("a value")? } else { "true" };
                invocation.set(key, value)?;
                if !self.take(',') {
                    break;
                }
            }
            self.require(')', "`,` or `)`")?;
        }
        Ok(invocation)
    }

    fn word(&mut self, what: &str) -> Result<&'a str, SyntaxError> {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_+-.".contains(c));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        if word.is_empty() { Err(self.expected(what)) } else { Ok(word) }
    }

    /// Consumes a punctuation mark if it comes next.
    fn take(&mut self, mark: char) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(mark) else { return false };
        self.rest = rest;
        true
    }

    fn require(&mut self, mark: char, what: &str) -> Result<(), SyntaxError> {
        if self.take(mark) { Ok(()) } else { Err(self.expected(what)) }
    }

    fn expected(&self, what: &str) -> SyntaxError {
        let next: String = self.rest.trim().chars().take(20).collect();
        SyntaxError(if next.is_empty() {
            format!("expected {what} at the end of the pipeline")
        } else {
            format!("expected {what} before `{}`", next.escape_debug())
        })
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let entries: Vec<_> = self.entries.iter().map(Entry::to_string).collect();
        f.write_str(&entries.join(","))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pass(invocation) => invocation.fmt(f),
            Self::Repeat(body) => write!(f, "repeat({body})"),
        }
    }
}
