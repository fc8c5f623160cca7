// The keys of the inbox that do more than follow a link.
(() => {
  "use strict";

  // `data-reach` names a key that moves to a button without pressing it. studio.js presses a stand-in, so that
  // the same rules hold as for every other key.
  for (const button of document.querySelectorAll("[data-reach]")) {
    const standIn = Object.assign(document.createElement("button"), { hidden: true, onclick: () => button.focus() });
    standIn.dataset.key = button.dataset.reach;
    document.body.append(standIn);
  }

  document.addEventListener("keydown", (event) => {
    const field = event.target.closest("main :is(textarea, input, select)");
    if (field && event.key === "Escape") field.blur();
    if (field && event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form.querySelector("[data-send]")?.click();
  });

  const queue = document.getElementById("queue");
  const current = queue?.querySelector("[aria-current]");
  if (current) queue.scrollTop = current.offsetTop - queue.clientHeight / 2;
})();
