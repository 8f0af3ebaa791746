// An answer as Markdown, with all that its next reader needs in order to weigh it.

import { said, t } from "./i18n.js";
import { label } from "./source.js";
import { tally } from "./verdict.js";

const code = (name) => `\`${name}\``;
const listed = (key, names) => names.length > 0 && `${t(key)} ${names.map(code).join(", ")}`;

function checks(verdict) {
  const { name, counts, reasons } = tally(verdict);
  const summary = [`**${t(`verdict.${name}`)}**`, ...counts.map((each) => t(...each))];
  return [
    [...summary, ...reasons.map(said)].join(" · "),
    listed("verdict.unverified", verdict.unverified),
    listed("verdict.unknown", verdict.unknown_names),
  ];
}

function origin(repo, { commit, revision }) {
  const key = revision ? "copy.revision" : commit ? "copy.commit" : "copy.no_commit";
  return t(key, { repo: code(repo), commit: code(revision ?? commit?.slice(0, 12)) });
}

/** `notes` is missing if the run could not be read. Gives whether the browser allowed it. */
export async function copyAnswer(repo, result) {
  const { query, reply, answer, verdict, partial, notes, sources } = result;
  const about = [
    ...(verdict ? checks(verdict) : [`**${t("verdict.unchecked")}**`]),
    partial && `**${t("chat.partial")}**`,
    listed("copy.stale", sources.filter((each) => each.stale).map(label)),
    ...(notes?.map(said) ?? [t("copy.no_run")]),
    origin(repo, result),
  ];
  const asked = [query, reply].filter(Boolean).join("\n\n").replace(/^/gm, "> ");
  const lines = about.filter(Boolean).map((line) => `- ${line}`);
  try {
    await navigator.clipboard.writeText(`${asked}\n\n${answer}\n\n---\n\n${lines.join("\n")}\n`);
    return true;
  } catch {
    return false; // as over plain HTTP beyond loopback, where there is no clipboard
  }
}
