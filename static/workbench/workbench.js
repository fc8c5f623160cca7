(() => {
  "use strict";

  // Keys are ignored while typing, so Escape hands them back.
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && event.target.matches("textarea")) event.target.blur();
  });

  const queue = document.querySelector("[data-ticks]");
  if (!queue) return;

  const inHand = queue.querySelector("[aria-current]");
  if (inHand) inHand.parentElement.scrollTop = inHand.offsetTop - inHand.parentElement.clientHeight / 2;

  // Moving to another exception loads a page, and the ticks come along.
  const boxes = [...queue.querySelectorAll("[name=ticked]:enabled")];
  const remembered = `ticks ${location.pathname}`;
  const ticked = new Set(JSON.parse(sessionStorage.getItem(remembered)));
  for (const box of boxes) box.checked = ticked.has(box.value);

  function count() {
    const values = boxes.filter((box) => box.checked).map((box) => box.value);
    sessionStorage.setItem(remembered, JSON.stringify(values));
    const output = queue.querySelector("output");
    if (output) output.value = queue.elements.all.checked ? "" : values.length ? `${values.length} ticked` : "or tick some";
  }
  queue.addEventListener("change", count);
  count();
})();
