// The data, the state that the URL keeps, and the one way in which elements are made.
// The scripts in this folder are joined into one module, in the order that CMakeLists.txt lists them.

const report = JSON.parse(document.getElementById("data").textContent);
const { environment, gate, operators, findings } = report;
const SEVERITIES = ["error", "warning", "note"];
const WHY_HELD = "may be due to an upgrade of opvet alone, and gates only after --update-baseline";
const STATUSES = ["not-applicable", "unchecked", "inconclusive", "pass", "fail", "error"];

const operatorNamed = new Map(operators.map((operator) => [operator.op, operator]));
const findingWithId = new Map(findings.map((finding) => [finding.id, finding]));
const newOperators = new Set(gate.new_operators);

/** Blocking findings first, then by severity. */
const gravity = (finding) => (finding.baselined ? SEVERITIES.length : 0) + SEVERITIES.indexOf(finding.severity);

findings.sort((a, b) => gravity(a) - gravity(b));
for (const operator of operators) {
  operator.findings = [];
  operator.text = `${operator.op} ${operator.reason ?? ""}`.toLowerCase();
}
for (const finding of findings) {
  const { op, rule, message, cause, check, id, site } = finding;
  finding.text = [op, rule, message, cause, check, id, site].join(" ").toLowerCase();
  operatorNamed.get(op).findings.push(finding);
  operatorNamed.get(op).text += ` ${finding.text}`;
}

function outcomeOf(operator, column) {
  const packed = operator.checks[column];
  return packed && { status: STATUSES[packed[0]], runs: packed[1], reason: report.reasons[packed[2]] };
}

/** A line for each reason why checks of a partly checked operator reached no conclusion: `meta, gradient: why`. */
function gapLines(operator) {
  const byReason = groupBy(operator.gaps ?? [], (check) => outcomeOf(operator, report.checks.indexOf(check)).reason);
  return [...byReason].map(([reason, checks]) => h("p", null, h("b", null, checks.join(", ")), reason && `: ${reason}`));
}

/** Children that are strings become text nodes, never markup. */
function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") element.style.cssText = value;
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const $ = (id) => document.getElementById(id);
const digits = new Intl.NumberFormat("en-US").format;
const counted = (count, noun) => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;
const tag = (tone, text) => h(`span.tag.${tone}`, null, text);
/** The status `error` is opvet's own failure, which must not read as an error of the operator. */
const statusTag = (status) => (status === "error" ? tag("own-failure", "opvet failed") : tag(status, status));
const basename = (path) => path.split("/").pop();

function facts(pairs) {
  const rows = pairs.filter(([, value]) => value);
  return h("dl.facts", null, rows.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** `view`, `q`, `status`, `severity`, `rule`, `group`, `sort`, `finding` and `op`, from the URL's fragment. */
const currentState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const urlOf = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
const urlWith = (changes) => urlOf({ ...currentState(), finding: "", op: "", ...changes });

/** Changes the state without adding to the browser's history. */
function change(changes) {
  history.replaceState(null, "", urlWith(changes));
  render();
}

/** A link to a finding or an operator, which keeps whatever filters are set when it is followed. */
function detailLink(selector, target, ...children) {
  const refresh = (event) => (event.currentTarget.href = urlWith(target));
  return h(selector, { href: urlOf(target), onclick: refresh }, children);
}

function findingRow(finding) {
  return detailLink(
    "a.row",
    { finding: finding.id },
    h(`span.tag.${finding.severity}`, { title: finding.severity }, `${MARKS[finding.severity]} ${finding.rule}`),
    h("span", null, finding.message),
    h(
      "span",
      null,
      finding.location.file && h("span", null, `${basename(finding.location.file)}:${finding.location.line}`),
      gate.baseline && (finding.baselined ? tag("baselined", "baselined") : tag("new", "new")),
    ),
  );
}

/** Every state has a shape as well as a colour. */
const MARKS = {
  pass: "✓", fail: "✕", error: "✕", baselined: "✕", warning: "!", note: "i",
  inconclusive: "?", unchecked: "○", "not-applicable": "·", "own-failure": "‼",
};
