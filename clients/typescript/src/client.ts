// The calls to one model. Each makes the ids that make its retries harmless.

import { RefusedError, UnavailableError } from "./errors.js";
import { type Connection, exchange, type Patience, wait } from "./exchange.js";
import { baselineOf, UNLOGGED } from "./fallback.js";
import type {
  DecideRequest, Decision, Example, Id, Interaction, Item, Lesson, ModelDescription, Prediction, PredictRequest,
  Reward, ScoredLabel, Signal, Spec, Status,
} from "./shapes.js";

/** The least time-out where the server may have to compile a stack. */
const COMPILE_MS = 300_000;
/** With their pauses, they span about half a minute. */
const CANCEL_RETRIES = 12;
const MOST_CANCELLING = 1000;
const ITEMS_A_CALL = 1000;

export interface ClientOptions {
  /** By default `http://127.0.0.1:8000`. */
  url?: string;
  /** By default `default`. */
  model?: string;
  apiKey?: string;
  /** For each attempt. By default 10,000. */
  timeoutMs?: number;
  /** Further attempts. By default 3. */
  retries?: number;
  fetch?: typeof fetch;
  /** Hears of a cancellation that failed in the background. By default `console.warn`. */
  onError?: (error: unknown) => void;
}

export interface DecideOptions {
  /** With no answer in so long, the result is your baseline, and the unused decision is cancelled. */
  fallbackAfterMs?: number;
  /** Aborting it rejects the call with its reason, and cancels the decision. */
  signal?: AbortSignal;
}

type Answered = Omit<Decision, "slots" | "fallback"> & Partial<Decision>;

export class Client {
  readonly model: string;
  readonly #connection: Connection;
  readonly #patience: Patience;
  readonly #onError: (error: unknown) => void;
  readonly #cancelling = new Map<Promise<unknown>, AbortController>();

  constructor(options: ClientOptions = {}) {
    const { url = "http://127.0.0.1:8000", model = "default", apiKey, timeoutMs = 10_000, retries = 3 } = options;
    const headers = { "Content-Type": "application/json", ...(apiKey && { Authorization: `Bearer ${apiKey}` }) };
    this.model = model;
    this.#connection = { url: new URL(url).href.replace(/\/+$/, ""), headers, fetch: options.fetch ?? fetch };
    this.#patience = { timeoutMs, retries };
    this.#onError = options.onError ?? console.warn;
  }

