"""A recorded function is a plain function to all that asks."""

import pytest
from programs import cli, functions, python, write

PRELUDE = """
import sys, types, numpy as np
def scale(x, k=2, *rest, shift=0, **named):
    return (lambda: x * k + shift + sum(rest) + len(named))()
for _ in range(30): scale(np.ones(2))
"""

ASKERS = {
    "type": """
print(type(scale) is types.FunctionType, type(scale).__mro__, types.FunctionType.__subclasses__())
""",
    "marshal": """
import marshal
print(types.FunctionType(marshal.loads(marshal.dumps(scale.__code__)), globals())(np.ones(2), 3, shift=1))
""",
    "dis": """
import dis
print([each.opname for each in dis.get_instructions(scale)], len(scale.__code__.co_consts))
""",
    "dill": """
import dill
print(dill.loads(dill.dumps(scale))(3), dill.loads(dill.dumps(lambda: scale(1)))())
""",
    "yaml": "import yaml; print(yaml.dump(scale), yaml.unsafe_load(yaml.dump(scale)) is scale)",
    "joblib": "import joblib; print(joblib.hash(scale), joblib.hash([scale, np.ones(2)]))",
    "implicit methods": """
class Base:
    __class_getitem__ = lambda cls, item: (cls.__name__, np.ones(item))
    __new__ = lambda cls, x: x * 2
    __init_subclass__ = lambda cls, w: print(cls.__name__, w)
class Child(Base, w=np.ones(1)): ...
print(Child[2], Child(np.ones(1)), [type(vars(Base)[name]) for name in ("__new__", "__class_getitem__")])
""",
    "arguments": """
x = np.ones(2)
print(scale(x, 1, 2, 3, shift=4, other=5), scale(k=3, x=x))
for wrong in (lambda: scale(), lambda: scale(x, x=x)):
    try: wrong()
    except TypeError as error: print(error)
""",
    "assignments": """
x = np.ones(2)
scale.__defaults__, scale.__kwdefaults__ = (5,), {"shift": 7}
print(scale(x))
code, scale.__code__ = scale.__code__, (lambda x, k=0: x - k).__code__
print(scale(x))
scale.__code__ = code
print(scale(x), scale.__code__ is code)
""",
    "the stack": """
import inspect, traceback
def where(x): return x * 2, [each.function for each in inspect.stack()], sys._getframe(1).f_code.co_name
print(where(np.ones(1)), len(traceback.extract_stack()))
""",
    "the deepest recursion": """
def down(x, n): return x if n == 0 else down(x + 1, n - 1)
def even(x, n): return x if n == 0 else odd(x + 1, n - 1)
def odd(x, n): return even(x + 1, n - 1)
def reaches(f, n):
    try: return f(np.zeros(1), n)[0] == n
    except RecursionError: return False
print([[n for n in range(980, 1004, 2) if reaches(f, n)] for f in (down, even)])
""",
    "a profiler and a tracer": """
events = []
def note(frame, event, argument):
    events.append((event, frame.f_code.co_name, frame.f_lineno))
    return note
for start in (sys.setprofile, sys.settrace):
    start(note)
    scale(np.ones(2))
    try: scale(np.ones(2), "text")
    except TypeError: pass
    start(None)
print([each for each in events if each[1] in ("scale", "<lambda>")])
""",
}


@pytest.mark.parametrize("name", ASKERS)
def test_a_recorded_function_gives_pythons_answer_to(name, tmp_path):
    script = write(tmp_path / "main.py", PRELUDE + ASKERS[name])
    want = python(script)
    if "dill/_dill.py" in want.stderr:
        pytest.skip("this release of dill fails on this Python, without jitscope too")
    assert (want.returncode, want.stderr) == (0, "")
    got = cli("record", "-o", tmp_path / "run", "--set", "mode=graph", script)
    assert (got.returncode, got.stdout, got.stderr) == (0, want.stdout, "")
    assert functions(tmp_path / "run")["scale"]["graph_calls"] >= 30
