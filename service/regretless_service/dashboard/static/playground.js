// Sends a real call to the model, and shows its answer and the same call as `curl`.

import { call, curl, modelPath } from "./api.js";
import { h, redraw } from "./dom.js";
import { json, number, percent } from "./format.js";
import { mistake } from "./mistakes.js";
import { bars, card, notice, snippet } from "./parts.js";
import { allowed, report, sample } from "./samples.js";
import { act, sessions } from "./sessions.js";

const NOTES = {
  predict: "A prediction changes nothing.",
  decide: "A deferred decision is logged, but teaches nothing unless you reward it.",
  learn: "This is the real model: it learns what you send.",
};

const sessionOf = sessions((model) => {
  const predict = json({ ...sample(model, "predict"), ...(model.spec.task === "bandit" && { defer: true }) });
  return { route: "predict", drafts: { predict, learn: json(sample(model, "learn")) }, result: null };
});

/** Open the playground on a body of `/predict`, without its id, so that it is decided anew. */
export function tryInPlayground(model, request) {
  const session = Object.assign(sessionOf(model), { route: "predict", result: null, news: null });
  const fields = Object.entries(request).filter(([name]) => !["event_id", "model"].includes(name));
  session.drafts.predict = json({ ...Object.fromEntries(fields), defer: true });
  location.hash = `#/${model.name}/playground`;
}

export function playground(model) {
  const session = sessionOf(model);
  const { route, drafts, result } = session;
  const path = modelPath(model.name, `/${route}`);
  const decides = route === "predict" && model.spec.task === "bandit";

  function onsubmit(event) {
    event.preventDefault();
    const sent = drafts[route];
    act(session, `${route} ${sent}`, async () => {
      session.result = await call("POST", path, sent).then(
        (answer) => ({ answer }),
        (problem) => ({ problem, sent, answer: problem.body }));
    });
  }
  function oninput({ target }) {
    drafts[route] = target.value;
    redraw();
  }
  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) onsubmit(event);
  }
  function choose(next) {
    Object.assign(session, { route: next, result: null, news: null });
    redraw();
  }

  return h("div.columns.halves", { key: "playground" },
    card("Request", NOTES[decides ? "decide" : route],
      h("form", { onsubmit },
        h("div.segments", { role: "group", "aria-label": "Route" }, Object.keys(drafts).map((each) =>
          h("button", { type: "button", "aria-pressed": `${each === route}`, onclick: () => choose(each) }, `/${each}`))),
        h("textarea", { "aria-label": "Request body", rows: 15, spellcheck: "false", value: drafts[route], oninput, onkeydown }),
        h("p.actions", h("button.primary", { "aria-busy": `${!!session.busy}` }, "Send"),
          h("span.note", "or Ctrl+Enter"))),
      h("details", h("summary", "As curl"), snippet(curl(path, drafts[route])))),
    card("Answer", null, h("div.answer", { "aria-live": "polite" },
      result
        ? [
          result.problem ? mistake(result.problem, result.sent) : summary(model, result.answer),
          session.news,
          result.answer && snippet(json(result.answer)),
        ]
        : h("p.nothing", "Send the request to see what the model answers."))));
}

function summary(model, answer) {
  const { action, ranking, labels, slots, status } = answer;
  if (status) return told("status", "The example", status);
  if (slots) {
    return slots.map((slot) => [
      h("p.lead", `Slot ${slot.id} got `, h("b", h("bdi", slot.action)), `, with a chance of ${percent(slot.probability)}.`),
      rewarding(model, answer, slot.id),
    ]);
  }
  if (ranking) {
    return [
      h("p.lead", "It chose ", h("b", h("bdi", action)), ". Each action's chance was:"),
      bars(ranking.slice(0, 10).map(({ id, probability }) =>
        ({ name: id, value: probability, label: percent(probability), muted: id !== action }))),
      rewarding(model, answer),
    ];
  }
  return labels?.[0]?.id != null &&
    bars(labels.slice(0, 10).map(({ id, score }) => ({ name: id, value: score, label: number(score) })));
}

function told(key, what, status) {
  return status === "accepted"
    ? notice("good", key, `${what}: accepted.`)
    : notice("warning", key, `${what}: ${status}. Nothing was learned from it.`);
}

function rewarding(model, { event_id }, slot) {
  const { spec } = model;
  const names = spec.outcomes ? Object.keys(spec.outcomes) : [undefined];
  const buttons = names.flatMap((name) => [...new Set([1, 0].map((each) => allowed(spec, each, name)))].map((value) => {
    const label = `${name ?? "Reward"} ${value}`;
    const onclick = () => act(sessionOf(model), `${event_id} ${slot} ${label}`, async () => {
      const body = { event_id, slot, ...report(spec, value, name) };
      const { status } = await call("POST", modelPath(model.name, "/reward"), body);
      return told("news", slot == null ? label : `Slot ${slot}, ${label}`, status);
    });
    return h("button", { onclick }, label);
  }));
  return h("p.actions", { role: "group", "aria-label": slot == null ? "Rewards" : `Rewards of slot ${slot}` }, buttons);
}
