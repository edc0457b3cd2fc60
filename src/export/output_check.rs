//! The end of a finding's test: what the pass's result has to satisfy.

use super::alu::{float, small_integer};
use super::cpp::{CppWriter, FixturePart, Refused, string};
use super::memory::{DISCARDED, Memory};
use crate::bisect::{Finding, Symptom, Witness};
use crate::interp::{Component, Scalar};
use crate::ir::{
    Base, Function, Instr, InstrId, IntrinsicOp, Mode, Op, Shader, Stage, to_float, without_counter,
};
use crate::print::{Line, Side};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::fmt;

/// An input, and an output that the shader must give for it.
pub(super) struct OutputCheck {
    inputs: BTreeMap<String, Component>,
    /// The statement that checks the output. There is none if the fault is that the shader does not
    /// end.
    expectation: Option<String>,
    parts: FxHashSet<FixturePart>,
}

impl OutputCheck {
    /// Refuses unless the check fails on the recorded result and holds for any correct one.
    pub fn of(finding: &Finding) -> Refused<Self> {
        let pair = [&finding.before, &finding.after];
        let [old_accesses, new_accesses] = pair.map(|shader| access_kinds(shader));
        if let Some(new) = new_accesses.difference(&old_accesses).min() {
            return Err(format!(
                "the pass brings in {new}, whose values a correct pass may not share"
            ));
        }
        let witness = Witness::of_finding(finding).ok_or("its run cannot be traced on its own")?;
        let diff = finding.diff();
        let memory = |side: Side| {
            // The counters that tell variables of one name apart shift from one dump to the next.
            let name = |id| match diff.counterpart(side, Line::Variable(id)) {
                Some(Line::Variable(old)) if side == Side::After => &pair[0].variables[old].name,
                _ => &pair[side as usize].variables[id].name,
            };
            let shader = pair[side as usize];
            let names = shader.variables.ids().map(|id| name(id).to_string()).collect();
            Memory::of(shader, &names, &witness.traces[side as usize], witness.invocation)
        };
        let [before, after] = [memory(Side::Before)?, memory(Side::After)?];
        let mut inputs = before.inputs.clone();
        for (name, value) in &after.inputs {
            if inputs.entry(name.clone()).or_insert(*value).bits != value.bits {
                return Err(format!(
                    "the difference lies in {name}, which it would take as an input"
                ));
            }
        }
        let expectation = match finding.symptom {
            Symptom::Endless => None,
            _ => Some(expectation(&witness, &before, &after)?),
        };
        let mut parts =
            FxHashSet::from_iter(pair.iter().flat_map(|shader| evaluator_parts(shader)));
        let [old_undefs, new_undefs] =
            pair.map(|shader| shader.instrs().filter(|instr| instr.op == Op::Undef).count());
        // A correct result is right for any undefined value, but a wrong one may be right for zero.
        if new_undefs > old_undefs && after.has_set_undefined {
            parts.insert(FixturePart::Undefined);
        }
        Ok(Self { inputs, expectation, parts })
    }

    pub fn write(self, cpp: &mut CppWriter) {
        for part in self.parts {
            cpp.need(part);
        }
        for (name, value) in self.inputs.iter().filter(|(_, value)| value.bits != 0) {
            let ConstValue { member, literal } = ConstValue::of(*value);
            cpp.line(format_args!("memory[{}].{member} = {literal};", string(name)));
        }
        cpp.line("evaluate(nir_shader_get_entrypoint(b->shader));");
        if let Some(expectation) = self.expectation {
            cpp.line(expectation);
        }
    }
}

/// The kinds of access to the world outside, which a pass has to leave recognisable, each in words.
fn access_kinds(shader: &Shader) -> FxHashSet<String> {
    let mut kinds = FxHashSet::default();
    for (_, function) in shader.bodies() {
        kinds.extend(function.instrs().filter_map(|id| access_kind(shader, function, id)));
    }
    kinds
}

fn access_kind(shader: &Shader, function: &Function, id: InstrId) -> Option<String> {
    use IntrinsicOp::*;
    let instr = &function[id];
    match &instr.op {
        Op::Intrinsic(intrinsic) => {
            let op = intrinsic.op;
            let is_modelled = matches!(
                op,
                LoadDeref | StoreDeref | CopyDeref | DeclReg | LoadReg | StoreReg | LoadParam
            );
            if is_modelled || op.is_discard() {
                return None;
            }
            let data = if instr.def.is_some() { Some(id) } else { instr.operands().next() };
            let size = data.map_or(0, |data| function[data].shape().bits);
            Some(format!("a {size}-bit @{op}"))
        }
        Op::Tex(tex) => {
            let roles = Vec::from_iter(tex.roles.iter().map(|role| role.name()));
            Some(format!("a {} of {}", tex.op, roles.join(", ")))
        }
        _ => {
            let variable = &shader.variables[function.variable_of(id)?];
            if matches!(variable.mode, Mode::FunctionTemp | Mode::ShaderTemp) {
                return None;
            }
            Some(format!("the {} {}", variable.ty.uncounted(), without_counter(&variable.name)))
        }
    }
}

