// What a view remembers of each model while the page is open, and the calls that it makes for it.

import { redraw } from "./dom.js";
import { notice } from "./parts.js";

/** A second press within this time is taken for part of the first. */
const SETTLE_MILLISECONDS = 500;

/** Gives a function from a model to the view's own state for it, which `start` first makes. */
export function sessions(start) {
  const all = new Map();
  return (model) => {
    if (!all.has(model.generation)) all.set(model.generation, { busy: null, news: null, ...start(model) });
    return all.get(model.generation);
  };
}

/** Do `work` unless a call is under way, and keep what it has to tell as the session's `news`. */
export async function act(session, name, work) {
  const isRepeat = session.last === name && Date.now() < session.settles;
  if (session.busy || isRepeat) return;
  Object.assign(session, { busy: name, last: name, settles: Date.now() + SETTLE_MILLISECONDS, news: null });
  redraw();
  session.news = await work().catch((problem) => notice("bad", "news", problem.message));
  session.busy = null;
  redraw();
}
