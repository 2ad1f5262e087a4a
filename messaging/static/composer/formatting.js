// What the toolbar does to a text box.

const MARKS = {
  markdown: {
    bold: ["**", "**"], italic: ["*", "*"], underline: ["__", "__"], strike: ["~~", "~~"],
    spoiler: ["||", "||"], code: ["`", "`"], link: ["[", "](https://)"],
  },
  html: {
    bold: ["<b>", "</b>"], italic: ["<i>", "</i>"], underline: ["<u>", "</u>"], strike: ["<s>", "</s>"],
    spoiler: ["<tg-spoiler>", "</tg-spoiler>"], code: ["<code>", "</code>"],
    quote: ["<blockquote>", "</blockquote>"], link: ['<a href="https://">', "</a>"],
  },
};

export function replace(box, start, end, text) {
  box.focus();
  box.setSelectionRange(start, end);
  // Only this way of inserting can be undone.
  if (!document.execCommand("insertText", false, text)) {
    box.setRangeText(text, start, end, "end");
    box.dispatchEvent(new Event("input"));
  }
}

/** Puts the named formatting around the selection, or takes it off. */
export function mark(box, format, name, linkLabel) {
  const { value } = box;
  let { selectionStart: start, selectionEnd: end } = box;
  while (start < end && /\s/.test(value[start])) start++;
  while (start < end && /\s/.test(value[end - 1])) end--;
  if (!MARKS[format][name]) return quoteLines(box, start, end);
  const [open, close] = MARKS[format][name];
  const chosen = value.slice(start, end) || (name === "link" ? linkLabel : "");
  const before = value.slice(0, start);
  const onlyBold = open === "*" && before.endsWith("**") && !before.endsWith("***");
  if (before.endsWith(open) && value.startsWith(close, end) && !onlyBold) {
    replace(box, start - open.length, end + close.length, chosen);
    return box.setSelectionRange(start - open.length, end - open.length);
  }
  const marked = open + chosen + close;
  replace(box, start, end, marked);
  const address = start + (format === "html" ? marked.indexOf("https://") : marked.lastIndexOf("https://"));
  if (name === "link") box.setSelectionRange(address, address + "https://".length);
  else box.setSelectionRange(start + open.length, start + open.length + chosen.length);
}

function quoteLines(box, start, end) {
  const first = box.value.slice(0, start).lastIndexOf("\n") + 1;
  replace(box, first, end, box.value.slice(first, end).replace(/^/gm, "> "));
}
