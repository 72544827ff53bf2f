// A client as a web app would write it: fetch, and an EventSource with ?token=.

const FINAL_EVENTS = ["operation_completed", "operation_error", "operation_cancelled", "operation_awaiting_input"];
const POLL_MILLISECONDS = 200;

export class Client {
  constructor({ url, token, graphId, deadlineMilliseconds = 30_000 }) {
    Object.assign(this, { url, token, graphId, deadlineMilliseconds });
  }

  async ask(message, onProgress = () => {}) {
    const deadline = AbortSignal.timeout(this.deadlineMilliseconds);
    const { _links: links } = await this.#call("POST", `/v1/graphs/${this.graphId}/operator`, { message });
    // The stream is for progress. However it ends, the status route has the outcome.
    await this.#showProgress(links.stream, onProgress, deadline);
    for (;;) {
      const { status, result, error } = await this.#call("GET", links.status);
      if (status === "completed") {
        // Not is_partial: the real service never sets it.
        const isPartial = result.metadata.hit_credit_ceiling || result.metadata.hit_step_limit;
        return { content: result.content, isPartial };
      }
      if (status === "failed" || status === "cancelled") throw new Error(error ?? "The run was cancelled");
      if (status === "awaiting_input" || deadline.aborted) {
        await this.#call("DELETE", links.cancel);
        throw new Error(`Cancelled a run that was ${status}`);
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
  }

  #showProgress(path, onProgress, deadline) {
    // An EventSource can send no header, so the token goes in the query. An API key won't do there.
    const query = new URLSearchParams({ token: this.token, from_sequence: 1 });
    const source = new EventSource(`${this.url}${path}?${query}`);
    source.addEventListener("operation_progress", (event) => onProgress(JSON.parse(event.data).message));
    return new Promise((resolve) => {
      // Left open, it would connect again by itself.
      const stop = () => resolve(source.close());
      for (const name of [...FINAL_EVENTS, "error"]) source.addEventListener(name, stop);
      deadline.addEventListener("abort", stop);
    });
  }

  async #call(method, path, body) {
    const response = await fetch(this.url + path, {
      method,
      headers: { Authorization: `Bearer ${this.token}`, ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(this.deadlineMilliseconds),
    });
    if (!response.ok) throw new Error(`${method} ${path} was refused with ${response.status}: ${await response.text()}`);
    return response.json();
  }
}
