import subprocess
import sys

import psutil

from config.stack.leftovers import is_alive
from config.stack.waiting import wait_for
from tests.support.stack import clean_environment

PARENT = "from config.stack import tether; tether.start('child').wait()"
CHILD = "import os, signal; print(os.getpid(), flush=True); signal.pause()"


def test_a_child_ends_when_its_parent_is_killed(tmp_path):
    (tmp_path / "child.py").write_text(CHILD)
    options = {"cwd": tmp_path, "env": clean_environment(tmp_path), "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PARENT], **options) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        assert is_alive(child)
        parent.kill()
    wait_for("the child to end", lambda: not is_alive(child), lambda: None)
