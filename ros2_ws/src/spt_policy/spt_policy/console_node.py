"""The console's eyes and hands in a ROS graph. `spt serve --ros` starts it."""

from spt_policy.process import run


def main() -> None:
    run("spt_policy.console:ConsoleBridge")


if __name__ == "__main__":
    main()
