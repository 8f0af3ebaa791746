// The pane that shows what a citation points at.

import * as api from "./api.js";
import { $, callout, fill, h, setRendered, text } from "./dom.js";

const LINES_BEFORE = 1000;
const COMPARED_CHARS = 80;
const [pane, notes, body] = [$("#source"), $("#source-notes"), $("#source-body")];
const covering = matchMedia("(width <= 1100px)");
let opener;
let latest = 0;

export function label({ kind, file, start_line: start, end_line: end, query, sha }) {
  if (kind === "lines") return `${file}:${start}${end === start ? "" : `-${end}`}`;
  return query ?? `commit:${sha}`;
}

export function chip(repo, citation) {
  const click = (event) => {
    event.preventDefault(); // a model can put a citation inside a link
    openSource(repo, citation, event.currentTarget);
  };
  if (citation.verified) return h("button.cite", { click }, label(citation));
  return h("button.cite.unverified", { click, "data-title": "source.unverified" }, label(citation));
}

export function closeSource() {
  if (pane.hidden) return;
  latest += 1;
  pane.hidden = true;
  cover();
  opener.classList.remove("current");
  opener.focus();
}

/** On a narrow window the pane hides the rest, which the keyboard must then not reach. */
function cover() {
  $("main").inert = $("#sidebar").inert = covering.matches && !pane.hidden;
}

export async function openSource(repo, citation, from) {
  opener?.classList.remove("current");
  (opener = from).classList.add("current");
  pane.hidden = false;
  cover();
  from.scrollIntoView({ block: "nearest" }); // the text has just been wrapped anew
  const part = ["cell", "page"].find((unit) => citation[unit]);
  fill($("#source-title"), label(citation), part && text(`source.${part}`, citation, "span.badge"));
  fill(notes, !citation.verified && callout("bad", text("source.unverified")));
  body.focus();
  if (citation.kind === "lines") {
    await showLines(repo, citation, Math.max(1, citation.start_line - LINES_BEFORE));
  } else {
    latest += 1;
    fill(body, citation.text && h("pre.receipt", {}, citation.text));
  }
}

async function showLines(repo, citation, start) {
  const mine = ++latest;
  fill(body, text("source.loading", null, "p.help"));
  let source;
  try {
    source = await api.get("render/source", { repo, file: citation.file, start });
  } catch (error) {
    if (mine === latest) fill(body, callout("warn", ...api.explain(error)), asCited(citation));
    return;
  }
  if (mine !== latest) return;
  const rows = source.lines.map((html, at) => {
    const number = source.start_line + at;
    const cited = citation.start_line <= number && number <= citation.end_line;
    return h(
      cited ? "div.line.cited" : "div.line",
      { "data-line": number },
      setRendered(h("code"), html),
    );
  });
  const more = (key, from) =>
    h("button", { "data-t": key, click: () => showLines(repo, citation, from) });
  fill(
    body,
    start > 1 && more("source.earlier", Math.max(1, start - 2 * LINES_BEFORE)),
    h("div.lines", {}, rows),
    source.end_line < source.total_lines && more("source.later", source.end_line + 1),
  );
  if (hasChanged(citation, source, rows)) {
    fill(notes, callout("warn", text("source.changed"), asCited(citation)));
  }
  const first = body.querySelector(".cited");
  body.scrollTop = first ? first.offsetTop - body.clientHeight / 4 : 0;
}

const asCited = (citation) => citation.text && h("pre", { tabindex: 0 }, citation.text);

/** A citation keeps its lines numbered, without their indent, and cut if they are long. */
function hasChanged(citation, source, rows) {
  const differs = (line) => {
    const [, number, words] = /^(\d+) (.*)$/s.exec(line) ?? [];
    const row = rows[number - source.start_line];
    if (!row) return number > source.total_lines;
    const start = (whole) => whole.trim().slice(0, COMPARED_CHARS);
    return start(row.textContent) !== start(words);
  };
  return citation.stale || citation.text?.split("\n").some(differs);
}

$("#close-source").addEventListener("click", closeSource);
covering.addEventListener("change", cover);
addEventListener("keydown", ({ key }) => key === "Escape" && !$("#confirm").open && closeSource());
