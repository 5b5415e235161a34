// The overview of a model that learns from labels: its progressive measures.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { count, interval, number, percent, words } from "./format.js";
import { card, tiles } from "./parts.js";

const LOSSES = {
  binary: "Error rate",
  multiclass: "Error rate",
  multilabel: "Miss rate at 1",
  cost_sensitive: "Cost",
  regression: "Squared error",
  sequence: "Token error rate",
};

const PREFIX = "progressive_";

export function supervisedOverview({ spec, stats }) {
  const loss = LOSSES[spec.task] ?? "Loss";
  const points = stats.loss_history.map((point) => ({ x: point.learned, live: { estimate: point.loss } }));
  const others = Object.keys(stats).filter((name) => name.startsWith(PREFIX) && name !== "progressive_loss");
  const trivially = (name) => {
    const value = stats[name.replace(PREFIX, "trivial_")];
    return value == null ? "" : `trivial: ${number(value)}`;
  };
  return [
    stats.automation && automation(spec, stats),
    card("Progressive measures", "Each example is scored before it is learned, as a test set's would be",
      tiles([
        [loss, number(stats.recent_loss), "of late"],
        [loss, number(stats.progressive_loss), "since the start"],
        stats.trivial_loss != null && ["Trivial answer", number(stats.trivial_loss), stats.trivial_answer],
        ["Examples learned", count(stats.learned)],
        stats.labels != null && ["Labels", count(stats.labels)],
      ]),
      others.length > 0 && h("div.secondary",
        tiles(others.map((name) => [words(name.slice(PREFIX.length)), number(stats[name]), trivially(name)])))),
    points.length > 1 && card(`${loss} over time`, "By examples learned. Lower is better",
      chart({ label: `${loss} by examples learned`, unit: "examples", points, series: [{ id: "live", name: loss }] })),
  ];
}

function automation(spec, { automation: { share, share_lower, share_upper, accuracy, audits, ...ends }, pending }) {
  return card("Automation", `Estimated from ${count(audits)} random audits`, tiles([
    ["Automated", percent(share), interval({ lower: share_lower, upper: share_upper }, percent)],
    ["Of those, right", percent(accuracy), interval(ends, percent)],
    ["You asked for", percent(spec.accuracy)],
    ["Waiting for a person", count(pending)],
  ]));
}
