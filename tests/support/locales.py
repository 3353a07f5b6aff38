"""Compiles locales that the machine may not have, for the tests' own use."""

import os
import subprocess

import pytest


def environment_in(locale, folder):
    """With Python's own preference for UTF-8 turned off."""
    environment = os.environ | {"LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    if locale == "C":
        return environment
    region, _, charset = locale.partition(".")
    if not os.path.exists(f"/usr/share/i18n/locales/{region}"):
        pytest.skip("the package `locales` is not installed")
    # Sorting is most of what a locale takes to compile, and no test needs it.
    copied = {"LC_CTYPE": region, "LC_NUMERIC": region}
    others = "COLLATE TIME MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION"
    copied |= {f"LC_{category}": "C" for category in others.split()}
    source = "".join(f'{category}\ncopy "{name}"\nEND {category}\n' for category, name in copied.items())
    subprocess.run(["localedef", "-f", charset, folder / locale], input=source, text=True, check=True)
    return environment | {"LOCPATH": str(folder)}
