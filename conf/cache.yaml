# outfold cache clear=true

defaults:
  - cache: local  # cache.dir, cache.max_gb
  - _self_

clear: false  # run folders do not depend on the cache
