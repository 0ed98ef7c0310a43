# Early stopping picks among the penalties, so all there is to choose is where their path ends.
model:
  linear:
    penalties:
      - [30000, 3000, 300]
      - [30000, 3000, 300, 30]
      - [30000, 3000, 300, 30, 3, 0.3]
      - [10000, 3000, 1000, 300, 100, 30, 10, 3, 1]
      - [300, 30, 3, 0.3, 0.03, 0.003]
