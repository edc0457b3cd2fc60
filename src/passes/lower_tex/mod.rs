//! Does in arithmetic what some hardware cannot do while sampling: texel offsets and `GL_CLAMP`.

mod coordinate;
mod reason;

use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, Rewriter, Step, TooLarge};
use crate::ir::{Dim, Function, InstrId, Role, Sampler, TexOp};
use coordinate::Fetch;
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
    replay: Recipe { guesses, ..Recipe::PLAIN },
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
    let (instr, tex) = (&rw[id], rw[id].tex()?);
    let coordinate = instr.source(Role::Coord).map(|value| rw[value].shape().width());
    // A declaration that does not fit the coordinate is stale.
    let sampler = rw.input.sampler_of(&rw.function, instr).filter(|sampler| {
        let layer =
            sampler.array && (tex.op != TexOp::Lod || coordinate > Some(sampler.dim.coordinates()));
        coordinate == Some(sampler.dim.coordinates() + usize::from(layer))
    });
    let unit = tex.sampler.unwrap_or(0);
    let clamps = [SATURATE_S, SATURATE_T, SATURATE_R].each_ref().map(|mask| {
        let bit = options.number(mask).and_then(|mask| mask.checked_shr(unit));
        tex.op.uses_sampler() && coordinate.is_some() && bit.is_some_and(|bit| bit & 1 == 1)
    });
    let clamped = clamps.contains(&true);
    let has_offset = coordinate.is_some() && instr.source(Role::Offset).is_some();
    let needs_lod = matches!(tex.op, TexOp::Txf | TexOp::Txs | TexOp::Txl | TexOp::QueryLevels);
    let lowering = Lowering {
        projector: clamped && instr.source(Role::Projector).is_some(),
        offset: has_offset.then(|| trigger(&rw.function, id, sampler, clamped, options)).flatten(),
        clamps,
        lod: needs_lod && instr.source(Role::Lod).is_none(),
    };
    let may_be_rect = has_offset && options.flag(&RECT_OFFSET);
    let needs_shape =
        tex.op.uses_sampler() && (clamped || lowering.offset.is_some() || may_be_rect);
    if needs_shape && sampler.is_none() || coordinate > Some(4) {
        return Some(Why::UnknownShape);
    } else if !clamped && lowering.offset.is_none() && !lowering.lod {
        return Some(match (has_offset, tex.gather_offsets) {
            (true, _) => Why::NotSelected { dim: sampler.map(|sampler| sampler.dim) },
            (false, Some(_)) => Why::GatherOffsets,
            (false, None) => Why::NoOffset,
        });
    }
    if rw.is_full() {
        rw.record(id, TooLarge);
        return None;
    }
    rw.may_rewrite(id).then_some(())?;
    rw.go_before(id);
    let mut fetch = Fetch { instr: rw[id].clone(), release: rw.input.release, sampler, edit: rw };
    if lowering.projector {
        fetch.project();
    }
    if lowering.offset.is_some() {
        fetch.add_offset(options.flag(&TEXTURE_SCALING));
    }
    if clamped {
        fetch.fix_level();
        fetch.clamp(clamps);
    }
    if lowering.lod {
        let zero = fetch.edit.constant(32, &[0]);
        fetch.instr.set_source(Role::Lod, zero);
    }
    let lowered = fetch.instr;
    rw.update(id, |instr| *instr = lowered);
    Some(Why::Lowered { lowering, dim: sampler.map(|sampler| sampler.dim) })
}

/// What asks for an instruction's offset to be lowered.
fn trigger(
    function: &Function,
    id: InstrId,
    sampler: Option<Sampler>,
    clamped: bool,
    options: &Invocation,
) -> Option<Trigger> {
    let (op, offset) = (function[id].tex()?.op, function[id].source(Role::Offset)?);
    let listed = |word| options.lists(&FILTER, word);
    let filtered = || match &options.offset_filter {
        Some(accepts) => accepts(function, id),
        None => {
            listed("all")
                || listed(op.name())
                || listed("non_const") && function[offset].constant().is_none()
        }
    };
    if op == TexOp::Txf && options.flag(&TXF_OFFSET) {
        Some(Trigger::Txf)
    } else if clamped {
        Some(Trigger::Clamp)
    } else if sampler.is_some_and(|sampler| sampler.dim == Dim::Rect) && options.flag(&RECT_OFFSET)
    {
        Some(Trigger::Rect)
    } else {
        filtered().then_some(Trigger::Filter)
    }
}

fn guesses(Step { plain, .. }: Step) -> Vec<Guess> {
    let mut guesses = Vec::new();
    for filter in ["none", "tg4", "non_const", "all"] {
        for (txf, rect) in [(false, false), (true, false), (false, true), (true, true)] {
            let invocation =
                plain.clone().with(&TXF_OFFSET, txf).with(&RECT_OFFSET, rect).with(&FILTER, filter);
            guesses.push(Guess { invocation, assumed: vec![&TXF_OFFSET, &RECT_OFFSET, &FILTER] });
        }
    }
    guesses
}
