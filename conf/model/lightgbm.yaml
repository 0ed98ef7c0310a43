defaults:
  - /parts/lightgbm@lightgbm
