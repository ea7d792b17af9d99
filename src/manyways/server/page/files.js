// Translating the files that are dropped on the page or chosen.

import { byId, element } from "./dom.js";
import { call, send } from "./server.js";

const WATCH = 10_000; // milliseconds between asking whether the server still runs

/** `options` returns the languages and formality that a file is to get. */
export async function acceptFiles(options) {
  const take = (files) => [...files].forEach((file) => translate(file, options, element("li")));
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  byId("choose-file").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", ({ target }) => {
    take(target.files);
    target.value = ""; // or the same file could not be chosen again
  });
  addEventListener("dragover", (event) => {
    if (hasFiles(event)) event.preventDefault();
    byId("drop").hidden = !hasFiles(event);
  });
  addEventListener("dragleave", (event) => (byId("drop").hidden ||= !event.relatedTarget));
  addEventListener("drop", (event) => {
    byId("drop").hidden = true;
    if (!hasFiles(event)) return;
    event.preventDefault();
    take(event.dataTransfer.files);
  });
  byId("file").accept = (await call("frontend/settings")).supportedFilesFormat.join();
}

async function translate(file, options, row) {
  const controller = new AbortController();
  const button = (label, onclick) => element("button", { type: "button", onclick }, label);
  const show = (tone, ...children) => {
    const hadFocus = row.contains(document.activeElement);
    row.className = `card ${tone}`;
    row.replaceChildren(element("b", {}, file.name), ...children);
    if (hadFocus) row.querySelector("a, button").focus();
  };
  const close = () => {
    controller.abort();
    URL.revokeObjectURL(row.querySelector("a")?.href);
    row.remove();
  };
  show(
    "",
    element("span", { className: "spinner" }),
    element("p", {}, "Translating…"),
    button("Cancel", close),
  );
  if (!row.isConnected) byId("files").append(row);
  row.scrollIntoView({ block: "nearest" });

  // A large file may take any time, so the time-out is on the server's being there.
  const watch = setInterval(() => send("health").catch((error) => controller.abort(error)), WATCH);
  try {
    const { source, target, formality } = options();
    const { content, warnings } = await upload(
      file,
      { source, target, formality },
      controller.signal,
    );
    const download = file.name.replace(/(\.[^.]*)?$/, `.${target}$1`);
    const href = URL.createObjectURL(content);
    const link = element("a", { className: "button primary", href, download }, `Save ${download}`);
    show(
      "good",
      element("p", {}, "Translated."),
      link,
      button("Close", close),
      ...details(warnings),
    );
    link.click();
  } catch (error) {
    const retry = button("Retry", () => translate(file, options, row));
    show("error", element("p", { role: "alert" }, error.message), retry, button("Close", close));
  } finally {
    clearInterval(watch);
  }
}

async function upload(file, { source, target, formality }, signal) {
  // A browser reads only the version that it was given. Sending another fails as if the server had.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("This has changed since it was dropped, or is a folder. Drop the file again.");
  });
  const body = new FormData();
  const fields = { source: source ?? "auto", target, formality, api_key: byId("key").value, file };
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  const answer = await call("translate_file", { method: "POST", body, signal, isTimed: false });
  // Behind a proxy, the server does not know the address by which it is reached.
  const token = answer.translatedFileUrl.split("/").at(-1);
  return {
    content: await send(`download_file/${token}`, { signal }),
    warnings: answer.warnings ?? [],
  };
}

function details(warnings) {
  if (!warnings.length) return [];
  const summary = element(
    "summary",
    {},
    `${warnings.length} warning${warnings.length > 1 ? "s" : ""}`,
  );
  const list = element("ul", {}, ...warnings.map((warning) => element("li", {}, warning)));
  return [element("details", { className: "notice warning" }, summary, list)];
}
