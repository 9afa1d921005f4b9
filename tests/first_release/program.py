"""Uses all of the first release's Python API. Its argument is where to record calls."""

import json
import sys

import opvet
import shop_ops  # noqa: F401
import torch
from opvet import composite_compliance

shop = torch.ops.shop
x = torch.tensor([[0.5, -1.5], [2.0, 0.25]], requires_grad=True)

report = opvet.check(
    shop.scale,
    (x,),
    {"by": 3.0},
    select=["composite", "dtype"],
    ignore="dtype/autocast",
    specs=["spec.toml"],
    seed=1,
    variants=False,
    device="cpu",
    rtol=1e-4,
    atol=1e-5,
)
assert report and report.passed and report.findings == () and str(report) == report.text
assert report.checks["forward"] == opvet.Outcome("pass", report.checks["forward"].runs, "")
assert opvet.check("shop::scale", (x,))
assert opvet.check(lambda total, step: total.add_(step), (x.detach(), x.detach() * 2), mutates_args=["total"])

try:
    opvet.check(shop.shift.default, (x,), select="composite")
except opvet.CheckFailed as failure:
    assert isinstance(failure, AssertionError)
    finding = failure.report.findings[0]
else:
    sys.exit("shop::shift passed")
assert (finding.rule, finding.severity, finding.line) == ("composite/item", "error", 12)
assert finding.file.endswith("shop_ops.py") and json.loads(finding.call)["op"] == "shop::shift"
assert finding == opvet.Finding(finding.rule, "error", finding.message, finding.file, 12, finding.call)
assert not opvet.check(shop.shift, (x,), raise_exception=False)
assert not opvet.Report(False, (), {}, "")

composite_compliance.check_all_permutations(shop.scale, (x,), {}, torch.testing.assert_close)
composite_compliance.check_with_mode(shop.scale, (x,), {}, torch.testing.assert_close)
composite_compliance.check_backward_formula(shop.scale, (x,), {}, None, None, torch.testing.assert_close)
composite_compliance.check_forward_ad_formula(shop.scale, (x,), {}, None, torch.testing.assert_close)

limits = {"max_calls": 5, "max_elements": 100, "max_bytes": 10_000}
with opvet.record(sys.argv[1], "shop::*", by_value=True, **limits) as recording:
    for op in (shop.scale, shop.shift, shop.count, shop.wide):
        op(x.detach())
    shop.scale(x.t(), 0.5)
assert isinstance(recording, opvet.Recording)
print(opvet.__version__, recording)
