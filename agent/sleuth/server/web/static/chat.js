// The open conversation, and the box in which to ask.

import * as api from "./api.js";
import * as attachments from "./attachments.js";
import { $, announce, callout, fill, h, text } from "./dom.js";
import { address } from "./place.js";
import { Reply } from "./reply.js";
import { closeSource } from "./source.js";

const question = $("#question");
let view;
let changed;

export const messageCount = () => $("#messages").querySelectorAll(".asked, .reply").length;

export function setUp(onChange) {
  changed = onChange;
  attachments.setUp();
  $("#composer").addEventListener("submit", async (event) => {
    event.preventDefault();
    const typed = question.value;
    const max = Number(question.dataset.max);
    if ([...typed.trim()].length > max)
      return fill($("#composer-error"), text("chat.too_long", { max }));
    if (typed.trim() && (await ask(typed.trim())) && question.value === typed) question.value = "";
  });
  question.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    $("#composer").requestSubmit();
  });
  $("#stop").addEventListener("click", async () => {
    question.focus();
    await Promise.all([...view.running].map((id) => api.post(`runs/${id}/cancel`).catch(complain)));
  });
  for (const example of $("#examples").children) {
    example.addEventListener("click", () => ask(example.textContent));
  }
  keepToTheEnd($("#scroller"), $("#messages"));
}

export async function enter() {
  question.focus();
  $("#debug").checked = (await api.get("agents/config").catch(complain))?.debug_default;
}

const complain = (error) => fill($("#composer-error"), api.explain(error));

/** Follows what is being written, until the user scrolls or opens something. */
function keepToTheEnd(scroller, content) {
  const release = () => (view.pinned = false);
  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    scroller.addEventListener(name, release, { passive: true });
  }
  new ResizeObserver(() => {
    // No further than the question, so that a long answer is read from its start.
    const asked = [...content.querySelectorAll(".asked")].at(-1);
    if (view?.pinned)
      scroller.scrollTop = view.running.size ? scroller.scrollHeight : asked?.offsetTop - 16;
  }).observe(content);
}

export async function open(repo, id) {
  if (view?.repo === repo && view.id === id && !view.unreachable) return;
  view?.leaving.abort();
  const mine = { repo, id, leaving: new AbortController(), running: new Set(), pinned: true };
  view = mine;
  closeSource();
  fill($("#messages"));
  fill($("#composer-error"));
  update();
  if (!id) return;
  try {
    const history = await api.get("chat/history", { repo, conversation_id: id });
    if (view === mine) await showHistory(mine, history);
  } catch (error) {
    mine.unreachable = [0, 401].includes(error.status);
    if (view === mine) fill($("#messages"), callout("bad", ...api.explain(error)));
  }
}

/** The next key may be another tenant's, so the conversation is then read anew. */
export function forget() {
  if (!view) return;
  view.leaving.abort();
  view.unreachable = true;
  fill($("#messages"));
}

async function showHistory(mine, { messages, active_runs }) {
  const replies = [];
  for (const message of messages) {
    if (message.role === "user") addQuestion(message.content);
    else replies.unshift(addReply(message.run_id).restore(message));
  }
  for (const run of active_runs) {
    const words = messages.at(-1)?.ask?.options[run.query - 1] ?? run.query;
    addQuestion(words);
    follow(mine, addReply(run.run_id), words);
  }
  for (const reply of replies) if (view === mine) await reply.complete();
}

const addQuestion = (words) => $("#messages").append(h("p.asked", {}, words));

function addReply(runId) {
  view.asking = view.last?.asksBack ? view.last : null;
  view.asking?.closeOptions();
  const reply = new Reply(view.repo, runId, (number, label) => ask(String(number), label));
  $("#messages").append(reply.element);
  return (view.last = reply);
}

function update() {
  $("#welcome").hidden = Boolean(view.id);
  $("#send").hidden = view.running.size > 0;
  $("#stop").hidden = view.running.size === 0;
}

/** Whether the turn began. */
async function ask(query, label = query) {
  const mine = view;
  if (mine.starting || mine.running.size) return false;
  mine.starting = true;
  fill($("#composer-error"));
  const files = attachments.chosen();
  try {
    const attached = await attachments.read(files);
    if (!mine.id) await api.post("chat/new", { repo: mine.repo });
    const started = await api.start({
      query,
      repo: mine.repo,
      conversation_id: mine.id,
      deep: $("#deep").checked,
      include_debug: $("#debug").checked,
      ask_back: true,
      attachments: attached,
      reply_to: mine.last?.asksBack ? mine.last.runId : undefined,
    });
    attachments.remove(files);
    if (view !== mine) return true;
    Object.assign(mine, { id: started.conversation_id, pinned: true });
    history.replaceState(null, "", address({ repo: mine.repo, conversation: mine.id }));
    addQuestion(label);
    follow(mine, addReply(started.run_id), label);
    question.focus();
    return true;
  } catch (error) {
    if (error.status === 409) mine.last?.closeOptions(); // it was replied to elsewhere
    if (error instanceof DOMException) fill($("#composer-error"), text("chat.attach.unreadable"));
    else complain(error);
    return false;
  } finally {
    mine.starting = false;
  }
}

async function follow(mine, reply, words) {
  mine.running.add(reply.runId);
  update();
  try {
    for await (const event of api.follow(reply.runId, mine.leaving.signal)) reply.see(event);
  } catch (error) {
    if (!(error instanceof api.Refused)) throw error;
    await reply.recover();
  }
  mine.running.delete(reply.runId);
  if (view !== mine) return;
  if (!reply.answered && mine.asking) await (mine.last = mine.asking).reopenOptions();
  update();
  announce(reply.answered ? "chat.answered" : "chat.unanswered");
  if (!reply.answered && !question.value) question.value = words;
  changed();
}
