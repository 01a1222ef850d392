import pytest

from support import write
from support.shop_domain import CASES, HEAD, TOOLS


@pytest.fixture(autouse=True)
def shop(isolated):
    write("shop/tools.py", TOOLS)
    write("shop/cases.yaml", CASES)
    write("shop/constitution.yaml", HEAD + "  []")
