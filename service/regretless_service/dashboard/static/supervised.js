// The overview of a model that learns from labels: its progressive measures.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { count, number, words } from "./format.js";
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
