// The map of a repository or of a folder: its components, its ways in, and where to start reading.

import * as api from "./api.js";
import { diagram } from "./diagram.js";
import { fill, h, said, text } from "./dom.js";
import {
  lineLink,
  nameInId,
  ofPath,
  ofSymbol,
  pathLink,
  scopeLink,
  shortLineLink,
} from "./links.js";
import { cut, heading, list, section } from "./parts.js";
import { forThisTab } from "./stored.js";
import { claimStatus } from "./verdict.js";

const FEW = { entries: 6, links: 4, places: 6, folders: 5 };

const separated = (items, by = ", ") =>
  items.filter(Boolean).flatMap((each, at) => [at > 0 && by, each]);
const placeLink = (repo, place) =>
  place.id
    ? scopeLink(repo, place)
    : h("a.name", { href: ofPath(repo, place.file, place.line) }, place.name);

export function extent({ files, lines, languages }) {
  const counts = [text("map.files", { count: files }), text("explore.lines", { count: lines })];
  return h(
    "p.help",
    {},
    separated([...counts, Object.keys(languages).slice(0, 4).join(", ")], " · "),
  );
}

export function picture(repo, { name, components, links }) {
  if (components.length < 2 || !links.length) return null;
  const nameOf = (path) =>
    path === "." ? name : components.find((each) => each.path === path).name;
  const nodes = components.map((each) => ({
    id: each.path,
    name: nameOf(each.path),
    title: [each.path, each.summary].filter(Boolean).join("\n"),
    note: {
      file: ["explore.lines", { count: each.lines }],
      folder: ["index.files", { count: each.files }],
      rest: ["map.rest_files", { count: each.files }],
    }[each.kind],
    look: each.entries > 0 ? "way-in" : "",
    href: ofPath(repo, each.path),
  }));
  const edges = links
    .filter((link) => link.drawn)
    .map(({ from, to, count, strength }) => ({
      source: from,
      target: to,
      weight: count,
      look: strength,
      title: ["map.uses", { from: nameOf(from), to: nameOf(to), count }],
    }));
  const legend = [
    text("map.legend"),
    components.some((each) => each.entries) && text("map.legend.way_in"),
    edges.length < links.length &&
      text("map.legend.cut", { shown: edges.length, total: links.length }),
  ];
  return h(
    "div.panel",
    {},
    diagram("map.title", nodes, edges),
    h("p.help", {}, separated(legend, " ")),
  );
}

/** The components in a few lines, for where a picture has no room or nothing to show. */
export function names(repo, { name, components }) {
  const link = (each) => pathLink(repo, each.path, each.path === "." ? name : each.name);
  return h("p.names", {}, separated(components.map(link)));
}

/** With a button that has a model describe them. That spends tokens, so it is never done unasked. */
export function components(repo, map) {
  const [holder, outcome] = [h("div"), h("p.help", { role: "status" })];
  const say = (notes) => fill(outcome, separated(notes.map(said), " "));
  // The tab keeps the descriptions for as long as the components are those that were described.
  const [key, about] = [`described.${ofPath(repo, map.path)}`, JSON.stringify(map.components)];
  const kept = JSON.parse(forThisTab.get(key));
  const isKept = kept?.about === about;
  fill(holder, cards(repo, isKept ? kept.found : map));
  if (isKept) say(kept.notes);
  const click = async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true"; // `disabled` would drop the keyboard's focus
    fill(outcome, text("map.describing"));
    try {
      const found = await api.post("map", { repo, path: map.path });
      const notes = found.notes.filter((note) => !map.notes.includes(note));
      say(notes);
      if (found.components.some((each) => each.description)) {
        forThisTab.set(key, JSON.stringify({ about, found, notes }));
        fill(holder, cards(repo, found));
      }
    } catch (error) {
      api.complain(outcome, error);
    }
    button.ariaDisabled = "false";
  };
  const button = h("button.quiet.needs-model", {
    "data-t": "map.describe",
    "data-title": "map.describe.help",
    click,
  });
  const title = h("div.row", {}, heading("map.components", map.components.length), button);
  return h("section.part", {}, title, outcome, holder);
}

