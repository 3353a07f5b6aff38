"""These tests run the real back ends on the doubles of the vendors' libraries, in a process of their own."""

import os

import pytest
from devices import DEVICES, DOUBLES, REAL_DEVICE, Double


@pytest.fixture(autouse=True)
def keeps_the_vendors_rules():
    if not REAL_DEVICE and str(DOUBLES) not in os.environ.get("LD_LIBRARY_PATH", ""):
        pytest.fail(f"run these with LD_LIBRARY_PATH={DOUBLES}, as `scripts/test -R devices` does")
    doubles = [Double.of(device) for device in DEVICES if not REAL_DEVICE]
    before = [double["violations"] for double in doubles]
    yield
    assert [double["violations"] for double in doubles] == before


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param
