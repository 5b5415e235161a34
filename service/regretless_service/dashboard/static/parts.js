// Pieces that several views share.

import { h, redraw } from "./dom.js";

export function card(title, note, ...content) {
  return h("section.card", { key: title, "aria-label": title },
    h("header", h("h2", title), note && h("p.note", note)), content);
}

const VERDICTS = {
  better: ["↑", "Better than your baseline", "Better"],
  worse: ["↓", "Worse than your baseline", "Worse"],
  too_early: ["?", "Too early to tell", "Too early to tell"],
  unsupported: ["–", "These logs cannot tell", "Logs cannot tell"],
};

export function verdictCard(verdict, sentences, figures) {
  const [mark, headline] = VERDICTS[verdict];
  return h("section.card.verdict", { key: "verdict", class: verdict, "aria-label": "Verdict" },
    h("div", h("h2", { "aria-live": "polite" }, h("span.mark", { "aria-hidden": "true" }, mark), headline), sentences),
    figures);
}

export function verdictBadge(verdict) {
  return h("span.badge.toned", { class: verdict }, VERDICTS[verdict][2]);
}

/** A sentence in which `this` is code. */
export function prose(text) {
  return text.split("`").map((part, position) => (position % 2 ? h("code", part) : part));
}

export function notice(kind, key, text, button) {
  return h("p.notice", { class: kind, key, role: kind === "bad" ? "alert" : "status" },
    h("span.mark", { "aria-hidden": "true" }, kind === "good" ? "✓" : "!"), h("span", prose(text)), button);
}

/** Large figures, from [name, value, note]. */
export function tiles(entries) {
  return h("dl.tiles", entries.filter(Boolean).map(([name, value, note]) =>
    h("div", h("dt", name), h("dd.figure", value), note && h("dd.note", note))));
}

/** Names beside values, from [name, value]. */
export function facts(entries) {
  return h("dl.facts", entries.filter(Boolean).map(([name, value]) =>
    h("div", h("dt", name), h("dd", value))));
}

let copied = null;

export function snippet(text) {
  async function copy() {
    await navigator.clipboard.writeText(text);
    copied = text;
    redraw();
  }
  return h("div.snippet", h("pre", { tabindex: 0 }, text),
    navigator.clipboard && h("button.quiet", { type: "button", onclick: copy },
      copied === text ? "Copied" : "Copy"));
}

/** Horizontal bars, from {name, value, label}. With a negative value they start in the middle. */
export function bars(rows) {
  const most = Math.max(...rows.map((row) => Math.abs(row.value))) || 1;
  const origin = rows.some((row) => row.value < 0) ? 50 : 0;
  return h("ul.bars", rows.map(({ name, value, label, muted }) => {
    const width = (Math.abs(value) / most) * (100 - origin);
    const style = `margin-left:${value < 0 ? origin - width : origin}%;width:${width}%`;
    return h("li", { class: muted ? "muted" : value < 0 && "negative" },
      h("bdi.name", { title: name }, name), h("span.track", h("span.bar", { style })),
      h("span.value", label));
  }));
}
