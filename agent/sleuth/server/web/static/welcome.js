// What a new conversation opens on: the repository's map, and questions to start from.

import * as api from "./api.js";
import { $, fill, h, text } from "./dom.js";
import * as map from "./map.js";
import { load } from "./parts.js";

let shown = {};

/** Questions that name this repository's own parts. */
function starters({ components, entries, models }) {
  const largest = components
    .filter((each) => each.kind !== "rest")
    .toSorted((a, b) => b.lines - a.lines)[0];
  const handled = entries.filter((each) => each.handler && !each.name.includes("…"));
  const entry =
    handled.find((each) => each.name.startsWith("POST ")) ??
    handled.find((each) => each.kind === "route");
  const used =
    models[0] ??
    components.flatMap((each) => each.key_scopes).toSorted((a, b) => b.count - a.count)[0];
  return [
    largest && ["example.component", { name: largest.path }],
    entry && ["example.route", { name: entry.name }],
    used && ["example.used", { name: used.name }],
  ].filter(Boolean);
}

function removeStarters() {
  for (const button of $("#examples").querySelectorAll("[data-values]")) button.remove();
}

/** The map is read when it comes into view and after each indexing, and redrawn if it differs. */
export async function show(repository, isInView) {
  const repo = isInView && repository.index.status === "ready" ? repository.name : null;
  if (isInView) fill($("#welcome h2"), repository.name);
  if (isInView && shown.repo !== repository.name) {
    shown = { repo: repository.name, holder: h("div.view") };
    removeStarters();
    fill($("#extent"));
    fill($("#map"), shown.holder);
  }
  const [mine, before] = [shown, shown.reading];
  mine.reading = repo;
  if (!repo || before) return;
  await load(
    mine.holder,
    () => api.get("map", { repo }),
    (found) => {
      if (mine !== shown) return null;
      const key = JSON.stringify(found);
      if (key !== mine.key) Object.assign(mine, { key, drawn: draw(repo, found) });
      return mine.drawn;
    },
  );
}

function draw(repo, found) {
  fill($("#extent"), map.extent(found));
  removeStarters();
  $("#examples").append(...starters(found).map(([key, values]) => text(key, values, "button")));
  return [
    map.picture(repo, found),
    found.components.length > 0 && map.components(repo, found),
    ...map.details(repo, found),
  ];
}
