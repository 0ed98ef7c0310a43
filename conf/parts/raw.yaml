# The first feature step. Only history and encodings run before it.
_target_: outfold.features.raw.Raw
min_count: 3  # rarer categories count as blank
max_categories: 1000
