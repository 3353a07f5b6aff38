"""What only the CUDA back end does: finding its libraries, and compiling."""

import os
import shutil

import numpy as np
import pytest
from devices import DOUBLES, Double, agree_on_device, check_on, environment_with_doubles
from oracle import noise
from programs import python

import jitscope

NVRTC = Double("libnvrtc.so.13")
USE = """
import jitscope, numpy as np
try:
    print((jitscope.asarray(np.ones(2), device="cuda") + 1).tolist())
except jitscope.Error as error:
    print(error)
"""


def use_cuda(**variables):
    result = python("-c", USE, env=environment_with_doubles(**variables))
    assert result.stderr == ""
    return result.stdout.strip()


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"DOUBLE_CUDA_DEVICES": "0"}, "sees no GPU; look at nvidia-smi"),
        ({"DOUBLE_CUDA_INIT_STATUS": "34"}, "the toolkit's stub; install NVIDIA's driver"),
        ({"DOUBLE_CUDA_INIT_STATUS": "803"}, "does not match the kernel's driver; restart"),
        ({"DOUBLE_CUDA_DRIVER_VERSION": "11080"}, "only runs CUDA 11; install driver 525"),
        ({"DOUBLE_CUDA_CAPABILITY": "70"}, "compute capability 7.0; use CUDA 12"),
    ],
)
def test_a_gpu_that_cannot_be_used_says_why(variables, said):
    assert said in use_cuda(**variables)


@pytest.mark.parametrize("capability", ["87", "88", "101", "103", "120"])
def test_each_gpu_gets_code_that_it_can_run(capability):
    assert use_cuda(DOUBLE_CUDA_CAPABILITY=capability) == "[2.0, 2.0]"


def test_an_older_driver_takes_the_wheels_of_its_release(tmp_path):
    packages = tmp_path / "site-packages"
    for wheel, library in [("cuda_nvrtc", "libnvrtc"), ("cublas", "libcublas")]:
        (packages / "nvidia" / wheel / "lib").mkdir(parents=True)
        shutil.copy(DOUBLES / f"{library}.so.13", packages / "nvidia" / wheel / "lib" / f"{library}.so.12")
    path = os.pathsep.join([str(packages), os.environ.get("PYTHONPATH", "")])
    assert use_cuda(DOUBLE_CUDA_DRIVER_VERSION="12040", PYTHONPATH=path) == "[2.0, 2.0]"


def test_the_real_nvrtc_compiles_each_kernel():
    if not NVRTC["has_real_nvrtc"]:
        pytest.skip("the CUDA Toolkit is not installed")
    check_on("cuda", lambda x: np.cbrt(x) - 0.375, noise(5), ulps=8, rtol=1e-15)
    assert NVRTC["real_compiles"] > 0


def test_an_ops_kernel_serves_other_functions_sizes_and_numbers():
    first = check_on("cuda", lambda x: np.sinh(x * 2.5), noise(200), modes=["eager"], ulps=4)
    before = NVRTC["compiles"]
    check_on("cuda", lambda x: np.sinh(x) * 7.0, noise(30, 31), modes=["eager"], ulps=4)
    assert NVRTC["compiles"] == before
    assert jitscope.stats(first[0])["compiles"] == 0


def test_modules_are_kept_on_disk_and_unloaded_with_their_function():
    driver = Double.of("cuda")
    compiles = []
    for _ in range(2):
        functions = check_on("cuda", lambda x: x * 1.0625 - 3, noise(77), modes=["graph"])
        compiles.append(NVRTC["compiles"])
        loaded = driver["live_modules"]
        functions.clear()
        assert driver["live_modules"] == loaded - 1
    assert compiles[0] == compiles[1]


def test_a_failed_compile_leaves_the_call_to_the_eager_side():
    NVRTC.library.double_fail_next_compile()
    jitted = jitscope.jit(lambda x: x * 1.03125 - 5, mode="graph", device="cuda")
    assert jitted(np.ones(2)).tolist() == [-3.96875] * 2
    assert "NVRTC did not compile a kernel" in jitscope.explain(jitted)
    assert jitscope.stats(jitted)["launches"] == 2


