"""`spt bench NAME`. A benchmark is a command here, with its own options, and a module of `spt_app.bench`."""

from typing import Annotated

import typer

from spt_app.commands.common import Json, Seed, require_extras

app = typer.Typer(help="Measure a part of SPT beside its baseline.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def servo(
    seconds: Annotated[
        float, typer.Option(min=1, max=86_400, help="For each design. All but SPT's own stop at 60.")
    ] = 30,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Time the servo's ticks while a policy runs.

    On the virtual rig: SPT's servo process, a servo thread in the policy's process, and a bare loop.
    """
    from spt_app.bench.servo import run

    run(seconds, seed).deliver(as_json)


@app.command()
def ros(
    checkpoint: Annotated[str, typer.Option(help="A folder, or a bundled checkpoint's name.")] = "billiards",
    preference: Annotated[str, typer.Option(help="Such as bank_shot or strike=direct.")] = "bank_shot",
    episodes: Annotated[int, typer.Option(min=1, max=1000, help="For each of the three ways to run it.")] = 20,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Score a policy through ROS, and time it from camera to command.

    On the virtual rig, beside `spt run` and `spt eval` on the same layouts.
    """
    require_extras("sim", "robot")
    from spt_app.bench.ros import run

    run(checkpoint, preference, episodes, seed).deliver(as_json)


@app.command()
def server(
    checkpoint: Annotated[
        str | None, typer.Option(help="A folder or a bundled name. By default, a random nano with three cameras.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, help="Of each comparison.")] = 10,
    load_minutes: Annotated[
        float, typer.Option(min=0, max=1440, help="Of the load that memory is watched under.")
    ] = 0.5,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Time `spt serve` with one client and with eight, and watch its memory under a load.

    With 224 px views, beside inference in this process and beside serving one request at a time as openpi does.
    """
    require_extras("serve")
    from spt_app.bench.server import run

    run(checkpoint, seconds, 60 * load_minutes, seed).deliver(as_json)


@app.command()
def data(
    episodes: Annotated[
        int, typer.Option(min=10, max=10_000, help="Of the largest data set. The others follow from it.")
    ] = 1000,
    frames: Annotated[int, typer.Option(min=2, max=300, help="Of an episode.")] = 30,
    seconds: Annotated[float, typer.Option(min=0.01, max=600, help="Of sampling, for each data set and way.")] = 2,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Time random training samples, and loading as the data grow.

    On made-up recordings from 128 px to 1080p, beside decoding video for each sample as LeRobot does.
    """
    from spt_app.bench.data import run

    run(episodes, frames, seconds, seed).deliver(as_json)
