// What a model is made of.

import { h } from "./dom.js";
import { json } from "./format.js";
import { card, snippet } from "./parts.js";

export function stack(model) {
  return h("div.columns.halves", { key: "stack" },
    card("Layers", "Each turns its problem into a simpler one for the next",
      h("ol.layers", model.stack.map((layer) => h("li", h("code", layer))))),
    card("Spec", "With its defaults filled in", snippet(json(model.spec))));
}
