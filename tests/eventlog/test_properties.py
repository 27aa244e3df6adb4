"""Several `Log` objects, each as far behind as chance leaves it, against a plain list."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from memory_storage import MemoryStorage
from raw_logs import holding, next_rows, open_log, stored_texts

from mnemolog.eventlog import compaction
from mnemolog.eventlog.rows import CONTENT_COLUMNS

LOGS = st.integers(0, 2)
SCOPES = st.sampled_from("abc")


class SharedLog(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.storage = MemoryStorage()
        self.logs = [open_log(self.storage) for _ in range(3)]
        self.rows = []
        self.erased = []

    @rule(who=LOGS, scope=SCOPES, count=st.sampled_from([1, 2, 7]), tail=st.text(max_size=3))
    def append(self, who, scope, count, tail):
        log = self.logs[who]
        texts = [f"<marker {len(self.rows) + number}>{tail}" for number in range(count)]
        if log.head.seq < len(self.rows):
            assert not log.append(next_rows(log, "refused", scope=scope))
        rows = next_rows(log, *texts, scope=scope)
        assert log.append(rows)
        self.rows += rows

    @rule(who=LOGS)
    def refresh(self, who):
        self.logs[who].refresh()
        assert self.logs[who].head.seq == len(self.rows)

    @rule(who=LOGS)
    def reopen(self, who):
        self.logs[who] = open_log(self.storage)

    @rule(who=LOGS)
    def compact(self, who):
        compaction.compact(self.logs[who].view())

    @precondition(lambda self: self.rows)
    @rule(who=LOGS, data=st.data())
    def erase(self, who, data):
        places = data.draw(st.sets(st.integers(0, len(self.rows) - 1), max_size=3))
        compaction.erase(self.logs[who], [self.rows[place].id for place in places])
        for place in places:
            self.rows[place] = self.rows[place]._replace(**dict.fromkeys(CONTENT_COLUMNS))
            self.erased.append(f"<marker {place}>")

    @rule(who=LOGS, scopes=st.none() | st.sets(SCOPES), after=st.sampled_from([0, 0, 1, 3, 8, 20]))
    def read(self, who, scopes, after):
        log = self.logs[who]
        expected = self.rows[after : log.head.seq]
        found = [row for rows in log.rows(scopes, after) for row in rows]
        for scope in "abc":
            wanted = scopes is None or scope in scopes
            assert [row.chain_hash for row in found if row.scope == scope] == [
                row.chain_hash for row in expected if row.scope == scope and wanted
            ]

    @invariant()
    def a_new_reader_finds_exactly_what_was_committed(self):
        assert stored_texts(self.storage) == [row.text for row in self.rows]

    @invariant()
    def no_file_holds_what_was_erased_or_refused(self):
        assert [
            name for text in ("refused", *self.erased) for name in holding(self.storage.disk.files, text)
        ] == []


TestSharedLog = SharedLog.TestCase
TestSharedLog.settings = settings(max_examples=40, stateful_step_count=30)
