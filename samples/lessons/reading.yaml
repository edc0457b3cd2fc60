version: 1
title: Reading NIR
summary: SSA values, widths and swizzles, beside the GLSL that they came from.

shaders:
  tint: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform INTERP_MODE_NONE none float gain (0, 0, 0)
    decl_var shader_in INTERP_MODE_SMOOTH none vec4 base (VARYING_SLOT_VAR0.xyzw, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none vec4 color (FRAG_RESULT_DATA0.xyzw, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32   %0 = deref_var &base (shader_in vec4)
        32x4 %1 = @load_deref (%0) (access=none)
        32   %2 = deref_var &gain (uniform float)
        32   %3 = @load_deref (%2) (access=none)
        32x3 %4 = fmul %1.zyx, %3.xxx
        32   %5 = load_const (0x3f800000 = 1.000000)
        32x4 %6 = vec4 %4.x, %4.y, %4.z, %5
        32   %7 = deref_var &color (shader_out vec4)
                  @store_deref (%7, %6) (wrmask=xyzw, access=none)
        block b1:
    }
  steps: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_SMOOTH none float a (VARYING_SLOT_VAR0.x, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none float result (FRAG_RESULT_DATA0.x, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32 %0 = deref_var &a (shader_in float)
        32 %1 = @load_deref (%0) (access=none)
        32 %2 = fmul %1, %1
        32 %3 = fadd %2, %1
        32 %4 = fsqrt %1
        32 %5 = fadd %3, %3
        32 %6 = deref_var &result (shader_out float)
                @store_deref (%6, %5) (wrmask=x, access=none)
        block b1:
    }

sources:
  tint: |
    uniform float gain;
    in vec4 base;
    out vec4 color;

    void main() {
        color = vec4(base.zyx * gain, 1.0);
    }
  steps: |
    float x = a * a;
    x += a;
    float r = sqrt(a);
    x += x;
    result = x;

pages:
  - open: tint
    text: >
      A shader is a small C-like function that a GPU runs many times over. A fragment shader, like this
      one, runs once for each pixel of a triangle, and gives its colour. Mesa, a collection of GPU drivers,
      compiles it by way of NIR, an intermediate representation (IR): a form that is easy for a
      program to rewrite. Here is a shader in NIR, live in the debugger.

      Keys look like this: {follow} or {next_page} turns the page, {previous_page} goes back, and {quit} quits.

  - point: ["%4"]
    text: >
      It came from one line of GLSL, OpenGL's shader language:
          color = vec4(base.zyx * gain, 1.0);
      NIR has no nested expressions. Each line is one instruction, and its result gets a number for a
      name. The marked line is the multiply: `fmul` reads `%1` and `%3`, and makes `%4`.

  - text: >
      Even a constant is an instruction. The Why pane at the bottom tells you about the line under
      the cursor, which `▶` marks.
          color = vec4(base.zyx * gain, 1.0);
    task:
      ask: Go to the instruction that makes the 1.0 with {down} and {up}, and press {follow}.
      cursor: "%5"
    then: >
      Yes. `load_const` holds only bits: `0x3f800000` is 1.0 if a float instruction reads it. NIR
      values have no types. The opcode decides, so `fmul` multiplies floats and `imul` integers.
      Press {follow} to go on.

  - point: ["%0", "%1"]
    text: >
      `base` is an input, which differs for each pixel. `gain` is a uniform, which the application
      sets once for a whole draw: one batch of triangles. `color` is the output.

      Such variables are memory. `deref_var` takes an address, like `&base` in C. `@load_deref` reads
      through it, like `*p`, and `@store_deref` writes. An `@` marks an intrinsic: a built-in
      operation that is not plain arithmetic.

  - point: ["%4"]
    inputs: {base: [1, 2, 3, 4], gain: 10}
    text: >
      The left column is the size of a result: `32x3` is a vector of three 32-bit components. They
      are called x, y, z and w, and `fmul` works on each separately. A swizzle such as `.zyx` picks
      components, in any order and as often as it likes.
    question:
      ask: With base = (1, 2, 3, 4) and gain = 10, what is %4? Press a number.
      right_if: {value_of: "%4"}
      choices: ["(10, 20, 30)", "(30, 20, 10)", "(40, 30, 20)"]
    then: >
      `.zyx` takes the third, second and first component of `base`, and `.xxx` repeats the only one
      of `gain`.

      nirscope has just run the shader to check. The value of each line now stands after its `▹`,
      and the output is on the bottom border. {values} hides and shows them.

  - open: steps
    point: ["%2", "%3", "%5"]
    inputs: {a: 3}
    text: >
      The rule that makes NIR unlike C: each value is set exactly once. That is static single
      assignment, or SSA. So every assignment to a local `x` makes a new value:
          float x = a * a;  x += a;  float r = sqrt(a);  x += x;  result = x;
    question:
      ask: With a = 3, what does %3 hold at the end of the shader?
      right_if: {value_of: "%3"}
      choices: ["9", "12", "24"]
      reasons:
        "9": That is %2, which is a * a. %3 adds a to it.
        "24": That is the last value of x, and it has a name of its own, %5.
    then: >
      `%3` is 12 for good. `x += x` did not change it, but made `%5`.

      This is why compilers like SSA. In C, to learn what `x` holds you must study every path that
      leads here. In NIR, `%3` means the same everywhere, and one line tells you what it is.

  - point: ["%5"]
    text: >
      So it is easy to trace where a value comes from and where it goes. A lens writes such facts in
      the margin.
    task:
      ask: Press {lens} twice, for the data-flow lens.
      lens: data_flow
    then: >
      `feeds` marks all that goes into the cursor's value, and `needs` all that depends on it. Move
      about with {down} and {up}. Nothing needs `%4`, the square root: an optimiser can simply delete it.

  - point: ["%5"]
    inputs: {a: 3}
    text: >
      You can run any shader on inputs of your own. {inputs} lists them, {follow} picks one, and then
      you type a number and press {follow} again.
    task:
      ask: Find an `a` for which the result, 2 * (a * a + a), is 40.
      by: inputs
      values: {"%5": "40"}
    hints:
      - a * a + a has to be 20. Try some small whole numbers.
    then: >
      That is all there is to reading straight-line NIR.

      Whenever a word is new to you, point at it with the mouse, or press {explain} to have every part
      of the cursor's line explained. Try it now. {cancel} closes any window.
