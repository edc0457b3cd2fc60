//! Reads one dump line by line, so that a bad line costs only itself.

use crate::body::{BodyLine, BodyReader};
use crate::call::restore_spaced_callees;
use crate::cleaning::cleaned;
use crate::declaration::{field, function, stage, variable};
use crate::instruction::destination;
use crate::syntax::{LineResult, SyntaxError, fail};
use crate::{MAX_LINE, MAX_SNAPSHOT};
use crate::{mistakes, omissions, quote};
use memchr::memmem::find;
use nirscope_core::ir::{
    Declaration, Deref, Function, Id, Release, Shader, Stage, Target, VarId, Variable, validate,
};
use nirscope_core::log::{Diagnostic, Parsed, Problem};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::sync::Arc;

/// The most lines that are read. Memory grows with the number of lines, however short they are.
const MAX_LINES: usize = 500_000;

/// After this many unreadable lines, a snapshot is given up.
const MAX_UNREADABLE: usize = 100;

/// Reads and validates one dump. It gives what it could read even if there are errors.
pub fn parse(text: &str) -> Parsed {
    parse_at(text.as_bytes(), 1)
}

/// Like [`parse`], for a dump that starts at some line of a larger file.
pub fn parse_at(bytes: &[u8], first_line: u32) -> Parsed {
    read(bytes, first_line, None)
}

/// Reads a person's edit of `original`, and so takes anything unusual and new as a mistake.
#[doc(hidden)]
pub fn parse_edit(text: &str, original: &Shader) -> Parsed {
    read(text.as_bytes(), 1, Some(original))
}

fn read(bytes: &[u8], first_line: u32, original: Option<&Shader>) -> Parsed {
    let mut reader = DumpReader {
        shader: Shader::new(Stage::Unknown),
        original,
        diagnostics: Vec::new(),
        inference_errors: Vec::new(),
        variables: FxHashMap::default(),
        body: None,
        line: first_line,
        remaining_bytes: bytes.len(),
        unreadable_lines: 0,
        ends_in_gap: false,
        has_annotations: find(bytes, b"error: ").is_some() || find(bytes, b"(pass_flags").is_some(),
        has_short_forms: false,
        lacks_preds: find(bytes, b"preds:").is_none(),
    };
    if bytes.len() > MAX_SNAPSHOT || has_too_many_lines(bytes) {
        let message = "the snapshot is larger than the limit of 64 MiB or 500,000 lines";
        reader.report(Problem::Unreadable, message);
        return reader.finish();
    }
    let cleaned = cleaned(bytes);
    let bytes = cleaned.as_deref().unwrap_or(bytes);
    let text = match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => String::from_utf8_lossy(bytes),
    };
    let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    let mut start = 0;
    for (end, number) in line_ends.zip(first_line..=u32::MAX) {
        let line = &text[start..end];
        start = end + 1;
        reader.remaining_bytes = reader.remaining_bytes.saturating_sub(line.len());
        let line = line.trim_ascii();
        if !line.is_empty() && reader.unreadable_lines < MAX_UNREADABLE {
            reader.line = number;
            reader.read_and_recover(line);
        }
    }
    reader.finish()
}

fn has_too_many_lines(bytes: &[u8]) -> bool {
    bytes.len() > MAX_LINES && memchr::memchr_iter(b'\n', bytes).count() > MAX_LINES
}

struct DumpReader<'a> {
    shader: Shader,
    /// The shader that the text is an edit of.
    original: Option<&'a Shader>,
    diagnostics: Vec<Diagnostic>,
    /// What a person has left out, and could not be inferred.
    inference_errors: Vec<Diagnostic>,
    variables: FxHashMap<SmolStr, VarId>,
    /// The function being read.
    body: Option<BodyReader>,
    /// The number of the line being read.
    line: u32,
    remaining_bytes: usize,
    unreadable_lines: usize,
    /// The last line was a `...` among the declarations.
    ends_in_gap: bool,
    /// Some line may end in an error from Mesa's validator, or in its pass flags.
    has_annotations: bool,
    /// Some line has a form that Mesa never prints.
    has_short_forms: bool,
    /// The dump is no excerpt, yet has none of Mesa's comments that list a block's predecessors.
    lacks_preds: bool,
}

