// Building elements. Strings always become text, except through `setRendered`.

import { translate } from "./i18n.js";

const trusted = { createHTML: (html) => html };
const policy = window.trustedTypes?.createPolicy("rendered", trusted) ?? trusted;

export const $ = (selector) => document.querySelector(selector);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  fill(element, ...children);
  translate(element);
  return element;
}

/** `tag` may carry classes, as in "p.help". A function among the attributes is a listener. */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const all = { class: classes.join(" ") || null, ...attributes };
  return build(document.createElement(name), all, children);
}

export function svg(name, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
}

export const text = (key, values, tag = "span") =>
  h(tag, { "data-t": key, "data-values": values && JSON.stringify(values) });

export const said = (sentence) => h("span", { "data-said": sentence });

export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#icon-${name}` }));

export const callout = (tone, ...children) => h(`div.callout.${tone}`, {}, ...children);

/** Only for what /api/render returns. */
export function setRendered(element, html) {
  element.innerHTML = policy.createHTML(html);
  return element;
}

/** Calls `then` once, when the element comes near the visible part of the conversation. */
export function whenInView(element, then) {
  const watcher = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watcher.disconnect();
      then();
    },
    { rootMargin: "2000px", root: $("#scroller") },
  );
  watcher.observe(element);
}

export const announce = (key) => fill($("#announcer"), text(key));

/** Asks the question that the strings `name`, `name.help` and `name.yes` make up. */
export function confirmed(name, items = []) {
  const dialog = $("#confirm");
  fill(dialog.querySelector("h2"), text(name));
  fill(dialog.querySelector("p"), text(`${name}.help`));
  fill(dialog.querySelector("ul"), items);
  fill(dialog.querySelector(".primary"), text(`${name}.yes`));
  for (const button of dialog.querySelectorAll("button")) {
    button.onclick = () => dialog.close(button.value);
  }
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
