//! Does in arithmetic what some hardware cannot do while sampling: texel offsets and `GL_CLAMP`.

mod coordinate;
mod reason;

use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, RecordedStep, Rewriter, TooLarge};
use crate::ir::{Dim, Function, InstrId, Role, Sampler, TexOp};
use coordinate::TexEditor;
use reason::{Lowering, Trigger, Why};

pub(super) const PASS: Pass = Pass {
    name: "lower_tex",
    mesa_names: &["nir_lower_tex"],
    summary: "Fold texel offsets and clamping into the coordinate",
    options: &[
        TXF_OFFSET,
        RECT_OFFSET,
        FILTER,
        SATURATE_S,
        SATURATE_T,
        SATURATE_R,
        TEXTURE_SCALING,
    ],
    changes_meaning: false,
    scope: "rewrites texture instructions",
    replay: Recipe { guesses, ..Recipe::DEFAULT },
    run: |rw, options| {
        rw.sweep(|rw, id| visit(rw, id, options));
        Ok(())
    },
};

const TXF_OFFSET: OptionSpec = OptionSpec::flag("txf_offset", "Lower the offset of every txf");
const RECT_OFFSET: OptionSpec =
    OptionSpec::flag("rect_offset", "Lower offsets on rectangle samplers");
const FILTER: OptionSpec = OptionSpec::new(
    "filter",
    Kind::List(&["none", "all", "non_const", "tex", "txb", "txl", "txd", "txf", "txf_ms", "tg4"]),
    "none",
    "Also lower these offsets: all, those that are no constant, or those of some texture ops",
);
const SATURATE_S: OptionSpec = OptionSpec::new(
    "saturate_s",
    Kind::Number,
    "0",
    "A mask of the samplers whose x coordinate is clamped",
);
const SATURATE_T: OptionSpec = OptionSpec::new("saturate_t", Kind::Number, "0", "The same for y");
const SATURATE_R: OptionSpec = OptionSpec::new("saturate_r", Kind::Number, "0", "The same for z");
const TEXTURE_SCALING: OptionSpec =
    OptionSpec::flag("texture_scaling", "Get a texel's size from load_texture_scale, not from txs");

fn visit(rw: &mut Rewriter, id: InstrId, options: &Invocation) -> Option<Why> {
    let instr = &rw[id];
    let tex = instr.tex()?;
    let coord_width = instr.source(Role::Coord).map(|value| rw[value].shape().width());
    // A declaration that does not fit the coordinate is stale.
    let sampler = rw.input.sampler_of(&rw.function, instr);
    let sampler = sampler.filter(|&sampler| fits_coordinate(sampler, tex.op, coord_width));
    let can_clamp = tex.op.uses_sampler() && coord_width.is_some();
    let unit = tex.sampler.unwrap_or(0);
    let clamps = [SATURATE_S, SATURATE_T, SATURATE_R].each_ref().map(|option| {
        let mask = options.number(option).unwrap_or(0);
        can_clamp && mask.checked_shr(unit).is_some_and(|shifted| shifted & 1 == 1)
    });
    let clamped = clamps.contains(&true);
    let has_offset = coord_width.is_some() && instr.source(Role::Offset).is_some();
    let needs_lod = matches!(tex.op, TexOp::Txf | TexOp::Txs | TexOp::Txl | TexOp::QueryLevels);
    let lowering = Lowering {
        projector: clamped && instr.source(Role::Projector).is_some(),
        offset: if has_offset {
            trigger(&rw.function, id, sampler, clamped, options)
        } else {
            None
        },
        clamps,
        lod: needs_lod && instr.source(Role::Lod).is_none(),
    };
    let may_be_rect = has_offset && options.flag(&RECT_OFFSET);
    let needs_shape =
        tex.op.uses_sampler() && (clamped || lowering.offset.is_some() || may_be_rect);
    if (needs_shape && sampler.is_none()) || coord_width.is_some_and(|width| width > 4) {
        return Some(Why::UnknownShape);
    }
    if !clamped && lowering.offset.is_none() && !lowering.lod {
        return Some(if has_offset {
            Why::NotSelected { dim: sampler.map(|sampler| sampler.dim) }
        } else if tex.gather_offsets.is_some() {
            Why::GatherOffsets
        } else {
            Why::NoOffset
        });
    }
    if rw.is_full() {
        rw.record(id, TooLarge);
        return None;
    }
    if !rw.may_rewrite(id) {
        return None;
    }
    rw.go_before(id);
    let mut editor =
        TexEditor { instr: rw[id].clone(), release: rw.input.release, sampler, edit: rw };
    if lowering.projector {
        editor.project();
    }
    if lowering.offset.is_some() {
        editor.add_offset(options.flag(&TEXTURE_SCALING));
    }
    if clamped {
        editor.make_lod_explicit();
        editor.clamp(clamps);
    }
    if lowering.lod {
        let zero = editor.edit.constant(32, &[0]);
        editor.instr.set_source(Role::Lod, zero);
    }
    let lowered = editor.instr;
    rw.update(id, |instr| *instr = lowered);
    Some(Why::Lowered { lowering, dim: sampler.map(|sampler| sampler.dim) })
}

/// Whether a coordinate has the components that a sampler takes. `lod` may leave out the layer.
fn fits_coordinate(sampler: Sampler, op: TexOp, coord_width: Option<usize>) -> bool {
    let spatial = sampler.dim.coordinates();
    let has_layer = sampler.array && coord_width == Some(spatial + 1);
    let needs_no_layer = !sampler.array || op == TexOp::Lod;
    has_layer || (needs_no_layer && coord_width == Some(spatial))
}

/// What asks for an instruction's offset to be lowered.
fn trigger(
    function: &Function,
    id: InstrId,
    sampler: Option<Sampler>,
    clamped: bool,
    options: &Invocation,
) -> Option<Trigger> {
    let op = function[id].tex()?.op;
    let offset = function[id].source(Role::Offset)?;
    let listed = |word| options.lists(&FILTER, word);
    let filtered = || match &options.offset_filter {
        Some(accepts) => accepts(function, id),
        None => {
            listed("all")
                || listed(op.name())
                || (listed("non_const") && function[offset].constant().is_none())
        }
    };
    if op == TexOp::Txf && options.flag(&TXF_OFFSET) {
        Some(Trigger::Txf)
    } else if clamped {
        Some(Trigger::Clamp)
    } else if sampler.is_some_and(|sampler| sampler.dim == Dim::Rect) && options.flag(&RECT_OFFSET)
    {
        Some(Trigger::Rect)
    } else if filtered() {
        Some(Trigger::Filter)
    } else {
        None
    }
}

fn guesses(RecordedStep { defaults, .. }: RecordedStep) -> Vec<Guess> {
    let mut guesses = Vec::new();
    for filter in ["none", "tg4", "non_const", "all"] {
        for (txf, rect) in [(false, false), (true, false), (false, true), (true, true)] {
            let invocation = defaults
                .clone()
                .with(&TXF_OFFSET, txf)
                .with(&RECT_OFFSET, rect)
                .with(&FILTER, filter);
            guesses.push(Guess { invocation, assumed: vec![&TXF_OFFSET, &RECT_OFFSET, &FILTER] });
        }
    }
    guesses
}
