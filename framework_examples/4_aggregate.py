# Aggregate: filter and count.
routes = rag.scope().where(decorators={"contains": "route"})
print(routes.count(), "routes in", sorted({scope.file for scope in routes}))
