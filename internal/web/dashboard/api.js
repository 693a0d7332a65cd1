// Asks the server.

/** The server gives up on a request well before this. */
const patienceSeconds = 12;

/** The wait for a question that reads every stored user. */
export const scanSeconds = 300;

/** An answer that says what is wrong with the question. Asking again will not help. */
export class Refusal extends Error {
  /** @param {string} reason @param {number} status */
  constructor(reason, status) {
    super(reason);
    this.status = status;
  }
}

/** @param {Record<string, string>} params Empty ones are left out. */
export const query = (params) => String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));

/**
 * Returns a path's JSON, or throws an error that a person can read.
 * @template {keyof import("./types.js").Answers} Path
 * @param {Path} path
 * @param {AbortSignal} signal
 * @param {Record<string, string>} params
 * @param {number} seconds How long to wait.
 * @returns {Promise<import("./types.js").Answers[Path]>}
 */
export async function get(path, signal, params = {}, seconds = patienceSeconds) {
  // Unlike the page's own address, this holds no password, which fetch would refuse.
  const url = new URL(`${path}?${query(params)}`, location.origin + location.pathname);
  const timeout = AbortSignal.timeout(1000 * seconds);
  const lost = () => Promise.reject(new Error(timeout.aborted ? `the server gave no answer in ${seconds} s` : "the server cannot be reached"));
  const response = await fetch(url, { signal: AbortSignal.any([signal, timeout]) }).catch(lost);
  const type = response.headers.get("Content-Type");
  if (type === "application/x-ndjson") return JSON.parse(`[${(await response.text().catch(lost)).trim().replaceAll("\n", ",")}]`);
  if (type !== "application/json") throw new Error(`something other than nextwhen answered, with status ${response.status}: see to the proxy in front of it`);
  const body = await response.json().catch(lost);
  if (response.ok) return body;
  const [reason] = String(body.error ?? `status ${response.status}`).split("\n");
  if (response.status < 429) throw new Refusal(reason, response.status);
  throw new Error(response.status === 503 ? `Redis or Kafka is away, or the server is overloaded (${reason})` : reason);
}

/** @param {unknown} error */
export const message = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Repeats work while the page is visible, until the signal aborts.
 * @param {number} seconds The rest between turns.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 */
export async function repeat(seconds, signal, work) {
  while (!signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    if (!signal.aborted && !document.hidden) await work();
  }
}
