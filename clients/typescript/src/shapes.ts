// Requests and answers, with the field names of the HTTP API.

/** A `bigint` is sent as its digits in a string, which names the same action, label or subject. */
export type Id = string | number | bigint;

/** Strings, numbers, booleans, lists and such objects, by name. No index signature, which an `interface` would not fit. */
export type Features = object;

export interface Action {
  id: Id;
  features?: Features;
}

export interface Slot extends Action {
  exclude?: readonly Id[];
}

interface Request {
  features?: Features;
  /** Made for you, if it is left out. */
  event_id?: string;
  subject?: Id;
}

interface Choices {
  /** Put your baseline first. Leave them out to choose from the model's catalogue. */
  actions?: readonly (Id | Action)[];
  exclude?: readonly Id[];
  slots?: number | readonly Slot[];
}

interface Labels {
  k?: number;
  threshold?: number;
  candidates?: readonly Id[];
  tokens?: readonly (string | Features)[];
}

type Scalar = string | number | boolean;

export interface DecideRequest extends Request, Choices {
  filter?: Readonly<Record<string, Scalar | readonly Scalar[] | { min?: number; max?: number }>>;
  baseline?: readonly Id[];
  defer?: boolean;
  min_model_version?: number;
}

export interface PredictRequest extends Request, Labels {
  min_model_version?: number;
}

/** Which fields are needed depends on the model's task. */
export interface Example extends Request, Choices, Labels {
  label?: Scalar;
  labels?: readonly Id[];
  costs?: Readonly<Record<string, number>>;
  action?: Id;
  probability?: number;
  reward?: number;
  outcomes?: Readonly<Record<string, number>>;
  increments?: Readonly<Record<string, number>>;
  slot?: Id;
  earlier?: readonly Id[];
  weight?: number;
}

export interface Signal {
  event_id: string;
  slot?: Id;
}

/** For a decision, or for the latest one of a subject. A `reward_id` is made for you. */
export type Reward = (Signal | { subject: Id; action?: Id }) &
  ({ reward: number } | { outcomes: Readonly<Record<string, number>> }) & { reward_id?: string };

export type Status = "accepted" | "duplicate" | "unattributed" | "unknown" | "late";

export interface RankedAction {
  id: string;
  probability: number;
  score: number;
  outcomes?: Record<string, number>;
}

export interface FilledSlot {
  id: string;
  action: string;
  probability: number;
}

/** Of a slate, `action`, `probability` and `ranking` are the first slot's. */
export interface Decision {
  event_id: string;
  action: string;
  probability: number;
  ranking: RankedAction[];
  /** Empty unless they were asked for. */
  slots: FilledSlot[];
  logged: boolean;
  model_version?: number;
  group?: "model" | "holdout";
  sticky?: boolean;
  /** The server did not answer in time, and this is your baseline. */
  fallback: boolean;
}

export interface ScoredLabel {
  id: string;
  score: number;
}

/** Has the fields of the model's task. A sequence's labels are strings. */
export interface Prediction<Label = ScoredLabel> {
  label?: string | boolean | null;
  labels?: Label[];
  probability?: number;
  value?: number;
  score_meaning?: string;
  /** Whether to get a label from a person, and `learn` it under `event_id`. */
  query?: boolean;
  query_reason?: string | null;
  event_id?: string;
  model_version?: number;
}

export interface Lesson {
  status: "accepted" | "duplicate";
  /** From before the example was learned. */
  prediction?: Prediction<ScoredLabel | string> | null;
  model_version: number;
}

export interface Item extends Action {
  /** What a feature flag answers for it. */
  value?: Scalar | Readonly<Record<string, unknown>>;
}

export interface Interaction {
  subject: Id;
  action: Id;
  /** Milliseconds since 1970. */
  time?: number;
}

export interface Spec {
  task: string;
  [field: string]: unknown;
}

export interface Interval {
  estimate: number | null;
  lower: number | null;
  upper: number | null;
}

export interface Finding {
  verdict: "better" | "worse" | "too_early";
  detail: string;
  relative: Interval;
  absolute: Interval;
  needed: number | null;
}

export interface ModelDescription {
  name: string;
  spec: Spec;
  stack: string[];
  model_version: number;
  stats: {
    learned: number;
    hints: { code: string; detail: string; since: number; until?: number | null }[];
    lift?: Finding & { outcomes: Record<string, Finding>; segments: Record<string, Record<string, Finding>> };
    [figure: string]: unknown;
  };
  changed?: { pointer: string; from: unknown; to: unknown }[];
}
