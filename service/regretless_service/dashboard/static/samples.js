// A request that works for each task: what to ask, and the label that teaches it.

const TICKET = { features: { title: "Cannot log in after the update" } };

const SAMPLES = {
  bandit: [
    { features: { device: "phone", hour: 9 }, actions: ["news", "sports", "music"] },
    { action: "sports", probability: 0.5 },
  ],
  multilabel: [TICKET, { labels: ["login", "bug"] }],
  multiclass: [TICKET, { label: "accounts" }],
  cost_sensitive: [TICKET, { costs: { bot: 5, agent: 1 } }],
  binary: [TICKET, { label: true }],
  regression: [{ features: { rooms: 3, district: "harbour" } }, { label: 1250 }],
  sequence: [{ tokens: ["Fly", "to", "Lisbon"] }, { labels: ["O", "O", "B-city"] }],
};

/** The fields that report `value`, of the first outcome if the model names any. */
export function report({ outcomes }, value, name = Object.keys(outcomes ?? {})[0]) {
  return name ? { outcomes: { [name]: value } } : { reward: value };
}

/** A reward that the spec allows, as near to `value` as it can be. */
export function allowed({ outcomes, rewards }, value, name = Object.keys(outcomes ?? {})[0]) {
  const [low, high] = (name ? outcomes[name] : rewards).range ?? [value, value];
  return Math.min(Math.max(value, low), high);
}

/** The body of a call to `route`, which is `predict` or `learn`. */
export function sample({ spec, stats }, route) {
  const [question, label] = SAMPLES[spec.task];
  if (route === "predict") return stats.catalogue?.items ? { subject: "visitor-1" } : question;
  return { ...question, ...label, ...(spec.task === "bandit" && report(spec, allowed(spec, 1))) };
}
