// Draws the state that the URL holds, and turns input into changes of that state.

const PAGE_SIZE = 40;
const THEMES = ["auto", "light", "dark"];
const VIEWS = new Map([["operators", operatorsView], ["findings", findingsView]]);

let drawnList;
let showMore;

function renderToolbar(state, name, view) {
  const viewButton = ([key, { total }]) =>
    h("button", { id: `view-${key}`, "aria-pressed": key === name, onclick: () => change({ view: key, status: "" }) },
      `${key[0].toUpperCase()}${key.slice(1)} ${digits(total)}`);
  const filter = ({ key, label, options, prefix = "" }) => {
    const select = h("select", { id: `filter-${key}`, "aria-label": key, onchange: () => change({ [key]: select.value }) },
      h("option", { value: "" }, label), options.map((value) => h("option", { value }, prefix + value)));
    select.value = options.includes(state[key]) ? state[key] : "";
    return select;
  };
  fill($("views"), [...VIEWS].map(viewButton));
  fill($("filters"), view.filters.map(filter));
  if ($("search").value !== (state.q ?? "")) $("search").value = state.q ?? "";
}

function renderList(state) {
  const name = VIEWS.has(state.view) ? state.view : "operators";
  const view = VIEWS.get(name);
  const focused = document.activeElement?.id;
  const { items, frame, body, make } = view.select(state);
  let shown = 0;
  showMore = () => {
    body.append(...items.slice(shown, (shown += PAGE_SIZE)).flatMap((item) => make(item)));
    $("more").hidden = shown >= items.length;
  };
  showMore();
  renderToolbar(state, name, view);
  fill($("list"), items.length > 0 ? frame : h("p.empty", null, view.total > 0 ? `No ${view.noun} matches.` : `No ${view.noun}s.`));
  $("count").textContent = `${digits(items.length)} of ${counted(view.total, view.noun)}`;
  if (focused) $(focused)?.focus();
}

function renderDetail(state) {
  const finding = findingWithId.get(state.finding);
  const operator = operatorNamed.get(state.op);
  if (!finding && !operator) return $("detail").close();
  const page = h("article", { tabindex: -1 }, finding ? findingPage(finding) : operatorPage(operator));
  fill($("detail"), page);
  if (!$("detail").open) $("detail").showModal();
  page.focus();
  $("detail").scrollTop = 0;
}

function render() {
  const state = currentState();
  // Opening and closing a page leaves the list alone, and with it the scroll position and the focus.
  const list = urlWith({});
  if (list !== drawnList) renderList(state);
  drawnList = list;
  renderDetail(state);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  $("theme").textContent = `◐ Theme: ${theme}`;
  $("theme").onclick = () => setTheme(THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]);
}

function onKey(event) {
  if ($("detail").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const { target, key } = event;
  if (key === "/" && target !== $("search")) {
    event.preventDefault();
    $("search").select();
    $("search").focus();
  } else if ((key === "ArrowDown" || key === "ArrowUp") && (target === $("search") || target.matches("#list a"))) {
    event.preventDefault();
    const stops = [$("search"), ...$("list").querySelectorAll("a")];
    stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  }
}

$("search").oninput = (event) => change({ q: event.target.value });
$("more").onclick = () => showMore();
$("detail").onclose = () => $("detail").open || change({});
$("detail").onclick = (event) => event.target === $("detail") && $("detail").close();
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore(), { rootMargin: "400px" }).observe($("more"));
addEventListener("hashchange", render);
addEventListener("keydown", onKey);

setTheme("auto");
renderSummary();
render();
