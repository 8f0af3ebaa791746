# Refine, by names that you have seen.
show(rag.scope().named("Cart.total"))
show(rag.scope().named("Cart").children().search("add an item", top_k=2))
show(rag.read("shop/tax.py", 1, 8))
