// Editing rows in the grid, and adding and ordering columns in a table's definition.
(() => {
  "use strict";

  const FIELDS = "input:not([type=hidden]), select, textarea";
  let openedAt = 1;
  let swapped = null;

  document.addEventListener("dblclick", (event) => {
    const cell = event.target.closest(".rows tbody td");
    const button = cell?.parentElement.querySelector("[data-edit]");
    if (!button) return;
    openedAt = cell.cellIndex;
    button.click();
  });

  document.addEventListener("keydown", (event) => {
    const row = event.target.closest?.(".rows .editing");
    if (!row || event.isComposing) return;
    if (event.key === "Escape") row.querySelector("[data-cancel]").click();
    if (event.key === "Enter" && event.target.matches("input, select")) {
      event.preventDefault();
      row.querySelector("[data-save]").click();
    }
  });

  // Focus follows the row into its form and back.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    swapped = detail.target.matches(".rows tbody") ? detail.target.previousElementSibling : null;
  });
  document.addEventListener("htmx:afterSettle", () => {
    const row = swapped?.nextElementSibling;
    if (!row) return;
    const opened = row.rows[0].cells[openedAt]?.querySelector(FIELDS);
    const retry = row.querySelector("[role=alert]") && row.querySelector("[data-save]");
    (row.querySelector("[aria-invalid=true]") ?? retry ?? opened ?? row.querySelector(`${FIELDS}, [data-edit]`))?.focus();
    [swapped, openedAt] = [null, 1];
  });

  document.addEventListener("click", (event) => {
    const list = document.getElementById("columns");
    if (event.target.closest("[data-add-column]")) {
      const total = document.getElementById("id_form-TOTAL_FORMS");
      const blank = document.getElementById("blank-column").innerHTML;
      list.insertAdjacentHTML("beforeend", blank.replaceAll("__prefix__", total.value++));
      list.lastElementChild.querySelector(FIELDS).focus();
    } else if (event.target.closest("[data-move-up]")) {
      const column = event.target.closest(".column");
      column.after(column.previousElementSibling ?? "");
    } else return;
    list.querySelectorAll("[name$=ORDER]").forEach((order, index) => (order.value = index + 1));
  });
})();