def test_a_failed_capture_leaves_single_launches():
    def twice(x):
        return x @ x @ x

    jitted = jitscope.jit(twice, mode="graph", device="cuda")
    Double.of("cuda")["fail_next_capture"] = 1
    for _ in range(4):
        agree_on_device(twice, jitted, [noise(3, 3)], rtol=1e-14)
    assert (Double.of("cuda")["fail_next_capture"], jitscope.stats(jitted)["replays"]) == (0, 0)


def test_strides_that_cublas_cannot_take_go_to_the_host():
    (jitted,) = check_on(
        "cuda",
        lambda x: (x + 1)[::2, ::2] @ x[:2] - 1,
        noise(4, 4),
        modes=["graph"],
        on_host=True,
        calls=3,
        rtol=1e-14,
    )
    assert "cuBLAS needs matrices whose rows or columns are dense" in jitscope.explain(jitted)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_long_serial_work_goes_to_the_host(dtype):
    def serial(x):
        return (1 + x / 1e4).cumprod(), (1 + x / 1e4).cumprod(axis=1), (1 + x / 1e4).prod()

    (jitted,) = check_on("cuda", serial, noise(2, 3000, dtype=dtype), modes=["graph"], on_host=True)
    assert jitscope.stats(jitted)["host_fallbacks"] == 3


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_long_running_sums_stay_on_the_device(dtype):
    def sums(x):
        return x.cumsum(), x.cumsum(axis=1), x.T.cumsum(axis=0), x[0, ::-2].cumsum()

    # Whole numbers add up alike in any order.
    check_on("cuda", sums, np.rint(noise(3, 4099)).astype(dtype), modes=["graph"])
    check_on("cuda", lambda x: x.cumsum(), np.full(1100, -0.0).astype(dtype))
    jitted = jitscope.jit(lambda x: x.cumsum(), mode="graph", device="cuda")
    for size in [2000, 3000, 40_000, 16_385, 16_386, 2, 1]:
        agree_on_device(np.cumsum, jitted, [np.rint(noise(size)).astype(dtype)])
    assert jitscope.stats(jitted)["host_fallbacks"] == 0


@pytest.mark.parametrize("dtype", ["float32", "int64", "complex128", "uint8"])
def test_of_two_items_for_one_place_the_later_wins(dtype):
    def assign(x, a, picks, values):
        x[picks] = values[:, 0]
        a[picks] = values
        a[::-1].T[:, picks[:40]] = values[:40].T
        a[picks[:600].reshape(20, 30), 1] = values[:30, 1]

    def fill(x, a, picks, values):
        x[picks] = 7
        a[picks] = values[0]

    picks = np.random.default_rng(0).integers(-50, 50, 700)
    arguments = np.zeros(50, dtype), np.zeros((50, 3), dtype), picks, noise(700, 3, dtype=dtype)
    check_on("cuda", assign, *arguments, on_host=dtype == "uint8")
    check_on("cuda", fill, *arguments)


def test_a_few_long_rows_are_shared_between_blocks():
    def folds(x):
        return (x * x).sum(axis=1), x / x.max(axis=-1, keepdims=True), (x > 14).any(axis=1)

    for shape in [(3, 20_001), (2, 2, 17_000)]:
        (jitted,) = check_on("cuda", folds, np.rint(noise(*shape)), modes=["graph"])
        assert "in chunks of 2048" in jitscope.explain(jitted)


def test_a_kernel_that_finds_no_memory_frees_the_pool_and_tries_again():
    driver, jitted = Double.of("cuda"), jitscope.jit(lambda x: x * 1.015625, mode="graph", device="cuda")
    driver["loads_without_memory"] = 3
    with pytest.raises(MemoryError, match="no room for a kernel"):
        jitted(np.ones(2))
    assert jitted(np.ones(2)).tolist() == [1.015625] * 2
