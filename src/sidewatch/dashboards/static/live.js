// Keeps a page up to date, or says that it is not.

const REFRESH_MS = 15000;
const PATIENCE_MS = 10000;
// What the reader has typed or chosen, and what a form remembers of the page as it was seen.
const KEPT = "input[type=hidden], input[type=checkbox], textarea, select, datalist, [data-still]";

const pause = document.querySelector("#pause");
let latest = 0;

/** Resolves to whether the page is now up to date. */
export async function refresh() {
  const turn = ++latest;
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_MS);
  let fresh, trouble;
  try {
    const response = await fetch(document.body.dataset.refresh, { signal: patience.signal });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (new URL(response.url).pathname === "/login") trouble = "signed-out";
    else if (!fresh.body.dataset.refresh) trouble = "offline";
  } catch {
    trouble = "offline";
  }
  if (turn === latest) {
    if (!trouble) morph(document.body, fresh.body);
    if (!trouble) document.title = fresh.title;
    tell(trouble ?? (pause.checked ? "paused" : null));
  }
  return !trouble;
}

function tell(state) {
  for (const banner of document.querySelectorAll("#staleness p")) banner.hidden = banner.id !== state;
}

/** Changes only what differs, so focus, selected text and open tables all survive. */
function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.data = fresh.data);
  if (shown.matches(KEPT)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const alike = Map.groupBy(shown.childNodes, likeness);
  let next = shown.firstChild;
  for (const child of [...fresh.childNodes]) {
    const old = alike.get(likeness(child))?.shift();
    if (old) morph(old, child);
    // An element that is moved loses its focus, so whatever stands before it gives way.
    while (old?.nodeType === Node.ELEMENT_NODE && old.isConnected && next !== old) next = drop(next);
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? child, next);
  }
  while (next) next = drop(next);
}

function likeness(node) {
  return [node.nodeName, node.getAttribute?.("id") ?? node.getAttribute?.("class")].join();
}

function drop(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

if (document.body.dataset.refresh) {
  const refreshUnlessPaused = () => document.hidden || pause.checked || refresh();
  setInterval(refreshUnlessPaused, REFRESH_MS);
  document.addEventListener("visibilitychange", refreshUnlessPaused);
  pause.addEventListener("change", () => (pause.checked ? tell("paused") : refresh()));
  // Back can bring a page out of the browser's memory just as it was left.
  addEventListener("pageshow", (event) => event.persisted && refresh());
}
