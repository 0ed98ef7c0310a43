# column if there is a dataset.fold, walk_forward if there is a dataset.time, else stratified.
defaults:
  - stratified
  - walk_forward
  - _self_

_target_: outfold.splitters.auto.ByRoles
