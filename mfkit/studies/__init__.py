"""Studies that are run with a model: test problems, the benchmark, suggestions, sensitivities."""
