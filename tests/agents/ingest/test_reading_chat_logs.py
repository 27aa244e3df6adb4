"""WhatsApp's exports, and other chats as lines of text."""

from datetime import UTC, datetime

import pytest
from readers import read, reading_of, refusal, texts

from mnemolog.eventlog import times
from mnemolog.ingest import observations

EVENING = datetime(2024, 3, 25, 20, 49, tzinfo=UTC)


def outcome(data, name="in.txt", **hints):
    reading = reading_of(data, name, **hints)
    found = [entry.observation.event for batch in observations.batches(reading, 0) for entry in batch]
    return [(event.speaker, event.text) for event in found], reading


def days(*dates, **hints):
    found = read("".join(f"{date}, 12:05 - Ida: a\n" for date in dates), **hints)
    return [times.to_datetime(event.at).date().isoformat() for event in found]


@pytest.mark.parametrize(
    "start",
    [
        "25/03/2024, 20:49 - Ida: ",
        "25/03/24, 20:49 – Ida: ",
        "3/25/24, 8:49\u202fPM - Ida: ",
        "25/3/24 8:49\xa0p.\xa0m. - Ida: ",
        "25.03.24, 8:49 abends - Ida: ",
        "25/03/24 20.49 - Ida: ",
        "25-03-2024 20:49 - Ida: ",
        "25.3.2024 klo 20.49 - Ida: ",
        "25/03/2024 à 20:49 - Ida\xa0: ",
        "2024-03-25, 20 h 49 - Ida: ",
        "2024. 03. 25. 20:49 - Ida: ",
        "25.03.24 г., 20:49 ч. - Ida: ",
        "25.03.2024 ÖS 8:49 - Ida: ",
        "24. 3. 25. 오후 8:49 - Ida: ",
        "2024/3/25 晚上8:49 - Ida: ",
        "٢٥\u200f/٣\u200f/٢٠٢٤، ٨:٤٩ م - Ida: ",
        "[25.03.24, 20:49:00] Ida: ",
        "[3/25/24, 8:49:00\u202fPM] ~\u202fIda: ",
        "[25/03/2024 20:49:00] \u202aIda\u202c: ",
        "[20:49, 25/03/2024] Ida: ",
        "2024-03-25T21:49:00+01:00 **Ida**: ",
    ],
)
def test_each_locale_gives_the_same_message(start):
    [event] = read(f"{start}Gate: 4411\nBring oars\n")
    assert (event.speaker, event.text, times.to_datetime(event.at)) == (
        "Ida",
        "Gate: 4411\nBring oars",
        EVENING,
    )


@pytest.mark.parametrize(
    ("clock", "hour"), [("12:10 a. m.", 0), ("12:10 PM", 12), ("凌晨12:10", 0), ("中午12:10", 12)]
)
def test_twelve_o_clock(clock, hour):
    assert times.to_datetime(read(f"25/03/2024, {clock} - Ida: a")[0].at).hour == hour


def test_a_short_year_is_the_number_that_changes_least():
    assert days("25/03/24", "26/03/24") == ["2024-03-25", "2024-03-26"]
    assert days("12/31/23", "1/2/24") == ["2023-12-31", "2024-01-02"]
    assert days("24/03/25", "24/03/26", date_order="ymd") == ["2024-03-25", "2024-03-26"]
    assert "--date-order ymd" in refusal("24/03/25, 12:05 - Ida: a\n24/03/26, 12:05 - Ida: a\n")


def test_a_date_that_could_mean_another_is_refused():
    assert "2024-04-03 with --date-order dmy, or 2024-03-04" in refusal("03/04/24, 12:05 - Ida: a\n")
    assert days("03/04/24", "13/04/24") == ["2024-04-03", "2024-04-13"]
    assert "Gregorian" in refusal("1403/1/6, 12:05 - Ida: a\n")


@pytest.mark.parametrize(
    "line",
    [
        "25/3/2567 20:49 - Ida: a",
        "25/3/67 20:49 น. - Ida: สวัสดี",
        "[3/25/67 BE, 20:49:00] ไอด้า: a",
        "25/3/67 20:48 - Messages and calls are end-to-end encrypted.\n25/3/67 20:49 - Ida: a",
    ],
)
def test_a_thai_year_is_converted(line):
    assert [times.to_datetime(event.at) for event in read(line)] == [EVENING]


def test_a_short_year_that_may_be_thai_is_refused():
    assert "may be a Thai one" in refusal("25/3/69 12:05 - Ida: a\n")
    assert days("25/3/69", time_format="%d/%m/%y, %H:%M") == ["1969-03-25"]
    assert days("29/2/2567", "1/1/2570") == ["2024-02-29", "2027-01-01"]


@pytest.mark.parametrize("before", ["Ida: a", "Ida: <Media omitted>", "Ida joined"])
@pytest.mark.parametrize(
    "stamp", ["25/03/2024, 20:4", "2503/2024, 20:49", "25/O3/2024, 20:49", "x25/03/2024, 20:49"]
)
def test_a_message_with_a_damaged_time_keeps_its_speaker_and_is_named(before, stamp):
    data = f"24/03/2024, 09:00 - Ida: Hi\n25/03/2024, 20:49 - {before}\n{stamp} - Jo: Late\n"
    found, reading = outcome(data)
    assert (found[-1], times.to_datetime(read(data)[-1].at)) == (("Jo", "Late"), EVENING)
    assert "its time cannot be read" in reading.warnings["line 3"]


