ledger: outputs/ledger  # counts the runs tried on a table, and the looks at its holdout
