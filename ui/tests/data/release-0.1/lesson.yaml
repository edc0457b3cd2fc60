version: 1
title: A miscompile, up close
summary: Swizzles and negation go wrong in one pass. Find the single rewrite that did it.

shaders:
  bands: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_SMOOTH none float x (VARYING_SLOT_VAR0.x, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none vec2 result (FRAG_RESULT_DATA0.xy, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32    %0 = deref_var &x (shader_in float)
        32    %1 = @load_deref (%0) (access=none)
        32x3  %2 = load_const (0x3f800000, 0x40400000, 0x40a00000)
        32x3  %3 = load_const (0xbf800000, 0xc0400000, 0xc0a00000)
        1     %4 = flt %2.x, %1
        if %4 {
            block b1:
            32 %5 = fadd %1, %3.x
        } else {
            block b2:
        }
        block b3:
        32    %6 = phi b1: %5, b2: %1
        1     %7 = flt %2.z, %1
        if %7 {
            block b4:
            32 %8 = fadd %1, %3.y
        } else {
            block b5:
        }
        block b6:
        32    %9 = phi b4: %8, b5: %1
        32x2 %10 = vec2 %6, %9
        32   %11 = deref_var &result (shader_out vec2)
                   @store_deref (%11, %10) (wrmask=xy, access=none)
        block b7:
    }

pages:
  - open: bands
    point: ["%4", "%2", "%3", "%5"]
    text: >
      A miscompile is a pass that changes what a shader computes. Its victim:
          result.x = 1.0 < x ? x - 1.0 : x;
          result.y = 5.0 < x ? x - 3.0 : x;
      Its constants are packed into vectors: `%2` is `(1, 3, 5)` and `%3` is `(-1, -3, -5)`. So `%2.x` is 1, and
      `%5`, which adds `%3.x`, is `x - 1.0`.

  - point: ["%8", "%7"]
    text: >
      Corner cases aside, `a < x` is the same as `0 < x - a`. So where a branch computes `x - a` anyway, the pass
      `comparison_pre` subtracts once, and tests that against 0. It has to make sure that the `fadd`
      adds the negation of just what is compared.
    question:
      ask: Which subtraction can be shared with the test of its `if`?
      right_if: {changed_by: comparison_pre}
      choices: ["%5", "%8"]
    then: >
      `%8` is under the test against 5, and `x - 3.0` is not `x - 5.0`. As whole vectors, `%3` is the
      negation of `%2`. But `%7` reads `%2.z` and `%8` reads `%3.y`, and those do not match.

  - run: comparison_pre
    text: >
      How would you know that a pass is right? Run the shader from before it and the one from after it
      on the same inputs, many times, and compare the outputs. Bisecting does that for every step.
    task:
      ask: Press {bisect}.
      finding: false
    then: >
      No input showed a difference. That is evidence and not proof, so nirscope also tells you how many
      inputs it tried, and how much of the code they ran. That is the last line of the Why pane.

  - run: comparison_pre
    text: >
      Mesa's test for negation once compared constant vectors without applying their swizzles.
    task:
      ask: Press {options} and {follow} to switch swizzle_constants off. Then press {cancel} and {bisect}.
      finding: true
    then: >
      The pass made two rewrites, and the first was fine. nirscope ran it again with a stop after each,
      and shows the guilty one: see "rewrite 2/2" at the top. `‼` marks where the values first go wrong,
      and the bottom border has the output, before → after.

  - run: comparison_pre(swizzle_constants=false)
    point: ["%9"]
    inputs: {x: 2}
    text: >
      This is the broken pass again, with x = 2, and the outputs are right. Most miscompiles show only
      on some inputs, which is how they get past tests.
          result.y = 5.0 < x ? x - 3.0 : x;
    task:
      ask: Use {inputs} to find an x that shows the bug.
      outputs_differ: true
    then: >
      Above 5 the second branch runs, and gives `x - 5.0` where it should give `x - 3.0`. `≠` marks
      each value that differs between before and after. Bisecting finds such inputs by trying the
      shader's own constants and their neighbours.

  - run: comparison_pre(swizzle_constants=false)
    text: >
      A fix is not done until you have seen the symptom go.
    task:
      ask: Switch swizzle_constants back on, with {options}, {follow} and {cancel}. Then press {bisect}.
      pass: comparison_pre
      options: {swizzle_constants: "true"}
      finding: false
    then: >
      The same results again. You have seen the whole method, on a pass that nirscope runs itself. Next
      comes a log of a real compile, where nobody tells you which pass to suspect.
