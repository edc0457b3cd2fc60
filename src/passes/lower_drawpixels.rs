//! Makes a fragment shader draw `glDrawPixels`' image: its colour input becomes a texture fetch.

use super::{
    Guess, Invocation, Kind, OptionSpec, Outcome, Pass, Reason, Recipe, RecordedStep, Rewriter,
    TooLarge, Words,
};
use crate::ir::{
    Access, AluOp, ArrayIndex, Declaration, Deref, Id, InstrId, IntrinsicOp, Key, Link, Mode, Op,
    Release, Role, Shape, Slot, SlotKind, Stage, Tex, TexOp, Type, VarId, Variable,
    without_counter,
};
use smol_str::{SmolStr, format_smolstr};

pub(super) const PASS: Pass = Pass {
    name: "lower_drawpixels",
    mesa_names: &["nir_lower_drawpixels", "st_nir_lower_drawpixels"],
    summary: "Read the colour input from the glDrawPixels image",
    options: &[SCALE_AND_BIAS, PIXEL_MAPS, DRAWPIX_SAMPLER, PIXELMAP_SAMPLER, TRIM_COORDINATE],
    changes_meaning: true,
    scope: "replaces reads of a fragment shader's inputs",
    replay: Recipe { guesses, ..Recipe::DEFAULT },
    run: |rw, options| {
        rw.sweep(|rw, id| visit(rw, id, options));
        Ok(())
    },
};

const SCALE_AND_BIAS: OptionSpec =
    OptionSpec::flag("scale_and_bias", "Multiply the colour by gl_PTscale and add gl_PTbias");
const PIXEL_MAPS: OptionSpec =
    OptionSpec::flag("pixel_maps", "Look the colour up in the pixel map texture");
const DRAWPIX_SAMPLER: OptionSpec =
    OptionSpec::new("drawpix_sampler", Kind::Number, "0", "The binding of the image");
const PIXELMAP_SAMPLER: OptionSpec =
    OptionSpec::new("pixelmap_sampler", Kind::Number, "1", "The binding of the pixel map");
const TRIM_COORDINATE: OptionSpec = OptionSpec::fix(
    "trim_coordinate",
    "If false, the 2D fetch gets all four components as its coordinate, which is invalid",
);

const VEC4: Shape = Shape::new(32, 4);

#[derive(Debug)]
enum Why {
    Colour { fetch: InstrId, result: InstrId },
    Coordinate { result: InstrId },
    OtherSlot(Slot),
    Interpolation(Slot),
    NotFragment,
    OddShape,
}

fn visit(rw: &mut Rewriter, id: InstrId, options: &Invocation) -> Option<Why> {
    use IntrinsicOp::*;
    let read = rw[id].intrinsic()?;
    let op = read.op;
    let shape = rw[id].shape();
    let first = read.number(Key::Component).unwrap_or(0) as usize;
    let kind = SlotKind::of(rw.input.stage, false);
    let is_lowered = matches!(op, LoadInput | LoadInterpolatedInput);
    let slot = match op {
        LoadColor0 => Slot::COLOUR,
        LoadInput | LoadInterpolatedInput => read.slot(kind)?,
        LoadDeref
        | InterpDerefAtCentroid
        | InterpDerefAtSample
        | InterpDerefAtOffset
        | InterpDerefAtVertex => {
            let variable = &rw.input.variables[rw.function.variable_of(rw[id].srcs[0].value)?];
            if variable.mode != Mode::ShaderIn {
                return None;
            }
            Slot::parse(kind, variable.location()?)?
        }
        _ => return None,
    };
    if rw.input.stage != Stage::Fragment {
        return Some(Why::NotFragment);
    } else if slot != Slot::COLOUR && slot != Slot::TEXTURE_COORDINATE {
        return Some(Why::OtherSlot(slot));
    } else if !is_lowered && !matches!(op, LoadDeref | LoadColor0) {
        return Some(Why::Interpolation(slot));
    } else if shape.bits != VEC4.bits || first.saturating_add(shape.width()) > VEC4.width() {
        return Some(Why::OddShape);
    }
    if rw.is_full() {
        rw.record(id, TooLarge);
        return None;
    }
    if !rw.may_rewrite(id) {
        return None;
    }
    rw.go_before(id);
    let lowered_io = is_lowered || (op == LoadColor0 && rw.input.release == Release::Mesa25);
    let is_colour = slot == Slot::COLOUR;
    let fetch = if is_colour { Some(fetch_pixel(rw, options, lowered_io)) } else { None };
    let mut result = match fetch {
        Some(fetch) => transfer(rw, options, fetch),
        None => load_state(rw, "gl_MultiTexCoord0"),
    };
    // Mesa always substitutes four components, which only the swizzles of ALU users can absorb.
    let absorbed = rw.users(id).iter().all(|&user| rw[user].alu().is_some());
    if !absorbed || (is_lowered && is_colour) {
        result = rw.lanes(result, first..first + shape.width());
    }
    rw.replace_uses(id, result);
    Some(match fetch {
        Some(fetch) => Why::Colour { fetch, result },
        None => Why::Coordinate { result },
    })
}

