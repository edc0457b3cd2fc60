//! Items of earlier releases that the design has moved on from. Their old paths still reach them.

#![allow(deprecated)]

use crate::bisect::{Settings, Verdict, judge_pair, judge_run, judge_step};
use crate::ir::Shader;
use crate::log::Recording;
use crate::passes::Run;
use crate::print::{Line, Sentence, Side};
use crate::stepper::{Comparison, lens};
use std::fmt;
use std::sync::Arc;

/// Some passes that change what a shader computes, and what for.
#[deprecated = "the drivers' tables hold more passes, and what each may change"]
pub const BY_DESIGN: &[(&str, &str)] = &[
    ("nir_lower_drawpixels", "it draws an image in place of the colour"),
    ("nir_lower_bitmap", "it discards where a bitmap is clear"),
    ("nir_lower_alpha_test", "it applies the alpha test"),
    ("nir_lower_blend", "it applies blending"),
    ("nir_lower_clamp_color_outputs", "it clamps colours"),
    ("nir_lower_point_size", "it clamps the point size"),
    ("nir_lower_clip_halfz", "it changes the depth range"),
    ("nir_lower_clip_disable", "it switches clip planes off"),
    ("nir_lower_texcoord_replace", "it makes point sprites"),
    ("nir_lower_robust_access", "it clamps accesses to their buffers"),
    ("ir3_nir_lower_array_sampler", "the GPU truncates a layer, where NIR rounds it"),
    ("agx_nir_lower_texture", "it packs sources as the GPU wants them"),
];

/// Compares a recorded step with its predecessor. A step that printed nothing has no verdict, and
/// nor has a shader's first snapshot if it is valid.
#[deprecated = "`judge_step` also says what the verdict rests on"]
pub fn check_step(recording: &Recording, step: usize, settings: &Settings) -> Option<Verdict> {
    judge_step(recording, step, settings).map(|judgement| judgement.verdict)
}

/// Compares a pass run here with its input, and narrows a difference to one rewrite.
#[deprecated = "`judge_run` also says what the verdict rests on"]
pub fn check_run(run: &Run, settings: &Settings) -> Verdict {
    judge_run(run, settings).verdict
}

/// Compares any two valid shaders that are meant to compute the same.
#[deprecated = "`judge_pair` also says what the verdict rests on"]
pub fn check_pair(before: &Arc<Shader>, after: &Arc<Shader>, settings: &Settings) -> Verdict {
    judge_pair(before, after, settings).verdict
}

#[deprecated = "`stepper::lens::Lens` has more lenses"]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Lens {
    ControlFlow,
    DataFlow,
    Uniformity,
}

impl Lens {
    /// Goes through the lenses, and then back to none.
    pub fn after(lens: Option<Self>) -> Option<Self> {
        let next = lens.map_or(0, |lens| lens as usize + 1);
        [Self::ControlFlow, Self::DataFlow, Self::Uniformity].get(next).copied()
    }

    fn current(self) -> lens::Lens {
        match self {
            Self::ControlFlow => lens::Lens::ControlFlow,
            Self::DataFlow => lens::Lens::DataFlow,
            Self::Uniformity => lens::Lens::Uniformity,
        }
    }
}

impl fmt::Display for Lens {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.current().fmt(f)
    }
}

#[deprecated = "`stepper::lens::Focus` takes more lenses"]
pub struct Focus {
    pub lens: Lens,
    pub sentence: Sentence,
    current: lens::Focus,
}

impl Focus {
    pub fn new(lens: Lens, comparison: &Comparison, place: (Side, Line)) -> Self {
        let current = lens::Focus::new(lens.current(), comparison, place);
        Self { lens, sentence: current.sentence.clone(), current }
    }

    pub fn relation(&self, line: Line) -> Option<Relation> {
        let current = self.current.relation(line)?;
        RELATIONS.iter().find(|(_, new)| *new == current).map(|(old, _)| *old)
    }
}

#[deprecated = "`stepper::lens::Relation` has those of more lenses"]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Relation {
    Here,
    Predecessor,
    Successor,
    BackEdge,
    Dominator,
    Dominated,
    Feeds,
    Depends,
    Cycle,
    Uniform,
    Varies,
    Unsure,
}

/// In the order of the old variants.
const RELATIONS: [(Relation, lens::Relation); 12] = [
    (Relation::Here, lens::Relation::Here),
    (Relation::Predecessor, lens::Relation::Predecessor),
    (Relation::Successor, lens::Relation::Successor),
    (Relation::BackEdge, lens::Relation::BackEdge),
    (Relation::Dominator, lens::Relation::Dominator),
    (Relation::Dominated, lens::Relation::Dominated),
    (Relation::Feeds, lens::Relation::Feeds),
    (Relation::Depends, lens::Relation::Depends),
    (Relation::Cycle, lens::Relation::Cycle),
    (Relation::Uniform, lens::Relation::Uniform),
    (Relation::Varies, lens::Relation::Varies),
    (Relation::Unsure, lens::Relation::Unsure),
];

impl Relation {
    /// At most five letters, for a margin.
    pub fn tag(self) -> &'static str {
        RELATIONS[self as usize].1.tag()
    }

    pub fn stands_out(self) -> bool {
        RELATIONS[self as usize].1.stands_out()
    }
}
