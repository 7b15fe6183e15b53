"""`--cluster slurm`. The opt-in test starts a one-node Slurm of its own, on loopback."""

import csv
import getpass
import ipaddress
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sokoban_agents.cli.main import app
from sokoban_agents.studies.config import Slurm
from sokoban_agents.studies.slurm import work_on_slurm
from support import COMMAND

STUDY = """
seeds: 2
test_env: python
shared: {env: python, training: {schedule: random, steps: 2000, checkpoint_seconds: 1000}}
agents:
  short: sarsa
  long: {config: q_learning, seeds: 1, training.steps: 300000}
level_sets: {Test: 5x5/test}
slurm: {partition: small, account: boxes, minutes: 20, memory: 900M}
"""
SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=30
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MpiDefault=none
MailProg=/bin/true
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=small Nodes={host} State=UP
"""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@pytest.fixture
def slurm(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "ss"])):
        pytest.skip("needs Debian's slurm-wlm and iproute2")
    host = socket.gethostname().partition(".")[0]
    if socket.gethostbyname(host) != "127.0.0.1":
        pytest.skip("Slurm binds to the address of this machine's name, which is not 127.0.0.1")
    with ExitStack() as stack:
        folder = Path(
            stack.enter_context(tempfile.TemporaryDirectory())
        )  # sockets need short paths
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            ports = [a.getsockname()[1], b.getsockname()[1]]
        config = SLURM_CONF.format(host=host, ports=ports, user=getpass.getuser(), folder=folder)
        (folder / "slurm.conf").write_text(config)
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)

        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_for((folder / "munge.socket").exists, 60)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: "idle" in output_of("sinfo", "--noheader", "--format=%T").split(), 60)
        yield
        output_of("scancel", "--partition=small")
        wait_for(lambda: not output_of("squeue", "--noheader"), 120)


@pytest.mark.opt_in
@pytest.mark.usefixtures("slurm")
def test_an_array_runs_on_slurm_and_a_requeued_run_resumes(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    folder = tmp_path / "results" / "study"
    command = [*COMMAND, "study", "study.yaml", "--cluster", "slurm"]
    with subprocess.Popen(command, cwd=tmp_path) as study:
        try:
            log = wait_for(lambda: next(folder.glob("runs/long-*/episodes.csv"), None))
            wait_for(lambda: log.stat().st_size > 1000)
            task = next(folder.glob("slurm/*_1_submitted.pkl")).name.removesuffix("_submitted.pkl")
            asked = output_of("squeue", "--noheader", f"--jobs={task}", "--format=%P %a %l %m")
            listening = output_of("ss", "-Hltnp").splitlines()
            output_of("scancel", "--signal=USR2", task)  # Slurm's warning that time is nearly up
            wait_for((log.parent / "run.json").exists)
            saved = json.loads((log.parent / "run.json").read_text())
            assert study.wait(900) == 0
        finally:
            study.terminate()

    assert asked.split() == ["small", "boxes", "20:00", "900M"]
    ours = [line.split()[3] for line in listening if '"slurm' in line or '"srun' in line]
    assert len(ours) > 2
    assert all(ipaddress.ip_address(address.rpartition(":")[0]).is_loopback for address in ours)
    assert saved["stop_reason"] == "interrupted"
    assert "Requeued job" in next(folder.glob(f"slurm/{task}_*log.out")).read_text()
    rows = json.loads((folder / "summary.json").read_text())["rows"]
    assert [[run["steps"] for run in row["runs"]] for row in rows] == [[2000, 2000], [300000]]
    with log.open() as file:
        episodes = [int(row["episode"]) for row in csv.DictReader(file)]
    assert episodes == list(range(1, len(episodes) + 1))
    assert len(episodes) > saved["episodes"] > 0
    assert (folder / "report.html").exists()


def test_without_slurm_the_way_out_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "study.yaml").write_text(STUDY)
    result = CliRunner().invoke(app, ["study", "study.yaml", "--cluster", "slurm"])
    assert "leave out --cluster slurm" in str(result.exception)
    assert not (tmp_path / "results").exists()


@pytest.mark.skipif(os.name == "nt", reason="its Slurm is shell scripts")
def test_a_study_past_the_array_size_goes_as_arrays_in_turn(planned, tmp_path, monkeypatch):
    sbatch = (
        f'cat "$1" >> {tmp_path}/sent; echo Submitted batch job $(grep -c array= {tmp_path}/sent)'
    )
    for name, script in {"sbatch": sbatch, "srun": "", "squeue": "", "scancel": ""}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("sokoban_agents.studies.slurm._SHORTEST_PAUSE", 0)
    plan, heard = planned(seeds=6, slurm={"array_size": 4}), []
    work_on_slurm(plan.jobs, heard.append, plan.study.slurm, plan.folder)
    asked = re.findall(r"--(?:array|dependency)=([^%\s]+)", (tmp_path / "sent").read_text())
    assert asked == ["0-3", "0-2", "afterany:1"]
    assert [update.job for update in heard] == plan.jobs
    assert Slurm().array_size < 1001
