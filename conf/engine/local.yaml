_target_: outfold.engine.local.LocalEngine
cores: auto  # all that this process may use
memory_gb: auto  # what is free; fewer fits run at once if they would not fit
