//! Compares shaders from two files, which may come from different drivers.

use super::compare::{StepContext, compare};
use super::{Judgement, Settings};
use crate::ir::{Shader, Stage};
use crate::log::{Diagnostic, Recording};
use std::collections::BTreeSet;

/// Compares one step of each recording.
pub(super) fn judge_two_logs(sides: [(&Recording, usize); 2], settings: &Settings) -> Judgement {
    let [before, after] = sides.map(|(recording, step)| recording.load(step));
    for (side, parsed) in [("first", &before), ("second", &after)] {
        if let Some(Diagnostic { line, message, .. }) = parsed.errors().next() {
            let complaint = format!("the {side} shader has an error at line {line}: {message}");
            return Judgement::broken(complaint);
        }
    }
    let stages = [before.shader.stage, after.shader.stage];
    if stages[0] != stages[1] && !stages.contains(&Stage::Unknown) {
        let complaint =
            format!("one is a {} shader, and the other a {} shader", stages[0], stages[1]);
        return Judgement::broken(complaint);
    }
    let [first, second] = sides.map(|(recording, _)| pass_families(recording));
    let has_two_drivers = vendors(&before.shader) != vendors(&after.shader)
        || (!first.is_subset(&second) && !second.is_subset(&first));
    let context = StepContext { has_two_logs: true, has_two_drivers, ..StepContext::default() };
    compare(&before.shader, &after.shader, context, &settings.pinned)
}

/// The drivers whose own intrinsics a shader has.
fn vendors(shader: &Shader) -> BTreeSet<&'static str> {
    shader.instrs().filter_map(|instr| instr.intrinsic_op()?.vendor()).collect()
}

/// The first words of the names of a recording's passes, such as `nir`, `brw` and `agx`.
fn pass_families(recording: &Recording) -> BTreeSet<&str> {
    recording.steps().iter().filter_map(|step| Some(step.pass()?.split_once('_')?.0)).collect()
}
