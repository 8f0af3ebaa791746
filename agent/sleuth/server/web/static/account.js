// The key, and whose it is. What a tab holds belongs to one tenant, and goes when that changes.

import * as api from "./api.js";
import { $, confirmed, fill, text } from "./dom.js";
import { forThisTab, lasting } from "./stored.js";

const box = $("#key input");
let known = {};

export function setUp(onKey) {
  $("#key").addEventListener("submit", (event) => {
    event.preventDefault();
    const key = box.value.trim();
    const sendable = /^[!-~]+$/.test(key);
    box.value = "";
    fill($("#key-error"), !sendable && text("key.wrong"));
    if (!sendable) return;
    forThisTab.set("key", key);
    onKey();
  });
  $("#sign-out").addEventListener("click", async () => {
    const unsaved = forThisTab.get("question") || forThisTab.get("edits");
    if (!unsaved || (await confirmed("confirm.sign_out"))) startAfresh({});
  });
}

/** Loading the page anew is what makes sure that no module keeps anything. */
function startAfresh(kept) {
  $("#app").hidden = true;
  forThisTab.clear();
  for (const [name, value] of Object.entries(kept)) forThisTab.set(name, value);
  location.replace(location.pathname);
  return new Promise(() => {});
}

/** Whether the tab may use the server. It never settles if the tenant has changed. */
export async function admitted(keyRequired) {
  const key = forThisTab.get("key") ?? "";
  if (keyRequired && !key) return false;
  if (keyRequired && !lasting.get("client")) {
    // A server with keys is shared, so each browser lists its own conversations.
    lasting.set("client", `web-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`);
  }
  if (known.key !== key) known = { key, ...(keyRequired && (await api.get("account"))) };
  const owner = known.tenant ? `${known.tenant} ${known.created_at}` : "server";
  if ((forThisTab.get("owner") ?? owner) !== owner) await startAfresh({ key, owner });
  forThisTab.set("owner", owner);
  $("#account").hidden = !keyRequired;
  fill($("#account-name"), known.name ?? known.tenant ?? text("account.server"));
  return true;
}

export function dropKey() {
  if (forThisTab.get("key")) fill($("#key-error"), text("key.wrong"));
  forThisTab.set("key", "");
}
