# Shuffled folds. Groups, if the table has them, stay whole.
_target_: outfold.splitters.kfold.KFold
folds: 5
seed: 0
repeats: 1  # shuffles again with the next seeds; scores and the saved model average them all
stratify: none  # label, weight
