//! Passes run here on one recorded step: what the user planned, and the steps that came of it.

use super::survey::Surveyed;
use crate::bisect::Judged;
use crate::ir::Shader;
use crate::log::Parsed;
use crate::passes::{Entry, Failure, Invocation, MAX_ROUNDS, Pipeline, Run, ShaderSize};
use std::sync::{Arc, OnceLock};

/// No repeat starts another round once its branch has this many steps, since each keeps a shader.
const MAX_STEPS: usize = 1000;

/// A change to the passes around one step.
#[derive(Clone, Debug)]
pub enum Revision {
    /// Runs passes after the step.
    Run(Pipeline),
    /// Continues after the step from a shader that was edited by hand.
    Continue(Parsed),
    Configure(Invocation),
    Toggle,
    Remove,
    MoveEarlier,
    MoveLater,
}

#[derive(Clone, Debug)]
enum Planned {
    Pass { invocation: Invocation, enabled: bool },
    Repeat(Vec<Planned>),
    Edit(Parsed),
}

pub(super) enum Effect {
    Ran(Arc<Run>),
    Disabled(Invocation),
    Failed(Invocation, Failure),
    Edited(Parsed),
}

pub(super) struct BranchStep {
    pub effect: Effect,
    pub before: Arc<Shader>,
    pub after: Arc<Shader>,
    /// Inside a repeat, its round, counted from 1.
    pub round: Option<usize>,
    /// Its repeat was ended here, before it had reached a fixed point.
    pub cut_off: bool,
    pub surveyed: OnceLock<Surveyed>,
    pub verdict: OnceLock<Arc<Judged>>,
    /// The index of its entry in the plan, and then in each repeat around it.
    path: Vec<usize>,
    /// The size of `after`, which counts toward the limit on a repeat's work.
    size: u64,
}

#[derive(Default)]
pub(super) struct Branch {
    plan: Vec<Planned>,
    pub steps: Vec<BranchStep>,
}

impl BranchStep {
    pub fn invocation(&self) -> Option<&Invocation> {
        match &self.effect {
            Effect::Ran(run) => Some(&run.invocation),
            Effect::Disabled(invocation) | Effect::Failed(invocation, _) => Some(invocation),
            Effect::Edited(_) => None,
        }
    }

    /// Whether the step only confirms that a repeat has nothing left to do.
    pub fn is_quiet(&self) -> bool {
        self.round > Some(1) && Arc::ptr_eq(&self.before, &self.after) && !self.cut_off
    }

    fn planned(&self) -> Planned {
        let pass = |invocation: &Invocation, enabled| Planned::Pass {
            invocation: invocation.clone(),
            enabled,
        };
        match &self.effect {
            Effect::Ran(run) => pass(&run.invocation, true),
            Effect::Failed(invocation, _) => pass(invocation, true),
            Effect::Disabled(invocation) => pass(invocation, false),
            Effect::Edited(parsed) => Planned::Edit(parsed.clone()),
        }
    }
}

impl Branch {
    /// The branch after a revision at its `count`th step, and how many steps lead up to the
    /// revised one. A count of 0 stands for the recorded step.
    pub fn revised(
        &self,
        start: &Arc<Shader>,
        count: usize,
        revision: Revision,
    ) -> Result<(Self, usize), &'static str> {
        let mut plan = self.plan.clone();
        let step = count.checked_sub(1).map(|index| &self.steps[index]);
        let (path, round) = match (revision, step) {
            (Revision::Run(pipeline), _) => self.insert(&mut plan, count, planned(pipeline)),
            (Revision::Continue(parsed), _) => {
                let (path, round) = self.insert(&mut plan, count, vec![Planned::Edit(parsed)]);
                // An edit further on holds a whole shader, and would undo this one.
                let later = plan.split_off(path[0] + 1);
                plan.extend(later.into_iter().filter(|entry| !matches!(entry, Planned::Edit(_))));
                (path, round)
            }
            (_, None) => {
                return Err("This step was recorded; only passes run here can be changed.");
            }
            (revision, Some(step)) => (revise(&mut plan, step.path.clone(), revision)?, step.round),
        };
        let mut steps = Vec::new();
        run(&plan, &[], None, start.clone(), &mut steps);
        let find = |wanted: &dyn Fn(&BranchStep) -> bool| steps.iter().position(wanted);
        let found = find(&|step| step.path == path && step.round == round)
            .or_else(|| find(&|step| step.path >= path));
        let count = found.map_or(steps.len(), |index| index + 1);
        Ok((Self { plan, steps }, count))
    }

    /// Adds entries after `count` steps. A repeat that is under way there is first written out,
    /// or the entries would run in every round and no longer on the shader in view.
    fn insert(
        &self,
        plan: &mut Vec<Planned>,
        count: usize,
        entries: Vec<Planned>,
    ) -> (Vec<usize>, Option<usize>) {
        let (done, rest) = self.steps.split_at(count);
        let mut position = done.last().map_or(0, |step| step.path[0] + 1);
        let written_out = |steps: &[BranchStep]| -> Vec<_> {
            let within = |step: &&BranchStep| step.path[0] + 1 == position && !step.is_quiet();
            steps.iter().filter(within).map(BranchStep::planned).collect()
        };
        let earlier = written_out(done);
        let later = written_out(rest);
        if !later.is_empty() {
            let repeat = position - 1;
            position = repeat + earlier.len();
            plan.splice(repeat..=repeat, earlier.into_iter().chain(later));
        }
        plan.splice(position..position, entries);
        (vec![position], None)
    }

    /// The pipeline that gives the result of the first `count` steps, unless one was an edit.
    pub fn pipeline(&self, count: usize) -> Option<Pipeline> {
        let (done, rest) = self.steps.split_at(count);
        let unfinished = rest.iter().find(|step| !step.is_quiet()).map(|step| step.path[0]);
        let entered = done.last().map_or(0, |step| step.path[0] + 1);
        let whole = entered.min(unfinished.unwrap_or(usize::MAX));
        let partial = done.iter().filter(|step| step.path[0] >= whole).map(BranchStep::planned);
        pipeline(&Vec::from_iter(self.plan[..whole].iter().cloned().chain(partial)))
    }
}

