// Shows where in a JSON text the service found a mistake.

import { h } from "./dom.js";
import { notice } from "./parts.js";

const TOKENS = /"(?:[^"\\]|\\.)*"|[{}[\]]|[^\s"{}[\],:]+/g;
const CONTEXT = 40;

/** A refusal of `text`, with the culprit's line. `wrapper` is the field that it was sent in, if any. */
export function mistake(problem, text, wrapper = "") {
  const pointer = (problem.body?.errors?.[0]?.pointer ?? "").replace(wrapper && `/${wrapper}`, "");
  const span = problem.body?.code === "malformed_json"
    ? malformed(problem.message, text, wrapper && `{"${wrapper}": `)
    : pointer && named(pointer, text);
  const cause = problem.message.replace(/ \(byte \d+\)/, "");
  if (!span) return notice("bad", "problem", `${problem.status || ""} ${cause}`);
  const [before, after] = [text.slice(0, span[0]).split("\n"), text.slice(span[1]).split("\n")];
  return [
    notice("bad", "problem", `${problem.status} Line ${before.length}: ${cause}${pointer && ` at \`${pointer}\``}`),
    h("div.snippet", h("pre", before.at(-1).slice(-CONTEXT), h("mark", text.slice(...span) || " "), after[0].slice(0, CONTEXT))),
  ];
}

function malformed(message, text, prefix) {
  const offset = Number(message.match(/\(byte (\d+)\)/)?.[1] ?? Infinity) - prefix.length;
  const start = new TextDecoder().decode(new TextEncoder().encode(text).slice(0, Math.max(offset, 0)));
  const at = Math.min(start.length, text.trimEnd().length);
  return [at, at + 1];
}

/** The key or element that a pointer names or, if that is absent, the nearest that holds it. */
function named(pointer, text) {
  const wanted = pointer.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const open = [];
  let nearest = null;
  for (const { 0: token, index } of text.matchAll(TOKENS)) {
    const parent = open.at(-1);
    if ("}]".includes(token)) {
      open.pop();
      continue;
    }
    if (parent) {
      const position = parent.members++;
      const isKey = !parent.isList && position % 2 === 0;
      if (isKey || parent.isList) parent.step = isKey ? JSON.parse(token) : `${position}`;
      const isOnPath = open.every(({ step }, depth) => step === wanted[depth]);
      if (isOnPath && (isKey || parent.isList)) nearest = [index, index + token.length];
    }
    if ("{[".includes(token)) open.push({ isList: token === "[", members: 0 });
  }
  return nearest ?? [0, 1];
}
