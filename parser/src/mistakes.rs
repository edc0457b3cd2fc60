//! Names the mistakes that people make when they write NIR, and says how to mend them.

use crate::instruction::destination;
use crate::syntax::identifier;
use nirscope_core::ir::{AluOp, Function, Instr, IntrinsicOp, Link, Mode, Op, Shader, TexOp};
use nirscope_core::log::{Diagnostic, Problem};
use rustc_hash::FxHashSet;

/// The opcodes that are in no table, because the grammar has a rule for each.
const OTHER_OPCODES: [&str; 8] = [
    "load_const",
    "undefined",
    "phi",
    "deref_var",
    "deref_array",
    "deref_struct",
    "break",
    "continue",
];

/// A review stops after this many mistakes, since each suggestion searches a whole table.
const MAX_MISTAKES: usize = 100;

/// A question such as "Did you mean `fadd` or `iadd`?", if any names are close to a word.
fn did_you_mean(word: &str, names: impl Iterator<Item = String>) -> Option<String> {
    let word = word.trim_start_matches('@');
    let tolerance = if word.len() > 4 { 2 } else { 1 };
    let mut candidates = Vec::new();
    for name in names.filter(|name| name.len().abs_diff(word.len()) <= tolerance + 1) {
        let distance = strsim::osa_distance(word, name.trim_start_matches('@'));
        if distance <= tolerance {
            candidates.push((distance, name.len(), name));
        }
    }
    candidates.sort();
    let (least_distance, ..) = *candidates.first()?;
    let nearest = candidates.iter().filter(|(distance, ..)| *distance == least_distance);
    let best = Vec::from_iter(nearest.take(3).map(|(.., name)| format!("`{name}`")));
    Some(format!("Did you mean {}?", best.join(" or ")))
}

/// A question that offers the opcodes which are close to a word, if there are any.
pub fn similar_opcodes(word: &str) -> Option<String> {
    let plain = [AluOp::NAMES, TexOp::NAMES, &OTHER_OPCODES].concat();
    let intrinsics = IntrinsicOp::NAMES.iter().map(|name| format!("@{name}"));
    did_you_mean(word, plain.into_iter().map(String::from).chain(intrinsics))
}

/// The opcode as it was written, if it is in no table.
pub fn unknown_opcode(instr: &Instr) -> Option<String> {
    match &instr.op {
        Op::Alu(op, _) if op.info().is_none() => Some(op.to_string()),
        Op::Intrinsic(intrinsic) if intrinsic.op.info().is_none() => {
            Some(format!("@{}", intrinsic.op))
        }
        _ => None,
    }
}

/// What is wrong with a line that cannot be read, if it is a common mistake.
pub fn in_line(line: &str) -> Option<String> {
    let (rest, result) = destination(line).ok()?;
    let (after, opcode) = identifier(rest).ok()?;
    if result.is_none() && after.trim_ascii_start().starts_with("= ") {
        return Some(format!("the name of a value starts with `%`: write `%{opcode}`"));
    }
    if IntrinsicOp::known(opcode).is_some() && AluOp::known(opcode).is_none() {
        return Some(format!("{opcode} is an intrinsic, so it needs an `@`: write `@{opcode}`"));
    }
    let gives_value = AluOp::known(opcode).is_some() || matches!(opcode, "load_const" | "phi");
    if gives_value && result.is_none() {
        return Some(format!("{opcode} gives a value, which needs a name: write `%x = {opcode}`"));
    }
    let is_known = gives_value || TexOp::known(opcode).is_some() || OTHER_OPCODES.contains(&opcode);
    let is_structure = ["if", "loop", "block", "else"].contains(&opcode);
    if is_known || is_structure {
        return None;
    }
    Some(format!("there is no opcode `{opcode}`. {}", similar_opcodes(opcode)?))
}

/// The message for a second definition of the value that `first` defines.
pub fn second_assignment(first: &Instr) -> String {
    format!(
        "{} is already set at line {}. In SSA each value is set exactly once, so give this one a \
         name of its own",
        first.name(),
        first.line
    )
}

