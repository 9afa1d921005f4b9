import json
import xml.etree.ElementTree as ET

import jsonschema
import pytest
from conftest import EXAMPLES, ROOT, Program, call, library, tensor
from story import BASELINE, CARELESS_CALL, adopt, after, as_of_the_first_release

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    """A run with a baselined finding, a new one, and an operator that is rejected in hostile words."""
    opvet = Program(tmp_path_factory.mktemp("formats"))
    adopt(opvet)
    result = opvet.check("--junit", "junit.xml", env=after("added broken"))
    return opvet.folder, result


def undescribed_keys(value, schema, definitions):
    schema = definitions[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema
    if isinstance(value, list) and "items" in schema:
        for item in value:
            yield from undescribed_keys(item, schema["items"], definitions)
    elif isinstance(value, dict) and ("properties" in schema or "additionalProperties" in schema):
        for key, item in value.items():
            inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            yield from [key] if inner is None else undescribed_keys(item, inner, definitions)


def assert_described(report):
    jsonschema.validate(report, SCHEMA)
    assert not set(undescribed_keys(report, SCHEMA, SCHEMA["$defs"]))


def test_the_schema_describes_every_key_of_real_reports(failed, opvet):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    for report in (failed[1].report, opvet.check("--load", EXAMPLES, "example::[a-g]*").report):
        assert report["findings"]
        assert_described(report)
    report["findings"][0]["severity"] = "fatal"
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(report)


def test_the_schema_describes_the_report_of_a_fuzz_run(opvet):
    arguments = ["--load", EXAMPLES, "example::doubled", "--select", "composite", "--cases", 100]
    result = opvet.check(*arguments, command="fuzz")
    assert result.findings
    assert_described(result.report)


def test_the_schema_describes_regressions_of_every_kind(opvet):
    arguments = ["--load", library("decline"), "--baseline", BASELINE]
    opvet("check", *arguments, "--update-baseline")
    kinds = {"lapsed", "refused", "spread", "vanished"}
    report = opvet.check(*arguments, env=after(" ".join(kinds))).report
    assert {regression["kind"] for regression in report["gate"]["regressions"]} == kinds
    assert_described(report)


def test_the_schema_describes_what_is_held_after_an_upgrade(opvet):
    as_of_the_first_release(adopt(opvet))
    report = opvet.check(calls=[CARELESS_CALL], env=after("careless")).report
    assert report["gate"]["held"]
    assert_described(report)


def test_junit_fails_the_operators_that_fail_the_gate(failed):
    root = ET.parse(failed[0] / "junit.xml").getroot()
    failures = {case.get("name"): case.find("failure") for case in root.iter("testcase")}
    assert {name: failure.get("type") for name, failure in failures.items() if failure is not None} == {
        "story::shift": "composite/item",
        "story::twice": "runtime/rejects",
    }
    assert (root.get("tests"), root.get("failures")) == ("4", "2")
    assert "</script><b id=injected> ]]> \"q\" 'a' \\u001b[31m" in failures["story::twice"].get("message")


def test_sarif_has_what_code_scanning_needs_and_no_baselined_finding(failed):
    folder, checked = failed
    Program(ROOT)(
        "report", folder / "report.json", "--baseline", folder / BASELINE, "--sarif", folder / "run.sarif"
    )
    sarif = json.loads((folder / "run.sarif").read_text())
    (run,) = sarif["runs"]
    result, rejection = run["results"]
    finding, _ = [finding for finding in checked.findings if not finding["baselined"]]
    assert rejection["ruleId"] == "runtime/rejects"
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (sarif["version"], result["level"], result["ruleId"], rule["id"]) == (
        "2.1.0",
        "error",
        *[finding["rule"]] * 2,
    )
    assert "How to fix it" in rule["help"]["text"]
    assert finding["id"] in result["partialFingerprints"].values()
    place = result["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "tests/libraries/story.cpp"
    assert (
        "shift"
        in (ROOT / "tests/libraries/story.cpp").read_text().splitlines()[place["region"]["startLine"] - 1]
    )


def test_json_on_standard_output_is_alone_there(opvet):
    calls = opvet.calls_file([call("aten::neg", tensor([1.0]))])
    result = opvet("check", "--calls", calls, "--select", "composite", "--json", "/dev/stdout")
    assert json.loads(result.out)["gate"]["passed"]
    assert "gate passed" in result.err