@pytest.mark.parametrize("line", ["49 - Ida: Late", "26/03/2024,Late", "26/03/2024, 20:49 Jo: Late"])
@pytest.mark.parametrize("before", ["Ida: a", "Ida joined"])
def test_a_line_that_may_be_a_message_is_kept_and_named(before, line):
    found, reading = outcome(f"24/03/2024, 09:00 - Ida: Hi\n25/03/2024, 20:49 - {before}\n{line}\n")
    assert found[-1][1].endswith(line)
    assert list(reading.warnings) == ["line 3"]


def test_a_list_of_dates_in_a_message_is_no_damage():
    found, reading = outcome("25/03/2024, 20:49 - Ida: Rota\n01/04/2024 - Jo: cake\n")
    assert (found, reading.warnings) == ([("Ida", "Rota\n01/04/2024 - Jo: cake")], {})


@pytest.mark.parametrize("start", ["", "25/03/2024, 20:49 - "])
def test_a_terminals_colours_and_a_fence_are_no_part_of_a_chat(start):
    data = f"```txt\n\x1b[32m{start}User: Run\x1b[0m\n```\nls\n```\n\x1b[1m{start}AI: Done\n```\n\n"
    assert outcome(data)[0] == [("User", "Run\n```\nls\n```"), ("AI", "Done")]


def test_a_chat_with_commas_is_no_table():
    found, reading = outcome("Ida: bring, notes\nJo: yes, all\nIda: good, thanks\n")
    assert (len(found), reading.format, list(reading.warnings)) == (3, "text", ["chat"])


@pytest.mark.parametrize(
    ("line", "attachment", "bodies"),
    [
        (
            "25/03/2024, 12:05 - ",
            "",
            [
                "Messages and calls are end-to-end encrypted.",
                'Ida changed the subject to "Re: boats"',
                "Ida: <Multimedia omitido>",
                "Ida: This message was deleted",
                "Ida: IMG-20240325-WA0001.jpg (file attached)\nThe new sail",
                "Jo: Nine sharp <This message was edited>",
            ],
        ),
        (
            "[25/03/2024, 12:05:00] ",
            "\u200e",
            [
                "Crew: \u200eNachrichten und Anrufe sind verschlüsselt.",
                "Jo: \u200eMissed voice call, \u200eTap to call back",
                "Ida: \u200eimage omitted",
                "Ida: tides.pdf • \u200e3 pages \u200edocument omitted",
                "Ida: The new sail \u200e<attached: 00000012-PHOTO.jpg>",
                "Jo: Nine sharp \u200e<Se editó este mensaje.>",
            ],
        ),
    ],
)
def test_the_apps_own_words_are_counted(line, attachment, bodies):
    found, reading = outcome("".join(f"{attachment * (body[:4] == 'Ida:')}{line}{body}\n" for body in bodies))
    assert found == [("Ida", "The new sail"), ("Jo", "Nine sharp")]
    assert reading.left_out == {"notice": 2, "textless message": 2}


def test_a_diary_has_no_notices():
    assert texts("25/03/2024, 12:05 - Swam\n26/03/2024, 12:05 - Rowed\n") == ["Swam", "Rowed"]


def test_a_chat_is_known_under_a_notice_or_a_title():
    turns = "[20.06.24, 15:58:53] Tom: a\n[21.06.24, 09:00:00] Ida: b\n"
    assert outcome("[20.06.24, 15:58:47] Ida created a group\n" + turns)[0] == [("Tom", "a"), ("Ida", "b")]
    assert outcome("Group: Crew\n" + turns)[0] == [(None, "Group: Crew"), ("Tom", "a"), ("Ida", "b")]


def test_a_quoted_message_stays_in_the_one_that_quotes_it():
    found, reading = outcome(
        "25/03/2024, 12:05 - Ida: See\n[09:00, 24/03/2024] Jo: Late\n26/03/2024 18:00 dinner\n"
    )
    assert found == [("Ida", "See\n[09:00, 24/03/2024] Jo: Late\n26/03/2024 18:00 dinner")]
    assert "line 2: it looks like a message" in reading.warnings["line 2"]


@pytest.mark.parametrize(
    "data",
    [
        "25/03/2024, 8:49 jioni - Ida: a\n",
        "Mar 25, 8:49 PM - Ida: a\n",
        "[20:49] <ida> a\n[20:50] <jo> b\n",
        "Ida: Ready?\nJo: Yes\nIda: Good\n",
    ],
)
@pytest.mark.parametrize("name", ["in.txt", "in.md"])
def test_a_chat_is_not_read_as_prose_without_a_warning(data, name):
    assert "looks like a chat" in outcome(data, name)[1].warnings["chat"]
    assert not outcome(data, name, format="text")[1].warnings


def test_prose_gets_no_warning():
    assert not outcome("Note: the gate is shut.\nWe left at 9:30 and rowed home.\nPS: bring oars\n")[
        1
    ].warnings
