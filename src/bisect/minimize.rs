//! Makes one shader as small as it can be while a test still finds it interesting.
//!
//! Each kind of cut is tried on all its instructions at once, and then on halves of them, as in
//! delta debugging (Zeller and Hildebrandt, 2002). The test is slow, so it sees only valid shaders
//! that are smaller and new.

use super::edits::{Cut, is_present, is_valid, tidy};
use crate::diff::fingerprint;
use crate::interp::{Evaluation, Inputs, Site, evaluate};
use crate::ir::{Op, Shader, Src, Swizzle, Usage};
use rustc_hash::FxHashSet;
use std::ops::ControlFlow::{self, Continue};
use std::sync::Arc;

/// Says whether a shader is interesting, or breaks to end the search.
type Test<'a> = &'a mut dyn FnMut(&Arc<Shader>) -> ControlFlow<(), bool>;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Of an effect, or of something that nothing uses.
    Remove,
    Fold(bool),
    Constant,
    Input,
    /// To the source at this position.
    Bypass(usize),
    /// Removes, but leaves what was used as dead code, which may be what the test looks for.
    Strip,
}

const KINDS: [Kind; 10] = [
    Kind::Remove,
    Kind::Fold(true),
    Kind::Fold(false),
    Kind::Constant,
    Kind::Bypass(0),
    Kind::Bypass(1),
    Kind::Bypass(2),
    Kind::Bypass(3),
    Kind::Input,
    Kind::Strip,
];

struct Minimizer<'a> {
    shader: Arc<Shader>,
    /// The shader without the dead code that the test turned out to need.
    tidied: Shader,
    inputs: &'a Inputs,
    test: Test<'a>,
    rejected: FxHashSet<u64>,
}

/// The shader has to be valid and interesting. Values are replaced by what they are on `inputs`.
#[doc(hidden)]
pub fn minimize(shader: &Arc<Shader>, inputs: &Inputs, test: Test) -> Arc<Shader> {
    let (shader, tidied) = (shader.clone(), tidied(shader));
    let mut minimizer = Minimizer { shader, tidied, inputs, test, rejected: FxHashSet::default() };
    let _ = minimizer.run();
    minimizer.shader
}

fn tidied(shader: &Shader) -> Shader {
    let mut tidied = shader.clone();
    tidy(&mut tidied, &|_| false);
    tidied
}

fn without_unused_variables(shader: &Shader) -> Shader {
    let (mut bare, named) = (shader.clone(), shader.named_variables());
    for id in shader.variables.ids().filter(|id| !named.contains(id)) {
        bare.variables[id].declaration = None;
    }
    bare
}

impl Minimizer<'_> {
    fn run(&mut self) -> ControlFlow<()> {
        loop {
            let size = self.shader.size();
            self.attempt(self.tidied.clone())?;
            for kind in KINDS {
                self.halve(kind)?;
            }
            if self.shader.size() == size {
                break;
            }
        }
        let bare = Arc::new(without_unused_variables(&self.shader));
        if (self.test)(&bare)? {
            self.shader = bare;
        }
        Continue(())
    }

    fn halve(&mut self, kind: Kind) -> ControlFlow<()> {
        let mut pending = vec![self.cuts(kind)];
        while let Some(mut cuts) = pending.pop() {
            cuts.retain(|(site, _)| is_present(&self.shader, *site));
            if !cuts.is_empty() && !self.attempt(self.with(kind, &cuts))? && cuts.len() > 1 {
                // Later instructions go first, since each takes along what only it needed.
                let later = cuts.split_off(cuts.len() / 2);
                pending.extend([cuts, later]);
            }
        }
        Continue(())
    }

    fn with(&self, kind: Kind, cuts: &[(Site, Cut)]) -> Shader {
        let mut shader = Shader::clone(&self.shader);
        for (site, cut) in cuts.iter().rev() {
            if is_present(&shader, *site) {
                cut.apply(&mut shader, *site);
            }
        }
        if kind != Kind::Strip && is_valid(&shader) {
            tidy(&mut shader, &|site| {
                is_present(&self.shader, site) && !is_present(&self.tidied, site)
            });
        }
        shader
    }

    fn attempt(&mut self, shader: Shader) -> ControlFlow<(), bool> {
        if shader.size() >= self.shader.size()
            || !is_valid(&shader)
            || !self.rejected.insert(fingerprint(&shader))
        {
            return Continue(false);
        }
        let shader = Arc::new(shader);
        let is_interesting = (self.test)(&shader)?;
        if is_interesting {
            (self.tidied, self.shader) = (tidied(&shader), shader);
        }
        Continue(is_interesting)
    }

    fn cuts(&self, kind: Kind) -> Vec<(Site, Cut)> {
        let runs = match kind {
            Kind::Constant => evaluate(&[&self.shader], self.inputs).unwrap_or_default(),
            _ => Vec::new(),
        };
        let mut cuts = Vec::new();
        for (function, body) in self.shader.bodies() {
            let (users, usage) = (body.users(), Usage::of(body));
            for id in body.instrs_and_heads() {
                let (site, instr) = (Site { function, instr: id }, &body[id]);
                let is_computed =
                    instr.def.is_some() && instr.deref().is_none() && !instr.srcs.is_empty();
                let cut = match (kind, &instr.op) {
                    (Kind::Fold(then), Op::If(_)) => Some(Cut::Fold(then)),
                    (Kind::Strip, Op::If(_) | Op::Loop(..)) => Some(Cut::Remove),
                    (_, Op::If(_) | Op::Loop(..) | Op::Jump(_)) => None,
                    (Kind::Remove | Kind::Strip, _) if users[id].is_empty() => Some(Cut::Remove),
                    (Kind::Constant, _) if is_computed => Some(self.constant(runs.first(), site)),
                    (Kind::Input, _) if is_computed => Some(Cut::Input(usage.of_lane(id, 0))),
                    (Kind::Bypass(position), _) if is_computed => self.bypass(site, position),
                    _ => None,
                };
                cuts.extend(cut.map(|cut| (site, cut)));
            }
        }
        cuts
    }

    /// What it gave the first time that it ran, or else zero.
    fn constant(&self, run: Option<&Evaluation>, site: Site) -> Cut {
        let lanes =
            run.and_then(|run| run.execution(site, 0)).map(|own| own.lanes).unwrap_or_default();
        let width = self.shader.functions[site.function][site.instr].shape().width();
        Cut::Constant((0..width).map(|lane| lanes.get(lane).map_or(0, |own| own.bits)).collect())
    }

    fn bypass(&self, site: Site, position: usize) -> Option<Cut> {
        let function = &self.shader.functions[site.function];
        let (shape, src) = (function[site.instr].shape(), function[site.instr].srcs.get(position)?);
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
        Some(Cut::Bypass(Src { value: src.value, swizzle }))
    }
}
