//! One shader of a log, with the means to read its snapshots.

use super::{Diagnostic, Log, LoggedShader, Parsed, Problem, Source, Step};
use crate::diff::Sketch;
use crate::ir::Shader;
use std::sync::{Arc, OnceLock};

#[derive(Clone)]
pub struct Recording {
    shader: Arc<LoggedShader>,
    source: Arc<dyn Source>,
    /// A sketch of each step's shader, made when first needed.
    sketches: Arc<[OnceLock<Sketch>]>,
    /// The last step with a snapshot, and the one near it whose pass runs least often.
    pub(super) ending: OnceLock<(usize, usize)>,
    /// The other stages of its pipeline, in order.
    pub(super) linked: Arc<[Recording]>,
}

impl Recording {
    pub fn new(shader: LoggedShader, source: Arc<dyn Source>) -> Self {
        let sketches = shader.steps.iter().map(|_| OnceLock::new()).collect();
        Self {
            shader: Arc::new(shader),
            source,
            sketches,
            ending: OnceLock::new(),
            linked: Arc::default(),
        }
    }

    /// One of a log's shaders, which knows the stages that are linked to it. Its steps go on with
    /// what its back end printed.
    #[doc(hidden)]
    pub fn within(log: &Log, id: usize, source: Arc<dyn Source>) -> Self {
        let linked = log
            .linked_to(id)
            .into_iter()
            .map(|other| Self::new(log.shaders[other].clone(), source.clone()));
        Self { linked: linked.collect(), ..Self::new(log.shaders[id].with_text_steps(), source) }
    }

    pub fn shader(&self) -> &LoggedShader {
        &self.shader
    }

    pub fn steps(&self) -> &[Step] {
        &self.shader.steps
    }

    /// The shader as a step left it. Before the first snapshot, that snapshot stands in.
    pub fn load(&self, step: usize) -> Parsed {
        let (_, snapshot) = self.shader.state_at(step).expect("a snapshot is what starts a shader");
        if !self.shader.is_text(step) {
            return self.source.load(snapshot);
        }
        let bytes = self.source.text(snapshot);
        let mut diagnostics = Vec::new();
        if bytes.is_none() {
            diagnostics.push(Diagnostic::new(
                Problem::Unreadable,
                snapshot.line,
                "the text cannot be read again",
            ));
        }
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        Parsed { shader: Arc::new(Shader::of_text(&text, snapshot.line)), diagnostics }
    }

    /// The text of the snapshot that `load` would read, if the source keeps it.
    pub(crate) fn text(&self, step: usize) -> Option<Vec<u8>> {
        self.source.text(self.shader.state_at(step)?.1)
    }

    /// The step whose snapshot this step's pass started from, if that was printed.
    pub fn predecessor(&self, step: usize) -> Option<usize> {
        if self.shader.is_text(step) {
            return self.shader.previous_text(step);
        }
        self.fork(step).or_else(|| self.previous(step))
    }

    /// The name to replay a step under. Asahi's preamble pass only calls the common one, which
    /// then prints the result.
    #[doc(hidden)]
    pub fn replayed_as(&self, step: usize) -> Option<&str> {
        const NESTED: [Option<&str>; 2] = [Some("agx_nir_opt_preamble"), Some("nir_opt_preamble")];
        let is_outer = |outer: usize| {
            let pair = self.steps().get(outer..outer + 2);
            pair.is_some_and(|pair| {
                pair[0].snapshot.is_none() && [pair[0].pass(), pair[1].pass()] == NESTED
            })
        };
        if is_outer(step) {
            None
        } else if step > 0 && is_outer(step - 1) {
            NESTED[0]
        } else {
            self.steps()[step].pass()
        }
    }

    /// The last step before this one that has a snapshot.
    pub(super) fn previous(&self, step: usize) -> Option<usize> {
        self.steps().iter().take(step).rposition(|step| step.snapshot.is_some())
    }

    pub(super) fn sketch(&self, step: usize) -> &Sketch {
        self.sketches[step].get_or_init(|| Sketch::of(&self.load(step).shader))
    }
}
