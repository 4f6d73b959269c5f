"""Print what dbt's YAML loader makes of each text.

With dbt's Python: python record_scalars.py > scalars.json
"""

import json

from dbt.clients.yaml_helper import safe_load

WORDS = """~ null Null NULL nULL none None yes Yes YES yEs no No NO y n Y N on On ON off Off OFF true True TRUE tRUE false
0 -0 +0 00 07 08 010 -010 0o7 0b11 0b2 -0b1_1 0x1F 0x_1f 0X1F -0x1 1_000 1__0 1_ _1 0_ 0_7 +12 20221216 2022121610 202212160910
123456789012345678901234567890 1.0 1. .5 -.5 +.5 -1.5 1e3 1e+3 1.0e3 1.0e+3 1.e-3 1.5E+300 1.0e+999 1_0.5_0 00.5 1.2.3 . + .e+1
.inf -.inf +.INF .Inf .iNF .nan .NaN -.nan inf nan 10:00 09:00 1:30 -1:30 1:60 10:00:00 1_0:30 1:30.5 0:30.25 -1:02:03.1 1:2
2022-12-16 2022-1-6 2022-12 2022/12/16 2022-12-16T10 2022-12-16T10:00 2022-12-16T10:00:00 2022-12-16t10:00:00 2022-1-6T1:00:00
2022-12-16T10:00:00Z 2022-12-16T10:00:00z 2022-12-16T10:00:00+09:00 2022-12-16T10:00:00+0900 2022-12-16T10:00:00-5
2022-12-16T10:00:00+5:30 2022-12-16T10:00:00.5 2022-12-16T10:00:00. 2022-12-16T10:00:00.1234567891 0001-01-01 9999-12-31
'1' "yes" '2022-12-16' "\\u65e5\\t" 'it''s' 日本語 １２ a#b []  {}""".split()
PHRASES = [
    "", "2022-12-16 10:00", "2022-12-16 10:00:00", "2022-12-16   10:00:00 +09", "2022-12-16 10:00:00 Z", "1 # note",
    "!!str 1", "!!float 1", "!!int '3'", "!!bool 'yes'", "!!null ''", "!!timestamp '2022-12-16'",
    "|\n  1\n", ">-\n  a\n  b\n", "[1, '1', 1.0, on]", "{t: 2022-12-16T10:00}", "{b: 1, a: 2, b: 3}", "{1: a, no: b}",
    "{x: &x {a: 1, b: 2}, y: {b: 3, <<: *x}}", "{x: &x {a: 1}, y: &y {a: 2, c: 3}, z: {<<: [*x, *y]}}", "{'<<': 1}",
]  # fmt: skip


def describe(text: str) -> str:
    value = safe_load("key: " + text)["key"]
    return f"{type(value).__name__} {value}"


print(json.dumps({text: describe(text) for text in WORDS + PHRASES}, indent=0, ensure_ascii=False))