function description(repo, { summary, description: words, status, sources }) {
  const prose = (plain) =>
    plain.split(/`+([^`]+)`+/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
  if (!words) return summary && h("p", {}, prose(summary));
  const source = ({ file, start_line: start, end_line: end }, at) => [
    " ",
    h(
      "a.cite.mark",
      { href: ofPath(repo, file, start, end), title: `${file}:${start}` },
      String(at + 1),
    ),
  ];
  return h("p", {}, prose(words), sources.flatMap(source), " ", claimStatus(status ?? "unchecked"));
}

function cards(repo, map) {
  const byPath = new Map(map.components.map((each) => [each.path, each]));
  const labelled = (key, items, few = items.length) =>
    items.length > 0 &&
    h(
      "p.help",
      {},
      text(key),
      " ",
      separated([
        ...items.slice(0, few),
        items.length > few && text("map.others", { count: items.length - few }),
      ]),
    );
  const use = ({ to, count, file, line }) =>
    h(
      "span",
      {},
      pathLink(repo, to, to === "." ? map.name : byPath.get(to).name),
      "\u00a0",
      lineLink(repo, file, line, text("map.times", { count })),
    );
  const card = (each) =>
    h(
      "li",
      {},
      h(
        "h4",
        {},
        each.kind === "rest" && text("map.rest"),
        " ",
        h("a.name", { href: ofPath(repo, each.path) }, each.path === "." ? map.name : each.path),
      ),
      extent({ ...each, languages: { [each.language]: each.files } }),
      description(repo, each),
      labelled(
        "map.holds",
        each.also.map((name) => pathLink(repo, `${each.path}/${name}`.replace(/^\.\//, ""), name)),
        FEW.folders,
      ),
      labelled(
        "map.key_scopes",
        each.key_scopes.map((place) => placeLink(repo, place)),
      ),
      labelled(
        "map.depends",
        map.links.filter((link) => link.from === each.path).map(use),
        FEW.links,
      ),
    );
  return h("ul.cards", {}, map.components.map(card));
}

function entryRow(repo, { name, handler, file, line }) {
  const runs = handler?.includes("::") && nameInId(handler);
  const place = shortLineLink(repo, file, line);
  if (runs && name.endsWith(runs))
    return h("li", {}, scopeLink(repo, { id: handler, name, file }), place);
  return h(
    "li",
    {},
    h("a.name", { href: ofPath(repo, file, line) }, name),
    runs ? h("a.where", { href: ofSymbol(repo, handler) }, runs) : place,
  );
}

/** First those that differ in name and in their handler's class, so that a few stand for all. */
function varied(entries) {
  const seen = new Set();
  const isNew = ({ name, handler }) => {
    const keys = [name, handler?.replace(/(::[^.]*).*/, "$1") ?? name];
    if (name.startsWith("DELETE ") || keys.some((key) => seen.has(key))) return false;
    for (const key of keys) seen.add(key);
    return true;
  };
  const leading = new Set(entries.filter(isNew));
  return entries.toSorted((a, b) => leading.has(b) - leading.has(a));
}

/** All but the components. */
export function details(repo, map) {
  const titled = (title, total, items, draw, few = FEW.places) =>
    items.length > 0 &&
    section(title, total, list("ul.rows", items, draw, few), cut(items.length, total));
  const row = (link, key, values) => h("li", {}, link, text(key, values, "span.help"));
  const reading = (place) =>
    row(
      h("a.name", { href: ofPath(repo, place.file) }, place.file),
      `reading.${place.kind}`,
      place,
    );
  const model = (place) => row(placeLink(repo, place), "reading.scope", place);
  const library = (each) => row(placeLink(repo, each), "index.files", { count: each.files });
  const neighbour = ({ from, to, count, file, line }) => {
    const [key, other] = from === map.path ? ["map.is_used", to] : ["map.uses_it", from];
    return h("li", {}, pathLink(repo, other), lineLink(repo, file, line, text(key, { count })));
  };
  const kinds = [...Map.groupBy(map.entries, (each) => each.kind)].sort(
    (a, b) => b[1].length - a[1].length,
  );
  const leftOut = map.left_out.map(({ reason, files }) =>
    text(`left_out.${reason}`, { count: files }),
  );
  return [
    h(
      "div.columns",
      {},
      titled("map.reading", null, map.reading, reading),
      titled("map.neighbours", null, map.neighbours, neighbour),
      kinds.map(([kind, all]) =>
        titled(
          `entries.${kind}`,
          all.length,
          varied(all),
          (each) => entryRow(repo, each),
          FEW.entries,
        ),
      ),
      titled("map.models", map.models_found, map.models, model),
      titled("map.libraries", map.libraries_found, map.libraries, library),
    ),
    leftOut.length > 0 && h("p.help", {}, text("map.left_out"), " ", separated(leftOut), "."),
    ...map.notes.map((note) => h("p.help", {}, said(note))),
  ];
}
