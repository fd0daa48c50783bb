name: ltsa
