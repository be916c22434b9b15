import json
import pickle

import graphs
import numpy as np
import pytest
from graphs import RESNET

from tosa_assay import CannotRun, Model, Status, assert_matches, compare, diff, reference_model

A, B = np.int32([1, 2, 3]), np.int32([10, 20, 30])
CHAIN = Model(graphs.chain())


def causes(findings):
    return [(origin.tensor, origin.cause) for origin in findings.origins]


def test_arrays_give_the_findings_of_their_files():
    model = Model(RESNET)
    arrays = {file.stem: np.load(file) for file in (RESNET / "dump").iterdir()}
    findings = diff(model, model.read_inputs(), arrays)
    assert causes(findings) == [
        ("tosa_rescale_default_12", "padding-value"),
        ("tosa_clamp_default_2", "stale-buffer"),
    ]
    assert findings.states == diff(model, model.read_inputs(), RESNET / "dump").states


def test_saved_errata_make_the_model_compute_what_the_device_did(tmp_path):
    sound = Model(RESNET)
    inputs = sound.read_inputs()
    assert not diff(sound, inputs, RESNET / "dump", save_errata=tmp_path / "chip.json")
    chip = pickle.loads(pickle.dumps(Model(RESNET, errata=tmp_path / "chip.json")))
    assert diff(chip, inputs, RESNET / "dump")
    assert not diff(chip, inputs, sound.run(inputs, keep=True))
    result = chip.run(inputs, keep=True)
    for file in (RESNET / "dump").iterdir():
        np.testing.assert_array_equal(result[file.stem], np.load(file))
    np.testing.assert_array_equal(chip.run(inputs)[0], result[0])
    with pytest.raises(CannotRun, match="the graph has no CONV2D"):
        Model(graphs.chain(), errata=tmp_path / "chip.json")


def test_files_without_names_are_placed_and_mapped(tmp_path):
    model, dump, saved = Model(RESNET), tmp_path / "dump", tmp_path / "map.json"
    dump.mkdir()
    for number, file in enumerate(sorted((RESNET / "dump").iterdir())):
        np.load(file).tofile(dump / f"ofm{number}.bin")
    findings = diff(model, model.read_inputs(), dump, causes=False, save_map=saved)
    assert len(findings.origins) == 2
    assert len(findings.placements) == len(list(dump.iterdir()))
    mapped = diff(model, model.read_inputs(), dump, causes=False, map=saved)
    assert (mapped.states, mapped.placements) == (findings.states, [])


def test_a_fault_is_blamed_where_it_starts():
    wrong = A + B + np.int32([0, 5, 0])
    findings = diff(CHAIN, [A, B], {"sum": wrong, "out": wrong - A})
    assert (bool(findings), findings.verdict) == (False, "mismatch")
    assert (findings.states["sum"], findings.states["out"]) == ("origin", "inherited")
    assert findings.origins[0].details["first_wrong"][0]["coordinates"] == [1]


def test_a_finding_says_what_its_state_rests_on():
    x = np.float32([3, 7, 11])
    graph = graphs.unary("RSQRT", "FP32", x.shape)
    result = np.nextafter(Model(graph).run([x])[0], np.float32(1))
    (grounds,) = diff(graph, [x], [result]).grounds.values()
    # RSQRT may be two units in the last place off, each of 2^-24 to 2^-23 of the value.
    assert grounds.basis == "bound" and grounds.legal_sqnr is None
    assert 2**-23 <= grounds.hidden_error <= 2**-22


@pytest.mark.parametrize("dump", [B, [B], {"out": [10, 20, 30]}, CHAIN.run([A, B], keep=True)])
def test_a_dump_has_many_forms(dump):
    assert diff(graphs.chain(), [A, B], dump)


def test_several_runs_show_a_flaky_fault():
    assert diff(CHAIN, [A, B], [{"out": B}, {"out": B + 1}]).origins[0].details["flaky"]


def test_the_tensors_of_a_loop_go_by_their_paths():
    model = Model(graphs.counting())
    dump = model.run([[0], [3]], keep=True).tensors
    assert_matches(model, [[0], [3]], dump)
    dump["count.body.2/next"] += 5
    assert diff(model, [[0], [3]], dump).origins[0].operator == "ADD"


def test_flags_are_keywords():
    x = np.arange(24, dtype=np.int32).reshape(1, 2, 3, 4)
    model = Model(graphs.unary("ABS", "INT32", x.shape))
    assert diff(model, x, x.transpose(0, 3, 1, 2), layout="nchw")
    with pytest.raises(CannotRun, match="nchw"):
        diff(model, x, x.transpose(0, 3, 1, 2))
    with pytest.raises(TypeError, match="layuot"):
        diff(model, x, x, layuot="nchw")
    reals = Model(graphs.unary("ABS", "FP32", [3]))
    assert not diff(reals, A, np.float32(A + 0.25))
    assert diff(reals, A, np.float32(A + 0.25), allow="abs=0.5")


