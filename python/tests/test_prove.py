import json

import graphs
import numpy as np
import pytest

import tosa_assay
from tosa_assay import Model, Status

HALF = 2**30


def test_a_witness_fails_when_it_is_run():
    model = Model(graphs.chain())
    proof = model.prove()
    assert not proof
    assert proof.verdict == "refuted"
    assert model.run(proof.witness, check=False).status is Status.UNPREDICTABLE
    assert "add.overflow" in str(proof)


def test_ranges_decide_to_the_last_value():
    model = Model(graphs.chain())
    proof = model.prove({"a": (0, HALF), "b": (np.int32(0), HALF - 1)})
    assert proof
    assert proof.witness is None
    assert proof.checks[0]["range"]["high"] == 2**31 - 1

    refuted = model.prove({"a": (0, HALF), "b": (0, HALF)})
    assert np.any((refuted.witness["a"] == HALF) & (refuted.witness["b"] == HALF))


def test_accumulator_bits_and_saved_reports(tmp_path):
    proof = Model(graphs.RESNET).prove(accumulator_bits=28)
    assert proof
    sums = [layer["accumulator"] for layer in proof.layers if layer["accumulator"]]
    assert sums
    assert all(each["bits"] + each["headroom"] == 28 for each in sums)
    proof.save(json=tmp_path / "proof.json", html=tmp_path / "proof.html")
    assert json.loads((tmp_path / "proof.json").read_text()) == proof.report


def test_a_bad_request_is_refused():
    model = Model(graphs.chain())
    with pytest.raises(tosa_assay.CannotRun, match='names "c"'):
        model.prove({"c": (0, 1)})
    with pytest.raises(tosa_assay.CannotRun, match="timeout"):
        model.prove(timeout=-1)
    with pytest.raises(ValueError, match="accumulator_bits"):
        model.prove(accumulator_bits=0)
