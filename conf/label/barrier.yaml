# The target is 1 or -1 if dataset.price first gains or loses so much, and 0 if dataset.horizon passes first.
defaults:
  - forward_return
  - _self_

_target_: outfold.labels.barrier.Barrier
width: 2.0  # in standard deviations of one time's return
window: 20  # the times that this deviation is measured on
