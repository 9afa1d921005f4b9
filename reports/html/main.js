// Draws the state that the URL holds, and turns input into changes of that state.

const PAGE_SIZE = 40;
const THEMES = ["auto", "light", "dark"];
const THEME_KEY = "opvet-theme";
const VIEWS = new Map([["operators", operatorsView], ["findings", findingsView]]);

let drawnList;
let showMore;

function renderToolbar(state, name, view) {
  const viewButton = ([key, { total }]) =>
    h("button", { id: `view-${key}`, "aria-pressed": key === name, onclick: () => change({ view: key, status: "", sort: "" }) },
      `${key[0].toUpperCase()}${key.slice(1)} ${digits(total)}`);
  const filter = ({ key, label, options, prefix = "" }) => {
    const select = h("select", { id: `filter-${key}`, "aria-label": key, onchange: () => change({ [key]: select.value }) },
      h("option", { value: "" }, label), options.map((value) => h("option", { value }, prefix + value)));
    select.value = options.includes(state[key]) ? state[key] : "";
    return select;
  };
  fill($("views"), [...VIEWS].map(viewButton));
  fill($("filters"), view.filters.map(filter));
  fill($("legend"), view.legend());
  if ($("search").value !== (state.q ?? "")) $("search").value = state.q ?? "";
}

function renderList(state) {
  const name = VIEWS.has(state.view) ? state.view : "operators";
  const view = VIEWS.get(name);
  const focused = document.activeElement?.id;
  // A link may name a value that this report does not have, and no control could show it.
  for (const { key, options } of view.filters) {
    if (!options.includes(state[key])) delete state[key];
  }
  const { items, count = items.length, remark = "", frame, body, make } = view.select(state);
  let shown = 0;
  showMore = () => {
    body.append(...items.slice(shown, (shown += PAGE_SIZE)).flatMap((item) => make(item)));
    $("more").hidden = shown >= items.length;
  };
  showMore();
  renderToolbar(state, name, view);
  fill($("list"), items.length > 0 ? frame : h("p.empty", null, view.total > 0 ? `No ${view.noun} matches.` : `No ${view.noun}s.`));
  $("count").textContent = `${digits(count)} of ${counted(view.total, view.noun)}${count > 0 ? remark : ""}`;
  $("scroller").scrollTop = 0;
  if (focused) $(focused)?.focus({ preventScroll: true });
}

function renderDetail(state) {
  if (!namesPage(state)) return $("detail").close();
  const finding = findingWithId.get(state.finding);
  const operator = !state.finding && operatorNamed.get(state.op);
  const page = h("article", { tabindex: -1 }, finding ? findingPage(finding) : operator ? operatorPage(operator) : missingPage(state));
  fill($("detail"), page);
  if (!$("detail").open) $("detail").showModal();
  page.focus();
  $("detail").scrollTop = 0;
}

function render() {
  const state = currentState();
  // Opening and closing a page leaves the list alone, and with it the scroll position and the focus.
  const list = urlWith({});
  if (list !== drawnList) {
    renderList(state);
    for (const link of $("attention").querySelectorAll("a.row")) {
      const { finding, op } = stateIn(link.hash);
      link.href = urlWith({ finding, op });
    }
  }
  drawnList = list;
  renderDetail(state);
}

/** A browser may refuse a page its storage; the theme then lasts until a reload. */
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  $("theme").textContent = `◐ Theme: ${theme}`;
  $("theme").onclick = () => {
    const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    withStorage((storage) => storage.setItem(THEME_KEY, next));
    setTheme(next);
  };
}

/** The matrix's headings stay in view, and would cover a row that the keyboard has just reached. */
function uncover({ target }) {
  if (!target.matches("a:focus-visible")) return;
  target.style.scrollMarginTop = `${($("list").querySelector("thead")?.offsetHeight ?? 0) + 8}px`;
  target.scrollIntoView({ block: "nearest" });
}

function onKey(event) {
  if ($("detail").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const { target, key } = event;
  if (key === "/" && target !== $("search")) {
    event.preventDefault();
    $("search").select();
    $("search").focus();
    revealList();
  } else if (key === "Enter" && target === $("search")) {
    event.preventDefault();
    $("list").querySelector("a")?.click();
  } else if ((key === "ArrowDown" || key === "ArrowUp") && (target === $("search") || target.matches("#list a"))) {
    event.preventDefault();
    const stops = [$("search"), ...$("list").querySelectorAll("a")];
    stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  }
}

$("search").oninput = (event) => {
  changeSearch(event.target.value);
  revealList();
};
$("more").onclick = () => showMore();
$("list").addEventListener("focusin", uncover);
$("detail").onclose = () => {
  if (!$("detail").open && namesPage(currentState())) closePage();
};
$("detail").onclick = (event) => {
  if (event.target === $("detail")) closePage();
};
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore(), { rootMargin: "400px" }).observe($("more"));
addEventListener("click", followLink);
addEventListener("popstate", render);
addEventListener("keydown", onKey);

const storedTheme = withStorage((storage) => storage.getItem(THEME_KEY));
setTheme(THEMES.includes(storedTheme) ? storedTheme : "auto");
renderSummary();
render();
if (drawnList !== urlOf({})) revealList();
