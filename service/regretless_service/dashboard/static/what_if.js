// Replays of the log through other specs, and promoting one of them.

import { call, modelPath } from "./api.js";
import { intervalScale } from "./chart.js";
import { h, redraw } from "./dom.js";
import { count, interval, json, moment, number, percent, signed } from "./format.js";
import { card, notice, prose, snippet } from "./parts.js";

const SUGGESTION = json([{ explore: "epsilon_greedy" }, { explore: "thompson" }]);
const VERDICTS = { better: "Better", worse: "Worse", too_early: "Too early to tell", unsupported: "Logs cannot tell" };

/** By model. */
const sessions = new Map();

export async function loadRuns({ name }) {
  return (await call("GET", modelPath(name, "/evaluations"))).evaluations;
}

export function whatIf(model, runs, refresh) {
  if (!sessions.has(model.generation)) sessions.set(model.generation, { draft: SUGGESTION });
  const session = sessions.get(model.generation);

  /** Make one call at a time. `then` says what to tell of its answer. */
  async function act(method, path, body, then = () => null) {
    if (session.isBusy) return;
    Object.assign(session, { isBusy: true, news: null });
    redraw();
    session.news = await call(method, modelPath(model.name, path), body).then(then,
      (problem) => notice("bad", "news", problem.message));
    session.isBusy = false;
    redraw();
    refresh();
  }
  function onsubmit(event) {
    event.preventDefault();
    act("POST", "/evaluations", `{"candidates": ${session.draft}}`);
  }
  function promote(run, candidate) {
    if (!confirm(`Put this candidate in the place of "${model.name}"? A snapshot keeps the present model.`)) return;
    act("POST", `/evaluations/${run.id}/promote`, { candidate }, ({ snapshot }) => [
      notice("good", "news", `Promoted. The snapshot \`${snapshot}\` keeps the model that it replaced.`),
      h("p", h("button", { type: "button", onclick: () => rollBack(snapshot) }, "Roll back")),
    ]);
  }
  function rollBack(snapshot) {
    act("POST", `/snapshots/${snapshot}/rollback`, undefined, () => notice("good", "news", "Rolled back."));
  }
  function remove(run) {
    act("DELETE", `/evaluations/${run.id}`);
  }
  function oninput({ target }) {
    session.draft = target.value;
  }

  return [
    card("Would another spec have earned more?", "Replays the log through new models. Serving goes on as it is",
      h("form", { onsubmit },
        h("label", "Candidates, as a list of specs",
          h("textarea", { rows: 3, spellcheck: "false", value: session.draft, oninput })),
        h("p.actions", h("button.primary", { "aria-busy": `${!!session.isBusy}` }, "Replay the log")),
        session.news)),
    runs.map((run) => runCard(model, run, promote, remove)),
  ];
}

function runCard(model, run, promote, remove) {
  const { status, result } = run;
  return h("section.card.run", { key: run.id },
    h("header",
      h("h2", `Replay of ${moment(run.time)}`, result && h("span.note", ` over ${count(result.decisions)} decisions`)),
      h("button.quiet", { onclick: () => remove(run) }, status === "running" ? "Cancel" : "Delete")),
    status === "running" &&
      h("p.actions", h("progress", { value: run.progress, "aria-label": "Progress" }), percent(run.progress)),
    status === "failed" && notice("bad", "failure", `It failed: ${run.error}`),
    result && results(model, result, (position) => promote(run, position)));
}

function results(model, { logged, candidates }, promote) {
  const range = intervalScale([logged, ...candidates]);
  const estimate = (id, each) => [range(id, each),
    h("span.value", h("b", number(each.estimate)), h("small", interval(each)))];
  return h("ul.candidates",
    h("li", h("div", h("b", "The model as it ran")), estimate("random", logged)),
    candidates.map((each, position) => h("li",
      h("details", h("summary", h("b", differences(each.spec, model.spec))), snippet(json(each.spec))),
      estimate("live", each),
      h("p.actions", h("span.badge.toned", { class: each.verdict }, VERDICTS[each.verdict]),
        h("button", { onclick: () => promote(position) }, "Promote")),
      h("p.note", prose(each.detail), ` Gain ${interval(each.gain, signed)}. IPS ${number(each.ips)}, ` +
        `self-normalised ${number(each.snips)}, doubly robust ${number(each.doubly_robust)}. ` +
        `Effective sample size ${count(each.effective_sample_size)}.`))));
}

/** Names a candidate by where it departs from the model's present spec. */
function differences(spec, present) {
  const differs = (one, other) => JSON.stringify(one) !== JSON.stringify(other);
  const parts = Object.entries(spec).filter(([key, value]) => differs(value, present[key])).map(([key, value]) => {
    if (!value?.name) return `${key}: ${JSON.stringify(value)}`;
    if (value.name !== present[key]?.name) return `${key}: ${value.name}`;
    const changed = Object.keys(value).filter((name) => differs(value[name], present[key][name]));
    return changed.map((name) => `${key}.${name}: ${JSON.stringify(value[name])}`).join(", ");
  });
  return parts.filter(Boolean).join(", ") || "The present spec";
}
