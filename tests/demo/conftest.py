import pytest
from pydantic_core import to_jsonable_python

import demo.tools  # noqa: F401
from skills.tools import Caller, Notice, ToolError, registry

CALLER = Caller(client_id=1, client="demo tests")


@pytest.fixture
def call():
    """Run a tool, an action too, on JSON arguments and return its envelope."""

    def call(name, /, **arguments):
        tool = registry[name]
        try:
            result = tool.function(**tool.bind(tool.normalise(arguments), CALLER))
        except ToolError as error:
            return {"code": error.code, "message": error.message, "data": None}
        notice = result if isinstance(result, Notice) else Notice("success", result)
        return {"code": "0000", "message": notice.signal, "data": to_jsonable_python(notice.data)}

    return call


@pytest.fixture
def data(call):
    """The data of a call that has to be a plain success."""

    def data(name, /, **arguments):
        envelope = call(name, **arguments)
        assert (envelope["code"], envelope["message"]) == ("0000", "success")
        return envelope["data"]

    return data


@pytest.fixture
def confirmation():
    """The sentence that a customer would be asked to approve. The action does not run."""

    def confirmation(name, /, **arguments):
        tool = registry[name]
        return tool.confirm(**tool.bind(arguments, CALLER))

    return confirmation
