// A picture of how the cited scopes call each other, with callers above what they call.

import * as api from "./api.js";
import { callout, fill, h, svg, text, whenInView } from "./dom.js";
import { isInTheTree, openSource } from "./source.js";

const [HEIGHT, GAP_X, GAP_Y, CHAR, MARGIN, MAX_CHARS] = [42, 18, 34, 7.3, 44, 30];
let pictures = 0;

/** Empty if no cited scope calls another. It asks the server only once it is in view. */
export function callPicture(repo, sources) {
  const citations = api.brief(sources.filter((each) => isInTheTree(each) && each.verified));
  if (!citations.length) return null;
  const holder = h("div.picture");
  whenInView(holder, async () => {
    try {
      const graph = await api.post("calls", { repo, citations });
      if (graph.calls.length) fill(holder, panel(repo, graph));
    } catch (error) {
      const title = text("graph.title", null, "strong");
      fill(holder, callout("info", title, h("p", {}, api.explain(error))));
    }
  });
  return holder;
}

function panel(repo, { scopes, calls, cut }) {
  const linked = scopes.filter(({ id }) =>
    calls.some((call) => [call.source, call.target].includes(id)),
  );
  const { boxes, width, height } = layOut(linked, calls);
  const arrow = `arrow-${++pictures}`;
  const head = {
    id: arrow,
    viewBox: "0 0 8 8",
    refX: 7,
    refY: 4,
    markerWidth: 6,
    markerHeight: 6,
    orient: "auto",
  };
  let lanes = 0;
  const lane = () => width - MARGIN + 10 + (lanes++ % 6) * 6;
  const edge = ({ source, target, certainty }) => {
    const [from, to] = [boxes.get(source), boxes.get(target)];
    const values = JSON.stringify({ from: from.scope.name, to: to.scope.name });
    const shape = {
      class: `edge ${certainty}`,
      d: curve(from, to, lane),
      "marker-end": `url(#${arrow})`,
    };
    return svg(
      "path",
      shape,
      svg("title", { "data-t": `call.${certainty}`, "data-values": values }),
    );
  };
  const picture = svg(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: "group",
      "data-label": "graph.title",
    },
    svg("marker", head, svg("path", { d: "M0 0L8 4L0 8z" })),
    calls.map(edge),
    [...boxes.values()].map((box) => node(repo, box)),
  );
  return h(
    "details.panel.graph",
    { open: "" },
    h("summary", {}, text("graph.title", null, "strong")),
    h("div.scrolls", {}, picture),
    calls.some((call) => call.certainty === "candidate") && text("graph.legend", null, "p.help"),
    cut && text("graph.cut", { count: scopes.length }, "p.help"),
  );
}

/** A scope goes in the first row below all its callers. A cycle is broken at its first scope. */
function rowsOf(scopes, calls) {
  const rows = [];
  for (let left = scopes; left.length; left = left.filter((each) => !rows.at(-1).includes(each))) {
    const waits = ({ id }) =>
      calls.some(({ source, target }) => target === id && left.some((each) => each.id === source));
    const free = left.filter((scope) => !waits(scope));
    rows.push(free.length ? free : left.slice(0, 1));
  }
  return rows;
}

const shortened = (name) => (name.length > MAX_CHARS ? `…${name.slice(1 - MAX_CHARS)}` : name);
const placeOf = (scope) => `${scope.file.split("/").at(-1)}:${scope.start_line}`;

function layOut(scopes, calls) {
  const chars = (scope) => Math.max(shortened(scope.name).length, shortened(placeOf(scope)).length);
  const widthOf = (scope) => chars(scope) * CHAR + 24;
  const span = (row) => row.reduce((sum, scope) => sum + widthOf(scope) + GAP_X, -GAP_X);
  const rows = rowsOf(scopes, calls);
  const width = Math.ceil(Math.max(...rows.map(span))) + 2 * MARGIN;
  const boxes = new Map();
  const pull = ({ id }) => {
    const callers = calls.filter((call) => call.target === id && boxes.has(call.source));
    return callers.reduce((sum, call) => sum + boxes.get(call.source).x / callers.length, 0);
  };
  rows.forEach((row, level) => {
    let left = (width - span(row)) / 2;
    for (const scope of row.toSorted((a, b) => pull(a) - pull(b))) {
      const half = widthOf(scope) / 2;
      boxes.set(scope.id, { scope, level, half, x: left + half, y: 14 + level * (HEIGHT + GAP_Y) });
      left += 2 * half + GAP_X;
    }
  });
  return { boxes, width, height: rows.length * (HEIGHT + GAP_Y) - GAP_Y + 24 };
}

function curve(from, to, lane) {
  if (to.level === from.level + 1) {
    const [top, middle] = [from.y + HEIGHT, from.y + HEIGHT + GAP_Y / 2];
    const end = to.x + Math.max(-to.half / 2, Math.min(to.half / 2, (from.x - to.x) / 3));
    return `M${from.x} ${top}C${from.x} ${middle} ${end} ${top + 4} ${end} ${to.y - 7}v6`;
  }
  // Between the rows and around their side, so that it passes behind no other scope.
  const [leave, enter] = [from.x + from.half / 2, to.x + to.half * 0.75];
  return `M${leave} ${from.y + HEIGHT}v7H${lane()}V${to.y - 13}H${enter}v12`;
}

function node(repo, { scope, x, y, half }) {
  const open = (event) => {
    event.preventDefault();
    openSource(repo, { ...scope, kind: "lines", verified: true }, event.currentTarget);
  };
  const keydown = (event) => ["Enter", " "].includes(event.key) && open(event);
  return svg(
    "g",
    { class: "node", tabindex: 0, role: "button", "aria-label": scope.name, click: open, keydown },
    svg("title", {}, `${scope.name} · ${scope.file}`),
    svg("rect", { x: x - half, y, width: 2 * half, height: HEIGHT, rx: 8 }),
    svg("text", { x, y: y + 18 }, shortened(scope.name)),
    svg("text", { x, y: y + 33, class: "place" }, shortened(placeOf(scope))),
  );
}
