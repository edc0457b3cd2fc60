version: 1
title: Dominance and CSE
summary: When repeated work can be shared, and why loads and some texture fetches are different.

shaders:
  repeats: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_SMOOTH none vec2 p (VARYING_SLOT_VAR0.xy, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none vec4 color (FRAG_RESULT_DATA0.xyzw, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32   %0 = deref_var &p (shader_in vec2)
        32x2 %1 = @load_deref (%0) (access=none)
        32   %2 = fmul %1.x, %1.y
        32   %3 = fmul %1.x, %1.x
        32   %4 = fmul %1.y, %1.x
        32   %5 = fadd %1.x, %1.y
        32x4 %6 = vec4 %2, %3, %4, %5
        32   %7 = deref_var &color (shader_out vec4)
                  @store_deref (%7, %6) (wrmask=xyzw, access=none)
        block b1:
    }
  paths: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_SMOOTH none vec2 p (VARYING_SLOT_VAR0.xy, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none vec3 color (FRAG_RESULT_DATA0.xyz, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32   %0 = deref_var &p (shader_in vec2)
        32x2 %1 = @load_deref (%0) (access=none)
        1    %2 = flt %1.x, %1.y
        32   %3 = fsin %1.x
        if %2 {
            block b1:
            32 %4 = fcos %1.x
        } else {
            block b2:
        }
        block b3:
        32   %5 = phi b1: %4, b2: %3
        32   %6 = fcos %1.x
        32   %7 = fsin %1.x
        32x3 %8 = vec3 %5, %6, %7
        32   %9 = deref_var &color (shader_out vec3)
                  @store_deref (%9, %8) (wrmask=xyz, access=none)
        block b4:
    }
  loads: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_out INTERP_MODE_NONE none uvec4 color (FRAG_RESULT_DATA0.xyzw, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32   %0 = load_const (0x00000000)
        32   %1 = @load_ubo (%0, %0) (access=none, align_mul=4, align_offset=0, range_base=0, range=4)
        32   %2 = @load_ssbo (%0, %0) (access=none, align_mul=4, align_offset=0)
                  @store_ssbo (%1, %0, %0) (wrmask=x, access=none, align_mul=4, align_offset=0)
        32   %3 = @load_ubo (%0, %0) (access=none, align_mul=4, align_offset=0, range_base=0, range=4)
        32   %4 = @load_ssbo (%0, %0) (access=none, align_mul=4, align_offset=0)
        32x4 %5 = vec4 %1, %2, %3, %4
        32   %6 = deref_var &color (shader_out uvec4)
                  @store_deref (%6, %5) (wrmask=xyzw, access=none)
        block b1:
    }
  fetches: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_FLAT none uint which (VARYING_SLOT_VAR0.x, 0, 0)
    decl_var shader_in INTERP_MODE_SMOOTH none vec2 uv (VARYING_SLOT_VAR1.xy, 1, 0)
    decl_var shader_out INTERP_MODE_NONE none vec4 color (FRAG_RESULT_DATA0.xyzw, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32   %0 = deref_var &which (shader_in uint)
        32   %1 = @load_deref (%0) (access=none)
        32   %2 = deref_var &uv (shader_in vec2)
        32x2 %3 = @load_deref (%2) (access=none)
        32x4 %4 = tex %1 (texture_handle), %3 (coord)
        32x4 %5 = tex %1 (texture_handle), %3 (coord), texture non-uniform
        32x4 %6 = fadd %4, %5
        32   %7 = deref_var &color (shader_out vec4)
                  @store_deref (%7, %6) (wrmask=xyzw, access=none)
        block b1:
    }

sources:
  repeats: |
    color = vec4(p.x * p.y, p.x * p.x,
                 p.y * p.x, p.x + p.y);
  paths: |
    float y = sin(p.x);
    if (p.x < p.y)
        y = cos(p.x);
    color = vec3(y, cos(p.x), sin(p.x));
  loads: |
    uint a = constants.k, b = storage.v;
    storage.v = a;
    color = uvec4(a, b, constants.k, storage.v);
  fetches: |
    color = texture(all[which], uv)
          + texture(all[nonuniformEXT(which)], uv);

pages:
  - open: repeats
    point: ["%2"]
    text: >
      A compiler is a long row of passes, each of which rewrites the shader in one small way. Your
      first is CSE, common subexpression elimination: if an instruction computes what an earlier one
      did, use the earlier result. SSA makes that safe, since the operands cannot have changed in between.
    question:
      ask: Which of these will CSE merge into %2?
      right_if: {changed_by: cse}
      choices: ["%3", "%4", "%5"]

  - run: cse
    after: 0
    point: ["%4", "%2", "%6"]
    text: >
      The debugger keeps the shader as it was after every pass. Each of those is a step, and the top
      right corner says which one you are looking at.
    task:
      ask: Press {next_step} to see what CSE did.
      pass: cse
      changes: ["%4"]
    then: >
      This is a diff. `−` marks a line from before the pass, and `+` a line from after it: `%4` is
      gone, and `%6` reads `%2` in its place.

      Move the cursor to any line, and the Why pane gives the pass's own reason for changing it or
      for leaving it alone.

  - open: paths
    text: >
      With branches, "earlier" is not enough. The earlier result must exist on every path that leads
      to the repeat. A block dominates another if every path from the start to that other block goes
      through it.
    question:
      ask: Which block dominates b3?
      right_if: {dominates: b3}
      choices: [b0, b1, b2]

  - point: ["%6", "%3", "%4"]
    picture: dominators
    text: >
      In SSA a value may be used only where its definition dominates; only a phi can take one from
      elsewhere. In the tree, each block hangs under the nearest one that dominates it; frontiers come
      in lesson A5. Both `%6` and `%7` repeat an earlier instruction.
    question:
      ask: Which of the two must stay?
      right_if: {kept_by: cse}
      choices: ["%6", "%7"]
    then: >
      When the condition is false, `%4` was never computed, so it cannot stand in for `%6`. `%3` is in
      `b0`, which always runs, so `%7` can go.

      The control-flow lens, {lens}, marks the dominators of the cursor's block with `dom`.

  - open: loads
    point: ["%3", "%1", "%2"]
    text: >
      Values never change, but memory does. A UBO, or uniform buffer, is read-only during a draw. An
      SSBO, or storage buffer, can be written, even by the shaders of other pixels. `%3` repeats `%1`,
      and `%4` repeats `%2`.
    question:
      ask: Which load will CSE merge?
      right_if: {changed_by: cse}
      choices: ["%3", "%4"]
    then: >
      Here the store really does change what `%4` reads. But CSE never looks for stores. It asks only
      whether a load is "reorderable", which means that nothing can change its memory, and it leaves
      all others alone.

  - open: fetches
    run: cse
    point: ["%5", "%4"]
    text: >
      `tex` reads a texture, which is an image. A GPU runs many pixels in lockstep, and its hardware
      may take one texture for all of them. `non-uniform` warns the GPU's driver that these pixels may each
      name a different one, so it has to add a loop over them.

      `%5` has that flag and `%4` does not, so CSE keeps both. `◇` marks such a near miss.

  - run: cse
    point: ["%5", "%4"]
    text: >
      Mesa's CSE once forgot to compare that flag. nirscope can take the fix out again.
    task:
      ask: Press {options} for the options of this pass, and {follow} to switch compare_non_uniform off.
      by: passes
      changes: ["%5"]
    then: >
      `%5` was merged into `%4`, and the warning went with it. The driver will add no loop, so on
      some GPUs pixels will get their neighbour's texture. The IR is still valid, and nothing crashes.

  - run: cse(compare_non_uniform=false)
    point: ["%5", "%4"]
    text: >
      Two instructions are the same only if everything about them is: opcode, operands, swizzles and
      flags. Every field that CSE forgets is a bug.
    task:
      ask: Put the fix back, with {options} and {follow}.
      by: passes
      pass: cse
      options: {compare_non_uniform: "true"}
      keeps: ["%5"]
    then: >
      Both fetches are back. Keep this kind of bug in mind, for you will meet a relative of it at the
      end of track B.
