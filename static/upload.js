// Drag and drop for the upload form, whole folders too, and a bar while files are sent.

import { element, say } from "./editor/dom.js";

const form = element("upload", HTMLFormElement);
const bar = element("sent", HTMLProgressElement);

/**
 * Every file in or below an entry, with its path.
 * @param {FileSystemEntry} entry
 * @returns {Promise<[File, string][]>}
 */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [[file, entry.fullPath.slice(1)]];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  // A folder is read a hundred entries at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length > 0; ) {
    for (const inner of batch) found.push(await filesIn(inner));
  }
  return found.flat();
}

/**
 * Only this older interface reports an upload's progress.
 * @param {FormData} body
 */
function send(body) {
  const request = new XMLHttpRequest();
  const fail = (/** @type {string} */ message) => {
    [bar.hidden, form.inert] = [true, false];
    say("upload-problem", message, true);
  };
  request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { value: loaded, max: total });
  request.onerror = () => fail("The upload broke off. Nothing was imported.");
  request.onload = () => {
    if (request.status < 400) return location.assign(request.responseURL);
    fail(request.response?.error ?? `The server refused the upload (${request.status}).`);
  };
  [bar.hidden, form.inert, request.responseType] = [false, true, "json"];
  say("upload-problem", "");
  request.open("POST", form.action);
  request.send(body);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send(new FormData(form));
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    form.classList.toggle("receiving", name === "dragover");
  });
}
document.addEventListener("drop", async ({ dataTransfer }) => {
  const dropped = [...(dataTransfer?.items ?? [])].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  const body = new FormData();
  for (const entry of dropped) {
    if (entry instanceof File) body.append("files", entry);
    else if (entry) for (const [file, path] of await filesIn(entry)) body.append("files", file, path);
  }
  if (body.has("files")) send(body);
});
// Coming back from the preview may restore the page as it was left.
window.addEventListener("pageshow", () => ([bar.hidden, form.inert] = [true, false]));
