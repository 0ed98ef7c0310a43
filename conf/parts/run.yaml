# What every command that writes a run folder has.
defaults:
  - ledger@_global_
  - _self_

name: null  # in MLflow and leaderboards; by default, the overrides
overwrite: false  # whether a finished run in hydra.run.dir may be replaced

hydra:
  run:
    dir: outputs/runs/${now:%Y-%m-%d_%H-%M-%S}_${token:}
  sweep:
    dir: outputs/sweeps/${now:%Y-%m-%d_%H-%M-%S}_${token:}
  job:
    name: ${hydra.job.config_name}
  output_subdir: null  # the run writes its own config.yaml
  job_logging:
    root: null
    handlers:
      file:
        class: logging.FileHandler
        delay: true
  hydra_logging:
    root:
      level: WARNING
