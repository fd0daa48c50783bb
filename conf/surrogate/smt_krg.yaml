name: smt_krg
