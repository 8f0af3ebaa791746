// The explorer: a folder, a file, a symbol or a search, as the address says. It needs no model.

import * as api from "./api.js";
import { markLines, showFile, snippet, wrapSwitch } from "./code.js";
import { $, fill, h, icon, said, text } from "./dom.js";
import { t } from "./i18n.js";
import { baseName, lineLink, nameInId, nameWithin, ofPath, pathLink, scopeLink } from "./links.js";
import * as map from "./map.js";
import { cut, kindBadge, list, load, section } from "./parts.js";
import { address, go, place } from "./place.js";
import { symbolView } from "./symbol.js";

const [HITS, FEW_HITS, FEW_FILES] = [50, 10, 100];
const [screen, box] = [$("#explore"), $("#find input")];
const scrolled = new Map();
let shown = {};
let propose;

export const isExploring = ({ path, symbol, search }) => Boolean(path || symbol || search);

export const title = ({ repo, path, symbol, search }) =>
  search ? text("explore.title") : (symbol ?? (path === "." ? repo : path));

/** `onQuestion` puts a question in the box of a new conversation. */
export function setUp(onQuestion) {
  propose = onQuestion;
  $("#find").addEventListener("submit", (event) => {
    event.preventDefault();
    if (box.value.trim()) go({ repo: place().repo, search: box.value.trim() });
  });
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input, textarea, select");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    box.select();
  });
}

export function leave() {
  if (!shown.key) return;
  scrolled.set(shown.key, screen.scrollTop);
  shown.leaving.abort(); // a browser has few connections, and a read may wait for indexing
  box.value = "";
  shown = {};
  fill(screen);
}

export async function open({ repo, path, lines, symbol, search }) {
  const key = address({ repo, path, lines, symbol, search });
  if (key === shown.key) return;
  if (shown.file === address({ repo, path }) && markLines(screen, range(lines))) {
    shown.key = key;
    return;
  }
  leave();
  const holder = h("div.view");
  const mine = (shown = {
    key,
    file: path && address({ repo, path }),
    leaving: new AbortController(),
  });
  const { signal } = mine.leaving;
  box.value = search ?? "";
  fill(screen, holder);
  const get = (route, query) => () => api.call("GET", route, { query: { repo, ...query }, signal });
  if (search) {
    const request = () =>
      api.call("POST", "search", { body: { repo, query: search, top_k: HITS }, signal });
    await load(holder, request, (found) => searchView(repo, search, found));
  } else if (symbol) {
    await load(holder, get("explore/symbol", { id: symbol }), (found) => [
      symbolHeader(repo, found),
      symbolView(repo, found),
    ]);
  } else {
    await load(holder, get("explore/path", { path }), (found) =>
      found.is_file ? fileView(repo, found, lines) : folderView(repo, found, get("map", { path })),
    );
  }
  if (shown !== mine) return;
  if (!holder.querySelector("h2"))
    holder.prepend(header(repo, symbol?.split("::")[0] ?? path ?? "."));
  holder.querySelector("h2").focus({ preventScroll: true });
  screen.scrollTop = scrolled.get(key) ?? 0;
}

/** Links to the repository and to each folder on the way to `path`, and then to that too. */
function trail(repo, path) {
  const parts = path === "." ? [] : path.split("/");
  const links = parts.map((part, at) => pathLink(repo, parts.slice(0, at + 1).join("/"), part));
  return [pathLink(repo, ".", repo), ...links];
}

function heading(links, title, ...beside) {
  const crumbs = links.flatMap((link) => [link, " / "]);
  return h(
    "header",
    {},
    links.length > 0 && h("nav", { "data-label": "explore.trail" }, crumbs),
    h("div.row", {}, h("h2", { tabindex: -1 }, title), ...beside),
  );
}

const header = (repo, path, ...beside) =>
  heading(trail(repo, path).slice(0, -1), path === "." ? repo : baseName(path), ...beside);

const askButton = (key, values) =>
  h("button.ask", { "data-t": "explore.ask", click: () => propose(t(key, values)) });

