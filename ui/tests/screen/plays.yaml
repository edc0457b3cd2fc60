# What a learner does on each page that has an exercise. Every try starts on the page as it opens.
# A try with `says` is wrong or a cheat, and must be told so. The last try solves the exercise.
# Each `e` among the keys takes the next of `edits`, whose changes are `delete LINE`,
# `move LINE above LINE`, the same with `below`, and `LINE => NEW TEXT`. A line is named by any text in it.
reading:
  3:
    - {keys: "j<enter>", says: It is not %1}
    - {keys: jjjjjjjkkkkkkk, says: picks the cursor's line}
    - {keys: "jjjjj<enter>"}
  5: [{keys: "1", says: "%1 is (1.0, 2.0, 3.0, 4.0)"}, {keys: "2"}]
  6: [{keys: "3", says: a name of its own}, {keys: "2"}]
  7: [{keys: l, says: control-flow lens}, {keys: ll}]
  8:
    - {keys: "i<enter>5<enter><esc>", says: "%5 is 60.0"}
    - {keys: e, edits: [["%5 = => %5 = load_const (40.0)"]], says: to be done with the inputs}
    - {keys: "i<enter>4<enter>"}
control-flow:
  2: [{keys: "2", says: from b2}, {keys: "3"}]
  3:
    - {keys: "i<enter>-1<enter><esc>", says: does not run}
    - {keys: "ppeephole_select<enter>", says: to be done with the inputs}
    - {keys: "i<enter>2<enter>"}
  5:
    - {keys: "l<enter>", says: It is not b1}
    - {keys: "/block b4<enter><enter>", says: lens is not on}
    - {keys: "l/block b4<enter><enter>"}
  6: [{keys: "}}", says: "%5 is 1"}, {keys: "}}}}"}]
cse:
  1: [{keys: "1", says: the nearest match is %2}, {keys: "2"}]
  2: [{keys: "<right>"}]
  3: [{keys: "2", says: b0 → b2 → b3}, {keys: "1"}]
  4: [{keys: "2", says: "%7 was merged into %3"}, {keys: "1"}]
  5: [{keys: "2", says: not marked}, {keys: "1"}]
  7:
    - {keys: e, edits: [["%5 = => 32x4 %5 = mov %4"]], says: with no edit}
    - {keys: "o<enter>"}
  8:
    - {keys: d, says: cse is switched off}
    - {keys: "o/limit<enter>0<enter><esc>", says: compare_non_uniform is false}
    - {keys: "o<enter>"}
cleanup:
  1: [{keys: "2", says: no load_const}, {keys: "1"}]
  2: [{keys: "<right>"}]
  3: [{keys: d, says: "%6 is still there"}, {keys: J}]
  4: [{keys: "1", says: "%7 is live"}, {keys: "3"}]
  5:
    - {keys: "pconstant_folding<enter>", says: is not a constant}
    - {keys: e, edits: [["%6 = => %66 = fmul %3.y, %5", "%7 = => 32 %7 = fmul %3.x, %66"]], says: with no edit}
    - {keys: "prepeat(constant_folding,copy_prop,dce)<enter>"}
ssa:
  1:
    - {keys: "<enter>1<enter>", says: Look at both paths}
    - {keys: "<enter>many<enter>", says: It is not many}
    - {keys: "<enter> 2.0<enter>"}
  2: [{keys: "pdce<enter>", says: "%y is still there"}, {keys: "pvars_to_ssa<enter>"}]
  3: [{keys: "2", says: both have passed b0}, {keys: "3"}]
  4: [{keys: "3", says: "entered from b4 and b5"}, {keys: "2"}]
  5: [{keys: "1", says: does not dominate}, {keys: "3"}]
  7: [{keys: "3", says: does not dominate}, {keys: "1"}]
  8:
    - {keys: "pvars_to_ssa,dce<enter>", says: with no pass}
    - keys: e
      edits: [["delete (%py, %x)", "delete (%py, %half)", "delete %py =", "%y = => %y = phi b0: %x, b4: 1.0"]]
      says: The results have changed
    - keys: e
      edits: [["delete (%py, %x)", "delete (%py, %half)", "delete %py =", "%y = => %y = phi b0: %x, b4: %halve"]]
      says: "%halve"
    - keys: e
      edits: [["%py = => %q = deref_var &y", "(%py, %x) => @store_deref (%q, %x)", "(%py, %half) => @store_deref (%q, %half)", "%y = => %y = @load_deref (%q)"]]
      says: "%py is still there, as %q"
    - keys: e
      edits: [["delete (%py, %x)", "delete (%py, %half)", "delete %py =", "%y = => %y = phi b0: %x, b4: %half"]]
liveness:
  1: [{keys: "2", says: until it is read by %c}, {keys: "3"}]
  2: [{keys: "<enter>", says: It is not %x}, {keys: "jj<enter>"}]
  3: [{keys: "<enter>3<enter>", says: Count what is set}, {keys: "<enter>5<enter>"}]
  4: [{keys: "2", says: until it is read by %next}, {keys: "1"}]
  5:
    - {keys: e, edits: [["move %e = above %all ="]], says: "After %d, 5 registers are in use"}
    - {keys: e, edits: [["%c = => %c = mov 1.0", "%d = => %d = load_const (1.0)", "%e = => %e = load_const (1.0)"]], says: The results have changed}
    - {keys: "pmove<enter>", says: with no pass}
    - {keys: e, edits: [["move %e = above %all =", "move %d = above %abcd =", "move %c = above %abc ="]]}
  6: [{keys: "psink<enter>", says: "5 registers are in use"}, {keys: "pmove<enter>"}]
algebra:
  1: [{keys: "3", says: no rule matches it}, {keys: "2"}]
  2: [{keys: "1", says: infinity times}, {keys: "3"}]
  3: [{keys: d, says: No pass looks at %back}, {keys: "o<enter>"}]
  4:
    - {keys: "i<enter>3<enter><esc>", says: are the same}
    - {keys: "<left>", says: the step that the page opened on}
    - {keys: "ij<enter>100000000<enter>"}
  5: [{keys: "1", says: "%loose was rewritten"}, {keys: "2"}]
  6:
    - {keys: e, edits: [["delete %sum =", "delete %diff =", "delete %prod =", "delete %jj =", "%total = => %total = imul %i, %i"]], says: "has 7 instructions"}
    - keys: e
      edits: [["delete %sum =", "delete %diff =", "delete %prod =", "delete %jj =", "delete %pj =", "delete %j =", "%total = => %total = iadd %i, %i"]]
      says: The results have changed
    - keys: e
      edits: [["delete %sum =", "delete %diff =", "delete %prod =", "delete %jj =", "delete %pj =", "delete %j =", "%total = => %total = imul %i, %i"]]
flatten:
  1: [{keys: "pdead_cf<enter>", says: The if is still there}, {keys: "ppeephole_select<enter>"}]
  2: [{keys: "<right>"}]
  3: [{keys: "1", says: does not trap}, {keys: "2"}]
  4: [{keys: "<enter>", says: It is not %count}, {keys: "kk<enter>"}]
  5:
    - {keys: "o<enter>3<enter><esc>", says: max_cost is 3}
    - {keys: "o<enter>99<enter><esc>", says: max_cost is 99}
    - {keys: "o<enter>4<enter>"}
  6:
    - {keys: "ppeephole_select<enter>", says: with no pass}
    - keys: e
      edits: [["delete if %less", "delete block b1", "delete } else", "delete block b2", "delete     }", "delete block b3", "%gap = => %gap = bcsel %less, %down, %up"]]
      says: The results have changed
    - keys: e
      edits: [["delete if %less", "delete block b1", "delete } else", "delete block b2", "delete     }", "delete block b3", "%gap = => %gap = bcsel %less, %up, %down"]]
loops:
  1: [{keys: "2", says: it depends on %i}, {keys: "3"}]
  2:
    - {keys: e, edits: [["move %kk = above %done ="]], says: "%kk is in b1"}
    - {keys: "plicm<enter>", says: with no pass}
    - {keys: "e<left>", edits: [["move %kk = above loop {", "%kk = => %kk = iadd %k, %k"]], says: The results have changed}
    - keys: ee
      edits: [["move %kk = above loop {", "%term = => %term = ixor %kk, %kk"], ["move %pk = above %pn ="]]
      says: The results have changed
    - {keys: e, edits: [["%term = => %own = imul %k, %k\n%term = ixor %i, %own", "move %kk = above loop {"]], says: "Not yet"}
    - {keys: "e<left>e", edits: [["%kk = => %kk = iadd %k, %k"], ["move %kk = above loop {"]]}
  3: [{keys: "2", says: not all alike}, {keys: "1"}]
  4: [{keys: "<enter>4<enter>", says: leaves by the break}, {keys: "<enter>3<enter>"}]
  5: [{keys: "plicm<enter>", says: The loop is still there}, {keys: "ploop_unroll<enter>"}]
  6:
    - {keys: "pdce<enter>", says: and may have 8}
    - {keys: "prepeat(copy_prop,constant_folding,identities,dce)<enter>"}
  8:
    - {keys: e, edits: [["%at = => %at = iadd %i, %twelve"]], says: The results have changed}
    - {keys: e, edits: [["%at = => %on = iadd %at, %twelve", "%done = => %at = phi b0: %zero, b4: %on\n%done = ige %i, %n"]]}
out-of-ssa:
  1: [{keys: "premove_phis<enter>", says: The phi %y is still there}, {keys: "pfrom_ssa<enter>"}]
  2: [{keys: "1", says: needs no copy}, {keys: "2"}]
  4:
    - {keys: e, edits: [["move %next = above if %done"]], says: "%next is in b1"}
    - {keys: e, edits: [["delete %next =", "block b4 => block b4:\n%next = iadd %i, 2"]], says: The results have changed}
    - {keys: e, edits: [["move %next = below block b4"]]}
  5: [{keys: "<enter>10<enter>", says: what is in a}, {keys: "<enter>20<enter>"}]
  6:
    - {keys: b, says: "Those inputs are bisect's"}
    - {keys: "i<enter>1<enter>"}
  7:
    - {keys: x, says: The phi}
    - {keys: "vi<enter>0<enter><esc>", says: The results have changed}
    - {keys: "oj<enter>"}
driver:
  1: [{keys: "3", says: fragment shader runs}, {keys: "2"}]
  2: [{keys: "1", says: each fragment has its own}, {keys: "2"}]
  4: [{keys: "1", says: three separate programs}, {keys: "2"}]
derefs:
  2: [{keys: "jjj<enter>", says: It is not %3}, {keys: "jjjj<enter>"}]
  3: [{keys: "3", says: the variable is uniform}, {keys: "2"}]
  6: [{keys: "<left>", says: no option of this step}, {keys: "ojj<enter>"}]
  7: [{keys: "<left>", says: The step in view is input}, {keys: "ojj<enter>"}]
lowering:
  2: [{keys: "2", says: only about txf}, {keys: "1"}]
  4: [{keys: "k<enter>", says: It is not %17}, {keys: "/frcp<enter><enter>"}]
  5: [{keys: "ojj<enter>all<enter><esc>", says: "%6 = txf was rewritten"}, {keys: "ojj<enter>tg4<enter>"}]
drawpixels:
  2: [{keys: "2", says: reads texture coordinate 0}, {keys: "3"}]
  3: [{keys: "pcse<enter>", says: is still there}, {keys: "pdce<enter>"}]
  4: [{keys: "o<enter><esc>", says: trim_coordinate is true}, {keys: "ojjjj<enter>"}]
  5: [{keys: d, says: is switched off}, {keys: "ojjjj<enter>"}]
preamble:
  1: [{keys: "3", says: "%13 can vary"}, {keys: "1"}]
  3: [{keys: "G<enter>", says: That line is no instruction}, {keys: "/store_preamble<enter><enter>"}]
  4: [{keys: "oj<enter>9<enter><esc>", says: "Not yet: %6 stays"}, {keys: "oj<enter>10<enter>"}]
  5: [{keys: "2", says: "%9 moved to preamble slot"}, {keys: "3"}]
  6: [{keys: d, says: No pass looks at %10}, {keys: "o/avoid<enter>"}]
  7: [{keys: "<left>", says: The step in view is input}, {keys: "o/avoid<enter>"}]
subgroups:
  2: [{keys: "1", says: the same way}, {keys: "2"}]
  3: [{keys: "1", says: in every invocation}, {keys: "3"}]
  4: [{keys: "<enter>6<enter>", says: switched off there}, {keys: "<enter>2<enter>"}]
  5: [{keys: "1", says: different values}, {keys: "2"}]
  7:
    - {keys: e, edits: [["move %square = above if %low", "move %total = above if %low"]], says: The results have changed}
    - {keys: e, edits: [["move %square = above if %low"]]}
one-rewrite:
  2: [{keys: "2", says: not the negation}, {keys: "1"}]
  3: [{keys: db, says: is switched off}, {keys: b}]
  4: [{keys: b, says: found no difference}, {keys: "o<enter><esc>b"}]
  5:
    - {keys: "i<enter>4<enter><esc>", says: are the same}
    - {keys: b, says: Not yet}
    - {keys: "i<enter>6<enter>"}
  6:
    - {keys: b, says: result.y = 2.0625 → 0.0625}
    - {keys: "pdce<enter>b<right>", says: Not yet}
    - {keys: "o<enter><esc>b"}
real-log:
  2: [{keys: "<right>", says: not nir_lower_vars_to_ssa}, {keys: ":vars_to_ssa<enter>"}]
  3: [{keys: b}]
  4: [{keys: "1", says: "%14 was merged into %4"}, {keys: "3"}]
  5:
    - {keys: "ijj<enter>1 2 3 4<enter><esc>", says: outputs before and after differ}
    - {keys: "<left>", says: the step that the page opened on}
    - {keys: "pdce<enter>", says: to be done with the inputs}
    - {keys: "ijj<enter>1 2 3 1<enter>"}
  6: [{keys: "B<ctrl-u>FOLDER/report.md<enter>"}]
