# Search, when you do not know the names.
show(rag.scope().search("compute the tax on a price", top_k=4))
show(rag.grep("CARD_LIMIT"), around=2)
