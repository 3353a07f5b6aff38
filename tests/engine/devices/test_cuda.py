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
        agree_on_device(twice, jitted, [noise(9, 9)], rtol=1e-13)
    assert (Double.of("cuda")["fail_next_capture"], jitscope.stats(jitted)["replays"]) == (0, 0)


def test_strides_that_cublas_cannot_take_go_to_the_host():
    (jitted,) = check_on(
        "cuda",
        lambda x: (x + 1)[::2, ::2] @ x[:10] - 1,
        noise(20, 20),
        modes=["graph"],
        on_host=True,
        calls=3,
        rtol=1e-14,
    )
    assert "cuBLAS needs matrices whose rows or columns are dense" in jitscope.explain(jitted)


def test_a_kernel_that_finds_no_memory_frees_the_pool_and_tries_again():
    driver, jitted = Double.of("cuda"), jitscope.jit(lambda x: x * 1.015625, mode="graph", device="cuda")
    driver["loads_without_memory"] = 3
    with pytest.raises(MemoryError, match="no room for a kernel"):
        jitted(np.ones(2))
    assert jitted(np.ones(2)).tolist() == [1.015625] * 2


def test_the_build_without_sessions_runs_on_a_device():
    script = f"""
import importlib.util, sys, numpy as np
spec = importlib.util.spec_from_file_location("jitscope._engine", "{DOUBLES}/engine_without_storage.so")
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
import jitscope
twice = jitscope.jit(lambda x: x + x, mode="graph", device="cuda")
print(twice(np.ones(2)), jitscope.stats(twice)["launches"])
jitscope.configure(profile="tuned.json")
"""
    result = python("-c", script, env=environment_with_doubles())
    assert result.stdout == "[2. 2.] 1\n", result.stderr
    assert "this build has no sessions or profiles" in result.stderr
