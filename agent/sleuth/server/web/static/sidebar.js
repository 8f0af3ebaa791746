// The repository picker, past conversations, language and theme.

import * as api from "./api.js";
import { $, confirmed, fill, h, icon, text } from "./dom.js";
import { language, setLanguage } from "./i18n.js";
import { address, go, place } from "./place.js";
import { progress } from "./states.js";
import { lasting } from "./stored.js";

const PAGE = 200;
const drawn = new Map();
const pagesOf = new Map();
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
  $("#open-files").addEventListener("click", () => go({ repo: place().repo, path: "." }));
  $("#menu").addEventListener("click", () => setMenu(true));
  $("#close-menu").addEventListener("click", () => setMenu(false));
  $("#sidebar").addEventListener("keydown", ({ key }) => key === "Escape" && setMenu(false));
  addEventListener("popstate", () => setMenu(false));
  // While the menu is open the rest is inert, so a click beside the menu lands on #app.
  $("#app").addEventListener("click", ({ target }) => {
    if (target.matches("#app") || target.closest("#sidebar :is(a, #new)")) setMenu(false);
  });
  $("#older").addEventListener("click", async () => {
    const [{ repo }, links] = [place(), $("#conversations").getElementsByTagName("a")];
    const shown = links.length;
    pagesOf.set(repo, (pagesOf.get(repo) ?? 1) + 1);
    await changed();
    links[shown]?.focus();
  });
  matchMedia("(width <= 800px)").addEventListener("change", () => setMenu(false));
}

function setMenu(open) {
  if (open === $("#app").classList.contains("menu-open")) return;
  $("#app").classList.toggle("menu-open", open);
  $("#menu").setAttribute("aria-expanded", open);
  $("main").inert = open;
  $(open ? "#close-menu" : "#menu").focus();
}

/** This browser's, and those that all browsers shared before the server had keys. */
export async function readConversations(repo) {
  const wanted = repo ? (pagesOf.get(repo) ?? 1) * PAGE : 0;
  const found = [];
  for (let offset = 0; offset < wanted && found.length >= offset; offset += PAGE) {
    const query = { repo, also: api.SHARED_CLIENT, offset, limit: PAGE + 1 };
    found.splice(offset, 1, ...(await api.get("conversations", query)).conversations);
  }
  return { conversations: found.slice(0, wanted), hasOlder: found.length > wanted };
}

/** Drawing what has not changed would take the keyboard's focus away. */
function redraw(selector, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(selector) !== key) fill($(selector), draw(data));
  drawn.set(selector, key);
}

export function show({ repositories, conversations, hasOlder, listedFor }, repository, current) {
  const names = repositories.map((each) => each.name);
  redraw("#repo", names, () => names.map((name) => h("option", { value: name }, name)));
  if ($("#repo").value !== repository?.name) $("#repo").value = repository?.name;
  fill($("#index-state"), repository && indexState(repository));

  const isListed = Boolean(repository) && listedFor === repository.name;
  const listed = isListed ? conversations : [];
  const rows = listed.map(({ conversation_id: id, repo, title }) => ({ id, repo, title }));
  const none = isListed && text("nav.none", null, "li.help");
  redraw("#conversations", [isListed, rows], () => (rows.length ? rows.map(row) : none));
  $("#older").hidden = !(isListed && hasOlder);
  for (const [at, link] of $("#conversations").querySelectorAll("a").entries()) {
    link.setAttribute("aria-current", link.dataset.id === current);
    link.querySelector(".dot")?.remove();
    if (!listed[at].active_runs.length) continue;
    link.prepend(h("span.dot.indexing", { role: "img", "data-label": "nav.running" }));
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
    fill(failure);
    try {
      const { active_runs: running } = await api.get(`conversations/${id}`);
      if (!(await confirmed(running.length ? "confirm.stop" : "confirm.delete"))) return;
      await Promise.all(running.map((run) => api.post(`runs/${run.run_id}/cancel`)));
      await api.call("DELETE", `conversations/${id}`);
    } catch (error) {
      if (error.status !== 404) return api.complain(failure, error); // else it is gone already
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
  return h("li", { focusout: () => fill(failure) }, link, button, failure);
}
