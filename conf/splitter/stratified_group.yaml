# As stratified, but a table without groups is an error.
defaults:
  - stratified
  - _self_

needs_groups: true
