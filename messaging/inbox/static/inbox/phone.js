// The sandbox phone: quoting a message, and uncovering spoilers.
(() => {
  const composer = document.getElementById("phone-composer");
  if (!composer) return;
  const quote = document.getElementById("phone-quote");

  function setQuote(id = "", text = "") {
    composer.reply_to.value = id;
    quote.firstElementChild.textContent = text;
    quote.hidden = !id;
    composer.text.focus();
  }

  document.addEventListener("click", ({ target }) => {
    target.closest(".spoiler")?.classList.remove("spoiler");
    if (target.dataset.quotes) {
      setQuote(target.dataset.quotes, target.closest("article").querySelector(".phone-text")?.innerText);
    }
  });
  quote.querySelector("button").addEventListener("click", () => setQuote());
  composer.addEventListener("posted", () => {
    composer.text.value = "";
    setQuote();
  });
})();
