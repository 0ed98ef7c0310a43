linear:
  _target_: outfold.models.linear.Linear
  penalties: [30000, 3000, 300, 30, 3, 0.3]  # early stopping picks one
  max_cells: 20000000  # larger training matrices are sampled down to this
