//! Finds the slips in a lesson that would not stop it from opening, but would stop a learner.

use super::submission::Submission;
use super::task::{Situation, Task};
use super::{Lesson, Page, Scene, named_lines};
use nirscope_core::ir::{AluOp, IntrinsicOp};
use nirscope_core::passes::{Invocation, PASSES, Pass};
use nirscope_core::print::Side;
use nirscope_core::stepper::Values;

impl Lesson {
    /// Describes each slip, with the number of its page.
    pub fn slips(&self) -> Vec<String> {
        let mut slips = Vec::new();
        for (number, prepared) in (1..).zip(&self.pages) {
            let Some(scene) = &prepared.scene else { continue };
            let mut on_page = scene_slips(&prepared.page, scene);
            if let Some(task) = &prepared.page.task {
                on_page.extend(task_slips(task, &prepared.page, scene));
            }
            slips.extend(on_page.into_iter().map(|slip| format!("page {number}: {slip}")));
        }
        slips
    }
}

fn scene_slips(page: &Page, scene: &Scene) -> Vec<String> {
    let mut slips = Vec::new();
    if page.open.is_some() && page.line.is_none() {
        let parsed = scene.timeline.recording().load(scene.step.recorded);
        let name = scene.file.name();
        for error in parsed.errors() {
            slips.push(format!("{name}, line {}: {}", error.line, error.message));
        }
    }
    for name in named_lines(&page.text).chain(named_lines(page.ask().unwrap_or_default())) {
        if name.starts_with('%') && !scene.has_line(name) {
            slips.push(format!("the text names {name}, which the shader does not have here"));
        }
    }
    if let Some(values) = values(scene) {
        let is_declared = |name: &str| {
            let root = name.split(['.', '[', ' ']).next().unwrap_or_default();
            let variables = &scene.shown.shader(Side::After).variables;
            variables.values().any(|variable| &*variable.name == root)
        };
        let [before, after] =
            [Side::Before, Side::After].map(|side| &values.evaluation(side).unread);
        for name in after.iter().filter(|name| before.contains(name) && !is_declared(name)) {
            slips.push(format!("inputs: the shader has no input `{name}`"));
        }
    }
    slips
}

fn values(scene: &Scene) -> Option<Values> {
    Values::new(scene.shown.clone(), scene.inputs.as_ref()?).ok()
}

fn task_slips(task: &Task, page: &Page, scene: &Scene) -> Vec<String> {
    let mut slips = Vec::new();
    let timeline = &scene.timeline;
    let named_pass = PASSES.iter().find(|pass| Some(pass.name) == task.pass.as_deref());
    if let Some(name) = &task.pass
        && named_pass.is_none()
        && name != "edit"
        && !timeline.steps().any(|step| timeline.summary(step).name == name)
    {
        let advice = Pass::named(name).map(|pass| format!(". Run here, it is `{}`", pass.name));
        slips.push(format!("task: no step can be called `{name}`{}", advice.unwrap_or_default()));
    }
    for (key, value) in &task.options {
        let candidates = named_pass.map_or(Vec::from_iter(PASSES), |pass| vec![pass]);
        let mut tried = candidates.into_iter().map(|pass| Invocation::new(pass).set(key, value));
        if !tried.any(|set| set.is_ok()) {
            let whose = named_pass
                .map_or("no pass takes".into(), |pass| format!("{} does not take", pass.name));
            slips.push(format!("task: {whose} the option {key}={value}"));
        }
    }
    for opcode in task.without.iter().map(|opcode| opcode.trim_start_matches('@')) {
        let shader = scene.shown.shader(Side::After);
        let is_there = shader
            .bodies()
            .any(|(_, body)| body.instrs_and_heads().any(|id| body[id].opcode() == opcode));
        let is_structure = ["if", "loop", "phi"].contains(&opcode);
        if !is_there
            && !is_structure
            && AluOp::known(opcode).is_none()
            && IntrinsicOp::known(opcode).is_none()
        {
            slips.push(format!("task: there is no opcode `{opcode}`"));
        }
    }
    let inputs = scene.inputs.clone().unwrap_or_default();
    let submission =
        Submission { task: task.clone(), timeline: timeline.clone(), start: scene.step, inputs };
    let values = values(scene);
    let untouched = Situation {
        timeline,
        shown: &scene.shown,
        picked: None,
        lens: page.lens,
        values: values.as_ref(),
        has_found_inputs: false,
        has_saved_report: false,
    };
    if task.missing(scene, &untouched, &submission.judge()).is_ok() {
        slips.push("task: it is done as soon as the page opens".into());
    }
    slips
}
