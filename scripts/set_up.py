"""Make `.venv` and build the ROS workspace, redoing only the steps whose inputs have changed."""

from __future__ import annotations  # the system's Python runs this, and may be an old one

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"
COLCON = VENV / "colcon"
PINS = ROOT / "requirements"
WORKSPACE = ROOT / "ros2_ws"

sys.path.append(str(ROOT / "app"))
from spt_app import libraries  # noqa: E402

REPAIR_RENDERER = """
import sys, spt, spt_sim.probe
try:
    spt_sim.probe.repair_renderer()
except spt.UserError as error:
    sys.exit(f"error: {error}")
"""


def main() -> None:
    # Inherited from an activated `.venv`, this would keep rclpy's wheels from finding their libraries.
    os.environ.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
    ros = bool(os.environ.get("ROS_DISTRO") and os.environ.get("AMENT_PREFIX_PATH"))
    fcntl.flock(os.open(ROOT, os.O_RDONLY), fcntl.LOCK_EX)  # a second `make` waits for this one
    require_fitting_venv(VENV, ros)
    python = PYTHON if PYTHON.exists() else find_python(ros)
    install_system_packages(python)
    if not (VENV / "bin/pip").exists():
        run(python, "-m", "venv", *(["--system-site-packages"] if ros else []), VENV)

    pins = [file.read_bytes() for file in sorted(PINS.glob("*.txt"))]
    project = (ROOT / "pyproject.toml").read_bytes()
    step("Installing Python packages", VENV / "packages.stamp", [project, *pins], lambda: install_packages(ros))
    step("Installing colcon", COLCON / "colcon.stamp", [(PINS / "colcon.txt").read_bytes()], install_colcon)
    inputs = [*workspace_inputs(WORKSPACE / "src"), *pins, str((VENV / "pyvenv.cfg").stat().st_mtime_ns).encode()]
    step("Building the ROS workspace", WORKSPACE / "install/build.stamp", inputs, lambda: build_workspace(ros))
    run(PYTHON, "-c", REPAIR_RENDERER)


def step(title: str, stamp: Path, inputs: Iterable[bytes], action: Callable[[], None]) -> None:
    """Run `action`, unless it last ended well on the same inputs and the same version of this script."""
    digest = hashlib.sha256(b"\0".join([Path(__file__).read_bytes(), *inputs])).hexdigest()
    if not stamp.is_file() or stamp.read_text() != digest:
        print(f"==> {title}", flush=True)
        stamp.unlink(missing_ok=True)
        action()
        stamp.write_text(digest)


def run(*command: str | Path, cwd: Path = ROOT, quiet: bool = False, env: Mapping[str, str] | None = None) -> None:
    result = subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=quiet)
    if result.returncode != 0:
        if quiet:
            sys.stderr.buffer.write(result.stdout + result.stderr)
        sys.exit("error: set-up stopped at the error above. Cure it, and `make setup` will go on from there.")


def holds(python: str | Path, code: str) -> bool:
    return bool(shutil.which(python)) and subprocess.run([python, "-c", code], capture_output=True).returncode == 0


def find_python(ros: bool) -> str:
    names = ["python3", "python3.12", "python3.11"]
    test = "import sys; assert sys.version_info[:2] in [(3, 11), (3, 12)]"
    if ros:
        names, test = ["/usr/bin/python3", *names], f"{test}; import rclpy.node"
    for name in [os.environ["PYTHON"]] if os.environ.get("PYTHON") else names:
        if holds(name, test):
            return name
    sys.exit(
        f"error: found no Python 3.11 or 3.12{' that imports rclpy from the sourced ROS' if ros else ''}. "
        "Name one with `make setup PYTHON=/path/to/python`."
    )


def require_fitting_venv(venv: Path, ros: bool) -> None:
    """Refuse an environment that can't be brought up to date. It may hold the user's own packages, so it stays."""
    if not (venv / "pyvenv.cfg").is_file():
        return
    config = (venv / "pyvenv.cfg").read_text()
    made_at = re.search(r"^command = .* -m venv (?:--\S+ )*(.*)$", config, re.MULTILINE)
    if (made_at and Path(made_at[1]).resolve() != venv.resolve()) or not (venv / "bin/python").exists():
        sys.exit("error: .venv has been moved, or its Python is gone. Delete .venv and run `make setup` again.")
    if ros != ("include-system-site-packages = true" in config):
        made, cure = ("without", "Use a shell without ROS") if ros else ("with", "Source ROS")
        sys.exit(f"error: .venv was made {made} ROS sourced. {cure}, or delete .venv, and run `make setup` again.")


