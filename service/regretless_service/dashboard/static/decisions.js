// A bandit's decisions: the latest, or those of an event id or a subject, each with why it was made.

import { call, find, modelPath } from "./api.js";
import { h } from "./dom.js";
import { brief, duration, json, moment, number, percent, signed } from "./format.js";
import { bars, card, facts, snippet } from "./parts.js";
import { tryInPlayground } from "./playground.js";
import { REASONS, why } from "./reasons.js";
import { sessions } from "./sessions.js";

const COLUMNS = ["Time", "Action", "Chance", "Reward", "Why"];

/** `cursors` lead to the page that is shown, and `held` is that page. */
const sessionOf = sessions(() => ({ draft: "", search: "", status: "", cursors: [], held: null }));

/** Only the first page of all decisions moves, and not while the pointer or the keyboard is in it. */
export async function loadDecisions(model) {
  const session = sessionOf(model);
  const { search, status, cursors } = session;
  const asked = { subject: search, status, before: cursors.at(-1) };
  const query = `${new URLSearchParams(Object.entries(asked).filter(([, value]) => value != null && value !== ""))}`;
  const stands = search || cursors.length || document.querySelector(".decisions :is([open], :hover, :focus-visible)");
  if (session.held?.query !== query || !stands) {
    const isId = search && !cursors.length && !/^\.\.?$/.test(search);
    const [named, page] = await Promise.all([
      isId && find(modelPath(model.name, `/decisions/${encodeURIComponent(search)}?explain=true`)),
      call("GET", modelPath(model.name, `/decisions?explain=true&${query}`)),
    ]);
    const rest = page.decisions.filter(({ sequence }) => sequence !== named?.sequence);
    session.held = { query, search, named, next: page.next, decisions: named ? [named, ...rest] : rest };
  }
  return session.held;
}

export function decisions(model, { decisions: list, named, next, search }, refresh) {
  const session = sessionOf(model);
  function show(changes) {
    Object.assign(session, { cursors: [], held: null }, changes);
    refresh();
  }
  function onsubmit(event) {
    event.preventDefault();
    show({ search: session.draft.trim() });
  }
  const { cursors } = session;
  const box = { type: "search", "aria-label": "Event id or subject", placeholder: "Event id or subject", value: session.draft };
  const statuses = { "": "All", open: "Open", closed: "Closed" };
  return card("Decisions", "The latest comes first. Open one to see why it was made",
    h("form.inline", { role: "search", onsubmit },
      h("input", { ...box, oninput: ({ target }) => (session.draft = target.value) }),
      h("button", { "aria-busy": `${!session.held}` }, "Search"),
      h("div.segments", { role: "group", "aria-label": "Status" }, Object.entries(statuses).map(([status, name]) =>
        h("button", { type: "button", "aria-pressed": `${status === session.status}`, onclick: () => show({ status }) }, name)))),
    list.length
      ? h("div.decisions",
        h("div.row.note", { "aria-hidden": "true" }, COLUMNS.map((name) => h("span", name))),
        list.map((each) => h("details", { key: `${search} ${each.sequence}`, open: !!search && each === list[0] },
          summary(each), why(model, each, each === named && each.event_id !== search), particulars(model, each))))
      : h("p.nothing", search
        ? "The log has no decision with that event id or subject. It may have been trimmed or erased."
        : "A decision appears here as soon as it is made."),
    (next != null || cursors.length > 0) && h("p.actions",
      h("button", { disabled: !cursors.length, onclick: () => show({ cursors: cursors.slice(0, -1) }) }, "Newer"),
      h("button", { disabled: next == null || cursors.includes(next), onclick: () => show({ cursors: [...cursors, next] }) }, "Older")));
}

function summary({ time, action, probability, baseline, seen, reward, slots, reason, status }) {
  return h("summary.row",
    h("span.note", moment(time)),
    h("span.name", { title: action }, h("b", h("bdi", action)),
      slots?.length > 1 && h("small", ` and ${slots.length - 1} more`),
      action === baseline && h("small", " baseline")),
    h("span", percent(probability)),
    h("span", h("span.reward", { class: reward > 0 && "earned" }, outcome(status, seen, reward))),
    h("span.name", REASONS[reason][0]));
}

function outcome(status, seen, reward) {
  if (status === "open" && reward == null) return "waiting";
  if (!seen) return "unseen";
  return reward == null ? "dropped" : brief(reward);
}

function reported({ value, reported_at: time, final }, made) {
  if (time != null) return `${brief(value)} at ${moment(time)}, after ${duration((time - made) / 1000)}`;
  if (!final) return "waiting";
  return value == null ? "never reported" : `never reported, so ${brief(value)}`;
}

function field({ name, of, value }) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return `${of === "action" ? "action's " : ""}${name} = ${text.slice(0, 120)}`;
}

function particulars(model, decision) {
  const { explanation, ranking, request, slots } = decision;
  const replay = () => tryInPlayground(model, request);
  return h("div.columns.particulars",
    h("div", h("h3", "What came of it"), (slots ?? [decision]).map((slot) => [
      slots && h("p.note", `Slot ${slot.id}: `, h("bdi", slot.action), ` · ${percent(slot.probability)}`),
      facts(Object.entries(slot.outcomes).map(([name, each]) => [name, reported(each, decision.time)])),
    ])),
    h("div", h("h3", "What moves its score"),
      explanation?.features.length
        ? [
          bars(explanation.features.map((each) =>
            ({ name: field(each), value: each.effect, label: signed(each.effect) }))),
          h("p.note", `The model now scores it ${number(explanation.score)}. ` +
            "Each bar is how much of that goes when the field is left out."),
        ]
        : h("p.note", request ? "The request has no features to explain." : "The request was erased.")),
    h("div", h("h3", "Scores and chances at the time"),
      bars(ranking.slice(0, 8).map(({ id, score, probability }) => ({
        name: id, value: score, label: `${number(score)} · ${percent(probability)}`, muted: id !== decision.action,
      })))),
    h("div", h("h3", "Request"), h("p.note", "Event ", h("bdi", decision.event_id)),
      request && [snippet(json(request)), h("p", h("button", { onclick: replay }, "Try in the playground"))]));
}
