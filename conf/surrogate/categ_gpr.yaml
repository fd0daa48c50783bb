name: categ_gpr
