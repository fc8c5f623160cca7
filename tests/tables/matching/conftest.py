import functools

import pytest

from tests.tables.matching import harness


@pytest.fixture
def match(tmp_path):
    """`match({"bank": "ref,amount / R1,10.00", ...}, first_pass, second_pass, fields=...)`"""
    return functools.partial(harness.match, tmp_path)
