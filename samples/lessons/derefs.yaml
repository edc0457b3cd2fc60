version: 1
title: Derefs
summary: Paths into variables, computed indices, and following a cast.

shaders:
  lights: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_FLAT none int i (VARYING_SLOT_VAR0.x, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none float result (FRAG_RESULT_DATA0.x, 0, 0)
    decl_function main (0 params)

    impl main {
        decl_var  INTERP_MODE_NONE none float[2][2] grid = { { { 1.000000 }, { 2.000000 } }, { { 3.000000 }, { 4.000000 } } }
        block b0:
        32   %0 = deref_var &i (shader_in int)
        32   %1 = @load_deref (%0) (access=none)
        32   %2 = deref_var &grid (function_temp float[2][2])
        32   %3 = deref_array &(*%2)[1] (function_temp float[2])
        32   %4 = deref_array &(*%3)[%1] (function_temp float)
        32   %5 = @load_deref (%4) (access=none)
        32   %6 = deref_var &result (shader_out float)
                  @store_deref (%6, %5) (wrmask=x, access=none)
        block b1:
    }
  tables: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform INTERP_MODE_NONE none float[2] gains (0, 0, 0)
    decl_var shader_in INTERP_MODE_FLAT none int i (VARYING_SLOT_VAR0.x, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none vec3 result (FRAG_RESULT_DATA0.xyz, 0, 0)
    decl_function main (0 params)

    impl main {
        decl_var  INTERP_MODE_NONE none float[2] local = { { 0.250000 }, { 0.500000 } }
        block b0:
        32    %0 = deref_var &i (shader_in int)
        32    %1 = @load_deref (%0) (access=none)
        32    %2 = deref_var &local (function_temp float[2])
        32    %3 = deref_var &gains (uniform float[2])
        32    %4 = deref_array &(*%2)[1] (function_temp float)
        32    %5 = @load_deref (%4) (access=none)
        32    %6 = deref_array &(*%2)[%1] (function_temp float)
        32    %7 = @load_deref (%6) (access=none)
        32    %8 = deref_array &(*%3)[%1] (uniform float)
        32    %9 = @load_deref (%8) (access=none)
        32x3 %10 = vec3 %5, %7, %9
        32   %11 = deref_var &result (shader_out vec3)
                   @store_deref (%11, %10) (wrmask=xyz, access=none)
        block b1:
    }
  cast: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in INTERP_MODE_FLAT none int i (VARYING_SLOT_VAR0.x, 0, 0)
    decl_var shader_out INTERP_MODE_NONE none float result (FRAG_RESULT_DATA0.x, 0, 0)
    decl_function main (0 params)

    impl main {
        decl_var  INTERP_MODE_NONE none float[2] local = { { 0.250000 }, { 0.500000 } }
        block b0:
        32 %0 = deref_var &i (shader_in int)
        32 %1 = @load_deref (%0) (access=none)
        32 %2 = deref_var &local (function_temp float[2])
        32 %3 = deref_array &(*%2)[%1] (function_temp float)
        32 %4 = deref_cast (float *)%3 (function_temp float)  (ptr_stride=0, align_mul=4, align_offset=0)
        32 %5 = @load_deref (%4) (access=none)
        32 %6 = deref_var &result (shader_out float)
                @store_deref (%6, %5) (wrmask=x, access=none)
        block b1:
    }

sources:
  lights: |
    float grid[2][2] = {{1.0, 2.0}, {3.0, 4.0}};
    result = grid[1][i];
  tables: |
    uniform float gains[2];
    float local[2] = {0.25, 0.5};
    result = vec3(local[1], local[i], gains[i]);

pages:
  - open: lights
    point: ["%2", "%3", "%4", "%5"]
    text: >
      A deref is an address that still knows its type. A path such as `grid[1][i]` becomes a chain of
      them, with one link for each step:
          p = &grid;   q = &(*p)[1];   r = &(*q)[i];   result = *r;
      No link touches memory; only the load does. Nor are there byte offsets yet, so a pass can still
      tell which variable an access belongs to.

  - text: >
      The parentheses at the end of a link give its mode, which is the kind of memory, and the type that
      it points to. `function_temp` is a local variable. An index is direct if it is a constant, and indirect if it is only known when the
      shader runs.
    task:
      ask: Go to the link with the indirect index, and press {follow}.
      cursor: "%4"
    then: >
      Its index is the value `%1`. That matters because a GPU keeps local variables in registers, and
      many GPUs cannot pick a register by a computed number.

  - open: tables
    point: ["%4", "%6", "%8"]
    text: >
      Many GPUs keep local arrays in registers, and cannot pick one by a computed index.
      `lower_indirect_derefs` rewrites such accesses. The driver tells it which modes need that: here
      only the temporary ones, such as `function_temp`. These three
      loads read `local[1]`, `local[i]` and `gains[i]`.
    question:
      ask: Which load will it rewrite?
      right_if: {changed_by: lower_indirect_derefs}
      choices: ["%5", "%7", "%9"]

  - run: lower_indirect_derefs
    point: ["%7"]
    inputs: {i: 0}
    text: >
      This is the result. `local[i]` became `i < 1 ? local[0] : local[1]`, written as an `if` with a
      direct load on each side, and a phi. A longer array gets a binary search.

      `i` is 0 here, so only the first branch runs. Read on with {down} to find the phi.

  - open: cast
    point: ["%4", "%3"]
    text: >
      One more kind of link is `deref_cast`, like a pointer cast in C. This one keeps the type, and
      only adds a promise about alignment.

      To make `local[0]` out of `local[i]`, the pass has to rebuild every link that comes after the
      index, on top of the new one. Here that includes the cast.

  - run: lower_indirect_derefs
    point: ["%11"]
    text: >
      Each branch has its own copy of the cast, such as `%11`. But Mesa's helper for rebuilding a chain once knew
      only arrays and structs.
    task:
      ask: Press {options}, go down to follow_casts, and press {follow} to take the fix out.
      by: passes
      options: {follow_casts: "false"}
      errors: true
    then: >
      The pass gives up at the cast, and the Why pane says so. This is the kind of bug that you hope
      for: it is loud, and it names the guilty pass.

  - run: lower_indirect_derefs(follow_casts=false)
    text: >
      Code that walks a chain has to handle every kind of link, even the rare ones. OpenGL, Vulkan
      and OpenCL all go through the same passes, and each makes chains of its own.
    task:
      ask: Put the fix back, with {options}.
      by: passes
      pass: lower_indirect_derefs
      errors: false
      changes: ["%5"]
    then: >
      The chain is rebuilt through the cast again.
