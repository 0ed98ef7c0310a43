# Kernel ridge regression, with a learned scale for each column.
kernel:
  _target_: outfold.models.kernel.Kernel
  max_rows: 4000  # more are sampled down to this; time grows with its cube, and memory with its square
  search_rows: 700  # that the scales are learned on
  search_steps: 18
  prior: 2.0  # pulls the scales together
  skip_above_rows: null
