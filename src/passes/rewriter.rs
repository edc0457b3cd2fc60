//! The one way in which passes change a function: it counts rewrites and keeps their reasons.

use super::growth::instr_size;
use super::{Candidate, Outcome, Reason};
use crate::ir::{Edit, Function, FunctionId, InstrId, Shader};
use crate::rules::Rewrite;
use rustc_hash::FxHashMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// What one run has recorded so far.
#[derive(Default)]
pub(super) struct RunRecord {
    pub reasons: FxHashMap<(FunctionId, InstrId), Arc<dyn Reason>>,
    pub candidates: Vec<Candidate>,
    pub rewrites_by_rule: Vec<Rewrite>,
    pub rewrites: usize,
    pub last_rewrite: Option<(FunctionId, InstrId)>,
    pub limit: Option<usize>,
    /// Whether the pass has asked for a rewrite past `limit`.
    pub stopped: bool,
    /// How many more instructions the growth limit allows.
    pub room: u64,
}

pub(super) struct Rewriter<'a> {
    pub input: &'a Shader,
    /// The shader being made, without the function that `edit` holds.
    pub output: &'a mut Shader,
    pub id: FunctionId,
    pub trace: &'a mut RunRecord,
    pub edit: Edit,
    /// How many instructions of the arena `trace.room` already accounts for.
    counted: usize,
}

impl<'a> Rewriter<'a> {
    /// Takes a function out of `output`, until [`Self::finish`] puts it back.
    pub fn new(
        input: &'a Shader,
        output: &'a mut Shader,
        id: FunctionId,
        trace: &'a mut RunRecord,
    ) -> Self {
        let function = std::mem::replace(&mut output.functions[id], Function::new("", ""));
        let counted = function.arena().len();
        Self { input, output, id, trace, edit: Edit::new(function), counted }
    }

    pub fn finish(mut self) {
        self.count_new_instrs();
        self.output.functions[self.id] = self.edit.finish();
    }

    /// The function as it was before the pass.
    pub fn original(&self) -> &'a Function {
        &self.input.functions[self.id]
    }

    /// Asks for one more rewrite, at an instruction. The IR must be valid whenever this is called.
    #[must_use]
    pub fn may_rewrite(&mut self, id: InstrId) -> bool {
        if self.trace.limit == Some(self.trace.rewrites) {
            self.trace.stopped = true;
            return false;
        }
        self.trace.rewrites += 1;
        self.trace.last_rewrite = Some((self.id, id));
        true
    }

    /// Whether the growth limit allows this many more instructions.
    pub fn has_room_for(&mut self, instrs: u64) -> bool {
        self.count_new_instrs();
        instrs <= self.trace.room
    }

    /// Whether the growth limit is reached. This is test enough for a rewrite of small, fixed size.
    pub fn is_full(&mut self) -> bool {
        !self.has_room_for(1)
    }

    fn count_new_instrs(&mut self) {
        let arena = self.edit.function.arena();
        let added = arena.values().skip(self.counted).map(instr_size).sum();
        self.trace.room = self.trace.room.saturating_sub(added);
        self.counted = arena.len();
    }

    /// Records the reason for an instruction. A later reason replaces an earlier one, except that
    /// only an action can replace an action.
    pub fn record(&mut self, id: InstrId, reason: impl Reason) {
        let acted = |reason: &dyn Reason| reason.label().0 == Outcome::Acted;
        let earlier = self.trace.reasons.get(&(self.id, id));
        // Past the limit a pass sees code that a full run would have changed by then.
        let is_settled = self.trace.stopped || earlier.is_some_and(|earlier| acted(&**earlier));
        if acted(&reason) || !is_settled {
            self.trace.reasons.insert((self.id, id), Arc::new(reason));
        }
    }

    pub fn record_all(
        &mut self,
        ids: impl IntoIterator<Item = InstrId>,
        reason: impl Reason + Clone,
    ) {
        for id in ids {
            self.record(id, reason.clone());
        }
    }

    /// Visits each instruction of the input that is still there, and records what comes back.
    pub fn sweep<R: Reason>(&mut self, mut visit: impl FnMut(&mut Self, InstrId) -> Option<R>) {
        for id in self.original().instrs() {
            if self.function.block_of(id).is_some()
                && let Some(reason) = visit(self, id)
            {
                self.record(id, reason);
            }
        }
    }
}

impl Deref for Rewriter<'_> {
    type Target = Edit;

    fn deref(&self) -> &Edit {
        &self.edit
    }
}

impl DerefMut for Rewriter<'_> {
    fn deref_mut(&mut self) -> &mut Edit {
        &mut self.edit
    }
}
