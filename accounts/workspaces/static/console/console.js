const isPost = (form) => form.getAttribute("method")?.toLowerCase() === "post";

// A double click sends a form once. The pause ends by itself, as a download leaves the page open.
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || !isPost(form)) return;
  if (event.timeStamp - (sentAt.get(form) ?? -Infinity) < 3000) event.preventDefault();
  else sentAt.set(form, event.timeStamp);
});

// Tabs share a session, so the server checks that a form is still for the current workspace.
document.addEventListener("formdata", (event) => {
  const workspace = document.getElementById("sidebar")?.dataset.workspace;
  if (workspace && isPost(event.target)) event.formData.set("_workspace", workspace);
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.dataset.copy);
  button.classList.add("pg-copied");
  setTimeout(() => button.classList.remove("pg-copied"), 1500);
});

document.addEventListener("htmx:configRequest", (event) => {
  const token = document.querySelector("[name=csrfmiddlewaretoken]");
  if (token) event.detail.headers["X-CSRFToken"] = token.value;
});

// A refresh must not take the keyboard's place or a selection away.
const shown = new WeakMap();
document.addEventListener("htmx:beforeSwap", (event) => {
  const { target, serverResponse, elt } = event.detail;
  if (!target.matches(".pg-live") || elt !== target) return;
  const selection = getSelection();
  const selected = !selection.isCollapsed && target.contains(selection.anchorNode);
  if (selected || target.querySelector(":focus-visible") || shown.get(target) === serverResponse) {
    event.detail.shouldSwap = false;
  } else {
    shown.set(target, serverResponse);
  }
});

document.addEventListener("alpine:initialized", () => {
  const current = document.querySelector("#sidebar nav [aria-current]");
  requestAnimationFrame(() => current?.scrollIntoView({ block: "nearest" }));
});
