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

/** What a verdict comes to. Each count is a string's key with its values. */
export function tally(verdict) {
  const having = (status) => verdict.claims.filter((claim) => claim.status === status);
  const [held, general] = [having("supported").length, having("general").length];
  const unchecked = having("unchecked");
  const total = verdict.claims.length - having("no_fact").length - general;
  const [name, tone, symbol] = outcome(verdict, held, total);
  const counts = [
    total > unchecked.length && ["verdict.held", { count: held, total }],
    unchecked.length > 0 && ["verdict.skipped", { count: unchecked.length }],
    general > 0 && ["verdict.general", { count: general }],
  ];
  const reasons = total ? new Set(unchecked.map((claim) => claim.reason)) : [verdict.reason];
  return { name, tone, symbol, total, counts: counts.filter(Boolean), reasons: [...reasons] };
}

export function verdictPanel(verdict, sources, cite) {
  const { name, tone, symbol, total, counts } = tally(verdict);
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
    counts.map(([key, values]) => text(key, values, "span.help")),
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
    total === 0 && h("p.listed", {}, said(verdict.reason)),
    listed("verdict.unverified", verdict.unverified.map(named)),
    listed(
      "verdict.unknown",
      verdict.unknown_names.map((each) => h("code", {}, each)),
    ),
  );
}

export function claimStatus(status) {
  const [tone, symbol] = LOOKS[status];
  return h(`span.status.tone-${tone}`, {}, icon(symbol), text(`claim.${status}`));
}

function claimRow({ text: words, status, reason }) {
  return h(
    "li",
    {},
    claimStatus(status),
    h("div", {}, h("div.claim", {}, words), reason && h("p.help", {}, said(reason))),
  );
}
