//! The end of a finding's test: what the pass's result has to satisfy.

use super::alu::{float, integer};
use super::memory::{DISCARDED, Memory};
use super::source::{Part, Refused, Source, string};
use crate::bisect::{Finding, Symptom, Witness};
use crate::interp::{Component, Scalar};
use crate::ir::{Base, Instr, IntrinsicOp, Mode, Op, Shader, Stage, to_float, without_counter};
use crate::print::{Line, Side};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// An input, and an output that the shader must give for it.
pub(super) struct OutputCheck {
    inputs: BTreeMap<String, Component>,
    /// A shader that no longer ends needs none.
    expectation: Option<String>,
    parts: FxHashSet<Part>,
}

impl OutputCheck {
    /// Refuses unless the check fails on the recorded result and holds for any correct one.
    pub fn of(finding: &Finding) -> Refused<Self> {
        let pair = [&finding.before, &finding.after];
        let known = accesses(pair[0]);
        if let Some(new) = accesses(pair[1]).into_iter().filter(|own| !known.contains(own)).min() {
            return Err(format!(
                "the pass brings in {new}, whose values a correct pass may not share"
            ));
        }
        let witness = Witness::of_finding(finding).ok_or("its run cannot be traced on its own")?;
        let diff = finding.diff();
        let memory = |side: Side| {
            // The counters that tell namesakes apart shift from one dump to the next.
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
        for (name, own) in &after.inputs {
            if inputs.entry(name.clone()).or_insert(*own).bits != own.bits {
                return Err(format!(
                    "the difference lies in {name}, which it would take as an input"
                ));
            }
        }
        let expectation = match finding.symptom {
            Symptom::Endless => None,
            _ => Some(expectation(&witness, &before, &after)?),
        };
        let mut parts = FxHashSet::from_iter(pair.iter().flat_map(|shader| parts(shader)));
        let [old, new] = pair.map(|own| own.instrs().filter(|instr| instr.op == Op::Undef).count());
        // A correct result is right for any undefined value, but a wrong one may be right for zero.
        if new > old && after.has_set_undefined {
            parts.insert(Part::Undefined);
        }
        Ok(Self { inputs, expectation, parts })
    }

    pub fn write(self, source: &mut Source) {
        self.parts.into_iter().for_each(|part| source.need(part));
        for (name, value) in self.inputs.iter().filter(|(_, value)| value.bits != 0) {
            let (member, literal) = typed(*value);
            source.line(format_args!("memory[{}].{member} = {literal};", string(name)));
        }
        source.line("evaluate(nir_shader_get_entrypoint(b->shader));");
        if let Some(expectation) = self.expectation {
            source.line(expectation);
        }
    }
}

/// The kinds of access to the world outside, which a pass has to leave recognisable.
fn accesses(shader: &Shader) -> FxHashSet<String> {
    use IntrinsicOp::*;
    let mut kinds = FxHashSet::default();
    for (_, function) in shader.bodies() {
        for id in function.instrs() {
            let instr = &function[id];
            let data = instr.def.map(|_| id).or(instr.operands().next());
            let size = data.map_or(0, |data| function[data].shape().bits);
            kinds.extend(match &instr.op {
                Op::Intrinsic(own) => match own.op {
                    LoadDeref | StoreDeref | CopyDeref | DeclReg | LoadReg | StoreReg
                    | LoadParam => None,
                    op if op.is_discard() => None,
                    op => Some(format!("a {size}-bit @{op}")),
                },
                Op::Tex(tex) => {
                    let roles = Vec::from_iter(tex.roles.iter().map(|role| role.name()));
                    Some(format!("a {} of {}", tex.op, roles.join(", ")))
                }
                _ => function
                    .variable_of(id)
                    .map(|variable| &shader.variables[variable])
                    .filter(|own| !matches!(own.mode, Mode::FunctionTemp | Mode::ShaderTemp))
                    .map(|own| {
                        format!("the {} {}", own.ty.uncounted(), without_counter(&own.name))
                    }),
            });
        }
    }
    kinds
}

/// What the evaluator has to know of for a shader.
fn parts(shader: &Shader) -> Vec<Part> {
    use IntrinsicOp::*;
    let part = |instr: &Instr| match (&instr.op, instr.intrinsic_op()) {
        (Op::Tex(_), _) => Some(Part::Fetch),
        (Op::Call(_), _) | (_, Some(LoadParam)) => Some(Part::Call),
        (_, Some(LoadDeref | StoreDeref) | None) => None,
        (_, Some(CopyDeref)) => Some(Part::Copy),
        (_, Some(DeclReg | LoadReg | StoreReg)) => Some(Part::Register),
        (_, Some(VulkanResourceIndex | LoadVulkanDescriptor)) => Some(Part::Descriptor),
        (_, Some(ResourceIntel)) => Some(Part::Intel),
        (_, Some(op)) if op.is_discard() => Some(Part::Discard),
        (_, Some(op)) if op.name().starts_with("load_") || op.name().starts_with("store_") => {
            Some(Part::Lowered)
        }
        _ => instr.def.map(|_| Part::Fetch),
    };
    let mut parts = vec![Part::Evaluate];
    parts.extend(shader.instrs().filter_map(part));
    if shader.stage == Stage::Geometry {
        parts.push(Part::Geometry);
    }
    parts
}

fn expectation(witness: &Witness, before: &Memory, after: &Memory) -> Refused<String> {
    let discards = [before, after].map(|memory| memory.contents.contains_key(DISCARDED));
    if discards[0] != discards[1] {
        return Ok(format!("EXPECT_EQ(memory[\"{DISCARDED}\"].b, {});", discards[0]));
    }
    let [expected, actual] = witness.outputs;
    let origin = expected.and_then(Scalar::writer);
    let (Some(name), Some(scalar)) = (origin.and_then(|own| before.stores.get(&own)), expected)
    else {
        return Err("the wrong result is not one that a plain store writes".into());
    };
    let written = actual.and_then(Scalar::writer).and_then(|own| after.stores.get(&own));
    if written.is_some_and(|own| own != name) {
        return Err("the pass moves the output".into());
    }
    let expected = before.contents[name];
    // The evaluator has zero for whatever is undefined.
    let actual = after.contents.get(name).filter(|own| own.is_defined).map_or(0, |own| own.bits);
    if actual == expected.bits {
        return Err("the wrong result is an undefined value, which could come out right".into());
    }
    let (place, (member, literal)) = (format!("memory[{}]", string(name)), typed(expected));
    let [right, wrong] = [expected.bits, actual].map(|bits| to_float(bits, expected.size));
    let shown = after
        .contents
        .get(name)
        .map_or("not written".into(), |own| Component { base: expected.base, ..*own }.to_string());
    let remark = format!("/* With the bug it is {shown}. */");
    if member.starts_with('f') && right != wrong {
        let rounding = (2.0 * f64::from(scalar.error)).max(right.abs().max(1.0) * 1e-6);
        let tolerance = 10f64.powf(rounding.log10().ceil()).min((right - wrong).abs() / 2.0);
        return Ok(format!("EXPECT_NEAR({place}.{member}, {literal}, {tolerance:.0e}); {remark}"));
    } else if expected.base == Some(Base::Float) && expected.size >= 32 && right.is_nan() {
        return Ok(format!("EXPECT_TRUE(isnan({place}.f{})); {remark}", expected.size));
    } else if !scalar.is_exact() {
        return Err("rounding may change the bits of the right result".into());
    }
    Ok(match (expected.size, expected.base) {
        (1, _) | (_, Some(Base::Int)) if !literal.starts_with("0x") => {
            format!("EXPECT_EQ({place}.{member}, {literal}); {remark}")
        }
        (size, _) => format!("EXPECT_EQ({place}.u{size}, {:#x}u); {remark}", expected.bits),
    })
}

/// A member of `nir_const_value`, and a literal for it.
fn typed(Component { bits, size, base, .. }: Component) -> (String, String) {
    match (base, size) {
        (_, 1) => ("b".into(), (bits != 0).to_string()),
        (Some(Base::Float), 32 | 64) if to_float(bits, size).is_finite() => {
            (format!("f{size}"), float(bits, size))
        }
        _ => match integer(bits, size) {
            hex if hex.starts_with("0x") => (format!("u{size}"), hex),
            decimal => (format!("i{size}"), decimal),
        },
    }
}
