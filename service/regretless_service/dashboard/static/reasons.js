// Why a visitor saw what they saw, in one plain sentence.

import { h } from "./dom.js";
import { duration, percent } from "./format.js";

export const REASONS = {
  best: ["best estimate", () => "it had the best estimate."],
  only: ["only choice", () => "it was the only action that could be chosen."],
  excluded: ["best left", (best) => [best, " scored higher, but the request excluded it. Of the rest, this had the best estimate."]],
  random: ["random try", (best, chance) => `it was a random try, with a chance of ${chance}. Such tries are how the model learns.`],
  uncertain: ["hopeful try", (best) => [best, " had the best estimate, but too little was known of this one to rule it out."]],
  capped: ["capped", (best) => [best, " had the best estimate, but it is capped, and was kept for visits where it gains more."]],
  budget: ["budget", (best) => [best, " had the best estimate, but would have taken too much of the budget."]],
  holdout: ["holdout", () => "this visitor is in the holdout, which always gets your baseline."],
  apprentice: ["apprentice", () => "the model was an apprentice, which always answers your baseline."],
  stopped: ["stopped", () => "the model was stopped for doing worse than its holdout, so everyone got your baseline."],
};

/** `isRepeat` says that it was asked for by the id of a later request, which got it again. */
export function why({ spec }, { action, best, reason, probability }, isRepeat) {
  const shown = h("b", h("bdi", action));
  const cause = REASONS[reason][1](h("bdi", best), percent(probability));
  return h("p.lead.why", isRepeat
    ? [shown, " was shown because decisions are sticky: this visitor had already seen it. It was first shown because ", cause]
    : [shown, " was shown because ", cause,
      spec.sticky_seconds > 0 && ` Decisions are sticky, so a visitor gets it again for ${duration(spec.sticky_seconds)}.`]);
}
