// A bandit's overview: does it work, what does it choose, and do its rewards arrive?

import { chart, intervalScale, legend } from "./chart.js";
import { h } from "./dom.js";
import { count, duration, interval, number, percent, signed } from "./format.js";
import { bars, card, facts, prose } from "./parts.js";

const POLICIES = [
  { id: "live", name: "Model", meaning: "as it ran" },
  { id: "baseline", name: "Baseline", meaning: "your first action" },
  { id: "random", name: "Random", meaning: "any action" },
];

const VERDICTS = {
  better: ["↑", "Better than your baseline"],
  worse: ["↓", "Worse than your baseline"],
  too_early: ["?", "Too early to tell"],
  unsupported: ["–", "These logs cannot tell"],
};

const SHOWN_ACTIONS = 8;

export function banditOverview(model) {
  const { evaluation } = model.stats;
  return [
    verdict(model),
    evaluation.history.length > 1 && rewardOverTime(evaluation),
    h("div.columns", { key: "traffic" }, shares(model.stats), join(model), delays(model)),
  ];
}

function verdict({ spec, stats }) {
  const { evaluation, agreement } = stats;
  const { decisions, gain, confidence } = evaluation;
  const [mark, headline] = VERDICTS[evaluation.verdict];
  const range = intervalScale(POLICIES.map(({ id }) => evaluation[id]));
  const window = duration(spec.rewards.window_seconds);
  return h("section.card.verdict", { key: "verdict", class: evaluation.verdict, "aria-label": "Verdict" },
    h("div",
      h("h2", { "aria-live": "polite" }, h("span.mark", { "aria-hidden": "true" }, mark), headline),
      h("p.lead", finding(evaluation)),
      agreement != null &&
        h("p.lead", "It agrees with the baseline in ", h("b", percent(agreement)), " of recent decisions."),
      h("p.note", decisions
        ? `Gain ${interval(gain, signed)}, at ${count(100 * confidence)}% confidence over ` +
          `${count(decisions)} decisions.`
        : spec.mode !== "apprentice" && `A decision counts once its reward window of ${window} has ended.`)),
    decisions > 0 && h("ul.policies", POLICIES.map(({ id, name, meaning }) => h("li",
      h("span", h("span.series", { class: id }, name), h("small", meaning)),
      range(id, evaluation[id]),
      h("span.value", h("b", number(evaluation[id].estimate)), h("small", interval(evaluation[id])))))));
}

function finding({ verdict, detail, decisions, gain, baseline }) {
  if (verdict === "too_early") {
    if (!decisions) return "No decision has been counted yet.";
    const isRarelyTried = decisions >= 1000 && baseline.effective_sample_size < decisions / 50;
    return prose(isRarelyTried
      ? "The baseline is rarely tried, so little is known of it. For a verdict sooner, raise the explorer's `floor` or `epsilon`."
      : "The difference from your baseline could still be chance.");
  }
  if (verdict === "unsupported" || gain.estimate == null) return prose(detail);
  return ["It earns ", h("b", number(Math.abs(gain.estimate))), verdict === "better" ? " more" : " less",
    " reward per decision than always taking your first action would have."];
}

function rewardOverTime({ history }) {
  const points = history.map((point) => ({ ...point, x: point.decisions }));
  return card("Reward over time", ["Mean of all decisions so far, with bands that hold however often you look", legend(POLICIES)],
    chart({ label: "Mean reward by decisions made", unit: "decisions", points, series: POLICIES }));
}

function shares({ action_shares: all }) {
  const shown = all.slice(0, all.length > SHOWN_ACTIONS ? SHOWN_ACTIONS - 1 : SHOWN_ACTIONS);
  const rows = shown.map(({ id, share }) => ({ name: id, value: share, label: percent(share) }));
  const rest = 1 - shown.reduce((sum, { share }) => sum + share, 0);
  if (shown.length < all.length) rows.push({ name: "all others", value: rest, label: percent(rest), muted: true });
  return card("Actions", "Share of recent choices",
    rows.length ? bars(rows) : h("p.nothing", "No decision has closed yet."));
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
  const window = spec.rewards.window_seconds;
  const total = all.reduce((sum, { rewards }) => sum + rewards, 0);
  const last = all.findLastIndex(({ rewards }) => rewards > 0);
  const first = all.findIndex(({ rewards }) => rewards > 0);
  const rows = all.map(({ up_to_seconds: end, rewards }, position) => ({
    name: span(all[position - 1]?.up_to_seconds, end),
    value: rewards,
    label: percent(rewards / total),
  })).slice(first, last + 1);
  return card("Reward delays", `The window is ${duration(window)}`,
    total ? bars(rows) : h("p.nothing", "No rewarded decision has closed yet."));
}

function span(start, end) {
  if (start == null) return `under ${duration(end)}`;
  return end == null ? `over ${duration(start)}` : `${duration(start)} to ${duration(end)}`;
}
