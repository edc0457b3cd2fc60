version: 1
title: Leaving SSA
summary: Phis become registers. When that takes a copy, and two classic ways to get it wrong.

shaders:
  branch: |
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
            %minus = fneg %x
        } else {
            block b2:
            %square = fmul %x, %x
        }
        block b3:
        %y = phi b1: %minus, b2: %square
        %out = deref_var &result
        @store_deref (%out, %y)
    }
  overlap: |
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
            %square = fmul %x, %x
        } else {
            block b2:
        }
        block b3:
        %y = phi b1: %square, b2: %x
        %sum = fadd %y, %x
        %out = deref_var &result
        @store_deref (%out, %sum)
    }
  late: |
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
            %next = iadd %i, 1
            %done = ige %i, %n
            if %done {
                block b2:
                break
            } else {
                block b3:
            }
            block b4:
        }
        block b5:
        %out = deref_var &result
        @store_deref (%out, %i)
    }
  swap: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform int n
    decl_var shader_out ivec2 result

    impl main {
        block b0:
        %pn = deref_var &n
        %n = @load_deref (%pn)
        loop {
            block b1:
            %i = phi b0: 0, b4: %next
            %a = phi b0: 10, b4: %b
            %b = phi b0: 20, b4: %a
            %done = ige %i, %n
            if %done {
                block b2:
                break
            } else {
                block b3:
            }
            block b4:
            %next = iadd %i, 1
        }
        block b5:
        %both = vec2 %a, %b
        %out = deref_var &result
        @store_deref (%out, %both)
    }

sources:
  branch: |
    float y;
    if (x < 0.0) y = -x;
    else         y = x * x;
    result = y;
  overlap: |
    float y = x;
    if (x < 0.0)
        y = x * x;
    result = y + x;
  late: |
    int i = 0;
    for (;;) {
        int next = i + 1;
        if (i >= n) break;
        i = next;
    }
    result = i;
  swap: |
    int a = 10, b = 20;
    for (int i = 0; i < n; i++) {
        int t = a;  a = b;  b = t;
    }
    result = ivec2(a, b);

pages:
  - open: branch
    point: ["%y", "%minus", "%square"]
    text: >
      No processor has a phi instruction, so near its end a compiler leaves SSA. Each phi becomes a
      register, which unlike a value may be set many times. At best, its sources are computed straight
      into that register, and the phi costs nothing.
    task:
      ask: Press {run_pass}, and run `from_ssa`.
      by: passes
      without: [phi]
    then: >
      `@decl_reg` at the top makes the register. `%minus` and `%square` both go into it, and it is read
      where `%y` was. `@store_reg` and `@load_reg` cost nothing: they only say which register the
      instruction beside them writes or reads.

  - open: overlap
    point: ["%y", "%sum"]
    text: >
      Two values interfere if one is still live when the other is set. Then they cannot share a
      register, and the source has to be copied into the phi's.
          y = x;  if (x < 0.0) y = x * x;  result = y + x;
    question:
      ask: Which source of %y needs a copy?
      right_if: {kept_by: from_ssa}
      choices: ["%square", "%x"]
    hints:
      - Which of the two does any line read after the phi?

  - run: from_ssa
    point: [b2, "%sum"]
    text: >
      `%sum` needs `x` and `y` at once, so they must be in two registers. The copy is the `mov` in `b2`,
      which was empty. A copy goes at the end of the block that its source comes from, so that no other
      path runs it. NIR gives every `if` an else-block, even an empty one, so there is always such a place.

  - open: late
    point: ["%next", "%i", "%done"]
    lens: liveness
    text: >
      In a loop, a copy costs time in every round. This one needs a copy of `%next`, because `%i` is
      still live when that is set. If they shared a register, the test would see the new count, and the
      store too. Compilers once did so, and it is known as the lost-copy problem.
    task:
      ask: Press {edit}, and move one line so that %i is dead once %next is set.
      by: hand
      in_block: {"%next": b4}
      at_most: 11
    hints:
      - The break leads to the store of %i. Move %next to the last block of the loop.
    then: >
      Now `%i` dies where `%next` is born, so one register holds both, and the add is C's `i++`.
      Run `from_ssa` with {run_pass} if you like, and you will find no `mov`.

  - open: swap
    point: ["%a", "%b"]
    inputs: {n: 3}
    picture: values
    text: >
      These two phis swap their values in each round, as the table shows. That works because all phis of
      a block run at once: each reads its source before any is set.
    question:
      ask: The copies `a = b; b = a;` run in turn, on a = 10 and b = 20. What is b then?
      answer: "20"
      reasons:
        "20": The first copy has overwritten the 10, so both are 20.
        "10": That is what the phis give. But by the time of the second copy, what is in a?

  - run: from_ssa(parallel_copies=false)
    point: ["%21", "%23"]
    inputs: {n: 0}
    text: >
      This `from_ssa` has been told to make its copies, `%21` and `%23`, one after another. That is
      the swap problem. With n = 0, the output is still right.
    task:
      ask: Use {inputs} to find an n for which it is wrong.
      by: inputs
      outputs_differ: true
    then: >
      As soon as the copies have run once, both registers hold 20.

  - run: from_ssa(parallel_copies=false)
    point: ["%21", "%23"]
    inputs: {n: 1}
    text: >
      The copies for one edge have to act as one parallel copy, which reads all of its sources first.
    task:
      ask: Press {options}, and switch parallel_copies back on.
      by: passes
      without: [phi]
      outputs_differ: false
      computes_same: true
    then: >
      `%21` and `%23` now come before both stores, which takes a spare register: the `t` of a swap in C.

      That is the end of SSA, and of this track. What remains is to give each value a real register,
      and each instruction its bits.
