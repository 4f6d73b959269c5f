"""A stand-in for dbt-postgres, for tests only."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import psycopg2
from dbt.adapters.base import BaseRelation, Column
from dbt.adapters.contracts.connection import Credentials
from dbt.adapters.contracts.relation import RelationConfig
from dbt.adapters.standin import StandInAdapter, StandInConnections, plugin
from dbt_common.exceptions import DbtDatabaseError

VIEWS_AND_THEIR_INPUTS = """
select view_schema, view_name, table_schema, table_name from information_schema.view_table_usage
where view_schema not in ('pg_catalog', 'information_schema')
"""


@dataclass
class PostgresProfile(Credentials):
    host: str
    port: int
    user: str
    password: str
    role: str | None = None
    search_path: str | None = None
    sslmode: str | None = None
    application_name: str = "dbt"

    _ALIASES = {"pass": "password", "dbname": "database"}

    @property
    def type(self) -> str:
        return "postgres"

    @property
    def unique_field(self) -> str:
        return "stand-in"

    def _connection_keys(self) -> tuple[str, ...]:
        """Names what templates may read from `target`."""
        return ("database", "schema", "host", "port", "user", "role", "search_path", "sslmode", "application_name")


class PostgresConnections(StandInConnections):
    TYPE = "postgres"
    ERROR = DbtDatabaseError

    @classmethod
    def connect(cls, credentials: PostgresProfile) -> Any:
        options = None
        if credentials.search_path:
            options = "--search_path=" + credentials.search_path.replace(" ", r"\ ")
        # Autocommit stays off, as under dbt-postgres: the bridge must cope with the driver's own BEGIN.
        session = psycopg2.connect(
            host=credentials.host,
            port=credentials.port,
            dbname=credentials.database,
            user=credentials.user,
            password=credentials.password,
            sslmode=credentials.sslmode,
            application_name=credentials.application_name,
            options=options,
        )
        if credentials.role:
            session.cursor().execute("set role " + credentials.role)
        return session


class PostgresColumn(Column):
    @property
    def data_type(self) -> str:
        # dbt would give a length of 256 to a string that has no limit.
        unlimited = self.is_string() and self.char_size is None
        return self.dtype if unlimited else super().data_type


class PostgresAdapter(StandInAdapter):
    ConnectionManager = PostgresConnections
    Column = PostgresColumn

    def _relations_cache_for_schemas(
        self, relation_configs: Iterable[RelationConfig], cache_schemas: set[BaseRelation] | None = None
    ) -> None:
        """Also tells dbt's cache which views go when a relation is dropped."""
        super()._relations_cache_for_schemas(relation_configs, cache_schemas)
        database = self.config.credentials.database
        _, cursor = self.connections.add_select_query(VIEWS_AND_THEIR_INPUTS)
        for view_schema, view_name, input_schema, input_name in cursor.fetchall():
            self.cache.add_link(
                referenced=self.Relation.create(database, input_schema, input_name),
                dependent=self.Relation.create(database, view_schema, view_name),
            )


Plugin = plugin(PostgresAdapter, PostgresProfile)
