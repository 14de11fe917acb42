const TIMEOUT_MS = 20_000;
/** Browsers refuse larger requests that are to outlive the page. */
const KEEPALIVE_CHARACTERS = 20_000;

export class RequestError extends Error {
  /**
   * @param {number} status 0 where the server could not be reached
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * A GET, or with a body a POST.
 * @template T
 * @param {string} path
 * @param {object} [body]
 * @param {{ signal?: AbortSignal, outlivePage?: boolean }} [options]
 * @returns {Promise<T>}
 */
export async function request(path, body, { signal, outlivePage = false } = {}) {
  const json = body && JSON.stringify(body);
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  let response, answer;
  try {
    response = await fetch(path, {
      method: json ? "POST" : "GET",
      headers: { "Content-Type": "application/json" },
      body: json,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      keepalive: outlivePage && (json ?? "").length < KEEPALIVE_CHARACTERS,
    });
    answer = await response.json();
  } catch {
    throw new RequestError(response?.ok === false ? response.status : 0, "The server cannot be reached.");
  }
  if (!response.ok) throw new RequestError(response.status, answer.error);
  return answer;
}

/**
 * @param {unknown} error
 * @returns {RequestError}
 */
export function failure(error) {
  if (error instanceof RequestError) return error;
  throw error;
}
