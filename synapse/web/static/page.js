// The server renders the pages. This script calls the JSON API, and keeps #live up to date.

const token = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const split = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);
const live = byId("live");
const GONE = "The server has stopped or was restarted. Open the link that `synapse serve` printed last.";

function tell(text, bad = true) {
  byId("message").hidden = !text;
  byId("message").classList.toggle("bad", bad);
  byId("message").firstElementChild.textContent = text;
}

async function api(path, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`/api/${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) }).catch(() => null);
  if (!response || response.status === 401) throw new Error(GONE);
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

// Keeping the page up to date

// Changes only what differs, so that whatever the reader has opened, typed, selected or focused stays as it is.
function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
  if (node.matches("input") && node.value === node.defaultValue) node.value = fresh.defaultValue;
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value && name !== "open") node.setAttribute(name, value);
  let next = node.firstChild;
  const removeUpTo = (end) => {
    while (next !== end) {
      const old = next;
      next = next.nextSibling;
      old.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (child.id && match && match.id !== child.id) match = match.nextSibling;
    if (match?.nodeName === child.nodeName && match.id === child.id) {
      removeUpTo(match);
      next = match.nextSibling;
      morph(match, child);
    } else node.insertBefore(child, next);
  }
  removeUpTo(null);
}

const decisions = () => Object.fromEntries(all("[data-conflict]").map(({ dataset }) => [dataset.conflict, dataset.decision || null]));
let [shown, asked, timer, acting] = ["", 0, null, false];

function show(html) {
  const [before, phase] = [decisions(), live.dataset.phase];
  shown = html;
  morph(live, new DOMParser().parseFromString(html, "text/html").getElementById("live"));
  for (const [number, now] of Object.entries(decisions())) {
    if (!acting && number in before && before[number] !== now) {
      tell(`Conflict ${number} was changed elsewhere, and is now: ${now ?? "not decided"}`, false);
    }
  }
  if (live.dataset.phase !== phase) { // A result, a recheck or an error has arrived, and stands at the top.
    scrollTo(0, 0);
    live.querySelector("h1").focus({ preventScroll: true });
  }
  const news = live.dataset.news ?? "";
  if (byId("news").textContent !== news) byId("news").textContent = news;
  markEdits();
}

async function refresh() {
  const [mine, began] = [++asked, performance.now()];
  const response = await fetch(location.href).catch(() => null);
  const html = response && response.status !== 401 && (await response.text().catch(() => ""));
  if (mine !== asked) return;
  if (!html) tell(GONE);
  else if (html !== shown && html.includes('id="live"')) show(html);
  if (html && byId("message").firstElementChild.textContent === GONE) tell("");
  if (response?.status !== 401) watch(performance.now() - began);
}

// A page that is slow to draw is asked for less often.
function watch(took = 0) {
  for (const clock of all("[data-since]")) clock.textContent = `${Math.max(0, Math.floor(Date.now() / 1000 - clock.dataset.since))} s`;
  clearTimeout(timer);
  const pause = Number(live.dataset.poll);
  if (pause && !document.hidden) timer = setTimeout(refresh, Math.max(pause, 3 * took));
}

function setQuery(changes) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(changes)) value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
  history.replaceState(null, "", url);
}

// A session

const open = (session) => location.assign(`/sessions/${encodeURIComponent(session.name)}?token=${token}`);
let queue = Promise.resolve();

// Actions take turns, so that each sees the page as the one before left it.
function act(action, body = () => ({}), then = () => {}) {
  queue = queue.then(async () => {
    acting = true;
    tell("");
    try {
      const reply = await api(`sessions/${encodeURIComponent(live.dataset.session)}/${action}`, body());
      then(reply);
      if (reply.kept) tell(`You had edited the plan. That version is kept as ${reply.kept}`, false);
    } catch (error) {
      tell(error.message);
    }
    await refresh();
    acting = false;
  });
}

function decide(conflict, change) {
  const { conflict: number, own } = conflict.dataset;
  act("decide", () => ({ ...change, seen: { [number]: decisions()[number] } }), ({ result }) => {
    conflict.querySelector("form").reset();
    if (own && result.conflicts[number - 1].decision !== own) tell(`That replaced your own answer: ${own}`, false);
  });
}

const edited = (input) => input.value.trim() !== input.defaultValue;

function markEdits() {
  for (const form of all(".own")) form.classList.toggle("edited", edited(form.answer));
  const again = byId("again");
  if (again) byId("resume").textContent = edited(again.models) || edited(again.lead) ? "Go on with these models" : "Resume";
}

// The ticks may have moved since the page was drawn.
async function copy() {
  await refresh();
  if (!byId("copy")) return tell("The decisions have changed since this plan was written, so nothing was copied.");
  try {
    await navigator.clipboard.writeText(byId("copy").dataset.copy);
    byId("copy").textContent = byId("news").textContent = "Copied";
    setTimeout(() => byId("copy")?.replaceChildren("Copy the plan"), 2000);
  } catch {
    tell("The browser did not allow copying. The plan is in the session's folder, as plan.md.");
  }
}

function askWhy({ dismiss, point }) {
  const dialog = byId("dismissal");
  dialog.dataset.claim = dismiss;
  dialog.querySelector("p").textContent = point;
  dialog.querySelector("form").reset();
  dialog.showModal();
}

// Options, and the models on offer

const READERS = {
  text: String,
  int: Number,
  float: Number,
  bool: (text) => text === "true",
  list: (text) => split(text, ","),
  pairs: (text) => Object.fromEntries(split(text, "\n").map((line) => [line.split("=")[0].trim(), line.replace(/^[^=]*=?/, "").trim()])),
};
const filled = (form) => all("[data-kind]", form).filter((field) => field.value.trim());
const options = (form) => Object.fromEntries(filled(form).map((field) => [field.name, READERS[field.dataset.kind](field.value.trim())]));
let models;

// What follows the last comma narrows the offers, unless it is a whole name already.
async function offer() {
  if (!models) byId("offers").textContent = "Looking for models that work…";
  const names = await (models ??= api("models").catch(() => []));
  const chosen = byId("field-models").value.split(",").map((name) => name.trim());
  const typed = names.includes(chosen.at(-1)) || !edited(byId("field-models")) ? "" : chosen.pop().toLowerCase();
  const fitting = names.filter((name) => name.toLowerCase().includes(typed));
  const buttons = fitting.slice(0, 12).map((name) => {
    const pressed = chosen.includes(name);
    const value = (pressed ? chosen.filter((one) => one !== name) : [...chosen, name]).filter(Boolean).join(", ");
    return make("button", { type: "button", id: `offer-${name}`, className: "offer", textContent: name, ariaPressed: pressed, value });
  });
  const rest = fitting.length > 12 ? `Type to search ${fitting.length - 12} more.` : "";
  const focused = document.activeElement.id;
  byId("offers").replaceChildren(...buttons, names.length ? rest : "No working model was found. `synapse doctor` says why.");
  byId(focused)?.focus({ preventScroll: true });
}

// Starting a debate

const form = byId("start");
const DRAFT = `draft ${form?.dataset.follows}`;
const question = () => ({ ...options(form), problem: form.problem.value, follows: form.dataset.follows || null });
const typed = () => JSON.stringify(Object.fromEntries(new FormData(form)));
let [previewed, previewTimer] = [0, null];

function keep(key, text) {
  try {
    sessionStorage.setItem(key, text);
  } catch {} // A draft too long for the browser to store can still be sent.
}

async function preview() {
  const [mine, body] = [++previewed, question()];
  const line = (className) => (textContent) => make("p", { className, textContent });
  const lines = await api("estimate", { ...body, problem: body.problem.trim() ? body.problem : "…" }).then(
    ({ setup, estimate, warnings, notes }) =>
      [[...setup, `Estimate: ${estimate}`].map(line("plain")), warnings.map(line("flag")), notes.map(line(""))].flat(),
    (error) => [line("flag bad")(error.message)],
  );
  if (mine !== previewed) return;
  byId("preview").replaceChildren(...lines);
  byId("preview").ariaBusy = false;
}

function drafted(pause) {
  keep(DRAFT, typed());
  byId("about").textContent = form.recipe.selectedOptions[0].dataset.about;
  byId("preview").ariaBusy = true;
  previewed++;
  clearTimeout(previewTimer);
  previewTimer = setTimeout(preview, pause);
}

function restoreDraft() {
  const again = new URLSearchParams(location.search).has("again");
  for (const [name, value] of Object.entries(JSON.parse(sessionStorage.getItem(again ? "sent" : DRAFT) ?? "{}"))) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  if (form.recipe.selectedIndex < 0) form.recipe.selectedIndex = 0;
  setQuery({ again: "" });
  form.querySelector("details").open = filled(form.querySelector("details")).length > 0;
  byId("go").disabled = false;
  drafted(0);
}

async function start() {
  if (byId("go").disabled) return;
  byId("go").disabled = true;
  try {
    const session = await api("sessions", question());
    keep("sent", typed());
    for (const name of ["problem", "files", "base"]) form.elements[name].value = ""; // These belong to one question.
    keep(DRAFT, typed());
    open(session);
  } catch (error) {
    tell(error.message);
    byId("go").disabled = false;
  }
}

// What the reader does

document.addEventListener("click", (event) => {
  const { target } = event;
  const behind = target.closest("a[href^='#behind-conflict']");
  if (behind) for (const row of all(`[id^="row-${behind.hash.split("-").pop()}-"]`)) row.open = true;
  const button = target.closest("button");
  if (!button) return;
  if (event.detail > 1) return event.preventDefault(); // The second click of a double click may land on another button.
  const { post, option, leave, dismiss, restore, limit } = button.dataset;
  const conflict = button.closest("[data-conflict]");
  if (post) act(post);
  else if (option) decide(conflict, { picks: { [conflict.dataset.conflict]: Number(option) } });
  else if (leave) decide(conflict, { [leave]: [Number(conflict.dataset.conflict)] });
  else if (dismiss) askWhy(button.dataset);
  else if (restore) act("decide", () => ({ restore: [restore] }));
  else if (limit) search({ limit });
  else if (button.id === "copy") copy();
  else if (button.id === "all-quotes") {
    const opening = all(".row:not([open])").length > 0;
    for (const row of all(".row")) row.open = opening;
  } else if (button.matches(".offer")) {
    byId("field-models").value = button.value;
    byId("field-models").dispatchEvent(new Event("input", { bubbles: true }));
  } else if (button.closest("#message")) tell("");
  else if (button.closest("dialog") && button.type === "button") byId("dismissal").close();
});

function search(changes) {
  setQuery(changes);
  refresh();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const sent = event.target;
  const [conflict, dialog] = [sent.closest("[data-conflict]"), sent.closest("dialog")];
  if (sent === form) start();
  else if (dialog) {
    const dismiss = { [dialog.dataset.claim]: sent.why.value };
    dialog.close();
    act("decide", () => ({ dismiss }));
  } else if (conflict && edited(sent.answer)) {
    const [number, answer] = [Number(conflict.dataset.conflict), sent.answer.value.trim()];
    decide(conflict, answer ? { typed: { [number]: answer } } : { clear: [number] });
  } else if (sent.id === "again" && !acting) {
    const { models, ...rest } = options(sent);
    if (edited(sent.models)) act("rerun", () => ({ models, ...rest }), open);
    else if (edited(sent.lead)) act("rerun", () => rest, open);
    else act("resume", () => rest);
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "field-models") offer();
  if (target.form?.id === "search") search({ words: target.form.words.value, undecided: target.form.undecided.checked });
  else if (form) drafted(target === form.problem ? 900 : 300);
  else markEdits();
});
document.addEventListener("focusin", ({ target }) => target.id === "field-models" && offer());
document.addEventListener("toggle", ({ target }) => target.matches(":popover-open") && target.querySelector("button").focus(), true);
// The browser can point at an invalid field only if it is in view.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
form?.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
if (form) {
  restoreDraft();
  addEventListener("pageshow", ({ persisted }) => persisted && restoreDraft());
}
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("focus", refresh);
watch();