/// The parts of the evaluator that it takes to run a shader.
fn evaluator_parts(shader: &Shader) -> Vec<FixturePart> {
    use IntrinsicOp::*;
    let part = |instr: &Instr| match (&instr.op, instr.intrinsic_op()) {
        (Op::Tex(_), _) => Some(FixturePart::Fetch),
        (Op::Call(_), _) | (_, Some(LoadParam)) => Some(FixturePart::Call),
        (_, Some(LoadDeref | StoreDeref) | None) => None,
        (_, Some(CopyDeref)) => Some(FixturePart::Copy),
        (_, Some(DeclReg | LoadReg | StoreReg)) => Some(FixturePart::Register),
        (_, Some(VulkanResourceIndex | LoadVulkanDescriptor)) => Some(FixturePart::Descriptor),
        (_, Some(ResourceIntel)) => Some(FixturePart::Intel),
        (_, Some(op)) if op.is_discard() => Some(FixturePart::Discard),
        (_, Some(op)) if op.name().starts_with("load_") || op.name().starts_with("store_") => {
            Some(FixturePart::Lowered)
        }
        _ => instr.def.map(|_| FixturePart::Fetch),
    };
    let mut parts = vec![FixturePart::Evaluate];
    parts.extend(shader.instrs().filter_map(part));
    if shader.stage == Stage::Geometry {
        parts.push(FixturePart::Geometry);
    }
    parts
}

/// The statement that checks the output that went wrong.
fn expectation(witness: &Witness, before: &Memory, after: &Memory) -> Refused<String> {
    let [should_discard, discards] =
        [before, after].map(|memory| memory.contents.contains_key(DISCARDED));
    if should_discard != discards {
        return Ok(format!("EXPECT_EQ(memory[\"{DISCARDED}\"].b, {should_discard});"));
    }
    let [expected, actual] = witness.outputs;
    let (Some(name), Some(scalar)) = (stored_to(before, expected), expected) else {
        return Err("the wrong result is not one that a plain store writes".into());
    };
    if stored_to(after, actual).is_some_and(|other| other != name) {
        return Err("the pass moves the output".into());
    }
    let expected = before.contents[name];
    let actual = after.contents.get(name);
    // The evaluator has zero for whatever is undefined.
    let actual_bits = actual.filter(|value| value.is_defined).map_or(0, |value| value.bits);
    if actual_bits == expected.bits {
        return Err("the wrong result is an undefined value, which could come out right".into());
    }

    let cell = format!("memory[{}]", string(name));
    let ConstValue { member, literal } = ConstValue::of(expected);
    let remark = match actual {
        Some(actual) => {
            format!("/* With the bug it is {}. */", Component { base: expected.base, ..*actual })
        }
        None => "/* With the bug it is not written. */".into(),
    };
    let [right, wrong] = [expected.bits, actual_bits].map(|bits| to_float(bits, expected.size));
    if matches!(member, Member::Float(_)) && right != wrong {
        let rounding = (2.0 * f64::from(scalar.error)).max(right.abs().max(1.0) * 1e-6);
        let tolerance = 10f64.powf(rounding.log10().ceil()).min((right - wrong).abs() / 2.0);
        return Ok(format!("EXPECT_NEAR({cell}.{member}, {literal}, {tolerance:.0e}); {remark}"));
    }
    if expected.base == Some(Base::Float) && expected.size >= 32 && right.is_nan() {
        return Ok(format!("EXPECT_TRUE(isnan({cell}.f{})); {remark}", expected.size));
    }
    if !scalar.is_exact() {
        return Err("rounding may change the bits of the right result".into());
    }
    Ok(match (member, expected.base) {
        (Member::Bool, _) | (Member::Int(_), Some(Base::Int)) => {
            format!("EXPECT_EQ({cell}.{member}, {literal}); {remark}")
        }
        _ => format!("EXPECT_EQ({cell}.u{}, {:#x}u); {remark}", expected.size, expected.bits),
    })
}

/// The location that an output was stored to, if a plain store wrote it.
fn stored_to(memory: &Memory, output: Option<Scalar>) -> Option<&String> {
    memory.stores.get(&output?.writer()?)
}

/// A value as a member of `nir_const_value`, and a literal for that member.
struct ConstValue {
    member: Member,
    literal: String,
}

/// A member of `nir_const_value`, with its bit size.
#[derive(Clone, Copy)]
enum Member {
    Bool,
    Float(u8),
    Int(u8),
    Uint(u8),
}

impl ConstValue {
    fn of(Component { bits, size, base, .. }: Component) -> Self {
        if size == 1 {
            Self { member: Member::Bool, literal: (bits != 0).to_string() }
        } else if base == Some(Base::Float)
            && matches!(size, 32 | 64)
            && to_float(bits, size).is_finite()
        {
            Self { member: Member::Float(size), literal: float(bits, size) }
        } else if let Some(number) = small_integer(bits, size) {
            Self { member: Member::Int(size), literal: number.to_string() }
        } else {
            Self { member: Member::Uint(size), literal: format!("{bits:#x}") }
        }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("b"),
            Self::Float(size) => write!(f, "f{size}"),
            Self::Int(size) => write!(f, "i{size}"),
            Self::Uint(size) => write!(f, "u{size}"),
        }
    }
}
