// The HTTP API. Streams are read with fetch, because EventSource cannot send a key.

import { fill, h, said, text } from "./dom.js";
import { has } from "./i18n.js";
import { forThisTab, lasting } from "./stored.js";

const FINAL = ["done", "error", "cancelled"];
const RETRY_MS = 1000;
const BUSY = 429;
const PASSING = [0, 401, 502, 503, 504];
/** The client id that all browsers share on a server without keys. */
export const SHARED_CLIENT = "web";

/** Fires "trouble" when the server does not answer or wants a key, and "up" when it serves. */
export const connection = new EventTarget();

export class Refused extends Error {
  /** Status 0 is no reply at all. */
  constructor(status, problem = {}) {
    super(problem.detail ?? "");
    this.status = status;
    this.errors = problem.errors ?? [];
  }
}

/** The nodes that tell a user why a request failed. Any other error is a bug, and is rethrown. */
export function explain(error) {
  if (!(error instanceof Refused)) throw error;
  const key = `refused.${error.status}`;
  const cause = error.errors[0]?.message ?? error.message;
  if (error.status === BUSY && cause) return [said(cause)]; // it names the limit
  return [text(has(key) ? key : "refused.other"), " ", cause && said(cause)];
}

/** If the error is one that passes, calls `then` once the server serves again. */
export function whenBack(error, then) {
  if (PASSING.includes(error.status)) connection.addEventListener("up", then, { once: true });
}

/** Says in `element` why a request failed, until the outage that caused it is over. */
export function complain(element, error, then = () => fill(element)) {
  const why = h("span", {}, explain(error));
  fill(element, why);
  whenBack(error, () => why.isConnected && then());
}

async function send(method, path, { body, query = {}, signal } = {}) {
  const headers = { "X-Client-Id": lasting.get("client") ?? SHARED_CLIENT };
  if (forThisTab.get("key")) headers.Authorization = `Bearer ${forThisTab.get("key")}`;
  if (body) headers["Content-Type"] = "application/json";
  const given = Object.entries(query).filter(([, value]) => value != null);
  const url = `api/${path}?${new URLSearchParams(given)}`;
  const request = { method, headers, signal, body: body && JSON.stringify(body) };
  const response = await fetch(url, request).catch(() => null);
  if (response?.ok) return response;
  const status = response?.status ?? 0;
  if ([0, 401].includes(status) && !signal?.aborted) connection.dispatchEvent(new Event("trouble"));
  throw new Refused(status, await response?.json().catch(() => ({})));
}

export async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.json().catch(() => Promise.reject(new Refused(0)));
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body) => call("POST", path, { body });

/** Without their text, which no route reads and which could pass the limit on a body. */
export const brief = (citations) => citations.slice(0, 300).map(({ text, ...rest }) => rest);

export const sendable = (words) => words.replace(/[\0\ud800-\udfff]/gu, "\ufffd");

export async function render(markdown, citations = []) {
  const body = { text: sendable(markdown), citations: brief(citations) };
  return (await post("render/markdown", body)).html;
}

/** Starts a turn, and gives its `started` event. The run goes on without this stream. */
export async function start(body) {
  for await (const event of events(await send("POST", "chat/stream", { body }))) return event;
  throw new Refused(0);
}

/** Each event of a run once, to the final one, however often the connection breaks. */
export async function* follow(runId, signal) {
  let after = 0;
  while (!signal.aborted) {
    try {
      const response = await send("GET", `runs/${runId}/events`, { query: { after }, signal });
      for await (const event of events(response)) {
        after = event.number;
        yield event;
        if (FINAL.includes(event.type)) return;
      }
    } catch (error) {
      if (![...PASSING, BUSY].includes(error.status)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  let frame = {};
  try {
    for (;;) {
      const { value, done } = await reader.read().catch(() => ({ done: true }));
      if (done) return;
      const lines = (pending + value).split("\n");
      pending = lines.pop();
      for (const line of lines) {
        if (line.startsWith("data: ")) frame.data = JSON.parse(line.slice(6));
        if (line.startsWith("id: ")) frame.number = Number(line.split(":").pop());
        if (line) continue;
        if (frame.data) yield { ...frame.data, number: frame.number };
        frame = {};
      }
    }
  } finally {
    reader.cancel().catch(() => {}); // it rejects if the stream broke, which is handled above
  }
}
