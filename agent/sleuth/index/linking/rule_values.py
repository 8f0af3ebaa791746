"""The values that only a framework's rules can tell: what its calls return and its stores hold."""

from sleuth.index import facts as f
from sleuth.index.linking import shapes
from sleuth.index.linking import values as v
from sleuth.index.linking.matches import Match, decorators, instances
from sleuth.index.linking.part import Part
from sleuth.index.linking.records import External
from sleuth.index.linking.values import Value, Values, union


class RuleValues(Part):
    def result(self, file: str, call: f.Call) -> Values:
        """Of a call that the language's own rules could not follow."""
        table, node = self.resolver.table, self.facts[file].expressions[call.callee]
        if isinstance(node, f.Attribute | f.Lookup) and node.name not in table.giving:
            fields = self.accessed(file, node) if table.all(shapes.Accessors) else []
            return self.concrete(tuple(field for field, _ in fields))
        found = []
        for callee in self.resolver.externals.of(file, call.callee):
            for rule in table.on(callee.name):
                if isinstance(rule, shapes.Gives) and rule.curried == bool(callee.call):
                    found.append(self._given(rule, Match(self.resolver, callee, file, call)))
                elif isinstance(rule, shapes.Store) and (state := self._state(rule, callee)):
                    selected = call.arguments[:1]
                    found.append(self._returned(file, selected[0]) if selected else state)
        return union(found)

    def _returned(self, file: str, function: int) -> Values:
        return self.calls.call_result(file, f.Call(function))

    def _given(self, rule: shapes.Gives, match: Match) -> Values:
        values = match.values(rule.source)
        if rule.form == "same":
            return tuple(value for value in values if value.kind < v.OPAQUE)
        if rule.form == "instance":
            return instances(self.resolver, values)
        if rule.form == "instances":
            # It has members that no built-in list has, so their uses must stay unresolved.
            return (
                (Value(v.ITEMS, held=held), v.UNKNOWN)
                if (held := instances(self.resolver, values))
                else ()
            )
        if rule.form == "text" or not isinstance(rule.source, shapes.Arg):
            return ()
        results = self.concrete(union([self._returned(*p) for p in match.places(rule.source)]))
        results = self.concrete(union([self.types.items(x, "unwrap") for x in results]))
        if rule.form == "default export":
            results = union([self.member(module, "default") for module in results])
        return tuple(value for value in results if value.kind < v.OPAQUE)

    def _state(self, rule: shapes.Store, store: External) -> Values:
        """The call that defines a store is the first in its chain that is given anything."""
        for made in reversed(list(store.chain())):
            match = Match.of(self.resolver, made)
            if places := match.places(rule.state):
                returned = self.concrete(union([self._returned(*place) for place in places]))
                objects = [x for x in (*match.values(rule.state), *returned) if x.kind == v.OBJECT]
                inner = [self.member(x, name) for x in objects for name in rule.sections]
                return union([tuple(objects), self.concrete(union(inner))])
        return ()

    def selected(self, file: str, function: int) -> Values:
        """The state that a store hands to this callback."""
        passed_to = self.read(file, function).passed_to
        if not passed_to or not self.resolver.table.all(shapes.Store):
            return ()
        return union(
            [
                self._state(rule, callee)
                for callee in self.resolver.externals.of(file, passed_to[0])
                if (rule := self.resolver.table.first(shapes.Store, callee.name))
            ]
        )

    def accessed(self, file: str, callee: f.Expression) -> list[tuple[Value, str]]:
        """The fields that a generated getter or setter uses, each with the rule's name."""
        if not isinstance(callee, f.Lookup) or callee.of is None:
            return []
        found = []
        for rule in self.resolver.table.all(shapes.Accessors):
            prefix = next((p for p in rule.prefixes if callee.name.startswith(p)), None)
            if prefix is None:
                continue
            rest = callee.name.removeprefix(prefix)
            for receiver in self.concrete(self.evaluate(file, callee.of)):
                members = self.member(receiver, rest[:1].lower() + rest[1:])
                found += [(m, rule.name) for m in members if self._is_marked(m, rule)]
        return found

    def _is_marked(self, field: Value, rule: shapes.Accessors) -> bool:
        if field.kind != v.VARIABLE:
            return False
        cls = Value(v.CLASS, field.file, self.definition(field).parent)
        marks = decorators(self.resolver, field) + decorators(self.resolver, cls)
        return any(shapes.matches(rule.on, mark.callee.name) for mark in marks)
