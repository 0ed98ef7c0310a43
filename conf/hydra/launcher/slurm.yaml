# outfold train -m hydra/launcher=slurm hydra.launcher.partition=NAME seeds=0,1,2
defaults:
  - submitit_slurm
  - /parts/cluster@_here_
  - _self_

max_num_timeout: 3  # a job that runs out of time is queued again, and resumes from the cache
