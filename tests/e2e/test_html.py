"""The HTML report, by real clicks and keys."""

import json
import os
import shutil
import sys

import pytest
from conftest import EXAMPLES, Program, call, library, tensor
from story import adopt, after

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if CHROMIUM is None or "OPVET_PLAYWRIGHT" not in os.environ:
    assert not os.environ.get("CI"), (
        "CI needs chromium on PATH, and the Playwright that `./dev test` installs"
    )
    pytest.skip("there is no chromium on PATH, or no Playwright", allow_module_level=True)

sys.path.append(os.environ["OPVET_PLAYWRIGHT"])
from playwright.sync_api import expect, sync_playwright  # noqa: E402

PHONE = {"width": 390, "height": 800}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Every test also shows that the page logs nothing and asks for nothing but itself."""
    context = browser.new_context(viewport={"width": 1360, "height": 800})
    page = context.new_page()
    problems = []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
    yield page
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    opvet = Program(tmp_path_factory.mktemp("story"))
    adopt(opvet)
    assert opvet("check", "--html", "report.html", env=after("added broken")).status == 1
    return (opvet.folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """All the checks, on the example library and a few of PyTorch's operators."""
    opvet = Program(tmp_path_factory.mktemp("examples"))
    patterns = ["example::*", "aten::narrow*", "aten::empty", "aten::cudnn_convolution"]
    result = opvet.check("--load", EXAMPLES, *patterns, "--html", "report.html")
    result.url = (opvet.folder / "report.html").as_uri()
    return result


def rendered(opvet, run):
    (opvet.folder / "run.json").write_text(json.dumps(run))
    opvet("report", "run.json", "--html", "run.html")
    return (opvet.folder / "run.html").as_uri()


def names(page):
    return page.locator(".matrix tbody a")


def title(page):
    return page.locator("dialog[open] h1")


def test_the_first_screen_gives_the_verdict_and_what_is_new(page, story):
    page.goto(story)
    expect(page.locator("#verdict h1")).to_have_text("Gate failed: 2 new errors")
    expect(page.locator("#attention .row")).to_contain_text(
        ["story::shift", "story::twice rejects a call that it"]
    )


def test_hostile_text_stays_text(page, story):
    page.goto(story)
    expect(page.locator("#attention")).to_contain_text("</script><b id=injected> ]]> \"q\" 'a' \\u001b[31m")
    expect(page.locator("#injected")).to_have_count(0)


@pytest.mark.parametrize("target", ["th a", "td.status"])
def test_clicks_lead_from_the_matrix_to_an_operator_a_finding_and_back(page, story, target):
    page.goto(story)
    page.locator(".matrix tbody tr", has_text="story::shift").locator(target).click()
    expect(title(page)).to_have_text("story::shift")
    page.locator("dialog .row").click()
    expect(title(page)).to_contain_text("story::shift reads")
    expect(page.locator("dialog .here")).to_contain_text("x + x.sum().item()")
    expect(page.locator("dialog .facts")).to_contain_text("A wrapped tensor stands in")
    page.get_by_role("button", name="← Back").click()
    expect(title(page)).to_have_text("story::shift")
    page.go_forward()
    page.locator("dialog .facts a").click()
    expect(title(page)).to_have_text("story::shift")
    page.get_by_role("button", name="Close").click()
    expect(title(page)).to_have_count(0)
    assert page.url == story


def test_back_undoes_a_filter_and_closed_pages_leave_no_step(page, story):
    page.goto(story)
    page.select_option("#filter-status", "fail")
    page.locator("#search").press_sequentially("shift")
    for _ in range(2):
        names(page).click()
        page.keyboard.press("Escape")
        expect(page).to_have_url(story + "#status=fail&q=shift")
    page.go_back()
    expect(page).to_have_url(story + "#status=fail")
    page.go_back()
    expect(page.locator("#count")).to_have_text("4 of 4 operators")


def test_links_keep_the_filters(page, story):
    page.goto(story)
    page.select_option("#filter-status", "fail")
    assert names(page).first.get_attribute("href").startswith("#status=fail&op=")
    assert page.locator("#attention a.row").first.get_attribute("href").startswith("#status=fail&finding=")


def test_a_link_to_a_finding_that_is_not_there_says_so(page, story):
    page.goto(story + "#view=findings&finding=0123")
    expect(title(page)).to_have_text("This report has no finding 0123")
    page.keyboard.press("Escape")
    expect(page).to_have_url(story + "#view=findings")


