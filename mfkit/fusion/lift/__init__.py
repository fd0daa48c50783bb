"""`fusion=lift`: each source is emulated in turn, from the inputs and from the emulators of the cheaper ones."""
