# Refine, by names that you have seen.
show(rag.scope().named("Cart.total"))
