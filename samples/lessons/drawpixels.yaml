version: 1
title: glDrawPixels as a rewrite
summary: A pass that changes what a shader means, and the validator that checks its work.

sources:
  lower_drawpixels: |
    gl_FragColor = gl_Color * gl_TexCoord[0].x;

pages:
  - open: lower_drawpixels
    point: ["%1", "%3", "%4"]
    text: >
      OpenGL's old `glDrawPixels` copies an image to the screen. Each of its pixels goes through the
      application's fragment shader, which sees it as the input `gl_Color`:
          gl_FragColor = gl_Color * gl_TexCoord[0].x;
      GPUs have no such operation. Mesa puts the image in a texture, draws a rectangle, and rewrites
      the shader to read from that texture.

  - text: >
      The rewrite has to replace whatever reads the colour. It also needs to know where in the image
      this pixel is, and takes over the input `gl_TexCoord[0]` for that.
    question:
      ask: Which of these does `lower_drawpixels` leave as it is?
      right_if: {kept_by: lower_drawpixels}
      choices: ["%1", "%3", "%5"]
    then: >
      Both loads are replaced. The colour is the obvious one. But since the pass has taken over
      `gl_TexCoord[0]`, the shader's own read of it must get its value from somewhere else: a new uniform.

  - run: lower_drawpixels
    point: ["%10"]
    text: >
      Here is the result. `%10` fetches from the image, and `%12`, further down, reads the new uniform.
      The old loads are still there, with no users.
    task:
      ask: Clear them away. Press {run_pass}, type `dce` and press {follow}.
      by: passes
      removes: ["%1", "%3"]
    then: >
      Most passes leave their litter for DCE, which keeps them short.

      Note that `lower_drawpixels` is no optimisation. The shader now computes something else, on purpose, so
      comparing its results before and after would prove nothing.

  - run: lower_drawpixels
    point: ["%9", "%7", "%10"]
    text: >
      This pass changes the results on purpose, but its work can still be checked for sense. `gl_TexCoord[0]` has four components and a 2D
      texture takes two, so `%9` cuts it down to `.xy`. Mesa once passed all four.
    task:
      ask: Press {options}, go down to trim_coordinate, and press {follow} to take the fix out.
      by: passes
      options: {trim_coordinate: "false"}
      errors: true
    then: >
      `✗` marks invalid IR. A validator checks the rules of the IR after every pass: sizes must match,
      definitions must dominate their uses, and so on. Mesa's debug builds do the same, and so stop at
      the pass that broke a rule, not at a later one that trips over it.

  - run: lower_drawpixels(trim_coordinate=false)
    text: >
      Here the fetch gets four components where it takes two. A driver that ignores the extra ones would draw the right picture all the same. That is
      how such a mistake can go unseen until someone adds a rule for it.
    task:
      ask: Put the fix back, with {options}.
      by: passes
      pass: lower_drawpixels
      options: {trim_coordinate: "true"}
      changes: ["%1"]
      errors: false
    then: >
      The IR is valid again. Remember that valid only means well formed. The hardest bugs leave
      perfectly valid IR that computes the wrong thing.
