// What was done to a model, and the ways to undo it: snapshots, and forgetting a period.

import { call, modelPath } from "./api.js";
import { h } from "./dom.js";
import { count, moment } from "./format.js";
import { card, notice } from "./parts.js";
import { act, sessions } from "./sessions.js";
import { CHANGES, rewardByTime } from "./timeline.js";

const sessionOf = sessions(() => ({ name: "", from: "", to: "" }));

export async function loadSnapshots({ name }) {
  return (await call("GET", modelPath(name, "/snapshots"))).snapshots;
}

/** Open this view with a hint's period filled in. The fields have whole seconds, so it is widened to those. */
export function offerToForget(model, { since, until }) {
  const local = (time) => new Date(time - 60_000 * new Date(time).getTimezoneOffset()).toISOString().slice(0, 19);
  Object.assign(sessionOf(model), { from: local(since), to: local(until + 1000), news: null });
  location.hash = `#/${model.name}/history`;
}

/** Asks first. Gives the work to do, or false if the answer is no. */
export function rollBack(model, { name, time, model_version: version }) {
  const lost = count(Math.max(model.model_version - version, 0));
  const question = `Roll "${model.name}" back to ${moment(time)}? It loses what it has learned since, from ${lost} ` +
    "examples, and gets that time's layers and parameters. To keep the present model, take a snapshot first.";
  return confirm(question) &&
    (() => call("POST", modelPath(model.name, `/snapshots/${name}/rollback`)).then(() => notice("good", "news", "Rolled back.")));
}

export function history(model, snapshots, refresh) {
  const session = sessionOf(model);
  const run = (name, work) => work && act(session, name, work).then(refresh);
  const field = (name, more) => h("input", { value: session[name], required: true, oninput: ({ target }) => (session[name] = target.value), ...more });
  const submitting = (work) => (event) => {
    event.preventDefault();
    work();
  };

  function take() {
    run("take", () => call("PUT", modelPath(model.name, `/snapshots/${encodeURIComponent(session.name)}`))
      .then(({ name }) => notice("good", "news", `The snapshot \`${name}\` is taken.`)));
  }
  function forget() {
    const period = { from: Date.parse(session.from), to: Date.parse(session.to) };
    const question = `Forget ${moment(period.from)} to ${moment(period.to)}? "${model.name}" loses all that it learned ` +
      "from that period, and keeps the rest. A snapshot can undo this" +
      (model.spec.catalogue ? ", but for the likes that the period's rewards made." : ".");
    run("forget", confirm(question) && (() => call("POST", modelPath(model.name, "/forget"), period, Infinity).then(({ forgotten, snapshot }) =>
      notice("good", "news", `Forgot ${count(forgotten)} decisions and examples. Rolling back to \`${snapshot}\` undoes that.`))));
  }

  const button = (name, text) => h("button", { "aria-busy": `${session.busy === name}` }, text);
  return [
    session.news,
    rewardByTime(model, snapshots),
    h("div.columns.halves", { key: "history" },
      card("Snapshots", "The model as it was, newest first",
        h("form.inline", { onsubmit: submitting(take) },
          field("name", { "aria-label": "Name of a new snapshot", placeholder: "before-the-sale" }), button("take", "Take a snapshot")),
        h("ul.events", snapshots.toReversed().map((each) => h("li", { key: each.name },
          h("span.note", moment(each.time)),
          h("span", each.automatic ? "Automatic" : h("b", each.name), h("small", `${count(each.model_version)} learned`)),
          h("button", { onclick: () => run(each.name, rollBack(model, each)) }, "Roll back"))))),
      h("div.content",
        card("Forget a period", "In your time zone. It may take minutes",
          h("form.inline", { onsubmit: submitting(forget) },
            ["from", "to"].map((end) => h("label", end === "from" ? "From" : "To", field(end, { type: "datetime-local", step: 1 }))),
            button("forget", "Forget"))),
        card("Changes", "Newest first", h("ul.events", model.stats.changes.toReversed().map(change))))),
  ];
}

function change({ time, kind, changed }) {
  return h("li", h("span.note", moment(time)),
    h("span", h("b", CHANGES[kind]), changed.map(({ pointer, from, to }) =>
      h("small", `${pointer.slice(1).replaceAll("/", ".")}: ${JSON.stringify(from)} → ${JSON.stringify(to)}`))));
}
