# @package _global_
# Weak signals in many anonymous, correlated features.
defaults:
  - override /features: [blocks, slices]
  - override /model: [lightgbm, xgboost, mlp]

seeds: [0, 1]
features:
  slices:
    optional: true
