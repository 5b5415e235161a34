// What a holdout shows: the lift in all, by outcome and by segment.

import { call, modelPath } from "./api.js";
import { intervalScale } from "./chart.js";
import { h } from "./dom.js";
import { count, duration, interval, moment, number, signedPercent } from "./format.js";
import { card, facts, notice, verdictBadge, verdictCard } from "./parts.js";
import { act, sessions } from "./sessions.js";

const sessionOf = sessions(() => ({}));

export function liftVerdict(model) {
  const { lift, reward_by_time: periods } = model.stats;
  const { relative, groups, needed, since } = lift;
  const subjects = groups.model.subjects + groups.holdout.subjects;
  const seconds = ((periods.at(-1)?.time ?? since) - since) / 1000;
  const baseline = model.spec.catalogue ? "your baseline, or the most popular items" : "your first action";
  return verdictCard(lift.verdict,
    [
      h("p.lead", relative.lower == null
        ? lift.detail
        : ["It earns ", h("b", signedPercent(relative.estimate)), ` for each user (${interval(relative, signedPercent)}), `,
          `against a holdout that gets ${baseline}.`]),
      needed > 0 && h("p.lead", "A verdict takes about ", h("b", count(needed)), " more users",
        seconds > 0 && `, or ${duration((seconds * needed) / subjects)} at this rate`, "."),
      h("p.note", `At ${count(100 * lift.confidence)}% confidence, however often you look. Since ${moment(since)}.`),
      lift.stopped && resuming(model),
    ],
    facts([["Model", "live", groups.model], ["Holdout", "baseline", groups.holdout]].map(([name, id, group]) =>
      [h("span.series", { class: id }, name), `${number(group.mean)} for each of ${count(group.subjects)} users`])));
}

function resuming(model) {
  const session = sessionOf(model);
  function onclick() {
    if (!confirm("Let the model decide again? The present comparison with the holdout is lost, and a new one begins.")) return;
    act(session, "resume", () =>
      call("POST", modelPath(model.name, "/holdout/resume")).then(() => notice("good", "news", "Resumed.")));
  }
  return [h("p", h("button", { onclick }, "Resume")), session.news];
}

export function liftParts({ spec, stats: { lift } }) {
  return [
    spec.outcomes && findings("Lift by outcome", Object.entries(lift.outcomes)),
    Object.entries(lift.segments).map(([field, values]) => findings(`Lift by ${field}`, Object.entries(values))),
  ];
}

function findings(title, named) {
  const range = intervalScale(named.map(([, each]) => each.relative));
  return named.length > 0 && card(title, "Against the holdout",
    h("ul.findings", named.map(([name, { relative, verdict, needed }]) => h("li",
      h("bdi.name", { title: name }, name),
      range("live", relative),
      h("span.value", h("b", signedPercent(relative.estimate)), h("small", interval(relative, signedPercent))),
      h("span.value", verdictBadge(verdict), needed > 0 && h("small", `${count(needed)} more users`))))));
}
