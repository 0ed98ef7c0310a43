uri: sqlite:///outputs/mlflow.db  # or a server, as in http://host:5000
experiment: outfold
