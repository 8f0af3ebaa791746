// The view of one scope: its source, what uses it, what it uses, and its tests.

import { showFile, snippet, wrapSwitch } from "./code.js";
import { diagram } from "./diagram.js";
import { h, text } from "./dom.js";
import { callEdge, scopeNode } from "./graph.js";
import { nameWithin, ofPath, ofSymbol, scopeLink, shortLineLink } from "./links.js";
import { cut, kindBadge, list, section } from "./parts.js";

const [SOURCE_LINES, DRAWN, FEW] = [24, 4, 5];
const ALWAYS = ["callers", "callees", "tests"];

export function symbolView(repo, { scope, entries, groups }) {
  const isCallable = ["function", "method"].includes(scope.kind);
  const listed = groups.filter(
    ({ name, total }) => total > 0 || (isCallable && ALWAYS.includes(name)),
  );
  const entry = ({ kind, name, file, line }) =>
    h(
      "li",
      {},
      h("span.name", {}, name),
      text(`entry.${kind}`, null, "span.badge"),
      shortLineLink(repo, file, line),
    );
  const lists = h(
    "div.view",
    {},
    entries.length > 0 &&
      section("symbol.entries", entries.length, list("ul.rows", entries, entry, FEW)),
    listed.map((group) => related(repo, scope, group)),
  );
  return h(
    "div.halves",
    {},
    h("div.view", {}, source(repo, scope), picture(repo, scope, groups)),
    lists,
  );
}

function source(repo, { file, start_line: start, end_line: end }) {
  const last = Math.min(end, start + SOURCE_LINES - 1);
  const lines = h("div.scrolls");
  showFile(lines, { repo, file, only: [start, last] });
  const words = last < end ? text("symbol.rest", { count: end - last }) : text("symbol.in_file");
  const link = h("a", { href: ofPath(repo, file, start, end) }, words);
  return h("div.panel.listing", {}, lines, h("p.row", {}, link, wrapSwitch()));
}

function picture(repo, scope, groups) {
  const [callers, callees] = ["callers", "callees"].map((name) =>
    groups
      .find((each) => each.name === name)
      .items.filter((each) => !each.scope.is_test || scope.is_test),
  );
  const [above, below] = [callers, callees].map((all) => all.slice(0, DRAWN));
  const scopes = new Map(
    [...above, { scope }, ...below].map((each) => [each.scope.id, each.scope]),
  );
  if (scopes.size < 2) return null;
  const nodes = [...scopes.values()].map((each) => ({
    ...scopeNode(each),
    ...(each.id === scope.id ? { look: "own" } : { href: ofSymbol(repo, each.id) }),
  }));
  const edges = [
    ...above.map((each) => callEdge(each.scope, scope, each.certainty)),
    ...below.map((each) => callEdge(scope, each.scope, each.certainty)),
  ];
  const legend = text("symbol.legend", { most: DRAWN }, "p.help");
  return h("div.panel", {}, diagram("symbol.calls", nodes, edges), legend);
}

function related(repo, own, { name, items, total, total_is_exact: isExact }) {
  const row = ({ scope, certainty, rule, depth, use }) => {
    const [file, line] =
      name === "callees" || !use ? [scope.file, scope.start_line] : [use.file, use.lines[0]];
    return h(
      "li",
      {},
      scopeLink(repo, scope, name === "members" ? nameWithin(own, scope) : scope.name),
      name === "members" && kindBadge(scope.kind),
      scope.is_test && name !== "tests" && text("symbol.test", null, "span.badge"),
      certainty === "dispatch" && text("symbol.dispatch", null, "span.badge"),
      rule && depth === 1 && h("span.badge", {}, rule),
      depth > 1 && text("symbol.away", { count: depth }, "span.badge"),
      use?.lines.length > 1 && text("map.times", { count: use.lines.length }, "span.badge"),
      file && shortLineLink(repo, file, line),
      use && snippet(use, [{ number: use.lines[0], text: use.text }]),
    );
  };
  const caveat = { possible_callers: "symbol.by_name", tests: "symbol.by_graph" }[name];
  return section(
    `group.${name}`,
    total,
    total === 0 && text("symbol.none", null, "p.help"),
    total > 0 && caveat && text(caveat, null, "p.help"),
    list("ul.rows", items, row, FEW),
    cut(items.length, total),
    !isExact && text("symbol.inexact", null, "p.help"),
  );
}
