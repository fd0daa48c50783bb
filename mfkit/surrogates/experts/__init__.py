"""The default for scalars: a committee of Gaussian processes that use the cheap sources in different ways."""
