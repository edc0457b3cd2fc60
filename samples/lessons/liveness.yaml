version: 1
title: Liveness and registers
summary: How long each value must be kept, and how the order of instructions saves registers.

shaders:
  short: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out float result

    impl main {
        block b0:
        %px = deref_var &x
        %x = @load_deref (%px)
        %a = fmul %x, %x
        %b = fsqrt %a
        %c = fadd %a, %b
        %d = fmul %c, %x
        %out = deref_var &result
        @store_deref (%out, %d)
    }
  vectors: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in vec3 normal
    decl_var uniform float gain
    decl_var shader_out vec3 result

    impl main {
        block b0:
        %pn = deref_var &normal
        %pg = deref_var &gain
        %n = @load_deref (%pn)
        %gain = @load_deref (%pg)
        %dot = fdot3 %n, %n
        %inv = frsq %dot
        %k = fmul %inv, %gain
        32x3 %r = fmul %n, %k.xxx
        %out = deref_var &result
        @store_deref (%out, %r)
    }
  waves: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out float result

    impl main {
        block b0:
        %px = deref_var &x
        %x = @load_deref (%px)
        %a = fsin %x
        %b = fcos %x
        %c = fexp2 %x
        %d = ffloor %x
        %e = ffract %x
        %ab = fadd %a, %b
        %abc = fadd %ab, %c
        %abcd = fadd %abc, %d
        %all = fadd %abcd, %e
        %out = deref_var &result
        @store_deref (%out, %all)
    }
  sum: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform int n
    decl_var shader_out int result

    impl main {
        block b0:
        %pn = deref_var &n
        %n = @load_deref (%pn)
        loop {
            block b1:
            %i = phi b0: 0, b4: %next
            %sum = phi b0: 0, b4: %more
            %done = ige %i, %n
            if %done {
                block b2:
                break
            } else {
                block b3:
            }
            block b4:
            %more = iadd %sum, %i
            %next = iadd %i, 1
        }
        block b5:
        %out = deref_var &result
        @store_deref (%out, %sum)
    }

sources:
  short: |
    float a = x * x;
    float b = sqrt(a);
    float c = a + b;
    result = c * x;
  vectors: |
    float inv = inversesqrt(dot(normal, normal));
    result = normal * (inv * gain);
  waves: |
    float a = sin(x), b = cos(x), c = exp2(x);
    float d = floor(x), e = fract(x);
    result = a + b + c + d + e;
  sum: |
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += i;
    result = sum;

pages:
  - open: short
    point: ["%c"]
    text: >
      SSA has as many values as it likes, but a processor has only so many registers to keep them in.
      A value is live from the line that sets it for as long as some path can still lead to a line
      that reads it. After that it is dead, and its register is free for another.
    question:
      ask: Which of these is still live just after %c has been computed?
      right_if: {live_after: "%c"}
      choices: ["%b", "%a", "%x"]

  - point: ["%x", "%d"]
    lens: liveness
    text: >
      The liveness lens, the last that {lens} goes through, marks where the cursor's value is `live`,
      and its `last` use. The bars count the registers that are in use after each line. That is the
      register pressure. Constants and fixed addresses are built into instructions, and take none.
    task:
      ask: Go to the line after which the pressure is highest, and press {follow}.
      cursor: "%b"
    then: >
      After `%b`, three values wait at once: `%x`, `%a` and `%b`. The peak is what counts, since the
      shader needs that many registers however few it uses elsewhere.

  - open: vectors
    point: ["%inv", "%n", "%gain", "%dot", "%r"]
    text: >
      A register holds 32 bits, so a value of the size `32x3` takes three.
    question:
      ask: How many registers are in use just after %inv?
      right_if: {registers_after: "%inv"}
    hints:
      - Four values have been set by then. Which of them does a later line read?
      - "%dot is dead. The others are %n, %gain and %inv itself."

  - open: sum
    point: ["%next", "%more"]
    text: >
      In a loop, "later" includes the next round. A phi reads a source at the end of the block that
      the source comes from.
    question:
      ask: Which is live after %next, the last line of the loop?
      right_if: {live_after: "%next"}
      choices: ["%n", "%i", "%done"]
    then: >
      No line below reads `%n`, but the back edge leads to `%done`, which does. So a value from before a
      loop that is read inside it holds its register for the whole loop. `%i` is dead, because the
      next round sets it anew before anything reads it.

  - open: waves
    point: ["%e", "%a", "%all"]
    lens: liveness
    text: >
      When registers run out, values are spilled: stored to slow memory, and loaded back. A GPU pays
      even sooner. Its threads share one pool of registers, so fewer of a hungry shader's can run at
      once. This shader needs five, only because it computes all of its terms before it adds any.
    task:
      ask: Press {edit}, and reorder its lines so that three are enough.
      by: hand
      registers_at_most: 3
    hints:
      - A term holds a register until it has been added. Compute each as late as you can.
      - Move %c down to just above %abc, %d to just above %abcd, and %e to just above %all.
    then: >
      The same instructions, in fewer registers. To choose an order is called scheduling. It has a price
      too: a slow instruction should start early, so that its result is ready in time.

  - point: ["%e", "%a", "%all"]
    lens: liveness
    text: >
      Mesa has passes for this. {run_pass} lists all that nirscope has, and shows which of them would
      change this shader.
    task:
      ask: Find a pass that gets the pressure down to three, and run it.
      by: passes
      registers_at_most: 3
    hints:
      - One pass moves instructions down to their first use in the block.
    then: >
      `move` does what you did by hand. It moves only arithmetic with one operand that needs a register.
      An instruction with two would keep both alive for longer, and free only one.
