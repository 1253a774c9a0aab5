"""A team's own functions as tools."""

import asyncio
from typing import Annotated

import pytest

from skills.replies import reply_for
from skills.tools import BadArguments, Caller, FunctionTool

KIM = Caller(client_id=1, client="shop", user="kim")


@pytest.mark.parametrize("hint", [Caller | None, Annotated[Caller, "who"]])
def test_only_the_server_says_who_is_asking_however_the_type_is_written(hint):
    async def balance(caller: hint = None):
        return caller.user

    tool = FunctionTool(balance, read_only=True)

    assert tool.parameters["properties"] == {}
    assert asyncio.run(tool.run({}, KIM)) == "kim"
    with pytest.raises(BadArguments):
        tool.normalise({"caller": {"client_id": 1, "client": "shop", "user": "lee"}})


@pytest.mark.parametrize("given", [{}, {"amount": 50_000}])
def test_the_customer_is_shown_a_value_that_is_the_default(given):
    def send(to: str, amount: int = 50_000, memo: str | None = None): ...

    tool = FunctionTool(send, read_only=False)

    shown = asyncio.run(tool.describe(tool.normalise({"to": "lee", **given}), KIM))

    assert shown.split("\n")[1:] == ['- to: "lee"', "- amount: 50000"]


@pytest.mark.parametrize(
    ("value", "shown"), [(1234500, "1,234,500"), ("-1234.50", "-1,234.50"), ("005930", "005930")]
)
def test_a_template_separates_thousands_in_a_decimal_too(value, shown):
    assert reply_for([("success", "{total:,}")], "success", {"total": value}) == shown
