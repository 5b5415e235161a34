// A bandit's reward by the clock, with what was done to the model marked on it.

import { chart, legend } from "./chart.js";
import { card } from "./parts.js";

export const CHANGES = {
  creation: "Created",
  spec: "Spec changed",
  reset: "Reset",
  upload: "Replaced by a file",
  rollback: "Rolled back",
  promotion: "Candidate promoted",
  forgetting: "Period forgotten",
  labels: "Labels changed",
  resumption: "Resumed",
};

const GROUPS = [{ id: "live", name: "Model" }, { id: "baseline", name: "Holdout" }];

export function marksOf({ stats }, snapshots) {
  return [
    ...stats.changes.filter(({ kind }) => kind !== "creation").map(({ time, kind }) => ({ time, name: CHANGES[kind] })),
    ...snapshots.filter(({ automatic }) => !automatic).map(({ time, name }) => ({ time, name: `Snapshot ${name}`, isSnapshot: true })),
  ];
}

export function rewardByTime(model, snapshots) {
  const all = model.stats.reward_by_time ?? [];
  const periods = all.length > 10 ? all.slice(0, -1) : all; // The last has only just begun.
  if (periods.length < 2) return null;
  const [start, end] = [periods[0].time, periods.at(-1).time];
  const points = periods.map(({ time, model: own, holdout }) =>
    ({ x: time - start, time, live: { estimate: own.reward }, baseline: { estimate: holdout.reward } }));
  const marks = marksOf(model, snapshots).filter(({ time }) => time >= start)
    .map((mark) => ({ ...mark, x: Math.min(mark.time, end) - start }));
  const series = GROUPS.slice(0, model.spec.holdout ? 2 : 1);
  return card("Reward over time", ["Mean for a decision, by when it was made. The latest may yet get rewards", legend(series)],
    chart({ label: "Mean reward by time", points, series, marks }));
}
