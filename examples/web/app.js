// The page: sign in, ask in a thread, and open the run behind a write.

import { ApiError, reasonOf } from "./http.js";
import { outcomeOf } from "./runs.js";
import { isSignedOut, Session } from "./session.js";
import { Thread } from "./thread.js";

/**
 * All that the page shows of one session. It is dropped whole when the session ends, so the next user sees none of it.
 * @typedef {object} Desk
 * @property {Session} session
 * @property {Thread} thread
 * @property {string} graph The path of the user's graph, once it is known.
 * @property {string} progress
 * @property {Node[]} writes
 */

/** @type {Desk | null} */
let desk = null;
/** @type {Promise<unknown> | null} The task that the page is busy with. */
let work = null;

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

/** @param {{question: string, text: string}} turn */
const turnItem = ({ question, text }) => element("li", element("strong", question), element("span", text));

function draw() {
  document.body.ariaBusy = String(Boolean(work));
  byId("sign-in").hidden = Boolean(desk);
  byId("desk").hidden = !desk;
  for (const id of ["sign-in-fields", "check", "new-thread", "audit"]) byId(id).disabled = Boolean(work);
  byId("ask-fields").disabled = Boolean(work) || !desk?.graph;
  byId("user").textContent = desk && `Signed in as ${desk.session.email}.`;
  byId("turns").replaceChildren(...(desk?.thread.turns.map(turnItem) ?? []));
  byId("progress").textContent = desk?.progress;
  byId("writes").replaceChildren(...(desk?.writes ?? []));
}

/**
 * Runs a task and shows why if it fails. A 401 that a refresh could not mend leads back to signing in.
 * @param {() => Promise<unknown>} task
 */
async function attempt(task) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  byId("problem").textContent = "";
  const own = task();
  work = own;
  draw();
  const error = await own.then(() => null).catch((thrown) => thrown);
  // Sign out takes over from any task.
  if (work !== own) return;
  work = null;
  if (error) byId("problem").textContent = reasonOf(error);
  if (isSignedOut(error)) closeDesk();
  draw();
  if (document.activeElement === document.body) focused.focus();
}

/** @param {Session} session */
function newThread(session) {
  return new Thread(session, (progress) => {
    if (desk?.session === session) desk.progress = progress;
    draw();
  });
}

/** @param {Session} session */
function openDesk(session) {
  desk = { session, thread: newThread(session), graph: "", progress: "", writes: [] };
  draw();
  return catchUp(desk);
}

function closeDesk() {
  desk?.session.close();
  desk = null;
  byId("ask").reset();
  byId("run-turn").replaceChildren();
}

/** @param {Desk} desk */
async function catchUp(desk) {
  const { graphs, selectedGraphId } = await desk.session.call("GET", "/v1/graphs");
  if (!graphs.length) throw new Error(`${desk.session.email} has no graph to ask.`);
  desk.graph = `/v1/graphs/${selectedGraphId ?? graphs[0].graphId}`;
  await desk.thread.catchUp(desk.graph);
  await readWrites(desk);
}

/** @param {Desk} desk */
async function readWrites(desk) {
  try {
    const { entries } = await desk.session.call("GET", `${desk.graph}/audit/mutations?surface=operator&limit=5`);
    desk.writes = entries.length ? entries.map(writeItem) : [element("li", "There are none yet.")];
  } catch (error) {
    if (isSignedOut(error)) throw error;
    const isDenied = error instanceof ApiError && error.status === 403;
    const text = isDenied ? "Only the graph's admins may read this." : `The list did not arrive: ${reasonOf(error)}`;
    desk.writes = [element("li", text)];
  }
}

/** @param {{operation_name: string, status: string, occurred_at: string, operation_id?: string | null}} entry */
function writeItem({ operation_name, status, occurred_at, operation_id }) {
  const open = element("button", "Open the run");
  open.onclick = onDesk(async ({ session, graph }) => {
    const record = await session.call("GET", `${graph}/audit/runs/${operation_id}`);
    session.signal.throwIfAborted();
    byId("run-turn").replaceChildren(turnItem({ question: record.question, text: outcomeOf(record) }));
    byId("run-facts").textContent = `Model calls: ${record.call_count}. Credits: ${record.credits_consumed}.`;
    byId("run").showModal();
  });
  return element("li", `${operation_name}, ${status} on ${occurred_at.slice(0, 10)}`, operation_id ? open : "");
}

/**
 * An event handler that does a task on the open desk.
 * @param {(desk: Desk) => Promise<unknown>} task
 */
const onDesk = (task) => (/** @type {Event} */ event) => {
  event.preventDefault();
  const open = desk;
  if (open) attempt(() => task(open));
};

byId("sign-in").onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  const { url, email, password } = byId("sign-in").elements;
  attempt(async () => {
    const session = await Session.signIn(url.value.replace(/\/+$/, ""), email.value, password.value);
    password.value = "";
    await openDesk(session);
  });
};
byId("ask").onsubmit = onDesk(async (desk) => {
  const question = byId("ask").elements.message.value;
  byId("ask").reset();
  await desk.thread.ask(desk.graph, question);
  await readWrites(desk);
});
byId("check").onclick = onDesk(catchUp);
byId("new-thread").onclick = onDesk(async (desk) => {
  Thread.forget();
  desk.thread = newThread(desk.session);
});
byId("sign-out").onclick = onDesk(async ({ session }) => {
  closeDesk();
  Thread.forget();
  await session.revoke().catch((error) => {
    throw new Error(`You are signed out here, but the service may still take the token. ${reasonOf(error)}`);
  });
});

attempt(async () => {
  const session = Session.restore();
  if (session) await openDesk(session);
});
