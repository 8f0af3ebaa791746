"""TypeScript, TSX and JavaScript, which share one walker."""
