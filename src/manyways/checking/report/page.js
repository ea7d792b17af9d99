// Filters and lists the pairs. Users' text only ever becomes text nodes.

const AT_A_TIME = 100;
const TONES = { divergent: "error", warned: "warning", passed: "accent" };

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const [form, list, more] = ["filters", "list", "more"].map(byId);
const filters = form.elements;
const shortcuts = document.querySelectorAll("[data-filter]");
let matches = [];

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Search ignores case, accents, vowel points and the kind of space.
function fold(text) {
  return text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase().replace(/\s+/g, " ");
}

function searchable(pair) {
  const text = ({ stretches }) =>
    stretches.map(([, head, omitted, tail]) => (omitted ? `${head}…${tail}` : head)).join("");
  const messages = pair.findings.map((finding) => finding.message);
  pair.folded ??= [pair.place, text(pair.source), text(pair.target), ...messages].map(fold);
  return pair.folded.join("\n");
}

function drawStretch([marked, head, omitted, tail, isCode]) {
  const label = `… ${counted(omitted, "character")} …`;
  const gap = omitted ? [element("span", { className: "gap", lang: "en", dir: "ltr" }, label)] : [];
  const properties = isCode ? { className: "inline-code", dir: "ltr", title: "Inline code" } : {};
  return element(marked ? "mark" : "span", properties, head, ...gap, tail);
}

function drawSegment(side, { lang, dir, stretches }) {
  const text = element("p", { className: side, lang, dir }, ...stretches.map(drawStretch));
  return element("div", { className: "side" }, element("span", { className: "code" }, lang), text);
}

// A finding has texts of its own only where the pair's marks are shared with other findings.
function drawFinding({ severity, reason, message, source, target }) {
  const { label, description } = data.reasons[reason];
  return element(
    "div",
    { className: `finding ${severity}` },
    element(
      "div",
      { className: "says" },
      element("b", { className: "tag" }, severity),
      element("bdi", { className: "message", dir: "ltr" }, message),
      element("span", { className: "note", title: description }, label),
    ),
    ...(source ? [drawSegment("own-source", source)] : []),
    ...(target ? [drawSegment("own-target", target)] : []),
  );
}

function drawPair(pair) {
  const tags = pair.status === "passed" ? ["passed"] : [];
  const unlisted = pair.unlisted ? [counted(pair.unlisted, "more finding")] : [];
  return element(
    "li",
    { className: TONES[pair.status], tabIndex: -1 },
    element(
      "div",
      { className: "about" },
      element("b", { className: "score", title: "Score" }, pair.score),
      ...tags.map((tag) => element("span", { className: "tag" }, tag)),
      element("bdi", { className: "place", dir: "ltr" }, pair.place),
    ),
    drawSegment("source", pair.source),
    drawSegment("target", pair.target),
    ...pair.findings.map(drawFinding),
    ...unlisted.map((text) => element("div", { className: "finding note" }, text)),
  );
}

function drawMore() {
  const drawn = list.childElementCount;
  list.append(...matches.slice(drawn, drawn + AT_A_TIME).map(drawPair));
  const left = matches.length - list.childElementCount;
  more.hidden = left === 0;
  more.textContent = `Show ${Math.min(left, AT_A_TIME)} more (${number(left)} to go)`;
  return list.children[drawn];
}

// How many pairs of the whole check fit the filters, where the totals can tell.
function countInCheck({ search, verdict, reason, file }) {
  if (search || (reason && file)) return undefined;
  const counts = reason ? data.reasons[reason] : file ? data.files[file] : data.total;
  const statuses = verdict ? verdict.split(" ") : Object.keys(data.total);
  return statuses.reduce((sum, status) => sum + counts[status], 0);
}

function describe(chosen) {
  const found = matches.length;
  const total = countInCheck(chosen);
  const noun = { divergent: "divergent pair", passed: "passed pair" }[chosen.verdict] ?? "pair";
  if (total > found) return `${number(found)} listed, of ${counted(total, noun)}`;
  const scope = total === undefined && byId("left-out") ? " among those listed" : "";
  return found ? counted(found, noun) + scope : `No ${noun}s match${scope}`;
}

function update() {
  const chosen = Object.fromEntries(new FormData(form));
  const { verdict, reason, file } = chosen;
  const search = fold(chosen.search).trim();
  matches = data.pairs.filter(
    (pair) =>
      (!verdict || verdict.includes(pair.status)) &&
      (!reason || pair.reasons.includes(reason)) &&
      (!file || pair.file === Number(file)) &&
      (!search || searchable(pair).includes(search)),
  );
  for (const button of shortcuts) {
    button.setAttribute("aria-pressed", chosen[button.dataset.filter] === button.value);
  }
  byId("status").textContent = describe({ ...chosen, search });
  list.replaceChildren();
  drawMore();
  // The filters stay in view far down the list, but a new list is read from its top.
  if (list.getBoundingClientRect().top < 0) byId("pairs").scrollIntoView();
}

// A count that is clicked shows the pairs it counted, so it clears the other filters.
function follow({ dataset, value }) {
  const again = filters[dataset.filter].value === value;
  form.reset();
  if (again) return;
  filters[dataset.filter].value = value;
  byId("pairs").focus({ preventScroll: true });
  byId("pairs").scrollIntoView();
}

for (const button of shortcuts) button.addEventListener("click", () => follow(button));
more.addEventListener("click", () => drawMore().focus());
form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update)); // the event comes before the change
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filters.search) return;
  event.preventDefault();
  filters.search.focus();
});
update();
