# auto is MLFLOW_TRACKING_URI or the active run's store, else sqlite:///outputs/mlflow.db.
uri: auto  # or a file, or a server, as in http://host:5000
experiment: auto  # MLflow's active experiment, else one for each table and target
tags: {}  # as in tracking.tags.idea=lags
register: null  # a name in the model registry, under which the model becomes a new version
wait: true  # false lets `outfold train` end a few seconds before a SQLite store has the run
outbox: outputs/outbox  # where runs are kept until a server has them
