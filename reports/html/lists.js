// The operator × check matrix and the list of findings. Each view gives its filters, and for a state the
// matching items, a frame, and a function that makes one item's elements, so that only a page is ever built.

const staleEntries = groupBy(gate.stale, (entry) => entry.op);
const regressions = groupBy(gate.regressions, (regression) => regression.op);
const MARK_LABELS = {
  "own-failure": "opvet failed", fail: "error", baselined: "baselined error", warning: "warning",
  inconclusive: "inconclusive", unchecked: "unchecked", pass: "pass", "not-applicable": "not applicable",
};
const MOST_LEVEL_HEADINGS = 11;
const MARK_ORDER = Object.keys(MARK_LABELS);

function markOf(status, itsFindings, whenOnlyOthers) {
  if (status === "error") return "own-failure";
  const errors = itsFindings.filter((finding) => finding.severity === "error");
  if (errors.length > 0) return errors.every((finding) => finding.baselined) ? "baselined" : "fail";
  if (status === "fail") return whenOnlyOthers;
  return status === "pass" && itsFindings.some((finding) => finding.severity === "warning") ? "warning" : status;
}

for (const operator of operators) {
  operator.mark = markOf(operator.status, operator.findings, "fail");
  // A fault that several checks show is filed under one of them, and fails them all.
  operator.marks = report.checks.map((check, column) => {
    const own = operator.findings.filter((finding) => finding.check === check);
    return markOf(outcomeOf(operator, column)?.status, own, operator.mark === "baselined" ? "baselined" : "fail");
  });
  if (regressions.has(operator.op)) operator.mark = "fail";
}

/** What fails the gate must not look like a pass. */
function statusInMatrix({ op, mark: name, status }) {
  if (regressions.has(op)) return tag("fail", "regressed");
  return statusTag(name === "baselined" ? name : status);
}

