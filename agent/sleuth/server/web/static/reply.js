// One reply: its steps, its answer, and all that helps to check it.

import * as api from "./api.js";
import { Citations } from "./citations.js";
import { copyAnswer } from "./copy.js";
import { debugPanel } from "./debug.js";
import { $, announce, callout, fill, h, icon, said, setRendered, text } from "./dom.js";
import { callPicture } from "./graph.js";
import { keyOf } from "./i18n.js";
import { drawProse } from "./prose.js";
import { shortlistView } from "./shortlist.js";
import { Steps } from "./steps.js";
import { forThisTab } from "./stored.js";
import { verdictPanel } from "./verdict.js";

const DRAFT_MS = 120;
const SAID_ABOVE = ["server.no_model", "server.set_a_model"]; // by the list and by the banner
const NO_ANSWER = "There is no answer."; // how the history words a turn that gave only evidence

export class Reply {
  answered = false;
  asksBack = false;
  #draft = "";
  #drawing = false;
  #ended = false;
  #steps = new Steps();
  #answer = h("div.answer");
  #options = h("fieldset.options");
  #notes = h("div.notes");
  #checks = h("div.checks");
  #debug = h("div");
  #footer = h("footer.row");
  #marks = [];
  #details;
  /** Set if there is no answer. It stands in for the run's short list, which old runs lack. */
  #excerpts;

