//! What `lower_tex` did to a texture instruction, or which option would have made it act.

use super::{FILTER, TEXTURE_SCALING};
use crate::ir::{Dim, Role, TexOp};
use crate::passes::{Outcome, Reason, Words};
use crate::print::listed;

#[derive(Debug)]
pub enum Why {
    Lowered { lowering: Lowering, dim: Option<Dim> },
    NotSelected { dim: Option<Dim> },
    GatherOffsets,
    UnknownShape,
    NoOffset,
}

#[derive(Clone, Copy, Debug)]
pub struct Lowering {
    pub projector: bool,
    pub offset: Option<Trigger>,
    /// Whether x, y and z are clamped.
    pub clamps: [bool; 3],
    pub lod: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Trigger {
    Txf,
    Clamp,
    Rect,
    Filter,
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Lowered { lowering, .. } if lowering.clamps.contains(&true) => {
                (Outcome::Acted, "clamped")
            }
            Self::Lowered { lowering, .. } if lowering.offset.is_some() => {
                (Outcome::Acted, "offset-lowered")
            }
            Self::Lowered { .. } => (Outcome::Acted, "lod-added"),
            Self::NotSelected { .. } => (Outcome::Refused, "not-selected"),
            Self::GatherOffsets => (Outcome::Refused, "gather-offsets"),
            Self::UnknownShape => (Outcome::Refused, "unknown-sampler"),
            Self::NoOffset => (Outcome::Untouched, "no-offset"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.quote(w.subject);
        match *self {
            Self::Lowered { lowering, dim } => {
                format!("{subject} was rewritten.{}", lowering.explain(w, dim))
            }
            Self::NotSelected { dim } => {
                let op = w.instr(w.subject).tex().map(|tex| tex.op);
                let hint = match (op, dim) {
                    (Some(TexOp::Txf), _) => "txf_offset is off, and ",
                    (Some(TexOp::TxfMs), _) => "txf_offset does not cover txf_ms, and ",
                    (_, Some(Dim::Rect)) => "rect_offset is off, its sampler is not clamped, and ",
                    (_, Some(_)) => {
                        "it is no txf, its sampler is neither a rectangle nor clamped, and "
                    }
                    (_, None) => "it is no txf, its sampler is not clamped, and ",
                };
                format!(
                    "{subject} keeps its offset {}: {hint}{} does not accept it.",
                    source(w, Role::Offset),
                    filter(w)
                )
            }
            Self::GatherOffsets => {
                format!(
                    "{subject} stays: a gather's list of four offsets is no offset source, and \
                     these options do not lower it."
                )
            }
            Self::UnknownShape => format!(
                "{subject} stays here: the code to emit depends on its sampler's dimension, and no \
                 declaration in the dump gives one that fits the coordinate."
            ),
            Self::NoOffset => {
                format!("{subject} stays: it has no offset, and no saturate mask applies to it.")
            }
        }
    }
}

fn source(w: &Words, role: Role) -> String {
    w.instr(w.subject).source(role).map(|value| w.name(value)).unwrap_or_default()
}

fn filter(w: &Words) -> String {
    match w.run.invocation.offset_filter {
        Some(_) => "the caller's filter".into(),
        None => format!("filter={}", w.run.invocation.text(&FILTER)),
    }
}

impl Lowering {
    fn explain(self, w: &Words, dim: Option<Dim>) -> String {
        let old = w.instr(w.subject);
        let new = &w.after[w.subject];
        let mut text = String::new();
        if self.projector {
            text += &format!(" The projector {} is divided out first.", source(w, Role::Projector));
        }
        if let Some(trigger) = self.offset {
            let cause = match trigger {
                Trigger::Txf => "txf_offset is set".into(),
                Trigger::Clamp => "clamping must come after it".into(),
                Trigger::Rect => "rect_offset is set".into(),
                Trigger::Filter => format!("{} accepts it", filter(w)),
            };
            let units =
                if dim == Some(Dim::Rect) || old.tex().is_some_and(|tex| !tex.op.uses_sampler()) {
                    "both count texels"
                } else if w.run.invocation.flag(&TEXTURE_SCALING) {
                    "it is first multiplied by @load_texture_scale"
                } else {
                    "it is first divided by the size of level 0, whichever level is sampled"
                };
            let offset = source(w, Role::Offset);
            text += &format!(
                " Its offset {offset} is added to the coordinate, because {cause}; {units}."
            );
            if new.source(Role::Projector).is_some() {
                text += " As in Mesa, the projector stays and now divides the offset too.";
            }
        }
        if self.clamps.contains(&true) {
            let masks = ["saturate_s", "saturate_t", "saturate_r"].into_iter().zip(self.clamps);
            text += &format!(
                " Its sampler, {}, is in {}, so the coordinate is clamped to {}.",
                old.tex().and_then(|tex| tex.sampler).unwrap_or(0),
                listed(masks.filter(|&(_, is_set)| is_set).map(|(name, _)| name.into())),
                if dim == Some(Dim::Rect) { "the texture's size" } else { "[0, 1]" }
            );
        }
        if old.opcode() != new.opcode() {
            text += &format!(
                " It is now a {}, which takes its level from the unclamped coordinate.",
                new.opcode()
            );
        }
        if self.lod {
            text += " It had no lod source, and gets a constant 0 whatever the options.";
        }
        if let Some(coordinate) = new.source(Role::Coord)
            && old.source(Role::Coord) != Some(coordinate)
        {
            text += &format!(" The coordinate is now {}.", w.name(coordinate));
        }
        text
    }
}
