// Starts the page, follows its address, and keeps it in step with the server.

import * as account from "./account.js";
import * as api from "./api.js";
import * as chat from "./chat.js";
import { $, confirmed, fill, text } from "./dom.js";
import * as explore from "./explore.js";
import { loadStrings } from "./i18n.js";
import { address, go, place } from "./place.js";
import { openSettings } from "./settings.js";
import * as sidebar from "./sidebar.js";
import { followHistory } from "./source.js";
import { showStates } from "./states.js";
import { lasting } from "./stored.js";
import * as welcome from "./welcome.js";

const POLL_MS = { busy: 1000, idle: 5000 };
const SCREENS = ["key", "settings", "chat", "explore"];
const LOCKED = { locked: true, repositories: [], conversations: [], hasOlder: false };
let server = { ...LOCKED, locked: false };
let timer;
let latest = 0;
let screen;

/** The one that the address names. If it names none, the one that was last picked. */
function repository({ repositories } = server) {
  const named = (name) => repositories.find((each) => each.name === name);
  return place().repo ? named(place().repo) : (named(lasting.get("repo")) ?? repositories[0]);
}

async function look() {
  try {
    const health = await api.get("health");
    if (!(await account.admitted(health.key_required))) return LOCKED;
    const { repositories } = await api.get("repositories");
    const listedFor = repository({ repositories })?.name;
    const listed = await sidebar.readConversations(listedFor).catch((error) => {
      if (error.status === 503) return { error }; // the index can still be read
      throw error;
    });
    return { locked: false, repositories, hasModel: health.has_model, listedFor, ...listed };
  } catch (error) {
    return error.status === 401 ? { ...LOCKED, refused: true } : { error };
  }
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++latest;
  const { refused, ...found } = await look();
  if (mine !== latest) return;
  if (refused) account.dropKey();
  server = { ...server, error: null, ...found };
  const busy = server.error || repository()?.index.status === "indexing";
  timer = setTimeout(() => document.hidden || refresh(), busy ? POLL_MS.busy : POLL_MS.idle);
  draw();
  if (!server.error && !server.locked) api.connection.dispatchEvent(new Event("up"));
}

function draw() {
  const current = repository();
  // In the address, so that what another tab picks does not move this one.
  if (current && !place().repo) {
    history.replaceState(null, "", address({ repo: current.name, ...place() }));
  }
  const { repo, conversation, settings } = place();
  const before = screen;
  const about = explore.isExploring(place()) ? "explore" : "chat";
  screen = server.locked ? "key" : settings ? "settings" : current ? about : null;
  $("#app").hidden = false;
  $("#app").classList.toggle("locked", screen === "key");
  $("#app").classList.toggle("no-model", !server.hasModel);
  for (const name of SCREENS) $(`#${name}`).hidden = name !== screen;
  showStates(server, current, repo, screen === "chat");
  sidebar.show(server, current, conversation);
  followHistory(screen === "chat");

  if (screen === "chat") chat.open(current.name, conversation);
  if (screen === "explore") explore.open(place());
  else explore.leave();
  welcome.show(current, screen === "chat" && !conversation);
  $("#find").hidden = !current || screen === "settings";
  const listed = server.conversations.find((each) => each.conversation_id === conversation);
  const title = listed?.title ?? chat.firstQuestion() ?? text("chat.new");
  const titles = { settings: text("settings.title"), explore: explore.title(place()), chat: title };
  fill($("#title"), titles[screen]);
  document.title = [$("#title").textContent, "Sleuth"].filter(Boolean).join(" · ");
  if (screen === before) return;
  if (screen === "settings") openSettings();
  if (screen === "chat") chat.enter();
  if (screen !== "key") return;
  chat.forget();
  $("#key input").focus();
}

$("#new").addEventListener("click", async () => {
  if (chat.messageCount() > 2 && screen === "chat" && !(await confirmed("confirm.new"))) return;
  go({ repo: repository()?.name });
  $("#question").focus();
});

await loadStrings();
account.setUp(refresh);
sidebar.setUp(refresh);
chat.setUp(refresh);
explore.setUp((question) => {
  go({ repo: place().repo });
  chat.propose(question);
});
addEventListener("popstate", () => {
  draw();
  if (!server.locked && repository()?.name !== server.listedFor) refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
api.connection.addEventListener("trouble", () => {
  if (server.error || server.locked) return; // it is known, and is being looked at each second
  clearTimeout(timer);
  timer = setTimeout(refresh, 100);
});
await refresh();