fn fetch_pixel(rw: &mut Rewriter, options: &Invocation, lowered_io: bool) -> InstrId {
    let mut coordinate = if lowered_io { interpolate_coordinate(rw) } else { load_coordinate(rw) };
    let image = sampler(rw, "drawpix", options.number(&DRAWPIX_SAMPLER));
    if options.flag(&TRIM_COORDINATE) {
        let last = rw[coordinate].shape().width() - 1;
        coordinate = rw.lanes(coordinate, [0, last.min(1)]);
    }
    fetch(rw, image, coordinate)
}

/// OpenGL's pixel transfer: scale and bias, then the pixel maps.
fn transfer(rw: &mut Rewriter, options: &Invocation, mut colour: InstrId) -> InstrId {
    if options.flag(&SCALE_AND_BIAS) {
        let bias = load_state(rw, "gl_PTbias");
        let scale = load_state(rw, "gl_PTscale");
        colour = rw.alu(AluOp::Ffma, &[colour, scale, bias]);
    }
    if !options.flag(&PIXEL_MAPS) {
        return colour;
    }
    let unit = options.number(&PIXELMAP_SAMPLER);
    let map = sampler(rw, "pixelmap", unit);
    let xy = rw.lanes(colour, [0, 1]);
    let low = fetch(rw, map, xy);
    let zw = rw.lanes(colour, [2, 3]);
    // Mesa gives the second lookup a sampler index, no derefs, and texture 0.
    let roles = [Role::Coord].into_iter().collect();
    let tex = Tex { roles, texture: Some(0), sampler: unit, ..Tex::new(TexOp::Tex, "float32") };
    let high = rw.emit(Op::Tex(Box::new(tex)), &[zw.into()], Some(VEC4));
    rw.gather(&[(low, 0), (low, 1), (high, 0), (high, 1)])
}

fn fetch(rw: &mut Rewriter, sampler: InstrId, coordinate: InstrId) -> InstrId {
    let sources =
        [(Role::TextureDeref, sampler), (Role::SamplerDeref, sampler), (Role::Coord, coordinate)];
    rw.tex(Tex::new(TexOp::Tex, "float32"), sources, VEC4)
}

fn interpolate_coordinate(rw: &mut Rewriter) -> InstrId {
    let smooth = [(Key::InterpMode, "INTERP_MODE_SMOOTH".into())];
    let pixel =
        rw.intrinsic(IntrinsicOp::LoadBarycentricPixel, &[], smooth, Some(Shape::new(32, 2)));
    let offset = rw.constant(32, &[0]);
    let indices = [
        (Key::Base, 0.into()),
        (Key::Component, 0.into()),
        (Key::DestType, "float32".into()),
        (Key::Io, "VARYING_SLOT_TEX0 slots=1".into()),
    ];
    rw.intrinsic(IntrinsicOp::LoadInterpolatedInput, &[pixel, offset], indices, Some(VEC4))
}

fn load_coordinate(rw: &mut Rewriter) -> InstrId {
    let is_coordinate = |variable: &Variable| {
        let slot =
            variable.location().and_then(|location| Slot::parse(SlotKind::Varying, location));
        variable.mode == Mode::ShaderIn && slot == Some(Slot::TEXTURE_COORDINATE)
    };
    let declared = rw.output.variables.iter().find(|(_, variable)| is_coordinate(variable));
    let id = declared.map(|(id, _)| id).unwrap_or_else(|| {
        let declaration = Declaration {
            interpolation: "INTERP_MODE_SMOOTH".into(),
            location: Some("VARYING_SLOT_TEX0.xyzw".into()),
            assigned: Some((rw.output.increment("inputs").into(), 0)),
            ..plain_declaration(0)
        };
        declare(rw, "VARYING_SLOT_TEX0", Mode::ShaderIn, "vec4", declaration)
    });
    let Variable { mode, mut ty, .. } = rw.output.variables[id].clone();
    let mut pointer = deref(rw, id);
    // The input can be the whole of gl_TexCoord[].
    if !ty.lengths.is_empty() {
        ty.lengths.remove(0);
        let link = Link::Array(ArrayIndex::Value);
        let element =
            Deref { link, mode, ty: ty.clone(), precision: SmolStr::default(), in_bounds: false };
        let index = rw.constant(32, &[0]);
        let shape = rw[pointer].shape();
        pointer =
            rw.emit(Op::Deref(Box::new(element)), &[pointer.into(), index.into()], Some(shape));
    }
    rw.load_deref(pointer, Access::empty(), ty.shape().unwrap_or(VEC4))
}