def test_a_finding_opens_and_closes_by_keyboard(page, story):
    page.goto(story + "#view=findings")
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(title(page)).to_contain_text("story::shift")
    expect(page.locator(".choices .matters th")).to_have_text(["x"])
    expect(page.locator(".trace")).to_contain_text("aten::sum")
    expect(page.locator("#reproducer")).to_contain_text("sys.exit(composite_item())")
    page.keyboard.press("Escape")
    expect(page).to_have_url(story + "#view=findings")
    expect(page.locator(":focus")).to_contain_text("story::shift")


@pytest.mark.parametrize("viewport", [None, PHONE])
def test_arrow_up_keeps_the_focused_row_below_the_headings(page, examples, viewport):
    if viewport:
        page.set_viewport_size(viewport)
    page.goto(examples.url)
    for key in ["/", *["ArrowDown"] * 38, *["ArrowUp"] * 34]:
        page.keyboard.press(key)
    headings = page.locator(".matrix thead").bounding_box()
    assert headings["y"] >= 0
    assert page.locator(":focus").bounding_box()["y"] >= headings["y"] + headings["height"]


@pytest.mark.parametrize("words", ["narrow", "torch.ops.aten.narrow", "aten.narrow.default", "aten::narrow*"])
def test_search_shows_the_exact_name_first_and_enter_opens_it(page, examples, words):
    page.goto(examples.url)
    page.locator("#search").press_sequentially(words)
    expect(names(page).first).to_be_in_viewport()
    expect(names(page).first).to_have_text("aten::narrow")
    page.keyboard.press("Enter")
    expect(title(page)).to_have_text("aten::narrow")


def test_sorting_is_kept_in_the_url(page, story):
    page.goto(story + "#q=composite/item")
    expect(names(page)).to_have_text(["story::shift", "story::scale"])
    page.click("#sort-operator")
    page.reload()
    expect(names(page)).to_have_text(["story::scale", "story::shift"])


