# Combinatorial purged folds: each pair of blocks of time is validated by a fit on the others, later ones too.
_target_: outfold.splitters.combinatorial.Combinatorial
blocks: 6  # an even number; 6 make 15 folds, in 5 paths that each validate every row
embargo: 0  # widens the gap that dataset.horizon sets on both sides of a block
path: null  # only this path's folds, from 0
