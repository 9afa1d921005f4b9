// The state that the URL keeps, and the browser's history.
// Each change of the list is one step of the history, and so is each page that opens over it. Closing a page
// goes back over all the pages, so that none is left for the Back button.

/** `view`, `q`, `status`, `severity`, `standing`, `rule`, `group`, `sort`, `open`, `finding` and `op`. */
const stateIn = (fragment) => Object.fromEntries(new URLSearchParams(fragment.slice(1)));
const currentState = () => stateIn(location.hash);
const urlOf = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
const urlWith = (changes) => urlOf({ ...currentState(), finding: "", op: "", ...changes });
const namesPage = (state) => Boolean(state.finding || state.op);

/** How many steps back the list is. Undefined on a page that the reader came to from outside. */
const pagesOpened = () => (namesPage(currentState()) ? history.state?.pages : 0);

function go(url) {
  const opened = pagesOpened();
  if (url !== urlOf(currentState())) {
    history.pushState(namesPage(stateIn(url)) && opened !== undefined ? { pages: opened + 1 } : null, "", url);
  }
  render();
}

const change = (changes) => go(urlWith(changes));

/** All the keys of one search are one step. */
function changeSearch(q) {
  history[history.state?.typing ? "replaceState" : "pushState"]({ typing: true }, "", urlWith({ q }));
  render();
}

function closePage() {
  const opened = pagesOpened();
  if (opened) return history.go(-opened);
  history.replaceState(null, "", urlWith({}));
  render();
}

/** A link to a finding or an operator, over the list as it is filtered now. */
const pageLink = (selector, target, ...children) => h(selector, { href: urlWith(target) }, children);

/** A link to the list with these filters and no others. */
const listLink = (selector, state, ...children) => h(selector, { href: urlOf(state) }, children);

function revealList() {
  $("browser").scrollIntoView();
}

function followLink(event) {
  const url = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!url || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(url);
  if (namesPage(stateIn(url))) return;
  revealList();
  $("list").querySelector("a")?.focus({ preventScroll: true });
}
