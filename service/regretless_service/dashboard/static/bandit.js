// A bandit's overview: does it work, what does it choose, and do its rewards arrive?

import { chart, intervalScale, legend } from "./chart.js";
import { h } from "./dom.js";
import { count, duration, interval, number, percent, signed, signedPercent } from "./format.js";
import { liftParts, liftVerdict } from "./lift.js";
import { bars, card, facts, prose, verdictCard } from "./parts.js";
import { catalogue, limits, outcomes } from "./resources.js";
import { marksOf, rewardByTime } from "./timeline.js";

const POLICIES = [
  { id: "live", name: "Model", meaning: "as it ran" },
  { id: "baseline", name: "Baseline", meaning: "your first action" },
  { id: "random", name: "Random", meaning: "any action" },
];

const SHOWN_ACTIONS = 8;

export function banditOverview(model, snapshots) {
  const { evaluation, lift } = model.stats;
  return [
    lift ? liftVerdict(model) : verdict(model),
    lift || evaluation.history.length < 2 ? rewardByTime(model, snapshots) : rewardSoFar(model, snapshots),
    lift && liftParts(model),
    h("div.columns", { key: "traffic" },
      shares(model.stats), join(model), delays(model), outcomes(model), limits(model), catalogue(model)),
  ];
}

function verdict({ spec, stats }) {
  const { evaluation, agreement } = stats;
  const { decisions, gain, confidence } = evaluation;
  const range = intervalScale(POLICIES.map(({ id }) => evaluation[id]));
  return verdictCard(evaluation.verdict,
    [
      h("p.lead", finding(evaluation)),
      agreement != null &&
        h("p.lead", "It agrees with the baseline in ", h("b", percent(agreement)), " of recent decisions."),
      h("p.note", decisions
        ? `Gain ${interval(gain, signed)} a decision, at ${count(100 * confidence)}% confidence over ` +
          `${count(decisions)} decisions.`
        : spec.mode !== "apprentice" && `A decision counts once its reward window of ${duration(windowOf(spec))} has ended.`),
    ],
    decisions > 0 && h("ul.policies", POLICIES.map(({ id, name, meaning }) => h("li",
      h("span", h("span.series", { class: id }, name), h("small", meaning)),
      range(id, evaluation[id]),
      h("span.value", h("b", number(evaluation[id].estimate)), h("small", interval(evaluation[id])))))));
}

function finding({ verdict, detail, decisions, gain, live, baseline }) {
  if (verdict === "too_early" && !decisions) return "No decision has been counted yet.";
  if (!["better", "worse"].includes(verdict) || gain.estimate == null) return prose(detail);
  const against = " than always taking your first action would have";
  const direction = verdict === "better" ? " more" : " less";
  if (!(baseline.estimate > 0 && live.estimate > 0)) {
    return ["It earns ", h("b", number(Math.abs(gain.estimate))), direction, " a decision", against, "."];
  }
  // The baseline earns what the model did, less the gain. So each end of the gain gives one of the ratio.
  const ratio = (value) => value / (live.estimate - value);
  const ends = gain.upper < live.estimate
    ? interval({ lower: ratio(gain.lower), upper: ratio(gain.upper) }, signedPercent)
    : `at least ${signedPercent(ratio(gain.lower))}`;
  return ["It earns ", h("b", percent(Math.abs(live.estimate / baseline.estimate - 1))), direction, against, ` (${ends}).`];
}

function rewardSoFar(model, snapshots) {
  const points = model.stats.evaluation.history.map((point) => ({ ...point, x: point.decisions }));
  const marks = marksOf(model, snapshots).filter(({ time }) => time >= points[0].time)
    .map((mark) => ({ ...mark, x: (points.find(({ time }) => time >= mark.time) ?? points.at(-1)).x }));
  return card("Reward over time", ["Mean of all decisions so far, with bands that hold however often you look", legend(POLICIES)],
    chart({ label: "Mean reward by decisions made", unit: "decisions", points, series: POLICIES, marks }));
}

function windowOf({ outcomes: named, rewards }) {
  return Math.max(...Object.values(named ?? { rewards }).map((each) => each.window_seconds));
}

function shares({ action_shares: all }) {
  const shown = all.slice(0, all.length > SHOWN_ACTIONS ? SHOWN_ACTIONS - 1 : SHOWN_ACTIONS);
  const rows = shown.map(({ id, share }) => ({ name: id, value: share, label: percent(share) }));
  const rest = 1 - shown.reduce((sum, { share }) => sum + share, 0);
  if (shown.length < all.length) rows.push({ name: "all others", value: rest, label: percent(rest), muted: true });
  return card("Actions", "Share of recent decisions",
    rows.length ? bars(rows) : h("p.nothing", "No decision has been made yet."));
}

function join({ stats, refused_rewards: refused }) {
  const states = [["rewarded", "Rewarded"], ["pending", "Window still open"], ["expired", "Closed with no reward"]];
  return card("Join rate", `Of ${count(stats.decisions)} decisions`,
    h("p.figure", percent(stats.join_rate), h("span.note", " have a reward")),
    h("div.split", { "aria-hidden": "true" },
      states.map(([id]) => stats[id] > 0 && h("span", { class: id, style: `flex-grow:${stats[id]}` }))),
    facts([
      ...states.map(([id, name]) => [h("span.series", { class: id }, name), count(stats[id])]),
      stats.cancelled > 0 && ["Cancelled", count(stats.cancelled)],
      ["Rewards too late", count(refused.late)],
      ["Rewards with unknown ids", count(refused.unknown)],
    ]));
}

function delays({ spec, stats }) {
  const all = stats.reward_delays;
  const total = all.reduce((sum, { rewards }) => sum + rewards, 0);
  const last = all.findLastIndex(({ rewards }) => rewards > 0);
  const first = all.findIndex(({ rewards }) => rewards > 0);
  const rows = all.map(({ up_to_seconds: end, rewards }, position) => ({
    name: span(all[position - 1]?.up_to_seconds, end),
    value: rewards,
    label: percent(rewards / total),
  })).slice(first, last + 1);
  return card("Reward delays", `The window is ${duration(windowOf(spec))}`,
    total ? bars(rows) : h("p.nothing", "No rewarded decision has closed yet."));
}

function span(start, end) {
  if (start == null) return `under ${duration(end)}`;
  return end == null ? `over ${duration(start)}` : `${duration(start)} to ${duration(end)}`;
}
