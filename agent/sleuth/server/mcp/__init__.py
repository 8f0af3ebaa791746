"""Sleuth as a Model Context Protocol server, over stdio or HTTP."""
