"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];

// The rest of the page works without this script, so its controls start hidden.
for (const control of all(".scripted")) control.hidden = false;
byId("theme").addEventListener("change", (event) => {
  document.documentElement.dataset.theme = event.target.value;
});
addEventListener("click", (event) => {
  if (event.target.matches(".copy")) copy(event.target);
  if (event.target.matches("#problems a") && location.hash === event.target.hash) byId(location.hash.slice(1))?.scrollIntoView();
});
if (byId("filters")) start();

// A page that is served without TLS has no clipboard, so there the text is selected.
async function copy(button) {
  const text = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function start() {
  const [form, text] = ["filters", "text"].map(byId);
  const menus = ["workspace", "verdict", "owner"].map(byId);
  const groups = all(".group").map((element) => ({
    element,
    cards: all("article", element),
    fold: element.querySelector(".same"),
    home: element.parentNode,
  }));
  const cards = groups.flatMap((group) => group.cards);
  const texts = new Map();
  // The URL has an option's name, which lasts from one night's page to the next.
  for (const option of all("option", form)) option.dataset.name = option.text;
  let opened = "";
  let isTyping = false;

  // Without the run numbers, which side by side would match a port, and without what is said of other findings.
  function textOf(card) {
    if (!texts.has(card)) {
      const parts = all(".tags, h3, .fact:not(.also), .fix, tbody th, .note, .columns, footer", card);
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
    const keysOf = (card, menu) => card.dataset[menu.id].split(" ");
    const counts = new Map(menus.map((menu) => [menu, new Map()]));
    for (const card of cards) {
      const hasWords = words.every((word) => textOf(card).includes(word));
      const failed = menus.filter((menu) => menu.value && !keysOf(card, menu).includes(menu.value));
      card.hidden = !hasWords || failed.length > 0;
      // An option counts what choosing it would show, with the other filters as they are.
      for (const menu of menus.filter((menu) => hasWords && failed.every((other) => other === menu))) {
        for (const key of keysOf(card, menu)) counts.get(menu).set(key, (counts.get(menu).get(key) ?? 0) + 1);
      }
    }
    for (const menu of menus) {
      for (const option of [...menu.options].slice(1)) {
        option.text = `${option.dataset.name} (${counts.get(menu).get(option.value) ?? 0})`;
      }
    }
    for (const group of groups) {
      const shown = group.cards.filter((card) => !card.hidden);
      group.element.hidden = shown.length === 0;
      if (group.fold) refold(group, shown);
    }
    groups.forEach(file);
    const total = cards.filter((card) => !card.hidden).length;
    narrow(total < cards.length);
    for (const section of all("#findings > section")) {
      const isEmpty = !section.querySelector(":scope > .group:not([hidden])");
      section.hidden = isEmpty && (total < cards.length || !section.querySelector(".left-out"));
      section.querySelector(".total").hidden = total < cards.length;
    }
    byId("none").hidden = total > 0;
    byId("count").textContent = `${groups.filter((group) => !group.element.hidden).length} of ${groups.length} shown`;
  }

  // A group stands under "New" only while the finding that leads it is new.
  function file({ element, home }) {
    if (home.dataset.heading !== "New") return;
    const section = element.firstElementChild.dataset.new === "true" ? home : ongoing(home);
    if (element.parentNode !== section) section.append(element);
  }

  function ongoing(after) {
    const found = document.querySelector('#findings > [data-heading="Ongoing"]');
    if (found) return found;
    const section = after.cloneNode();
    section.dataset.heading = "Ongoing";
    section.append(after.firstElementChild.cloneNode(true));
    section.firstElementChild.firstChild.textContent = "Ongoing ";
    section.querySelector(".total").textContent = "";
    after.after(section);
    return section;
  }

  // The table, the headline, the workspaces and the teams follow the filter.
  function narrow(isFiltered) {
    for (const row of all("#problems details")) row.hidden = byId(row.dataset.id)?.closest(".group").hidden ?? isFiltered;
    for (const team of all(".team")) team.hidden = !team.querySelector("details:not([hidden])");
    const problems = all("#problems details:not([hidden])").length;
    if (byId("problems")) byId("problems").hidden = problems === 0;
    byId("filtered").hidden = !isFiltered || !byId("problems");
    byId("filtered").textContent = `The filter shows ${problems} of these problems.`;
    const places = new Set(cards.filter((card) => !card.hidden).flatMap((card) => card.dataset.workspace.split(" ")));
    for (const row of all("tr[data-workspace]")) row.hidden = isFiltered && !places.has(row.dataset.workspace);
    const owner = byId("owner").value && byId("owner").selectedOptions[0].dataset.name;
    for (const row of all("#teams tbody tr")) row.hidden = Boolean(owner) && row.dataset.owner !== owner;
    if (byId("unfiltered")) byId("unfiltered").hidden = !isFiltered;
  }

  // Each choice is a step that Back undoes, and all the letters of one search are one step.
  function save(isLetter = false) {
    const chosen = menus.filter((menu) => menu.value).map((menu) => [menu.id, menu.selectedOptions[0].dataset.name]);
    const view = [...chosen, ["text", text.value], ["open", opened]].filter(([, value]) => value);
    history[isLetter && isTyping ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(view)}`);
    isTyping = isLetter;
  }

  function restore() {
    const fragment = location.hash.slice(1);
    const view = new URLSearchParams(fragment);
    for (const menu of menus) {
      menu.value = [...menu.options].find((option) => option.dataset.name === view.get(menu.id))?.value ?? "";
    }
    text.value = view.get("text") ?? "";
    isTyping = false;
    filter();
    const card = cards.find((card) => card.id === (view.get("open") ?? fragment));
    const gone = menus.filter((menu) => view.get(menu.id) && !menu.value).map((menu) => `${menu.id} ${view.get(menu.id)}`);
    const wanted = view.get("open") ?? (/^[0-9a-f]{10}$/.test(fragment) ? fragment : "");
    if (wanted && !card) gone.push(`finding ${wanted}`);
    byId("gone").hidden = gone.length === 0;
    byId("gone").textContent = `This report has no ${gone.join(" and no ")}. It may have been fixed.`;
    if (opened && opened !== card?.id) byId(opened).querySelector(".more").open = false;
    opened = card?.id ?? "";
    if (!card) return;
    for (const details of [card.closest(".same"), card.querySelector(".more")]) if (details) details.open = true;
    card.scrollIntoView();
  }

  function choose(change, isLetter) {
    change();
    filter();
    if (byId(opened)?.hidden) opened = "";
    byId("gone").hidden = true;
    const first = document.querySelector("#problems:not([hidden])") ?? byId("findings");
    if (first.getBoundingClientRect().top < 0) first.scrollIntoView();
    save(isLetter);
  }

  function step(by) {
    const shown = cards.filter((card) => !card.hidden && !card.closest(".same:not([open])"));
    const focused = document.activeElement;
    const current = focused.closest("article") ?? focused.closest(".group")?.firstElementChild;
    const next = shown[current ? shown.indexOf(current) + by : 0];
    next?.querySelector("summary").focus({ preventScroll: true });
    next?.scrollIntoView();
    document.activeElement.scrollIntoView({ block: "nearest" });
  }

  form.addEventListener("input", (event) => choose(() => {}, event.target === text));
  form.addEventListener("submit", (event) => event.preventDefault());
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    // Or the same key press would go on to toggle the finding.
    event.preventDefault();
    step(1);
  });
  byId("clear").addEventListener("click", () => choose(() => form.reset()));
  byId("expand").addEventListener("click", ({ target }) => {
    const open = target.textContent === "Expand all";
    for (const details of all(".more, .same")) details.open = open;
    target.textContent = open ? "Collapse all" : "Expand all";
  });
  byId("findings").addEventListener("click", ({ target }) => {
    if (!target.matches(".more > summary")) return;
    opened = target.parentNode.open ? "" : target.closest("article").id;
    save();
  });
  // A link within the page must not take the view out of the URL.
  for (const link of all("nav a, .skip, a[data-workspace]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      if (link.dataset.workspace) choose(() => (form.reset(), (byId("workspace").value = link.dataset.workspace)));
      byId(link.hash.slice(1)).focus({ preventScroll: true });
      byId(link.hash.slice(1)).scrollIntoView();
    });
  }
  const keys = new Map([["/", () => text.focus()], ["j", () => step(1)], ["k", () => step(-1)]]);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    if (!keys.has(event.key)) return;
    event.preventDefault();
    keys.get(event.key)();
  });
  addEventListener("popstate", restore);
  restore();
}
