//! Why a difference in results may be no fault of the pass.

use super::agreement::{Difference, Judge};
use crate::diff::Diff;
use crate::interp::{Area, Bench, Footprint, Form, Site, Touch};
use crate::ir::{Function, FunctionId, InstrId, Item, Mode, Stage, Table, without_counter};
use crate::print::{Line, Side};
use rustc_hash::FxHashSet;

/// Passes that change what a shader computes without changing its interface, and what for.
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

#[derive(Clone, Copy, Default)]
pub(super) struct Circumstances<'a> {
    /// The pass's name, if it changes meaning on purpose.
    pub by_design: Option<&'a str>,
    /// The predecessor was inferred.
    pub is_fork: bool,
    /// Another shader was compiled between the two snapshots.
    pub may_be_linked: bool,
    pub same_ids: bool,
}

pub(super) fn excuse(
    bench: &Bench,
    diff: &Diff,
    difference: &Difference,
    circumstances: Circumstances,
) -> Option<String> {
    if let Some(pass) = circumstances.by_design {
        let purpose = BY_DESIGN.iter().find(|row| row.0 == pass).map(|row| format!(" ({})", row.1));
        return Some(format!("{pass} changes meaning by design{}", purpose.unwrap_or_default()));
    } else if circumstances.is_fork {
        return Some(
            "a new variant starts here, from a state that may not have been printed".into(),
        );
    }
    let [before, after] = [Side::Before, Side::After].map(|side| Footprint::of(bench, side));
    let stage = bench.shader(Side::After).stage;
    let area = difference.wrong.map(|wrong| bench.place(wrong.sink.place).area);
    let feeds_next_stage = area == Some(Area::Output) && stage != Stage::Fragment;
    let has_previous_stage =
        stage != Stage::Vertex && before.touches.iter().any(|touch| touch.area == Area::Input);
    let moves_varyings = feeds_next_stage && Judge::of(bench).drops_outputs()
        || (feeds_next_stage || has_previous_stage)
            && circumstances.may_be_linked
            && before.is_lowered()
            && after.is_lowered();
    let approximated = difference.before.approximated.or(difference.after.approximated);
    gained(diff, &before, &after)
        .or_else(|| lost(diff, &before, &after, circumstances.may_be_linked))
        .or_else(|| {
            moves_varyings
                .then(|| "linking, which is not logged, may have moved work between stages".into())
        })
        .or_else(|| approximated.map(|name| format!("{name} is not fully modelled")))
}

fn gained(diff: &Diff, before: &Footprint, after: &Footprint) -> Option<String> {
    let variables = |side| {
        let is_interface = |mode| matches!(mode, Mode::Uniform | Mode::ShaderIn | Mode::ShaderOut);
        let variables = diff.shader(side).variables.values().filter(move |v| is_interface(v.mode));
        variables.map(|variable| (variable.mode, without_counter(&variable.name)))
    };
    let old: FxHashSet<_> = variables(Side::Before).collect();
    // Slots say what a new input or output stands for, unless it packs others in a new way.
    let is_unknown =
        |&(mode, name): &(Mode, &str)| mode == Mode::Uniform || name.starts_with("packed:");
    let declared =
        variables(Side::After).filter(is_unknown).find(|variable| !old.contains(variable));
    let declared = declared.map(|(_, name)| name.to_owned());
    // Offsets into the default block are taken back to its variables.
    let is_new = |touch: &&Touch| touch.name != "uniforms" || touch.form != Form::Lowered;
    let touched = after.beyond(before).find(is_new).map(|touch| touch.name.to_string());
    touched.or(declared).map(|name| format!("the interface has changed: {name} is new"))
}

/// Linking replaces an input where it stands, which is unlike removing code that was dead or that
/// could not be reached.
fn lost(diff: &Diff, before: &Footprint, after: &Footprint, may_be_linked: bool) -> Option<String> {
    let shader = diff.shader(Side::Before);
    let liveness = [Side::Before, Side::After].map(|side| {
        Table::<FunctionId, _>::from_iter(
            diff.shader(side).functions.values().map(|f| live(f, |_| false)),
        )
    });
    let is_live =
        |side: Side, touch: &Touch| liveness[side as usize][touch.site.function][touch.site.instr];
    let was_replaced = |touch: &&Touch| {
        let Site { function, instr } = touch.site;
        let block = shader.functions[function]
            .block_of(instr)
            .map(|block| Line::Code(function, Item::Block(block)));
        is_live(Side::Before, touch)
            && block.is_some_and(|block| diff.counterpart(Side::Before, block).is_some())
    };
    let lowered = |footprint: &Footprint| {
        footprint.touches.iter().filter(|touch| touch.form == Form::Lowered).count()
    };
    let unmapped = |footprint: &Footprint| {
        footprint.touches.iter().filter(|touch| touch.form == Form::Unmapped).count()
    };
    if lowered(after) > lowered(before) && unmapped(after) < unmapped(before) {
        let touch = before
            .beyond(after)
            .chain(&before.touches)
            .find(|touch| touch.form == Form::Unmapped)?;
        return Some(format!("{} has become offsets, and its layout is not printed", touch.name));
    }
    let from_outside = |touch: &&Touch| match touch.area {
        Area::Input => shader.stage != Stage::Vertex || touch.form == Form::Unmapped,
        Area::Memory => touch.name.starts_with("counters"),
        area => matches!(area, Area::System | Area::Event),
    };
    // The linker can leave the old load behind, unused, and its users as they were.
    let has_lost_users = |touch: &&Touch| {
        let users = &diff.printer(Side::Before).users(touch.site.function)[touch.site.instr];
        let kept = diff.counterpart(Side::Before, touch.site.line()).and_then(Site::of);
        let is_unused = kept.is_none_or(|kept| {
            diff.printer(Side::After).users(kept.function)[kept.instr].is_empty()
        });
        let survives =
            |&instr| diff.counterpart(Side::Before, Site { instr, ..touch.site }.line()).is_some();
        may_be_linked || is_unused && users.iter().all(survives)
    };
    let used: Footprint =
        after.touches.iter().filter(|touch| is_live(Side::After, touch)).cloned().collect();
    let gone = before.beyond(after).chain(before.beyond(&used).filter(has_lost_users));
    let touch = gone.filter(from_outside).find(was_replaced)?;
    Some(format!("the interface has changed: {} is gone", touch.name))
}

/// The instructions that an effect, a branch or another root depends on.
pub(super) fn live(function: &Function, is_root: impl Fn(InstrId) -> bool) -> Table<InstrId, bool> {
    let mut live = function.arena().side(false);
    let mut pending: Vec<_> = function
        .instrs_and_heads()
        .filter(|&id| !function[id].is_eliminable() || is_root(id))
        .collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id], true) {
            pending.extend(function[id].operands());
        }
    }
    live
}
