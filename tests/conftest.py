import os
import tempfile

import pytest

pytest.register_assert_rewrite("devices", "oracle", "programs", "tensors")

for variable in [name for name in os.environ if name.startswith("JITSCOPE_")]:
    if variable != "JITSCOPE_TRUST_NUMPY":
        del os.environ[variable]

# Each run starts cold, and leaves the user's cache alone.
KERNELS = tempfile.TemporaryDirectory(prefix="jitscope-kernels-")
os.environ["JITSCOPE_CACHE_DIR"] = KERNELS.name
