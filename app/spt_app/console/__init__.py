"""The pages of `spt serve`: Run, Labels and Compare."""