function symbolHeader(repo, { scope, parent }) {
  const links = [...trail(repo, scope.file), parent && scopeLink(repo, parent)].filter(Boolean);
  return heading(links, scope.name, kindBadge(scope.kind), askButton("example.symbol", scope));
}

function folderView(repo, { path, children, total }, readMap) {
  const row = (child) =>
    h(
      "li",
      {},
      icon(child.files ? "folder" : "file"),
      pathLink(repo, child.path, baseName(child.path)),
      child.files
        ? text("index.files", { count: child.files }, "span.help")
        : text("explore.lines", { count: child.lines }, "span.help"),
    );
  const [above, below] = [h("div.view"), h("div.view")];
  const drawMap = (found) => {
    const hasParts = found.components.length > 1;
    const cards = hasParts && map.components(repo, found);
    fill(below, cards, map.details(repo, found));
    return map.picture(repo, found);
  };
  load(above, readMap, drawMap);
  const files = list("ul.rows.files", children, row, FEW_FILES);
  return [
    header(
      repo,
      path,
      askButton(path === "." ? "example.overview" : "example.component", { name: path }),
    ),
    h(
      "div.beside",
      {},
      section("explore.files", total, files, cut(children.length, total)),
      h("div.view", {}, above, below),
    ),
  ];
}

/** `12` or `12-20`, as its first and last line. */
function range(lines) {
  const [, start, end = start] = /^(\d{1,8})(?:-(\d{1,8}))?$/.exec(lines ?? "") ?? [];
  return start ? [Number(start), Number(end)] : [];
}

function fileView(repo, { path, outline, total }, lines) {
  const marked = range(lines);
  // A click on a line's number puts the line in the address, and with Shift a range.
  const click = ({ target, clientX, shiftKey }) => {
    if (!target.matches(".line") || clientX > target.firstChild.getBoundingClientRect().left)
      return;
    const line = Number(target.dataset.line);
    const [from = line] = shiftKey ? range(place().lines) : [];
    location.replace(ofPath(repo, path, Math.min(from, line), Math.max(from, line)));
  };
  const code = h("div.scrolls.file", { tabindex: 0, role: "group", "aria-label": path, click });
  const key = shown.key;
  const scroll = (row) => {
    if (key !== shown.key) return;
    const before = scrolled.get(key);
    scrolled.delete(key); // it is of no use for earlier or later lines
    if (row) row.scrollIntoView({ block: "center" });
    else screen.scrollTop = before ?? 0;
  };
  showFile(code, { repo, file: path, marked, shown: scroll });
  const byId = new Map(outline.map((each) => [each.id, each]));
  const row = (scope) => {
    const outer = byId.get(scope.parent_id);
    return h(
      outer ? "li.inner" : "li",
      {},
      scopeLink(repo, scope, nameWithin(outer, scope)),
      lineLink(repo, path, scope.start_line, String(scope.start_line)),
    );
  };
  const defines =
    outline.length > 0 &&
    section(
      "explore.outline",
      total,
      list("ul.rows", outline, row, 500),
      cut(outline.length, total),
    );
  return [
    header(repo, path, wrapSwitch(), askButton("example.component", { name: path })),
    h("div.beside", {}, defines, h("div.panel.listing", {}, code)),
  ];
}

function searchView(repo, words, { hits, notes }) {
  const row = (hit) =>
    h(
      "li",
      {},
      scopeLink(repo, hit, hit.kind === "section" ? hit.name : nameInId(hit.id)),
      kindBadge(hit.kind),
      hit.is_test && text("symbol.test", null, "span.badge"),
      hit.kind !== "module" && lineLink(repo, hit.file, hit.start_line),
      hit.signature &&
        hit.kind !== "section" &&
        snippet(hit, [{ text: hit.signature.replace(/\s+/g, " ") }]),
      hit.docstring && h("p.help", {}, hit.docstring.split("\n\n")[0]),
    );
  return [
    heading([], text("explore.results", { words })),
    hits.length ? list("ol.rows.hits", hits, row, FEW_HITS) : text("chat.no_evidence", null, "p"),
    hits.length === HITS && text("explore.best", { count: HITS }, "p.help"),
    ...notes.map((note) => h("p.help", {}, said(note))),
  ];
}
