# Validates on what follows the training rows. Lengths count distinct times.
_target_: outfold.splitters.walk_forward.WalkForward
folds: 5
start: 0.4  # the share of the times that comes before the first validation block
step: null  # the length of a validation block, in place of a count of folds
cuts: null  # the first time of each validation block, in place of start and folds; from=RUN sets them
window: null  # train on only this many of the latest times
gap: 0  # widens the gap that dataset.horizon sets
