// An element names its string in a data attribute, so that a change of language redraws nothing.

import { lasting } from "./stored.js";

const LANGUAGES = ["en", "fr"];
const ATTRIBUTES = { label: "aria-label", title: "title", placeholder: "placeholder" };
const PLACEHOLDER = /\{(\w+)\}/g;
const GROUPED_NUMBER = /^\d{1,3}(,\d{3})+$/; // in French, the comma would be a decimal one
const strings = {};
let sentences = [];

export let language = [lasting.get("language"), ...navigator.languages, "en"]
  .map((tag) => tag?.split("-")[0].toLowerCase())
  .find((tag) => LANGUAGES.includes(tag));

export async function loadStrings() {
  const load = async (name) => {
    strings[name] = await (await fetch(new URL(`${name}.json`, import.meta.url))).json();
  };
  await Promise.all(LANGUAGES.map(load));
  // The server speaks English. Each `server.*` string is the pattern of one of its sentences.
  sentences = Object.keys(strings.en)
    .filter((key) => key.startsWith("server."))
    .map((key) => {
      const literal = strings.en[key].replace(/[.*+?^$()|[\]\\]/g, "\\$&");
      return [key, new RegExp(`^${literal.replace(PLACEHOLDER, "(?<$1>.*?)")}$`, "s")];
    });
  setLanguage(language);
}

export function setLanguage(name) {
  document.documentElement.lang = language = name;
  const named = "[data-t], [data-said], [data-label], [data-title], [data-placeholder]";
  document.querySelectorAll(named).forEach(translate);
}

export function translate(element) {
  const data = element.dataset;
  if (data.t) element.textContent = t(data.t, JSON.parse(data.values ?? "{}"));
  if (data.said) element.textContent = said(data.said);
  for (const [name, attribute] of Object.entries(ATTRIBUTES)) {
    if (data[name]) element.setAttribute(attribute, t(data[name]));
  }
}

/** A string may be a pair, singular and plural, of which `count` picks one. */
export function t(key, values = {}) {
  let string = strings[language][key];
  if (string === undefined) {
    console.error(`No ${language} string for ${key}`);
    return key;
  }
  if (Array.isArray(string)) {
    string = string[new Intl.PluralRules(language).select(values.count) === "one" ? 0 : 1];
  }
  return string.replace(PLACEHOLDER, (_, name) => written(values[name]));
}

export const has = (key) => key in strings[language];

function written(value) {
  if (typeof value !== "number") return value;
  return value.toLocaleString(language, { maximumFractionDigits: 4 });
}

export const keyOf = (sentence) => sentences.find(([, pattern]) => pattern.test(sentence))?.[0];

/** A sentence of the server's, translated if it is a known one. */
export function said(text) {
  if (GROUPED_NUMBER.test(text)) return written(Number(text.replaceAll(",", "")));
  for (const [key, pattern] of language === "en" ? [] : sentences) {
    const found = pattern.exec(text);
    if (!found) continue;
    const parts = Object.entries(found.groups ?? {}).map(([name, part]) => [name, said(part)]);
    return t(key, Object.fromEntries(parts));
  }
  return text;
}
