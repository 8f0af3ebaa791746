// Each stage's time, tokens and cost, and how the message was understood.

import { h, said, text } from "./dom.js";

const COLUMNS = ["stage", "time", "input", "cached", "output", "cost"];
const seconds = (value) => text("unit.seconds", { value: Number(value.toFixed(2)) });

function row(name, time, usage) {
  const tokens = (value) => text(usage.estimated ? "unit.about" : "unit.number", { value });
  const cost = usage.cost_usd;
  const cells = [
    seconds(time),
    ...[usage.input_tokens, usage.cached_tokens, usage.output_tokens].map(tokens),
    cost === null ? text("debug.no_price") : text("unit.dollars", { value: cost }),
  ];
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    cells.map((cell) => h("td", {}, cell)),
  );
}

export function debugPanel(debug, usage) {
  const { confidence, generation, retrieval } = debug;
  const facts = [
    ["debug.model", generation?.model],
    ["debug.confidence", confidence !== null && text("unit.number", { value: confidence })],
    ["debug.reasoning", debug.reasoning && said(debug.reasoning)],
    ["debug.rewrites", debug.rewrites.join("\n")],
    ["debug.history", text("debug.messages", { count: debug.history_messages })],
    ["debug.retrieval", retrieval && text("debug.scopes", { count: retrieval.scopes })],
    [
      "debug.first_text",
      generation?.first_token_seconds && seconds(generation.first_token_seconds),
    ],
  ].filter(([, value]) => value);
  const table = h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        COLUMNS.map((name) => text(`debug.${name}`, null, "th")),
      ),
    ),
    h(
      "tbody",
      {},
      debug.stages.map((each) => row(text(`stage.${each.stage}`), each.seconds, each.usage)),
    ),
    h("tfoot", {}, row(text("debug.total"), debug.seconds, usage)),
  );
  return h(
    "details.panel.debug",
    {},
    h(
      "summary",
      {},
      text("chat.debug", null, "strong"),
      h("span.help", {}, seconds(debug.seconds)),
    ),
    h("div.scrolls", {}, table),
    h(
      "dl",
      {},
      facts.flatMap(([key, value]) => [text(key, null, "dt"), h("dd", {}, value)]),
    ),
  );
}
