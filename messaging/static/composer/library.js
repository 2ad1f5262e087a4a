// A message's files, and the dialog that uploads or picks them.

import { settled } from "./settled.js";

const ICONS = { video: "movie", audio: "music_note", voice: "mic", document: "description" };

export class Library {
  constructor(editor) {
    this.editor = editor;
    this.files = new Map(JSON.parse(editor.words.files).map((file) => [file.id, file]));
    this.part("file-search").addEventListener("input", settled((latest) => this.find(latest)));
    // Unfold listens to every file input, and fails on one that is not its own.
    editor.root.addEventListener("change", (event) => {
      if (event.target !== this.part("upload")) return;
      event.stopPropagation();
      this.upload(event.target);
    }, { capture: true });
  }

  part(name) { return this.editor.part(name); }

  tile(file) {
    const element = this.editor.copyOf("tile");
    const [image, icon, name] = element.children;
    name.textContent = file.name;
    icon.textContent = ICONS[file.kind] ?? "draft";
    if (file.kind === "photo") image.src = file.url;
    (file.kind === "photo" ? icon : image).remove();
    return element;
  }

  draw() {
    const media = this.editor.message.media ?? [];
    this.part("media").hidden = !media.length;
    this.editor.control("openLibrary").disabled = media.length >= this.editor.words.album;
    this.part("media").replaceChildren(...media.map(({ id }, index) => {
      const item = this.editor.copyOf("file");
      const [earlier, remove] = item.children;
      item.prepend(this.tile(this.files.get(id) ?? { name: `#${id}` }));
      earlier.hidden = !index;
      earlier.onclick = () => { media.splice(index - 1, 0, ...media.splice(index, 1)); this.editor.changed(this.editor.control("openLibrary")); };
      remove.onclick = () => { media.splice(index, 1); this.editor.changed(this.editor.control("openLibrary")); };
      return item;
    }));
  }

  open() {
    this.part("upload-problem").hidden = true;
    this.part("library").showModal();
    this.find(() => true);
  }

  close() { this.part("library").close(); }

  attach(file) {
    this.files.set(file.id, file);
    (this.editor.message.media ??= []).push({ id: file.id, kind: file.kind });
    this.editor.changed();
  }

  async find(latest) {
    const { found } = await this.editor.ask(this.editor.words.filesUrl, { query: { q: this.part("file-search").value } });
    if (!latest()) return;
    this.part("shelf").replaceChildren(...found.map((file) => {
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.append(this.tile(file));
      button.onclick = () => { this.attach(file); this.close(); };
      return button;
    }));
  }

  async upload(input) {
    const kind = this.part("as-document").checked ? "document" : "";
    const problems = [];
    this.part("uploading").hidden = false;
    for (const chosen of [...input.files]) {
      const { file, problem } = await this.editor.ask(this.editor.words.filesUrl, { body: { file: chosen, kind } });
      if (file) this.attach(file);
      else problems.push(problem);
      if (file) this.editor.root.dispatchEvent(new CustomEvent("composer:uploaded", { bubbles: true, detail: file }));
    }
    input.value = "";
    this.part("uploading").hidden = true;
    Object.assign(this.part("upload-problem"), { textContent: problems.join("\n"), hidden: !problems.length });
    if (!problems.length) this.close();
  }
}
