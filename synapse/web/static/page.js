// The server renders the pages. This script calls the JSON API, and keeps #live up to date.

const token = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const GONE = "The server does not answer. If it was restarted, open the new link that it printed.";

let shown = byId("live").outerHTML;
let asked = 0;
let timer;

function complain(text) {
  byId("trouble").hidden = !text;
  byId("trouble").firstElementChild.textContent = text;
}

async function post(path, body = {}) {
  complain("");
  try {
    const response = await fetch(`/api/sessions${path}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    const reply = await response.json().catch(() => ({ error: response.statusText }));
    if (response.ok) return reply;
    complain(reply.error);
  } catch {
    complain(GONE);
  }
}

async function act(action, body) {
  await post(`/${encodeURIComponent(byId("live").dataset.session)}/${action}`, body);
  await refresh();
}

function expand(button, open) {
  button.setAttribute("aria-expanded", open);
  const quotes = byId(button.getAttribute("aria-controls"));
  if (quotes) quotes.hidden = !open;
}

// What the reader has opened, typed or focused stays as it is.
function replace(fresh) {
  const focused = document.activeElement.id;
  const open = all("#live details[open]");
  const expanded = all("#live [aria-expanded=true]");
  const typed = all("#live input").filter((input) => input.value !== input.defaultValue);
  byId("live").replaceWith(fresh);
  for (const { id } of open) byId(id)?.setAttribute("open", "");
  for (const { id } of expanded) if (byId(id)) expand(byId(id), true);
  for (const { id, value } of typed) if (byId(id)) byId(id).value = value;
  byId(focused)?.focus({ preventScroll: true });
  const news = fresh.dataset.news ?? "";
  if (byId("news").textContent !== news) byId("news").textContent = news;
}

async function refresh() {
  const mine = ++asked;
  try {
    const html = await (await fetch(location.href)).text();
    if (mine !== asked) return;
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
    if (fresh.outerHTML !== shown) {
      shown = fresh.outerHTML;
      replace(fresh);
    }
    if (byId("trouble").firstElementChild.textContent === GONE) complain("");
  } catch {
    complain(GONE);
  }
  watch();
}

function watch() {
  for (const clock of all("[data-since]")) {
    clock.textContent = `${Math.max(0, Math.floor(Date.now() / 1000 - clock.dataset.since))} s`;
  }
  clearTimeout(timer);
  const pause = Number(byId("live").dataset.poll);
  if (pause && !document.hidden) timer = setTimeout(refresh, pause);
}

async function start(form) {
  const { problem, recipe, reads, models, rounds, base, files } = Object.fromEntries(new FormData(form));
  const list = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);
  const button = form.querySelector("button");
  if (button.disabled) return;
  button.disabled = true;
  const session = await post("", {
    problem,
    recipe: form.recipe.selectedOptions[0].defaultSelected ? null : recipe, // front matter may name another
    models: list(models),
    files: list(files),
    rounds: rounds ? Number(rounds) : null,
    base: base.trim() || null,
    dir: reads === "project" ? "." : null,
    general: reads === "nothing",
  });
  if (session) location.assign(`/sessions/${encodeURIComponent(session.name)}?token=${token}`);
  else button.disabled = false;
}

async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = byId("news").textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy the plan"), 2000);
  } catch {
    complain("The browser did not allow copying. The plan is in the session's folder, as plan.md.");
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const { post: action, conflict, option } = button.dataset;
  const open = button.getAttribute("aria-expanded") === "false";
  if (action) act(action, conflict ? { picks: { [conflict]: Number(option) } } : {});
  else if (button.id === "copy") copy(button);
  else if (button.id === "all-quotes") all("[aria-expanded]").forEach((one) => expand(one, open));
  else if (button.hasAttribute("aria-controls")) expand(button, open);
  else if (button.closest("#trouble")) complain("");
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.id === "start") start(form);
  else act("decide", { picks: { [form.dataset.conflict]: form.answer.value } });
});

if (byId("start")) {
  const form = byId("start");
  const describe = () => {
    const { about, reads } = form.recipe.selectedOptions[0].dataset;
    byId("about").textContent = about;
    form.reads.options[0].textContent = `${reads} (default)`;
  };
  form.recipe.addEventListener("change", describe);
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  addEventListener("pageshow", () => {
    form.querySelector("button").disabled = false;
    describe();
  });
  describe();
}
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("focus", refresh);
watch();
