"""Print what dbt's MicrobatchBuilder makes of seeded ranges.

With dbt's Python: python record_batches.py > batches.jsonl
"""

import json
import random
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

from dbt.artifacts.resources.types import BatchSize
from dbt.contracts.graph.nodes import NodeConfig
from dbt.materializations.incremental.microbatch import MicrobatchBuilder

HOURS = {"hour": 1, "day": 24, "month": 24 * 31, "year": 24 * 366}
EDGES = [datetime(2024, 1, 1), datetime(2024, 2, 29), datetime(2023, 3, 1), datetime(2022, 12, 31, 23), datetime(2023, 10, 31)]


def near(moment: datetime, grain: str, steps: int) -> datetime:
    slip = random.choice([0, 0, 1, -1, random.randrange(3600 * HOURS[grain])])
    return moment + timedelta(hours=steps * HOURS[grain], seconds=slip)


def case(grain: str) -> dict[str, object]:
    now = near(random.choice(EDGES), grain, 0)
    begin = near(now, grain, -random.randrange(5, 8))
    start = random.choice([None, near(now, grain, -random.randrange(3, 7))])
    end = random.choice([None, near(now, grain, random.randrange(-1, 2))])
    lookback, first_run = random.randrange(8), random.random() < 0.25
    config = NodeConfig(incremental_strategy="microbatch", batch_size=BatchSize(grain), lookback=lookback, begin=begin)
    model = SimpleNamespace(name="model", config=config)
    builder = MicrobatchBuilder(model, not first_run, start, end, now.replace(tzinfo=timezone.utc))
    last = builder.build_end_time()
    batches = builder.build_batches(builder.build_start_time(last), last)
    times = {"now": now, "begin": begin, "start": start, "end": end, "until": batches[-1][1]}
    return {
        "grain": grain,
        "lookback": lookback,
        "firstRun": first_run,
        **{key: f"{value:%Y-%m-%dT%H:%M:%SZ}" for key, value in times.items() if value},
        "batches": " ".join(builder.format_batch_start(batch[0], config.batch_size) for batch in batches),
    }


random.seed(1)
for size in list(HOURS) * 40:
    print(json.dumps(case(size)))
