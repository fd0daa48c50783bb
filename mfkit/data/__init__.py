"""Sources, the checked data set, and the contract that all methods share."""
