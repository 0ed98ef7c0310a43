# Of model=auto. The linear model costs too little to be worth dropping.
may_drop: [lightgbm, extra_trees, mlp, forest, deep, kernel]
