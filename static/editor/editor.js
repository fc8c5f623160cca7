(() => {
  "use strict";

  // A launch whose files are still being read is posted again until they are ready, unless someone changes it.
  const waiting = document.querySelector("[data-post-again]");
  if (waiting) {
    const timer = setTimeout(() => waiting.requestSubmit(), 2000);
    waiting.addEventListener("input", () => clearTimeout(timer));
  }

  const editor = document.getElementById("editor");
  if (!editor) return;
  const unsaved = document.getElementById("unsaved");

  function edited(isUnsaved) {
    unsaved.textContent = isUnsaved ? "Not saved yet" : "";
    htmx.trigger(document.body, "edited");
  }

  editor.addEventListener("input", ({ target }) => {
    if (target.name) edited(true);
  });
  editor.addEventListener("redrawn", () => edited(editor.elements._state.value !== ""));
  editor.addEventListener("submit", () => (unsaved.textContent = ""));
  addEventListener("beforeunload", (event) => unsaved.textContent && event.preventDefault());

  editor.addEventListener("click", ({ target }) => {
    const id = target.closest("[data-insert]")?.dataset.insert;
    if (!id) return;
    const [text, mention] = [document.getElementById(id), document.getElementById(`${id}:mention`)];
    if (!mention.value) return mention.focus();
    if (text.selectionEnd === 0) text.selectionStart = text.value.length;
    const [before, after] = [text.value.slice(0, text.selectionStart), text.value.slice(text.selectionEnd)];
    const spaced = `${/\S$/.test(before) ? " " : ""}${mention.value}${/^\w/.test(after) ? " " : ""}`;
    text.setRangeText(spaced, text.selectionStart, text.selectionEnd, "end");
    text.focus();
    mention.value = "";
    edited(true);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    editor.requestSubmit();
  });

  // A prompt that is being read stays unfolded as the forecast is replaced.
  let unfolded = [];
  const forecast = document.getElementById("forecast");
  forecast.addEventListener("htmx:beforeSwap", () => (unfolded = [...forecast.querySelectorAll("details[open]")].map(({ id }) => id)));
  forecast.addEventListener("htmx:afterSwap", () => forecast.querySelectorAll("details").forEach((box) => (box.open = unfolded.includes(box.id))));
})();
