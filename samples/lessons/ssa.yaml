version: 1
title: Building SSA
summary: From variables to values. Dominance frontiers, and where the phis go.

shaders:
  absolute: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out float result

    impl main {
        decl_var float y
        block b0:
        %px = deref_var &x
        %py = deref_var &y
        %x = @load_deref (%px)
        @store_deref (%py, %x)
        %below = flt %x, 0.0
        if %below {
            block b1:
            %minus = fneg %x
            @store_deref (%py, %minus)
        } else {
            block b2:
        }
        block b3:
        %y = @load_deref (%py)
        %out = deref_var &result
        @store_deref (%out, %y)
    }
  nested: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out float result

    impl main {
        decl_var float y
        block b0:
        %px = deref_var &x
        %py = deref_var &y
        %x = @load_deref (%px)
        @store_deref (%py, 0.0)
        %above = flt 0.0, %x
        if %above {
            block b1:
            %small = flt %x, 1.0
            if %small {
                block b2:
                @store_deref (%py, %x)
            } else {
                block b3:
            }
            block b4:
        } else {
            block b5:
        }
        block b6:
        %y = @load_deref (%py)
        %out = deref_var &result
        @store_deref (%out, %y)
    }
  halving: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out float result

    impl main {
        decl_var float y
        block b0:
        %px = deref_var &x
        %py = deref_var &y
        %x = @load_deref (%px)
        @store_deref (%py, %x)
        loop {
            block b1:
            %y = @load_deref (%py)
            %large = flt 1.0, %y
            if %large {
                block b2:
            } else {
                block b3:
                break
            }
            block b4:
            %half = fmul %y, 0.5
            @store_deref (%py, %half)
        }
        block b5:
        %out = deref_var &result
        @store_deref (%out, %y)
    }

sources:
  absolute: |
    float y = x;
    if (x < 0.0)
        y = -x;
    result = y;
  nested: |
    float y = 0.0;
    if (0.0 < x) {
        if (x < 1.0)
            y = x;
    }
    result = y;
  halving: |
    float y = x;
    while (1.0 < y)
        y *= 0.5;
    result = y;

pages:
  - open: absolute
    point: ["%y", "@store_deref"]
    text: >
      Who puts the phis in? Not the part of the compiler that reads GLSL. That keeps each local
      variable in memory: every assignment is a store, and every use a load. From now on values have
      names, such as `%y`.
          float y = x;  if (x < 0.0) y = -x;  result = y;
    question:
      ask: How many different stores can be the last one before the load %y?
      answer: "2"
      reasons:
        "1": Look at both paths. One goes through b1, and the other through b2.
        "2": The one in b1, and the one in b0 if control goes through b2.
        "3": The store to `result` comes after the load, and is to another variable.
    then: >
      Two stores reach `%y`. A load that only one store reaches can simply be replaced by the value
      that was stored. Where several reach it, a phi has to choose.

  - point: ["%y", "%minus"]
    text: >
      The pass `vars_to_ssa` does away with the loads and stores of a local variable. Each load gives
      way to the value that was last stored, or to a phi where that depends on the path.
    task:
      ask: Press {run_pass}, type `vars_to_ssa` and press {follow}.
      by: passes
      removes: ["%y"]
    then: >
      In `b3`, the load has given way to the phi `%8`, of the two values that were stored. The `mov` is
      litter for copy propagation. But how did the pass know that `b3` needs a phi, and no other block?

  - no_shader: true
    text: >
      A block A dominates a block B if every path to B goes through A. Say that A stores to `y`. In
      the blocks that A dominates, that store has surely happened. The trouble starts one step further
      on, where a path from A meets a path that went around A.
          b0          b1 dominates only itself.
          ├────┐      It leads to b3, which it does not dominate,
          b1   b2     because b0 → b2 → b3 goes around it.
          ├────┘
          b3          So b3 is in the dominance frontier of b1.
      The dominance frontier of A is all such blocks: A dominates one of their predecessors, but they
      can be entered without having passed A. A store in A calls for a phi in each of them.
    question:
      ask: What is the dominance frontier of b0?
      choices: ["b1 and b2", "b3", "It is empty"]
      answer: It is empty
      reasons:
        b1 and b2: Every path to b1 or b2 has passed b0, so no other path joins in there.
        b3: Two paths meet in b3, but both have passed b0.
        It is empty: No path goes around the first block, so a store there needs no phi of its own.

  - open: nested
    point: [b2]
    picture: flow
    text: >
      Here `y` is stored in `b2`, inside two ifs.
          y = 0.0;  if (0.0 < x) { if (x < 1.0) y = x; }  result = y;
    question:
      ask: Which block is in the dominance frontier of b2?
      right_if: {in_frontier_of: b2}
      choices: [b3, b4, b6]
    hints:
      - Follow the path out of b2. Where does it first meet a path that has not been through b2?

  - point: [b4]
    picture: dominators
    text: >
      In the dominator tree, each block hangs under the nearest one that dominates it. The frontier of
      `b2` is `b4`, so that gets a phi. But a phi sets `y` just as a store does, so the rule applies
      again, until no new block turns up. That is the iterated dominance frontier.
    question:
      ask: Read it off the tree. Which other block gets a phi?
      right_if: {in_frontier_of: b4}
      choices: [b1, b5, b6]

  - run: vars_to_ssa
    point: [b4, b6]
    picture: dominators
    text: >
      And there they are, at the top of `b4` and of `b6`. Their sources are filled in by a walk down
      the dominator tree, which remembers the latest value of `y`. Each load takes that value, and so
      does each phi in a block that comes next. This is the algorithm of Cytron and others, from 1991.

  - open: halving
    point: [b4]
    picture: flow
    text: >
      Loops need no rule of their own. Here `y` is stored before the loop, and in `b4`, the end of
      its body.
          float y = x;  while (1.0 < y) y *= 0.5;  result = y;
    question:
      ask: Which block gets the phi?
      right_if: {in_frontier_of: b4}
      choices: [b1, b2, b5]
    hints:
      - Where does control go after the last line of a loop's body?

  - point: ["%py", "%y"]
    text: >
      Now be the pass. {edit} opens the shader in your editor. Delete `%py` and the stores through it,
      and make `%y` a phi. Then save and quit. {undo} takes an edit back. A phi is written like this:
          %name = phi b7: %first, b9: %second
    task:
      ask: Get rid of %py by hand, without changing the results.
      by: hand
      removes: ["%py"]
    hints:
      - The predecessors of b1 are b0 and b4. What was last stored to y in each of them?
      - "Replace the load by `%y = phi b0: %x, b4: %half`, and delete the three lines that name %py."
    then: >
      `%y` reads `%half`, which is set further down. Only a phi may do that, because it reads each source
      at the end of the block that it comes from.

      nirscope has run your shader against the first on many inputs, and found the same results.
