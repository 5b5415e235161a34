export { Client, type ClientOptions, type DecideOptions } from "./client.js";
export { ClientError, RefusedError, UnavailableError } from "./errors.js";
export type * from "./shapes.js";
