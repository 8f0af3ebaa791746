// A picture of how the cited scopes call each other, with callers above what they call.

import * as api from "./api.js";
import { diagram } from "./diagram.js";
import { callout, fill, h, text, whenInView } from "./dom.js";
import { baseName } from "./links.js";
import { isInTheTree, openSource } from "./source.js";

/** Empty if no cited scope calls another. It asks the server only once it is in view. */
export function callPicture(repo, sources) {
  const citations = api.brief(sources.filter((each) => isInTheTree(each) && each.verified));
  if (!citations.length) return null;
  const holder = h("div.picture");
  const draw = async () => {
    try {
      const graph = await api.post("calls", { repo, citations });
      fill(holder, graph.calls.length > 0 && panel(repo, graph));
    } catch (error) {
      const title = text("graph.title", null, "strong");
      fill(holder, callout("info", title, h("p", {}, api.explain(error))));
      api.whenBack(error, () => holder.isConnected && draw());
    }
  };
  whenInView(holder, draw);
  return holder;
}

export const scopeNode = ({ id, name, file, start_line: line }) => ({
  id,
  name,
  title: `${name} · ${file}`,
  note: `${baseName(file)}:${line}`,
});

export const callEdge = (from, to, certainty) => ({
  source: from.id,
  target: to.id,
  look: certainty,
  apart: certainty === "candidate", // or a certain call would cover its dashes
  title: [`call.${certainty}`, { from: from.name, to: to.name }],
});

function panel(repo, { scopes, calls, cut }) {
  const byId = new Map(scopes.map((each) => [each.id, each]));
  const nodes = scopes
    .filter(({ id }) => calls.some((call) => [call.source, call.target].includes(id)))
    .map((scope) => ({
      ...scopeNode(scope),
      open: (box) => openSource(repo, { ...scope, kind: "lines", verified: true }, box),
    }));
  const edges = calls.map(({ source, target, certainty }) =>
    callEdge(byId.get(source), byId.get(target), certainty),
  );
  return h(
    "details.panel.graph",
    { open: "" },
    h("summary", {}, text("graph.title", null, "strong")),
    diagram("graph.title", nodes, edges),
    calls.some((call) => call.certainty === "candidate") && text("graph.legend", null, "p.help"),
    cut && text("graph.cut", { count: scopes.length }, "p.help"),
  );
}
