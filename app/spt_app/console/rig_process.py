"""The process in which the console drives a rig, so that a busy, hung or dead server can't keep it from braking."""

import signal
import sys
from pathlib import Path

from pydantic import BaseModel

from spt.errors import UserError
from spt.hardware.faults import Fault
from spt.rig.config import Rig
from spt.rig.panel import Panel, Wire


class Setup(BaseModel):
    url: str  # of the server's policy
    checkpoint: str  # as the rollouts name it
    rig: Rig
    task: str | None = None
    record: Path | None = None
    seed: int = 0


def main() -> None:
    """Its arguments are a `Setup` and the console's socket."""
    setup = Setup.model_validate_json(sys.argv[1])
    panel = Panel(patience_s=2 * setup.rig.timeouts.heartbeat_s)
    panel.view.physical, panel.view.detail = setup.rig.physical, "Starting."
    wire = Wire(panel, int(sys.argv[2]))
    signal.signal(signal.SIGTERM, lambda *_: panel.close())
    try:
        from spt_app.console.rig_driver import drive  # takes seconds

        drive(setup, panel)
    except (UserError, Fault, OSError) as error:
        panel.view.detail = str(error)
    else:
        panel.view.detail = ""
    panel.finish("off")
    wire.close()


if __name__ == "__main__":
    main()