  /** Choose among `actions` or, with none, from the model's catalogue. */
  async decide(request: DecideRequest, { fallbackAfterMs, signal }: DecideOptions = {}): Promise<Decision> {
    const question = identified(request);
    if (fallbackAfterMs !== undefined && !(fallbackAfterMs > 0)) throw new RangeError("`fallbackAfterMs` must be positive");
    const baseline = fallbackAfterMs === undefined ? undefined : baselineOf(question);
    signal?.throwIfAborted();
    try {
      return completed(await this.#call<Answered>("POST", "/predict", question, { totalMs: fallbackAfterMs, signal }));
    } catch (error) {
      const hasFailed = error instanceof UnavailableError || (error instanceof RefusedError && error.status >= 500);
      if (signal?.aborted || (baseline && hasFailed)) this.#cancelLater(question.event_id);
      if (baseline && hasFailed) return baseline;
      throw error;
    }
  }

  /** Report a `reward` or `outcomes`, for an `event_id` or for a `subject`'s latest decision. */
  reward(reward: Reward): Promise<Status> {
    return this.#signal("/reward", withRewardId(reward));
  }

  /** Report that a deferred decision, or one slot, was seen. */
  activate(signal: Signal): Promise<Status> {
    return this.#signal("/activate", signal);
  }

  /** Withdraw a decision, or one slot, that nobody saw. */
  cancel(signal: Signal): Promise<Status> {
    return this.#signal("/cancel", signal);
  }

  /** Predict labels or a value. For a sequence, call `predict<string>`. */
  predict<Label = ScoredLabel>(request: PredictRequest): Promise<Prediction<Label>> {
    return this.#call("POST", "/predict", identified(request));
  }

  /** Teach one example. */
  learn(example: Example): Promise<Lesson> {
    return this.#call("POST", "/learn", identified(example));
  }

  async decideBatch(requests: readonly DecideRequest[]): Promise<Decision[]> {
    return (await this.#batch<Answered>("/predict", requests.map(identified))).map(completed);
  }

  async rewardBatch(rewards: readonly Reward[]): Promise<Status[]> {
    const answers = (await this.#batch<{ status: Status }>("/reward", rewards.filter(isLogged).map(withRewardId))).values();
    return rewards.map((each) => (isLogged(each) && answers.next().value?.status) || "unknown");
  }

  predictBatch<Label = ScoredLabel>(requests: readonly PredictRequest[]): Promise<Prediction<Label>[]> {
    return this.#batch("/predict", requests.map(identified));
  }

  learnBatch(examples: readonly Example[]): Promise<Lesson[]> {
    return this.#batch("/learn", examples.map(identified));
  }

  /** Remove ids, then add or replace items. Any number go in several calls, so a refusal leaves the earlier stored. */
  async updateCatalogue(items: readonly Item[], remove: readonly Id[] = []): Promise<void> {
    for (const part of parts(remove)) await this.#call("POST", "/catalogue", { remove: part });
    for (const part of parts(items)) await this.#call("POST", "/catalogue", { items: part });
  }

  /** Say what subjects liked outside the model's decisions. Any number go in several calls. */
  async addInteractions(items: readonly Interaction[]): Promise<void> {
    for (const part of parts(items)) await this.#call("POST", "/interactions", { items: part });
  }

  /** Say in words what labels mean, for a model that has `features.embed`. */
  describeLabels(labels: Readonly<Record<string, string>>): Promise<ModelDescription> {
    return this.#change("POST", "/labels/describe", { labels });
  }

  /** Make sure that the model exists with this spec. It is safe to call at every start. */
  create(spec: Spec): Promise<ModelDescription> {
    return this.#change("PUT", "", spec);
  }

  /** Change part of the spec: objects merge, and any other value, null included, replaces. */
  update(changes: Partial<Spec>): Promise<ModelDescription> {
    return this.#change("PATCH", "", changes);
  }

  describe(): Promise<ModelDescription> {
    return this.#call("GET", "");
  }

  /** Make sure that the model is gone, with its log and its pending decisions. */
  async delete(): Promise<void> {
    await this.#call("DELETE", "").catch((error: unknown) => {
      if (!(error instanceof RefusedError && error.code === "unknown_model")) throw error;
    });
  }

  /** Any other route, from the server's root. No id is made, and it is not retried. */
  request<T = unknown>(method: string, path: string, body?: unknown): Promise<T> {
    return exchange(this.#connection, method, path, body, { ...this.#patience, retries: 0 });
  }

  /** Wait up to `timeoutMs` for the cancellations under way, and give up the rest. */
  async close(): Promise<void> {
    const waiting = new AbortController();
    await Promise.race([Promise.all(this.#cancelling.keys()), wait(this.#patience.timeoutMs, waiting.signal)]);
    for (const each of [waiting, ...this.#cancelling.values()]) each.abort();
  }

  #call<T>(method: string, part: string, body?: unknown, patience: Partial<Patience> = {}): Promise<T> {
    const path = `/models/${encodeURIComponent(this.model)}${part}`;
    return exchange(this.#connection, method, path, body, { ...this.#patience, ...patience });
  }

  #change(method: string, part: string, body: unknown): Promise<ModelDescription> {
    return this.#call(method, part, body, { timeoutMs: Math.max(this.#patience.timeoutMs, COMPILE_MS) });
  }

  async #batch<T>(part: string, items: readonly unknown[]): Promise<T[]> {
    return (await this.#call<{ items: T[] }>("POST", `${part}/batch`, { items })).items;
  }

  async #signal(part: string, fields: Signal | Reward): Promise<Status> {
    if (!isLogged(fields)) return "unknown";
    try {
      return (await this.#call<{ status: Status }>("POST", part, fields)).status;
    } catch (error) {
      if (error instanceof RefusedError && error.code === "unknown_event") return "unknown";
      if (error instanceof RefusedError && error.code === "window_closed") return "late";
      throw error;
    }
  }

  #cancelLater(event_id: string): void {
    if (this.#cancelling.size >= MOST_CANCELLING) {
      return this.#onError(new UnavailableError(`too many cancellations are waiting to send that of ${event_id}`));
    }
    const control = new AbortController();
    const work = this.#call("POST", "/cancel", { event_id }, { retries: CANCEL_RETRIES, signal: control.signal })
      .catch(this.#onError)
      .finally(() => this.#cancelling.delete(work));
    this.#cancelling.set(work, control);
  }
}

function newId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function identified<T extends { event_id?: string }>(request: T): T & { event_id: string } {
  return { ...request, event_id: request.event_id ?? newId() };
}

function withRewardId(reward: Reward): Reward {
  return { ...reward, reward_id: reward.reward_id ?? newId() };
}

function isLogged(fields: Signal | Reward): boolean {
  return !("event_id" in fields && String(fields.event_id).startsWith(UNLOGGED));
}

function completed(answer: Answered): Decision {
  return { slots: [], fallback: false, ...answer };
}

function* parts<T>(all: readonly T[]): Generator<readonly T[]> {
  for (let start = 0; start < all.length; start += ITEMS_A_CALL) yield all.slice(start, start + ITEMS_A_CALL);
}
