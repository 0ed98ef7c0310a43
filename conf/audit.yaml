# outfold audit dataset=file dataset.path=my.csv dataset.target=y
# outfold audit dataset=file dataset.path=my.csv dataset.target=y input=new.csv
# It takes every override of train, and exits with 3 if it finds a likely leak.

defaults:
  - train
  - _self_

input: null  # new rows, with or without a target, to compare with the training rows
accept: []  # columns that you know to be sound, or duplicates or twins: they warn, and do not fail

hydra:
  run:
    dir: outputs/audits/${now:%Y-%m-%d_%H-%M-%S}_${token:}
