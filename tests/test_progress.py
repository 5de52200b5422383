import logging

from graphstack import progress


def test_a_long_step_says_its_share_and_time_left_ever_more_rarely(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "graphstack")
    monkeypatch.setattr(progress, "monotonic", iter(range(201)).__next__)
    step = progress.Progress("Storing", 200)
    for _ in range(200):
        step.advance()
    assert caplog.messages[0] == "Storing: 2%, about 3 min left"
    assert caplog.messages[-1] == "Storing: 95%, about 10 s left"
    assert len(caplog.messages) == 9


def test_a_short_step_says_nothing(caplog):
    caplog.set_level(logging.INFO, "graphstack")
    progress.Progress("Storing", 2).advance()
    progress.announce("Hiding", 1)
    progress.announce("Hiding", 7200)
    assert caplog.messages == ["Hiding: about 2.0 h"]
