import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/spt.sbatch"
STAND_INS = {
    "scontrol": 'if [ "$1" = show ]; then printf "first\\nsecond\\n"; else echo "$@"; fi',
    "srun": 'SLURM_PROCID=5 SLURM_LOCALID=1 exec "$@"',
    "spt": 'echo "$RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $MASTER_ADDR:$MASTER_PORT $# $2"; exit "$CODE"',
}


@pytest.mark.parametrize(("code", "then"), [(0, []), (2, []), (143, ["requeue 10042"])])
def test_job_tells_each_process_its_place_and_is_requeued_only_when_stopped(tmp_path, code, then):
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "CODE": str(code), "SLURM_JOB_ID": "10042"}
    env |= {"SLURM_NTASKS": "8", "SLURM_NTASKS_PER_NODE": "4"}
    ended = subprocess.run(["bash", SCRIPT, "train", "my data"], env=env, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.splitlines()) == (code, ["5/8 1/4 first:20042 2 my data", *then])