  constructor(repo, runId, choose) {
    Object.assign(this, { repo, runId, choose });
    const parts = [
      this.#answer,
      this.#options,
      this.#notes,
      this.#checks,
      this.#debug,
      this.#footer,
    ];
    this.element = h("article.reply", {}, this.#steps.element, parts);
  }

  see(event) {
    if (event.type === "done") {
      this.#show(event.result);
      this.#showDetails(event.result);
    } else if (event.type === "error") {
      this.#fail(
        "bad",
        text(`failed.${event.cause}`, null, "strong"),
        h("p", {}, said(event.message)),
      );
    } else if (event.type === "cancelled") {
      this.#fail("info", text("chat.stopped", null, "strong"), h("p", {}, said(event.message)));
    } else if (event.type === "answer_text" || event.type === "verdict") {
      this.#draft = event.answer ?? this.#draft + event.text;
      this.#steps.fold();
      this.#drawDraft();
    } else {
      // A step voids the draft. While the judge reads it, it stays in view, marked as a draft.
      if (event.type === "step") this.#draft = event.stage === "judge" ? this.#draft : "";
      if (!this.#draft) fill(this.#answer);
      this.#steps.see(event);
    }
  }

  /** From a message of the history. `complete` then adds what only its run holds. */
  restore(message) {
    const unanswered = !message.verdict && message.content.startsWith(NO_ANSWER);
    this.#show({ ...message, answer: unanswered ? null : message.content });
    this.#showMark(message.mark);
    if (!message.waiting || forThisTab.get("skipped") === this.runId) this.closeOptions();
    return this;
  }

  async complete() {
    try {
      const run = await api.get(`runs/${this.runId}`);
      if (this.#details) return;
      for (const step of run.steps) this.#steps.see(step);
      this.#steps.end();
      if (run.result) this.#showDetails(run.result);
    } catch (error) {
      if (this.#excerpts) fill(this.#answer, this.#excerpts());
      fill(this.#notes, callout("info", ...api.explain(error)));
      api.whenBack(error, () => this.element.isConnected && this.complete());
    }
  }

  /** For a run whose events the server has forgotten, as after a restart. */
  async recover(askAgain) {
    const run = await api.get(`runs/${this.runId}`).catch(() => null);
    if (run?.result) return this.see({ type: "done", result: run.result });
    const again = askAgain && h("button", { "data-t": "chat.again", click: askAgain });
    const why = run?.error && h("p", {}, said(run.error));
    if (run?.status === "cancelled")
      this.#fail("info", text("chat.stopped", null, "strong"), again);
    else this.#fail("bad", text(why ? "chat.unanswered" : "chat.lost", null, "strong"), why, again);
  }

  closeOptions() {
    this.asksBack = false;
    this.#options.disabled = true;
  }

  /** After a reply to its question failed, it may be waiting still. */
  async reopenOptions() {
    const run = await api.get(`runs/${this.runId}`).catch(() => null);
    this.asksBack = run?.status === "waiting";
    this.#options.disabled = !this.asksBack;
  }

  #end() {
    this.#ended = true;
    this.#steps.end();
    this.#answer.classList.remove("draft");
  }

  #fail(tone, ...why) {
    this.#end();
    fill(this.#answer, callout(tone, ...why));
  }

  async #drawDraft() {
    if (this.#drawing) return;
    this.#drawing = true;
    for (let drawn = ""; this.#draft !== drawn && !this.#ended;) {
      drawn = this.#draft;
      const html = await api.render(drawn).catch(() => ""); // the final answer reports a failure
      if (this.#ended || !this.#draft.startsWith(drawn)) continue;
      setRendered(this.#answer, html).classList.add("draft");
      numberInOrder([...this.#answer.querySelectorAll(".cite.pending")]);
      await new Promise((resolve) => setTimeout(resolve, DRAFT_MS));
    }
    this.#drawing = false;
  }

  #show(result) {
    const { answer, ask, verdict } = result;
    const citations = new Citations(this.repo, result.sources, result.revision);
    const { sources, named } = citations;
    this.#end();
    this.answered = true;
    this.asksBack = Boolean(ask);
    if (ask) {
      this.#showProse(ask.question, citations);
      this.#showOptions(ask.options);
    } else if (answer) {
      this.#showProse(answer, citations);
    } else {
      this.#excerpts = () => excerpts(citations);
    }
    fill(
      this.#checks,
      answer && citations.list(),
      verdict && verdictPanel(verdict, sources, named),
      answer && callPicture(this.repo, sources),
    );
    fill(this.#footer, badges(result), answer && !ask && this.#actions(result, citations));
  }

  async #showProse(markdown, citations) {
    try {
      await drawProse(this.#answer, markdown, citations.sources, citations.mark);
    } catch (error) {
      fill(this.#answer, h("pre", {}, markdown), callout("warn", ...api.explain(error)));
      api.whenBack(error, () => this.element.isConnected && this.#showProse(markdown, citations));
    }
  }

  #showOptions(options) {
    const option = (label, at) => {
      const button = h("button", { click: () => this.choose(at + 1, label) }, label);
      drawProse(button, label, []).catch(() => {}); // it then stays as it was written
      return button;
    };
    const skip = () => {
      forThisTab.set("skipped", this.runId);
      this.closeOptions();
      $("#question").focus();
    };
    fill(
      this.#options,
      options.map(option),
      h("button.quiet", { "data-t": "chat.skip", click: skip }),
      text("chat.or_type", null, "p.help"),
    );
  }

  #showDetails(result) {
    const { partial, notes, debug, usage } = (this.#details = result);
    if (result.shortlist)
      fill(this.#answer, shortlistView(this.repo, result.shortlist, result.revision));
    else if (this.#excerpts) fill(this.#answer, this.#excerpts());
    const partly = partial && callout("warn", text("chat.partial"));
    fill(
      this.#notes,
      partly,
      notes
        .filter((note) => !SAID_ABOVE.includes(keyOf(note)))
        .map((note) => h("p.help", {}, said(note))),
    );
    fill(this.#debug, debug && debugPanel(debug, usage));
  }

  #actions(result, citations) {
    const outcome = h("span.help");
    const action = (name, key, click) =>
      h("button.quiet", { "data-label": key, "data-title": key, value: name, click }, icon(name));
    const copy = action("copy", "chat.copy", async () => {
      await Promise.all([this.#details ?? this.complete(), citations.refresh()]);
      const asked = this.element.previousElementSibling.textContent;
      const whole = { query: asked, ...result, ...this.#details, sources: citations.sources };
      const key = (await copyAnswer(this.repo, whole)) ? "chat.copied" : "chat.not_copied";
      fill(outcome, text(key));
      announce(key);
    });
    const mark = async ({ currentTarget: button }) => {
      const value = button.ariaPressed === "true" ? null : button.value;
      try {
        await api.call("PUT", `runs/${this.runId}/mark`, { body: { mark: value } });
        this.#showMark(value);
        fill(outcome);
      } catch (error) {
        api.complain(outcome, error);
      }
    };
    this.#marks = [action("good", "chat.good", mark), action("bad", "chat.bad", mark)];
    this.#showMark(null);
    return h("div.actions", {}, outcome, copy, this.#marks);
  }

  #showMark(value) {
    for (const button of this.#marks) button.setAttribute("aria-pressed", button.value === value);
  }
}

function excerpts({ sources, named }) {
  const row = (each) => h("li", {}, named(each), h("span.help", {}, each.within));
  const lead = text(sources.length ? "chat.evidence" : "chat.no_evidence", null, "p");
  return h("div.evidence", {}, lead, h("ul.rows", {}, sources.map(row)));
}

/** A draft has no list of sources yet. */
function numberInOrder(marks) {
  const labels = [...new Set(marks.map((mark) => mark.textContent))];
  for (const mark of marks) {
    mark.classList.add("mark");
    mark.textContent = labels.indexOf(mark.textContent) + 1;
  }
}

function badges({ intent, needs_rag, rewritten_query: query }) {
  return [
    text(`intent.${intent}`, null, "span.badge"),
    text(needs_rag ? "badge.searched" : "badge.not_searched", null, "span.badge"),
    query && text("badge.rewritten", { query }, "span.badge"),
  ].filter(Boolean);
}
