// Only compiled: what people write against the types that are generated from /openapi.json.

import type { components, paths } from "./openapi.js";

type Schemas = components["schemas"];
type Predict = paths["/predict"]["post"];

export const question: Predict["requestBody"]["content"]["application/json"] = {
  features: { device: "phone", age: 31, member: true, tags: ["a"], home: { city: "Bern" } },
  actions: ["news", { id: "sports", features: { words: 850 } }],
};
export const reward: Schemas["RewardCall"] = { subject: "ada", outcomes: { revenue: 5 } };
export const items: Schemas["ItemChanges"] = { items: [{ id: "a", features: { price: 4 }, value: { size: 1 } }] };
export const spec: Schemas["Spec"] = {
  task: "bandit",
  explore: { name: "ucb", floor: 0.1 },
  features: { text: ["title"] },
  outcomes: { cost: { budget: { per_day: 5 } } },
  holdout: { share: 0.1 },
};

export function eventOf(answer: Predict["responses"][200]["content"]["application/json"]): string {
  return "action" in answer ? answer.event_id : "";
}
