// The files that go with the next question: a diff, a log or a traceback.

import { $, fill, h, icon, text } from "./dom.js";

const [picker, list] = [$("#attach-files"), $("#attachments")];
const [count, bytes] = [Number(picker.dataset.most), Number(picker.dataset.bytes)];
let files = [];

export function setUp() {
  $("#attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    add([...picker.files]);
    picker.value = ""; // or picking the same file again would do nothing
  });
}

export const chosen = () => files;

export function remove(some) {
  files = files.filter((file) => !some.includes(file));
  fill(list, files.map(row));
}

/** As the API takes them. Windows tools often save a log as UTF-16. */
export async function read(some) {
  const one = async (file) => {
    const data = new Uint8Array(await file.arrayBuffer());
    const encoding = { 255: "utf-16le", 254: "utf-16be" }[data[0]] ?? "utf-8";
    return { name: file.name, text: new TextDecoder(encoding).decode(data) };
  };
  return some.length ? Promise.all(some.map(one)) : undefined;
}

function add(more) {
  const all = [...files, ...more];
  const fits = all.length <= count && all.reduce((sum, file) => sum + file.size, 0) <= bytes;
  fill($("#composer-error"), !fits && text("chat.attach.limit", { most: count, size: bytes / 1e6 }));
  if (fits) fill(list, (files = all).map(row));
}

function row(file) {
  const click = () => {
    remove([file]);
    $("#attach").focus();
  };
  const button = { type: "button", "data-label": "chat.attach.remove", click };
  return h("li.badge", {}, file.name, h("button.quiet", button, icon("close")));
}
