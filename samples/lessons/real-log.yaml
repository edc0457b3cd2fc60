version: 1
title: A miscompile in a real log
summary: From a wrong pixel to a bug report, through hundreds of steps of Mesa's own compiler.

sources:
  miscompile.log: |
    vec4 a = w.zyxw * pose + rest;
    vec4 b = w.zyxx * pose;
    vec3 c = texture(tex, a.xy * 0.1).rgb;
    color = vec4(c * b.rgb, a.w - b.w);

pages:
  - open: miscompile.log
    shader: 1
    text: >
      A test expects a pixel's alpha, `color.w`, to be 0.625, and gets 0.25. Its shader has
          vec4 a = w.zyxw * pose + rest;   vec4 b = w.zyxx * pose;
          color = vec4(texture(tex, a.xy * 0.1).rgb * b.rgb, a.w - b.w);
      This is the log of that compile, from a Mesa 25.0 in which one bug was planted. A debug build of
      Mesa can print the shader after every pass.

  - line: 53
    text: >
      This shader has hundreds of steps. The list shows those that changed something, with how many
      instructions came and went. Each diff is read from the log, so it works for any of Mesa's passes.
    task:
      ask: Step with {next_step} to lower_vars_to_ssa, the pass that turns local variables into SSA values.
      pass: nir_lower_vars_to_ssa
    then: >
      Any of these diffs might hide the bug, and reading them all would take the afternoon. A validator is
      no help either, for the IR is valid after every step.

  - line: 53
    text: >
      Most passes should leave the results alone, and that can be tested from the log, with no GPU. nirscope knows those that change them on purpose.
      In the list, `✓` will mean the same results, `‼` other results, and `?` that nirscope cannot tell.
    task:
      ask: Press {bisect}.
      by: passes
      finding: true
    then: >
      It is `nir_opt_cse`, which you know. It removed five instructions, so nirscope followed the wrong
      output back to the first value that differs, and put the cursor there. Read the Why pane;
      {whole_reason} shows all of it.

  - line: 1593
    point: ["%8"]
    text: >
      The guilty step is `nir_opt_cse`, and this is the shader just before it. It removed `%14`, `%17` and `%18`, among
      others, as repeats of the lines around `%8`.
          vec4 a = w.zyxw * pose + rest;   vec4 b = w.zyxx * pose;
    question:
      ask: Which of them would a correct CSE keep?
      right_if: {kept_by: cse}
      choices: ["%14", "%17", "%18"]
    then: >
      `.zyxw` and `.zyxx` differ only in their fourth letter. So you can guess the bug without having
      seen Mesa's source: its comparison of swizzles stops one component short.

  - line: 1650
    point: ["%42"]
    inputs: {w: [0.25, 0.5, 0.75, 1], pose: [1, 1, 1, 0.5], rest: [0, 0, 0, 0.25]}
    text: >
      Here is a guess: this CSE took `.zyxx` for `.zyxw`. If so, `b.w` is now `w.w * pose.w` where it should be
      `w.x * pose.w`, and some inputs must hide the bug.
    task:
      ask: Press {inputs}, and give `w` four numbers for which the outputs are the same before and after.
      by: inputs
      outputs_differ: false
    hints: ["Make the first and the fourth number equal."]
    then: >
      When `w.x` equals `w.w`, the wrong component holds the right number. Your explanation has made a
      prediction, and it came true.

  - line: 1650
    bisect: true
    text: >
      Whoever fixes this will want the pass, an input, the right and the wrong output, and as little
      code as possible. nirscope cuts both shaders down, adds a test for Mesa, and writes it all up.
    task:
      ask: Press {report}, and {follow} to save the report in the current folder.
      report: true
    then: >
      That file is ready for Mesa's issue tracker. For a bug of your own, run your program on a debug
      build of Mesa, and do what you did here:
          nirscope record -o run.log -- ./my-program
          nirscope bisect run.log     # names the shader and the pass
          nirscope run.log            # to look for yourself
