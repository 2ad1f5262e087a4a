// The inbox: reading, drafts, attachments and keys.
(() => {
  const list = document.getElementById("inbox-list");
  const thread = document.getElementById("inbox-thread");
  const composer = document.getElementById("inbox-composer");
  const filters = document.querySelector(".inbox-filters");

  function keepListInPlace() {
    list.scrollTop = sessionStorage.getItem("inbox:scroll") ?? 0;
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    addEventListener("pagehide", () => sessionStorage.setItem("inbox:scroll", list.scrollTop));
    // A new search looks everywhere. Choosing a view afterwards narrows it.
    filters.addEventListener("submit", () => {
      if (filters.q.value && filters.q.value !== filters.q.defaultValue) filters.view.value = "all";
    });
  }

  function reportReading() {
    let reported;
    const report = async () => {
      const form = document.getElementById("inbox-read");
      if (document.hidden || form.seen.value === reported) return;
      reported = form.seen.value;
      if (!(await chat.post(form)).ok) reported = undefined;
    };
    thread.addEventListener("refreshed", report);
    report();
  }

  // A draft outlives a reload and a look at another conversation, but not the tab.
  function keepDraft() {
    const { text, note, token, files } = composer;
    const key = `inbox:draft:${composer.dataset.draft}`;
    const save = () => {
      text.placeholder = note.checked ? text.dataset.note : text.dataset.reply;
      const draft = JSON.stringify([text.value, note.checked, token.value]);
      if (text.value) sessionStorage.setItem(key, draft);
      else sessionStorage.removeItem(key);
    };
    // Sending the same draft again, after a lost answer, must not make a second reply.
    const renew = () => {
      const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
      token.value = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
      save();
    };
    [text.value, note.checked, token.value] = JSON.parse(sessionStorage.getItem(key)) ?? ["", false, ""];
    // Anything typed before now would have been replaced by the draft.
    text.readOnly = false;
    (token.value ? save : renew)();
    composer.addEventListener("input", renew);

    let sent;
    composer.addEventListener("posting", () => (sent = text.value));
    composer.addEventListener("posted", () => {
      // They may have typed on while it was on its way.
      if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
      if (!note.checked) files.value = "";
      files.dispatchEvent(new Event("change"));
      renew();
      text.focus();
    });
  }

  function offerFiles() {
    const { files } = composer;
    const chosen = document.getElementById("inbox-files");
    const show = () => {
      if ([...files.files].some((file) => file.size > files.dataset.largest)) {
        chat.complain(files.dataset.tooLarge);
        files.value = "";
      }
      chosen.firstElementChild.textContent = [...files.files].map((file) => file.name).join(", ");
      chosen.hidden = !files.files.length;
    };
    // Unfold listens to every file input, and fails on one that is not its own widget.
    const intercept = (event) => {
      event.stopPropagation();
      show();
    };
    files.parentElement.addEventListener("change", intercept, true);
    chosen.querySelector("button").addEventListener("click", () => {
      files.value = "";
      show();
    });
  }

  function offerSavedReplies() {
    const { text } = composer;
    composer.querySelector(".inbox-saved")?.addEventListener("click", (event) => {
      const choice = event.target.closest("button");
      if (!choice) return;
      text.setRangeText(choice.value, text.selectionStart, text.selectionEnd, "end");
      text.dispatchEvent(new Event("input", { bubbles: true }));
      event.currentTarget.open = false;
      text.focus();
    });
  }

  function step(by) {
    const rows = [...list.querySelectorAll(".inbox-row")];
    const here = rows.findIndex((row) => row.hasAttribute("aria-current"));
    rows[here < 0 ? 0 : here + by]?.click();
  }

  const KEYS = {
    j: () => step(1),
    k: () => step(-1),
    r: () => composer?.text.focus(),
    e: () => document.getElementById("inbox-status")?.requestSubmit(),
    "/": () => filters.q.focus(),
  };

  document.addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    if (key === "Escape") {
      composer?.querySelector("details")?.removeAttribute("open");
      if (target.matches("textarea")) target.blur();
    } else if (key === "Enter" && (ctrlKey || metaKey) && composer?.contains(target)) {
      composer.requestSubmit();
    } else if (key in KEYS && !(ctrlKey || metaKey || altKey || target.matches("input, textarea, select"))) {
      event.preventDefault();
      KEYS[key]();
    }
  });

  keepListInPlace();
  if (composer) [reportReading, keepDraft, offerFiles, offerSavedReplies].forEach((start) => start());
})();
