"""Ctrl-C during `opvet.check`."""

import os
import signal
import threading

import pytest
import python_door  # noqa: F401

# isort: split
import opvet
import torch


def test_ctrl_c_ends_a_check_and_the_next_one_works():
    executions = []
    handled = threading.Event()

    def on_interrupt(*_):
        handled.set()
        raise KeyboardInterrupt

    def interrupted_on_its_third_execution(x):
        executions.append(x)
        if len(executions) == 3:
            os.kill(os.getpid(), signal.SIGINT)
            while not handled.wait(0.01) or len(executions) == 3:
                pass  # It would never return.
        return x.sin()

    before = signal.signal(signal.SIGINT, on_interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            opvet.check(interrupted_on_its_third_execution, (torch.ones(3),))
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(executions) == 3
    assert opvet.check(lambda x: x.sin(), (torch.ones(3),), select="composite").passed
