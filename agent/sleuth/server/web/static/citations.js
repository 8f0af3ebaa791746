// The citations of one answer: its numbered marks, the list below it, and which are stale.

import * as api from "./api.js";
import { h, text, whenInView } from "./dom.js";
import { isInTheTree, label, openSource } from "./source.js";

export class Citations {
  #buttons = [];

  /** With a `revision`, the lines are not those of the working tree. */
  constructor(repo, sources, revision) {
    this.repo = repo;
    this.sources = revision ? sources.map((each) => ({ ...each, revision })) : sources;
  }

  mark = (citation) => this.#button(citation, "button.cite.mark", this.#number(citation));
  named = (citation) => this.#button(citation, "button.cite", label(citation));

  list() {
    if (!this.sources.length) return null;
    const row = (each) => {
      const about = each.kind === "lines" ? each.within : summary(each);
      const stale = text("source.stale", null, "span.stale-word");
      return h("li", {}, this.named(each), " ", stale, " ", h("span.help", {}, about));
    };
    const list = h("ol.sources", { "data-label": "source.list" }, this.sources.map(row));
    const again = () => (list.isConnected ? this.refresh() : removeEventListener("focus", again));
    whenInView(list, () => {
      addEventListener("focus", again); // the user may be back from an editor
      again();
    });
    return list;
  }

  /** The server decides. If it cannot be reached, the marks stay as they are. */
  async refresh() {
    const asked = this.sources.filter((each) => each.verified && isInTheTree(each)).slice(0, 300);
    if (!asked.length) return;
    const citations = asked.map((each) => (each.digest ? api.brief([each])[0] : each));
    const reply = await api.post("stale", { repo: this.repo, citations }).catch(() => null);
    reply?.stale.forEach((stale, at) => (asked[at].stale = stale));
    for (const [button, citation] of this.#buttons) showState(button, citation);
  }

  #number = (citation) => String(this.sources.indexOf(citation) + 1);

  #button(citation, tag, words) {
    const click = (event) => {
      event.preventDefault(); // a model can put a citation inside a link
      openSource(this.repo, citation, event.currentTarget, this.refresh());
    };
    const button = h(tag, { click, title: label(citation), "aria-label": label(citation) }, words);
    this.#buttons.push([button, citation]);
    showState(button, citation);
    return button;
  }
}

function showState(button, { verified, stale }) {
  button.classList.toggle("unverified", !verified);
  button.classList.toggle("stale", Boolean(stale));
}

/** The line of a record that names its query, commit or command. */
const summary = ({ text: record = "" }) => /^\[[^\]\n]+\] (.{0,160})/m.exec(record)?.[1];
