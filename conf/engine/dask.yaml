_target_: outfold.engine.dask.DaskEngine
address: null  # of a scheduler, as in tcp://host:8786; without one, a local cluster starts
cores: auto  # of that local cluster
