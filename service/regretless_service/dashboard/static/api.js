// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

const KEY = "regretless.key";
const PATIENCE = 60_000;

/** An answer that is no success. `status` is 0 if there was no answer. */
export class Problem extends Error {
  constructor(status, body) {
    super(body?.errors?.[0]?.detail ?? body?.detail ?? "the service does not answer");
    Object.assign(this, { status, body });
  }
}

/** The key is kept for this tab only, and is never put in a URL. */
export const apiKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

/** The JSON that a call answers. `body` is an object, or text to send as it is. */
export async function call(method, path, body, patience = PATIENCE) {
  const headers = { "Content-Type": "application/json" };
  if (apiKey.get()) headers.Authorization = `Bearer ${apiKey.get()}`;
  const response = await fetch(path, {
    method,
    headers,
    body: typeof body === "object" ? JSON.stringify(body) : body,
    cache: "no-store",
    signal: patience < Infinity ? AbortSignal.timeout(patience) : null,
  }).catch(() => {
    throw new Problem(0);
  });
  const answer = await response.text().then(parse).catch(() => null);
  if (!response.ok) throw new Problem(response.status, answer);
  return answer;
}

/** A number that JavaScript would round keeps its digits, and is written with them again. */
function parse(text) {
  return JSON.parse(text, (key, value, { source }) => {
    const isRounded = typeof value === "number" && /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
    return isRounded || value === Infinity || value === -Infinity ? JSON.rawJSON(source) : value;
  });
}

/** What a GET answers, or null if there is no such thing. */
export function find(path) {
  return call("GET", path).catch((problem) => (problem.status === 404 ? null : Promise.reject(problem)));
}

export function modelPath(name, rest = "") {
  return `models/${encodeURIComponent(name)}${rest}`;
}

/** The same POST for a shell. It names a variable in place of the key. */
export function curl(path, body) {
  return [
    `curl ${new URL(path, location.href)}`,
    apiKey.get() && '-H "Authorization: Bearer $REGRETLESS_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d '${body.replaceAll("'", "'\\''").replaceAll("\n", "\n  ")}'`,
  ].filter(Boolean).join(" \\\n  ");
}
