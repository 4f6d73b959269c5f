"""A stand-in for dbt-duckdb, for tests only."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import duckdb
from dbt.adapters.base import BaseRelation
from dbt.adapters.contracts.connection import Credentials
from dbt.adapters.standin import StandInAdapter, StandInConnections, plugin
from dbt_common.exceptions import DbtRuntimeError

IN_MEMORY = ":memory:"


@dataclass
class DuckDBProfile(Credentials):
    database: str = ""
    schema: str = "main"
    path: str = IN_MEMORY
    settings: dict[str, Any] = field(default_factory=dict)
    attach: list[dict[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.database:
            self.database = "memory" if self.path == IN_MEMORY else Path(self.path).stem

    @property
    def type(self) -> str:
        return "duckdb"

    @property
    def unique_field(self) -> str:
        return "stand-in"

    def _connection_keys(self) -> tuple[str, ...]:
        """Names what templates may read from `target`."""
        return ("database", "schema", "path", "settings")


class Session:
    """A connection whose cursors share one transaction. Each of DuckDB's own cursors is a new session."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def cursor(self) -> duckdb.DuckDBPyConnection:
        return self.connection

    def cancel(self) -> None:
        self.connection.interrupt()

    def rollback(self) -> None:
        self.connection.rollback()

    def close(self) -> None:
        self.connection.close()


class DuckDBConnections(StandInConnections):
    TYPE = "duckdb"
    ERROR = DbtRuntimeError

    # Like dbt-duckdb by default, this holds the file and its lock until dbt exits.
    database: ClassVar[duckdb.DuckDBPyConnection | None] = None
    opening = threading.Lock()

    @classmethod
    def connect(cls, credentials: DuckDBProfile) -> Session:
        with cls.opening:
            if cls.database is None:
                # A test must not download an extension.
                cls.database = duckdb.connect(credentials.path, config={"autoinstall_known_extensions": False})
                for other in credentials.attach:
                    cls.database.execute(f"attach '{other['path']}'")
            connection = cls.database.cursor()
        for name, value in credentials.settings.items():
            connection.execute(f"set {name} = '{value}'")
        return Session(connection)


@dataclass(frozen=True, eq=False, repr=False)
class DuckDBRelation(BaseRelation):
    # dbt gives a batch's filtered input no alias here, so a model may add its own.
    require_alias: bool = False


class DuckDBAdapter(StandInAdapter):
    ConnectionManager = DuckDBConnections
    Relation = DuckDBRelation


Plugin = plugin(DuckDBAdapter, DuckDBProfile)
