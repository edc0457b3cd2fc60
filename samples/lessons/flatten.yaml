version: 1
title: Flattening ifs
summary: When it is cheaper to run both branches than to choose one, and when that is not allowed.

shaders:
  pick: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out float result

    impl main {
        block b0:
        %px = deref_var &x
        %x = @load_deref (%px)
        %below = flt %x, 0.0
        if %below {
            block b1:
            %half = fmul %x, 0.5
        } else {
            block b2:
            %square = fmul %x, %x
        }
        block b3:
        %y = phi b1: %half, b2: %square
        %out = deref_var &result
        @store_deref (%out, %y)
    }
  effects: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out vec2 result

    impl main {
        block b0:
        %px = deref_var &x
        %x = @load_deref (%px)
        %above = flt 0.0, %x
        if %above {
            block b1:
            %inverse = frcp %x
        } else {
            block b2:
        }
        block b3:
        %p = phi b1: %inverse, b2: %x
        %large = flt 1.0, %x
        if %large {
            block b4:
            32 %count = @ssbo_atomic (0, 0, 1) (access=none, atomic_op=iadd)
            %ticket = u2f32 %count
        } else {
            block b5:
        }
        block b6:
        %q = phi b4: %ticket, b5: %x
        %both = vec2 %p, %q
        %out = deref_var &result
        @store_deref (%out, %both)
    }
  costly: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out float result

    impl main {
        block b0:
        %px = deref_var &x
        %x = @load_deref (%px)
        %below = flt %x, 0.0
        if %below {
            block b1:
            %x2 = fmul %x, %x
            %x3 = fmul %x2, %x
            %odd = fadd %x3, %x
        } else {
            block b2:
            %twice = fadd %x, %x
        }
        block b3:
        %y = phi b1: %odd, b2: %twice
        %out = deref_var &result
        @store_deref (%out, %y)
    }
  larger: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform ivec2 p
    decl_var shader_out int result

    impl main {
        block b0:
        %pp = deref_var &p
        %p = @load_deref (%pp)
        1 %less = ilt %p.x, %p.y
        if %less {
            block b1:
            32 %up = isub %p.y, %p.x
        } else {
            block b2:
            32 %down = isub %p.x, %p.y
        }
        block b3:
        %gap = phi b1: %up, b2: %down
        %out = deref_var &result
        @store_deref (%out, %gap)
    }

sources:
  pick: |
    float y;
    if (x < 0.0) y = x * 0.5;
    else         y = x * x;
    result = y;
  effects: |
    float p = x, q = x;
    if (0.0 < x) p = 1.0 / x;
    if (1.0 < x) q = float(atomicAdd(counter, 1u));
    result = vec2(p, q);
  costly: |
    if (x < 0.0) result = x * x * x + x;
    else         result = x + x;
  larger: |
    if (p.x < p.y) result = p.y - p.x;
    else           result = p.x - p.y;

pages:
  - open: pick
    point: ["%y", "%half", "%square"]
    text: >
      A branch is not free. A CPU stalls when it has guessed the way wrongly. A GPU runs many pixels in
      lockstep, and goes through both sides whenever they disagree. So for a small `if`, it is cheaper
      to compute both values and pick one. That is called flattening, or if-conversion.
    task:
      ask: Press {run_pass}, type `peephole_select` and press {follow}.
      by: passes
      without: [if]
    then: >
      Four blocks have become one. `%half` and `%square` now always run, and the phi has become a
      `bcsel`, which is C's `below ? half : square`. One block also suits other passes, since every line
      in it dominates all that follow.

  - run: peephole_select
    after: 0
    point: ["%y", "%half", "%square"]
    inputs: {x: -4}
    text: >
      To run an instruction before it is known to be needed is to speculate. With x = -4, `%square`
      does not run here.
    task:
      ask: Press {next_step}, and see what it computes once the if is flat.
      values: {"%square": "16"}
    then: >
      `%square` is 16, and the `bcsel` throws that away. It is wasted work, but it does no harm.

  - open: effects
    point: ["%inverse", "%count"]
    text: >
      Not all work is harmless. `%inverse` is 1 / x, which its `if` skips when x is 0. `%count` adds 1
      to a counter in memory.
    question:
      ask: Which of the two must never be speculated?
      choices: ["%inverse", "%count"]
      answer: "%count"
      reasons:
        "%inverse": A GPU does not trap. 1 / 0 is just infinity, which the bcsel then throws away.
        "%count": The counter would go up for every pixel, and no bcsel can take that back.

  - run: peephole_select
    text: >
      The pass agrees. It has flattened the first `if`, and has left the one around `%count`. An
      instruction that changes anything but its own result has a side effect.
    point: ["%count"]
    task:
      ask: Go to the `if` that stayed, read the Why pane, and press {follow}.
      cursor: if
    hints:
      - It is two lines above %count.

  - open: costly
    run: peephole_select(max_cost=1)
    point: ["%y", "%x2", "%twice"]
    text: >
      Nor does flattening always pay: every pixel then does the work of both sides. So the pass counts
      the arithmetic in the two branches, and each driver gives it a limit. Here that is 1.
    task:
      ask: Press {options}, and set max_cost to the least that flattens this if.
      by: passes
      without: [if]
      options: {max_cost: "4"}
    hints:
      - Count the instructions in b1 and in b2 together.
    then: >
      Three instructions and one make four. The right limit depends on the hardware, and is found by
      compiling thousands of real shaders and counting.

  - open: larger
    point: ["%gap", "%up", "%down"]
    text: >
      Now flatten one yourself. Press {edit}. Delete the lines of the `if` and the labels of its
      blocks, up to and with `block b3:`. In place of the phi, use
          %name = bcsel %condition, %if_true, %if_false
    task:
      ask: Make the shader compute the same without an if.
      by: hand
      without: [if]
    hints:
      - Keep %up and %down, one after the other, in b0.
      - The last of the three lines is `%gap = bcsel %less, %up, %down`.
    then: >
      The choice has moved from the control flow into the data flow. A phi asks where control came from,
      and a `bcsel` asks for the condition itself.
