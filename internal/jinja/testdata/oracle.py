"""Renders templates with the real Jinja2, set up as dbt sets it up.

Reads {"globals": a Python literal, "examples": [...]} on stdin. Writes the
examples to stdout, each with its "expected" text or its "error" class.
Native examples need dbt_common.
"""

import ast
import json
import sys
import warnings
from typing import Any, NoReturn

from jinja2.runtime import Macro
from jinja2.sandbox import SandboxedEnvironment


class Return(Exception):
    pass


def raise_return(data: Any) -> NoReturn:
    raise Return(data)


invoke = Macro._invoke


def invoke_catching_return(macro: Macro, *args: Any) -> Any:
    try:
        return invoke(macro, *args)
    except Return as returned:
        if macro.name is None:  # the body of a call block
            raise
        return returned.args[0]


def render(environment: SandboxedEnvironment, example: dict[str, Any], names: dict[str, Any]) -> str:
    if not example.get("native"):
        return environment.from_string(example["template"]).render(names)
    from dbt_common.clients.jinja import get_environment

    return repr(get_environment(native=True).from_string(example["template"]).render(names))


def main() -> None:
    warnings.simplefilter("ignore")
    Macro._invoke = invoke_catching_return
    environment = SandboxedEnvironment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
    for name in ("as_text", "as_bool", "as_native", "as_number"):
        environment.filters[name] = lambda value: value
    environment.filters["is_list"] = lambda value: isinstance(value, list)

    request = json.load(sys.stdin.buffer)
    literal = ast.parse(request["globals"], mode="eval")
    for example in request["examples"]:
        example.pop("expected", None)
        example.pop("error", None)
        try:
            example["expected"] = render(environment, example, {**ast.literal_eval(literal), "return": raise_return})
        except Exception as error:
            example["error"] = type(error).__name__
    print("[\n" + ",\n".join(json.dumps(example) for example in request["examples"]) + "\n]")


main()
