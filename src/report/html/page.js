"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];

// The rest of the page works without this script, so its controls start hidden.
for (const control of all(".scripted")) control.hidden = false;
byId("theme").addEventListener("change", (event) => {
  document.documentElement.dataset.theme = event.target.value;
});
if (byId("filters")) start();

function start() {
  const [form, text, workspace, verdict] = ["filters", "text", "workspace", "verdict"].map(byId);
  const groups = all(".group").map((element) => ({
    element,
    cards: all("article", element),
    fold: element.querySelector(".same"),
  }));
  const cards = groups.flatMap((group) => group.cards);
  const texts = new Map();

  // Without the run numbers, which side by side would match a port.
  function textOf(card) {
    if (!texts.has(card)) {
      const parts = all(".tags, h3, tbody th, .note, .now, .columns, footer", card);
      texts.set(card, parts.map((part) => part.textContent).join(" ").toLowerCase());
    }
    return texts.get(card);
  }

  // The first instance that matches leads its group, so that no match is hidden in a closed fold.
  function refold({ element, cards, fold }, shown) {
    fold.hidden = shown.length < 2;
    fold.querySelector("span").textContent = shown.length - 1;
    const lead = element.firstElementChild;
    if (shown.length === 0 || shown[0] === lead) return;
    element.prepend(shown[0]);
    fold.insertBefore(lead, cards.slice(cards.indexOf(lead) + 1).find((card) => card !== shown[0]) ?? null);
  }

  function filter() {
    const words = text.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (card) =>
      (!verdict.value || card.dataset.verdict === verdict.value) &&
      (!workspace.value || card.dataset.workspaces.split(" ").includes(workspace.value)) &&
      words.every((word) => textOf(card).includes(word));
    let total = 0;
    for (const group of groups) {
      for (const card of group.cards) card.hidden = !matches(card);
      const shown = group.cards.filter((card) => !card.hidden);
      group.element.hidden = shown.length === 0;
      if (group.fold) refold(group, shown);
      total += shown.length;
    }
    for (const section of all("#findings > section")) {
      section.hidden = !section.querySelector(":scope > .group:not([hidden])");
    }
    byId("none").hidden = total > 0;
    byId("count").textContent = `${total} of ${cards.length} finding${cards.length === 1 ? "" : "s"}`;
  }

  function clear() {
    form.reset();
    filter();
  }

  // A link to a finding must work even if it is folded or filtered out.
  function reveal() {
    const card = cards.find((card) => `#${card.id}` === location.hash);
    if (!card) return;
    if (card.hidden) clear();
    for (const details of [card.closest(".same"), card.querySelector(".more")]) if (details) details.open = true;
    card.scrollIntoView();
  }

  function step(by) {
    const shown = cards.filter((card) => !card.hidden && !card.closest(".same:not([open])"));
    const focused = document.activeElement;
    const current = focused.closest("article") ?? focused.closest(".group")?.firstElementChild;
    const next = shown[current ? shown.indexOf(current) + by : 0];
    next?.querySelector("summary").focus({ preventScroll: true });
    next?.scrollIntoView();
  }

  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    // Or the same key press would go on to toggle the finding.
    event.preventDefault();
    step(1);
  });
  byId("clear").addEventListener("click", clear);
  byId("expand").addEventListener("click", ({ target }) => {
    const open = target.textContent === "Expand all";
    for (const details of all(".more, .same")) details.open = open;
    target.textContent = open ? "Collapse all" : "Expand all";
  });
  for (const link of all("a[data-workspace]")) {
    link.addEventListener("click", () => {
      form.reset();
      workspace.value = link.dataset.workspace;
      filter();
    });
  }
  const keys = new Map([["/", () => text.focus()], ["j", () => step(1)], ["k", () => step(-1)]]);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    if (!keys.has(event.key)) return;
    event.preventDefault();
    keys.get(event.key)();
  });
  addEventListener("hashchange", reveal);
  filter();
  reveal();
}
