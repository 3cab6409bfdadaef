// What the pages add to plain links and forms: suggestions, readouts and copying.
import "./forms.js";
import { refresh } from "./live.js";

const search = document.querySelector("#search");

search?.addEventListener("input", async () => {
  const typed = search.value.trim();
  if (typed.length < 2) return;
  const query = new URLSearchParams({ q: typed, dataset: search.form.elements.dataset?.value ?? "", limit: 8 });
  const response = await fetch(`/api/series?${query}`).catch(() => null);
  if (!response?.ok) return;
  const { items } = await response.json();
  // The browser hides a suggestion that lacks what was typed, which a brand's ingredient does.
  const options = items.map((item) => new Option(item.name.includes(typed) ? item.kind : typed, item.name));
  if (typed === search.value.trim()) search.list.replaceChildren(...options);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// A browser shows a bar's or a country's title late, and never under a finger.
document.addEventListener("pointerover", ({ target }) => {
  const readout = target.closest("figure")?.querySelector(".readout");
  const title = target.querySelector(":scope > title")?.textContent;
  for (const one of document.querySelectorAll(".readout")) one.textContent = (one === readout && title) || "";
});

// A summary holds a status, so it is brought up to date before it is passed on.
document.addEventListener("click", async (event) => {
  const control = event.target.closest("[data-copy], a[href^='mailto:']");
  if (!control) return;
  event.preventDefault();
  if (!(await refresh())) return void (control.textContent = "Cannot check the status");
  if (control.href) return location.assign(control.href);
  const source = document.getElementById(control.dataset.copy);
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    control.textContent = "Copied";
  } catch {
    control.textContent = "Selected: now press Ctrl+C"; // Plain HTTP has no clipboard.
  }
});
