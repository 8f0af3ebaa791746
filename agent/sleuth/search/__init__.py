"""Embeddings: how near scopes are to a question in meaning."""
