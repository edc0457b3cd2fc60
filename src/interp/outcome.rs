//! What one run left behind, and how far that can be trusted.

use super::machine::{Address, Invocation, Machine};
use super::place::{Area, Kind, PlaceId};
use super::scalar::Scalar;
use crate::ir::{Base, FunctionId, InstrId};
use crate::print::Line;
use rustc_hash::FxHashMap;
use std::fmt;

/// An instruction of a shader.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub struct Site {
    pub function: FunctionId,
    pub instr: InstrId,
}

impl Site {
    pub fn of(line: Line) -> Option<Self> {
        line.instr().map(|(function, instr)| Self { function, instr })
    }

    pub fn line(self) -> Line {
        Line::of_instr(self.function, self.instr)
    }
}

/// One output component.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) struct Sink {
    pub invocation: u32,
    /// The emitted vertex that it belongs to.
    pub vertex: Option<u32>,
    pub place: PlaceId,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) enum End {
    #[default]
    Finished,
    OutOfSteps,
    OutOfMemory,
    Unmodelled(String),
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub end: End,
    pub outputs: FxHashMap<Sink, Scalar>,
    pub reads: FxHashMap<PlaceId, Scalar>,
    /// How many instructions ran, and that with what copies and calls cost beyond.
    pub steps: u32,
    pub work: u32,
    /// Where it first branched on an undefined value, or stored out of bounds.
    pub undefined: Option<Site>,
    /// Rounding could have sent it another way.
    pub is_shaky: bool,
    /// The first instruction that ran on a rough model, or on none.
    pub approximated: Option<&'static str>,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Finished => "it ran to its end",
            Self::OutOfSteps => "it did not end within the limit on steps",
            Self::OutOfMemory => "it needs more memory than the interpreter's limit",
            Self::Unmodelled(cause) => cause,
        })
    }
}

impl Machine<'_> {
    /// Records something that an invocation did, under a name of its own.
    pub(super) fn note_event(
        &mut self,
        invocation: usize,
        vertex: Option<u32>,
        name: &str,
        base: Base,
        value: Scalar,
    ) {
        let place = self.interface.places.scalar(Area::Event, name, Kind::declared(base, 32));
        self.outcome.outputs.insert(Sink { invocation: invocation as u32, vertex, place }, value);
    }

    pub(super) fn collect_outputs(&mut self, invocations: &[Invocation]) {
        for invocation in invocations {
            if self.group.discards {
                let place = self.interface.places.scalar(
                    Area::Event,
                    "discarded",
                    Kind::declared(Base::Bool, 32),
                );
                let sink = Sink { invocation: invocation.index as u32, vertex: None, place };
                self.outcome.outputs.entry(sink).or_insert(Scalar::ZERO);
            }
            if self.group.emits {
                let count = Scalar::new(invocation.emitted.into());
                self.note_event(invocation.index, None, "vertices emitted", Base::Uint, count);
            }
        }
        for (address, &scalar) in &self.cells {
            let Address::Place { owner, place } = *address else { continue };
            let is_kept = match self.interface.places[place].area {
                Area::Memory => true,
                Area::Output => !self.group.emits && !invocations[owner as usize].discarded,
                _ => false,
            };
            if is_kept {
                self.outcome
                    .outputs
                    .insert(Sink { invocation: owner, vertex: None, place }, scalar);
            }
        }
    }

    /// Outputs are undefined afterwards, but keep their bits, as they would on most GPUs.
    pub(super) fn emit_vertex(&mut self, invocation: &mut Invocation) {
        if invocation.emitted >= self.group.most_vertices {
            return;
        }
        for (address, scalar) in &mut self.cells {
            if let Address::Place { owner, place } = *address
                && self.interface.places[place].area == Area::Output
            {
                let sink = Sink { invocation: owner, vertex: Some(invocation.emitted), place };
                self.outcome.outputs.insert(sink, *scalar);
                *scalar = scalar.as_undefined();
            }
        }
        invocation.emitted += 1;
    }
}
