//! Measures what a verdict of `same` is worth on some logs: it plants a gross fault in a snapshot, and
//! counts how often `bisect` then says that the step differs. Each miss is listed.
//!
//! `cargo run --release --example planted -- run.log ...` takes uncompressed logs.

#[path = "../tests/common/mod.rs"]
mod common;

use common::LogText;
use fastrand::Rng;
use nirscope_core::bisect::{Settings, judge_step};
use nirscope_core::diff::fingerprint;
use nirscope_core::ir::{AluOp, Function, InstrId, Mode, Op, Shader};
use nirscope_core::log::{Parsed, Recording, Snapshot, Source};
use std::collections::BTreeMap;
use std::sync::Arc;

const FAULTS_PER_LOG: usize = 4;

/// An opcode, and a wrong one to put in its place.
const WRONG_OPCODES: [(&str, &str); 4] =
    [("fadd", "fmul"), ("fmul", "fadd"), ("iadd", "isub"), ("imul", "iadd")];

/// A log in which one snapshot reads as another shader.
struct Tampered {
    log: Arc<LogText>,
    snapshot: Snapshot,
    shader: Arc<Shader>,
}

impl Source for Tampered {
    fn load(&self, snapshot: &Snapshot) -> Parsed {
        let mut parsed = self.log.load(snapshot);
        if *snapshot == self.snapshot {
            parsed.shader = self.shader.clone();
        }
        parsed
    }
}

fn main() -> std::io::Result<()> {
    let mut rng = Rng::with_seed(0);
    let mut verdicts = BTreeMap::<_, usize>::new();
    for path in std::env::args().skip(1) {
        let text = Arc::new(LogText(std::fs::read(&path)?));
        let log = text.index();
        let mut steps = Vec::new();
        for (id, shader) in log.shaders.iter().enumerate() {
            steps.extend(shader.snapshots().map(|(step, snapshot)| (id, step, snapshot)));
        }
        rng.shuffle(&mut steps);
        let faults = steps.into_iter().filter_map(|(id, step, snapshot)| {
            let (shader, line) = plant(&Recording::within(&log, id, text.clone()), step, &mut rng)?;
            Some((
                id,
                step,
                line,
                Tampered { log: text.clone(), snapshot: snapshot.clone(), shader },
            ))
        });
        for (id, step, line, tampered) in faults.take(FAULTS_PER_LOG) {
            let recording = Recording::within(&log, id, Arc::new(tampered));
            let judgement = judge_step(&recording, step, &Settings::default());
            let verdict = judgement.map_or("none", |judgement| judgement.verdict.word());
            if verdict != "differs" {
                eprintln!("{path}:{line}: --shader {id} --step {step}: {verdict}");
            }
            *verdicts.entry(verdict).or_default() += 1;
        }
    }
    println!("{verdicts:?} of {} faults", verdicts.values().sum::<usize>());
    Ok(())
}

/// The result of a step that changes the code, with a fault in it, and the line of that fault.
fn plant(recording: &Recording, step: usize, rng: &mut Rng) -> Option<(Arc<Shader>, u32)> {
    let before = recording.load(recording.predecessor(step)?).shader;
    let mut shader = Shader::clone(&recording.load(step).shader);
    if fingerprint(&before) == fingerprint(&shader) {
        return None;
    }
    let entry = shader.entry_point()?;
    let function = &mut shader.functions[entry];
    let (id, wrong) = rng.choice(fault_sites(function))?;
    let Op::Alu(op, _) = &mut function[id].op else { return None };
    *op = wrong;
    let line = function[id].line;
    Some((Arc::new(shader), line))
}

/// The arithmetic whose result leaves the shader as it is, each with a wrong opcode for it.
fn fault_sites(function: &Function) -> Vec<(InstrId, AluOp)> {
    let mut pending = Vec::from_iter(function.instrs().filter_map(|id| stored_value(function, id)));
    let mut sites = Vec::new();
    while let Some(id) = pending.pop() {
        let instr = &function[id];
        let reads_whole_values = instr
            .srcs
            .iter()
            .all(|src| src.swizzle.len() == function[src.value].shape().components.into());
        let is_copy = instr.opcode() == "mov" || instr.opcode().starts_with("vec");
        if is_copy && reads_whole_values {
            pending.extend(instr.operands());
        }
        // With a constant or twice the same operand, two opcodes can agree.
        if let [a, b] = instr.srcs[..]
            && a != b
            && instr.operands().all(|operand| function[operand].constant().is_none())
            && let Some((_, wrong)) =
                WRONG_OPCODES.iter().find(|(right, _)| *right == instr.opcode())
        {
            sites.extend(AluOp::known(wrong).map(|wrong| (id, wrong)));
        }
    }
    sites
}

/// What an instruction writes to an output or to a buffer.
fn stored_value(function: &Function, id: InstrId) -> Option<InstrId> {
    let first = function[id].operands().next()?;
    match function[id].opcode() {
        "store_output" | "store_ssbo" | "store_global" | "store_global_amd" | "export_amd" => {
            Some(first)
        }
        "store_deref" if matches!(function[first].deref()?.mode, Mode::ShaderOut | Mode::Ssbo) => {
            function[id].operands().nth(1)
        }
        _ => None,
    }
}
