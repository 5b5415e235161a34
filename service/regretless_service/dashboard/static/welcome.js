// What a model shows until it has been through its first calls.

import { curl } from "./api.js";
import { h } from "./dom.js";
import { json } from "./format.js";
import { snippet } from "./parts.js";
import { sample } from "./samples.js";

/** One open decision is the first step, after which the second must still be there to copy. */
export function isNew({ stats: { learned, decisions = 0, pending = 0 } }) {
  return !learned && decisions <= 1 && pending === decisions;
}

export function welcome(model) {
  const step = (title, route, more) =>
    h("li", h("h3", title), snippet(curl(route, json({ ...sample(model, route), ...more }))));
  const isBandit = model.spec.task === "bandit";
  const asking = ["Ask which action to take", model.stats.decisions > 0 && h("span.badge.toned.good", "Done")];
  return h("section.card.welcome", { key: "welcome" },
    h("h2", isBandit ? "Make the first decision" : "LogExamples the first example"),
    h("p.lead", "This model has learned nothing yet. Paste these into a terminal, or use the ",
      h("a", { href: `#/${model.name}/playground` }, "playground"), ". This page follows along."),
    h("ol.steps", isBandit
      ? [step(asking, "predict", { event_id: "first" }), step("Say how it went", "reward")]
      : [step("Send an example with its label", "learn"), step("Ask for a prediction", "predict")]),
    isBandit && h("p.note", "To watch one learn from simulated traffic, run ", h("code", "regretless demo"), "."));
}
