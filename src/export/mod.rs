//! A shader or a finding as a C++ test for Mesa's `src/compiler/nir/tests/`.
//!
//! The test builds the shader with the `nir_builder` of Mesa 26.0. What a dump does not hold is a
//! marked line, and what cannot be built is refused.

mod alu;
mod body;
mod cpp;
mod deref;
mod header;
mod indices;
mod intrinsic;
mod memory;
mod output_check;
mod passes;
mod scopes;
mod shader;
mod tex;
mod types;
mod variables;

pub use cpp::{BLANK, is_identifier};
pub use passes::likely_runs;

use crate::bisect::{Finding, Symptom};
use crate::ir::Shader;
use crate::passes::{Invocation, Pass};
use cpp::CppWriter;
use output_check::OutputCheck;
use std::fmt;
use std::sync::Arc;

/// A C++ file with one test.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CppTest {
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
    /// The line of the input that is at fault, or 0.
    pub line: u32,
    pub cause: String,
}

/// A test that builds a shader, validates it, and then runs some C++ statements.
pub fn snapshot(shader: &Shader, statements: Option<&str>) -> Result<CppTest, Refusal> {
    let mut cpp = write_shader(shader)?;
    match statements {
        Some(statements) => cpp.lines(statements),
        None => cpp.fill_in("run a pass on b->shader, and check its result."),
    }
    finish(cpp, shader, "nir_snapshot_test", "shader")
}

/// A test that runs a pass on a finding's earlier snapshot, by `statements` if those are given.
pub fn finding(
    finding: &Finding,
    pass: Option<&str>,
    statements: Option<&str>,
) -> Result<CppTest, Refusal> {
    let mut cpp = write_shader(&finding.before)?;
    let check = match finding.symptom {
        Symptom::Invalid(_) => None,
        _ => Some(OutputCheck::of(finding)),
    };
    let expects_no_change = matches!(check, Some(Err(_)))
        && pass.is_some_and(|pass| leaves_unchanged(pass, &finding.before));
    if expects_no_change {
        cpp.line("const char *unchanged = nir_shader_as_str(b->shader, b->shader);");
    }
    match statements {
        Some(statements) => cpp.lines(statements),
        None => passes::write_run(&mut cpp, pass),
    }
    cpp.line("nir_validate_shader(b->shader, \"after the pass\");");
    let mut unchecked = None;
    if let Some(check) = check {
        cpp.empty_line();
        match check {
            Ok(check) => check.write(&mut cpp),
            Err(_) if expects_no_change => {
                cpp.comment("The pass has nothing to do in this shader.");
                cpp.line("EXPECT_STREQ(nir_shader_as_str(b->shader, b->shader), unchanged);");
            }
            Err(cause) => {
                cpp.fill_in(&format!(
                    "the code that the mended pass gives, which bin/nir-test-runner.py can write \
                     here. With the bug, {}. No output is checked, since {cause}.",
                    finding.symptom
                ));
                cpp.line("check_nir_string(NIR_REFERENCE_SHADER(R\"(");
                cpp.line(")\"));");
                unchecked = Some(cause);
            }
        }
    }
    let stem = pass.filter(|pass| passes::is_function(pass));
    let fixture = format!("{}_regression_test", stem.unwrap_or("nir"));
    Ok(CppTest { unchecked, ..finish(cpp, &finding.before, &fixture, "keeps_the_results")? })
}

/// Whether our own version of a pass, which has no settings to guess, leaves a shader alone.
fn leaves_unchanged(name: &str, shader: &Arc<Shader>) -> bool {
    let Some(pass) = Pass::named(name) else { return false };
    passes::needs_nothing(name)
        && Invocation::new(pass).run(shader).is_ok_and(|run| run.rewrites == 0)
}

/// Starts a test with the statements that build and validate a shader.
fn write_shader(shader: &Shader) -> Result<CppWriter, Refusal> {
    let mut cpp = CppWriter::default();
    shader::build(&mut cpp, shader)?;
    cpp.empty_line();
    cpp.line("nir_validate_shader(b->shader, \"as built\");");
    cpp.empty_line();
    Ok(cpp)
}

fn finish(cpp: CppWriter, shader: &Shader, fixture: &str, name: &str) -> Result<CppTest, Refusal> {
    let blanks = cpp.blanks;
    Ok(CppTest {
        text: cpp.into_file(fixture, &header::stage(shader)?, name),
        blanks,
        unchecked: None,
    })
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self { line: 0, cause }
    }
}

impl From<&str> for Refusal {
    fn from(cause: &str) -> Self {
        cause.to_string().into()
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
