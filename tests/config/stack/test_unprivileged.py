import stat
import subprocess

from config.stack.unprivileged import identity_for


def test_a_program_under_a_closed_folder_runs_and_writes_there_but_not_as_root(tmp_path):
    closed = tmp_path / "closed"
    closed.mkdir(mode=0o700)
    data, program = closed / "data", closed / "program"
    data.mkdir(mode=0o700)
    program.write_text(f"#!/bin/sh\nid -u > {data}/user\n")
    program.chmod(0o755)

    subprocess.run([*identity_for(data, program).prefix, program], check=True)

    assert int((data / "user").read_text()) != 0
    assert stat.S_IMODE(closed.stat().st_mode) == 0o700
