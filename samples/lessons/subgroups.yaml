version: 1
title: Subgroups and divergence
summary: Invocations that run in lockstep, what happens when they disagree, and what a pass must not move.

shaders:
  parting: |
    shader: MESA_SHADER_COMPUTE
    workgroup_size: 4, 1, 1
    decl_var uniform uint n
    decl_var shared uint[4] results

    impl main {
        block b0:
        32 %id = @load_local_invocation_index
        %pn = deref_var &n
        %n = @load_deref (%pn)
        %low = ult %id, 2
        if %low {
            block b1:
            %a = iadd %n, 10
        } else {
            block b2:
            %b = iadd %n, 20
        }
        block b3:
        %y = phi b1: %a, b2: %b
        %array = deref_var &results
        %at = deref_array &(*%array)[%id]
        @store_deref (%at, %y)
    }
  sums: |
    shader: MESA_SHADER_COMPUTE
    workgroup_size: 4, 1, 1
    decl_var ssbo uint[4] results

    impl main {
        block b0:
        32 %id = @load_local_invocation_index
        32 %all = @reduce (%id) (reduction_op=iadd, cluster_size=0)
        %odd = iand %id, 1
        %even = ieq %odd, 0
        if %even {
            block b1:
            32 %some = @reduce (%id) (reduction_op=iadd, cluster_size=0)
        } else {
            block b2:
        }
        block b3:
        %y = phi b1: %some, b2: %all
        %array = deref_var &results
        %at = deref_array &(*%array)[%id]
        @store_deref (%at, %y)
    }
  hoist: |
    shader: MESA_SHADER_COMPUTE
    workgroup_size: 4, 1, 1
    decl_var ssbo uint[4] results

    impl main {
        block b0:
        32 %id = @load_local_invocation_index
        %low = ult %id, 2
        if %low {
            block b1:
            %square = imul %id, %id
            32 %total = @reduce (%square) (reduction_op=iadd, cluster_size=0)
        } else {
            block b2:
        }
        block b3:
        %y = phi b1: %total, b2: %id
        %array = deref_var &results
        %at = deref_array &(*%array)[%id]
        @store_deref (%at, %y)
    }

sources:
  parting: |
    layout(local_size_x = 4) in;
    uint id = gl_LocalInvocationIndex;
    uint y;
    if (id < 2u) y = n + 10u;
    else         y = n + 20u;
    results[id] = y;
  sums: |
    layout(local_size_x = 4) in;
    uint id = gl_LocalInvocationIndex;
    uint y = subgroupAdd(id);
    if ((id & 1u) == 0u)
        y = subgroupAdd(id);
    results[id] = y;
  hoist: |
    layout(local_size_x = 4) in;
    uint id = gl_LocalInvocationIndex;
    uint y = id;
    if (id < 2u)
        y = subgroupAdd(id * id);
    results[id] = y;

pages:
  - open: parting
    point: ["%id", "%n", "%low"]
    inputs: {n: 5}
    picture: values
    text: >
      A GPU runs invocations in subgroups, often of 32 or 64. A subgroup runs one instruction at a time,
      for all of its members at once. This compute shader, which draws nothing and only fills an array,
      has four invocations, and the table has a column for each. `%id` is an invocation's number, and
      `%n` is a uniform.

  - point: ["%low", "%a", "%b"]
    inputs: {n: 5}
    picture: values
    text: >
      A value is divergent if it can differ within a subgroup, as `%low` does. The subgroup then runs
      both branches, each time with the invocations switched off that should not be there. The table
      shows those as `·`.
    question:
      ask: If each branch takes 100 cycles, how many does this if take?
      choices: ["100", "200", "400"]
      answer: "200"
      reasons:
        "100": That would be so if all four went the same way.
        "200": One branch after the other, each with half of the subgroup idle.
        "400": The invocations that go the same way run together.

  - point: ["%y"]
    text: >
      A driver works out which values are divergent. The others need only one register for the whole
      subgroup, and a branch on one of them can really jump. Mesa's dumps mark the two kinds `div` and `con`.
    question:
      ask: "%n is the same for all. Which of these is divergent?"
      choices: ["%a", "%b", "%y"]
      answer: "%y"
      reasons:
        "%a": It is %n + 10 in every invocation that computes it.
        "%b": It is %n + 20 in every invocation that computes it.
        "%y": Neither source is divergent, but the path that chooses between them is.

  - open: sums
    point: ["%some", "%all", "%even"]
    inputs: {}
    picture: values
    text: >
      Members of a subgroup can pool their values. `@reduce` adds up its operand over all that are
      switched on, so `%all` is 0 + 1 + 2 + 3. `%some` is the very same instruction, but only the
      invocations with an even number reach it.
    question:
      ask: What is %some?
      right_if: {value_of: "%some"}
      reasons:
        "6": That is the sum over all four, but two of them are switched off there.
        "0": That is one invocation's %id. Add that of the other which gets there.
        "2": Invocations 0 and 2 get there, and 0 + 2 is 2.

  - inputs: {}
    picture: values
    point: ["%all", "%some"]
    text: >
      `%some` has the opcode and the operand of `%all`, and `%all` dominates it. For arithmetic, that
      is all that CSE asks for.
    question:
      ask: May CSE merge %some into %all?
      choices: ["Yes", "No"]
      answer: "No"
      reasons:
        "Yes": Look at the table. They have different values.
        "No": A subgroup operation has a hidden operand, which is the set of invocations that are switched on.

  - run: cse
    point: ["%some", "%all"]
    text: >
      This is what the pass `cse` makes of the two. It leaves `%some` alone, and the Why pane has its reason.

  - open: hoist
    point: ["%square", "%total"]
    inputs: {}
    picture: values
    text: >
      A subgroup operation depends on who is switched on, so no pass may move it into a divergent branch or out of one.
      Plain arithmetic can go anywhere that its operands are known.
    task:
      ask: Press {edit}, and move as much as you may from b1 up to the end of b0.
      by: hand
      in_block: {"%square": b0}
      at_most: 9
    hints: ["%square can go. With %total in b0, all four invocations would add to it."]
    then: >
      `%square` now runs for all four, and `%total` still adds up only two. Bugs of this kind need a
      divergent branch to show, so a test with one invocation never finds them.
