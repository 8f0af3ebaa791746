// Links to the views of the explorer. Each is an address, which can be shared.

import { h } from "./dom.js";
import { address } from "./place.js";

export const baseName = (path) => path.split("/").at(-1);

/** `total` for `Cart.total`, where `Cart` stands above it. */
export const nameWithin = (outer, { name }) =>
  outer && name.startsWith(`${outer.name}.`) ? name.slice(outer.name.length + 1) : name;

/** `Cart.total` for `cart.py::Cart.total#2`. */
export const nameInId = (id) => id.split("::").at(-1).replace(/#\d+/g, "");

export const ofPath = (repo, path, start, end = start) =>
  address({ repo, path, lines: start && (end === start ? start : `${start}-${end}`) });

export const ofSymbol = (repo, symbol) =>
  symbol.includes("::") ? address({ repo, symbol }) : ofPath(repo, symbol); // a module's is its path

export const pathLink = (repo, path, words = path) =>
  h("a.name", { href: ofPath(repo, path) }, words);

export const lineLink = (repo, file, line, words = `${file}:${line}`) =>
  h("a.where", { href: ofPath(repo, file, line), title: `${file}:${line}` }, words);

export const shortLineLink = (repo, file, line) =>
  lineLink(repo, file, line, `${baseName(file)}:${line}`);

/** A name from outside the repository has no file, and leads nowhere. */
export const scopeLink = (repo, { id, name, file }, words = name) =>
  file ? h("a.name", { href: ofSymbol(repo, id) }, words) : h("span.name", {}, words);
