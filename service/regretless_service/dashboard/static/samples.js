// A request that works for each task: what to ask, and the label that teaches it.

const TICKET = { features: { title: "Cannot log in after the update" } };

const SAMPLES = {
  bandit: [
    { features: { device: "phone", hour: 9 }, actions: ["news", "sports", "music"] },
    { action: "sports", probability: 0.5, reward: 1 },
  ],
  multilabel: [TICKET, { labels: ["login", "bug"] }],
  multiclass: [TICKET, { label: "accounts" }],
  cost_sensitive: [TICKET, { costs: { bot: 5, agent: 1 } }],
  binary: [TICKET, { label: true }],
  regression: [{ features: { rooms: 3, district: "harbour" } }, { label: 1250 }],
  sequence: [{ tokens: ["Fly", "to", "Lisbon"] }, { labels: ["O", "O", "B-city"] }],
};

/** The body of a call to `route`, which is `predict`, `learn` or `reward`. */
export function sample({ name, spec }, route) {
  const [question, label] = SAMPLES[spec.task];
  const fields = { predict: question, learn: { ...question, ...label }, reward: { event_id: "first", reward: 1 } };
  return { model: name, ...fields[route] };
}
