// The settings of conversations. The server alone decides what is valid.
//
// The form shows the user's edits over the saved settings, and saves the edits alone. So it never
// writes back a value that somebody else has changed meanwhile.

import * as api from "./api.js";
import { $, confirmed, fill, said, text } from "./dom.js";
import { go, place } from "./place.js";
import { forThisTab } from "./stored.js";

const [REWRITING, REWRITES] = ["query_rewriting.enabled", "query_rewriting.num_rewrites"];
const form = $("#settings");
const state = $("#settings-state");
const fields = new Map(
  [...form.querySelectorAll(".field")].map((each) => [each.dataset.field, each]),
);
const controls = (name) => [...fields.get(name).querySelectorAll("[name]")];
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const edits = new Map(JSON.parse(forThisTab.get("edits") || "[]"));
let defaults;
let saved;

function valueIn(config, name) {
  const value = name.split(".").reduce((within, part) => within[part], config);
  return value === null ? (defaults.prompts[name]?.trim() ?? null) : value;
}

/** Undefined for the settings that no profile has. */
const ofProfile = (name) => valueIn(defaults.profiles[edits.get("profile") ?? saved.profile], name);

/** What was never modified follows the profile that the form shows. */
function unedited(name) {
  const follows = ofProfile(name) !== undefined && !saved.modified.includes(name);
  return follows ? ofProfile(name) : valueIn(saved, name);
}

const chosen = (name) => (edits.has(name) ? edits.get(name) : unedited(name));
/** With a count of 0 nothing is rewritten, whatever the switch was set to. */
const shown = (name) => (name === REWRITING && chosen(REWRITES) === 0 ? false : chosen(name));
const isModified = (name) => ofProfile(name) !== undefined && !same(shown(name), ofProfile(name));

function read(name) {
  const [first, ...rest] = controls(name);
  if (rest.length) return [first, ...rest].filter((box) => box.checked).map((box) => box.value);
  if (first.type === "checkbox") return first.checked;
  // An empty number is sent as text and refused, since null would quietly restore the default.
  if (first.type === "number") return first.value && Number(first.value);
  return first.value.trim() || null;
}

function write(name, value) {
  for (const control of controls(name)) {
    if (control.type !== "checkbox") control.value = value ?? "";
    else control.checked = Array.isArray(value) ? value.includes(control.value) : value;
  }
}

function showError(name, message) {
  fill(fields.get(name).querySelector(".error"), message && said(message));
  for (const control of controls(name)) control.setAttribute("aria-invalid", Boolean(message));
}

function show(outcome) {
  forThisTab.set("edits", edits.size ? JSON.stringify([...edits]) : "");
  for (const [name, field] of fields) {
    if (!same(read(name), shown(name))) write(name, shown(name)); // or the caret would jump
    field.querySelector(".modified").hidden = !isModified(name);
  }
  form.classList.remove("unloaded");
  $("#discard").hidden = edits.size === 0;
  fill(state, edits.size ? text("settings.unsaved") : outcome && text(outcome));
}

function edit(name, value) {
  if (same(value, unedited(name))) edits.delete(name);
  else edits.set(name, value);
  if (name === REWRITING && value && chosen(REWRITES) === 0) edit(REWRITES, 1);
  showError(name, null);
  show();
}

/** `request` gives the settings as they are now saved. */
async function attempt(request, success) {
  for (const name of fields.keys()) showError(name, null);
  try {
    saved = await request();
    show(success);
    return true;
  } catch (error) {
    const refused = error.errors?.filter(({ field }) => fields.has(field)) ?? [];
    for (const { field, message } of refused) showError(field, message);
    if (refused.length) fill(state, text("settings.refused", null, "span.error"));
    else api.complain(state, error, () => form.hidden || openSettings());
    form.querySelector("[aria-invalid=true]")?.focus();
    return false;
  }
}

async function load() {
  defaults ??= await api.get("agents/defaults");
  return api.get("agents/config");
}

export async function openSettings() {
  await attempt(load);
  if (!form.contains(document.activeElement)) controls("profile")[0].focus();
}

/** What is edited while the request is under way stays an edit. */
async function save(changes) {
  const body = {};
  for (const [name, value] of changes) {
    const [outer, inner] = name.split(".");
    body[outer] = inner ? { ...body[outer], [inner]: value } : value;
  }
  const config = await api.call("PUT", "agents/config", { body });
  for (const [name, value] of changes) if (same(edits.get(name), value)) edits.delete(name);
  return config;
}

const labels = (names) => names.map((name) => text(`setting.${name}`, null, "li"));

form.addEventListener("input", ({ target }) => edit(target.name, read(target.name)));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (edits.has(REWRITES) && chosen(REWRITES) === 0) edits.set(REWRITING, false);
  attempt(() => save([...edits]), "settings.saved");
});
$("#reset").addEventListener("click", async () => {
  if (!(await attempt(load))) return; // so that the question names what others have saved too
  if (!(await confirmed("confirm.reset", labels([...fields.keys()].filter(isModified))))) return;
  attempt(async () => {
    await save([...edits].filter(([name]) => name === "profile"));
    const config = await api.post("agents/config/reset");
    for (const name of edits.keys()) if (ofProfile(name) !== undefined) edits.delete(name);
    return config;
  }, "settings.was_reset");
});
$("#discard").addEventListener("click", async () => {
  if (!(await confirmed("confirm.discard", labels([...edits.keys()])))) return;
  edits.clear();
  for (const name of fields.keys()) showError(name, null);
  show();
  $("#save").focus();
});
$("#back").addEventListener("click", () => go({ ...place(), settings: null }));
for (const [name, field] of fields) {
  field.querySelector(".restore")?.addEventListener("click", () => edit(name, ofProfile(name)));
}
// Edits outlast a reload, but not the closing of their tab, and the two cannot be told apart.
addEventListener("beforeunload", (event) => forThisTab.get("edits") && event.preventDefault());
