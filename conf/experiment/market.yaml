# @package _global_
# Weak signals in many anonymous, correlated features.
defaults:
  - override /features: [encodings, blocks, slices, terms]
  - override /model: [lightgbm, xgboost, mlp]

seeds: [0, 1]
model:
  mlp:
    group_dropout: 0.05
features:
  slices:
    optional: true
