# Averages log odds, or numbers as they are, with weights from a non-negative regression.
_target_: outfold.blending.blender.Blender
scale: margin
weights: regress  # even, search, a list in the models' order, or {lightgbm:0.7,mlp:0.3}
shrinkage: auto  # the share of the way to even among the good models: 0.6 with a time, else 0.1