def install_system_packages(python: str | Path) -> None:
    missing = libraries.missing_packages(libraries.GRAPHICS)
    missing += [tool for tool in ("cmake", "g++", "make") if not shutil.which(tool)]
    if not holds(python, "import ensurepip"):
        missing.append("python3-venv")
    if not holds(python, "import sysconfig; open(sysconfig.get_path('include') + '/Python.h')"):
        missing.append("python3-dev")
    if not missing:
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit(f"error: {libraries.how_to_install(missing)}")
    run("apt-get", "update")
    run("apt-get", "install", "--yes", "--no-install-recommends", *missing, env={"DEBIAN_FRONTEND": "noninteractive"})


def install_packages(ros: bool) -> None:
    wheels = [] if ros else ["-r", "requirements/ros.txt"]
    run(PYTHON, "-m", "pip", "install", "-c", "requirements/python.txt", "-e", ".[all,dev]", *wheels)
    run(PYTHON, "-m", "pip", "install", "--no-deps", "-r", "requirements/openpi.txt")
    # The wheels name their build machine's Python headers, and CMake rejects a folder that doesn't exist.
    for export in VENV.glob("share/*/cmake/*_generator_pyExport.cmake"):
        export.write_text(re.sub(r'"/opt/python/[^"]*"', '""', export.read_text()))


def install_colcon() -> None:
    """Keep colcon in a folder of its own: it needs an older setuptools, and brings plug-ins that alter pytest."""
    shutil.rmtree(COLCON, ignore_errors=True)
    options = ["--quiet", "--no-deps", "--target", str(COLCON)]
    run(PYTHON, "-m", "pip", "install", *options, "-r", "requirements/colcon.txt")


def workspace_inputs(source: Path) -> list[bytes]:
    """What a build depends on. Modules, launch files and settings are linked into it, so their text doesn't count."""
    built = ["package.xml", "CMakeLists.txt", "setup.*", "msg/*", "srv/*", "action/*"]
    linked = ["launch/*.*", "config/*.*", "*/*_node.py"]
    return [
        bytes(file) + (file.read_bytes() if pattern in built else b"")
        for pattern in built + linked
        for file in sorted(source.glob(f"*/{pattern}"))
    ]


def build_workspace(ros: bool) -> None:
    # From nothing, in seconds, so that no deleted message or launch file lingers.
    for folder in ("build", "install", "log"):
        shutil.rmtree(WORKSPACE / folder, ignore_errors=True)
    # ROS's generators fail on a path with spaces or accents, so the messages are built under a plain one.
    with tempfile.TemporaryDirectory() as name:
        plain = Path(name).resolve()
        venv = plain / ".venv"
        venv.symlink_to(VENV)
        shutil.copytree(WORKSPACE / "src/spt_msgs", plain / "src/spt_msgs")
        cmake = ["-DBUILD_TESTING=OFF", "-DCMAKE_BUILD_TYPE=Release", f"-DPython3_EXECUTABLE={venv}/bin/python"]
        colcon_build(plain, venv, ros, "--cmake-args", *cmake)
        shutil.copytree(plain / "install", WORKSPACE / "install")
    for file in filter(Path.is_file, WORKSPACE.glob("install/spt_msgs/share/**/*")):
        file.write_bytes(file.read_bytes().replace(bytes(venv), bytes(VENV)).replace(bytes(plain), bytes(WORKSPACE)))
    colcon_build(WORKSPACE, VENV, ros, "--symlink-install", "--packages-skip", "spt_msgs")
    expose_workspace(ros)


def colcon_build(workspace: Path, venv: Path, ros: bool, *options: str) -> None:
    env = {"PYTHONPATH": os.pathsep.join(filter(None, [str(venv / COLCON.name), os.environ.get("PYTHONPATH")]))}
    if not ros:
        env |= {"AMENT_PREFIX_PATH": str(venv), "CMAKE_PREFIX_PATH": str(venv)}
    run(venv / "bin/python", "-m", "colcon", "build", *options, cwd=workspace, quiet=True, env=env)


def expose_workspace(ros: bool) -> None:
    """Let `.venv` use the workspace unsourced. A real ROS finds the messages' libraries only once it is sourced."""
    folders = [setup.parent for setup in sorted(WORKSPACE.glob("src/*/setup.py"))]
    if not ros:
        messages = WORKSPACE / "install/spt_msgs/lib"
        folders += messages.glob("python*/site-packages")
        for library in messages.glob("*.so"):
            link = VENV / "lib" / library.name  # the wheels put this folder on the loader's path
            link.unlink(missing_ok=True)
            link.symlink_to(library)
    (site,) = VENV.glob("lib/python*/site-packages")
    (site / "spt_workspace.pth").write_text("".join(f"{folder}\n" for folder in folders))


if __name__ == "__main__":
    main()
