// The data, and the one way in which elements are made.
// The scripts in this folder are joined into one module, in the order that CMakeLists.txt lists them.

const report = JSON.parse(document.getElementById("data").textContent);
const { environment, gate, operators, findings } = report;
const SEVERITIES = ["error", "warning", "note"];
const WHY_HELD = "may be due to an upgrade of opvet alone, and gates only after --update-baseline";
const ON_STALE = "A stale entry's fault is gone. Run opvet with --update-baseline to take the entry out.";
const STATUSES = ["not-applicable", "unchecked", "inconclusive", "pass", "fail", "error"];

const operatorNamed = new Map(operators.map((operator) => [operator.op, operator]));
const findingWithId = new Map(findings.map((finding) => [finding.id, finding]));
const newOperators = new Set(gate.new_operators);
const staleEntries = groupBy(gate.stale, (entry) => entry.op);
const regressions = groupBy(gate.regressions, (regression) => regression.op);

/** Blocking findings first, then by severity. Within those, the data has silently wrong values first. */
const gravity = (finding) => (finding.baselined ? SEVERITIES.length : 0) + SEVERITIES.indexOf(finding.severity);

findings.sort((a, b) => gravity(a) - gravity(b));
const findingsOfCause = groupBy(findings, (finding) => finding.cause_id);
for (const operator of operators) operator.findings = [];
for (const finding of findings) operatorNamed.get(finding.op).findings.push(finding);

function outcomeOf(operator, column) {
  const packed = operator.checks[column];
  return packed && { status: STATUSES[packed[0]], runs: packed[1], reason: report.reasons[packed[2]] };
}

/** For each reason why checks of a partly checked operator reached no conclusion: the checks, and the reason. */
function gapsOf(operator) {
  const byReason = groupBy(operator.gaps ?? [], (check) => outcomeOf(operator, report.checks.indexOf(check)).reason);
  return [...byReason].map(([reason, checks]) => [checks.join(", "), reason]);
}

const waiversOf = (operator) => (operator.waived ?? []).map(({ rule, concerns, reason }) => [concerns ? `${rule} (${concerns})` : rule, reason]);
const reasonLine = ([subject, reason]) => h("p", null, h("b", null, subject), reason && `: ${reason}`);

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

/** Every state has a shape as well as a colour. */
const MARKS = {
  pass: "✓", fail: "✕", error: "✕", baselined: "✕", warning: "!", note: "i",
  partly: "◐", inconclusive: "?", unchecked: "○", "not-applicable": "·", "own-failure": "‼",
};
