name: smt_mfkpls