impl DumpReader<'_> {
    fn report(&mut self, problem: Problem, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::new(problem, self.line, message));
    }

    /// Reads a line and its annotations. If it cannot be read, it is reported and kept as text.
    fn read_and_recover(&mut self, line: &str) {
        let (line, mesa_error) =
            if self.has_annotations { split_annotations(line) } else { (line, None) };
        if line.len() > MAX_LINE {
            self.report(Problem::Unreadable, "the line is longer than the limit of 4 MiB");
            return;
        }
        if !line.is_empty()
            && let Err(nom::Err::Error(error) | nom::Err::Failure(error)) = self.read_line(line)
        {
            match &self.body {
                Some(body) if omissions::is_shorthand(&body.builder, line) => self.leave_out(line),
                _ => self.reject(line, &error),
            }
        }
        if let Some(error) = mesa_error {
            self.record_mesa_error(error);
        }
    }

    fn read_line<'a>(&mut self, line: &'a str) -> LineResult<'a> {
        let follows_gap = std::mem::take(&mut self.ends_in_gap);
        let is_truncated_declaration = line.starts_with("decl_") && line.ends_with("...");
        if is_truncated_declaration || (self.body.is_none() && quote::is_ellipsis(line)) {
            self.ends_in_gap = true;
            return Ok(());
        }
        if self.body.is_none() && self.starts_excerpt(line) {
            self.open_function("main").set_headless();
            if follows_gap {
                self.read_code("...")?;
            }
            return self.read_code(line);
        }
        if let Some(rest) = line.strip_prefix("decl_var ") {
            return self.read_variable(rest);
        }
        let Some(body) = &mut self.body else { return self.read_top_level(line) };
        if let Some(name) = line.strip_prefix("preamble ") {
            body.builder.function.preamble = Some(name.into());
            return Ok(());
        }
        self.read_code(line)
    }

    /// Reads what follows `decl_var`.
    fn read_variable<'a>(&mut self, input: &'a str) -> LineResult<'a> {
        let owner = self.body.as_ref().map(|body| body.id);
        let variable = variable(input, owner.is_some())?;
        self.has_short_forms |= variable.declaration == Some(Declaration::default());
        let name = variable.name.clone();
        // The name would mean one variable above this line and another below it.
        if self.variables.contains_key(&name) && self.follows_code() {
            return fail(input, "a new name, or the declaration before the code");
        }
        let id = self.shader.variables.push(Variable { owner, ..variable });
        self.variables.insert(name, id);
        Ok(())
    }

    /// Reads a line outside any function, other than a variable's declaration.
    fn read_top_level<'a>(&mut self, line: &'a str) -> LineResult<'a> {
        let is_comment = line.starts_with("//");
        if let Some(rest) = line.strip_prefix("decl_function ") {
            let (name, signature) = function(rest);
            if !signature.contains(" params)") && !signature.contains("returning") {
                self.shader.release = Release::Mesa25;
            }
            self.shader.functions.push(Function::new(name, signature));
        } else if let Some(rest) = line.strip_prefix("impl ") {
            let Some(name) = rest.strip_suffix('{') else {
                return fail(&rest[rest.len()..], "`{`");
            };
            self.open_function(name.trim_ascii());
        } else if let Some(stage) = stage(line) {
            self.shader.stage = stage;
        } else if !self.shader.functions.is_empty() {
            if !is_comment {
                return fail(line, "`decl_function`");
            }
        } else if !self.shader.variables.is_empty() {
            return fail(line, "`decl_var` or `decl_function`");
        } else if !is_comment {
            if line.starts_with("source_blake3") {
                self.shader.release = Release::Mesa25;
            }
            self.shader.header.push(field(line));
        }
        Ok(())
    }

    /// Whether a line outside any `impl` is code.
    fn starts_excerpt(&self, line: &str) -> bool {
        let is_top_level = ["decl_var ", "decl_function ", "impl ", "//"]
            .iter()
            .any(|start| line.starts_with(start));
        !is_top_level
            && !quote::is_field(line.as_bytes())
            && self.shader.bodies().next().is_none()
            && quote::kind(line).is_some()
    }

    fn follows_code(&self) -> bool {
        match &self.body {
            Some(body) => !body.builder.function.arena().is_empty(),
            None => !self.shader.functions.is_empty(),
        }
    }

    /// Starts the body of the function that was declared last, or else of a new function.
    fn open_function(&mut self, name: &str) -> &mut BodyReader {
        let functions = &mut self.shader.functions;
        let last_declared = functions.iter().next_back();
        let id = match last_declared {
            Some((id, function)) if function.name == name && function.layout.is_empty() => id,
            _ => functions.push(Function::new(name, "(0 params)")),
        };
        // Where there are many functions, most are small.
        let expected_lines = (self.remaining_bytes / 64).min(256) / (1 + id.index() / 8);
        self.body.insert(BodyReader::new(id, functions[id].clone(), expected_lines))
    }

    /// Reads a line of the open function.
    fn read_code<'a>(&mut self, line: &'a str) -> LineResult<'a> {
        let Some(body) = &mut self.body else { return Ok(()) };
        let mut resolve = |name: &str, deref: &mut Deref| {
            resolve_variable(&mut self.shader, &mut self.variables, name, deref)
        };
        body.builder.line = self.line;
        match body.read(line, &mut resolve)? {
            BodyLine::Instr(id) => {
                let instr = &body.builder.function[id];
                let is_by_hand = self.original.is_some() || self.has_short_forms || body.is_by_hand;
                if let Some(opcode) = mistakes::unknown_opcode(instr) {
                    let mut message =
                        format!("`{}` is an unknown opcode, so it is left alone", instr.opcode());
                    // A dump with Mesa's header is more likely new than misspelt.
                    if self.shader.header.is_empty()
                        && self.diagnostics.len() < MAX_UNREADABLE
                        && let Some(suggestion) = mistakes::similar_opcodes(&opcode)
                    {
                        message = format!("{message}. {suggestion}");
                    }
                    self.report(Problem::UnknownOpcode, message);
                } else if is_by_hand && let Some(message) = mistakes::stale_decimal(line, instr) {
                    self.report(Problem::Mistake, message);
                }
            }
            BodyLine::Structure => {}
            BodyLine::IncompleteIntrinsic => self.leave_out(line),
            BodyLine::End => self.close_function(),
        }
        Ok(())
    }

    fn close_function(&mut self) {
        let Some(body) = self.body.take() else { return };
        self.has_short_forms |= body.is_by_hand;
        self.lacks_preds &= !body.builder.is_excerpt;
        let id = body.id;
        let (function, errors) = body.finish();
        self.shader.functions[id] = function;
        self.inference_errors.extend(errors);
    }

    /// Reports a line of shorthand, and keeps it as a comment.
    fn leave_out(&mut self, line: &str) {
        if let Some(body) = &mut self.body {
            omissions::leave_out(&mut body.builder, line);
        }
        self.report(
            Problem::Incomplete,
            "this is not a whole instruction as Mesa prints one, so it counts as left out",
        );
    }

    /// Reports an unreadable line, and keeps it as an unknown instruction.
    fn reject(&mut self, line: &str, error: &SyntaxError) {
        let column = (error.rest.as_ptr() as usize).wrapping_sub(line.as_ptr() as usize);
        let message =
            self.common_mistake(line).unwrap_or_else(|| format!("expected {}", error.expected));
        self.diagnostics.push(Diagnostic {
            excerpt: Some((line.into(), column.min(line.len()))),
            ..Diagnostic::new(Problem::Unreadable, self.line, message)
        });
        if let Some(body) = &mut self.body {
            body.keep_unreadable(line);
        }
        self.unreadable_lines += 1;
        if self.unreadable_lines == MAX_UNREADABLE {
            self.report(Problem::Unreadable, "100 lines are unreadable, so the rest is skipped");
        }
    }

    /// A better message for an unreadable line of code than what the grammar expected.
    fn common_mistake(&self, line: &str) -> Option<String> {
        let body = self.body.as_ref()?;
        let (_, dest) = destination(line).ok()?;
        match body.earlier_definition(dest) {
            Some(first) => Some(mistakes::second_assignment(first)),
            None => mistakes::in_line(line),
        }
    }

    /// Attaches an error from Mesa's validator to the instruction before it, if there is one.
    fn record_mesa_error(&mut self, error: &str) {
        let mut line = self.line;
        if let Some(body) = &mut self.body
            && let Some(instr) = body.builder.last_instr_mut()
        {
            instr.notes.get_or_insert_default().errors.push(error.into());
            line = instr.line;
        }
        let message = format!("Mesa's validator: {error}");
        self.diagnostics.push(Diagnostic::new(Problem::Reported, line, message));
    }

    /// Whether a person seems to have written or edited the text.
    fn is_by_hand(&self) -> bool {
        // Whoever trims a dump of Mesa's for a paste drops its declarations first.
        let has_declarations =
            || self.shader.variables.values().any(|variable| variable.declaration.is_some());
        self.original.is_some() || self.has_short_forms || (self.lacks_preds && has_declarations())
    }

    /// Adds the mistakes of a shader that a person has written. Each replaces the warning about an
    /// unknown opcode on its line.
    fn report_mistakes(&mut self) {
        for mistake in mistakes::review(&self.shader, self.original) {
            self.diagnostics.retain(|earlier| {
                earlier.problem != Problem::UnknownOpcode || earlier.line != mistake.line
            });
            self.diagnostics.push(mistake);
        }
    }

    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    fn check_shader(&mut self) {
        if self.is_by_hand() {
            self.report_mistakes();
        }
        // A size is inferred from the lines around it, so one mistake would bring many errors.
        if !self.has_errors() {
            self.diagnostics.append(&mut self.inference_errors);
        }
        if self.has_short_forms && self.has_errors() {
            return;
        }
        for invalid in validate(&self.shader, Target::Any) {
            self.diagnostics.push(Diagnostic::new(Problem::Invalid, invalid.line, invalid.message));
        }
    }

    fn finish(mut self) -> Parsed {
        let is_cut_short = match &self.body {
            Some(body) => !body.builder.is_excerpt,
            None => self.shader.functions.is_empty() && !self.ends_in_gap,
        };
        self.close_function();
        restore_spaced_callees(&mut self.shader);
        if is_cut_short {
            // The last line is then most likely truncated, which needs no error of its own.
            self.diagnostics.pop_if(|last| last.line == self.line && last.excerpt.is_some());
            self.report(Problem::CutShort, "the snapshot is cut short here");
        } else if self.shader.bodies().next().is_none() {
            self.report(Problem::Incomplete, "the snapshot has declarations, but no code");
        } else {
            self.check_shader();
        }
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.line);
        Parsed { shader: Arc::new(self.shader), diagnostics: self.diagnostics }
    }
}

