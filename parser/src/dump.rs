//! Reads one dump line by line, so that a bad line costs only itself.

use crate::body::{Body, Read};
use crate::declaration::{field, function, stage, variable};
use crate::instruction::target;
use crate::mistakes;
use crate::prefix::{Prefix, unstyled};
use crate::quote;
use crate::syntax::{Error, Reading, fail};
use crate::{MAX_LINE, MAX_SNAPSHOT};
use memchr::memmem::find;
use nirscope_core::ir::{
    Declaration, Deref, Function, FunctionId, Id, Release, Shader, Stage, Target, VarId, Variable,
    validate,
};
use nirscope_core::log::{Diagnostic, Parsed, Problem};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::borrow::Cow;
use std::sync::Arc;

/// Memory goes with the number of lines, however short they are.
const MAX_LINES: usize = 500_000;

/// After this many unreadable lines, a snapshot is given up.
const MAX_UNREADABLE: usize = 100;

/// One instruction may be wrapped over this many lines.
const MAX_WRAPS: usize = 8;

/// Reads and validates one dump. It gives what it could read even if there are errors.
pub fn parse(text: &str) -> Parsed {
    parse_at(text.as_bytes(), 1)
}

/// The same, for a dump that starts at some line of a larger file.
pub fn parse_at(bytes: &[u8], first_line: u32) -> Parsed {
    read(bytes, first_line, None)
}

/// Reads what a person has made of a shader, and so takes anything unusual and new as a mistake.
#[doc(hidden)]
pub fn parse_edit(text: &str, original: &Shader) -> Parsed {
    read(text.as_bytes(), 1, Some(original))
}

fn read(bytes: &[u8], first_line: u32, original: Option<&Shader>) -> Parsed {
    let mut reader = Reader {
        shader: Shader::new(Stage::Unknown),
        diagnostics: Vec::new(),
        variables: FxHashMap::default(),
        body: None,
        line: first_line,
        remaining: bytes.len(),
        unreadable: 0,
        ends_in_gap: false,
        is_edit: original.is_some(),
        has_short_forms: false,
        lacks_edges: find(bytes, b"preds:").is_none(),
        incomplete: Vec::new(),
        annotated: find(bytes, b"error: ").is_some() || find(bytes, b"(pass_flags").is_some(),
    };
    if bytes.len() > MAX_SNAPSHOT || memchr::memchr_iter(b'\n', bytes).count() > MAX_LINES {
        let message = "the snapshot is larger than the limit of 64 MiB or 500,000 lines";
        reader.report(Problem::Unreadable, message);
        return reader.finish(original);
    }
    let cleaned = cleaned(bytes);
    let text = match str::from_utf8(cleaned.as_deref().unwrap_or(bytes)) {
        Ok(text) => text.into(),
        Err(_) => String::from_utf8_lossy(cleaned.as_deref().unwrap_or(bytes)),
    };
    for (line, number) in text.lines().zip(first_line..=u32::MAX) {
        reader.remaining = reader.remaining.saturating_sub(line.len());
        let line = line.trim_ascii();
        if !line.is_empty() && reader.unreadable < MAX_UNREADABLE {
            reader.line = number;
            reader.take(line);
        }
    }
    reader.finish(original)
}

/// The text without prefixes, colour codes, no-break spaces and NULs, if it has any.
fn cleaned(bytes: &[u8]) -> Option<Vec<u8>> {
    let lines = || bytes.split(|&byte| byte == b'\n').map(unstyled);
    let first = lines().find(|line| !line.trim_ascii().is_empty())?;
    let prefix = Prefix::of(first.trim_ascii());
    if find(bytes, b"impl ").is_none() {
        let prefix =
            prefix.or_else(|| Prefix::of_excerpt(&String::from_utf8_lossy(first.trim_ascii())));
        return Some(cleaned_excerpt(lines(), &prefix.unwrap_or_default()).into());
    }
    let prefix = prefix.unwrap_or_default();
    let dirty = !prefix.is_empty() || memchr::memchr3(0x1b, 0, 0xa0, bytes).is_some();
    dirty.then(|| lines().flat_map(|line| [prefix.strip(&line), b"\n"].concat()).collect())
}

