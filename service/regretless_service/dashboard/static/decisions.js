// A bandit's recent decisions, each with the features that move its score.

import { call, modelPath } from "./api.js";
import { h } from "./dom.js";
import { brief, json, moment, number, percent, signed } from "./format.js";
import { bars, card, facts, snippet } from "./parts.js";
import { tryInPlayground } from "./playground.js";

const COLUMNS = ["Time", "Action", "Chance", "Reward", "Strongest feature"];

/** The list stands still while a decision is open, or the pointer or the keyboard is in it. */
let held = null;

export async function loadDecisions({ name, generation }) {
  const inUse = document.querySelector(".decisions :is([open], :hover, :focus-visible)");
  if (!inUse || held?.generation !== generation) {
    held = { generation, ...(await call("GET", modelPath(name, "/decisions?limit=20&explain=true"))) };
  }
  return held.decisions;
}

export function decisions(model, list) {
  return card("Recent decisions", "The latest comes first. Open one to see why it was made",
    list.length
      ? h("div.decisions",
        h("div.row.note", { "aria-hidden": "true" }, COLUMNS.map((name) => h("span", name))),
        list.map((decision) => h("details", { key: decision.sequence },
          summary(decision), particulars(model, decision))))
      : h("p.nothing", "A decision appears here as soon as it is made."));
}

function summary({ time, action, probability, baseline, seen, reward, slots, explanation, request, status }) {
  const strongest = explanation?.features[0];
  return h("summary.row",
    h("span.note", moment(time)),
    h("span.name", h("b", h("bdi", action)),
      slots?.length > 1 && h("small", ` and ${slots.length - 1} more`),
      action === baseline && h("small", " baseline")),
    h("span", percent(probability)),
    h("span", h("span.reward", { class: reward > 0 && "earned" }, outcome(status, seen, reward))),
    h("span.name", strongest?.effect
      ? [h("bdi", field(strongest)), h("small", ` ${signed(strongest.effect)}`)]
      : h("small", request ? "none" : "erased")));
}

function outcome(status, seen, reward) {
  if (status === "open" && reward == null) return "waiting";
  if (!seen) return "unseen";
  return reward == null ? "dropped" : brief(reward);
}

function field({ name, of, value }) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return `${of === "action" ? "action's " : ""}${name} = ${text.slice(0, 120)}`;
}

function particulars(model, decision) {
  const { explanation, ranking, request, slots } = decision;
  const replay = () => tryInPlayground(model, request);
  return h("div.columns.particulars",
    h("div", h("h3", "What moves its score"),
      explanation?.features.length
        ? [
          bars(explanation.features.map((each) =>
            ({ name: field(each), value: each.effect, label: signed(each.effect) }))),
          h("p.note", `The model now scores it ${number(explanation.score)}. ` +
            "Each bar is how much of that goes when the field is left out."),
        ]
        : h("p.note", request ? "The request has no features to explain." : "The request was erased.")),
    h("div", h("h3", "Scores and chances at the time"),
      bars(ranking.slice(0, 8).map(({ id, score, probability }) => ({
        name: id, value: score, label: `${number(score)} · ${percent(probability)}`, muted: id !== decision.action,
      }))),
      slots && facts(slots.map((slot) =>
        [`Slot ${slot.id}`, `${slot.action} · ${percent(slot.probability)} · ${outcome(decision.status, slot.seen, slot.reward)}`]))),
    h("div", h("h3", "Request"), h("p.note", "Event ", h("bdi", decision.event_id)),
      request && [snippet(json(request)), h("p", h("button", { onclick: replay }, "Try in the playground"))]));
}
