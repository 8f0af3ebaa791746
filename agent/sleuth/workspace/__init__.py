"""One repository with its index: opening it, searching it, reading it and running programs."""
