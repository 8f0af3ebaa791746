// What the map and the explorer's views are built from.

import * as api from "./api.js";
import { callout, fill, h, text } from "./dom.js";

const STEP = 200;

/** Its first `few` items, and a button that says how many more there are and shows them. */
export function list(tag, items, draw, few) {
  const element = h(tag, {}, items.slice(0, few).map(draw));
  const left = () => items.length - element.children.length;
  const click = () => {
    const next = items.slice(element.children.length).slice(0, STEP).map(draw);
    element.append(...next);
    next[0].querySelector("a, button")?.focus();
    fill(button, text("explore.more", { count: left() }));
    button.hidden = left() === 0;
  };
  const button = h("button.quiet.more", { click }, text("explore.more", { count: left() }));
  return h("div.list", {}, element, left() > 0 && button);
}

export const heading = (title, count, values) =>
  h(
    "h3",
    {},
    text(title, values),
    count != null && text("unit.number", { value: count }, "span.badge"),
  );

export const section = (title, count, ...body) =>
  h("section.part", {}, heading(title, count), ...body);

/** Says so if the server left some out. */
export const cut = (shown, total) =>
  total > shown && text("explore.cut", { shown, total }, "p.help");

export const kindBadge = (kind) => text(`kind.${kind}`, null, "span.badge");

/** Fills `holder` with what `draw` makes of the reply, again after an outage. */
export async function load(holder, request, draw) {
  if (!holder.firstChild) fill(holder, text("source.loading", null, "p.help.loading"));
  try {
    const found = await request();
    fill(holder, draw(found));
  } catch (error) {
    fill(holder, callout("warn", ...api.explain(error)));
    api.whenBack(error, () => holder.isConnected && load(holder, request, draw));
  }
}
