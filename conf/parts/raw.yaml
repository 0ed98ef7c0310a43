# The first feature step. Only text, encodings and history run before it.
_target_: outfold.features.raw.Raw
min_count: 3  # rarer categories count as blank
max_categories: null  # keeps only so many of the most frequent
