// The decision that an application would have made without the server.

import type { Action, DecideRequest, Decision, Id, Slot } from "./shapes.js";

/** Starts the id of a fallback, so that its reward cannot be joined with the unused decision. */
export const UNLOGGED = "fallback:";

/** The first eligible action; for each slot, the first that no earlier slot has. */
export function baselineOf(request: DecideRequest & { event_id: string }): Decision {
  const actions = without((request.actions ?? request.baseline ?? []).map(idOf), request.exclude);
  const asked = request.slots ?? 1;
  const slots: readonly Slot[] = typeof asked === "number" ? Array.from({ length: asked }, (_, id) => ({ id })) : asked;
  const holders = new Map<string, Slot>();

  /** Take a free action, or else one whose holder can move (Kuhn's matching). */
  function fill(slot: Slot, tried: Set<string>): boolean {
    const allowed = without(actions, slot.exclude).sort((one, other) => +holders.has(one) - +holders.has(other));
    return allowed.some((action) => {
      if (tried.has(action)) return false;
      tried.add(action);
      const holder = holders.get(action);
      if (holder && !fill(holder, tried)) return false;
      holders.set(action, slot);
      return true;
    });
  }

  const isFilled = slots.every((slot) => fill(slot, new Set()));
  const filled = [...holders]
    .sort(([, one], [, other]) => slots.indexOf(one) - slots.indexOf(other))
    .map(([action, slot]) => ({ id: idOf(slot), action, probability: 1 }));
  if (!isFilled || !filled[0]) throw new RangeError("too few actions are left to fall back on");
  return {
    event_id: UNLOGGED + request.event_id,
    action: filled[0].action,
    probability: 1,
    ranking: [],
    slots: request.slots === undefined ? [] : filled,
    logged: false,
    fallback: true,
  };
}

function idOf(named: Id | Action): string {
  return String(typeof named === "object" ? named.id : named);
}

function without(actions: string[], excluded: readonly Id[] = []): string[] {
  const barred = new Set(excluded.map(String));
  return actions.filter((action) => !barred.has(action));
}
