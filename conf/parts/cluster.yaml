# What each job of a sweep asks a cluster for.
cpus_per_task: 8
mem_gb: 32
timeout_min: 240
