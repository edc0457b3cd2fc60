//! Makes one shader as small as it can be while a test still finds it interesting.
//!
//! Each kind of edit is tried on all its instructions at once, and then on halves of them, as in
//! delta debugging (Zeller and Hildebrandt, 2002). The test is slow, so it sees only valid shaders
//! that are smaller and new.

use super::cleanup::clean_up;
use super::shrink::{Shrink, is_computed, is_present, is_valid};
use crate::diff::fingerprint;
use crate::interp::{Evaluation, Inputs, Site, evaluate};
use crate::ir::{Branch, Op, Shader, Src, Swizzle, Usage};
use rustc_hash::FxHashSet;
use std::ops::ControlFlow::{self, Continue};
use std::sync::Arc;

/// Says whether a shader is interesting, or breaks to end the search.
type InterestingnessTest<'a> = &'a mut dyn FnMut(&Arc<Shader>) -> ControlFlow<(), bool>;

/// A kind of edit, to be tried wherever it applies.
#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    /// Removes an effect, or an instruction that nothing uses.
    Remove,
    KeepBranch(Branch),
    Constant,
    Input,
    /// Replaces a value by its source at this position.
    Bypass(usize),
    /// Removes like `Remove`, and whole ifs and loops too, but leaves what they used as dead code,
    /// which may be what the test looks for.
    Strip,
}

const STRATEGIES: [Strategy; 10] = [
    Strategy::Remove,
    Strategy::KeepBranch(Branch::Then),
    Strategy::KeepBranch(Branch::Else),
    Strategy::Constant,
    Strategy::Bypass(0),
    Strategy::Bypass(1),
    Strategy::Bypass(2),
    Strategy::Bypass(3),
    Strategy::Input,
    Strategy::Strip,
];

struct Minimizer<'a> {
    shader: Arc<Shader>,
    /// The shader without the dead code that the test turned out to need.
    cleaned: Shader,
    inputs: &'a Inputs,
    test: InterestingnessTest<'a>,
    /// The fingerprints of the shaders that the test has seen.
    tried: FxHashSet<u64>,
}

/// Minimizes a shader, which has to be valid and interesting. A value that becomes a constant gets
/// the bits that it has on `inputs`.
#[doc(hidden)]
pub fn minimize(shader: &Arc<Shader>, inputs: &Inputs, test: InterestingnessTest) -> Arc<Shader> {
    let mut minimizer = Minimizer {
        shader: shader.clone(),
        cleaned: cleaned(shader),
        inputs,
        test,
        tried: FxHashSet::default(),
    };
    let _ = minimizer.run();
    minimizer.shader
}

fn cleaned(shader: &Shader) -> Shader {
    let mut cleaned = shader.clone();
    clean_up(&mut cleaned, &|_| false);
    cleaned
}

fn without_unused_variables(shader: &Shader) -> Shader {
    let named = shader.named_variables();
    let mut stripped = shader.clone();
    for id in shader.variables.ids().filter(|id| !named.contains(id)) {
        stripped.variables[id].declaration = None;
    }
    stripped
}

