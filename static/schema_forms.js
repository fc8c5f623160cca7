// A form derived from a schema is laid out by the server. To add, remove or move a row, it is posted and redrawn.
(() => {
  "use strict";

  const CONTROLS = "input:not([type=hidden]), select, textarea";
  const SHIFTS = /^(remove|up|down)/;
  let queue = Promise.resolve();

  async function fetchAgain(box, change, extra = {}) {
    const form = box.closest("form");
    const body = new URLSearchParams([...new FormData(form)].filter(([, value]) => typeof value === "string"));
    Object.entries({ [`${box.dataset.schemaForm}_change`]: change, ...extra }).forEach((pair) => body.set(...pair));
    const response = await fetch(form.getAttribute("hx-post") || form.getAttribute("action") || location.href, { method: "POST", body });
    return new DOMParser().parseFromString(await response.text(), "text/html");
  }

  // What was typed, chosen or unfolded while the answer was on its way is carried over.
  function replace(box, fresh, sent, change) {
    const shifted = (element) => SHIFTS.test(change) && element.id.includes(`${change.split(" ")[2] ?? ""}.`);
    for (const old of box.querySelectorAll("details[id]")) {
      const twin = fresh.querySelector(`#${CSS.escape(old.id)}`);
      if (twin && !shifted(old)) twin.open ||= old.open;
    }
    for (const [old, before] of sent) {
      const twin = old.id && fresh.querySelector(`#${CSS.escape(old.id)}`);
      if (twin && old.type === "file") twin.replaceWith(old);
      else if (twin && !shifted(old) && snapshot(old) !== before) Object.assign(twin, { value: old.value, checked: old.checked });
    }
    box.replaceWith(fresh);
    htmx.process(fresh);
  }

  const snapshot = (control) => `${control.checked} ${control.value}`;
  const buttonFor = (box, change) => box.querySelector(`[data-change="${CSS.escape(change)}"]:enabled`);

  function focusAfter(box, change) {
    const [verb, number, name = ""] = change.split(" ");
    const moved = Number(number) + (verb === "up" ? -1 : 1);
    if (verb === "up" || verb === "down") return buttonFor(box, `${verb} ${moved} ${name}`) ?? buttonFor(box, `remove ${moved} ${name}`);
    const last = [...box.querySelectorAll("[data-change^=remove]")].findLast((button) => (button.dataset.change.split(" ")[2] ?? "") === name);
    const add = buttonFor(box, `add 0 ${name}`);
    return verb === "add" ? last?.closest(".schema-row, [data-row]").querySelector(CONTROLS) : (add?.closest(".menu")?.firstElementChild ?? add);
  }

  // An element without an id is known by its place within the nearest one that has.
  function finder(element, box) {
    if (!box.contains(element)) return () => null;
    if (element.id) return () => document.getElementById(element.id);
    if (element.dataset.change) return (fresh) => buttonFor(fresh, element.dataset.change);
    const holder = element.closest("[id]");
    const place = [...holder.querySelectorAll(element.localName)].indexOf(element);
    return () => document.getElementById(holder.id)?.querySelectorAll(element.localName)[place];
  }

  function redraw(id, change, extra) {
    queue = queue.then(async () => {
      const box = document.getElementById(id);
      const sent = [...box.querySelectorAll(CONTROLS)].map((control) => [control, snapshot(control)]);
      box.ariaBusy = "true";
      const page = await fetchAgain(box, change, extra).catch(() => null);
      await pressed;
      const fresh = page?.getElementById(id);
      box.ariaBusy = null;
      delete box.dataset.shifting;
      if (!fresh) return htmx.trigger(document.body, "htmx:sendError");
      const active = document.activeElement;
      const caret = [active.selectionStart, active.selectionEnd];
      const find = finder(active, box);
      replace(box, fresh, sent, change);
      const again = find(fresh);
      const target = fresh.querySelector("[data-focus]") || (change && focusAfter(fresh, change)) || again;
      target?.focus({ preventScroll: target === again });
      if (target && target === again && typeof caret[0] === "number") target.setSelectionRange?.(...caret);
      fresh.dispatchEvent(new CustomEvent("redrawn", { bubbles: true }));
    }).catch(reportError);
  }

  // A press waits for the mouse button to rise: a redraw between down and up would swallow the click.
  let pressed = Promise.resolve();
  let release = () => {};
  document.addEventListener("pointerdown", () => {
    release();
    pressed = new Promise((done) => (release = done));
  });
  // A list that drops down swallows the rise of the button.
  for (const type of ["pointerup", "pointercancel", "keydown", "input"]) document.addEventListener(type, () => setTimeout(release));

  document.addEventListener("click", ({ target, detail }) => {
    const button = target.closest("[data-change]");
    const box = button && (button.closest("[data-schema-form]") ?? document.querySelector("[data-schema-form]"));
    // Until the rows have moved, the numbers on their buttons are out of date.
    if (box?.dataset.shifting || (detail > 1 && button?.dataset.change.startsWith("remove"))) return;
    if (box && SHIFTS.test(button.dataset.change)) box.dataset.shifting = "true";
    button?.closest("details.menu")?.removeAttribute("open");
    if (box) redraw(box.id, button.dataset.change, button.name ? { [button.name]: button.value } : {});
  });
  document.addEventListener("change", ({ target }) => {
    const box = target.matches("[data-redraw]") && target.closest("[data-schema-form]");
    if (box) pressed.then(() => redraw(box.id, ""));
  });
})();
