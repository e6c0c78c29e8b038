"""The experiments of the PAWS paper, on Meta-World and on Gymnasium's walkers."""
