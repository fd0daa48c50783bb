name: smt_kpls
