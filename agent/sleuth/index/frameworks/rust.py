"""Rust's programs, and axum."""

from sleuth.index.linking import shapes as s

RULES = (s.Main("rust.main", "", "main"), s.DeclaredRoutes("axum.route", ""))
