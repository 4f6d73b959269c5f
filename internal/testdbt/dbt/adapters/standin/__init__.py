"""What the two test-only adapters share. docs/releasing.md says what they stand in for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from dbt.adapters.base import AdapterPlugin
from dbt.adapters.contracts.connection import AdapterResponse, Connection, ConnectionState, Credentials
from dbt.adapters.events.logging import AdapterLogger
from dbt.adapters.sql import SQLAdapter, SQLConnectionManager
from dbt_common.exceptions import DbtRuntimeError

logger = AdapterLogger("Stand-in")


class StandInConnections(SQLConnectionManager):
    # dbt prints the class of an error, and the two real adapters raise different ones.
    ERROR: ClassVar[type[DbtRuntimeError]]

    @classmethod
    def connect(cls, credentials: Any) -> Any:
        """Returns a new session, with the methods of a DB-API connection."""
        raise NotImplementedError

    @classmethod
    def open(cls, connection: Connection) -> Connection:
        if connection.state != ConnectionState.OPEN:
            cls.retry_connection(
                connection,
                connect=lambda: cls.connect(connection.credentials),
                logger=logger,
                retryable_exceptions=[],
                retry_limit=0,
            )
        return connection

    def cancel(self, connection: Connection) -> None:
        connection.handle.cancel()

    @classmethod
    def get_response(cls, cursor: Any) -> AdapterResponse:
        return AdapterResponse(_message="OK")

    @contextmanager
    def exception_handler(self, sql: str) -> Iterator[None]:
        try:
            yield
        except DbtRuntimeError:
            raise
        except Exception as error:
            self.rollback_if_open()
            raise self.ERROR(str(error).strip()) from error


class StandInAdapter(SQLAdapter):
    @classmethod
    def date_function(cls) -> str:
        return "now()"

    def valid_incremental_strategies(self) -> list[str]:
        return ["append", "delete+insert", "merge", "microbatch"]


def plugin(adapter: type[StandInAdapter], profile: type[Credentials]) -> AdapterPlugin:
    macros = Path(__file__).parents[2] / "include" / adapter.type()
    # dbt's own base class does not satisfy the protocol that dbt asks for.
    return AdapterPlugin(adapter, profile, str(macros))  # type: ignore[arg-type]
