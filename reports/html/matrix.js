// The matrix of operators against groups of checks. A view gives its filters, and for a state the matching
// items, a frame, and a function that makes one item's elements, so that only a page is ever built.

const MARK_LABELS = {
  "own-failure": "opvet failed", fail: "error", baselined: "baselined error", warning: "warning",
  inconclusive: "inconclusive", unchecked: "unchecked", partly: "partly checked", pass: "pass", "not-applicable": "not applicable",
};
const MARK_ORDER = Object.keys(MARK_LABELS);
const markRank = (name) => (name ? MARK_ORDER.indexOf(name) : MARK_ORDER.length);
const mark = (name, title) => h(`span.mark.${name}`, { title, role: "img", "aria-label": title ?? MARK_LABELS[name] }, MARKS[name]);

/** A check stands under the prefix that most of its rules have. The plain run has no rules. */
function groupOf(check) {
  const prefixes = groupBy(environment.checks[check] ?? [], (rule) => rule.split("/")[0]);
  return prefixes.has(check) ? check : ([...prefixes].sort(([, a], [, b]) => b.length - a.length)[0]?.[0] ?? "runtime");
}

/** The positions in `report.checks` of each group's checks. */
const checkGroups = groupBy(report.checks.keys(), (column) => groupOf(report.checks[column]));

function markOf(status, itsFindings, whenOnlyOthers) {
  if (status === "error") return "own-failure";
  const errors = itsFindings.filter((finding) => finding.severity === "error");
  if (errors.length > 0) return errors.every((finding) => finding.baselined) ? "baselined" : "fail";
  if (status === "fail") return whenOnlyOthers;
  return (status ?? "pass") === "pass" && itsFindings.some((finding) => finding.severity === "warning") ? "warning" : status;
}

