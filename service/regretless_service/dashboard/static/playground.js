// Sends a real call to the model, and shows its answer and the same call as `curl`.

import { call, curl } from "./api.js";
import { h, redraw } from "./dom.js";
import { json, number, percent } from "./format.js";
import { bars, card, notice, snippet } from "./parts.js";
import { sample } from "./samples.js";

const NOTES = {
  predict: "A prediction changes nothing.",
  decide: "A deferred decision is logged, but teaches nothing unless you reward it.",
  learn: "This is the real model: it learns what you send.",
};

/** By model, so that a draft outlives a look at another tab. */
const sessions = new Map();

function sessionOf(model) {
  if (!sessions.has(model.generation)) {
    const deferred = model.spec.task === "bandit" ? { defer: true } : {};
    const drafts = {
      predict: json({ ...sample(model, "predict"), ...deferred }),
      learn: json(sample(model, "learn")),
    };
    sessions.set(model.generation, { route: "predict", drafts, result: null, isBusy: false });
  }
  return sessions.get(model.generation);
}

/** Open the playground on a body of `/predict`, without its id, so that it is decided anew. */
export function tryInPlayground(model, { event_id, ...body }) {
  const session = Object.assign(sessionOf(model), { route: "predict", result: null });
  session.drafts.predict = json({ model: model.name, ...body, defer: true });
  location.hash = `#/${model.name}/playground`;
}

export function playground(model) {
  const session = sessionOf(model);
  const { route, drafts, result } = session;
  const decides = route === "predict" && model.spec.task === "bandit";

  async function onsubmit(event) {
    event.preventDefault();
    if (session.isBusy) return;
    session.isBusy = true;
    redraw();
    const body = drafts[route];
    session.result = await call("POST", route, body).then(
      (answer) => ({ answer, model: JSON.parse(body).model }),
      (problem) => ({ problem, answer: problem.body }));
    session.isBusy = false;
    redraw();
  }
  function oninput({ target }) {
    drafts[route] = target.value;
    redraw();
  }
  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) onsubmit(event);
  }
  function choose(next) {
    Object.assign(session, { route: next, result: null });
    redraw();
  }

  return h("div.columns.halves", { key: "playground" },
    card("Request", NOTES[decides ? "decide" : route],
      h("form", { onsubmit },
        h("div.segments", { role: "group", "aria-label": "Route" }, Object.keys(drafts).map((each) =>
          h("button", { type: "button", "aria-pressed": `${each === route}`, onclick: () => choose(each) }, `/${each}`))),
        h("textarea", { "aria-label": "Request body", rows: 15, spellcheck: "false", value: drafts[route], oninput, onkeydown }),
        h("p.actions", h("button.primary", { "aria-busy": `${session.isBusy}` }, "Send"),
          h("span.note", "or Ctrl+Enter"))),
      h("details", h("summary", "As curl"), snippet(curl(route, drafts[route])))),
    card("Answer", null, h("div.answer", { "aria-live": "polite" },
      result ? answerOf(result) : h("p.nothing", "Send the request to see what the model answers."))));
}

function answerOf(result) {
  const { answer, problem } = result;
  const pointer = answer?.errors?.[0]?.pointer;
  return [
    problem
      ? notice("bad", "problem", `${problem.status || ""} ${problem.message}${pointer ? ` at \`${pointer}\`` : ""}`)
      : summary(result),
    answer && snippet(json(answer)),
  ];
}

function summary(result) {
  const { action, ranking, labels } = result.answer;
  if (ranking && action != null) {
    return [
      h("p.lead", "It chose ", h("b", h("bdi", action)), ". Each action's chance was:"),
      bars(ranking.slice(0, 10).map(({ id, probability }) =>
        ({ name: id, value: probability, label: percent(probability), muted: id !== action }))),
      rewarding(result),
    ];
  }
  return labels?.[0]?.id != null &&
    bars(labels.slice(0, 10).map(({ id, score }) => ({ name: id, value: score, label: number(score) })));
}

function rewarding(result) {
  async function send(reward) {
    const body = { model: result.model, event_id: result.answer.event_id, reward };
    result.outcome = await call("POST", "reward", body).then(
      ({ status }) => notice("good", "outcome", `Reward ${reward}: ${status}.`),
      (problem) => notice("bad", "outcome", problem.message));
    redraw();
  }
  return [
    h("p.actions", [1, 0].map((reward) => h("button", { onclick: () => send(reward) }, `Reward ${reward}`))),
    result.outcome,
  ];
}
