// The pane that shows what a citation points at.

import * as api from "./api.js";
import { $, callout, fill, h, setRendered, text } from "./dom.js";

const LINES_BEFORE = 1000;
const [pane, notes, body] = [$("#source"), $("#source-notes"), $("#source-body")];
const covering = matchMedia("(width <= 1100px)");
let opener;
let latest = 0;

export function label({ kind, file, start_line: start, end_line: end, query, sha }) {
  if (kind === "lines") return `${file}:${start}${end === start ? "" : `-${end}`}`;
  return query ?? `commit:${sha}`;
}

/** A path with a label, as in `v2:a.py`, is of another tree, which does not change. */
export const isInTheTree = ({ kind, file, revision }) =>
  kind === "lines" && !revision && !file.includes(":");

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

/** `refreshed` settles once `citation.stale` is up to date. */
export async function openSource(repo, citation, from, refreshed) {
  opener?.classList.remove("current");
  (opener = from).classList.add("current");
  pane.hidden = false;
  cover();
  from.scrollIntoView({ block: "nearest" }); // the text has just been wrapped anew
  const part = ["cell", "page"].find((unit) => citation[unit]);
  fill($("#source-title"), label(citation), part && text(`source.${part}`, citation, "span.badge"));
  fill(notes, !citation.verified && callout("bad", text("source.unverified")));
  body.focus();
  const { revision } = citation;
  if (revision) fill(notes, callout("info", text("source.revision", { revision })));
  if (citation.kind === "lines" && !revision && !citation.file.startsWith("attachment:")) {
    await showLines(repo, citation, Math.max(1, citation.start_line - LINES_BEFORE));
    await refreshed;
    if (opener === from && citation.stale) {
      fill(notes, callout("warn", text("source.changed"), asCited(citation)));
    }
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
  const first = body.querySelector(".cited");
  body.scrollTop = first ? first.offsetTop - body.clientHeight / 4 : 0;
}

const asCited = (citation) => citation.text && h("pre", { tabindex: 0 }, citation.text);

$("#close-source").addEventListener("click", closeSource);
covering.addEventListener("change", cover);
addEventListener("keydown", ({ key }) => key === "Escape" && !$("#confirm").open && closeSource());