/// Changes the entry at a path, and returns the path at which to look afterwards.
fn revise(
    plan: &mut Vec<Planned>,
    mut path: Vec<usize>,
    revision: Revision,
) -> Result<Vec<usize>, &'static str> {
    let index = path.pop().unwrap_or_default();
    let siblings = body(plan, &path);
    let later = matches!(revision, Revision::MoveLater);
    let index = match (revision, &mut siblings[index]) {
        (Revision::Configure(new), Planned::Pass { invocation, .. }) => {
            *invocation = new;
            index
        }
        (Revision::Toggle, Planned::Pass { enabled, .. }) => {
            *enabled = !*enabled;
            index
        }
        (Revision::Remove, _) => {
            siblings.remove(index);
            index
        }
        (Revision::MoveEarlier | Revision::MoveLater, _) => {
            let entry = siblings.remove(index);
            let beside = if later { Some(index + 1) } else { index.checked_sub(1) };
            let index = match beside.filter(|&beside| beside <= siblings.len()) {
                Some(beside) => beside,
                // At the edge of a repeat, it moves out.
                None => path.pop().ok_or("It cannot move further.")? + usize::from(later),
            };
            body(plan, &path).insert(index, entry);
            index
        }
        _ => return Err("An edit has no options and cannot be switched off."),
    };
    path.push(index);
    Ok(path)
}

fn body<'a>(plan: &'a mut Vec<Planned>, path: &[usize]) -> &'a mut Vec<Planned> {
    path.iter().fold(plan, |plan, &index| match &mut plan[index] {
        Planned::Repeat(body) => body,
        _ => unreachable!("a path leads only through repeats"),
    })
}

fn run(
    plan: &[Planned],
    outer: &[usize],
    round: Option<usize>,
    mut shader: Arc<Shader>,
    steps: &mut Vec<BranchStep>,
) -> Arc<Shader> {
    for (index, entry) in plan.iter().enumerate() {
        let path = [outer, &[index]].concat();
        let before = shader.clone();
        let effect = match entry {
            Planned::Repeat(body) => {
                shader = repeat(body, &path, shader, steps);
                continue;
            }
            Planned::Edit(parsed) => {
                shader = parsed.shader.clone();
                Effect::Edited(parsed.clone())
            }
            Planned::Pass { invocation, enabled: false } => Effect::Disabled(invocation.clone()),
            Planned::Pass { invocation, .. } => match invocation.run(&before) {
                Ok(run) => {
                    shader = run.after.clone();
                    Effect::Ran(Arc::new(run))
                }
                Err(failure) => Effect::Failed(invocation.clone(), failure),
            },
        };
        steps.push(BranchStep {
            effect,
            before,
            after: shader.clone(),
            round,
            cut_off: false,
            surveyed: OnceLock::new(),
            verdict: OnceLock::new(),
            path,
            size: ShaderSize::of(&shader).total(),
        });
    }
    shader
}

fn repeat(
    body: &[Planned],
    path: &[usize],
    mut shader: Arc<Shader>,
    steps: &mut Vec<BranchStep>,
) -> Arc<Shader> {
    for round in 1..=MAX_ROUNDS {
        let before = shader.clone();
        shader = run(body, path, Some(round), shader, steps);
        if Arc::ptr_eq(&before, &shader) {
            return shader;
        }
        let work: u64 = steps.iter().map(|step| step.size).sum();
        if steps.len() >= MAX_STEPS || work > ShaderSize::of(&shader).work_limit() {
            break;
        }
    }
    if let Some(last) = steps.last_mut() {
        last.cut_off = true;
    }
    shader
}

fn planned(pipeline: Pipeline) -> Vec<Planned> {
    let entry = |entry| match entry {
        Entry::Pass(invocation) => Planned::Pass { invocation, enabled: true },
        Entry::Repeat(body) => Planned::Repeat(planned(body)),
    };
    pipeline.entries.into_iter().map(entry).collect()
}

fn pipeline(plan: &[Planned]) -> Option<Pipeline> {
    let mut entries = Vec::new();
    for entry in plan {
        match entry {
            Planned::Pass { enabled: false, .. } => {}
            Planned::Pass { invocation, .. } => entries.push(Entry::Pass(invocation.clone())),
            Planned::Repeat(body) => {
                let body = pipeline(body)?;
                if !body.entries.is_empty() {
                    entries.push(Entry::Repeat(body));
                }
            }
            Planned::Edit(_) => return None,
        }
    }
    Some(Pipeline { entries })
}