@pytest.mark.parametrize(
    ("dump", "error"),
    [
        ({}, ValueError),
        ({"nothing": B}, CannotRun),
        ({"out": B[:2]}, CannotRun),
        ({"out": np.float32(B)}, CannotRun),
        ({"out": np.int32([])}, CannotRun),
        ({"out": ["a", "b", "c"]}, TypeError),
        ({0: B}, TypeError),
        (None, TypeError),
        ("/no/such/dump", CannotRun),
    ],
)
def test_a_bad_dump_raises(dump, error):
    with pytest.raises(error):
        diff(CHAIN, [A, B], dump)


def test_an_invalid_test_is_no_match():
    findings = diff(CHAIN, [[2**31 - 1] * 3, B], B)
    assert (bool(findings), findings.status) == (False, Status.UNPREDICTABLE)
    assert findings.diagnostics[0].rule == "add.overflow"
    broken = graphs.graph(graphs.block([], [], ["lost"], ["lost"]))
    assert diff(broken, A, {"lost": A}).status is Status.ERROR


def test_reports_are_saved_and_shown(tmp_path):
    findings = diff(CHAIN, [A, B], B + 1)
    findings.save(json=tmp_path / "f.json", html=tmp_path / "f.html")
    assert json.loads((tmp_path / "f.json").read_text()) == findings.report
    assert "<script" in (tmp_path / "f.html").read_text()
    assert findings._repr_html_().startswith("<iframe sandbox")
    assert "<script" not in findings._repr_html_()


def test_two_reports_do_not_share_a_file(tmp_path):
    with pytest.raises(CannotRun):
        diff(CHAIN, [A, B], B).save(json=tmp_path / "f", html=tmp_path / "f")
    assert not (tmp_path / "f").exists()


def test_findings_can_be_pickled(tmp_path):
    findings = diff(CHAIN, [A, B], B + 1)
    copy = pickle.loads(pickle.dumps(findings))
    assert (copy.verdict, copy.origins, str(copy)) == ("mismatch", findings.origins, str(findings))
    copy.save(junit=tmp_path / "f.xml")
    assert 'failures="1"' in (tmp_path / "f.xml").read_text()


def test_a_dump_without_the_output_is_no_match():
    findings = diff(CHAIN, [A, B], {"sum": A + B})
    assert (bool(findings), findings.verdict) == (False, "inconclusive")
    assert_matches(CHAIN, [A, B], {"sum": A + B}, only_dumped=True)


@pytest.mark.parametrize("seed", range(20))
def test_no_damaged_run_passes(seed):
    random = np.random.default_rng(seed)
    a, b = random.integers(-1000, 1000, (2, 3), np.int32)
    run = {"sum": a + b, "out": b}
    assert_matches(CHAIN, [a, b], run)
    wrong = b.copy()
    wrong[random.integers(3)] += random.integers(1, 9)
    damaged = [{"out": wrong}, {}, {"out": b[:0]}, {"out_0": wrong}][seed % 4]
    dump = {"sum": a + b} | damaged
    for runs in (dump, [run, dump], [dump, run]):
        with pytest.raises((AssertionError, CannotRun)):
            assert diff(CHAIN, [a, b], runs)
        with pytest.raises((AssertionError, CannotRun)):
            assert_matches(CHAIN, [a, b], runs)
    with pytest.raises((AssertionError, CannotRun)):
        assert_matches(CHAIN, [a, b], lambda graph, inputs: damaged)


def test_a_later_step_is_judged_from_its_own_state():
    model = Model(graphs.remembering())
    model.run([[1]])
    state = model.variables
    second = model.run([[2]])
    assert second[0].tolist() == [1]
    assert diff(model, [[2]], second)
    assert diff(model, [[2]], second.outputs, variables=state)
    assert not diff(model, [[2]], second.outputs)
    assert compare(model, [[2]], reference_model.run, variables=state)
    with pytest.raises(KeyError, match="no variable"):
        diff(model, [[2]], second, variables={"other": A})


def clamp(high):
    return f"""!t = tensor<?x8xf32>
    func.func @main(%x: !t) -> !t {{
      %y = tosa.clamp %x {{min_val = 0.0 : f32, max_val = {high} : f32}} : (!t) -> !t
      return %y : !t
    }}""".encode()