/// Finds what would be legal in a dump of Mesa's, but is a mistake in what a person wrote.
/// Whatever `original` had before it was edited is excused.
pub fn review(shader: &Shader, original: Option<&Shader>) -> Vec<Diagnostic> {
    let mut excused = FxHashSet::default();
    if let Some(original) = original {
        let undeclared =
            original.variables.values().filter(|variable| variable.declaration.is_none());
        excused.extend(undeclared.map(|variable| variable.name.to_string()));
        for (_, function) in original.bodies() {
            excused.extend(function.instrs().filter_map(|id| unknown_opcode(&function[id])));
        }
    }
    let mut mistakes = Vec::new();
    for (_, function) in shader.bodies() {
        for instr in function.instrs().map(|id| &function[id]) {
            if mistakes.len() < MAX_MISTAKES
                && let Some(message) = misspelt_opcode(instr, &mut excused)
                    .or_else(|| undeclared_variable(shader, instr, &excused))
                    .or_else(|| store_to_input(shader, function, instr))
            {
                mistakes.push(Diagnostic::new(Problem::Mistake, instr.line, message));
            }
        }
    }
    mistakes
}

/// Reports an unknown opcode that is close to a known one. An opcode that is close to none may come
/// from a newer Mesa, and is excused from then on.
fn misspelt_opcode(instr: &Instr, excused: &mut FxHashSet<String>) -> Option<String> {
    let opcode = unknown_opcode(instr).filter(|opcode| !excused.contains(opcode))?;
    let Some(suggestion) = similar_opcodes(&opcode) else {
        excused.insert(opcode);
        return None;
    };
    Some(format!("there is no opcode `{opcode}`. {suggestion}"))
}

fn undeclared_variable(
    shader: &Shader,
    instr: &Instr,
    excused: &FxHashSet<String>,
) -> Option<String> {
    let Link::Var(id) = instr.deref()?.link else { return None };
    let name = shader.variables[id].name.as_str();
    if shader.variables[id].declaration.is_some() || excused.contains(name) {
        return None;
    }
    let declared = shader.variables.values().filter(|variable| variable.declaration.is_some());
    let advice = did_you_mean(name, declared.map(|variable| variable.name.to_string()));
    let advice = advice.unwrap_or_else(|| "Add a `decl_var` line for it.".into());
    Some(format!("the variable `{name}` is not declared. {advice}"))
}

fn store_to_input(shader: &Shader, function: &Function, instr: &Instr) -> Option<String> {
    if !matches!(instr.intrinsic()?.op, IntrinsicOp::StoreDeref | IntrinsicOp::CopyDeref) {
        return None;
    }
    let written_deref = instr.operands().next()?;
    let variable = &shader.variables[function.variable_of(written_deref)?];
    let kind = match variable.mode {
        Mode::ShaderIn | Mode::System => "an input",
        Mode::Uniform | Mode::Ubo | Mode::PushConst => "a uniform",
        _ => return None,
    };
    Some(format!("this stores to `{}`, but that is {kind}, which is read-only", variable.name))
}

/// Reports a constant whose decimal disagrees with its hex digits. Mesa prints both, but only the
/// hex digits are read, so an edit of the decimal alone changes nothing.
pub fn stale_decimal(line: &str, instr: &Instr) -> Option<String> {
    let &[bits] = instr.constant()? else { return None };
    let (_, constant) = line.split_once("load_const")?;
    let (_, decimal) = constant.split_once(" = ")?;
    let decimal = decimal.split([' ', ')']).next()?;
    let stated: f64 = decimal.parse().ok().filter(|number: &f64| number.is_finite())?;
    let readings = [f32::from_bits(bits as u32).into(), bits as f64, (bits as i32).into()];
    let agrees = |reading: &f64| (reading - stated).abs() <= 1e-5 * stated.abs().max(1.0);
    if instr.shape().bits != 32 || readings.iter().any(agrees) {
        return None;
    }
    Some(format!("{bits:#010x} is not {decimal}. Write just `load_const ({decimal})`"))
}
