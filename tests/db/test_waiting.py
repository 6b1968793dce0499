"""Waiting for another writer."""

import os
import select
import signal
import sqlite3
import subprocess
import termios
from contextlib import closing, contextmanager

import pytest

from icdesk.db import teams
from icdesk.db.crosswalks import maps
from icdesk.db.errors import IcdeskError
from tests.benchmarks.processes import ICDESK


@pytest.fixture
def writer(store, map_):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as connection:
        yield connection


@contextmanager
def review_on_a_terminal(store):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [ICDESK, "review", "sample", "--db", store.path]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            yield process, ours
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def read_until(terminal, text):
    seen = b""
    while text.encode() not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 65536)


@pytest.mark.parametrize("on_opening", [False, True])
def test_a_screen_shows_a_wait_and_ctrl_c_ends_it(store, map_, writer, on_opening):
    if on_opening:
        writer.execute("BEGIN IMMEDIATE")
    with review_on_a_terminal(store) as (process, terminal):
        if not on_opening:
            read_until(terminal, "candidates")
            writer.execute("BEGIN IMMEDIATE")
            os.write(terminal, b"\r")
        read_until(terminal, "Waiting for another program")
        os.write(terminal, b"\x03")
        read_until(terminal, "was not saved")
        assert process.wait(60) == 1
    assert maps.tally(store, map_).decided == 0


def test_keys_typed_during_a_wait_are_all_saved_after_it(store, map_, writer):
    with review_on_a_terminal(store) as (process, terminal):
        read_until(terminal, "candidates")
        writer.execute("BEGIN IMMEDIATE")
        os.write(terminal, b"\r\r")
        read_until(terminal, "Waiting for another program")
        writer.rollback()
        read_until(terminal, "candidates")
        os.write(terminal, b"\r\x03")
        assert process.wait(60) == 0
    assert maps.tally(store, map_).decided == 3


def test_a_command_says_that_it_waits_and_ctrl_c_ends_it(store, writer):
    writer.execute("BEGIN IMMEDIATE")
    with subprocess.Popen(
        [ICDESK, "map", "freeze", "sample", "v1", "--db", store.path],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert b"Waiting for another program" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert len(maps.all_maps(store)) == 1


def test_a_single_statement_waits_too_and_gives_up_with_the_cause(store, map_, writer):
    writer.execute("BEGIN IMMEDIATE")
    with store.waiter.at_most(0.01), pytest.raises(IcdeskError, match="has held the database"):
        teams.set_double_share(store, map_.scope, 1, by="lead")
    store.waiter.observer = lambda is_first: writer.rollback()
    teams.set_double_share(store, map_.scope, 1, by="lead")
    assert teams.double_share(store, map_.scope) == 1
