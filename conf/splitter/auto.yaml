# column if there is a dataset.fold, walk_forward if there is a dataset.time, else stratified. Where rows
# depend on each other and no role says so, copies stay together, and an order is walked or cut into blocks.
defaults:
  - stratified
  - walk_forward
  - _self_

_target_: outfold.splitters.auto.AutoSplitter
