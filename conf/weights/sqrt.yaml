_target_: outfold.data.weights.Power
power: 0.5
cap: 30  # times the median
