// Calling the server, and keeping in sight what is under way and what has failed.

import { byId, setText } from "./dom.js";

const TIMEOUT = 30; // seconds for an answer; it doubles each time that it is not enough
const STATUS_TIME = 4000; // milliseconds for which a message stays

let timeout = TIMEOUT;
let statusTimer;
const running = new Map(); // by name: { controller, label }
const failed = new Map(); // by name: { message, retry }

/** Return the response. Without `isTimed`, the caller watches over the server itself. */
export async function send(path, { signal, isTimed = true, ...options } = {}) {
  const seconds = timeout;
  const timer = isTimed && AbortSignal.timeout(seconds * 1000);
  try {
    const signals = [signal, timer].filter(Boolean);
    const response = await fetch(path, { ...options, signal: AbortSignal.any(signals) });
    const body = await response.blob();
    if (response.ok) return body;
    const { error } = await body
      .text()
      .then(JSON.parse)
      .catch(() => ({}));
    throw new Refusal(error ?? `The server answered ${response.status}.`);
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof Refusal) throw error;
    if (!timer?.aborted)
      throw new Error("The server does not answer. Is manyways serve still running?");
    timeout = 2 * seconds;
    throw new Error(`The server took more than ${seconds} seconds. Retry waits longer.`);
  }
}

class Refusal extends Error {}

export const call = async (path, options) => JSON.parse(await (await send(path, options)).text());

/** Call one of the page's own routes. */
export async function ask(route, parameters, signal) {
  const whole = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const body = JSON.stringify({ ...parameters, api_key: byId("key").value }, whole);
  const headers = { "Content-Type": "application/json" };
  const answer = await call(`page/${route}`, { method: "POST", headers, body, signal });
  signal.throwIfAborted();
  return answer;
}

/** Run `work(signal, report)` in place of any that has this `name`. A `settled` event follows. */
export async function run(name, label, work) {
  stop(name); // the server then drops it from its queue
  const task = { controller: new AbortController(), label };
  const { signal } = task.controller;
  const report = (progress) => {
    task.label = progress;
    show();
  };
  running.set(name, task);
  show();
  try {
    await work(signal, report);
  } catch (error) {
    if (signal.aborted) return;
    failed.set(name, { message: error.message, retry: () => run(name, label, work) });
  }
  if (running.get(name) === task) running.delete(name);
  show();
  dispatchEvent(new Event("settled"));
}

export function stop(name) {
  running.get(name)?.controller.abort();
  running.delete(name);
  failed.delete(name);
  show();
}

export const isRunning = (name) => running.has(name);

export function say(message) {
  clearTimeout(statusTimer);
  byId("status").textContent = message;
  statusTimer = setTimeout(() => byId("status").replaceChildren(), STATUS_TIME);
}

function show() {
  const failure = [...failed.values()].at(-1);
  const label = [...running.values()].find((task) => task.label)?.label ?? "";
  byId("failure").hidden = !failure;
  setText(byId("error"), failure?.message ?? "");
  byId("progress").hidden = !label;
  setText(byId("progress-text"), label);
}

byId("retry").addEventListener("click", () => {
  for (const { retry } of [...failed.values()]) retry();
  byId("source").focus({ preventScroll: true }); // the button goes, and would take the focus along
});
