import json
import os
import shutil

import pytest
from browser import Browser
from conftest import Program, call, library, tensor
from story import adopt, after


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        assert not os.environ.get("CI"), "CI needs chromium on PATH"
        pytest.skip("there is no chromium on PATH")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    opvet = Program(tmp_path_factory.mktemp("html"))
    adopt(opvet)
    assert opvet("check", "--html", "report.html", env=after("added broken")).status == 1
    return opvet.folder / "report.html"


@pytest.fixture
def page(browser, report):
    """Every test also shows that the page logs nothing and asks for nothing but itself."""
    browser.open(report.as_uri())
    yield browser
    assert browser.problems() == []
    assert len(browser.requests()) == 1


def test_the_first_screen_gives_the_verdict_and_what_is_new(page, report):
    assert page.texts("#verdict h1") == ["Gate failed: 2 new errors"]
    new, refused = page.texts("#attention .row")
    assert "story::shift" in new
    assert "story::twice rejects a call that it accepted" in refused
    assert any(
        '"op":"story::shift"' in line and '"rule":"composite/item"' in line
        for line in report.read_text().splitlines()
    )


def test_hostile_text_stays_text(page):
    assert "</script><b id=injected> ]]> \"q\" 'a' \\u001b[31m" in page.texts("#attention")[0]
    assert page.texts("#injected") == []


def test_search_and_sorting_are_kept_in_the_url(page):
    page.press("/")
    page.type("composite/item")
    assert page.texts(".matrix tbody a") == ["story::shift", "story::scale"]
    page.click("#sort-operator")
    page.open(page.evaluate("location.href"))
    assert page.texts(".matrix tbody a") == ["story::scale", "story::shift"]
    assert page.texts("#count") == ["2 of 4 operators"]


def test_findings_are_filtered_and_grouped_by_cause(page, report):
    page.open(report.as_uri() + "#view=findings&group=cause")
    assert [group.split(" in ")[-1] for group in page.texts(".group b")] == ["shift", "twice", "scale"]
    assert len(page.texts("#list .row")) == 3
    page.evaluate(
        "{ const s = document.getElementById('filter-status'); s.value = 'baselined'; s.onchange(); }"
    )
    (row,) = page.texts("#list .row")
    assert "story::scale" in row


def test_a_finding_opens_and_closes_by_keyboard(page):
    page.click("#view-findings")
    page.press("/", "ArrowDown", "Enter")
    assert "story::shift" in page.texts("dialog[open] h1")[0]
    assert "x + x.sum().item()" in page.texts(".here")[0]
    assert page.texts(".choices .matters th") == ["x"]
    assert "aten::sum" in page.texts(".trace li")
    assert "opvet check" in page.texts("#reproducer")[0]
    page.press("Escape")
    assert page.texts("dialog[open]") == []
    assert page.evaluate("location.hash") == "#view=findings"
    assert "story::shift" in page.texts(":focus")[0]


def test_the_page_follows_the_colour_scheme(page):
    backgrounds = []
    for scheme in ("dark", "light"):
        page.prefer(scheme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(14, 17, 22)", "rgb(245, 246, 248)"]


def test_the_heat_map_marks_where_the_inferred_dtype_is_not_the_real_one(page, opvet):
    run = opvet.check("--select", "composite", calls=[call("aten::neg", tensor([1.0]))]).report
    pairs = [("float32", "float32"), ("int32", "int64"), ("bfloat16", "bfloat16")]
    rows = [
        {"inputs": [f"self={real}"], "forward": True, "real": [real], "inferred": {"meta": [meta]}}
        for real, meta in pairs
    ]
    run["operators"][0]["dtypes"] = {"rows": [*rows, {"inputs": ["self=bool"], "forward": False}]}
    (opvet.folder / "run.json").write_text(json.dumps(run))
    opvet("report", "run.json", "--html", "run.html")
    page.open((opvet.folder / "run.html").as_uri() + "#op=aten::neg")
    assert page.texts(".heat thead th") == ["bool", "i32", "bf16", "f32"]
    assert page.texts(".heat tbody td:not(.rejected)") == ["i32≠i64", "bf16", "f32"]
    assert page.texts(".heat .mismatch") == ["i32≠i64"]


def test_the_counts_of_partly_checked_operators_and_rejected_calls_lead_to_the_reasons(page, opvet):
    calls = [call("verdicts::pairs_only", tensor([1.0] * size)) for size in (1, 2, 3)]
    calls.append(call("verdicts::counts_up", tensor([1.0])))
    opvet.check("--load", library("verdicts"), "--html", "run.html", calls=calls)
    page.open((opvet.folder / "run.html").as_uri())
    for link, count, op, reason in [
        ("#cards a[href*=partly]", "1partly checked", "verdicts::counts_up", "differ between identical"),
        ("#cards a[href*=rejected]", "2 rejected", "verdicts::pairs_only", "x must be a pair"),
    ]:
        assert page.texts(link) == [count]
        page.click(link)
        assert page.texts("#count") == ["1 of 2 operators"]
        (listed,) = page.texts("#list")
        assert op in listed
        assert reason in listed


def test_an_operator_that_regressed_does_not_look_like_a_pass(opvet, browser):
    arguments = [
        "--load",
        library("decline"),
        "--baseline",
        "baseline.jsonl",
        "decline::negate",
        "decline::total",
    ]
    assert opvet("check", *arguments, "--update-baseline").status == 0
    assert opvet("check", *arguments, "--html", "report.html", env=after("lapsed")).status == 1
    browser.open((opvet.folder / "report.html").as_uri())
    assert browser.texts(".matrix td.status") == ["regressed", "pass"]
