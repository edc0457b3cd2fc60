version: 1
title: Lowering texel offsets
summary: Spelling out what the hardware lacks, and choosing where with a filter.

shaders:
  offsets: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform INTERP_MODE_NONE none sampler2D image (0, 0, 0)
    decl_var shader_in INTERP_MODE_SMOOTH none vec2 uv (VARYING_SLOT_VAR0.xy, 0, 0)
    decl_var shader_in INTERP_MODE_FLAT none ivec2 texel (VARYING_SLOT_VAR1.xy, 1, 0)
    decl_var shader_out INTERP_MODE_NONE none vec4 color (FRAG_RESULT_DATA0.xyzw, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32    %0 = deref_var &uv (shader_in vec2)
        32x2  %1 = @load_deref (%0) (access=none)
        32    %2 = deref_var &texel (shader_in ivec2)
        32x2  %3 = @load_deref (%2) (access=none)
        32    %4 = load_const (0x00000000)
        32x2  %5 = load_const (0x00000002, 0x00000001)
        32x4  %6 = (float32)txf %3 (coord), %5 (offset), %4 (lod), 0 (texture)
        32x4  %7 = (float32)tex %1 (coord), %5 (offset), 0 (texture), 0 (sampler)
        32x4  %8 = (float32)tg4 %1 (coord), %5 (offset), 0 (gather_component), 0 (texture), 0 (sampler)
        32x4  %9 = ffma %6, %7, %8
        32   %10 = deref_var &color (shader_out vec4)
                   @store_deref (%10, %9) (wrmask=xyzw, access=none)
        block b1:
    }

sources:
  offsets: |
    const ivec2 by = ivec2(2, 1);
    color = texelFetchOffset(image, texel, 0, by)
          * textureOffset(image, uv, by)
          + textureGatherOffset(image, uv, by);

pages:
  - open: offsets
    point: ["%6", "%7", "%8"]
    text: >
      A texture's pixels are called texels, and there are several ways to read them. `txf` fetches
      one by its integer position. `tex` blends the nearest ones, at a coordinate that runs from 0 to
      1 across the texture. `tg4` gives four of them unblended.

      Each operand is followed by its role. All three have the `offset` `(2, 1)`, which means two texels
      to the right and one row on.

  - point: ["%6"]
    text: >
      Not all hardware can add that offset. To lower a feature is to spell it out in simpler
      instructions. Unlike optimising, it often makes the code longer, and each driver says what it
      needs.
    question:
      ask: Which will `lower_tex(txf_offset)` rewrite?
      right_if: {changed_by: lower_tex(txf_offset)}
      choices: ["%6", "%7", "%8"]
      reasons:
        "%6": The option txf_offset asks for the offsets of txf to be lowered.
        "%7": "%7 is a tex, and the option txf_offset is only about txf."
        "%8": "%8 is a tg4, and the option txf_offset is only about txf."

  - run: lower_tex(txf_offset)
    point: ["%6"]
    text: >
      For `txf` it takes one `iadd`, since the coordinate and the offset both count texels. The fetch
      has lost its `offset`, and reads the sum as its `coord`. The other two are marked `◇`, since they kept their offsets.

  - run: lower_tex(filter=tex)
    point: ["%7", "%12"]
    text: >
      For `tex` the units differ, so the offset is first divided by the texture's size:
          coord + vec2(offset) / vec2(size)
      `txs` asks for the size, `i2f32` turns integers into floats, and `frcp` is 1 / a.
    task:
      ask: Go to the instruction that gives the width and height of one texel, and press {follow}.
      cursor: "%14"
    then: >
      One over the size. All this is six more instructions and a constant, so a driver wants it only
      where its hardware really cannot do better.

  - run: lower_tex
    point: ["%8", "%7", "%6"]
    text: >
      A driver can give the pass a filter: a function that is asked about each instruction. Here
      the option `filter` stands for it, and takes names such as `tex`, or `all`. Say that your GPU
      can add offsets, except in `tg4`.
    task:
      ask: Press {options}, choose filter, and lower the offset of %8 and of no other.
      by: passes
      changes: ["%8"]
      keeps: ["%6", "%7"]
    then: >
      One shared pass, steered by options, serves very different GPUs. It is also why a bug can show
      on one driver alone, although it is in code that they all use.
