"""Every JSON file that the programs write or read is as its schema describes it."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
from graphs import RESNET, ROOT

import tosa_assay

PROGRAM = Path(tosa_assay.__file__).parent / "bin/tosa_assay"
DIFF = ["diff", RESNET, "--dump", RESNET / "dump"]
OVERFLOW = ["--random_inputs", "--range", "a=2147483647:2147483647", "--range", "b=1:1"]
ADD = ROOT / "examples/add.json"
# The commands that write out.json, by its schema.
WRITERS = {
    "desc": [],
    "waivers": [],
    "target": [],
    "errata": [[*DIFF, "--save-errata"]],
    "findings": [
        [*DIFF, "--json"],
        ["compare", RESNET, "--backend", f"'{PROGRAM}' run", "--mode=graph", "--json"],
        ["compare", ADD, "--graph", ADD, "--json"],
    ],
    "proof": [["prove", ADD, "--json"], ["prove", RESNET / "model.tosa", "--json"]],
    "report": [["run", ADD, *OVERFLOW, "--output_dir=.", "--report"]],
    "suite": [["suite", RESNET, "--json"]],
}


def without_other_keys(schema):
    """Later releases may add keys, but this one must describe all that it writes."""
    for definition in schema.get("$defs", {}).values():
        close_parts(definition)
    close_parts(schema)
    return schema | {"unevaluatedProperties": False}


def close_parts(schema):
    """Objects are closed where they are used, since one definition may extend another."""
    parts = [*schema.get("properties", {}).values(), schema.get("items")]
    for part in filter(None, parts):
        close_parts(part)
        if "properties" in part or "$ref" in part:
            part["unevaluatedProperties"] = False


def validate(name, value):
    schema = json.loads((ROOT / f"schema/{name}.schema.json").read_text())
    # A descriptor is Arm's format, of which ours describes only the keys that the model reads.
    jsonschema.validate(value, schema if name == "desc" else without_other_keys(schema))


def test_no_schema_is_left_out():
    assert {file.name.split(".")[0] for file in ROOT.glob("schema/*.json")} == WRITERS.keys()


@pytest.mark.parametrize(
    ("name", "command"), [(name, each) for name, commands in WRITERS.items() for each in commands]
)
def test_what_a_command_writes_fits_its_schema(name, command, tmp_path):
    subprocess.run([PROGRAM, *command, "out.json"], cwd=tmp_path, check=False)
    validate(name, json.loads((tmp_path / "out.json").read_text()))


def test_inconclusive_and_invalid_findings_fit_the_schema():
    model = tosa_assay.Model(RESNET)
    inputs = model.read_inputs()
    name = "tosa_clamp_default"
    partial = tosa_assay.diff(model, inputs, {name: model.run(inputs, keep=name)[name]})
    invalid = tosa_assay.diff(ADD, [[2**31 - 1] * 3] * 2, {"sum": [0, 0, 0]})
    assert (partial.verdict, invalid.verdict) == ("inconclusive", "invalid-test")
    validate("findings", partial.report)
    validate("findings", invalid.report)


def test_a_triaged_suite_fits_the_schema(tmp_path):
    waivers = {"waivers": [{"case": "*", "cause": "padding-value", "reason": "known"}]}
    validate("waivers", waivers)
    (tmp_path / "waivers.json").write_text(json.dumps(waivers))
    suite = [PROGRAM, "suite", RESNET, "--dumps", RESNET, "--journal=journal"]
    subprocess.run([*suite, "--json=last.json"], cwd=tmp_path, check=False)
    flags = ["--baseline=last.json", "--waivers=waivers.json", "--reproducer=r", "--json=out.json"]
    subprocess.run([*suite, *flags], cwd=tmp_path, check=False)
    report = json.loads((tmp_path / "out.json").read_text())
    assert report["waivers"] == [{"reason": "known", "cases": 1}]
    validate("suite", report)


def test_a_generated_descriptor_fits_its_schema(tmp_path):
    subprocess.run([PROGRAM, "generate", "--out", tmp_path, "--count=20"], check=True)
    descriptors = list(tmp_path.rglob("desc.json"))
    assert descriptors
    for descriptor in descriptors:
        validate("desc", json.loads(descriptor.read_text()))


def test_the_documented_waivers_fit_their_schema():
    section = (ROOT / "docs/diff.md").read_text().partition("## Waivers")[2]
    validate("waivers", json.loads(section.partition("```json")[2].partition("```")[0]))
    with pytest.raises(jsonschema.ValidationError):
        validate("waivers", {"waivers": [{"tensor": "a", "max_eror": 1}]})


def test_the_documented_chip_fits_its_schema():
    text = (ROOT / "docs/generate.md").read_text()
    validate("target", json.loads(text.partition("```json")[2].partition("```")[0]))
    with pytest.raises(jsonschema.ValidationError):
        validate("target", {"limits": {"colums": 64}})


def test_each_key_of_the_schema_of_a_chip_is_read(tmp_path):
    parts = json.loads((ROOT / "schema/target.schema.json").read_text())["properties"]
    chip = {
        part: dict.fromkeys(parts[part]["properties"], 64)
        for part in ("tiles", "buffers", "limits")
    }
    (tmp_path / "chip.json").write_text(json.dumps(chip))
    flags = ["--target=chip.json", "--out=out", "--operator=ABS", "--kind=edges", "--count=1"]
    subprocess.run([PROGRAM, "generate", *flags], cwd=tmp_path, check=True)