/// Also takes off the marks of quoting, and joins wrapped lines. All lines keep their numbers.
fn cleaned_excerpt<'a>(lines: impl Iterator<Item = Cow<'a, [u8]>>, prefix: &Prefix) -> String {
    let mut cleaned: Vec<String> = Vec::new();
    let mut wrapped: Option<usize> = None;
    for line in lines {
        let line = String::from_utf8_lossy(prefix.strip(&line));
        let line = quote::unquoted(&line);
        let start = wrapped.filter(|_| !line.is_empty() && quote::kind(line).is_none());
        cleaned.push(String::new());
        let index = start.unwrap_or(cleaned.len() - 1);
        if start.is_some() {
            cleaned[index].push(' ');
        }
        cleaned[index].push_str(line);
        let is_short = cleaned.len() - index < MAX_WRAPS;
        wrapped = (is_short && quote::is_wrapped(&cleaned[index])).then_some(index);
    }
    cleaned.join("\n")
}

struct Reader {
    shader: Shader,
    diagnostics: Vec<Diagnostic>,
    variables: FxHashMap<SmolStr, VarId>,
    body: Option<(FunctionId, Body)>,
    line: u32,
    remaining: usize,
    unreadable: usize,
    /// The last line was a `...` among the declarations.
    ends_in_gap: bool,
    /// Some line has a note of Mesa's after it.
    annotated: bool,
    is_edit: bool,
    /// Some line has a form that Mesa never prints.
    has_short_forms: bool,
    /// It has none of the comments with which Mesa lists each block's predecessors.
    lacks_edges: bool,
    /// What a person has left out, and could not be inferred.
    incomplete: Vec<Diagnostic>,
}

