"""PAWS: an advantage learned from compared segments, and weights that every step of a segment shares.

Everything here works on plain tensors. `spt refine` and the paper's experiments bring the policy.
"""
