import os

import pytest

from benchmarks.inputs import NoDebianPackages


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Away from Debian, the tests on real corpora are skipped. CI must run them."""
    try:
        return (yield)
    except NoDebianPackages as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
