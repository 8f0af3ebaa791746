// The settings of conversations. The server alone decides what is valid.

import * as api from "./api.js";
import { $, fill, said, text } from "./dom.js";
import { go, place } from "./place.js";

const form = $("#settings");
const state = $("#settings-state");
const fields = new Map(
  [...form.querySelectorAll(".field")].map((each) => [each.dataset.field, each]),
);
const controls = (name) => [...fields.get(name).querySelectorAll("[name]")];
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
let defaults;
let profile;
let unsaved = false;

function valueIn(config, name) {
  const value = name.split(".").reduce((within, part) => within[part], config);
  return value === null ? (defaults.prompts[name]?.trim() ?? null) : value;
}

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

/** Undefined for the settings that no profile has. */
const ofProfile = (name) => valueIn(defaults.profiles[profile], name);
const isModified = (name) => ofProfile(name) !== undefined && !same(read(name), ofProfile(name));

function showBadges() {
  for (const [name, field] of fields) field.querySelector(".modified").hidden = !isModified(name);
}

function showError(name, message) {
  fill(fields.get(name).querySelector(".error"), message && said(message));
  for (const control of controls(name)) control.setAttribute("aria-invalid", Boolean(message));
}

function show(config) {
  profile = config.profile;
  unsaved = false;
  for (const name of fields.keys()) write(name, valueIn(config, name));
  showBadges();
}

async function attempt(request, success) {
  for (const name of fields.keys()) showError(name, null);
  try {
    show(await request());
    fill(state, success && text(success));
  } catch (error) {
    const refused = error.errors?.filter(({ field }) => fields.has(field)) ?? [];
    for (const { field, message } of refused) showError(field, message);
    fill(state, refused.length ? text("settings.refused", null, "span.error") : api.explain(error));
    form.querySelector("[aria-invalid=true]")?.focus();
  }
}

export async function openSettings() {
  if (unsaved) return;
  form.inert = true;
  await attempt(async () => {
    defaults ??= await api.get("agents/defaults");
    return api.get("agents/config");
  });
  form.inert = false;
  form.classList.toggle("unloaded", !profile);
  controls("profile")[0].focus();
}

function edited() {
  const chosen = read("profile");
  if (chosen !== profile) {
    const following = [...fields.keys()].filter(
      (name) => ofProfile(name) !== undefined && !isModified(name),
    );
    profile = chosen;
    for (const name of following) write(name, ofProfile(name));
  }
  unsaved = true;
  fill(state, text("settings.unsaved"));
  showBadges();
}

const save = (body) => api.call("PUT", "agents/config", { body });

form.addEventListener("input", edited);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const body = {};
  for (const name of fields.keys()) {
    const [outer, inner] = name.split(".");
    const value = name in defaults.prompts && !isModified(name) ? null : read(name);
    body[outer] = inner ? { ...body[outer], [inner]: value } : value;
  }
  attempt(() => save(body), "settings.saved");
});
$("#reset").addEventListener("click", () =>
  attempt(async () => {
    await save({ profile });
    return api.post("agents/config/reset");
  }, "settings.was_reset"),
);
$("#back").addEventListener("click", () => go({ ...place(), settings: null }));
for (const [name, field] of fields) {
  field.querySelector(".restore")?.addEventListener("click", () => {
    write(name, ofProfile(name));
    showError(name, null);
    edited();
  });
}
