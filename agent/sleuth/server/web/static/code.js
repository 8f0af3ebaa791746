// Source with line numbers and colours: a stretch of a file, or a few lines of many places.

import * as api from "./api.js";
import { callout, fill, h, setRendered, text } from "./dom.js";
import { lasting } from "./stored.js";

const LINES_BEFORE = 1000;
const SNIPPETS_AT_ONCE = 500;
const root = document.documentElement;
const plain = [];
const turns = new WeakMap();

function row(number, isMarked, code) {
  code.style.setProperty("--indent", indentOf(code.textContent.replaceAll("\t", "    ")));
  return h(isMarked ? "div.line.cited" : "div.line", { "data-line": number }, code);
}

export const indentOf = (line) => line.search(/\S|$/);

/** Moves the mark in a file that is shown already. False if the first of the lines is not. */
export function markLines(holder, [start, end]) {
  const first = holder.querySelector(`.file .line[data-line="${start}"]`);
  if (!first) return false;
  for (const line of first.parentNode.children) {
    const number = Number(line.dataset.line);
    line.classList.toggle("cited", start <= number && number <= end);
  }
  const { top } = first.getBoundingClientRect();
  if (top < 60 || top > innerHeight - 30) first.scrollIntoView({ block: "center" });
  return true;
}

function setWrap(wraps) {
  root.classList.toggle("wraps", wraps);
  for (const box of document.querySelectorAll(".wrap input")) box.checked = wraps;
}

/** One choice for all source. */
export function wrapSwitch() {
  const change = ({ target }) => {
    lasting.set("wrap", target.checked);
    setWrap(target.checked);
  };
  const checked = root.classList.contains("wraps") && "";
  const box = h("input", { type: "checkbox", role: "switch", checked, change });
  return h("label.switch.wrap", {}, box, text("source.wrap"));
}

/** So that lines which are still on their way do not replace it. */
export function showInstead(holder, ...children) {
  turns.delete(holder);
  fill(holder, ...children);
}

/**
 * Fills `holder` with the file around the `marked` lines, or with `only` those between two numbers.
 * `shown` is then called with the first marked row. `otherwise` stands in for an unreadable file.
 */
export async function showFile(holder, options, from) {
  const { repo, file, marked = [], only, shown, otherwise } = options;
  const start = from ?? only?.[0] ?? Math.max(1, (marked[0] ?? 1) - LINES_BEFORE);
  const mine = {};
  turns.set(holder, mine);
  const isCurrent = () => turns.get(holder) === mine;
  fill(holder, text("source.loading", null, "p.help"));
  let source;
  try {
    source = await api.get("render/source", { repo, file, start, end: only?.[1] });
  } catch (error) {
    if (isCurrent()) fill(holder, callout("warn", ...api.explain(error)), otherwise);
    return api.whenBack(error, () => isCurrent() && showFile(holder, options, from));
  }
  if (!isCurrent()) return;
  const rows = source.lines.map((html, at) => {
    const number = source.start_line + at;
    return row(number, marked[0] <= number && number <= marked[1], setRendered(h("code"), html));
  });
  const more = (key, next) =>
    !only && h("button", { "data-t": key, click: () => showFile(holder, options, next) });
  fill(
    holder,
    start > 1 && more("source.earlier", Math.max(1, start - 2 * LINES_BEFORE)),
    h("div.lines", {}, rows),
    source.end_line < source.total_lines && more("source.later", source.end_line + 1),
  );
  shown?.(holder.querySelector(".cited"));
}

/** Lines, each with its `number`, `text` and whether it is `marked`. Their colours follow. */
export function snippet({ file, language }, lines) {
  const runs = [];
  const rows = lines.map(({ number, text: words, marked }, at) => {
    const follows = lines[at - 1]?.number + 1 === number;
    const code = h("code", {}, words);
    if (!follows) runs.push([]);
    runs.at(-1).push(code);
    const line = row(number, marked, code);
    line.classList.toggle("after-gap", at > 0 && !follows);
    return line;
  });
  if (!plain.length) queueMicrotask(colour);
  plain.push(...runs.map((codes) => ({ file, language, codes })));
  return h("div.snippet", {}, h("div.lines", {}, rows));
}

/** All that were made together, in one request. If that fails, they stay plain. */
async function colour() {
  const batch = plain.splice(0).slice(0, SNIPPETS_AT_ONCE);
  const snippets = batch.map(({ codes, ...rest }) => ({
    ...rest,
    text: api.sendable(codes.map((code) => code.textContent).join("\n")),
  }));
  const reply = await api.post("render/code", { snippets }).catch(() => null);
  for (const [at, lines] of reply?.snippets.entries() ?? []) {
    batch[at].codes.forEach((code, line) => setRendered(code, lines[line]));
  }
}

setWrap((lasting.get("wrap") ?? "true") === "true");
