import os

import pytest

pytest.register_assert_rewrite("oracle", "programs", "tensors")

for variable in [name for name in os.environ if name.startswith("JITSCOPE_")]:
    del os.environ[variable]
