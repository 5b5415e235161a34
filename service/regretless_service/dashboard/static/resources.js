// A bandit's outcomes, budgets and catalogue, where it has them.

import { h } from "./dom.js";
import { brief, count, number, percent } from "./format.js";
import { card, facts } from "./parts.js";

export function outcomes({ spec, stats }) {
  return spec.outcomes && card("Outcomes", "The recent mean for a decision",
    facts(Object.entries(stats.outcomes).map(([name, { recent, reported }]) => [
      [name, h("small", ` worth ${brief(spec.outcomes[name].worth)}`)],
      `${number(recent)} · ${count(reported)} reported`,
    ])),
    stats.unattributed_rewards > 0 && h("p.note", `${count(stats.unattributed_rewards)} rewards matched no decision.`));
}

export function limits({ stats: { budgets = {}, caps = {} } }) {
  const rows = [
    ...Object.entries(budgets).map(([name, each]) => (each.per_day
      ? meter(`${name}, today`, each.spent_today, each.per_day, number)
      : meter(`${name}, a decision`, each.spending, each.per_decision, number))),
    ...Object.entries(caps).map(([action, each]) => meter(action, each.share, each.max_share, percent)),
  ];
  return rows.length > 0 && card("Budgets and caps", "Spending against the limit", h("ul.meters", rows));
}

function meter(name, used, most, show) {
  const share = (used ?? 0) / most;
  return h("li", { class: share > 1.05 && "negative" },
    h("p", h("bdi.name", { title: name }, name), h("span.value", `${show(used)} of ${show(most)}`)),
    h("span.track", h("span.bar", { style: `width:${100 * Math.min(Math.max(share, 0), 1)}%` })));
}

export function catalogue({ stats: { catalogue: own } }) {
  return own && card("Catalogue", `${count(own.items)} items`, facts([
    ["Items ever shown", count(own.shown_items)],
    ["Items ever liked", count(own.liked_items)],
    ["Users with a history", count(own.subjects)],
    ["Their likes", count(own.interactions)],
  ]));
}
