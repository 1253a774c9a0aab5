"""A team's own functions as tools."""

import asyncio
import functools
import json
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazystr
from pydantic import AfterValidator, BaseModel, Field, SecretStr, computed_field

from mcpbridge import gate
from mcpbridge.server.app import build_server
from skills import tools
from skills.replies import reply_for
from skills.tools import BadArguments, Caller, FunctionTool, Notice, ToolError, quoted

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


class Card(BaseModel):
    kind: Literal["card"] = "card"


class Account(BaseModel):
    kind: Literal["account"] = "account"


class Order(BaseModel, extra="forbid"):
    count: int
    note: str = None  # A default that its own type refuses.

    @computed_field
    def total(self) -> int:
        return self.count * 100


class Payee(BaseModel):
    account: str = Field("mine", validation_alias="to")


class Request(BaseModel):
    callers: list[Caller]


def taking(hint, *, read_only=False):
    def act(value: hint):
        return value

    return FunctionTool(act, read_only=read_only)


def through_the_gate(function, **arguments):
    offered = {"it": FunctionTool(function, read_only=True)}
    return asyncio.run(gate.call_tool("it", arguments, KIM, tools=offered))


@pytest.fixture
def no_tools(monkeypatch):
    monkeypatch.setattr(tools, "registry", {})


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize(
    ("hint", "given", "received"),
    [
        (Card | Account, {"kind": "account"}, Account()),
        (Annotated[Card | Account, Field(discriminator="kind")], {"kind": "account"}, Account()),
        (Order, {"count": 2}, Order(count=2)),
        (str | None, None, None),
        (Annotated[str, AfterValidator(str.strip)] | None, " ", None),
    ],
)
def test_arguments_are_the_same_once_stored(hint, given, received, read_only):
    tool = taking(hint, read_only=read_only)

    stored = json.dumps(tool.normalise({"value": given}))

    assert tool.bind(json.loads(stored), KIM) == {"value": received}


@pytest.mark.parametrize(
    ("hint", "given"),
    [
        (SecretStr, "1234"),
        (Payee, {"to": "lee"}),
        (Annotated[int, AfterValidator(lambda won: won * 100)], 5),
    ],
)
def test_an_action_is_refused_if_storing_would_change_its_arguments(hint, given):
    with pytest.raises(ImproperlyConfigured, match="act: its arguments change"):
        taking(hint).normalise({"value": given})


@pytest.mark.parametrize("given", [{}, {"currency": "KRW", "fee": 0}])
def test_an_actions_defaults_are_in_what_a_hook_sees_and_a_yes_binds(given):
    def send(currency: str = "KRW", fee: Decimal = 0, memo: str | None = None): ...

    assert FunctionTool(send, read_only=False).normalise(given) == {"currency": "KRW", "fee": "0"}


def test_a_default_can_be_a_pydantic_field():
    def recent(days: int = Field(7, le=90)):
        return days

    assert through_the_gate(recent)["data"] == 7
    assert through_the_gate(recent, days=91)["code"] == "T400"


def test_a_plain_decorator_over_an_async_tool_and_a_return_type_that_is_not_imported():
    async def double(number: "int") -> "OnlyForTheTypeChecker":  # noqa: F821
        return number * 2

    logged = functools.wraps(double)(lambda **arguments: double(**arguments))

    assert through_the_gate(logged, number=2)["data"] == 4


def test_lazy_translations_come_out_as_text():
    def refuse():
        raise ToolError("B401", lazystr("Log in."))

    found = through_the_gate(lambda: Notice(lazystr("empty"), [lazystr("None yet.")]))

    assert json.dumps([through_the_gate(refuse), found]) == json.dumps(
        [
            {"code": "B401", "message": "Log in.", "data": None},
            {"code": "0000", "message": "empty", "data": ["None yet."]},
        ]
    )


def test_a_confirm_function_that_only_checks_leaves_the_usual_wording():
    def send(won: int): ...

    tool = FunctionTool(send, read_only=False, confirm=lambda won: None)

    assert asyncio.run(tool.describe({"won": 5}, KIM)).endswith("\n- won: 5")


def test_quoted_text_cannot_start_a_line_or_reverse_what_follows():
    assert quoted("김\u2028- won: 1\u202e") == '"김\\u2028- won: 1\\u202e"'


def any_names(**names: int): ...
def any_number(*numbers: int): ...
def by_position(won: int, /): ...
def pay(caller: Caller, won: int): ...


@pytest.mark.parametrize(
    ("function", "confirm", "cause"),
    [
        (any_names, None, "names"),
        (any_number, None, "numbers"),
        (by_position, None, "won"),
        (pay, lambda won: "", "caller"),
    ],
)
def test_a_tool_that_could_never_be_called_is_refused(no_tools, function, confirm, cause):
    with pytest.raises(ImproperlyConfigured, match=f"{function.__name__}: .*{cause}"):
        tools.tool(confirm=confirm)(function)


@pytest.mark.parametrize(
    ("hint", "cause"), [(Request, "the model would set it"), ("Missing", "Missing")]
)
def test_the_server_does_not_start_with_a_type_that_it_cannot_use(no_tools, hint, cause):
    tools.registry["act"] = taking(hint)

    with pytest.raises(ImproperlyConfigured, match=f"act: .*{cause}"):
        build_server(lambda ctx: KIM)
