version: 1
title: Optimising loops
summary: Invariant code, induction variables, trip counts and unrolling.

shaders:
  scaled: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform int n
    decl_var uniform int k
    decl_var shader_out int result

    impl main {
        block b0:
        %pn = deref_var &n
        %pk = deref_var &k
        %n = @load_deref (%pn)
        %k = @load_deref (%pk)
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
            %kk = imul %k, %k
            %term = ixor %i, %kk
            %more = iadd %sum, %term
            %next = iadd %i, 1
        }
        block b5:
        %out = deref_var &result
        @store_deref (%out, %sum)
    }
  counted: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform int k
    decl_var shader_out int result

    impl main {
        block b0:
        %pk = deref_var &k
        %k = @load_deref (%pk)
        loop {
            block b1:
            %i = phi b0: 1, b4: %next
            %p = phi b0: %k, b4: %more
            %done = ige %i, 8
            if %done {
                block b2:
                break
            } else {
                block b3:
            }
            block b4:
            %more = imul %p, %i
            %next = iadd %i, 3
        }
        block b5:
        %out = deref_var &result
        @store_deref (%out, %p)
    }
  strided: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform int n
    decl_var shader_out int result

    impl main {
        block b0:
        %zero = load_const (0)
        %one = load_const (1)
        %twelve = load_const (12)
        %pn = deref_var &n
        %n = @load_deref (%pn)
        loop {
            block b1:
            %i = phi b0: %zero, b4: %next
            %bits = phi b0: %zero, b4: %more
            %done = ige %i, %n
            if %done {
                block b2:
                break
            } else {
                block b3:
            }
            block b4:
            %at = imul %i, %twelve
            %more = ixor %bits, %at
            %next = iadd %i, %one
        }
        block b5:
        %out = deref_var &result
        @store_deref (%out, %bits)
    }

sources:
  scaled: |
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += i ^ (k * k);
    result = sum;
  counted: |
    int p = k;
    for (int i = 1; i < 8; i += 3)
        p *= i;
    result = p;
  strided: |
    int bits = 0;
    for (int i = 0; i < n; i++)
        bits ^= i * 12;
    result = bits;

pages:
  - open: scaled
    point: ["%more"]
    picture: flow
    text: >
      Programs spend their time in loops, so work that is saved there is saved many times over. A
      value is invariant if it is the same in every round: all that it reads is set outside the loop,
      or is invariant too.
          for (int i = 0; i < n; i++) sum += i ^ (k * k);
    question:
      ask: Which of these is invariant?
      right_if: invariant
      choices: ["%next", "%term", "%kk"]

  - point: ["%kk", "%k"]
    lens: invariance
    picture: flow
    text: >
      The invariance lens marks such a value `same`. It can be hoisted: computed once, before the
      loop. In SSA you need only move its line, since nothing else can set it or its operands.
    task:
      ask: Press {edit}, and move %kk to the end of b0.
      by: hand
      in_block: {"%kk": b0}
      at_most: 17
    hints:
      - Cut the line of %kk and paste it above the line that starts the loop.
    then: >
      That is loop-invariant code motion, which the pass `licm` does for you. It has two costs. `%kk`
      now runs even when the loop has no rounds, and it holds a register all through the loop.

  - open: counted
    point: ["%done"]
    inputs: {k: 5}
    picture: values
    text: >
      An induction variable changes by the same amount in each round. In SSA it is easy to spot: a phi
      at the top of the loop, which gets back itself plus something invariant. The table has the values
      round by round.
    question:
      ask: Which phi is an induction variable?
      choices: ["%i", "%p"]
      answer: "%i"
      reasons:
        "%i": It comes back as %next, which is %i + 3.
        "%p": It comes back as %more, which is %p * %i. Its steps in the table are not all alike.

  - point: ["%i", "%done", "%next"]
    picture: flow
    text: >
      If its start, its step and the limit in the test are all constants, the compiler can work out
      the trip count, which is how often the body runs.
          for (int i = 1; i < 8; i += 3) p *= i;
    question:
      ask: How often does %next run?
      answer: "3"
      reasons:
        "3": For i = 1, 4 and 7. A fourth round starts, but leaves by the break.
        "4": A fourth round does start, with i = 10. But it leaves by the break, before %next.
        "2": Count again. The test lets 7 through, since that is less than 8.

  - point: [loop, "%more"]
    text: >
      With a known trip count, the loop can be unrolled: replaced by that many copies of its body. The
      test and the jumps go, and in each copy `i` is known.
    task:
      ask: Press {run_pass}, and run `loop_unroll`.
      by: passes
      without: [loop]
    then: >
      The code has grown, and is full of litter. That is why a driver sets a limit on the rounds that it
      unrolls, and why the real gain comes only from the passes that follow.

  - run: loop_unroll
    point: ["%13", "%16", "%19"]
    text: >
      Here is the unrolled loop, with its three multiplies. You have met the passes that clear up: `copy_prop`,
      `constant_folding`, `identities` and `dce`. {run_pass} takes several, with commas between.
    task:
      ask: Get the shader down to 8 instructions.
      by: passes
      at_most: 8
    hints: ["Run `repeat(copy_prop,constant_folding,identities,dce)`."]
    then: >
      Press {last_step} for the result. It is `k * 4 * 7`: the counter, the test and the multiply by
      1 are all gone.

  - open: strided
    run: loop_unroll
    point: [loop, "%done"]
    text: >
      This loop runs `n` times, and the application sets `n` only after the shader has been compiled.
      The Why pane says what `loop_unroll` made of that.

  - point: ["%at", "%i"]
    inputs: {n: 5}
    picture: values
    text: >
      Such a loop can still be made cheaper. `%at`, which is `i * 12`, grows by 12 in each round. So it can be an induction variable of
      its own, with an add in place of the multiply. That is called strength reduction.
    task:
      ask: Press {edit}, and make %at a phi, so that no imul is left.
      by: hand
      without: [imul, ishl]
    hints:
      - Copy what %i and %next do, with %twelve as the step. A phi must stand with the others, at the top of b1.
      - "Add `%at = phi b0: %zero, b4: %on` to b1, and replace the imul by `%on = iadd %at, %twelve`."
    then: >
      One multiply fewer, and one more value that is live all through the loop. Whether that pays depends
      on the machine, and on how many registers are left.
