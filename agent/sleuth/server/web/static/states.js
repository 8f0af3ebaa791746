// What stands in the user's way, and what to do about it.

import { explain } from "./api.js";
import { $, callout, fill, h, said, text } from "./dom.js";

let shown;

export function progress({ stage, done, total }) {
  const counted = total > 0 && text("progress.count", { done, total });
  return [said(stage ?? "indexing"), counted && " · ", counted];
}

const state = (tone, name, ...more) =>
  callout(
    tone,
    text(`state.${name}`, null, "strong"),
    text(`state.${name}.help`, null, "p"),
    ...more,
  );

function states({ error, locked, hasModel }, repository) {
  if (error?.status === 0) return [state("bad", "gone")];
  if (error) return [callout("bad", ...explain(error))];
  if (locked) return [];
  if (!repository) return [state("warn", "no_repository")];
  const { status, error: cause, done, total } = repository.index;
  const bar = h("progress", {
    "data-label": "index.indexing",
    ...(total && { value: done, max: total }),
  });
  return [
    status === "indexing" && state("info", "indexing", bar),
    status === "failed" && state("bad", "failed", h("p", {}, said(cause))),
    !hasModel && state("warn", "no_model"),
  ];
}

export function showStates(server, repository) {
  const next = h("div", {}, states(server, repository));
  // A screen reader would repeat a state that was only drawn again.
  if (!shown?.isEqualNode(next)) fill($("#states"), (shown = next));
}
