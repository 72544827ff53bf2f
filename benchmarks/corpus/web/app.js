// The page: sign in, ask in a thread, and open the run behind a write. docs/inspector.md says how to start it.

import { answerText, follow } from "./runs.js";
import { ApiError, Session } from "./session.js";

/** @typedef {{session: Session, graph: string}} Desk `graph` is the path of the user's selected graph. */

/** @param {string} id */
const byId = (id) => /** @type {any} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {(Node | string)[]} children
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * @param {string} question
 * @param {string} answer
 */
const turn = (question, answer) => element("li", element("strong", question), element("span", answer));

/** @param {{question: string, answer: string | null, error: string | null, status: string, result?: any}} run */
const recordedTurn = ({ question, answer, error, status, result }) =>
  turn(question, answer === null ? `The run ${status}: ${error}` : answerText(answer, result));

/** The thread's id is the client's to make up. It and the unfinished run are kept, to outlive a reload. */
function threadId() {
  if (!sessionStorage.getItem("thread")) sessionStorage.setItem("thread", crypto.randomUUID());
  return sessionStorage.getItem("thread");
}

/**
 * Runs a task and shows why if it fails. A 401 that a refresh could not mend leads back to signing in.
 * @param {() => Promise<unknown>} task
 */
async function attempt(task) {
  byId("problem").textContent = "";
  try {
    await task();
  } catch (error) {
    byId("problem").textContent = error instanceof Error ? error.message : String(error);
    if (error instanceof ApiError && error.status === 401) show("sign-in");
  }
}

/** @param {"sign-in" | "desk"} shown */
function show(shown) {
  for (const id of ["sign-in", "desk"]) byId(id).hidden = id !== shown;
}

/**
 * @param {string} formId
 * @param {(values: Record<string, string>) => Promise<void>} handle
 */
function onSubmit(formId, handle) {
  byId(formId).onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    attempt(() => handle(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(byId(formId))))));
  };
}

/** @param {Session} session */
async function openDesk(session) {
  byId("sign-out").onclick = () => {
    sessionStorage.clear();
    session.signOut().finally(() => location.reload());
  };
  const user = await session.call("GET", "/v1/auth/me");
  const { graphs, selectedGraphId } = await session.call("GET", "/v1/graphs");
  if (!graphs.length) throw new Error(`${user.email} has no graph to ask.`);
  const desk = { session, graph: `/v1/graphs/${selectedGraphId ?? graphs[0].graphId}` };
  const { runs } = await session.call("GET", `${desk.graph}/audit/runs?thread_id=${threadId()}`);
  const unfinished = JSON.parse(sessionStorage.getItem("run") ?? "null");
  const earlier = runs.filter((/** @type {{operation_id: string}} */ run) => run.operation_id !== unfinished?.id);

  byId("user").textContent = `Signed in as ${user.email}.`;
  byId("turns").replaceChildren(...earlier.reverse().map(recordedTurn));
  onSubmit("ask", ({ message }) => takeTurn(desk, () => start(desk, message)));
  show("desk");
  await (unfinished ? takeTurn(desk, async () => unfinished) : showWrites(desk));
}

/**
 * Sends no history: given a thread's id, the service fills it in.
 * @param {Desk} desk
 * @param {string} question
 */
async function start({ session, graph }, question) {
  const started = await session.call("POST", `${graph}/operator`, { message: question, thread_id: threadId() });
  const run = { id: started.operation_id, question };
  sessionStorage.setItem("run", JSON.stringify(run));
  byId("ask").reset();
  return run;
}

/**
 * Follows one run, and takes no other question meanwhile.
 * @param {Desk} desk
 * @param {() => Promise<{id: string, question: string}>} getRun
 */
async function takeTurn(desk, getRun) {
  const say = (/** @type {string} */ text) => byId("progress").replaceChildren(text);
  byId("ask-fields").disabled = byId("new-thread").disabled = true;
  try {
    const { id, question } = await getRun();
    say("Waiting for the operator…");
    byId("turns").append(turn(question, await follow(desk.session, id, say)));
    sessionStorage.removeItem("run");
  } finally {
    say("");
    byId("ask-fields").disabled = byId("new-thread").disabled = false;
  }
  await showWrites(desk);
}

/** @param {Desk} desk */
async function showWrites(desk) {
  try {
    const { entries } = await desk.session.call("GET", `${desk.graph}/audit/mutations?surface=operator&limit=5`);
    byId("writes").replaceChildren(...entries.map((/** @type {any} */ entry) => writeItem(desk, entry)));
  } catch (error) {
    // Only a graph's admins may read its audit log.
    if (!(error instanceof ApiError && error.status === 403)) throw error;
    byId("writes").replaceChildren(element("li", error.message));
  }
}

/**
 * @param {Desk} desk
 * @param {{operation_name: string, status: string, occurred_at: string, operation_id: string}} entry
 */
function writeItem(desk, { operation_name, status, occurred_at, operation_id }) {
  const open = element("button", "Open the run");
  open.onclick = () => attempt(() => openRun(desk, operation_id));
  return element("li", `${operation_name}, ${status} on ${occurred_at.slice(0, 10)}`, open);
}

/**
 * @param {Desk} desk
 * @param {string} runId
 */
async function openRun({ session, graph }, runId) {
  const run = await session.call("GET", `${graph}/audit/runs/${runId}`);
  byId("run-turn").replaceChildren(recordedTurn(run));
  byId("run-facts").textContent = `Model calls: ${run.call_count}. Credits: ${run.credits_consumed}.`;
  byId("run").showModal();
}

byId("new-thread").onclick = () => {
  sessionStorage.removeItem("thread");
  byId("turns").replaceChildren();
};
onSubmit("sign-in", async ({ url, email, password }) =>
  openDesk(await Session.signIn(url.replace(/\/$/, ""), email, password)),
);
const restored = Session.restore();
if (restored) attempt(() => openDesk(restored));
else show("sign-in");
