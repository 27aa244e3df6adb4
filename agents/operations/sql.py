"""Read-only SQL over the log and the scopes' state.

DuckDB sees checked rows with unlearned content blanked, and no files. It is given nothing of a scope that
was not asked for, so no statement can reach one.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.events import Read
from mnemolog.eventlog.rows import CONTROL, to_rows, to_table, without_content
from mnemolog.eventlog.store import Store, partition_of
from mnemolog.operations.erasure import reach
from mnemolog.operations.redaction import Redactor
from mnemolog.projections import cpus, tables
from mnemolog.projections.control import Control

_LOCKED_DOWN = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "python_enable_replacements": "false",
    "temp_directory": "",  # spilled rows would be copies that no purge reaches
}
_OF_THE_LOG = ("events", "scopes", "episodes", "facts", "unlearns", "lineage")
_VIEWS = """
create macro utc(micros) as make_timestamp(micros::bigint) at time zone 'UTC';
create view scopes as select scope as id, text as name from events where kind = 'scope_named' and not hidden;
create view episodes as
    select events.id, scopes.name as scope, text, payload ->> 'speaker' as speaker,
        payload ->> 'source' as source, payload ->> 'session' as session,
        utc(payload ->> 'at') as valid_time, tx_time, payload -> 'metadata' as metadata,
        sources as derived_from, from_json(payload -> 'subjects', '["varchar"]') as subjects
    from events left join scopes on events.scope = scopes.id where kind = 'observed' and not hidden;
create view facts as
    select events.id, scopes.name as scope, payload ->> 'subject' as subject,
        payload ->> 'predicate' as predicate,
        case when payload ->> 'object_is_time' = 'true' then utc(payload ->> 'object')::varchar
            else payload ->> 'object' end as object,
        (payload ->> 'confidence')::double as confidence, utc(payload ->> 'valid_from') as valid_from,
        utc(payload ->> 'valid_until') as valid_until, tx_time,
        array(select cited from unnest(if(_readings.id is null, sources, [_readings.episode])) t(cited)
            where cited not in (select id from events where hidden) order by cited) as source_episodes
    from events left join scopes on events.scope = scopes.id left join _readings on sources[1] = _readings.id
    where kind = 'learned' and not hidden and _readings.retired is not true;
create view unlearns as
    select id as audit_id, tx_time, payload ->> 'target_kind' as target_kind, payload ->> 'reason' as reason,
        payload ->> 'requested_by' as requested_by, payload -> 'counts' as counts,
        utc(payload ->> 'expires_at') as expires_at, payload ->> 'principal' as principal
    from events where kind = 'unlearned';
create view lineage as
    select derived.id, derived.kind, derived.scope, derived.tx_time, source_id,
        source.scope as source_scope, source.tx_time as source_tx_time
    from (
        select id, 'episode' as kind, scope, tx_time, unnest(derived_from) as source_id from episodes
        union all select id, 'fact', scope, tx_time, unnest(source_episodes) from facts
        union all select events.id, 'belief', scopes.name, tx_time, unnest(sources)
            from events left join scopes on events.scope = scopes.id
            where kind = 'belief_asserted' and not hidden
    ) derived left join episodes source on source_id = source.id
    where source_id not in (select id from events where hidden);
"""


def query(
    client: ScopeClient, statement: str, all_scopes: bool, parameters: Sequence[object] = ()
) -> pa.Table:
    """Run one SELECT over the views. Only those that it names are filled, since each kind has its cost."""
    import duckdb

    cpus.limit_arrow()  # DuckDB scans the tables on Arrow's threads; nothing else here uses them
    scope_id, lowered = None if all_scopes else client.scope_id, statement.lower()
    with duckdb.connect(config=dict(_LOCKED_DOWN)) as connection:
        try:
            kinds = [parsed.type for parsed in connection.extract_statements(statement)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise InvalidInputError("sql is read-only, and takes exactly one SELECT statement")
            for name, table in _state(client, scope_id, [one for one in tables.VIEWS if one in lowered]):
                connection.register(name, table)
            events = _events(
                client.connection.open_store, scope_id, any(one in lowered for one in _OF_THE_LOG)
            )
            connection.register("events", events)
            connection.register("_readings", _readings(events))
            connection.execute("set TimeZone = 'UTC'; set enable_external_access = false;" + _VIEWS)
            connection.execute("set lock_configuration = true")
            return pa.table(connection.sql(statement, params=parameters or None))
        except (duckdb.Error, OSError, pa.ArrowException) as error:  # the last two come mid-stream
            raise InvalidInputError(f"the SQL failed: {str(error).splitlines()[0]}") from None


def _state(client: ScopeClient, scope_id: str | None, wanted: list[str]) -> Iterator[tuple[str, pa.Table]]:
    """Each scope's rows come from its owner, which has it folded already."""
    scope_ids = [] if not wanted else reach.every_scope(client) if scope_id is None else [scope_id]
    parts = client.ask_scopes(ReadFunction(tables.rows_of, (wanted,), {}, catch_up=True), scope_ids)
    for name, view in tables.VIEWS.items():
        yield name, view.table([row for part in parts for row in part.get(name, ())])


def _events(store: Store, scope_id: str | None, wanted: bool) -> pa.Table:
    if wanted:
        return pa.concat_tables(_visible_tables(store, scope_id))
    return to_table([]).append_column("hidden", pa.array([], pa.bool_()))


def _readings(events: pa.Table) -> pa.Table:
    """Each `read` event with its episode, and whether a later reading of that episode has retired it."""
    readings = events.filter(pc.field("kind") == Read.kind)
    ids, episodes = readings["id"], pc.list_element(readings["sources"], 0)
    found = pa.table({"id": ids, "episode": episodes})
    latest = found.group_by("episode").aggregate([("id", "max")])["id_max"]
    return found.append_column("retired", pc.invert(pc.is_in(ids, latest)))


def _visible_tables(store: Store, scope_id: str | None) -> Iterator[pa.Table]:
    control = ControlLog(store).current()
    for number in store.partition_numbers if scope_id is None else [partition_of(scope_id)]:
        yield _blanked(_whole_log(store, number, scope_id), Redactor(control, number))
    yield _control_table(store, control, scope_id)


def _control_table(store: Store, control: Control, scope_id: str | None) -> pa.Table:
    table = _whole_log(store, CONTROL, None).slice(0, control.seq)
    envelopes = (table[name].to_pylist() for name in ("scope", "kind", "seq"))
    table = table.filter(pa.array(map(store.line.sees, *envelopes), pa.bool_()))
    audits = control.audits.values()
    if scope_id is not None:
        own = [audit.id for audit in audits if scope_id in audit.event.scopes]
        table = table.filter(np.isin(table["id"].to_numpy(), own))
    return _blanked(table, Redactor(control, CONTROL))


def _whole_log(store: Store, number: int, scope_id: str | None) -> pa.Table:
    log = store.log(number)
    log.refresh()
    return pa.concat_tables(log.tables(None if scope_id is None else [scope_id])).sort_by("seq")


def _blanked(table: pa.Table, redactor: Redactor) -> pa.Table:
    everything = np.ones(len(table), np.bool_)
    hidden = pa.array(
        ~everything
        if redactor.hides_nothing
        else redactor.hidden(to_rows(without_content(table, pa.array(everything))))
    )
    return without_content(table, hidden).append_column("hidden", hidden)
