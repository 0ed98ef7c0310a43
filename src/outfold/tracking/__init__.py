"""Copies runs to MLflow. Only this package imports MLflow, and training does so in a process of its own."""

import os

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
