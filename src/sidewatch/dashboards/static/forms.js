// Keeps what is typed in a [data-draft] form until it is saved, through paging and signing in again.

const draftOf = (form) => `draft ${form.dataset.draft}`;
const fieldsOf = (form) => form.querySelectorAll("textarea, select, input:not([type=hidden], [type=password])");
const stateOf = (field) => (field.type === "checkbox" ? "checked" : "value");
const valuesOf = (form) => Object.fromEntries([...fieldsOf(form)].map((field) => [field.name, field[stateOf(field)]]));
const keepDraft = (form, sent) => sessionStorage.setItem(draftOf(form), JSON.stringify({ values: valuesOf(form), sent }));

function fill(form, values) {
  for (const field of fieldsOf(form)) if (field.name in values) field[stateOf(field)] = values[field.name];
}

const saved = document.body.dataset.saved;
for (const key of Object.keys(sessionStorage)) {
  if (saved && key.startsWith("draft ") && JSON.parse(sessionStorage[key]).sent === saved) sessionStorage.removeItem(key);
}
for (const form of document.querySelectorAll("form[data-draft]")) {
  fill(form, JSON.parse(sessionStorage.getItem(draftOf(form)))?.values ?? {});
}

document.addEventListener("input", ({ target }) => target.form?.dataset.draft && keepDraft(target.form));

document.addEventListener("submit", (event) => {
  const [form, question] = [event.target, event.submitter?.dataset.confirm];
  if (question && !confirm(question)) return event.preventDefault();
  if (form.dataset.draft) keepDraft(form, form.elements.form.value);
  if (form.matches("[action='/logout']")) sessionStorage.clear();
});

// A [data-remember] form holds what is the same every time, such as an organisation's ids.
for (const form of document.querySelectorAll("form[data-remember]")) {
  const key = `form ${form.dataset.remember}`;
  fill(form, JSON.parse(localStorage.getItem(key) ?? "{}"));
  form.addEventListener("input", () => localStorage.setItem(key, JSON.stringify(valuesOf(form))));
}

// The second half of a double click may land on the next page, and on another case.
document.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.closest("form[data-quick]")?.requestSubmit();
});

// A page that answers a refused sign-in becomes a plain one, so a reload sends no password again.
if (location.pathname === "/login") history.replaceState(null, "", location.href);
