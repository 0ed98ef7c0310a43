# The default blend, plus a second-level model of what it misses, where left-out rows show that this pays.
defaults:
  - auto
  - _self_

_target_: outfold.blending.stack.Stack
