# Aggregate: filter and count.
routes = rag.scope().where(decorators={"contains": "route"})
show(routes.exclude(decorators={"contains": "login_required"}), source=False)
per_file = {}
for scope in routes:
    per_file[scope.file] = per_file.get(scope.file, 0) + 1
print(len(routes), "routes:", per_file)
