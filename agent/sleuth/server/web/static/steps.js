// The research as it goes: each program, its results and the model's analysis.

import * as api from "./api.js";
import { fill, h, said, setRendered, text } from "./dom.js";
import { progress } from "./states.js";

const LINES_SHOWN = 20;

export class Steps {
  #status = h("span", {}, text("stage.queued"));
  #progress = h("span.help");
  #list = h("ol");
  #programs = 0;
  #plain = [];
  #folded = false;

  constructor() {
    const summary = h("summary", {}, this.#status, this.#progress);
    const toggle = () => this.#highlight();
    this.element = h("details.steps.live", { open: "", toggle }, summary, this.#list);
  }

  see(event) {
    const add = (title, ...body) => {
      const part = event.specialist && specialist(event.specialist);
      this.#list.append(h(`li.${event.type}`, {}, h("h3", {}, title, part), ...body));
    };
    switch (event.type) {
      case "step":
        fill(this.#status, text(`stage.${event.stage}`));
        return fill(this.#progress);
      case "progress":
        return fill(this.#progress, progress(event));
      case "notice":
        return add(text("steps.notice"), h("p", {}, said(event.text)));
      case "split":
        return add(text("steps.split"), h("ol", {}, event.parts.map(splitPart)));
      case "code":
        this.#programs += 1;
        this.#plain.push(h("div", {}, h("pre", {}, event.code)));
        add(text("steps.program", { round: event.round }), this.#plain.at(-1));
        return this.#highlight();
      case "results":
        return add(
          text(event.round ? "steps.results" : "steps.opening"),
          event.text && results(event.text),
          event.error && h("pre.error", {}, event.error),
        );
      case "analysis":
        return add(text("steps.analysis"), ...analysis(event.analysis));
    }
  }

  /** Only once, so that steps which the user has opened again stay open. */
  fold() {
    if (!this.#folded) this.element.open = false;
    this.#folded = true;
  }

  end() {
    this.fold();
    this.element.classList.remove("live");
    this.element.hidden = this.#list.children.length === 0;
    const count = this.#programs;
    fill(this.#status, text("steps.title"));
    fill(this.#progress, count > 0 && text("steps.programs", { count }));
  }

  async #highlight() {
    for (const holder of this.element.open ? this.#plain.splice(0) : []) {
      const code = holder.textContent;
      const fence = "`".repeat(
        Math.max(2, ...(code.match(/`+/g) ?? []).map((run) => run.length)) + 1,
      );
      const html = await api.render(`${fence}python\n${code}\n${fence}`).catch(() => null);
      if (html) setRendered(holder, html);
    }
  }
}

function results(output) {
  const box = h("pre", { tabindex: 0 }, output);
  if (output.split("\n").length <= LINES_SHOWN) return box;
  const click = ({ currentTarget: button }) => {
    const isCut = box.classList.toggle("cut");
    fill(button, text(isCut ? "steps.all" : "steps.less"));
    if (isCut) button.scrollIntoView({ block: "nearest" });
  };
  box.classList.add("cut");
  return [box, h("button.quiet", { click }, text("steps.all"))];
}

const specialist = (name) => text(`specialist.${name}`, null, "span.badge");
const splitPart = ([name, question]) => h("li", {}, specialist(name), question);

function analysis({ quality, next_action, reasoning, findings }) {
  return [
    quality && text(`quality.${quality}`, null, "span.badge"),
    next_action && text(`next.${next_action}`, null, "span.badge"),
    findings.length > 0 &&
      h(
        "ul",
        {},
        findings.map((finding) => h("li", {}, finding)),
      ),
    reasoning && h("p", {}, reasoning),
  ];
}
