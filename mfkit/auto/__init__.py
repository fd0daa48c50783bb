"""The default method. docs/mathematics.md derives it, and `constants` holds every number that was chosen by trial."""
