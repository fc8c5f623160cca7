// Sends dropped or chosen files one after another, each with a progress bar.
(() => {
  const form = document.querySelector("[data-upload]");
  if (!form) return;
  const input = form.querySelector("input[type=file]");
  const list = form.querySelector(".uploads");
  let queue = Promise.resolve();
  let waiting = 0;

  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function send(file, progress) {
    const limit = Number(form.dataset.maxBytes);
    if (file.size > limit) return { error: `The file is larger than the limit of ${limit / 2 ** 20} MB.` };
    return new Promise((resolve) => {
      const body = new FormData(form);
      body.append("file", file);
      const request = new XMLHttpRequest();
      request.open("POST", form.action);
      request.responseType = "json";
      request.upload.onprogress = (event) => (progress.value = event.loaded / event.total);
      const failure = () => ({ error: request.response?.detail ?? "The upload failed. Reload the page and try again." });
      request.onloadend = () => resolve(request.response && request.status < 500 ? request.response : failure());
      request.send(body);
    });
  }

  function upload(file) {
    const name = element("a", { textContent: file.name });
    const progress = element("progress", { value: 0, ariaLabel: `Uploading ${file.name}` });
    list.appendChild(element("li")).append(name, progress);
    waiting += 1;
    queue = queue.then(async () => {
      const answer = await send(file, progress);
      waiting -= 1;
      if (answer.url) name.href = answer.url;
      progress.replaceWith(element("span", { textContent: answer.error || "Uploaded", className: answer.error ? "failed" : "muted" }));
      if (answer.url && list.children.length === 1) location.assign(answer.url);
      else document.body.dispatchEvent(new Event("uploaded"));
    });
  }

  const take = (files) => [...files].slice(0, input.multiple ? undefined : 1).forEach(upload);

  input.addEventListener("change", () => {
    take(input.files);
    input.value = "";
  });
  // The whole page takes a drop: a near miss would make the browser open the file instead.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dragging", type === "dragover");
      if (type === "drop") take(event.dataTransfer.files);
    });
  }
  addEventListener("beforeunload", (event) => waiting && event.preventDefault());
})();
