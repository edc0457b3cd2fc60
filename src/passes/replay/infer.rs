//! A log does not show a pass's options, so they are read off its result or guessed.

use crate::ir::{IntrinsicOp, Key, Mode, Shader, without_counter};
use crate::passes::lower_drawpixels::{
    DRAWPIX_SAMPLER, PIXEL_MAPS, PIXELMAP_SAMPLER, SCALE_AND_BIAS,
};
use crate::passes::lower_indirect_derefs::{MAX_ARRAY_LEN, MODES, is_indirect};
use crate::passes::lower_tex::{FILTER, RECT_OFFSET, TXF_OFFSET};
use crate::passes::preamble::{MODEL, START_OFFSET, STORAGE_SIZE};
use crate::passes::{
    Invocation, OptionSpec, Pass, constant_folding, lower_drawpixels, lower_indirect_derefs,
    lower_tex, preamble,
};
use std::collections::BTreeMap;

pub struct Guess {
    pub invocation: Invocation,
    pub assumed: Vec<&'static OptionSpec>,
}

/// The likeliest first.
pub fn guesses(pass: &'static Pass, name: &str, before: &Shader, after: &Shader) -> Vec<Guess> {
    let plain = Invocation::new(pass);
    if *pass == preamble::PASS {
        for_preamble(plain, name, after)
    } else if *pass == constant_folding::PASS {
        let later = plain.clone().with(&constant_folding::DELETE_OPERANDS, true);
        [plain, later].map(|invocation| Guess { invocation, assumed: Vec::new() }).into()
    } else if *pass == lower_tex::PASS {
        for_lower_tex(&plain)
    } else if *pass == lower_drawpixels::PASS {
        vec![for_lower_drawpixels(plain, before, after)]
    } else if *pass == lower_indirect_derefs::PASS {
        for_lower_indirect_derefs(plain, before, after)
    } else {
        vec![Guess { invocation: plain, assumed: Vec::new() }]
    }
}

fn for_preamble(plain: Invocation, name: &str, after: &Shader) -> Vec<Guess> {
    let (model, unit) = match name {
        "agx_nir_opt_preamble" => ("agx", 16),
        "ir3_nir_opt_preamble" => ("ir3", 32),
        _ => return vec![Guess { invocation: plain.with(&MODEL, "none"), assumed: Vec::new() }],
    };
    let stores = after.bodies().flat_map(|(_, function)| {
        function.instrs().filter_map(move |id| {
            let store =
                function[id].intrinsic().filter(|store| store.op == IntrinsicOp::StorePreamble)?;
            let shape = function[function[id].operands().next()?].shape();
            let base = u32::try_from(store.number(Key::Base)?).ok()?;
            Some((base, base.checked_add(u32::from(shape.bits.div_ceil(unit) * shape.components))?))
        })
    });
    let invocation = plain.with(&MODEL, model);
    let Some((start, end)) = stores.reduce(|all, next| (all.0.min(next.0), all.1.max(next.1)))
    else {
        return vec![Guess { invocation, assumed: vec![&START_OFFSET, &STORAGE_SIZE] }];
    };
    // The storage either held everything or ended about where the last value does.
    let roomy = invocation.with(&START_OFFSET, start);
    let full = roomy.clone().with(&STORAGE_SIZE, end);
    [roomy, full].map(|invocation| Guess { invocation, assumed: vec![&STORAGE_SIZE] }).into()
}

fn for_lower_tex(plain: &Invocation) -> Vec<Guess> {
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

fn for_lower_drawpixels(plain: Invocation, before: &Shader, after: &Shader) -> Guess {
    let added = |name: &str| {
        let [earlier, later] = [before, after].map(|shader| {
            shader
                .variables
                .values()
                .filter(|variable| without_counter(&variable.name) == name)
                .collect::<Vec<_>>()
        });
        later.get(earlier.len())?.binding().and_then(|binding| u32::try_from(binding).ok())
    };
    let mut invocation = plain
        .with(&SCALE_AND_BIAS, added("gl_PTscale").is_some())
        .with(&PIXEL_MAPS, added("pixelmap").is_some());
    for (spec, name) in [(&DRAWPIX_SAMPLER, "drawpix"), (&PIXELMAP_SAMPLER, "pixelmap")] {
        invocation = added(name)
            .into_iter()
            .fold(invocation, |invocation, unit| invocation.with(spec, unit));
    }
    Guess { invocation, assumed: Vec::new() }
}

fn for_lower_indirect_derefs(plain: Invocation, before: &Shader, after: &Shader) -> Vec<Guess> {
    let remaining = indirect_accesses(after);
    let lowered = indirect_accesses(before)
        .into_iter()
        .filter(|(mode, count)| remaining.get(mode) < Some(count));
    let modes: Vec<_> = lowered.map(|(mode, _)| mode.name()).collect();
    let mut invocation = plain.with(&MODES, "none");
    if invocation.set(MODES.key, &modes.join("+")).is_err() {
        return vec![Guess { invocation, assumed: vec![&MODES] }];
    }
    let guess = |limit| Guess {
        invocation: invocation.clone().with(&MAX_ARRAY_LEN, limit),
        assumed: vec![&MODES, &MAX_ARRAY_LEN],
    };
    ["none", "64", "32", "16", "8", "4"].map(guess).into()
}

/// How many intrinsics go through a computed index, for each mode.
fn indirect_accesses(shader: &Shader) -> BTreeMap<Mode, usize> {
    let mut counts = BTreeMap::new();
    for (_, function) in shader.bodies() {
        let accesses = function.instrs().filter(|&id| function[id].intrinsic().is_some());
        for leaf in accesses.filter_map(|id| function[id].operands().next()) {
            if function.chain(leaf).any(|link| is_indirect(function, link))
                && let Some(variable) = function.variable_of(leaf)
            {
                *counts.entry(shader.variables[variable].mode).or_default() += 1;
            }
        }
    }
    counts
}
