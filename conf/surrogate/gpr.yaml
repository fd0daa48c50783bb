name: gpr
