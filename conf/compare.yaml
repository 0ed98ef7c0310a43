# outfold compare runs=[outputs/runs/A,outputs/runs/B]        (is B better than A?)
# outfold compare runs=outputs/sweeps/NAME against=best       (which are really worse than the best?)
# outfold compare runs=[MLFLOW_ID,MLFLOW_ID] metric=auc

defaults:
  - parts/ledger@_global_
  - _self_
  - tracking: mlflow  # where run ids are looked up

runs: []  # run folders, a sweep's folder or MLflow run ids; a list, or one of them
against: first  # the baseline: first, or best
metric: auto  # the first run's; or a name, or module.function
output: null  # a JSON file for the figures
trust: []  # classes of your own that the runs may import
