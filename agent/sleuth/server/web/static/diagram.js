// A picture of boxes and arrows, which fits the width that it is given and can be zoomed.

import { fill, h, icon, svg } from "./dom.js";
import { HEIGHT, layOut } from "./layers.js";

const [CHAR, SMALL_CHAR, MAX_CHARS, LEAST_ROOM] = [7.3, 6.1, 28, 420];
const [ZOOM_STEP, MAX_ZOOM, NEW_LAYOUT_AT] = [1.4, 6, 1.5];
let pictures = 0;

/** It keeps the end, and where it can a whole last part: `Long.name` becomes `…name`. */
const shortened = (name) =>
  name.length > MAX_CHARS ? `…${name.slice(1 - MAX_CHARS).replace(/^[^./]{0,8}[./]/, "")}` : name;
const string = (tag, [key, values], more) =>
  svg(tag, { "data-t": key, "data-values": JSON.stringify(values), ...more });

/**
 * A node has an `id`, a `name`, a `title`, a `note` (text, or a string's key and values), perhaps a
 * `look`, and an `href` or else `open`. An edge has a `source`, a `target`, a `look` and a `title`.
 */
export function diagram(label, nodes, edges) {
  const figure = h("div.diagram");
  let drawnFor = 0;
  const watcher = new ResizeObserver(() => {
    const room = Math.max(figure.clientWidth, LEAST_ROOM);
    const change = Math.max(room / drawnFor, drawnFor / room);
    // After a small change it only scales, and so the box whose source is open keeps its focus.
    if (!figure.clientWidth || change < NEW_LAYOUT_AT || figure.querySelector(".current")) return;
    drawnFor = room;
    const picture = draw(label, layOut(nodes.map(measured), edges, room));
    requestAnimationFrame(() => fill(figure, zoomable(picture))); // it resizes what is observed
  });
  watcher.observe(figure);
  return figure;
}

function measured(node) {
  const noteChars = Array.isArray(node.note) ? 13 : shortened(node.note).length;
  const width = Math.max(shortened(node.name).length * CHAR, noteChars * SMALL_CHAR) + 20;
  return { ...node, width };
}

function draw(label, { width, height, boxes, paths }) {
  const id = `arrow-${++pictures}`;
  const size = { markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse" };
  const head = { id, viewBox: "0 0 8 8", refX: 7, refY: 4, orient: "auto", ...size };
  const arrows = paths.map(({ edge, d }) =>
    svg(
      "path",
      { class: `edge ${edge.look}`, d, "marker-end": `url(#${id})` },
      string("title", edge.title),
    ),
  );
  const light = (node) => {
    for (const [at, { edge }] of paths.entries()) {
      const touches = [edge.source, edge.target].includes(node?.id);
      arrows[at].classList.toggle("lit", touches);
      arrows[at].classList.toggle("dim", Boolean(node) && !touches);
    }
  };
  return svg(
    "svg",
    { width, viewBox: `0 0 ${width} ${height}`, role: "group", "data-label": label },
    svg("marker", head, svg("path", { d: "M0 0L8 4L0 8z" })),
    arrows,
    boxes.map((each) => box(each, light)),
  );
}

function box({ node, x, y, width }, light) {
  const open = (event) => {
    event.preventDefault();
    node.open(event.currentTarget);
  };
  const keydown = (event) => ["Enter", " "].includes(event.key) && open(event);
  const button = node.open && { tabindex: 0, role: "button", click: open, keydown };
  const [on, off] = [() => light(node), () => light(null)];
  const pointing = { pointerenter: on, pointerleave: off, focus: on, blur: off };
  const note = { x, y: y + 33, class: "place" };
  return svg(
    node.href ? "a" : "g",
    {
      class: `node ${node.look ?? ""}`,
      "aria-label": node.name,
      href: node.href,
      ...button,
      ...((node.href || node.open) && pointing),
    },
    svg("title", {}, node.title),
    svg("rect", { x: x - width / 2, y, width, height: HEIGHT, rx: 8 }),
    svg("text", { x, y: y + 18 }, shortened(node.name)),
    Array.isArray(node.note)
      ? string("text", node.note, note)
      : svg("text", note, shortened(node.note)),
  );
}

/** By buttons, or by the wheel with Ctrl, which is also how a browser reports a pinch. */
function zoomable(picture) {
  let [zoom, fitted] = [1, null];
  const zoomBy = (factor) => {
    if (zoom === 1) fitted = picture.getBoundingClientRect();
    const middle = (start, size, whole) => (start + size / 2) / whole;
    const x = middle(frame.scrollLeft, frame.clientWidth, frame.scrollWidth);
    const y = middle(frame.scrollTop, frame.clientHeight, frame.scrollHeight);
    zoom = zoom * factor < 1.01 ? 1 : Math.min(zoom * factor, MAX_ZOOM);
    frame.classList.toggle("zoomed", zoom > 1);
    picture.style.width = zoom > 1 ? `${fitted.width * zoom}px` : "";
    frame.style.maxHeight = zoom > 1 ? `max(${fitted.height}px, 60dvh)` : "";
    frame.scrollLeft = x * frame.scrollWidth - frame.clientWidth / 2;
    frame.scrollTop = y * frame.scrollHeight - frame.clientHeight / 2;
  };
  const wheel = (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / 200));
  };
  const pointermove = ({ buttons, pointerType, movementX, movementY }) =>
    buttons === 1 && pointerType === "mouse" && frame.scrollBy(-movementX, -movementY);
  const frame = h("div.frame", { wheel, pointermove }, picture);
  const button = (name, key, factor) =>
    h(
      "button.quiet",
      { "data-label": key, "data-title": key, click: () => zoomBy(factor) },
      icon(name),
    );
  const buttons = [
    button("dash", "zoom.out", 1 / ZOOM_STEP),
    button("plus", "zoom.in", ZOOM_STEP),
    button("fit", "zoom.fit", 0),
  ];
  return [h("div.zoom", {}, buttons), frame];
}