impl Minimizer<'_> {
    fn run(&mut self) -> ControlFlow<()> {
        loop {
            let size = self.shader.size();
            self.try_candidate(self.cleaned.clone())?;
            for strategy in STRATEGIES {
                self.bisect_edits(strategy)?;
            }
            if self.shader.size() == size {
                break;
            }
        }
        let stripped = Arc::new(without_unused_variables(&self.shader));
        if (self.test)(&stripped)? {
            self.shader = stripped;
        }
        Continue(())
    }

    /// Tries all edits of a strategy at once, and then each half of a set that fails.
    fn bisect_edits(&mut self, strategy: Strategy) -> ControlFlow<()> {
        let mut pending = vec![self.edits(strategy)];
        while let Some(mut edits) = pending.pop() {
            edits.retain(|(site, _)| is_present(&self.shader, *site));
            if edits.is_empty() {
                continue;
            }
            let is_accepted = self.try_candidate(self.edited(strategy, &edits))?;
            if !is_accepted && edits.len() > 1 {
                // Later instructions go first, since each takes along what only it needed.
                let later = edits.split_off(edits.len() / 2);
                pending.extend([edits, later]);
            }
        }
        Continue(())
    }

    fn edited(&self, strategy: Strategy, edits: &[(Site, Shrink)]) -> Shader {
        let mut shader = Shader::clone(&self.shader);
        for (site, edit) in edits.iter().rev() {
            if is_present(&shader, *site) {
                edit.apply(&mut shader, *site);
            }
        }
        if strategy != Strategy::Strip && is_valid(&shader) {
            // Dead code that is still there is code that the test needs.
            clean_up(&mut shader, &|site| {
                is_present(&self.shader, site) && !is_present(&self.cleaned, site)
            });
        }
        shader
    }

    /// Adopts a shader if it is smaller, valid, new and interesting, and returns whether it did.
    fn try_candidate(&mut self, shader: Shader) -> ControlFlow<(), bool> {
        if shader.size() >= self.shader.size()
            || !is_valid(&shader)
            || !self.tried.insert(fingerprint(&shader))
        {
            return Continue(false);
        }
        let shader = Arc::new(shader);
        let is_interesting = (self.test)(&shader)?;
        if is_interesting {
            self.cleaned = cleaned(&shader);
            self.shader = shader;
        }
        Continue(is_interesting)
    }

    fn edits(&self, strategy: Strategy) -> Vec<(Site, Shrink)> {
        let runs = match strategy {
            Strategy::Constant => evaluate(&[&self.shader], self.inputs).unwrap_or_default(),
            _ => Vec::new(),
        };
        let mut edits = Vec::new();
        for (function, body) in self.shader.bodies() {
            let users = body.users();
            let usage = Usage::of(body);
            for id in body.instrs_and_heads() {
                let site = Site { function, instr: id };
                let is_computed = is_computed(&body[id]);
                let edit = match (strategy, &body[id].op) {
                    (Strategy::KeepBranch(branch), Op::If(_)) => Some(Shrink::KeepBranch(branch)),
                    (Strategy::Strip, Op::If(_) | Op::Loop(..)) => Some(Shrink::Remove),
                    (_, Op::If(_) | Op::Loop(..) | Op::Jump(_)) => None,
                    (Strategy::Remove | Strategy::Strip, _) if users[id].is_empty() => {
                        Some(Shrink::Remove)
                    }
                    (Strategy::Constant, _) if is_computed => {
                        Some(self.constant(runs.first(), site))
                    }
                    (Strategy::Input, _) if is_computed => {
                        Some(Shrink::Input(usage.of_lane(id, 0)))
                    }
                    (Strategy::Bypass(position), _) if is_computed => self.bypass(site, position),
                    _ => None,
                };
                if let Some(edit) = edit {
                    edits.push((site, edit));
                }
            }
        }
        edits
    }

    /// Replaces a value by what it was the first time that it ran, or else by zero.
    fn constant(&self, run: Option<&Evaluation>, site: Site) -> Shrink {
        let lanes =
            run.and_then(|run| run.execution(site, 0)).map(|first| first.lanes).unwrap_or_default();
        let width = self.shader.functions[site.function][site.instr].shape().width();
        Shrink::Constant(
            (0..width).map(|lane| lanes.get(lane).map_or(0, |lane| lane.bits)).collect(),
        )
    }

    fn bypass(&self, site: Site, position: usize) -> Option<Shrink> {
        let function = &self.shader.functions[site.function];
        let shape = function[site.instr].shape();
        let src = function[site.instr].srcs.get(position)?;
        let source = &function[src.value];
        if source.shape().bits != shape.bits || source.deref().is_some() {
            return None;
        }
        let read = if src.swizzle.is_empty() {
            Swizzle::identity(source.shape().width())
        } else {
            src.swizzle
        };
        let swizzle = read.lanes().cycle().take(shape.width()).collect();
        Some(Shrink::Bypass(Src { value: src.value, swizzle }))
    }
}
