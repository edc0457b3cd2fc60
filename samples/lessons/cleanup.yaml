version: 1
title: Why optimisers loop
summary: Copy propagation, constant folding and dead code, and how each makes work for the others.

shaders:
  scale: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_SMOOTH none float x (VARYING_SLOT_VAR0.x, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none float result (FRAG_RESULT_DATA0.x, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32   %0 = deref_var &x (shader_in float)
        32   %1 = @load_deref (%0) (access=none)
        32   %2 = load_const (0x40400000 = 3.000000)
        32x2 %3 = vec2 %1, %2
        32   %4 = load_const (0x40800000 = 4.000000)
        32   %5 = fsqrt %4
        32   %6 = fmul %3.y, %5
        32   %7 = fmul %3.x, %6
        32   %8 = deref_var &result (shader_out float)
                  @store_deref (%8, %7) (wrmask=x, access=none)
        block b1:
    }

sources:
  scale: |
    vec2 p = vec2(x, 3.0);
    result = p.x * (p.y * sqrt(4.0));

pages:
  - open: scale
    point: ["%3"]
    text: >
      You can see that this is `x * 6.0`. No single pass can.
          vec2 p = vec2(x, 3.0);  result = p.x * (p.y * sqrt(4.0));
      Constant folding computes an instruction while compiling, if all of its operands are constants.
      It goes from top to bottom.
    question:
      ask: Which of these will it fold?
      right_if: {changed_by: constant_folding}
      choices: ["%5", "%6", "%7"]
      reasons:
        "%5": Its only operand, %4, is a load_const. So it becomes the constant 2.0.
        "%6": One of its operands is %3, which is a vec2 and no load_const.
        "%7": It reads %3.x, which is the input x. That is not known while compiling.
    then: >
      Yes, and only `%5`. `%6` reads `%3.y`, which we know is 3.0. But `%3` is a `vec2` instruction
      and no `load_const`, and folding looks no further. Each pass is kept that simple on purpose.

  - run: copy_prop
    after: 0
    point: ["%6", "%3", "%7"]
    text: >
      `mov` and `vec2` compute nothing. They only copy components about. Copy propagation makes their
      users read the originals.
    task:
      ask: Press {next_step} to run it.
      pass: copy_prop
    then: >
      `%6` now reads the constant `%2` directly, and `%7` reads `%1`. Nothing has become faster yet.
      But the constant is out in the open, where folding can see it.

  - run: constant_folding,copy_prop,dce
    after: 1
    point: ["%6", "%5"]
    text: >
      So order matters. The list on the left has three passes, and folding comes first, too early to
      get `%6`. You are looking at that step.
    task:
      ask: Make %6 disappear. {move_later} runs this pass later.
      by: passes
      removes: ["%6"]
    then: >
      With the copy out of the way, folding got both `%5` and `%6`. Use {previous_step} and {next_step}
      to watch the three passes. The last one clears up the constants that are left over.

  - open: dce
    point: ["%8"]
    text: >
      Dead code elimination, or DCE, clears up after other passes. It starts from what must happen, which is
      stores and control flow, marks all that feeds them, and deletes the rest. In this loop, `%7`
      counts, `%8` is stored in the end, and `%9` is added up by `%12`. Read on with {down}.
    question:
      ask: All three phis have users. Which one is dead?
      right_if: {changed_by: dce}
      choices: ["%7", "%8", "%9"]
    then: >
      `%9` and `%12` keep each other in use, but nothing else reads either. Counting users would never
      free them, just as reference counts never free a cycle. DCE works like a garbage collector.

  - open: scale
    text: >
      In a real shader, no order is right: each pass can make work for any other. So Mesa does not
      look for one. It repeats them all until a whole round changes nothing.
    task:
      ask: Press {run_pass}, type `repeat(constant_folding,copy_prop,dce)` and press {follow}.
      by: passes
      removes: ["%6"]
    then: >
      The bad order got there too, in a second round. Press {last_step} for the result, one multiply by 6.

      This is why a log of a real compile has hundreds of steps, with the same names again and again.
      Most of them change nothing, and the list hides those.