impl Reader {
    fn report(&mut self, problem: Problem, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::new(problem, self.line, message));
    }

    fn take(&mut self, mut line: &str) {
        let mut complaint = None;
        if self.annotated {
            if let Some((code, error)) = line.split_once("error: ") {
                (line, complaint) = (code.trim_end_matches([' ', '\t', '/']), Some(error));
            }
            line = line.rsplit_once("(pass_flags").map_or(line, |(code, _)| code.trim_ascii_end());
        }
        let outcome = match line.len() {
            0 => Ok(("", ())),
            1..=MAX_LINE => self.read(line),
            _ => {
                return self
                    .report(Problem::Unreadable, "the line is longer than the limit of 4 MiB");
            }
        };
        if let Err(nom::Err::Error(error) | nom::Err::Failure(error)) = outcome {
            if self.body.as_ref().is_some_and(|(_, body)| body.is_informal(line)) {
                self.leave_out(line);
            } else {
                self.reject(line, &error);
            }
        }
        if let Some(complaint) = complaint {
            self.complain(complaint);
        }
    }

    fn read<'a>(&mut self, line: &'a str) -> Reading<'a, ()> {
        let follows_gap = std::mem::take(&mut self.ends_in_gap);
        let is_torn = line.starts_with("decl_") && line.ends_with("...");
        if is_torn || self.body.is_none() && quote::is_ellipsis(line) {
            self.ends_in_gap = true;
        } else if self.body.is_none() && self.starts_excerpt(line) {
            self.open("main");
            if let Some((_, body)) = &mut self.body {
                (body.omissions.is_excerpt, body.omissions.is_headless) = (true, true);
            }
            if follows_gap {
                self.code("...")?;
            }
            return self.code(line);
        } else if let Some(rest) = line.strip_prefix("decl_var ") {
            let owner = self.body.as_ref().map(|(id, _)| *id);
            let (_, variable) = variable(rest, owner.is_some())?;
            self.has_short_forms |= variable.declaration == Some(Declaration::default());
            let name = variable.name.clone();
            // The name would mean one variable above this line and another below it.
            if self.variables.contains_key(&name) && self.follows_code() {
                return fail(rest, "a new name, or the declaration before the code");
            }
            self.variables.insert(name, self.shader.variables.push(Variable { owner, ..variable }));
        } else if let Some((_, body)) = &mut self.body {
            match line.strip_prefix("preamble ") {
                Some(name) => body.function.preamble = Some(name.into()),
                None => self.code(line)?.1,
            }
        } else if let Some(rest) = line.strip_prefix("decl_function ") {
            let (name, signature) = function(rest);
            if !signature.contains(" params)") && !signature.contains("returning") {
                self.shader.release = Release::Mesa25;
            }
            self.shader.functions.push(Function::new(name, signature));
        } else if let Some(rest) = line.strip_prefix("impl ") {
            let Some(name) = rest.strip_suffix('{') else {
                return fail(&rest[rest.len()..], "`{`");
            };
            self.open(name.trim_ascii());
        } else if let Some(stage) = stage(line) {
            self.shader.stage = stage;
        } else if !self.shader.functions.is_empty() {
            return if line.starts_with("//") {
                Ok(("", ()))
            } else {
                fail(line, "`decl_function`")
            };
        } else if !self.shader.variables.is_empty() {
            return fail(line, "`decl_var` or `decl_function`");
        } else if !line.starts_with("//") {
            if line.starts_with("source_blake3") {
                self.shader.release = Release::Mesa25;
            }
            self.shader.header.push(field(line));
        }
        Ok(("", ()))
    }

    /// Whether a line outside any `impl` is code.
    fn starts_excerpt(&self, line: &str) -> bool {
        let is_other = ["decl_var ", "decl_function ", "impl ", "//"]
            .iter()
            .any(|start| line.starts_with(start));
        !is_other
            && !quote::is_field(line.as_bytes())
            && self.shader.bodies().next().is_none()
            && quote::kind(line).is_some()
    }

    fn follows_code(&self) -> bool {
        match &self.body {
            Some((_, body)) => !body.function.arena().is_empty(),
            None => !self.shader.functions.is_empty(),
        }
    }

    fn open(&mut self, name: &str) {
        let functions = &mut self.shader.functions;
        let declared =
            functions.iter().next_back().filter(|(_, f)| f.name == name && f.layout.is_empty());
        let id = declared.map(|(id, _)| id).unwrap_or(FunctionId::new(functions.len()));
        if id.index() == functions.len() {
            functions.push(Function::new(name, "(0 params)"));
        }
        // Where there are many functions, most are small.
        let expected_lines = (self.remaining / 64).min(256) / (1 + id.index() / 8);
        self.body = Some((id, Body::new(functions[id].clone(), expected_lines)));
    }

    fn code<'a>(&mut self, line: &'a str) -> Reading<'a, ()> {
        let Some((_, body)) = &mut self.body else { return Ok(("", ())) };
        let mut resolve = |name: &str, deref: &mut Deref| {
            let id = self.variables.get(name).copied().unwrap_or_else(|| {
                let (mode, ty) = (deref.mode, deref.ty.clone());
                let variable =
                    Variable { name: name.into(), mode, ty, owner: None, declaration: None };
                *self.variables.entry(name.into()).or_insert(self.shader.variables.push(variable))
            });
            if deref.ty.name.is_empty() {
                let variable = &self.shader.variables[id];
                (deref.mode, deref.ty) = (variable.mode, variable.ty.clone());
            }
            id
        };
        body.line = self.line;
        match body.read(line, &mut resolve)?.1 {
            Read::Instr(id) => {
                let instr = &body.function[id];
                if let Some(opcode) = mistakes::unknown_opcode(instr) {
                    let mut message =
                        format!("`{}` is in no table, so it is left alone", instr.opcode());
                    // A dump with Mesa's header is more likely new than misspelt.
                    if self.shader.header.is_empty()
                        && self.diagnostics.len() < MAX_UNREADABLE
                        && let Some(suggestion) = mistakes::similar_opcodes(&opcode)
                    {
                        message = format!("{message}. {suggestion}");
                    }
                    self.report(Problem::UnknownOpcode, message);
                } else if (self.is_edit || self.has_short_forms || body.is_by_hand)
                    && let Some(message) = mistakes::stale_decimal(line, instr)
                {
                    self.report(Problem::Mistake, message);
                }
            }
            Read::Structure => {}
            Read::Unfit => self.leave_out(line),
            Read::Close => self.close(),
        }
        Ok(("", ()))
    }

    fn close(&mut self) {
        if let Some((id, body)) = self.body.take() {
            self.has_short_forms |= body.is_by_hand;
            self.lacks_edges &= !body.omissions.is_excerpt;
            let (function, incomplete) = body.finish();
            self.shader.functions[id] = function;
            self.incomplete.extend(incomplete);
        }
    }

    fn leave_out(&mut self, line: &str) {
        if let Some((_, body)) = &mut self.body {
            body.leave_out(line);
        }
        self.report(
            Problem::Incomplete,
            "this is not a whole instruction as Mesa prints one, so it counts as left out",
        );
    }

    fn reject(&mut self, line: &str, error: &Error) {
        let column = (error.rest.as_ptr() as usize).wrapping_sub(line.as_ptr() as usize);
        let mistake = self.body.as_ref().and_then(|(_, body)| {
            match body.earlier_definition(target(line).ok()?.1) {
                Some(first) => Some(mistakes::second_assignment(first)),
                None => mistakes::in_line(line),
            }
        });
        let message = mistake.unwrap_or_else(|| format!("expected {}", error.expected));
        self.diagnostics.push(Diagnostic {
            excerpt: Some((line.into(), column.min(line.len()))),
            ..Diagnostic::new(Problem::Unreadable, self.line, message)
        });
        self.body.iter_mut().for_each(|(_, body)| body.keep_unreadable(line));
        self.unreadable += 1;
        if self.unreadable == MAX_UNREADABLE {
            self.report(Problem::Unreadable, "100 lines are unreadable, so the rest is skipped");
        }
    }

    fn complain(&mut self, complaint: &str) {
        let message = format!("Mesa's validator: {complaint}");
        let subject = self.body.as_mut().and_then(|(_, body)| body.notes_of_last());
        let line = subject.map_or(self.line, |(line, notes)| {
            notes.errors.push(complaint.into());
            line
        });
        self.diagnostics.push(Diagnostic::new(Problem::Reported, line, message));
    }

    /// Adds the mistakes of a shader that a person has written.
    fn review(&mut self, original: Option<&Shader>) {
        // Whoever trims a dump of Mesa's for a paste drops its declarations first.
        let has_declarations = self.shader.variables.values().any(|own| own.declaration.is_some());
        if !(self.is_edit || self.has_short_forms || self.lacks_edges && has_declarations) {
            return;
        }
        for mistake in mistakes::review(&self.shader, original) {
            let is_repeated = |own: &Diagnostic| {
                own.problem == Problem::UnknownOpcode && own.line == mistake.line
            };
            self.diagnostics.retain(|own| !is_repeated(own));
            self.diagnostics.push(mistake);
        }
    }

    fn finish(mut self, original: Option<&Shader>) -> Parsed {
        let cut_short = match &self.body {
            Some((_, body)) => !body.omissions.is_excerpt,
            None => self.shader.functions.is_empty() && !self.ends_in_gap,
        };
        self.close();
        crate::call::restore_spaced_callees(&mut self.shader);
        if cut_short {
            // The last line is then most likely torn, which needs no error of its own.
            self.diagnostics.pop_if(|last| last.line == self.line && last.excerpt.is_some());
            self.report(Problem::CutShort, "the snapshot is cut short here");
        } else if self.shader.bodies().next().is_none() {
            self.report(Problem::Incomplete, "the snapshot has declarations, but no code");
        } else {
            self.review(original);
            // A size is inferred from the lines around it, so one mistake would bring many errors.
            let has_errors = |reader: &Self| reader.diagnostics.iter().any(Diagnostic::is_error);
            if !has_errors(&self) {
                self.diagnostics.append(&mut self.incomplete);
            }
            if !(self.has_short_forms && has_errors(&self)) {
                for fault in validate(&self.shader, Target::Any) {
                    self.diagnostics.push(Diagnostic::new(
                        Problem::Invalid,
                        fault.line,
                        fault.message,
                    ));
                }
            }
        }
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.line);
        Parsed { shader: Arc::new(self.shader), diagnostics: self.diagnostics }
    }
}
