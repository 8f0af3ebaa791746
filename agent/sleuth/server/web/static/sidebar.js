// The repository picker, past conversations, language and theme.

import * as api from "./api.js";
import { $, confirmed, fill, h, icon, text } from "./dom.js";
import { language, setLanguage } from "./i18n.js";
import { address, go, place } from "./place.js";
import { progress } from "./states.js";
import { lasting } from "./stored.js";

const drawn = new Map();
let changed;

export function setUp(onChange) {
  changed = onChange;
  const setTheme = (name) => (document.documentElement.dataset.theme = name);
  setTheme(($("#theme").value = lasting.get("theme") ?? "auto"));
  $("#language").value = language;
  const choices = { theme: setTheme, language: setLanguage, repo: (repo) => go({ repo }) };
  for (const [name, apply] of Object.entries(choices)) {
    $(`#${name}`).addEventListener("change", ({ target }) => {
      lasting.set(name, target.value);
      apply(target.value);
    });
  }
  $("#open-settings").addEventListener("click", () => go({ ...place(), settings: 1 }));
  $("#menu").addEventListener("click", () => setMenu(true));
  $("#close-menu").addEventListener("click", () => setMenu(false));
  $("#sidebar").addEventListener("keydown", ({ key }) => key === "Escape" && setMenu(false));
  addEventListener("hashchange", () => setMenu(false));
  matchMedia("(width <= 800px)").addEventListener("change", () => setMenu(false));
}

function setMenu(open) {
  if (open === $("#app").classList.contains("menu-open")) return;
  $("#app").classList.toggle("menu-open", open);
  $("#menu").setAttribute("aria-expanded", open);
  $("main").inert = open;
  $(open ? "#close-menu" : "#menu").focus();
}

/** Drawing what has not changed would take the keyboard's focus away. */
function redraw(selector, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(selector) !== key) fill($(selector), draw(data));
  drawn.set(selector, key);
}

export function show({ repositories, conversations }, repository, current) {
  const names = repositories.map((each) => each.name);
  redraw("#repo", names, () => names.map((name) => h("option", { value: name }, name)));
  if ($("#repo").value !== repository?.name) $("#repo").value = repository?.name;
  fill($("#index-state"), repository && indexState(repository));

  const listed = conversations
    .filter((each) => each.repo === repository?.name)
    .map(({ conversation_id: id, repo, title }) => ({ id, repo, title }));
  const none = repository && text("nav.none", null, "li.help");
  redraw("#conversations", listed, () => (listed.length ? listed.map(row) : none));
  for (const link of $("#conversations").querySelectorAll("a")) {
    link.setAttribute("aria-current", link.dataset.id === current);
  }
}

function indexState({ index, vectors }) {
  const details = {
    ready: [text("index.files", { count: index.files })],
    indexing: progress(index),
    failed: [],
  }[index.status];
  return [
    h(`span.dot.${index.status}`),
    text(`index.${index.status}`),
    details.length > 0 && " · ",
    ...details,
    vectors.status !== "off" && text(`vectors.${vectors.status}`, vectors, "small"),
  ];
}

function row({ id, repo, title }) {
  const failure = h("p.error", { role: "alert" });
  async function remove() {
    if (!(await confirmed("confirm.delete", "confirm.delete.help", "confirm.delete.yes"))) return;
    try {
      await api.call("DELETE", `conversations/${id}`);
    } catch (error) {
      return fill(failure, api.explain(error));
    }
    if (place().conversation === id) go({ repo });
    changed();
  }
  const link = h("a", { href: address({ repo, conversation: id }), title, "data-id": id }, title);
  const button = h(
    "button.quiet",
    { "data-label": "confirm.delete.yes", click: remove },
    icon("trash"),
  );
  return h("li", {}, link, button, failure);
}
