// A model's Markdown, with citations that open the source and flags in the user's language.

import * as api from "./api.js";
import { fill, icon, setRendered, text } from "./dom.js";

/** `cite` makes a citation's button. Gives the citations that the text holds. */
export async function drawProse(element, markdown, sources, cite) {
  setRendered(element, await api.render(markdown, sources));
  for (const flag of element.querySelectorAll("[data-flag]")) {
    fill(flag, flag.dataset.flag !== "general" && icon("warn"), text(`flag.${flag.dataset.flag}`));
  }
  return [...element.querySelectorAll("[data-cite]")].map((button) => {
    const citation = sources[button.dataset.cite];
    button.replaceWith(cite(citation));
    return citation;
  });
}
