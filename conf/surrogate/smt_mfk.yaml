name: smt_mfk
