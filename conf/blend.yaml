# outfold blend runs=[outputs/runs/A,outputs/runs/B]
# outfold blend runs=outputs/sweeps/NAME blender=rank blender.weights=even
# The blender and the decision rule are the first run's, fitted again, unless an override names them.

defaults:
  - _self_
  - parts/run@_global_
  - blender: auto  # rank, mean
  - decision: auto  # threshold
  - tracking: mlflow  # none

runs: []  # run folders, a sweep's folder or MLflow run ids, all with the same rows and folds
metric: auto  # the first run's; or a name, or module.function
trust: []  # classes of your own that the runs may import
