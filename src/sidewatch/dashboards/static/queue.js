// The keys of the queue. Each acts on the case that has the focus.

const cases = [...document.querySelectorAll(".case")];
const current = () => document.activeElement.closest(".case");

function turnTo(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: card.offsetHeight < innerHeight - 120 ? "nearest" : "start" });
}

function move(step, pageLink) {
  const card = current() ? cases[cases.indexOf(current()) + step] : cases[0];
  if (card) turnTo(card);
  else document.querySelector(pageLink)?.click();
}

/** A case that has been scrolled out of sight is shown first, so that none is confirmed unread. */
function confirmCase() {
  const { top, bottom } = current()?.getBoundingClientRect() ?? {};
  if (bottom > 0 && top < innerHeight) current().querySelector("[value=confirm]")?.click();
  else turnTo(current());
}

function unfold(selector) {
  const details = current()?.querySelector(selector);
  if (!details) return;
  details.open = true;
  details.querySelector("input:not([type=hidden])").select();
}

const KEYS = {
  j: () => move(1, "a[rel=next]"),
  k: () => move(-1, "a[rel=prev]"),
  c: confirmCase,
  r: () => unfold("details.reject"),
  e: () => unfold("details.correct"),
  o: () => current()?.querySelector("a.open")?.click(),
};

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && current()) {
    for (const details of current().querySelectorAll("details")) details.open = false;
    return turnTo(current());
  }
  const typing = event.target.matches("input, textarea, select");
  // A key that is held down must not confirm one case after another.
  const held = event.repeat && event.key === "c";
  if (typing || held || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});

const wanted = document.querySelector(".case[data-current]") ?? document.querySelector(".case:target");
if (wanted) addEventListener("load", () => turnTo(wanted));
else cases[0]?.focus({ preventScroll: true });
