/** Any failure of a call. */
export class ClientError extends Error {
  override name = "ClientError";
}

/** The server answered, and a retry would get the same answer. */
export class RefusedError extends ClientError {
  override name = "RefusedError";

  /** `code` is stable, and `pointer` names the field of the request. Either may be empty. */
  constructor(readonly status: number, readonly code: string, readonly detail: string, readonly pointer = "") {
    super(`${status} ${code}: ${detail}`);
  }
}

/** The retries or the time ran out. The call may have been stored all the same. */
export class UnavailableError extends ClientError {
  override name = "UnavailableError";
}
