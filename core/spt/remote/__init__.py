"""A policy on another computer: what goes over the wire, and the robot's end of it."""
