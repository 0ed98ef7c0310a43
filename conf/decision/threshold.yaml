# The exact best cut, among all distinct scores.
_target_: outfold.blending.decisions.Threshold
