"""Threads, signals, fork() and the end of the process."""

import ctypes
import ctypes.util
import platform
import threading
from concurrent.futures import ThreadPoolExecutor

import graphs
import numpy as np
import pytest

from tosa_assay import Model


def test_threads_share_a_model():
    model = Model(graphs.chain(shape=[50_000]), threads=2)

    def is_right(n):
        a = np.full(50_000, n, np.int32)
        result = model.run([a, a + 1], keep="sum" if n % 2 else False)
        return (result[0] == n + 1).all() and (n % 2 == 0 or (result["sum"] == 2 * n + 1).all())

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(is_right, range(200)))


def test_threads_take_turns_with_variables():
    model = Model(graphs.remembering())
    with ThreadPoolExecutor(6) as pool:
        seen = [int(y[0]) for y in pool.map(lambda n: model([n]), range(8, 120))]
    assert sorted([*seen, int(model.variables["state"][0])]) == list(range(7, 120))


# Each would run for many minutes.
ENDLESS = {
    "loop": "model.run([[0], [2**31 - 1]])",
    "arm": "tosa_assay.reference_model.run(graphs.squaring(8000), [ones(8000)], precise_mode=1)",
    "plain": "tosa_assay.Model(graphs.squaring(6000), kernels='plain')(ones(6000))",
    "diff": "tosa_assay.diff(model, [[0], [2**31 - 1]], np.int32([0]))",
    "compare": "tosa_assay.compare(model, [[0], [2**31 - 1]], print)",
}


@pytest.mark.parametrize("call", ENDLESS.values(), ids=ENDLESS)
def test_a_call_lets_other_threads_run_and_can_be_interrupted(call):
    # The signal comes from a Python thread, which would starve if the call kept the lock.
    code = f"""
        import time
        ones = lambda size: np.zeros((1, size, size), np.float32)
        model = tosa_assay.Model(graphs.counting(), max_loop_iterations=2**62)
        tosa_assay.diff, tosa_assay.reference_model
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def interrupt(start=time.process_time()):
            while time.process_time() < start + 0.3:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(model([0], [3]))
    """
    assert graphs.run_python(code) == "[3]"


def test_a_model_with_threads_works_after_fork():
    code = """
        model, x = tosa_assay.Model(graphs.squaring(256), threads=4), np.ones((1, 256, 256))
        model(x)
        for use in (lambda: (model(x) == 256).all(), lambda: True):
            if os.fork() == 0:
                signal.alarm(100)
                is_right = use()
                del model
                os._exit(0 if is_right else 1)
            print(os.wait()[1])
    """
    assert graphs.run_python(code).split() == ["0", "0"]


def test_the_interpreter_ends_well_while_daemon_threads_run():
    code = """
        model = tosa_assay.Model(graphs.counting(), max_loop_iterations=2**62)
        started = threading.Barrier(3)

        def work(limit):
            started.wait()
            while True:
                model([0], [limit])

        for limit in (50, 2**31 - 1):
            threading.Thread(target=work, args=[limit], daemon=True).start()
        started.wait()

        class SlowEnd:
            def __del__(self, sleep=__import__("time").sleep):
                sleep(0.3)

        sys.modules["slow_end"] = SlowEnd()
        print("done")
    """
    assert graphs.run_python(code) == "done"


def test_the_hosts_rounding_mode_changes_no_result():
    upward = {"x86_64": 0x800, "aarch64": 0x400000}[platform.machine()]
    libm = ctypes.CDLL(ctypes.util.find_library("m") or "libm.so.6")
    model, inputs = Model(graphs.chain("FP32")), [np.float32([1] * 3), np.float32([2**-30] * 3)]
    seen = []

    def run():
        libm.fesetround(upward)
        seen.extend([model(*inputs).tolist(), libm.fegetround()])

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    assert seen == [[0, 0, 0], upward]
