// The pane that shows what a citation points at.

import { showFile, showInstead, wrapSwitch } from "./code.js";
import { $, callout, fill, h, text } from "./dom.js";
import { ofPath, ofSymbol } from "./links.js";

const [pane, notes, body] = [$("#source"), $("#source-notes"), $("#source-body")];
const covering = matchMedia("(width <= 1100px)");
const visits = new Map();
let showing;
let opener;

export function label({ kind, file, start_line: start, end_line: end, query, sha }) {
  if (kind === "lines") return `${file}:${start}${end === start ? "" : `-${end}`}`;
  return query ?? `commit:${sha}`;
}

/** A path with a label, as in `v2:a.py`, is of another tree, which does not change. */
export const isInTheTree = ({ kind, file, revision }) =>
  kind === "lines" && !revision && !file.includes(":");

/** An open pane is an entry of the browser's history, so that Back closes it. */
export function openSource(repo, citation, from, refreshed) {
  const state = { source: Math.random() };
  visits.delete(history.state?.source);
  visits.set(state.source, [repo, citation, from, refreshed]);
  history[pane.hidden ? "pushState" : "replaceState"](state, "");
  followHistory(true);
}

export function followHistory(mayShow) {
  const visit = mayShow ? visits.get(history.state?.source) : undefined;
  if (visit === showing) return;
  showing = visit;
  if (visit) return void show(...visit);
  showInstead(body);
  pane.hidden = true;
  cover();
  opener.classList.remove("current");
  opener.focus();
}

function closeSource() {
  if (visits.delete(history.state?.source)) history.back();
}

/** On a narrow window the pane hides the rest, which the keyboard must then not reach. */
function cover() {
  $("main").inert = $("#sidebar").inert = covering.matches && !pane.hidden;
}

/** `refreshed` settles once `citation.stale` is up to date. */
async function show(repo, citation, from, refreshed) {
  opener?.classList.remove("current");
  (opener = from).classList.add("current");
  pane.hidden = false;
  cover();
  from.scrollIntoView({ block: "nearest" }); // the text has just been wrapped anew
  const part = ["cell", "page"].find((unit) => citation[unit]);
  fill($("#source-title"), label(citation), part && text(`source.${part}`, citation, "span.badge"));
  const { revision } = citation;
  fill(
    notes,
    !citation.verified && callout("bad", text("source.unverified")),
    revision && callout("info", text("source.revision", { revision })),
  );
  body.focus();
  const { file, start_line: start, end_line: end, id } = citation;
  const isFile = citation.kind === "lines" && !revision && !file.startsWith("attachment:");
  const href = isInTheTree(citation) && (id ? ofSymbol(repo, id) : ofPath(repo, file, start, end));
  fill(
    $("#source-tools"),
    href && h("a", { href }, text("source.explore")),
    isFile && wrapSwitch(),
  );
  if (!isFile) return showInstead(body, citation.text && h("pre.receipt", {}, citation.text));
  const shown = (row) => (body.scrollTop = row ? row.offsetTop - body.clientHeight / 4 : 0);
  await showFile(body, { repo, file, marked: [start, end], shown, otherwise: asCited(citation) });
  await refreshed;
  if (opener === from && citation.stale) {
    fill(notes, callout("warn", text("source.changed"), asCited(citation)));
  }
}

const asCited = (citation) => citation.text && h("pre", { tabindex: 0 }, citation.text);

$("#close-source").addEventListener("click", closeSource);
covering.addEventListener("change", cover);
addEventListener("keydown", ({ key }) => key === "Escape" && !$("#confirm").open && closeSource());
