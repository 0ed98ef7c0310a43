# What boosters and networks share.
stop_on: loss  # or a metric, such as mcc
objective: loss  # pearson, pairwise
scale_pos_weight: 1
