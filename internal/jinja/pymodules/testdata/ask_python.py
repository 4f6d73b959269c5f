"""Evaluates a JSON list of Jinja expressions with dbt's `modules`.

Prints a JSON line for each: [expression, the repr of its value, or null if it raises].
"""

import contextlib
import datetime
import itertools
import json
import re
import sys
import warnings
from typing import Any, Optional

import jinja2.sandbox
import pytz

MODULES: dict[str, dict[str, Any]] = {
    "datetime": {name: getattr(datetime, name) for name in "date datetime time timedelta tzinfo".split()},
    "pytz": {name: getattr(pytz, name) for name in pytz.__all__},
    "re": {name: getattr(re, name) for name in re.__all__},
    "itertools": vars(itertools),
}
CONTEXT: dict[str, Any] = {"modules": MODULES, **MODULES, **MODULES["datetime"]}
ENVIRONMENT = jinja2.sandbox.SandboxedEnvironment()


def evaluate(expression: str) -> Optional[str]:
    try:
        return ENVIRONMENT.from_string("{{ [" + expression + "] }}").render(CONTEXT)[1:-1]
    except Exception:
        return None


def main() -> None:
    warnings.simplefilter("ignore")
    for expression in json.load(sys.stdin):
        with contextlib.redirect_stdout(None):  # flags may add up to re.DEBUG
            value = evaluate(expression)
        may_need_3_11 = re.search(r"fromisoformat|\(\?>|[*+?}]\+", expression)
        if value is not None or sys.version_info >= (3, 11) or not may_need_3_11:
            print(json.dumps([expression, value]))


main()
