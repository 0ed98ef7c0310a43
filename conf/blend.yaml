# outfold blend runs=[outputs/runs/A,outputs/runs/B]
# outfold blend runs=outputs/sweeps/NAME blender=rank blender.weights=even
# The blender and the decision rule are the first run's, fitted again, unless an override names them.

defaults:
  - _self_
  - parts/run@_global_
  - blender: auto  # stack, rank, mean
  - decision: auto  # threshold
  - tracking: mlflow  # none

runs: []  # run folders, a sweep's folder or MLflow run ids, all with the same rows
metric: auto  # the first run's; or a name, or module.function
interval: auto  # the first run's; or null, or a share as in train
trust: []  # classes of your own that the runs may import
