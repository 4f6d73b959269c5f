"""Print what `dbt ls` selects in the fixtures, leaving out tests, which dbt also selects indirectly.

With dbt's Python: python record_selections.py > selections.jsonl
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from dbt.cli.main import dbtRunner

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
FLAGS = ["--quiet", "--vars", "{target_partition: '2022-12-16T10:00', ds_nodash: '20221216'}"]
# Each is --select, and --exclude after a bar.
SELECTORS = {
    "ads": """fct_impressions; +fct_first_clicks; 1+fct_first_clicks; fct_impressions+; stg_clicks+1; 0+stg_clicks+0; @stg_clicks;
        @rpt_campaign_daily; +stg_clicks+; marts; ads.marts; ads; marts.fct_*; *.fct_*; *_clicks; ads.*.fct_[!i]*; marts.fct_?mpressions;
        fct_impressions stg_clicks; marts,+fct_first_clicks; marts,stg_clicks; source:ad_server; source:ad_server+1; source:*;
        source:ad_server.impression_log+; source:ads.ad_server.*_log; models/marts; models/marts/; ./models/staging; path:models;
        path:models/*/fct_*.sql; path:models/**/stg_clicks.sql; path:models/marts/schema.yml; path:models/mart; fct_impressions.sql;
        file:fct_impressions; file:fct_*.sql; config.materialized:ephemeral; config.incremental_strategy:delete+insert;
        config.unique_key:_partition_hourly; config.enabled:true; config.contract.enforced:False; resource_type:source;
        access:protected; ads | stg_clicks+; marts | fct_impressions rpt_campaign_daily; Fct_Impressions; {stg_clicks}""",
    "shop": """config.incremental_strategy:microbatch; config.batch_size:month; config.lookback:1; config.full_refresh:false;
        config.cluster_by:sold_on; enriched_transactions+ | config.batch_size:month; source:till.item_master+1""",
    "idioms": "tag:partitioned; tag:part*; tag:Partitioned; tag:partitioned,impressions+; +tag:partitioned; idioms.idioms.mb_*; impressions",
    "context": """totals; totals.v1; totals_v1; totals.v2; versions.totals; totals_preview.sql; +versioned_refs; package:calendar_kit;
        package:calendar_*; package:this,hooks; calendar_kit; calendar_kit.kit_hours+; switched_off; @tariff; 2+ephemerals_nested""",
}


def record(project: str) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        manifest = dbtRunner().invoke(["parse", *FLAGS]).result
    for line in SELECTORS[project].split(";"):
        select, _, exclude = (part.strip() for part in line.partition("|"))
        args = ["ls", *FLAGS, "--output", "json", "--select", select] + (["--exclude", exclude] if exclude else [])
        with contextlib.redirect_stdout(sys.stderr):
            result = dbtRunner(manifest).invoke(args)
        assert result.success, result.exception
        nodes = [json.loads(node) for node in result.result]
        ids = sorted(node["unique_id"] for node in nodes if node["resource_type"] != "test")
        print(json.dumps({"project": project, "select": select, "exclude": exclude, "ids": ids}))


for name in SELECTORS:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(shutil.copytree(FIXTURES / name, Path(folder, name), ignore=shutil.ignore_patterns("recorded", "target")))
        record(name)
        os.chdir(FIXTURES)
