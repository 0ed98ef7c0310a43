# outfold train -m hydra/launcher=slurm hydra.launcher.partition=NAME seeds=0,1,2
defaults:
  - submitit_slurm
  - _self_

cpus_per_task: 8
mem_gb: 32
timeout_min: 240
max_num_timeout: 3  # a job that runs out of time is queued again, and resumes from the cache
