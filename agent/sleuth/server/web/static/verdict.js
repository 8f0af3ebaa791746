// The judge's ruling, claim by claim.

import { h, icon, said, text } from "./dom.js";
import { drawProse } from "./prose.js";
import { label } from "./source.js";

const LIST_MARKER = /^\s*(?:[-*+]|\d+[.)])\s+/;
const LOOKS = {
  supported: ["good", "check"],
  unsupported: ["warn", "warn"],
  contradicted: ["bad", "close"],
  no_fact: ["plain", "dash"],
  general: ["plain", "dash"],
  unchecked: ["plain", "dash"],
};

/** A saved verdict can be valid with a claim that failed, and must not look like a clean one. */
function outcome({ checked, valid }, held, count) {
  if (!checked) return ["unchecked", "plain", "dash"];
  if (!valid) return ["invalid", "bad", "warn"];
  return held < count ? ["mostly", "warn", "warn"] : ["valid", "good", "check"];
}

export function verdictPanel(verdict, sources, cite) {
  const having = (status) => verdict.claims.filter((claim) => claim.status === status).length;
  const [held, general] = [having("supported"), having("general")];
  const count = verdict.claims.length - having("no_fact") - general;
  const [name, tone, symbol] = outcome(verdict, held, count);
  const warns = name !== "valid" || verdict.unknown_names.length > 0;
  const named = (name) => {
    const source = sources.find((each) => label(each) === name);
    return source ? cite(source) : h("span.cite.pending", {}, name);
  };
  const listed = (key, items) => items.length > 0 && h("p.listed", {}, text(key), items);
  const summary = h(
    "summary",
    {},
    h(`strong.tone-${tone}`, {}, icon(symbol), text(`verdict.${name}`)),
    count > 0 && text("verdict.held", { count: held, total: count }, "span.help"),
    general > 0 && text("verdict.general", { count: general }, "span.help"),
  );
  const rows = verdict.claims.map(claimRow);
  const undrawn = [...verdict.claims.entries()];
  // A claim is plain text until the panel is first opened, and stays so if rendering fails.
  const draw = async ([at, claim]) => {
    const holder = rows[at].querySelector(".claim");
    const words = claim.text.replace(LIST_MARKER, "");
    const written = (await drawProse(holder, words, sources, cite).catch(() => [])).map(label);
    const borrowed = claim.citations.filter((each) => !written.includes(each));
    holder.append(...borrowed.flatMap((each) => [" ", named(each)]));
  };
  return h(
    "details.panel.verdict",
    { open: warns && "", toggle: () => undrawn.splice(0).forEach(draw) },
    summary,
    h("ul", {}, rows),
    count === 0 && h("p.listed", {}, said(verdict.reason)),
    listed("verdict.unverified", verdict.unverified.map(named)),
    listed(
      "verdict.unknown",
      verdict.unknown_names.map((each) => h("code", {}, each)),
    ),
  );
}

function claimRow({ text: words, status, reason }) {
  const [tone, symbol] = LOOKS[status];
  return h(
    "li",
    {},
    h(`span.status.tone-${tone}`, {}, icon(symbol), text(`claim.${status}`)),
    h("div", {}, h("div.claim", {}, words), reason && h("p.help", {}, said(reason))),
  );
}
