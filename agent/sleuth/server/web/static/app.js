// Starts the page, follows its address, and keeps it in step with the server.

import * as api from "./api.js";
import * as chat from "./chat.js";
import { $, confirmed, fill, text } from "./dom.js";
import { loadStrings } from "./i18n.js";
import { go, place } from "./place.js";
import { openSettings } from "./settings.js";
import * as sidebar from "./sidebar.js";
import { closeSource } from "./source.js";
import { showStates } from "./states.js";
import { forThisTab, lasting } from "./stored.js";

const POLL_MS = { busy: 1000, idle: 5000 };
let server = { repositories: [], conversations: [] };
let timer;
let latest = 0;
let screen;

function repository() {
  const named = (name) => server.repositories.find((each) => each.name === name);
  return named(place().repo) ?? named(lasting.get("repo")) ?? server.repositories[0];
}

async function look() {
  try {
    const health = await api.get("health");
    if (health.key_required && !forThisTab.get("key")) return { locked: true };
    if (health.key_required && !lasting.get("client")) {
      // A server with keys is shared, so each browser lists its own conversations.
      lasting.set("client", `web-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`);
    }
    const { repositories } = await api.get("repositories");
    const listed = await api.get("conversations", { limit: 200 }).catch((error) => {
      if (error.status === 503) return { error }; // the index can still be read
      throw error;
    });
    return { locked: false, repositories, hasModel: health.has_model, ...listed };
  } catch (error) {
    if (error.status !== 401) return { error };
    forThisTab.set("key", "");
    fill($("#key-error"), text("key.wrong"));
    return { locked: true };
  }
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++latest;
  const found = await look();
  if (mine !== latest) return;
  server = { ...server, error: null, ...found };
  const busy = server.error || repository()?.index.status === "indexing";
  timer = setTimeout(() => document.hidden || refresh(), busy ? POLL_MS.busy : POLL_MS.idle);
  draw();
}

function draw() {
  const { conversation, settings } = place();
  const current = repository();
  const before = screen;
  screen = server.locked ? "key" : settings ? "settings" : current ? "chat" : null;
  $("#app").hidden = false;
  $("#app").classList.toggle("locked", screen === "key");
  for (const name of ["key", "settings", "chat"]) $(`#${name}`).hidden = name !== screen;
  showStates(server, current);
  sidebar.show(server, current, conversation);

  const title = server.conversations.find((each) => each.conversation_id === conversation)?.title;
  fill($("#title"), { settings: text("settings.title"), chat: title ?? text("chat.new") }[screen]);
  if (screen === "chat") chat.open(current.name, conversation);
  if (screen === before) return;
  closeSource();
  if (screen === "settings") openSettings();
  if (screen === "chat") chat.enter();
  if (screen !== "key") return;
  chat.forget();
  $("#key input").focus();
}

$("#key").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = $("#key input").value.trim();
  const sendable = /^[!-~]+$/.test(key);
  fill($("#key-error"), !sendable && text("key.wrong"));
  if (!sendable) return;
  forThisTab.set("key", key);
  refresh();
});

$("#new").addEventListener("click", async () => {
  const long = chat.messageCount() > 2;
  if (long && !(await confirmed("confirm.new", "confirm.new.help", "confirm.new.yes"))) return;
  go({ repo: repository()?.name });
  $("#question").focus();
});

await loadStrings();
sidebar.setUp(refresh);
chat.setUp(refresh);
addEventListener("hashchange", draw);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
api.connection.addEventListener("trouble", () => {
  if (server.error || server.locked) return; // it is known, and is being looked at each second
  clearTimeout(timer);
  timer = setTimeout(refresh, 100);
});
await refresh();