def test_a_group_opens_into_its_checks(page, examples):
    page.goto(examples.url)
    expect(page.locator("th.check")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 1360
    page.click("#open-layout")
    expect(page.locator("th.check")).to_have_text(["bounds", "layout", "uninitialized"])
    page.click("[id='sort-layout.uninitialized']")
    ops = {one["op"] for one in examples.findings if one["rule"] == "layout/uninitialized"}
    assert names(page).first.text_content() in ops


def test_each_count_on_the_first_screen_opens_that_many(page, examples):
    page.goto(examples.url)
    errors = [one for one in examples.findings if one["severity"] == "error"]
    page.get_by_text("more rules").click()
    for chip in page.locator(".rules a.error").all():
        rule, count = chip.text_content().split()
        assert int(count) == sum(one["rule"] == rule for one in errors)
        chip.click()
        expect(page.locator("#count")).to_contain_text(f"{count} of ")
    page.get_by_text(f"List all {len(errors)} findings").click()
    expect(page.locator("#count")).to_contain_text(f"{len(errors)} of ")


def test_a_count_takes_the_keyboard_to_its_list(page, story):
    page.goto(story)
    for key in ("Tab", "Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    expect(title(page)).to_contain_text("story::shift")


def test_an_operator_that_fails_in_no_check_has_a_red_cell(page, opvet):
    calls = [call("verdicts::asserts_on_half", {"tensor": {"dtype": "float32", "shape": [2, 3]}})]
    run = opvet.check("--load", library("verdicts"), calls=calls).report
    page.goto(rendered(opvet, run) + "#rule=no/such")
    expect(page.locator("tbody .mark.fail")).to_have_count(1)


def test_waived_findings_lead_to_their_reasons(page, examples):
    page.goto(examples.url)
    page.locator("#cards").get_by_text(f"{examples.report['tally']['waived']} waived").click()
    for waiver in examples.operators["aten::empty.memory_format"]["waived"]:
        expect(page.locator("#list")).to_contain_text(waiver["reason"])


def test_findings_sort_and_no_two_rows_look_the_same(page, examples):
    page.goto(examples.url + "#view=findings&group=finding&q=example::")
    page.select_option("#filter-sort", "rule")
    while page.locator("#more").is_visible():
        page.keyboard.press("End")
    rows = page.locator("#list .row").all_text_contents()
    assert len(set(rows)) == len(rows) == sum(one["op"].startswith("example::") for one in examples.findings)
    rules = [row.split()[1].split("example::")[0] for row in rows]
    assert rules == sorted(rules)


def test_one_cause_is_one_row_and_its_page_lists_the_rest(page, opvet):
    run = opvet.check("aten::_fused_adagrad*", "--select", "layout/strided").report
    page.goto(rendered(opvet, run) + "#view=findings")
    (row,) = page.locator("#list .row").all()
    expect(row).to_contain_text(f"{len(run['findings']) - 1} more findings with this cause")
    row.click()
    expect(page.locator("dialog .row")).to_have_count(len(run["findings"]) - 1)
    page.keyboard.press("Escape")
    page.select_option("#filter-group", "finding")
    expect(page.locator("#list .row")).to_have_count(len(run["findings"]))


def test_a_picture_shows_where_the_result_is_off(page, opvet, examples):
    finding = examples.findings[0] | {"error_map": {"shape": [2, 3], "rows": ["..9", "..9"]}}
    page.goto(rendered(opvet, examples.report | {"findings": [finding]}) + f"#finding={finding['id']}")
    expect(page.locator(".error-map i")).to_have_class(["", "", "off"] * 2)


def test_the_theme_follows_the_system_until_it_is_chosen_and_then_lasts(page, story):
    page.goto(story)
    for scheme, colour in (("dark", "rgb(14, 17, 22)"), ("light", "rgb(245, 246, 248)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)
    page.click("#theme", click_count=2)
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")


def test_on_a_phone_reasons_are_readable_and_the_matrix_keeps_its_headings(page, examples):
    page.set_viewport_size(PHONE)
    page.goto(examples.url + "#status=unchecked")
    assert page.locator("td.why div").first.bounding_box()["width"] >= 200
    page.goto(examples.url + "#open=composite")
    page.locator("#scroller").hover()
    page.mouse.wheel(300, 400)
    expect(names(page).first).not_to_be_in_viewport()
    expect(page.locator("#sort-operator")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.goto(examples.url + "#op=aten::narrow")
    assert page.locator(".checks td:last-child:not(:empty)").first.bounding_box()["width"] >= 200


def test_the_heat_map_has_each_combination_once_and_marks_wrong_inferences(page, opvet):
    run = opvet.check("--select", "composite", calls=[call("aten::neg", tensor([1.0]))]).report
    rows = [
        {"inputs": [f"a={a}", f"b={b}"], "forward": True, "real": [real], "inferred": {"meta": [meta]}}
        for a, b, real, meta in [
            ("float32", "float32", "float32", "float32"),
            ("int32", "int32", "int32", "int64"),
            ("bfloat16", "bfloat16", "bfloat16", "bfloat16"),
            ("float64", "float32", "float64", "float64"),
        ]
    ]
    run["operators"][0]["dtypes"] = {"rows": rows}
    page.goto(rendered(opvet, run) + "#op=aten::neg")
    expect(page.locator(".heat tbody td:not(:empty)")).to_have_text(["i32≠i64", "bf16", "f32", "f64"])
    expect(page.locator(".heat .mismatch")).to_have_text(["i32≠i64"])


def test_partly_checked_operators_and_rejected_calls_are_counted_listed_and_searchable(page, opvet):
    calls = [call("verdicts::pairs_only", tensor([1.0] * size)) for size in (1, 2, 3)]
    calls.append(call("verdicts::counts_up", tensor([1.0])))
    opvet.check("--load", library("verdicts"), "--html", "run.html", calls=calls)
    for count, op, reason in [
        ("1partly checked", "verdicts::counts_up", "differ between identical"),
        ("2 rejected", "verdicts::pairs_only", "x must be a pair"),
    ]:
        page.goto((opvet.folder / "run.html").as_uri())
        page.locator("#cards a", has_text=count).click()
        expect(names(page)).to_have_text([op])
        expect(page.locator(".explanation")).to_contain_text(reason)
        page.select_option("#filter-status", "")
        page.fill("#search", reason)
        expect(names(page)).to_have_text([op])


def test_a_stale_entry_names_its_remedy(page, opvet):
    adopt(opvet)
    opvet("check", "--html", "report.html", env=after("fixed"))
    page.goto((opvet.folder / "report.html").as_uri())
    expect(page.locator("#attention")).to_contain_text("--update-baseline")
    page.locator("#attention .row", has_text="stale entry").click()
    expect(page.locator("dialog")).to_contain_text("--update-baseline")


def test_an_operator_that_regressed_does_not_look_like_a_pass(page, opvet):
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
    page.goto((opvet.folder / "report.html").as_uri())
    expect(page.locator(".matrix td.status")).to_have_text(["regressed", "pass"])
