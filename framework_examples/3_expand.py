# Expand, along edges.
show(rag.scope().named("Gateway.charge").callers(depth=2).where(is_test=False), source=False)
