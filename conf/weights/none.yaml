_target_: outfold.data.weights.Power
power: 0
