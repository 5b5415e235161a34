// Run against a real server: node client.js URL

import assert from "node:assert/strict";
import { Client, RefusedError, UnavailableError } from "regretless";

const url = process.argv[2];
const shop = new Client({ url, model: "typescript-shop" });
const stats = async () => (await shop.describe()).stats;

/** A network that delivers each request, and does `harm` to the answers of the first ones. */
function faulty(times: number, harm: (signal?: AbortSignal | null) => Promise<never>): typeof fetch {
  return async (address, request) => {
    const response = await fetch(address, { ...request, signal: null });
    return times-- > 0 ? harm(request?.signal) : response;
  };
}
const lose = () => Promise.reject(new TypeError("fetch failed"));
const hang = (signal?: AbortSignal | null) =>
  new Promise<never>((_, reject) => (signal?.aborted ? reject(signal.reason) : signal?.addEventListener("abort", reject)));
const through = (fetch: typeof globalThis.fetch) => new Client({ url, model: shop.model, fetch });

await shop.delete();
await shop.create({ task: "bandit", catalogue: {}, outcomes: { revenue: { aggregate: "sum" } } });
await shop.updateCatalogue(Array.from({ length: 1500 }, (_, id) => ({ id, features: { tags: ["a"], price: id } })));
await shop.addInteractions([{ subject: 2n ** 63n, action: 1 }]);

// A retry decides once, and adds once.
const page = await through(faulty(2, lose)).decide({ subject: 2n ** 63n, slots: 2, filter: { price: { max: 9 } } });
const order = { subject: 2n ** 63n, action: page.slots[1].action, outcomes: { revenue: 5 } };
assert.equal(await through(faulty(1, lose)).reward(order), "duplicate");
assert.equal((await stats()).decisions, 1);
const stored = await shop.request<{ slots: { reward: number }[] }>("GET", `/models/${shop.model}/decisions/${page.event_id}`);
assert.equal(stored.slots[1].reward, 5);

// A late answer gives the baseline, and its decision is cancelled. So is one that the caller gave up.
const slow = through(faulty(1, hang));
const slots = [{ id: "top" }, { id: "side", exclude: ["c"] }];
const fallback = await slow.decide({ actions: ["a", "b", "c"], exclude: ["a"], slots }, { fallbackAfterMs: 200 });
assert.deepEqual([fallback.fallback, ...fallback.slots.map(({ action }) => action)], [true, "c", "b"]);
assert.deepEqual(await shop.rewardBatch([{ event_id: fallback.event_id, reward: 1 }, { subject: "nobody", outcomes: { revenue: 1 } }]),
  ["unknown", "unattributed"]);
const abandoned = through(faulty(1, hang));
await assert.rejects(abandoned.decide({ actions: ["a"] }, { signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
await Promise.all([slow.close(), abandoned.close()]);
assert.equal((await stats()).cancelled, 2);

// Mistakes are errors, with or without a fallback.
await assert.rejects(shop.decide({ actions: ["a"], features: { x: [1, "a"] } }, { fallbackAfterMs: 60_000 }),
  (error) => error instanceof RefusedError && error.pointer === "/features/x");
await assert.rejects(shop.decide({ features: { x: NaN } }), TypeError);
await assert.rejects(shop.decide({}, { fallbackAfterMs: 10 }), RangeError);
await assert.rejects(new Client({ url, retries: 1, fetch: lose }).describe(), UnavailableError);
assert.equal(await shop.reward({ event_id: "never", outcomes: { revenue: 1 } }), "unknown");

const tags = new Client({ url, model: "typescript-tags" });
await tags.create({ task: "multiclass" });
await tags.learnBatch(["a", "b", "a", "b"].map((label) => ({ features: { word: label }, label })));
assert.equal((await tags.predict({ features: { word: "b" } })).labels?.[0].id, "b");
assert.deepEqual((await tags.update({ mode: "frozen" })).changed, [{ pointer: "/mode", from: "online", to: "frozen" }]);
await Promise.all([shop.delete(), tags.delete()]);
