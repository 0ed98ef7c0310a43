# As kfold, but a table without groups is an error.
defaults:
  - kfold
  - _self_

needs_groups: true