def test_a_second_graph_is_compared_on_the_ranges_that_are_given():
    relu6, relu = clamp("6.0"), clamp("3.4e38")
    assert compare(relu6, graph=relu6)
    assert not compare(relu6, graph=relu, shapes={"%x": (3, 8)})
    assert compare(relu6, graph=Model(relu), ranges={"%x": (-6, 6)})
    assert not compare(relu6, [np.full((1, 8), 7, np.float32)], graph=relu)
    assert compare(
        graphs.remembering(), [[2]], graph=graphs.remembering(), variables={"state": [1]}
    )
    with pytest.raises(TypeError, match="either a backend or a graph"):
        compare(relu6, None, reference_model.run, graph=relu)


def test_an_erratum_that_applies_to_no_node_is_warned_of(tmp_path):
    edits = [{"edit": "value", "of": "result", "to": "0"}]
    (tmp_path / "chip.json").write_text(
        json.dumps({"errata": [{"operator": "ABS", "edits": edits}]})
    )
    with pytest.warns(UserWarning, match="the graph has no ABS"):
        Model(graphs.chain(), errata=tmp_path / "chip.json")


def test_assert_matches_fails_with_the_report():
    assert_matches(CHAIN, [A, B], B)
    with pytest.raises(AssertionError, match="MISMATCH"):
        assert_matches(CHAIN, [A, B], B + 1)
    with pytest.raises(AssertionError, match="smu"):
        assert_matches(CHAIN, [A, B], {"out": B, "smu": A})
    with pytest.raises(AssertionError, match="INCONCLUSIVE"):
        assert_matches(CHAIN, [A, B], {"sum": A + B})
    with pytest.raises(AssertionError, match="backend-crash"):
        assert_matches(CHAIN, [A, B], lambda graph, inputs: 1 / 0)


@pytest.mark.parametrize("mode", ["recursive", "intermediate", "graph"])
def test_a_sound_backend_matches(mode):
    findings = compare(RESNET, None, reference_model.run, mode=mode, seed=3)
    assert findings.verdict == "match"
    assert findings.report["backend"]["seed"] == 3


def failing_at_sub(fail):
    def backend(graph, inputs):
        model = Model(graph)
        result = model.run(inputs)
        for array in inputs:
            array[...] = 0
        return fail(dict(result.tensors)) if "out" in result else result

    return backend


def raising(error):
    def fail(outputs):
        raise error

    return fail


@pytest.mark.parametrize(
    ("fail", "cause"),
    [
        (lambda outputs: outputs | {"out": outputs["out"] * 7 + 3}, "unknown"),
        (raising(RuntimeError("boom \udcff")), "backend-crash"),
        (raising(TimeoutError()), "backend-timeout"),
        (lambda outputs: ([], reference_model.GraphStatus.TOSA_ERROR), "backend-rejected"),
        (lambda outputs: None, "backend-bad-output"),
        (lambda outputs: outputs | {"out": A[:2]}, "backend-bad-output"),
    ],
)
def test_the_faulty_operator_of_a_backend_is_found(fail, cause):
    assert causes(compare(CHAIN, [A, B], failing_at_sub(fail))) == [("out", cause)]
    assert A.tolist() == [1, 2, 3]


def test_an_interrupt_in_the_backend_ends_the_comparison():
    with pytest.raises(KeyboardInterrupt):
        compare(CHAIN, [A, B], failing_at_sub(raising(KeyboardInterrupt())))


def test_another_reference_and_another_rule():
    off_by_one = failing_at_sub(lambda outputs: outputs | {"out": outputs["out"] + 1})
    assert not compare(CHAIN, [A, B], off_by_one)
    assert compare(CHAIN, [A, B], off_by_one, reference=off_by_one)
    assert compare(CHAIN, [A, B], off_by_one, threshold=1)


@pytest.mark.parametrize(
    "keywords",
    [{"runs": 0}, {"seed": -1}, {"threshold": np.nan}, {"tolerance": "x"}, {"mode": "x"}],
)
def test_bad_keywords_of_compare_raise(keywords):
    with pytest.raises((ValueError, CannotRun)):
        compare(CHAIN, [A, B], reference_model.run, **keywords)


def test_saving_replaces_no_file_that_was_read(tmp_path):
    waivers = tmp_path / "waivers.json"
    waivers.write_text('{"waivers": []}')
    findings = pickle.loads(pickle.dumps(diff(CHAIN, [A, B], B, waivers=waivers)))
    with pytest.raises(CannotRun, match="a file that is read"):
        findings.save(json=waivers)
    assert waivers.read_text() == '{"waivers": []}'
