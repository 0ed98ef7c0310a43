# The folds that dataset.fold gives.
_target_: outfold.splitters.given.FoldColumn
