# nirscope's settings, each at its default. Copy this file to ~/.config/nirscope/config.yaml
# (on macOS, ~/Library/Application Support/nirscope/config.yaml) and keep what you change.

# terminal: the terminal's own sixteen colours, which suit any background.
# dark, light: 256 colours, with tinted rows. plain: no colour, as under NO_COLOR.
# auto: dark or light if COLORFGBG says which, and otherwise terminal.
theme: auto

# Hover, click and wheel. While this is on, most terminals select text only with Shift held.
mouse: true

# Names for `-p` and the pass picker. `default` is run on a lone dump when there is no `-p`.
pipelines:
  default: lower_var_copies,repeat(copy_prop,constant_folding,cse,dce),preamble
  cleanup: repeat(copy_prop,constant_folding,cse,dce)

# Options for passes whose pipeline does not set them. `nirscope passes` lists them all.
options:
  # preamble:
  #   storage_size: 256

bisect:
  # More passes that change a shader's meaning on purpose, as your logs name them.
  by_design: []

# An action's list replaces its default keys, and takes those keys from any other action.
keys:
  # Steps
  next_step: ["right"]                # next step
  previous_step: ["left"]             # previous step
  first_step: ["<"]                   # first step
  last_step: [">"]                    # last step
  go_to_step: [":"]                   # go to a step by name
  all_steps: ["a"]                    # list steps with no change
  mark: ["m"]                         # diff other steps against this
  shaders: ["s"]                      # choose a shader
  other_run: ["c"]                    # two logs: runs or steps
  # Code
  down: ["down", "j"]                 # next line
  up: ["up", "k"]                     # previous line
  page_down: ["pagedown", "space"]    # next page
  page_up: ["pageup"]                 # previous page
  top: ["g", "home"]                  # first line
  bottom: ["G", "end"]                # last line
  scroll_right: ["L", "shift-right"]  # scroll right
  scroll_left: ["H", "shift-left"]    # scroll left
  next_change: ["n"]                  # next change
  previous_change: ["N"]              # previous change
  next_refusal: ["r"]                 # next refusal
  previous_refusal: ["R"]             # previous refusal
  search: ["/"]                       # search this step, or a list
  next_match: ["."]                   # next match
  previous_match: [","]               # previous match
  # Why
  follow: ["enter"]                   # follow a link, or open a fold
  next_link: ["tab"]                  # choose the next link
  back: ["backspace"]                 # go back
  whole_reason: ["W"]                 # read a long reason whole
  explain: ["E"]                      # explain each part of the line
  history: ["h"]                      # history of this value
  find: ["f"]                         # find text across all steps
  lens: ["l"]                         # flow and uniformity lenses
  candidates: ["C"]                   # the preamble's candidates
  problems: ["!"]                     # errors in this step
  raw_text: ["t"]                     # the snapshot as it was logged
  # Results
  bisect: ["b"]                       # find the step that miscompiles
  report: ["B"]                       # save a report of the finding
  values: ["v"]                       # show or hide values
  inputs: ["i"]                       # edit or save the inputs
  next_round: ["}"]                   # next loop round or invocation
  previous_round: ["{"]               # previous round or invocation
  # What if
  run_pass: ["p"]                     # run a pass here
  options: ["o"]                      # edit this pass's options
  disable: ["d"]                      # switch this pass off or on
  remove: ["x"]                       # remove this pass
  move_earlier: ["K"]                 # run this pass earlier
  move_later: ["J"]                   # run this pass later
  next_rewrite: ["]"]                 # next rewrite in a pass
  previous_rewrite: ["["]             # previous rewrite in a pass
  edit: ["e"]                         # edit the shader in $EDITOR
  undo: ["u"]                         # undo
  redo: ["U"]                         # redo
  command_line: ["="]                 # the equivalent command
  # Lessons
  next_page: ["+"]                    # next page of the lesson
  previous_page: ["-"]                # previous page of the lesson
  first_choice: ["1"]                 # answer with the first choice
  second_choice: ["2"]                # answer with the second choice
  third_choice: ["3"]                 # answer with the third choice
  fourth_choice: ["4"]                # answer with the fourth choice
  # View
  fold: ["z"]                         # fold or unfold unchanged code
  layout: ["|"]                       # side by side, or unified
  pass_list: ["P"]                    # hide or show the pass list
  mouse: ["M"]                        # mouse off or on
  redraw: ["ctrl-l"]                  # redraw
  # Program
  save: ["w"]                         # save the shader
  copy: ["y"]                         # copy the shader
  help: ["?", "f1"]                   # list the keys
  cancel: ["esc"]                     # close, cancel or clear
  suspend: ["ctrl-z"]                 # suspend
  quit: ["q", "ctrl-c"]               # quit
