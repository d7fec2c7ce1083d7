// Mark the tables that are wider than the page, so that the style sheet can pin and flag them.
function markWideTables() {
  const observer = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      target.classList.remove("scrolls");
      target.classList.toggle("scrolls", target.scrollWidth > target.clientWidth + 1);
    }
  });
  document.querySelectorAll(".table-wrapper").forEach((wrapper) => observer.observe(wrapper));
}

// A search excerpt is plain text, in which code, a fraction or a displayed formula would be misread.
function keepExcerptsInWords() {
  const htmlToText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const all = (selector) => page.querySelectorAll(selector);
    all(".equation, .derivation, .highlight").forEach((block) => block.replaceWith(" … "));
    all("h1, .sphx-glr-download-link-note, .sphx-glr-footer").forEach((note) => note.remove());
    const grouped = (text) => ([...text].length > 1 ? `(${text})` : text);
    for (const part of [...all("mfrac, msqrt, msup")].reverse()) {
      const [first, second] = [...part.children].map((child) => child.textContent);
      if (part.matches("mfrac")) part.textContent = `(${grouped(first)}/${grouped(second)})`;
      else if (part.matches("msqrt")) part.textContent = `√${grouped(part.textContent)}`;
      else if (!"′″∗*⊤".includes(second)) part.textContent = `${first}^${grouped(second)}`;
    }
    // An index entry's anchor is an empty element, just before the text that it marks.
    let marked = anchor ? page.getElementById(anchor.slice(1)) : null;
    while (marked && !marked.textContent.trim()) marked = marked.parentElement;
    if (marked?.matches("dt")) marked = marked.nextElementSibling;
    marked?.setAttribute("id", "excerpt");
    return htmlToText(page.documentElement.outerHTML, marked ? "#excerpt" : "");
  };
}

document.addEventListener("DOMContentLoaded", () => {
  markWideTables();
  if (typeof Search !== "undefined") keepExcerptsInWords();
});
