// Replays of the log through other specs, and promoting one of them.

import { call, modelPath } from "./api.js";
import { intervalScale } from "./chart.js";
import { h } from "./dom.js";
import { count, interval, json, moment, number, percent, signed } from "./format.js";
import { mistake } from "./mistakes.js";
import { card, notice, prose, snippet, verdictBadge } from "./parts.js";
import { act, sessions } from "./sessions.js";

const sessionOf = sessions(() => ({ draft: json([{ explore: "epsilon_greedy" }, { explore: "thompson" }]) }));

export async function loadRuns({ name }) {
  return (await call("GET", modelPath(name, "/evaluations"))).evaluations;
}

export function whatIf(model, runs, refresh) {
  const session = sessionOf(model);
  const send = (method, path, body, told = () => null, refused = undefined) =>
    act(session, `${method} ${path} ${JSON.stringify(body)}`, () =>
      call(method, modelPath(model.name, `/evaluations${path}`), body).then(told, refused)).then(refresh);

  function onsubmit(event) {
    event.preventDefault();
    const { draft } = session;
    send("POST", "", `{"candidates": ${draft}}`, undefined, (problem) => mistake(problem, draft, "candidates"));
  }
  function promote(run, candidate) {
    const question = `Put this candidate in the place of "${model.name}"? The model has learned ` +
      `${count(model.model_version)} examples. The candidate learned the ${count(run.result.learned)} that the log had, ` +
      "and will learn those since: all that is older is lost. A snapshot keeps the present model.";
    if (!confirm(question)) return;
    send("POST", `/${run.id}/promote`, { candidate }, ({ snapshot }) => [
      notice("good", "news", `Promoted. The snapshot \`${snapshot}\` keeps the model that it replaced.`),
      h("p", h("a", { href: `#/${model.name}/history` }, "To undo it, roll back in History")),
    ]);
  }
  function oninput({ target }) {
    session.draft = target.value;
  }

  return [
    card("Would another spec have earned more?", "Replays the log through new models. Serving goes on as it is",
      h("form", { onsubmit },
        h("label", "Candidates, as a list of specs",
          h("textarea", { rows: 3, spellcheck: "false", value: session.draft, oninput })),
        h("p.actions", h("button.primary", { "aria-busy": `${!!session.busy}` }, "Replay the log")),
        session.news)),
    runs.map((run) => runCard(model, run, promote, () => send("DELETE", `/${run.id}`))),
  ];
}

function runCard(model, run, promote, remove) {
  const { status, result } = run;
  return h("section.card.run", { key: run.id },
    h("header",
      h("h2", `Replay of ${moment(run.time)}`, result && h("span.note", ` over ${count(result.decisions)} decisions`)),
      h("button.quiet", { onclick: remove }, status === "running" ? "Cancel" : "Delete")),
    status === "running" &&
      h("p.actions", h("progress", { value: run.progress, "aria-label": "Progress" }), percent(run.progress)),
    status === "failed" && notice("bad", "failure", `It failed: ${run.error}`),
    result?.learned === 0 && notice("warning", "empty", "The log had nothing to replay, so there is nothing to promote."),
    result && results(model, result, (position) => promote(run, position)));
}

function results(model, { logged, candidates, learned }, promote) {
  const titles = names(candidates.map(({ spec }) => spec), model.spec);
  const range = intervalScale([logged, ...candidates]);
  const estimate = (id, each) => [range(id, each),
    h("span.value", h("b", number(each.estimate)), h("small", interval(each)))];
  return h("ul.candidates",
    h("li", h("div", h("b", "The model as it ran")), estimate("random", logged)),
    candidates.map((each, position) => h("li",
      h("details", h("summary", h("b", titles[position])), snippet(json(each.spec))),
      estimate("live", each),
      h("p.actions", verdictBadge(each.verdict),
        h("button", { onclick: () => promote(position), disabled: !learned }, "Promote")),
      h("p.note", prose(each.detail), ` Gain ${interval(each.gain, signed)}. IPS ${number(each.ips)}, ` +
        `self-normalised ${number(each.snips)}, doubly robust ${number(each.doubly_robust)}. ` +
        `Effective sample size ${count(each.effective_sample_size)}.`))));
}

/** Each value of a spec, by its dotted path. */
function leaves(value, path = "") {
  if (value?.constructor !== Object) return [[path, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, each]) => leaves(each, path ? `${path}.${key}` : key));
}

/** Names each candidate by where it departs from the present spec, and from the others with its layers. */
function names(specs, present) {
  const [now, ...all] = [present, ...specs].map((spec) => new Map(leaves(spec)));
  return all.map((own) => {
    const parts = [...own].filter(([path, value]) => {
      const layer = path.replace(/[^.]+$/, "name");
      if (path === layer) return now.get(path) !== value;
      const alike = [now, ...all].filter((other) => other.get(layer) === own.get(layer));
      return own.get(layer) === now.get(layer) ? now.get(path) !== value : alike.some((other) => other.get(path) !== value);
    });
    return parts.map(([path, value]) => `${path.replace(/\.name$/, "")}: ${value.replaceAll('"', "")}`).join(", ") || "The present spec";
  });
}
