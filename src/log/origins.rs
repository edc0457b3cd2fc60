//! The variable behind a lowered load or store, whose declaration may have gone many steps ago.

use super::Recording;
use crate::diff::Diff;
use crate::ir::{FunctionId, InstrId, IntrinsicOp, Shader};
use crate::print::{Line, Side};
use std::sync::Arc;

/// How far from a new access the value that replaces the old one is looked for.
const MAX_USERS_FOLLOWED: usize = 4;

/// A variable, and the step that stopped naming it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Origin {
    pub variable: String,
    pub lowered_at: usize,
}

impl Recording {
    /// Follows a load or store back through the steps, to where it still went through a deref.
    pub fn origin(&self, step: usize, function: FunctionId, id: InstrId) -> Option<Origin> {
        let (mut step, _) = self.shader().state_at(step)?;
        let mut shader = self.load(step).shader;
        let mut access = (function, id);
        if !is_lowered_access(&shader, access) {
            return None;
        }
        loop {
            let previous = self.predecessor(step)?;
            let earlier = self.load(previous).shader;
            access = ancestor(&earlier, &shader, access)?;
            let (function, id) = access;
            let function = &earlier.functions[function];
            if let Some(variable) =
                function[id].operands().find_map(|value| function.variable_of(value))
            {
                let variable = earlier.variables[variable].name.to_string();
                return Some(Origin { variable, lowered_at: step });
            }
            step = previous;
            shader = earlier;
        }
    }
}

fn is_access(op: IntrinsicOp) -> bool {
    ["load", "store", "atomic"].iter().any(|word| op.name().contains(word))
}

fn is_lowered_access(shader: &Shader, (function, id): (FunctionId, InstrId)) -> bool {
    let function = &shader.functions[function];
    function[id].intrinsic_op().is_some_and(is_access)
        && function[id].operands().all(|value| function[value].deref().is_none())
}

/// The access that an access was before a step: itself, or the one that its result helps replace.
fn ancestor(
    before: &Arc<Shader>,
    after: &Arc<Shader>,
    (function, id): (FunctionId, InstrId),
) -> Option<(FunctionId, InstrId)> {
    let diff = Diff::between(before, after);
    let access = |line: Line| {
        let (function, id) = line.instr()?;
        before.functions[function][id]
            .intrinsic_op()
            .is_some_and(is_access)
            .then_some((function, id))
    };
    let mut value = id;
    // Lowering splits a load and gathers its parts, or converts its result.
    for _ in 0..MAX_USERS_FOLLOWED {
        let line = Line::of_instr(function, value);
        if let Some(earlier) = diff.counterpart(Side::After, line) {
            return access(earlier);
        } else if let Some(replaced) = diff.replaced(line).into_iter().find_map(access) {
            return Some(replaced);
        }
        value = *diff.printer(Side::After).users(function)[value].first()?;
    }
    None
}