fn load_state(rw: &mut Rewriter, name: &str) -> InstrId {
    let id = added(rw, name).unwrap_or_else(|| {
        rw.output.increment("uniforms");
        declare(rw, name, Mode::Uniform, "vec4", plain_declaration(0))
    });
    let pointer = deref(rw, id);
    rw.load_deref(pointer, Access::empty(), VEC4)
}

fn sampler(rw: &mut Rewriter, name: &str, binding: Option<u32>) -> InstrId {
    let declaration = plain_declaration(binding.unwrap_or(0));
    let id = added(rw, name)
        .unwrap_or_else(|| declare(rw, name, Mode::Uniform, "sampler2D", declaration));
    deref(rw, id)
}

fn deref(rw: &mut Rewriter, id: VarId) -> InstrId {
    rw.edit.deref_var(id, &rw.output.variables[id])
}

/// A variable that this run has already declared.
fn added(rw: &Rewriter, name: &str) -> Option<VarId> {
    let mut new = (rw.input.variables.len()..rw.output.variables.len()).map(VarId::new);
    new.find(|&id| without_counter(&rw.output.variables[id].name) == name)
}

fn plain_declaration(binding: u32) -> Declaration {
    Declaration {
        interpolation: "INTERP_MODE_NONE".into(),
        qualifiers: "none".into(),
        location: Some("0".into()),
        assigned: Some((0, binding.into())),
        ..Declaration::default()
    }
}

fn declare(rw: &mut Rewriter, name: &str, mode: Mode, ty: &str, declaration: Declaration) -> VarId {
    let names = || rw.output.variables.values().map(|variable| &variable.name);
    // A name that is taken gets the next free counter, as Mesa's printer would give it.
    let counters = names().filter_map(|name| name.rsplit_once('#')?.1.parse::<u32>().ok());
    let counter = counters.max().map_or(0, |highest| u64::from(highest) + 1);
    let name = if names().any(|taken| taken == name) {
        format_smolstr!("{name}#{counter}")
    } else {
        name.into()
    };
    let ty = Type::named(ty);
    rw.output.variables.push(Variable {
        name,
        mode,
        ty,
        owner: None,
        declaration: Some(declaration),
    })
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Colour { .. } => (Outcome::Acted, "colour"),
            Self::Coordinate { .. } => (Outcome::Acted, "texture-coordinate"),
            Self::OtherSlot(_) => (Outcome::Untouched, "other-input"),
            Self::Interpolation(_) => (Outcome::Refused, "interpolation"),
            Self::NotFragment => (Outcome::Untouched, "not-fragment"),
            Self::OddShape => (Outcome::Refused, "shape"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.quote(w.subject);
        let if_set = |option, words| if w.run.invocation.flag(option) { words } else { "" };
        match *self {
            Self::Colour { fetch, result } => format!(
                "{subject} reads the colour, which now comes from the image: {} fetches it at \
                 texture coordinate 0{}{}.{} The read itself stays until dce.",
                w.name(fetch),
                if_set(&SCALE_AND_BIAS, ", then it is scaled and biased"),
                if_set(&PIXEL_MAPS, ", then it goes through the pixel maps"),
                w.uses_now_read(result)
            ),
            Self::Coordinate { result } => format!(
                "{subject} reads texture coordinate 0, which now addresses the image, so the \
                 shader gets the uniform gl_MultiTexCoord0 in its place.{} The read itself stays \
                 until dce.",
                w.uses_now_read(result)
            ),
            Self::OtherSlot(slot) => format!(
                "{subject} stays: it reads {slot}, and only {} and {} are replaced.",
                Slot::COLOUR,
                Slot::TEXTURE_COORDINATE
            ),
            Self::Interpolation(slot) => {
                format!(
                    "{subject} stays: it reads {slot}, but the pass does not look at explicit \
                     interpolation."
                )
            }
            Self::NotFragment => format!(
                "{subject} stays: the pass is for fragment shaders, and this stage is {}.",
                w.run.before.stage
            ),
            Self::OddShape => format!(
                "{subject} stays here: it reads {}, which is no part of the {VEC4} that would \
                 replace it.",
                w.instr(w.subject).shape()
            ),
        }
    }
}

/// Reads the options off the variables that Mesa added.
fn guesses(RecordedStep { defaults, before, after, .. }: RecordedStep) -> Vec<Guess> {
    let added = |name: &str| {
        let is_named = |variable: &&Variable| without_counter(&variable.name) == name;
        let declared_before = before.variables.values().filter(is_named).count();
        let variable = after.variables.values().filter(is_named).nth(declared_before)?;
        u32::try_from(variable.binding()?).ok()
    };
    let mut invocation = defaults
        .with(&SCALE_AND_BIAS, added("gl_PTscale").is_some())
        .with(&PIXEL_MAPS, added("pixelmap").is_some());
    for (spec, name) in [(&DRAWPIX_SAMPLER, "drawpix"), (&PIXELMAP_SAMPLER, "pixelmap")] {
        if let Some(unit) = added(name) {
            invocation = invocation.with(spec, unit);
        }
    }
    vec![invocation.into()]
}
