// What a model is made of.

import { h } from "./dom.js";
import { json } from "./format.js";
import { card, snippet } from "./parts.js";

/** What a layer does, by the field of the spec that names it. */
const ROLES = {
  explore: "Decides how often to try actions that do not look best",
  reduction: "Turns the problem into a simpler one",
  oracle: "Finds the best choice, given what each costs",
  learner: "Holds the weights, and learns them",
};

export function stack(model) {
  const fields = fieldsByLayer(model.spec);
  return h("div.columns.halves", { key: "stack" },
    card("Layers", "From the outermost to the learner",
      h("ol.layers", model.stack.map((layer) =>
        h("li", h("span", h("code", layer), h("small", ROLES[fields.get(layer)])))))),
    card("Spec", "With its defaults filled in", snippet(json(model.spec))));
}

function fieldsByLayer(spec) {
  return new Map(Object.entries(spec).flatMap(([field, value]) =>
    (value?.name ? [[value.name, field], ...fieldsByLayer(value)] : [])));
}