/** The worst mark among these checks. A pass beside a check that reached no conclusion is `partly`. */
function jointMark(operator, columns) {
  const marks = columns.map((column) => operator.marks[column]);
  const worst = marks.reduce((a, b) => (markRank(b) < markRank(a) ? b : a));
  return (worst === "inconclusive" || worst === "unchecked") && marks.includes("pass") ? "partly" : worst;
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

/** Otherwise its row gives the reason in their place. */
const hasCells = (operator) => operator.checks.some(Boolean);

/** What fails the gate must not look like a pass. */
function statusInMatrix({ op, mark: name, status }) {
  if (regressions.has(op)) return tag("fail", "regressed");
  return statusTag(name === "baselined" ? name : status);
}

/** A filter of operators: whom it keeps, the reasons to show under each of their rows, and what it adds up. */
const OPERATOR_FILTERS = new Map([
  ["fail", { keeps: ({ status }) => status === "fail" }],
  ["unchecked", { keeps: ({ status }) => status === "unchecked", reasons: (operator) => (hasCells(operator) ? [["unchecked", operator.reason]] : []) }],
  ["pass", { keeps: ({ status }) => status === "pass" }],
  ["opvet failed", { keeps: ({ status }) => status === "error", reasons: ({ reason }) => [["opvet failed", reason]] }],
  ["partly checked", { keeps: ({ gaps }) => gaps, reasons: gapsOf }],
  ["inconclusive", { keeps: ({ marks }) => marks.includes("inconclusive") }],
  ["rejected calls", { keeps: ({ rejected }) => rejected > 0, reasons: (operator) => [rejectionOf(operator)], adds: ["rejected call", ({ rejected }) => rejected] }],
  ["waived", { keeps: ({ waived }) => waived, reasons: waiversOf, adds: ["waived finding", ({ waived }) => waived.length] }],
  ...(gate.baseline ? [["new", { keeps: ({ op }) => newOperators.has(op) }], ["stale", { keeps: ({ op }) => staleEntries.has(op) }]] : []),
]);

/** The groups that are open into their checks. A run with one group has nothing to fold. */
const openGroups = (state) => new Set(checkGroups.size === 1 ? checkGroups.keys() : state.open?.split(","));

/** A column of the matrix is a group, or one check of an open group. `key` names it in the URL. */
function columnsOf(open) {
  return [...checkGroups].flatMap(([group, checks]) =>
    open.has(group) && checks.length > 1
      ? checks.map((check) => ({ group, key: `${group}.${report.checks[check]}`, name: report.checks[check], checks: [check] }))
      : [{ group, key: group, checks }]);
}

function sortKey(name) {
  if (name === "operator") return () => 0;
  if (name === "calls") return (operator) => operator.calls;
  const column = [...columnsOf(new Set()), ...columnsOf(new Set(checkGroups.keys()))].find(({ key }) => key === name);
  return (operator) => markRank(column ? jointMark(operator, column.checks) : operator.mark);
}

/** Ties keep the order of names. */
function sortedOperators(items, sort) {
  const descending = sort.startsWith("-");
  const key = sortKey(sort.slice(descending ? 1 : 0));
  const sorted = items.toSorted((a, b) => (descending ? key(b) - key(a) : key(a) - key(b)));
  return sort === "-operator" ? sorted.reverse() : sorted;
}

function matrixHead(columns, open, sort) {
  const sorter = (key, label) =>
    h("button.sort", { id: `sort-${key}`, title: `Sort by ${label}`, onclick: () => change({ sort: key === sort ? `-${key}` : key }) }, label);
  const order = (key) => (sort === key ? "ascending" : sort === `-${key}` ? "descending" : null);
  const opener = (group) => {
    const toggle = () => change({ open: [...checkGroups.keys()].filter((each) => open.has(each) !== (each === group)).join() });
    const title = `${open.has(group) ? "Hide" : "Show"} the ${checkGroups.get(group).length} checks of ${group}`;
    return checkGroups.size > 1 && checkGroups.get(group).length > 1 &&
      h("button.opener", { id: `open-${group}`, title, "aria-label": title, "aria-expanded": open.has(group), onclick: toggle }, open.has(group) ? "−" : "+");
  };
  const checks = columns.filter(({ name }) => name);
  const rowspan = checks.length > 0 ? 2 : null;
  const groupHeading = ([group, own]) =>
    h(own.length > 1 ? "th.checks-of.open" : "th.checks-of",
      { scope: own.length > 1 ? "colgroup" : "col", colspan: own.length, rowspan: own.length > 1 ? null : rowspan, "aria-sort": order(group) },
      h("div", null, sorter(group, group), opener(group)));
  return h("thead", null,
    h("tr", null,
      ["operator", "status", "calls"].map((key) => h(`th.${key}`, { scope: "col", rowspan, "aria-sort": order(key) }, sorter(key, key))),
      [...groupBy(columns, ({ group }) => group)].map(groupHeading)),
    checks.length > 0 && h("tr", null, checks.map(({ key, name }) => h("th.check", { scope: "col", "aria-sort": order(key) }, sorter(key, name)))));
}

function matrixRow(operator, columns) {
  const describe = (check) => {
    const { reason, runs } = outcomeOf(operator, check) ?? {};
    const detail = reason || (runs ? `${digits(runs)} compared` : "");
    return `${report.checks[check]}: ${MARK_LABELS[operator.marks[check]]}${detail && `; ${detail}`}`;
  };
  const cell = ({ name, checks }) => {
    const joint = jointMark(operator, checks);
    return h(name ? "td.check" : "td", null, joint && mark(joint, checks.filter((check) => operator.marks[check]).map(describe).join("\n")));
  };
  const link = pageLink("a.mono", { op: operator.op }, operator.op.split(/(?<=::|\.|[^_:]_)/).map((piece) => [piece, h("wbr")]));
  const openFromCell = (event) => {
    if (!link.contains(event.target) && getSelection().isCollapsed) go(link.getAttribute("href"));
  };
  return h(
    "tr",
    { onclick: openFromCell },
    h("th", { scope: "row" }, link, newOperators.has(operator.op) && tag("new", "new"), h("div.status", null, statusInMatrix(operator))),
    h("td.status", null, statusInMatrix(operator)),
    h("td.calls", null, digits(operator.calls)),
    hasCells(operator)
      ? columns.map(cell)
      : h("td.why", { colspan: columns.length }, h("div", null, operator.reason ?? operator.findings[0]?.message)),
  );
}

const operatorsView = {
  noun: "operator",
  total: operators.length,
  filters: [{ key: "status", label: "Any status", options: [...OPERATOR_FILTERS.keys()] }, ruleFilter],
  legend: () => MARK_ORDER.map((name) => h("span", null, mark(name), MARK_LABELS[name])),
  select(state) {
    const terms = termsOf(state);
    const { keeps = () => true, reasons, adds } = OPERATOR_FILTERS.get(state.status) ?? {};
    const kept = operators.filter(keeps).filter((operator) => !state.rule || operator.findings.some((finding) => hasRule(finding, state.rule)));
    const matching = search(sortedOperators(kept, "status"), terms);
    const items = state.sort ? sortedOperators(kept.filter(Set.prototype.has, new Set(matching)), state.sort) : matching;

    const open = openGroups(state);
    const columns = columnsOf(open);
    const body = h("tbody");
    const frame = h(state.open ? "table.matrix.opened" : "table.matrix", null,
      matrixHead(columns, open, state.sort || (terms.length > 0 ? "" : "status")), body);
    const make = (operator) => {
      const lines = reasons?.(operator) ?? (hasCells(operator) ? matchingRemarks(operator, terms) : []);
      const explanation = () => h("tr.explanation", null, h("td.why", { colspan: columns.length + 3 }, h("div", null, lines.map(reasonLine))));
      return lines.length > 0 ? [matrixRow(operator, columns), explanation()] : matrixRow(operator, columns);
    };
    const remark = adds && `, with ${counted(items.reduce((sum, operator) => sum + adds[1](operator), 0), adds[0])}`;
    return { items, remark, frame, body, make };
  },
};
