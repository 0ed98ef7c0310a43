# outfold ui port=5001

defaults:
  - tracking: mlflow  # tracking.uri says where the runs are
  - _self_

port: 5000
