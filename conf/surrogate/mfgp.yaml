name: mfgp
