"""The `mfkit` command: one module per subcommand."""
