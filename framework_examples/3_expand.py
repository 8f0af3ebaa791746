# Expand, along edges.
charge = rag.scope().named("Gateway.charge")
show(charge.overridden_by())
show(charge.callers(depth=2).where(is_test=False), source=False)
