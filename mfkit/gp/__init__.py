"""The one Gaussian process that every method uses. Predicting needs numpy alone; fitting needs scipy."""