const words = (state) => (state.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
const hasRule = (finding, rule) => !rule || finding.rule === rule || finding.rule.startsWith(`${rule}/`);
const markRank = (mark) => (mark ? MARK_ORDER.indexOf(mark) : MARK_ORDER.length);
const mark = (name, title) => h(`span.mark.${name}`, { title, role: "img", "aria-label": title ?? MARK_LABELS[name] }, MARKS[name]);

const ruleFilter = {
  key: "rule",
  label: "Any rule",
  options: [...new Set(findings.flatMap(({ rule }) => [rule.split("/")[0], rule]))].sort(),
};

const OPERATOR_FILTERS = new Map([
  ...["fail", "unchecked", "pass"].map((status) => [status, (operator) => operator.status === status]),
  ["opvet failed", (operator) => operator.status === "error"],
  ["partly checked", (operator) => operator.gaps],
  ["inconclusive", (operator) => operator.marks.includes("inconclusive")],
  ["rejected calls", (operator) => operator.rejected > 0],
  ...(gate.baseline ? [["new", ({ op }) => newOperators.has(op)], ["stale", ({ op }) => staleEntries.has(op)]] : []),
]);

/** Ties keep the order of names. */
function sortKey(column) {
  if (column === "operator") return () => 0;
  if (column === "calls") return (operator) => operator.calls;
  const index = report.checks.indexOf(column);
  return (operator) => markRank(index < 0 ? operator.mark : operator.marks[index]);
}

function matrixRow(operator) {
  const cell = (check, column) => {
    const outcome = outcomeOf(operator, column);
    const name = operator.marks[column];
    const detail = outcome?.reason || (outcome?.runs ? `${digits(outcome.runs)} compared` : "");
    return h("td", null, name && mark(name, `${check}: ${MARK_LABELS[name]}${detail && `; ${detail}`}`));
  };
  const link = detailLink("a.mono", { op: operator.op }, operator.op);
  const why = operator.reason ?? operator.findings[0]?.message;
  return h(
    "tr",
    { onclick: (event) => event.target !== link && link.click() },
    h("th", { scope: "row" }, link, newOperators.has(operator.op) && tag("new", "new")),
    h("td.status", null, statusInMatrix(operator)),
    h("td.number", null, digits(operator.calls)),
    operator.marks.some(Boolean) ? report.checks.map(cell) : h("td.why", { colspan: report.checks.length }, why),
  );
}

const rejectionLine = ({ calls, rejected, last_error: error }) =>
  `rejected ${digits(rejected)} of ${counted(calls + rejected, "call")}${error && `; the last with ${error}`}`;

/** Under these filters, each operator's row is followed by the reason why it is listed. */
const EXPLANATIONS = new Map([
  ["opvet failed", (operator) => operator.reason],
  ["partly checked", gapLines],
  ["rejected calls", rejectionLine],
]);

const operatorsView = {
  noun: "operator",
  total: operators.length,
  filters: [{ key: "status", label: "Any status", options: [...OPERATOR_FILTERS.keys()] }, ruleFilter],
  select(state) {
    const sort = state.sort || "status";
    const descending = sort.startsWith("-");
    const column = sort.slice(descending ? 1 : 0);
    const key = sortKey(column);
    const wanted = words(state);
    const items = operators
      .filter(OPERATOR_FILTERS.get(state.status) ?? (() => true))
      .filter((operator) => wanted.every((word) => operator.text.includes(word)))
      .filter((operator) => !state.rule || operator.findings.some((finding) => hasRule(finding, state.rule)))
      .sort((a, b) => (descending ? key(b) - key(a) : key(a) - key(b)));
    if (descending && column === "operator") items.reverse();

    const heading = (name) =>
      h(report.checks.includes(name) ? "th.check" : "th", { scope: "col", "aria-sort": name !== column ? null : descending ? "descending" : "ascending" },
        h("button", { id: `sort-${name}`, onclick: () => change({ sort: name === sort ? `-${name}` : name }) }, name));
    const body = h("tbody");
    const frame = [
      h("div.legend", null, MARK_ORDER.map((name) => h("span", null, mark(name), MARK_LABELS[name]))),
      h(report.checks.length > MOST_LEVEL_HEADINGS ? "table.matrix.narrow" : "table.matrix", { style: `--checks: ${report.checks.length}` },
        h("thead", null, h("tr", null, ["operator", "status", "calls", ...report.checks].map(heading))), body),
    ];
    const explain = EXPLANATIONS.get(state.status);
    const explained = (operator) =>
      [matrixRow(operator), h("tr.explanation", null, h("td.why", { colspan: report.checks.length + 3 }, explain(operator)))];
    return { items, frame, body, make: explain ? explained : matrixRow };
  },
};

const GROUPINGS = new Map([
  // Operators share a cause through a line of source, or through another operator.
  ["cause", ({ rule, location, site, cause, op }) => `${rule} in ${location.file ? site : cause || op}`],
  ["rule", (finding) => finding.rule],
  ["operator", (finding) => finding.op],
]);

const findingsView = {
  noun: "finding",
  total: findings.length,
  filters: [
    { key: "severity", label: "Any severity", options: SEVERITIES },
    ruleFilter,
    ...(gate.baseline ? [{ key: "status", label: "New or baselined", options: ["new", "baselined"] }] : []),
    { key: "group", label: "Not grouped", options: [...GROUPINGS.keys()], prefix: "By " },
  ],
  select(state) {
    const wanted = words(state);
    let items = findings.filter(
      (finding) =>
        (!state.severity || finding.severity === state.severity) &&
        state.status !== (finding.baselined ? "new" : "baselined") &&
        hasRule(finding, state.rule) &&
        wanted.every((word) => finding.text.includes(word)),
    );
    const headings = new Map();
    if (GROUPINGS.has(state.group)) {
      const groups = [...groupBy(items, GROUPINGS.get(state.group))];
      groups.sort(([, a], [, b]) => gravity(a[0]) - gravity(b[0]) || b.length - a.length);
      for (const [name, group] of groups) headings.set(group[0], [name, group.length]);
      items = groups.flatMap(([, group]) => group);
    }
    const heading = ([name, size]) => h("div.group", null, h("b.mono", null, name), h("span.muted", null, counted(size, "finding")));
    const body = h("div");
    const make = (finding) => (headings.has(finding) ? [heading(headings.get(finding)), findingRow(finding)] : findingRow(finding));
    return { items, frame: body, body, make };
  },
};
