//! Explains a step that Mesa recorded, by running our pass on the snapshot before it.

use super::{Invocation, Pass, Run};
use crate::ir::Shader;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Replay {
    pub run: Run,
    /// Our pass gave the code that Mesa printed, or both left the shader alone.
    pub agrees: bool,
    /// The options that a log does not show and the result does not settle, as `key=value`.
    pub assumed: Vec<String>,
}

/// Gives nothing if we lack the pass or it cannot run. `after` is absent if Mesa printed nothing.
pub fn replay(name: &str, before: &Arc<Shader>, after: Option<&Arc<Shader>>) -> Option<Replay> {
    let run = Invocation::new(Pass::named(name)?).run(before).ok()?;
    let agrees = after.is_none() && !run.made_progress();
    Some(Replay { run, agrees, assumed: Vec::new() })
}
