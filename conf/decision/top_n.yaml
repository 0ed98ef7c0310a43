_target_: outfold.blending.top_n.TopN
n: 10  # below 1, a share of the rows
per: all  # slice
