version: 1
title: Algebra and floats
summary: Rules that rewrite small patterns, and why floats are not numbers.

shaders:
  whole: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform int i
    decl_var uniform int j
    decl_var shader_out ivec3 result

    impl main {
        block b0:
        %pi = deref_var &i
        %pj = deref_var &j
        %i = @load_deref (%pi)
        %j = @load_deref (%pj)
        %sum = iadd %i, %j
        %back = isub %sum, %j
        %other = isub %j, %sum
        %square = imul %i, %i
        %all = vec3 %back, %other, %square
        %out = deref_var &result
        @store_deref (%out, %all)
    }
  nothing: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out float result

    impl main {
        block b0:
        %px = deref_var &x
        %x = @load_deref (%px)
        %none = fmul %x, 0.0
        %out = deref_var &result
        @store_deref (%out, %none)
    }
  back: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_in float y
    decl_var shader_out float result

    impl main {
        block b0:
        %px = deref_var &x
        %py = deref_var &y
        %x = @load_deref (%px)
        %y = @load_deref (%py)
        %sum = fadd %x, %y
        %back = fsub %sum, %y
        %out = deref_var &result
        @store_deref (%out, %back)
    }
  precise: |
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float x
    decl_var shader_out vec2 result

    impl main {
        block b0:
        %px = deref_var &x
        %x = @load_deref (%px)
        %big = load_const (12582912.0)
        %up = fadd %x, %big
        %loose = fsub %up, %big
        %high = fadd! %x, %big
        %firm = fsub! %high, %big
        %both = vec2 %loose, %firm
        %out = deref_var &result
        @store_deref (%out, %both)
    }
  puzzle: |
    shader: MESA_SHADER_FRAGMENT
    decl_var uniform int i
    decl_var uniform int j
    decl_var shader_out int result

    impl main {
        block b0:
        %pi = deref_var &i
        %pj = deref_var &j
        %i = @load_deref (%pi)
        %j = @load_deref (%pj)
        %sum = iadd %i, %j
        %diff = isub %i, %j
        %prod = imul %sum, %diff
        %jj = imul %j, %j
        %total = iadd %prod, %jj
        %out = deref_var &result
        @store_deref (%out, %total)
    }

sources:
  whole: |
    int sum = i + j;
    result = ivec3(sum - j, j - sum, i * i);
  nothing: |
    result = x * 0.0;
  back: |
    result = (x + y) - y;
  precise: |
    const float big = 12582912.0;
    float loose = (x + big) - big;
    precise float firm = (x + big) - big;
    result = vec2(loose, firm);
  puzzle: |
    result = (i + j) * (i - j) + j * j;

pages:
  - open: whole
    text: >
      Many optimisations are one line of algebra. A rule has a pattern to look for, and what to put in
      its place. Mesa has thousands. The pass `identities` has a few, such as
          imul(a, 1) → a      isub(a, a) → 0      isub(iadd(a, b), b) → a
      A letter stands for any value, but for the same one each time.
    question:
      ask: Which of these does a rule match?
      right_if: {changed_by: identities}
      choices: ["%square", "%back", "%other"]
    point: ["%sum"]
    then: >
      `%back` is just `%i`. That holds even if `%sum` overflows, because integers wrap around, and the
      subtraction wraps back.

      `%other` is `-i`, but no rule says so. A pass knows no algebra beyond its list.

  - open: nothing
    point: ["%none"]
    text: >
      Floats are another matter. Besides numbers they have infinities, a negative zero, and NaN, "not
      a number", which is the result of a sum or product that has no sensible value.
    question:
      ask: "%none is x * 0.0. What is that if x is infinite?"
      answer: NaN
      choices: ["0.0", "inf", "NaN"]
      reasons:
        "0.0": Zero times any number is zero, but infinity times any positive number is infinite.
        inf: Infinity times any positive number is infinite, but zero times any number is zero.
        NaN: Zero and infinity have equal claims, so it is neither.
    then: >
      So `fmul(a, 0.0) → 0.0` can change the result. It does so for a negative `x` too, whose product
      is -0.0. Such a rule is called inexact.

  - open: back
    run: identities
    point: ["%back", "%sum"]
    text: >
      Worse, every float operation rounds its result to about seven digits. So the rule for
      `(a + b) - b` is inexact too, and the pass has refused to use it. `◇` marks that.
    task:
      ask: Press {options}, and {follow} to switch inexact on.
      by: passes
      changes: ["%back"]
    then: >
      Now the shader stores `%x` as it is, and DCE could delete `%sum` and `%y`.

  - run: identities(inexact)
    point: ["%back", "%sum"]
    inputs: {x: 1, y: 2}
    text: >
      With the inexact rule, `(x + y) - y` has become `x`. For x = 1 and y = 2, that makes no difference.
    task:
      ask: Use {inputs} to find numbers for which the result has changed.
      by: inputs
      outputs_differ: true
    hints:
      - Make the sum so large that its seven digits have no room for x.
      - Try y = 100000000.
    then: >
      The sum was rounded, and subtracting `y` could not bring the lost digits back.

      A C compiler may not make this change, unless it is given a flag such as `-ffast-math`. GLSL
      allows it: in a picture, speed matters more than the last digit.

  - open: precise
    inputs: {x: 2.75}
    text: >
      Some code relies on rounding. Adding 12582912 and subtracting it again rounds a float to a
      whole number. GLSL's keyword `precise` protects such code, and NIR marks it with `!`, for "exact".
    question:
      ask: Which of the two survives `identities(inexact)`?
      right_if: {kept_by: identities(inexact)}
      choices: ["%loose", "%firm"]
    point: ["%loose"]
    then: >
      `%firm` stays 3, and `%loose` becomes 2.75. Both are correct, for the language allows either.
      This is why, when nirscope compares two shaders, it blames no pass for what rounding can explain.

  - open: puzzle
    point: ["%sum", "%total"]
    text: >
      Back to integers, where algebra holds. No rule of the pass matches this shader, but you can do
      better. Press {edit}. A line that you add needs no size in front.
          result = (i + j) * (i - j) + j * j;
    task:
      ask: It has 11 instructions. Make it compute the same with 5.
      by: hand
      at_most: 5
    hints:
      - Multiply out (i + j) * (i - j).
      - The result is i * i. One multiply is enough, and nothing needs to load j.
    then: >
      It was `i * i` all along, whatever overflows. With floats, the same rewrite would be inexact.
