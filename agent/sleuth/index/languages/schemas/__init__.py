"""Languages that only declare things. They are read from their tokens, with no grammar."""
