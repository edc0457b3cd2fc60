version: 1
title: Uniformity and the preamble
summary: Work that is the same for every pixel, what it is worth, and the handle that must stay.

sources:
  preamble: |
    color = texture(textures[n], uv)
          * (tint * exp2(exposure));

pages:
  - open: preamble
    point: ["%6"]
    text: >
      One draw can run a shader millions of times, and each run is called an invocation. A value is
      uniform if it is the same in all of them: a constant, a load from a uniform buffer (`@load_ubo`),
      or anything computed from those alone.
          color = texture(textures[n], uv) * (tint * exp2(exposure));
    question:
      ask: Only `uv` is an input. Which of these is uniform?
      right_if: uniform
      choices: ["%9", "%12", "%13"]

  - point: ["%6", "%12"]
    lens: uniformity
    text: >
      The uniformity lens marks each value `same` or `vary`. Look at `%6`, which is
      `tint * exp2(exposure)`. Folding cannot compute it, since the application sets those later. Yet
      every pixel works out the very same answer.

      Some GPUs can run a preamble: a function that runs once before the draw, and leaves its results
      in a small, fast storage.

  - run: preamble
    point: ["%16"]
    text: >
      This is the `preamble` pass. `main` has lost most of its lines, and gets `%6` back from
      `@load_preamble`. It is like hoisting code out of a loop over all pixels.
    task:
      ask: The new function is at the end. Press {bottom}, move up to a `@store_preamble`, and press {follow}.
      cursor: "@store_preamble"
    then: >
      Only the results that `main` reads get a slot of storage. The loads and the `fexp2` behind them
      move along, and need none.

      The pass weighs each candidate: the work that it saves, against the cost of loading it back.
      {candidates} shows the numbers, and {cancel} closes them.

  - run: preamble(storage_size=8)
    point: ["%6"]
    text: >
      Storage is scarce. On AGX, Apple's GPU, it counts in units of 16 bits, so `%6` needs 8 and `%9`
      needs 2. Here there are only 8. The pass fills them as you would pack a rucksack, with the most
      worth per unit first, and that was `%9`.
    task:
      ask: Make %6 fit as well. Press {options}, and set storage_size to what the two need.
      by: passes
      changes: ["%6", "%9"]
    then: >
      Both have a slot now. Costs and sizes come from the driver, so the same pass makes other choices
      for another GPU. You can try that with the option `model`.

  - point: ["%10", "%13"]
    text: >
      `%10` is a bindless handle: it names the texture of `%13` by a value, not by a fixed slot. Apple's
      GPU takes it as a table and an offset, and the table's number is built into the machine
      instruction, so the compiler must see a constant there.
    question:
      ask: All three are uniform. Which stays in `main`?
      right_if: {kept_by: preamble}
      choices: ["%6", "%9", "%10"]

  - run: preamble
    point: ["%10", "%13"]
    text: >
      The offset `%9` moved to the preamble, but the handle `%10`, a `vec2` of that and a constant, stayed. Mesa's driver once
      let the whole handle move.
    task:
      ask: Press {options}, go down to avoid_bindless_handles, and press {follow} to take the fix out.
      by: passes
      changes: ["%10"]
      errors: true
    then: >
      The handle now comes from `@load_preamble`. Its value is the same as ever, but the constant can
      no longer be seen, and the back end, which writes the machine code, cannot encode the fetch. `✗` marks
      it, and {problems} shows the error.

  - run: preamble(avoid_bindless_handles=false)
    text: >
      A rewrite has to keep the results, and also whatever shapes later passes rely on.
    task:
      ask: Put the fix back, with {options}.
      by: passes
      pass: preamble
      errors: false
      changes: ["%9"]
      keeps: ["%10"]
    then: >
      The handle is built in `main` again, and only its offset comes from the preamble.
