"""From a method name, a recipe and overrides to checked specs."""
