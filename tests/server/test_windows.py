"""The gentle stop of Windows, against a stand-in for its console functions."""

import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock, call

from graphstack.server import process
from graphstack.server.console import interrupt


def test_ctrl_c_goes_to_the_servers_console_and_spares_the_sender():
    kernel32 = Mock()
    assert interrupt(42, kernel32)
    assert kernel32.mock_calls == [
        call.FreeConsole(),
        call.AttachConsole(42),
        call.SetConsoleCtrlHandler(None, True),
        call.GenerateConsoleCtrlEvent(0, 0),
    ]


def test_nothing_is_sent_where_the_console_cannot_be_joined():
    kernel32 = Mock(**{"AttachConsole.return_value": 0})
    assert not interrupt(42, kernel32)
    kernel32.GenerateConsoleCtrlEvent.assert_not_called()


def test_the_server_is_interrupted_first_and_killed_only_if_that_fails(tmp_path, monkeypatch):
    waiting = "import time; print(flush=True); time.sleep(60)"
    command = [sys.executable, "-c", waiting, *process._signature(tmp_path)]
    monkeypatch.setattr(process, "_ON_WINDOWS", True)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        sender = Mock(return_value=Mock(returncode=1))
        monkeypatch.setattr(subprocess, "run", sender)
        process.end(child.pid, tmp_path)
        script, pid = sender.call_args.args[0][-2:]
        assert Path(script).is_file() and pid == str(child.pid)
        assert child.wait(5) != 0
