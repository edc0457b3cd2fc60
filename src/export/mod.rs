//! A shader or a finding as a C++ test for Mesa's `src/compiler/nir/tests/`.
//!
//! The test builds the shader with the `nir_builder` of Mesa 26.0. What a dump does not hold is a
//! marked line, and what cannot be built is refused.

mod alu;
mod body;
mod check;
mod deref;
mod header;
mod indices;
mod intrinsic;
mod memory;
mod passes;
mod scopes;
mod shader;
mod source;
mod tex;
mod types;
mod variables;

pub use passes::likely_runs;
pub use source::BLANK;

use crate::bisect::{Finding, Symptom};
use crate::ir::Shader;
use crate::passes::{Invocation, Pass};
use check::OutputCheck;
use source::Source;
use std::fmt;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Test {
    pub text: String,
    /// How many lines are marked for the reader to complete.
    pub blanks: usize,
    /// Why the test of a finding has no check, but a blank in its place.
    pub unchecked: Option<String>,
}

/// Why a shader cannot be exported.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// Of the input, or 0.
    pub line: u32,
    pub cause: String,
}

/// A test that builds a shader, validates it, and then runs some C++ statements.
pub fn snapshot(shader: &Shader, statements: Option<&str>) -> Result<Test, Refusal> {
    let mut source = built(shader)?;
    match statements {
        Some(statements) => statements.lines().for_each(|line| source.line(line)),
        None => source.blank("run a pass on b->shader, and check its result."),
    }
    finish(source, shader, "nir_snapshot_test", "shader")
}

/// A test that runs a pass on a finding's earlier snapshot, by `statements` if those are given.
pub fn finding(
    finding: &Finding,
    pass: Option<&str>,
    statements: Option<&str>,
) -> Result<Test, Refusal> {
    let mut source = built(&finding.before)?;
    let check = match finding.symptom {
        Symptom::Invalid(_) => None,
        _ => Some(OutputCheck::of(finding)),
    };
    let must_stay = matches!(check, Some(Err(_))) && pass.is_some_and(|own| is_idle(own, finding));
    if must_stay {
        source.line("const char *unchanged = nir_shader_as_str(b->shader, b->shader);");
    }
    match statements {
        Some(statements) => statements.lines().for_each(|line| source.line(line)),
        None => passes::write_run(&mut source, pass),
    }
    source.line("nir_validate_shader(b->shader, \"after the pass\");");
    let mut unchecked = None;
    if let Some(check) = check {
        source.gap();
        match check {
            Ok(check) => check.write(&mut source),
            Err(_) if must_stay => {
                source.comment("The pass has nothing to do in this shader.");
                source.line("EXPECT_STREQ(nir_shader_as_str(b->shader, b->shader), unchanged);");
            }
            Err(cause) => {
                source.blank(&format!(
                    "the code that the mended pass gives, which bin/nir-test-runner.py can write \
                     here. With the bug, {}. No output is checked, since {cause}.",
                    finding.symptom
                ));
                source.line("check_nir_string(NIR_REFERENCE_SHADER(R\"(");
                source.line(")\"));");
                unchecked = Some(cause);
            }
        }
    }
    let stem = pass.filter(|pass| passes::is_function(pass));
    let fixture = format!("{}_regression_test", stem.unwrap_or("nir"));
    Ok(Test { unchecked, ..finish(source, &finding.before, &fixture, "keeps_the_results")? })
}

/// Whether our own version of a pass, which has no settings to guess, leaves the shader alone.
fn is_idle(pass: &str, finding: &Finding) -> bool {
    let own = Pass::named(pass).filter(|_| passes::needs_nothing(pass));
    own.is_some_and(|own| {
        Invocation::new(own).run(&finding.before).is_ok_and(|run| run.rewrites == 0)
    })
}

fn built(shader: &Shader) -> Result<Source, Refusal> {
    let mut source = Source::default();
    shader::build(&mut source, shader)?;
    source.gap();
    source.line("nir_validate_shader(b->shader, \"as built\");");
    source.gap();
    Ok(source)
}

fn finish(source: Source, shader: &Shader, fixture: &str, name: &str) -> Result<Test, Refusal> {
    let blanks = source.blanks;
    Ok(Test {
        text: source.into_file(fixture, &header::stage(shader)?, name),
        blanks,
        unchecked: None,
    })
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self { line: 0, cause }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.cause),
            line => write!(f, "line {line}: {}", self.cause),
        }
    }
}

impl std::error::Error for Refusal {}
