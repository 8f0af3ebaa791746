// What a question gets with no model: a few ranked places, with more on request.

import { indentOf, snippet } from "./code.js";
import { h, said, text } from "./dom.js";
import { baseName, scopeLink } from "./links.js";
import { names, picture } from "./map.js";
import { address } from "./place.js";
import { cut, heading, list } from "./parts.js";
import { openSource } from "./source.js";

/** How many items of a group are in view at first, so that the reply fits a screen. */
const FEW = {
  attached: 2,
  definition: 1,
  related: 4,
  candidates: 1,
  entries: 5,
  text: 3,
  matches: 3,
};
const DEFINITION_LINES = 3;

export function shortlistView(repo, { missing, groups, notes, map }, revision) {
  const hasRelation = groups.some((each) => each.relation);
  const group = ({ role, relation, subject, total, items }, at) => {
    const isWhole = role === "definition" || role === "matches";
    const most = role === "definition" && hasRelation ? DEFINITION_LINES : Infinity;
    const item = (each) =>
      row(repo, { ...each, lines: each.lines.slice(0, most) }, isWhole, revision);
    const isLesser = ["matches", "text"].includes(role) && (map || at > 0);
    return h(
      "section.part",
      {},
      heading(
        relation ? `relation.${relation}` : `role.${role}`,
        role === "matches" ? null : total,
        { subject },
      ),
      total === 0 && text("symbol.none", null, "p.help"),
      list("ol.rows", items, item, isLesser ? 0 : FEW[role]),
      cut(items.length, total),
    );
  };
  const isEmpty = !map && !groups.length;
  const mapLink = h("a", { href: address({ repo, path: map?.path }) }, text("shortlist.map"));
  return h(
    "div.evidence",
    {},
    missing.map((each) => absent(repo, each)),
    text(isEmpty ? "chat.no_evidence" : "chat.evidence", null, "p.help"),
    map && h("div.outline", {}, picture(repo, map), names(repo, map), mapLink),
    groups.map(group),
    notes.map((note) => h("p.help", {}, said(note))),
  );
}

function absent(repo, { name, occurs, similar }) {
  const link = (each) => [" ", h("a.name", { href: address({ repo, search: each }) }, each)];
  return h(
    "p.callout.warn",
    {},
    text(occurs ? "shortlist.undefined" : "shortlist.absent", { name }),
    similar.length > 0 && [" ", text("shortlist.similar")],
    similar.flatMap(link),
  );
}

/** With `isWhole` the item is the scope itself, and otherwise one line in it. */
function row(repo, item, isWhole, revision) {
  const { file, line, lines, certainty, rule, more_marked: more } = item;
  const isAttached = file.startsWith("attachment:");
  const end = isWhole && item.kind !== "module" ? item.end_line : line;
  const citation = {
    kind: "lines",
    verified: true,
    file,
    start_line: line,
    end_line: end,
    revision,
  };
  const click = ({ currentTarget }) => {
    const kept = lines.map((each) => each.text).join("\n");
    openSource(repo, { ...citation, text: kept }, currentTarget);
  };
  const place = `${baseName(file)}:${line}${end > line ? `-${end}` : ""}`;
  const written = lines.filter((each) => each.text.trim());
  const indent = Math.min(...written.map((each) => indentOf(each.text)));
  return h(
    "li",
    {},
    item.id && !isAttached ? scopeLink(repo, item) : h("span.name", {}, item.name),
    item.is_test && text("symbol.test", null, "span.badge"),
    certainty === "dispatch" && text("symbol.dispatch", null, "span.badge"),
    rule && h("span.badge", {}, rule),
    more > 0 && text("shortlist.more_lines", { count: more }, "span.badge"),
    file &&
      h(
        "span.where",
        {},
        file.slice(0, -baseName(file).length),
        h("button.cite", { click, title: file }, place),
      ),
    lines.length > 0 &&
      snippet(
        item,
        lines.map((each) => ({ ...each, text: each.text.slice(indent) })),
      ),
  );
}
