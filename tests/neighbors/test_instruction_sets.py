"""The blocked search's own tests again, compiled for older processors that this one can imitate."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from nearkin.neighbors.simd import FEATURES

AVX2 = ["+avx", "+avx2", "+fma", "+bmi", "+bmi2", "+popcnt"]
REPORT = "import nearkin.neighbors.blocked.plan as plan; print(plan.can_quantize(100))"


@pytest.mark.parametrize("features", [AVX2, [*AVX2, "+avxvnni"]], ids=["AVX2", "AVX-VNNI"])
def test_bounds_hold(features):
    if not set(features) <= set(FEATURES):
        pytest.skip("this processor lacks the instructions")
    env = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ",".join(features)}

    def run(*words):
        done = subprocess.run([sys.executable, *words], env=env, capture_output=True, text=True)
        assert not done.returncode, done.stdout + done.stderr
        return done.stdout

    assert run("-c", REPORT).strip() == str("+avxvnni" in features)
    tests = Path(__file__).with_name("test_search_methods.py")
    assert "2 passed" in run("-m", "pytest", "-q", tests, "-k", "at_a_limit or from_new_points")
