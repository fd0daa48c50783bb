name: lmc
