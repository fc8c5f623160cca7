// Behaviour shared by every page. Markup asks for it with data attributes, since the policy forbids inline script.
(() => {
  "use strict";

  const on = (type, selector, handle, capture = false) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    }, capture);
  const TYPING = "textarea, select, [contenteditable], input:not([type=checkbox], [type=radio])";

  let toastTimer;
  function toast(text, tone = "info") {
    const notice = Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: text });
    document.getElementById("toasts").replaceChildren(notice);
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => notice.remove(), 6000);
  }

  function confirmThen(question, button, proceed) {
    const dialog = document.getElementById("confirm");
    const yes = dialog.querySelector("[value=yes]");
    dialog.querySelector("p").textContent = question;
    yes.textContent = button?.textContent.trim() || "Continue";
    yes.classList.toggle("danger", Boolean(button?.classList.contains("danger")));
    dialog.returnValue = "";
    dialog.addEventListener("close", () => dialog.returnValue === "yes" && proceed(), { once: true });
    dialog.showModal();
  }

  // Captured, so that the question comes before htmx sees the form.
  let confirmed = null;
  on("submit", "form", (form, event) => {
    const question = event.submitter?.dataset.confirm;
    if (!question || confirmed === form) return;
    event.preventDefault();
    event.stopPropagation();
    confirmThen(question, event.submitter, () => {
      confirmed = form;
      form.requestSubmit(event.submitter);
      confirmed = null;
    });
  }, true);

  // A double click posts once. The mark lapses because a download leaves the page in place.
  on("submit", "form[method=post]", (form, event) => {
    if (event.defaultPrevented) return;
    if (form.ariaBusy) return event.preventDefault();
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), 2000);
  });

  on("change", "form[data-autosubmit] :is(select, [type=checkbox], [type=radio])", (field) => field.form.requestSubmit());
  on("click", "[data-open-dialog]", (button) => document.getElementById(button.dataset.openDialog).showModal());
  on("click", "[data-close-dialog]", (button) => button.closest("dialog").close());

  on("click", "[data-copy]", async (button) => {
    const source = button.closest(".code").querySelector("pre");
    getSelection().selectAllChildren(source);
    // Browsers offer the clipboard only over HTTPS and on loopback.
    if (!navigator.clipboard) return toast("Selected. Press Ctrl+C to copy.");
    await navigator.clipboard.writeText(source.textContent);
    toast("Copied.", "success");
  });

  on("click", "tr", (row, event) => {
    if (event.target.closest("a, button, input, select, label, details") || getSelection().toString()) return;
    row.querySelector("a.row-link")?.click();
  });

  on("click", ".error-summary a", (link, event) => {
    const target = document.getElementById(link.hash.slice(1));
    if (!target) return;
    event.preventDefault();
    for (let box = target.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
    target.scrollIntoView({ block: "center" });
    (target.querySelector("input") ?? target).focus({ preventScroll: true });
  });

  const openMenus = () => [...document.querySelectorAll("details.menu[open]")];
  document.addEventListener("click", (event) => openMenus().forEach((menu) => (menu.open = menu.contains(event.target))));

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      for (const menu of openMenus()) {
        menu.open = false;
        menu.querySelector("summary").focus();
      }
    }
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    const occupied = document.querySelector("dialog[open], .htmx-request:not([hx-trigger*=every]), form[aria-busy]");
    if (modified || occupied || !event.key || event.target.closest?.(TYPING)) return;
    const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!target) return;
    event.preventDefault();
    if (target.matches(TYPING)) target.focus();
    else target.click();
  });

  // The server writes UTC; hovering gives the reader's own time.
  on("mouseover", "time[datetime]", (time) => {
    if (time.dateTime.includes("T")) time.title = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
  });

  document.addEventListener("htmx:confirm", (event) => {
    if (!event.detail.question) return;
    event.preventDefault();
    confirmThen(event.detail.question, event.detail.elt.closest("button"), () => event.detail.issueRequest(true));
  });

  // A poll waits while its tab is hidden, and never replaces a form in use.
  const isPoll = ({ elt, requestConfig }) => elt.matches("[hx-trigger*=every]") && !requestConfig.triggeringEvent;
  on("input", "form", (form) => (form.dataset.edited = ""));
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (!isPoll(event.detail)) return;
    const appends = /^(before|after)/.test(event.detail.elt.getAttribute("hx-swap"));
    const inUse = !appends && event.detail.target.querySelector(`form[data-edited], dialog[open], :is(${TYPING}):focus`);
    if (document.hidden || inUse) event.preventDefault();
  });

  document.addEventListener("htmx:responseError", ({ detail }) => {
    const reasons = { 403: "Your role does not allow that.", 404: "That is no longer there.", 429: "Too many requests. Wait a moment." };
    if (detail.xhr.getResponseHeader("Content-Type") === "application/json") reasons[503] = JSON.parse(detail.xhr.response).detail;
    toast(reasons[detail.xhr.status] ?? "Something went wrong on the server. Reload the page to see where things stand.", "danger");
  });
  document.addEventListener("htmx:sendError", () => toast("Process Studio cannot be reached. Check your connection.", "danger"));
  // On a small screen the current tab or sidebar link may lie beyond the edge, or where the edge fades.
  const FADE = 40;
  for (const link of document.querySelectorAll(":is(.tabs, .sidebar nav) > [aria-current]")) {
    const [own, bar] = [link, link.parentElement].map((each) => each.getBoundingClientRect());
    link.parentElement.scrollBy(own.right - bar.right + FADE, own.bottom - bar.bottom + FADE);
  }
  // A response raises a toast with the header HX-Trigger: {"toast": "Saved."}
  document.addEventListener("toast", ({ detail }) => toast(detail.value, "success"));
})();