/// Splits a line into its code and the error from Mesa's validator. Pass flags are dropped.
fn split_annotations(line: &str) -> (&str, Option<&str>) {
    let (code, error) = match line.split_once("error: ") {
        Some((code, error)) => (code.trim_end_matches([' ', '\t', '/']), Some(error)),
        None => (line, None),
    };
    match code.rsplit_once("(pass_flags") {
        Some((code, _)) => (code.trim_ascii_end(), error),
        None => (code, error),
    }
}

/// The variable that a `deref_var` names. An undeclared variable is added with the deref's mode and
/// type, and a deref that states none gets those of the variable.
fn resolve_variable(
    shader: &mut Shader,
    by_name: &mut FxHashMap<SmolStr, VarId>,
    name: &str,
    deref: &mut Deref,
) -> VarId {
    let id = match by_name.get(name) {
        Some(&id) => id,
        None => {
            let id = shader.variables.push(Variable {
                name: name.into(),
                mode: deref.mode,
                ty: deref.ty.clone(),
                owner: None,
                declaration: None,
            });
            by_name.insert(name.into(), id);
            id
        }
    };
    if deref.ty.name.is_empty() {
        deref.mode = shader.variables[id].mode;
        deref.ty = shader.variables[id].ty.clone();
    }
    id
}
