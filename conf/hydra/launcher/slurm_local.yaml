# The same jobs as slurm, through submitit on this machine: a rehearsal.
defaults:
  - submitit_local
  - /parts/cluster@_here_
  - _self_
