// One call, with its retries. Every attempt sends the same bytes, ids included.

import { RefusedError, UnavailableError } from "./errors.js";

const RETRIED = [408, 429, 502, 503, 504];
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 5000;

export interface Connection {
  url: string;
  headers: Record<string, string>;
  fetch: typeof fetch;
}

export interface Patience {
  /** For each attempt, its answer's body included. */
  timeoutMs: number;
  retries: number;
  /** For all attempts and the pauses between them. */
  totalMs?: number;
  signal?: AbortSignal;
}

interface Answer {
  response: Response;
  text: string;
}

export async function exchange<T>(
  connection: Connection, method: string, path: string, content: unknown, patience: Patience,
): Promise<T> {
  const { timeoutMs, retries, totalMs = Infinity, signal } = patience;
  const request = { method, headers: connection.headers, body: encode(content) };
  const deadline = performance.now() + totalMs;
  for (let attempt = 0; ; attempt++) {
    signal?.throwIfAborted();
    let pause = Math.min(FIRST_PAUSE_MS * 2 ** attempt, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
    const limit = Math.min(timeoutMs, deadline - performance.now());
    const answer = await send(connection, path, request, limit, signal).catch((cause: unknown) => ({ cause }));
    signal?.throwIfAborted();
    if ("response" in answer) {
      if (answer.response.ok) return decode<T>(answer);
      if (!RETRIED.includes(answer.response.status)) throw refusal(answer);
      pause += Math.min(1000 * Number(answer.response.headers.get("Retry-After")) || 0, LONGEST_PAUSE_MS);
    }
    if (attempt >= retries || performance.now() + pause >= deadline) {
      const cause = "cause" in answer ? answer.cause : refusal(answer);
      throw new UnavailableError(`${method} ${path} failed: ${String(cause)}`, { cause });
    }
    await wait(pause, signal);
  }
}

async function send(
  { url, fetch }: Connection, path: string, request: RequestInit, limitMs: number, outer?: AbortSignal,
): Promise<Answer> {
  const own = new AbortController();
  const abort = () => own.abort(new Error("no answer in time"));
  const timer = setTimeout(abort, Math.min(limitMs, 2 ** 31 - 1));
  outer?.addEventListener("abort", abort);
  try {
    const response = await fetch(url + path, { ...request, signal: own.signal });
    return { response, text: await response.text() };
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", abort);
  }
}

/** It ends early if `signal` aborts. */
export function wait(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, milliseconds);
    function end() {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    }
    signal?.addEventListener("abort", end);
  });
}

/** JSON would write NaN as null, which means absent. */
function encode(content: unknown): string | undefined {
  return JSON.stringify(content, (name, value: unknown) => {
    if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`\`${name}\` is ${value}`);
    return typeof value === "bigint" ? value.toString() : value;
  });
}

function decode<T>({ response, text }: Answer): T {
  try {
    return (response.status === 204 ? undefined : JSON.parse(text)) as T;
  } catch {
    throw new RefusedError(response.status, "", "the answer is not JSON; is this the URL of a Regretless server?");
  }
}

function refusal({ response, text }: Answer): RefusedError {
  try {
    const { code, detail, errors } = JSON.parse(text) as { code: string; detail: string; errors: [{ pointer: string }] };
    return new RefusedError(response.status, code, detail, errors[0].pointer);
  } catch {
    return new RefusedError(response.status, "", response.statusText);
  }
}
