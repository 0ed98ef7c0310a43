# Shuffled folds. Groups, if the table has them, stay whole.
_target_: outfold.splitters.kfold.KFold
folds: 5
seed: 0
stratify: none  # label, weight
