// What a model shows until it has been through its first calls.

import { apiKey, curl, find, modelPath } from "./api.js";
import { h } from "./dom.js";
import { json } from "./format.js";
import { prose, snippet } from "./parts.js";
import { allowed, report, sample } from "./samples.js";

const FEW_DECISIONS = 5;

/** A bandit's last step is a reward. A prediction leaves no trace, so any other waits for a second example. */
export function isNew({ spec, stats: { learned, decisions, rewarded, expired } }) {
  return spec.task === "bandit" ? !rewarded && decisions <= FEW_DECISIONS && learned <= expired : learned <= 1;
}

/** The first id whose decision is not yet made, or is still open. */
export async function loadFirstEvent({ name }) {
  for (let number = 1; ; number++) {
    const id = `first-${number}`;
    const found = await find(modelPath(name, `/decisions/${id}`));
    if (found?.status !== "closed") return { id, isMade: !!found };
  }
}

export function welcome(model, first) {
  const { name, spec, stats } = model;
  const step = (title, isDone, route, body) => h("li",
    h("h3", title, isDone && h("span.badge.toned.good", "Done")),
    snippet(curl(modelPath(name, `/${route}`), json(body))));
  return h("section.card.welcome", { key: "welcome" },
    h("h2", first ? "Make the first decision" : "Teach the first example"),
    h("p.lead", "Paste these into a terminal in turn, or use the ",
      h("a", { href: `#/${name}/playground` }, "playground"), ". This page follows along."),
    apiKey.get() && keyStep(first ? "decide" : "teach` and `decide"),
    h("ol.steps", first
      ? [
        step("Ask which action to take", first.isMade, "predict", { ...sample(model, "predict"), event_id: first.id }),
        step("Say how it went", false, "reward", { event_id: first.id, ...report(spec, allowed(spec, 1)) }),
      ]
      : [
        step("Send an example with its label", stats.learned > 0, "learn", sample(model, "learn")),
        step("Ask for a prediction", false, "predict", sample(model, "predict")),
      ]),
    first && h("p.note", prose("To watch one learn from simulated traffic, run `regretless demo`.")));
}

/** The key is copied, and never shown. */
function keyStep(scopes) {
  const onclick = () => navigator.clipboard.writeText(`export REGRETLESS_API_KEY='${apiKey.get().replaceAll("'", "'\\''")}'`);
  return h("p.actions", h("span", prose(`First set \`REGRETLESS_API_KEY\` there, to a key for \`${scopes}\`, or for \`admin\`.`)),
    navigator.clipboard && h("button", { onclick }, "Copy that command, with this page's key"));
}
