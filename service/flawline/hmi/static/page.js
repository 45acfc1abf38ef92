// The server renders everything. This keeps it fresh, opens dialogs and sends forms as JSON.
//
//   data-every    refreshes the element, from its data-source or else from the page's own address
//   data-open     opens the dialog with that id, filled from data-load if that is given
//   data-defect   opens that defect
//   data-post     sends the form there

const LOST_MS = 4000;
const PATIENCE_MS = 30000;
// A part rests this many times as long as its answer took, so that an open page takes little of the line's time.
const REST = 9;

const parts = () => document.querySelectorAll("[data-every]");
const schedule = new WeakMap();
const [main, status, lost, refusal] = ["main", "#status", "#lost", "#refusal"].map((s) => document.querySelector(s));
let heardAt = performance.now();
let pressedAt = -Infinity;

async function request(address, options = {}, patience = PATIENCE_MS) {
  // A browser refuses a relative address on a page that was opened with a password in its own.
  const response = await fetch(new URL(address, location.origin), { ...options, signal: AbortSignal.timeout(patience) })
    .catch(() => Promise.reject(new Error("The line does not answer.")));
  const text = await response.text();
  if (response.ok) return text;
  throw new Error(response.headers.get("content-type") === "application/json" ? JSON.parse(text).error : text);
}

// Changes only what differs, so that pictures do not flicker and the focus stays.
function morph(old, fresh) {
  const ids = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  let present = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    if (present?.nodeName !== wanted.nodeName || present.id !== wanted.id) {
      old.insertBefore((wanted.id && [...old.children].find((child) => child.id === wanted.id)) || wanted, present);
      present = present ? present.previousSibling : old.lastChild;
    }
    if (!present.isEqualNode(wanted)) update(present, wanted);
    present = present.nextSibling;
  }
  while (present) {
    const next = present.nextSibling;
    present.remove();
    present = next;
  }
}

function update(node, wanted) {
  if (!wanted.attributes) return void (node.nodeValue = wanted.nodeValue);
  for (const { name } of [...node.attributes]) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  if (!node.dataset.every) morph(node, wanted);
}

async function refresh(part, urgent = false) {
  const turn = { due: Infinity }, started = performance.now();
  schedule.set(part, turn);
  try {
    const address = part.dataset.source ?? location.pathname + location.search;
    const text = await request(address, {}, part === status ? LOST_MS : PATIENCE_MS);
    if (schedule.get(part) !== turn) return;
    if (part === status) heardAt = performance.now();
    // What lies under a finger must not move before the tap ends.
    if (urgent || performance.now() - pressedAt > 1500) {
      const page = new DOMParser().parseFromString(text, "text/html");
      morph(part, part === main ? page.querySelector("main") : page.body);
    }
  } catch {
    // The next turn tries again, and the banner says when the line has been silent for too long.
  }
  const rest = part === status ? 0 : Math.min(REST * (performance.now() - started), PATIENCE_MS);
  turn.due = performance.now() + Math.max(part.dataset.every, rest);
}

function tick() {
  if (document.hidden) return;
  const now = performance.now();
  status.hidden = now - heardAt > LOST_MS;
  lost.hidden = !status.hidden;
  for (const part of parts()) if ((schedule.get(part)?.due ?? 0) <= now) refresh(part);
}

function refuse(error) {
  refusal.querySelector("p").textContent = error.message;
  refusal.showModal();
}

async function open(id, source) {
  const dialog = document.getElementById(id);
  if (source) dialog.innerHTML = await request(source);
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-close], [data-open], [data-defect], a");
  if (!target) return;
  const { close, open: id, load, defect } = target.dataset;
  if (close !== undefined) target.closest("dialog").close();
  else if (id) open(id, load).catch(refuse);
  else if (defect) open("defect", `/parts/defects/${defect}`).catch(refuse);
  else if (main.dataset.every && target.getAttribute("href").startsWith(`${location.pathname}?`) && !event.ctrlKey) {
    event.preventDefault();
    history.pushState(null, "", target.getAttribute("href"));
    refresh(main, true);
  }
});

document.addEventListener("submit", async (event) => {
  const form = event.target, button = event.submitter;
  if (!form.dataset.post) return;
  event.preventDefault();
  const body = JSON.stringify(Object.fromEntries(new FormData(form, button)));
  button.disabled = true;
  try {
    await request(form.dataset.post, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    form.closest("dialog")?.close();
    form.reset();
    for (const part of parts()) refresh(part, true);
  } catch (error) {
    refuse(error);
  }
  button.disabled = false;
});

addEventListener("popstate", () => main.dataset.every && refresh(main, true));
addEventListener("pointerdown", () => (pressedAt = performance.now()));
for (const name of ["click", "pointercancel"]) addEventListener(name, () => (pressedAt = -Infinity));

schedule.set(main, { due: performance.now() + Number(main.dataset.every) });
setInterval(tick, 100);
tick();
