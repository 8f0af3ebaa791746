// The open conversation, and the box in which to ask.

import * as api from "./api.js";
import * as attachments from "./attachments.js";
import { $, announce, callout, fill, h, text } from "./dom.js";
import { address, go, place } from "./place.js";
import { Reply } from "./reply.js";
import { forThisTab } from "./stored.js";

const question = $("#question");
let view;
let changed;
let debugDefault = false;

export const messageCount = () => $("#messages").querySelectorAll(".asked, .reply").length;
export const firstQuestion = () => $("#messages .asked")?.textContent;

/** What is in the box outlasts a reload. */
function setQuestion(words) {
  forThisTab.set("question", (question.value = words));
}

/** Puts a question in the box, after whatever is there. */
export function propose(words) {
  if (!question.value.includes(words))
    setQuestion([question.value, words].filter(Boolean).join("\n\n"));
  question.focus();
}

export function setUp(onChange) {
  changed = onChange;
  question.value = forThisTab.get("question") ?? "";
  question.addEventListener("input", () => forThisTab.set("question", question.value));
  attachments.setUp();
  $("#composer").addEventListener("submit", async (event) => {
    event.preventDefault();
    const typed = question.value;
    const max = Number(question.dataset.max);
    if ([...typed.trim()].length > max)
      return fill($("#composer-error"), text("chat.too_long", { max }));
    if (typed.trim() && (await ask(typed.trim())) && question.value === typed) setQuestion("");
  });
  question.addEventListener("keydown", (event) => {
    // Safari ends a composition before the Enter that confirms it, which only this code tells.
    const isComposing = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || event.shiftKey || isComposing) return;
    event.preventDefault();
    $("#composer").requestSubmit();
  });
  $("#stop").addEventListener("click", async () => {
    question.focus();
    await Promise.all([...view.running].map((id) => api.post(`runs/${id}/cancel`).catch(complain)));
  });
  $("#examples").addEventListener("click", ({ target }) => {
    if (target.matches("button")) ask(target.textContent);
  });
  keepToTheEnd($("#scroller"), $("#messages"));
}

export function enter() {
  question.focus();
  readDebugDefault();
}

/** The switch moves only if the setting has, so that it keeps what the user chose. */
async function readDebugDefault() {
  try {
    const { debug_default: wanted } = await api.get("agents/config");
    if (wanted !== debugDefault) $("#debug").checked = debugDefault = wanted;
  } catch (error) {
    complain(error);
    api.whenBack(error, readDebugDefault);
  }
}

const complain = (error) => api.complain($("#composer-error"), error);

/** Follows what is being written, until the user scrolls or opens something. */
function keepToTheEnd(scroller, content) {
  const release = () => view && (view.pinned = false);
  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    scroller.addEventListener(name, release, { passive: true });
  }
  new ResizeObserver(() => {
    // No further than the question, so that a long answer is read from its start.
    const asked = [...content.querySelectorAll(".asked")].at(-1);
    if (view?.pinned && view.id)
      scroller.scrollTop = view.running.size ? scroller.scrollHeight : asked?.offsetTop - 16;
  }).observe(content);
}

export async function open(repo, id) {
  if (view?.repo === repo && view.id === id) return;
  view?.leaving.abort();
  const mine = { repo, id, leaving: new AbortController(), running: new Set(), pinned: true };
  view = mine;
  fill($("#messages"));
  fill($("#composer-error"));
  $("#scroller").scrollTop = 0;
  update();
  if (id) await read(mine);
}

async function read(mine) {
  const { repo, id } = mine;
  try {
    const history = await api.get("chat/history", { repo, conversation_id: id });
    if (view === mine) await showHistory(mine, history);
  } catch (error) {
    if (view !== mine) return;
    fill($("#messages"), error.status === 404 ? gone(repo) : callout("bad", ...api.explain(error)));
    api.whenBack(error, () => view === mine && read(mine));
  }
}

function gone(repo) {
  const click = () => {
    go({ repo });
    question.focus();
  };
  const button = h("button", { "data-t": "chat.gone.new", click });
  return callout(
    "warn.gone",
    text("chat.gone", null, "strong"),
    text("chat.gone.help", null, "p"),
    button,
  );
}

/** The next key may be another tenant's, so the conversation is then read anew. */
export function forget() {
  view?.leaving.abort();
  view = null;
  fill($("#messages"));
}

async function showHistory(mine, { messages, active_runs, unanswered }) {
  fill($("#messages"));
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
  if (unanswered) {
    addQuestion(unanswered.query);
    addReply(unanswered.run_id).recover(() => propose(unanswered.query));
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
  $("#send").disabled = view.running.size > 0;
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
    const started = await api.start({
      query,
      repo: mine.repo,
      conversation_id: mine.id,
      new_conversation: !mine.id,
      deep: $("#deep").checked,
      include_debug: $("#debug").checked,
      ask_back: true,
      attachments: attached,
      reply_to: mine.last?.asksBack ? mine.last.runId : undefined,
    });
    attachments.remove(files);
    if (view !== mine) return changed().then(() => true);
    if (!mine.id) {
      mine.id = started.conversation_id;
      history.replaceState(null, "", address({ ...place(), conversation: mine.id }));
    }
    mine.pinned = true;
    changed();
    addQuestion(label);
    follow(mine, addReply(started.run_id), label);
    question.focus();
    return true;
  } catch (error) {
    if (error.status === 409) mine.last?.closeOptions(); // it was replied to elsewhere
    if (error instanceof DOMException) fill($("#composer-error"), text("chat.attach.unreadable"));
    else if (error.errors?.[0]?.field === "conversation_id" && view === mine) {
      $("#messages .gone")?.remove();
      $("#messages").append(gone(mine.repo));
      $("#messages .gone").scrollIntoView();
    } else complain(error);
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
  if (!reply.answered && !question.value) setQuestion(words);
  changed();
}
