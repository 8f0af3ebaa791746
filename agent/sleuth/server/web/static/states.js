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

/** One that stays for as long as the server runs, and so takes only a line. */
const lasting = (tone, name) =>
  h(
    `details.callout.${tone}`,
    {},
    h("summary", {}, text(`state.${name}`, null, "strong"), text(`state.${name}.brief`)),
    text(`state.${name}.help`, null, "p"),
  );

function states({ error, locked, hasModel, repositories }, repository, wanted, isAsking) {
  if (error?.status === 0) return [state("bad", "gone")];
  if (error) return [callout("bad", ...explain(error))];
  if (locked) return [];
  if (!repository && repositories.length) {
    return [callout("warn", text("state.unknown_repository", { name: wanted }))];
  }
  if (!repository) return [state("warn", "no_repository")];
  const { status, error: cause, done, total } = repository.index;
  const bar = h("progress", {
    "data-label": "index.indexing",
    ...(total && { value: done, max: total }),
  });
  return [
    status === "indexing" && state("info", "indexing", bar),
    status === "failed" && state("bad", "failed", h("p", {}, said(cause))),
    !hasModel && isAsking && lasting("warn", "no_model"),
  ];
}

export function showStates(server, repository, wanted, isAsking) {
  const next = h("div", {}, states(server, repository, wanted, isAsking));
  // A screen reader would repeat a state that was only drawn again.
  if (!shown?.isEqualNode(next)) fill($("#states"), (shown = next).cloneNode(true));
}
