# For forecasts: weights for each target and step, from a grid search.
_target_: outfold.forecast.fusion.Fusion
scale: mean
weights: search  # even, regress, or fixed as in blender=auto
shrinkage: 0.5  # moves them this share of the way to an even blend of the best models
