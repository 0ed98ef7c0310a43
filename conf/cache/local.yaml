dir: outputs/cache
max_gb: 10  # past this, the least recently used features go, and then fits
