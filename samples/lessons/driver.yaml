version: 1
title: From a draw to a pixel
summary: "What a GPU driver does, and the words for it: draws, fragments, samplers and back ends."

shaders:
  textured: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform INTERP_MODE_NONE none sampler2D image (0, 0, 0)
    decl_var uniform INTERP_MODE_NONE none vec4 tint (1, 0, 0)
    decl_var shader_in INTERP_MODE_SMOOTH none vec2 uv (VARYING_SLOT_VAR0.xy, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none vec4 color (FRAG_RESULT_DATA0.xyzw, 0, 0)

    impl main {
        block b0:
        %pu = deref_var &uv
        %uv = @load_deref (%pu)
        %pt = deref_var &tint
        %tint = @load_deref (%pt)
        32x4 %texel = (float32)tex %uv (coord), 0 (texture), 0 (sampler)
        %lit = fmul %texel, %tint
        %out = deref_var &color
        @store_deref (%out, %lit)
    }

sources:
  textured: |
    uniform sampler2D image;
    uniform vec4 tint;
    in vec2 uv;
    out vec4 color;

    void main() {
        color = texture(image, uv) * tint;
    }

pages:
  - text: >
      An application makes a picture out of draws. A draw is one command to the GPU: "take these
      triangles, and put them through these shaders". It goes through stages:
          vertex shader     runs for each corner, and says where that lands
          rasteriser        finds the pixels that each triangle covers
          fragment shader   runs for each of those, and gives its colour
      A fragment is one pixel of one triangle. Where triangles overlap, a pixel has several fragments.
      Each run of a shader is called an invocation.
    question:
      ask: A draw has one triangle, which covers 5000 pixels. How often does its vertex shader run?
      choices: ["1", "3", "5000"]
      answer: "3"
      reasons:
        "1": It runs for each corner, and not for each triangle.
        "3": Once for each corner. The fragment shader runs 5000 times, so that is where the time goes.
        "5000": That is how often the fragment shader runs.

  - open: textured
    point: ["%texel", "%uv", "%tint"]
    text: >
      This fragment shader paints a triangle with a texture, which is an image. `tex` reads that at
      `%uv`. A sampler says how: whether to blend neighbouring pixels, and what lies beyond the edge.
      `uv` comes from the vertex shader, blended between the corners. `tint` is set once for the draw.
    question:
      ask: Which of these is the same for all fragments of a draw?
      right_if: uniform
      choices: ["%uv", "%tint", "%texel"]
      reasons:
        "%uv": It is blended between the corners, so each fragment has its own.
        "%tint": It is a uniform, which the application sets before the draw.
        "%texel": It is read at %uv, which differs from fragment to fragment.

  - point: [uv, color]
    text: >
      Above the code are the shader's stage and its variables. Stages hand values on in numbered slots,
      such as `VARYING_SLOT_VAR0`. Point at any word with the mouse, or press {explain} to have each part
      of the cursor's line explained. {cancel} closes that window.

  - no_shader: true
    text: >
      Each family of GPUs has a machine code of its own, so an application cannot bring its shaders
      compiled. The driver compiles them as the application runs. A driver is the library behind OpenGL
      or Vulkan for one such family, and Mesa is a collection of drivers that share most of a compiler:
          front end   turns GLSL, or Vulkan's SPIR-V, into NIR      shared
          passes      optimise NIR, and fit it to the hardware      shared
          back end    turns NIR into machine code                   its own
      Each driver chooses which passes run, and with which options. You will meet RADV and radeonsi for
      AMD, ANV and iris for Intel, and Asahi for Apple's GPU, which is called AGX.
    question:
      ask: A shader draws wrongly on AMD's, Intel's and Apple's GPUs alike. Where do you look first?
      choices: [The back ends, The shared passes]
      answer: The shared passes
      reasons:
        The back ends: Those are three separate programs, which are unlikely to have the same bug.
        The shared passes: They are what the three have in common, along with the front end and the shader itself.

  - open: escape_loop.log
    text: >
      This is the log of a real compile by Asahi. Each line of the list on the left is a pass that
      changed the shader, and the top right corner has its full name. Those with `opt` make the shader faster,
      and those with `lower` spell out what this GPU lacks. Step through a few
      with {next_step}. The rest of this track looks at such passes one by one.
