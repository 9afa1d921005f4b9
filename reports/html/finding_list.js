// The list of findings: a view like the matrix of operators.

const MOST_SHARERS = 3;
const STANDINGS = {
  vouched: "you or a spec vouch for the call",
  ordinary: "real callers make such calls",
  exotic: "real callers are unlikely to make this call",
};

const placeOf = ({ location }) => (location.file ? `${basename(location.file)}:${location.line}` : "");
const standingTag = ({ standing }) => h(`span.tag.standing.${standing}`, { title: STANDINGS[standing] }, standing);

/** Findings of one operator and rule differ in what they concern, so a row always shows that. */
function findingRow(finding, sharers = []) {
  const others = [...new Set(sharers.map(({ op }) => op))].filter((op) => op !== finding.op);
  const shared = `${counted(sharers.length, "more finding")} with this cause${others.length > 0 ? `, in ${others.slice(0, MOST_SHARERS).join(", ")}` : ""}` +
    (others.length > MOST_SHARERS ? ` and ${digits(others.length - MOST_SHARERS)} more` : "");
  const details = [finding.concerns && `concerns ${finding.concerns}`, `check ${finding.when}`, placeOf(finding)].filter(Boolean);
  return pageLink(
    "a.row",
    { finding: finding.id },
    h(`span.tag.${finding.severity}`, { title: finding.severity }, `${MARKS[finding.severity]} ${finding.rule}`),
    h("span", null, finding.message, details.length > 0 && h("small", null, details.join(" · ")), sharers.length > 0 && h("small.shared", null, shared)),
    h("span", null, standingTag(finding), gate.baseline && (finding.baselined ? tag("baselined", "baselined") : tag("new", "new"))),
  );
}

/** For each cause, those of these findings that have it. The first stands for them. */
const causesOf = (items) => [...groupBy(items, (finding) => finding.cause_id).values()];
const causeRow = ([first, ...rest]) => findingRow(first, rest);

const FINDING_FILTERS = new Map([
  ["fails the gate", (finding) => finding.blocks],
  ...(gate.baseline ? [["new", (finding) => !finding.baselined], ["baselined", (finding) => finding.baselined]] : []),
]);

const GROUPINGS = new Map([
  ["rule", (finding) => finding.rule],
  ["operator", (finding) => finding.op],
]);

const compareNames = new Intl.Collator("en", { numeric: true }).compare;
const FINDING_ORDERS = new Map([
  ["operator", (a, b) => compareNames(a.op, b.op)],
  ["rule", (a, b) => compareNames(a.rule, b.rule)],
  ["standing", (a, b) => Object.keys(STANDINGS).indexOf(a.standing) - Object.keys(STANDINGS).indexOf(b.standing)],
  ["place", (a, b) => !placeOf(a) - !placeOf(b) || compareNames(placeOf(a), placeOf(b))],
]);

const findingsView = {
  noun: "finding",
  total: findings.length,
  filters: [
    { key: "severity", label: "Any severity", options: SEVERITIES },
    ruleFilter,
    { key: "standing", label: "Any standing", options: Object.keys(STANDINGS) },
    { key: "status", label: "Any status", options: [...FINDING_FILTERS.keys()] },
    { key: "group", label: "One row a cause", options: ["finding", ...GROUPINGS.keys()], prefix: "By " },
    { key: "sort", label: "Gravest first", options: [...FINDING_ORDERS.keys()], prefix: "Sort by " },
  ],
  legend: () => [],
  select(state) {
    const kept = findings
      .filter(FINDING_FILTERS.get(state.status) ?? (() => true))
      .filter((finding) => ["severity", "standing"].every((key) => !state[key] || finding[key] === state[key]))
      .filter((finding) => hasRule(finding, state.rule));
    let items = search(kept, termsOf(state));
    if (FINDING_ORDERS.has(state.sort)) items.sort(FINDING_ORDERS.get(state.sort));
    const body = h("div");
    if (state.group !== "finding" && !GROUPINGS.has(state.group)) {
      const causes = causesOf(items);
      return { items: causes, count: items.length, remark: `, with ${counted(causes.length, "cause")}`, frame: body, body, make: causeRow };
    }
    const headings = new Map();
    if (GROUPINGS.has(state.group)) {
      const groups = [...groupBy(items, GROUPINGS.get(state.group))];
      if (!state.sort && !state.q) groups.sort(([, a], [, b]) => gravity(a[0]) - gravity(b[0]) || b.length - a.length);
      for (const [name, group] of groups) headings.set(group[0], [name, group.length]);
      items = groups.flatMap(([, group]) => group);
    }
    const heading = ([name, size]) => h("div.group", null, h("b.mono", null, name), h("span.muted", null, counted(size, "finding")));
    const make = (finding) => (headings.has(finding) ? [heading(headings.get(finding)), findingRow(finding)] : findingRow(finding));
    return { items, frame: body, body, make };
  },
};
