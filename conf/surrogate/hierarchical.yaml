name: hierarchical
