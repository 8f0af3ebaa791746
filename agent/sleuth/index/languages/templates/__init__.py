"""Code inside other files. Each reader finds the code, and hands it to the language's walker."""
