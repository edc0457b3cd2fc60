version: 1
title: Branches, loops and phis
summary: How a value that is set only once survives an if and a loop.

shaders:
  branch: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_SMOOTH none float x (VARYING_SLOT_VAR0.x, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none float result (FRAG_RESULT_DATA0.x, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32 %0 = deref_var &x (shader_in float)
        32 %1 = @load_deref (%0) (access=none)
        32 %2 = load_const (0x00000000 = 0.000000)
        1  %3 = flt %1, %2
        if %3 {
            block b1:
            32 %4 = fneg %1
        } else {
            block b2:
            32 %5 = fmul %1, %1
        }
        block b3:
        32 %6 = phi b1: %4, b2: %5
        32 %7 = deref_var &result (shader_out float)
                @store_deref (%7, %6) (wrmask=x, access=none)
        block b4:
    }
  sum: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform INTERP_MODE_NONE none int n (0, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none int result (FRAG_RESULT_DATA0.x, 0, 0)
    decl_function main (0 params)

    impl main {
        block b0:
        32 %0 = deref_var &n (uniform int)
        32 %1 = @load_deref (%0) (access=none)
        32 %2 = load_const (0x00000000)
        32 %3 = load_const (0x00000001)
        loop {
            block b1:
            32 %4 = phi b0: %2, b4: %8
            32 %5 = phi b0: %2, b4: %7
            1  %6 = ige %4, %1
            if %6 {
                block b2:
                break
            } else {
                block b3:
            }
            block b4:
            32 %7 = iadd %5, %4
            32 %8 = iadd %4, %3
        }
        block b5:
        32 %9 = deref_var &result (shader_out int)
                @store_deref (%9, %5) (wrmask=x, access=none)
        block b6:
    }

sources:
  branch: |
    float y;
    if (x < 0.0) y = -x;
    else         y = x * x;
    result = y;
  sum: |
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += i;
    result = sum;

pages:
  - open: branch
    point: ["%3", "b1", "b2", "b3"]
    text: >
      Instructions live in blocks. A block is entered at the top and runs to its end; only between
      blocks can control go different ways. This is
          if (x < 0.0) y = -x; else y = x * x;  result = y;
      `flt` is "float less than", and its result is a boolean of `1` bit. `b1` or `b2` runs, and then
      `b3`. A block's `preds`, or predecessors, can run just before it.

  - point: ["%6", "%4", "%5"]
    inputs: {x: -3}
    text: >
      Each branch assigns `y`, so SSA has two values for it: `%4` and `%5`. Which should the store
      read? A phi decides. It stands where paths meet, and lists a value for each predecessor: "if we
      came from `b1`, I am `%4`; if from `b2`, I am `%5`".
    question:
      ask: With x = -3, what is the phi, %6?
      right_if: {value_of: "%6"}
      choices: ["-3", "9", "3"]
      reasons:
        "-3": That is x itself. The phi takes what one of the branches has made of it.
        "9": That is x * x, from b2. But is -3 < 0.0 false?
        "3": -3 < 0.0 is true, so b1 runs, and makes -x.
    then: >
      Control came through `b1`, so the phi took `%4`. `b2` did not run, and is dimmed.

      No GPU has a phi instruction. Late in the compile it becomes a register, much like the `y` that
      you started with. Its sources share that where they can, and are copied into it where not.

  - point: ["%5", "%4", "%6"]
    inputs: {x: -3}
    text: >
      A phi does not look at the condition. It knows only which block control came from.
    task:
      ask: Change x ({inputs}, then {follow}) so that the phi takes its other value.
      by: inputs
      runs: ["%5"]
    then: >
      Now `b2` runs, and the phi passes `%5` on. It is still set in only one place, so the rule of
      SSA holds.

  - open: sum
    point: ["loop", "break"]
    text: >
      NIR has one kind of loop, which is `for (;;)`. The test is an ordinary `if` with a `break`, and
      `ige` is "integer greater or equal". This is
          int sum = 0;  for (int i = 0; i < n; i++) sum += i;  result = sum;
      Use {down} to read it to the end.

  - point: ["b1"]
    text: >
      Paths meet at the top of a loop too. `b1` can be reached from before the loop, and from the end
      of its body.
    task:
      ask: Press {lens} for the control-flow lens, go to the first line of the block that jumps back to b1, and press {follow}.
      lens: control_flow
      cursor: b4
    hints:
      - The lens marks it `back` while the cursor is on b1.
    then: >
      The jump from `b4` to `b1` is the loop's back edge. NIR does not write it down: falling off the
      end of a loop's body always starts the next round.

  - point: ["%4", "%5"]
    inputs: {n: 4}
    picture: flow
    text: >
      Each variable that a loop changes gets a phi at the top. `%4` is `i`: 0 when we come from
      `b0`, and `%8`, which is `i + 1`, when we come round from `b4`. `%5` is `sum`, in the same way.
          int sum = 0;  for (int i = 0; i < n; i++) sum += i;
    task:
      ask: Here n is 4. Press {next_round} to go through the rounds, until sum is 6.
      by: inputs
      values: {"%5": "6"}
    then: >
      With n = 4 that is the fifth round. `i` is 4, so the `break` runs, and the store after the loop
      reads `%5` as it is now.

      That is the "static" in SSA: a value is set by one line, though that line may run many times.
