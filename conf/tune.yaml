# outfold tune dataset=file dataset.path=my.csv dataset.target=y model=lightgbm trials=60 name=fast_trees
# outfold tune ... seconds=600 hydra.run.dir=outputs/tuning/mine     (the same command again resumes)
# outfold tune ... space.model.lightgbm.num_leaves.high=31 '+space.model.lightgbm.max_depth=[3,5,8]'
# It takes all of train's keys. A setting that you give is held fixed.
# The winner is written to conf/experiment/NAME.yaml, for `outfold train experiment=NAME`.

defaults:
  - train
  - space: auto  # a space for each model; or your own file in conf/space, or a list, as in [auto,mine]
  - _self_

trials: null  # in all, resumed ones included; 40 if seconds is not set either
seconds: null  # for this call's trials; checked after each fold
holdout: 0.2  # the share, or the first time, that the search never sees; on top of dataset.holdout
prune: true  # drop a trial that is below the median after a fold
search_seed: 0  # of the sampler

hydra:
  run:
    dir: outputs/tuning/${now:%Y-%m-%d_%H-%M-%S}_${token:}
