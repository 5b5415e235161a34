// The frame of the page: which model and tab the address names, the polling, and the API key.

import { apiKey, call, modelPath } from "./api.js";
import { banditOverview } from "./bandit.js";
import { decisions, loadDecisions } from "./decisions.js";
import { h, mount, redraw } from "./dom.js";
import { count } from "./format.js";
import { history, loadSnapshots, offerToForget } from "./history.js";
import { notice, prose } from "./parts.js";
import { playground } from "./playground.js";
import { stack } from "./stack.js";
import { supervisedOverview } from "./supervised.js";
import { isNew, loadFirstEvent, welcome } from "./welcome.js";
import { loadRuns, whatIf } from "./what_if.js";

const POLL_MILLISECONDS = 2000;
/** With no answer for so long, what is shown is no longer live. */
const SILENCE_MILLISECONDS = 2500;

/** A tab's `load`, if it has one, fetches what its `view` needs besides the model. */
const TABS = [
  { id: "", name: "Overview", view: overview, load: loadOverview },
  { id: "decisions", name: "Decisions", view: decisions, load: loadDecisions, banditsOnly: true },
  { id: "what-if", name: "What if", view: whatIf, load: loadRuns, banditsOnly: true },
  { id: "history", name: "History", view: history, load: loadSnapshots },
  { id: "playground", name: "Playground", view: playground },
  { id: "stack", name: "Stack", view: stack },
];

const state = { models: [], model: null, loaded: {}, problem: null, isLocked: false, isPaused: false, isSilent: false };
let timer;
let latest = 0;

/** `default`, unless the key is limited to other models. */
function firstModel() {
  const names = (state.models ?? []).map(({ name }) => name);
  return names.length && !names.includes("default") ? names[0] : "default";
}

function route() {
  const [, name, tab] = location.hash.split("/");
  return { name: name || firstModel(), tab: TABS.find(({ id }) => id === tab) ?? TABS[0] };
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const found = { problem: null };
  try {
    state.models = found.models = (await call("GET", "models")).models;
    found.model = await call("GET", modelPath(route().name));
    const tab = tabOf(found.model);
    if (tab.load) found.loaded = { generation: found.model.generation, [tab.id]: await tab.load(found.model) };
  } catch (problem) {
    found.problem = problem;
    if (problem.status === 404 && !found.model) found.model = null;
  }
  if (turn !== latest) return;
  const status = found.problem?.status;
  Object.assign(state, found, { isLocked: status === 401 || (status === 403 && !found.models) });
  if (!state.isLocked && !state.isPaused && !document.hidden) timer = setTimeout(refresh, POLL_MILLISECONDS);
  redraw();
}

function offers(model, tab) {
  return !tab.banditsOnly || model.spec.task === "bandit";
}

function tabOf(model) {
  return offers(model, route().tab) ? route().tab : TABS[0];
}

async function loadOverview(model) {
  if (model.spec.task !== "bandit") return {};
  return isNew(model) ? { first: await loadFirstEvent(model) } : { snapshots: await loadSnapshots(model) };
}

function overview(model, { first, snapshots = [] }) {
  const { spec, stats, refused_rewards: refused } = model;
  const hints = [...stats.hints, ...(refused?.hints ?? [])];
  const body = spec.task === "bandit" ? banditOverview : supervisedOverview;
  return [
    hints.map((hint) => notice("warning", `${hint.code} ${hint.outcome}`, hint.detail,
      hint.until && h("button", { onclick: () => offerToForget(model, hint) }, "Forget this period…"))),
    isNew(model) && (first || spec.task !== "bandit") ? welcome(model, first) : body(model, snapshots),
  ];
}

/** Any answer will do. It is a call of its own, since a view's may rightly take long. */
async function listen() {
  if (!state.isPaused && !document.hidden) {
    const isSilent = await call("GET", "healthz", undefined, SILENCE_MILLISECONDS).then(() => false, ({ status }) => !status);
    if (isSilent !== state.isSilent) {
      state.isSilent = isSilent;
      redraw();
    }
  }
  setTimeout(listen, POLL_MILLISECONDS / 2);
}

function page() {
  if (state.isLocked) return keyForm();
  const { name } = route();
  const model = state.model?.name === name ? state.model : null;
  document.title = `${name} · Regretless`;
  return h("div.frame", { key: "frame" },
    sidebar(name),
    h("main",
      h("header.heading", h("h1", name), model && badges(model), liveSwitch()),
      model && tabs(model, tabOf(model)),
      h("div.content",
        state.problem && notice("bad", "problem", complaint(state.problem, model)),
        model ? contentOf(model, tabOf(model)) : !state.problem && h("p.nothing", "Loading the model…"))));
}

function contentOf(model, tab) {
  if (!tab.load) return tab.view(model);
  const loaded = state.loaded.generation === model.generation && state.loaded[tab.id];
  return loaded ? tab.view(model, loaded, refresh) : h("p.nothing", "Loading…");
}

function complaint({ message }, model) {
  return `${model ? "What you see is out of date" : "This model cannot be shown"}: ${message}`;
}

function brand() {
  return h("p.brand", h("img", { src: "dashboard/icon.svg", alt: "", width: 24, height: 24 }), "Regretless");
}

function sidebar(current) {
  function lock() {
    apiKey.forget();
    location.reload();
  }
  return h("aside", brand(),
    h("nav", { "aria-label": "Models" }, h("h2", "Models"),
      h("ul", state.models.map(({ name, spec }) => h("li", { key: name },
        h("a", { href: `#/${name}`, title: name, "aria-current": name === current && "page" },
          h("span", name), h("small", spec.task.replace("_", "-"))))))),
    h("footer", h("a", { href: "docs" }, "API reference"),
      apiKey.get() && h("button.quiet", { onclick: lock }, "Forget key")));
}

function badges({ spec, stats }) {
  return h("p.badges", h("span.badge", spec.task.replace("_", "-")),
    h("span.badge", { class: spec.mode !== "online" && "unusual" }, spec.mode),
    h("span.note", `${count(stats.learned)} learned`));
}

function liveSwitch() {
  function onclick() {
    state.isPaused = !state.isPaused;
    redraw();
    refresh();
  }
  const status = state.isPaused ? "Paused" : state.isSilent || state.problem ? "Not live" : "Live";
  const title = state.isPaused ? "Resume updates" : "Pause updates";
  return h("button.quiet.pulse", { class: status === "Live" && "on", title, onclick }, status);
}

function tabs(model, current) {
  return h("nav.tabs", { "aria-label": "Views" }, TABS.filter((tab) => offers(model, tab)).map((tab) =>
    h("a", { href: `#/${model.name}/${tab.id}`, "aria-current": tab === current && "page" }, tab.name)));
}

function keyForm() {
  function onsubmit(event) {
    event.preventDefault();
    apiKey.set(event.target.elements.key.value.trim());
    refresh();
  }
  const field = { name: "key", type: "password", pattern: "[ -~]+", required: true, autofocus: true };
  return h("main.gate", { key: "gate" }, h("form.card", { onsubmit }, brand(),
    h("p.lead", prose("This server needs a key: `read` to look, or `admin` to act too.")),
    h("label", "API key", h("input", field)),
    apiKey.get() && notice("bad", "refusal", `Refused: ${state.problem.message}.`),
    h("button.primary", "Open the dashboard"),
    h("p.note", "The key stays in this tab, and is forgotten when you close it.")));
}

addEventListener("hashchange", () => {
  state.problem = state.isLocked ? state.problem : null;
  redraw();
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || state.isPaused || refresh());
mount(document.getElementById("app"), page);
listen();
refresh();
